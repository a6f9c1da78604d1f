//! Counters for INFO. Each core writes only its own, so that counting shares no cache line.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::resp::Error;

/// Scripts can make up error codes without end.
const MAX_ERROR_CODES: usize = 128;

/// A counter that one thread at a time adds to, and any may read.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.store(self.get().wrapping_add(amount), Relaxed);
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn reset(&self) {
        self.0.store(0, Relaxed);
    }
}

#[derive(Default)]
pub struct CommandStats {
    pub calls: Counter,
    pub nanoseconds: Counter,
    /// Refused before the handler ran.
    pub rejected: Counter,
    pub failed: Counter,
}

/// What the loops count, outside any step.
#[derive(Clone, Copy, Debug)]
pub enum Traffic {
    ConnectionsReceived,
    ConnectionsRejected,
    BytesIn,
    BytesOut,
    Reads,
    Writes,
    QueryLimitDisconnections,
    OutputLimitDisconnections,
    Turns,
}

pub struct CoreStats {
    /// By number in the command table.
    pub commands: Box<[CommandStats]>,
    pub error_replies: Counter,
    pub errors_by_code: Mutex<BTreeMap<Vec<u8>, u64>>,
    traffic: [AtomicU64; Traffic::Turns as usize + 1],
}

impl CoreStats {
    pub fn count_error(&self, error: &Error) {
        self.error_replies.add(1);
        let mut by_code = self.errors_by_code.lock();
        if let Some(count) = by_code.get_mut(error.code()) {
            *count += 1;
        } else if by_code.len() < MAX_ERROR_CODES {
            by_code.insert(error.code().into(), 1);
        }
    }

    /// A true addition, since a reset on another core may come at any moment.
    #[inline]
    pub fn count(&self, what: Traffic, amount: u64) {
        self.traffic[what as usize].fetch_add(amount, Relaxed);
    }
}

pub struct Stats {
    pub cores: Box<[CachePadded<CoreStats>]>,
}

impl Stats {
    pub(super) fn new(cores: usize, commands: usize) -> Self {
        let core = |_| CoreStats {
            commands: (0..commands).map(|_| CommandStats::default()).collect(),
            error_replies: Counter::default(),
            errors_by_code: Mutex::default(),
            traffic: Default::default(),
        };
        Self { cores: (0..cores).map(core).map(CachePadded::new).collect() }
    }

    pub fn sum(&self, read: impl Fn(&CoreStats) -> u64) -> u64 {
        self.cores.iter().map(|core| read(core)).sum()
    }

    pub fn traffic(&self, what: Traffic) -> u64 {
        self.sum(|core| core.traffic[what as usize].load(Relaxed))
    }

    /// Only for a step that holds everything, when no other core is running a command.
    pub fn reset(&self) {
        for core in &self.cores {
            for CommandStats { calls, nanoseconds, rejected, failed } in &core.commands {
                [calls, nanoseconds, rejected, failed].into_iter().for_each(Counter::reset);
            }
            core.error_replies.reset();
            core.errors_by_code.lock().clear();
            core.traffic.iter().for_each(|counter| counter.store(0, Relaxed));
        }
    }
}
