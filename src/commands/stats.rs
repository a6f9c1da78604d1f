//! Counters for INFO. Each core writes only its own, so that counting shares no cache line.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};
use parking_lot::Mutex;

use super::timing::Histogram;
use crate::keyspace::Millis;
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
    pub histogram: Histogram,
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

    pub fn traffic(&self, what: Traffic) -> u64 {
        self.traffic[what as usize].load(Relaxed)
    }
}

/// What the process had done by some moment. Two of these give a rate.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub at: Millis,
    pub commands: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub user_cpu: Duration,
    pub system_cpu: Duration,
}

/// The bytes of the process that are in RAM. Without /proc they read as zero.
#[derive(Clone, Copy)]
pub struct Resident {
    pub now: usize,
    pub peak: usize,
    /// The part of `now` that is not mapped from files, as code is.
    pub anonymous: usize,
}

impl Resident {
    pub fn read() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let bytes = |label| {
            let mut after = status.split_whitespace().skip_while(|&word| word != label).skip(1);
            after.next().and_then(|kilobytes| kilobytes.parse().ok()).unwrap_or(0) * 1024
        };
        Self { now: bytes("VmRSS:"), peak: bytes("VmHWM:"), anonymous: bytes("RssAnon:") }
    }
}

pub struct Stats {
    pub cores: Box<[CachePadded<CoreStats>]>,
    /// What the server took to be ready, with no keys or clients yet.
    pub startup_bytes: AtomicUsize,
    zeroed: Mutex<Instant>,
}

impl Stats {
    pub(super) fn new(cores: usize, commands: usize) -> Self {
        let core = |_| CoreStats {
            commands: (0..commands).map(|_| CommandStats::default()).collect(),
            error_replies: Counter::default(),
            errors_by_code: Mutex::default(),
            traffic: Default::default(),
        };
        Self {
            cores: (0..cores).map(core).map(CachePadded::new).collect(),
            startup_bytes: 0.into(),
            zeroed: Instant::now().into(),
        }
    }

    pub fn sum(&self, read: impl Fn(&CoreStats) -> u64) -> u64 {
        self.cores.iter().map(|core| read(core)).sum()
    }

    pub fn traffic(&self, what: Traffic) -> u64 {
        self.sum(|core| core.traffic(what))
    }

    /// A command's running times in nanoseconds, if it has any.
    pub fn running_times(&self, command: usize) -> Option<hdrhistogram::Histogram<u64>> {
        Histogram::merged(self.cores.iter().map(|core| &core.commands[command].histogram))
    }

    /// For how long the counters have been counting.
    pub fn age(&self) -> Duration {
        self.zeroed.lock().elapsed()
    }

    pub fn usage(&self, at: Millis) -> Usage {
        let cpu = getrusage(UsageWho::RUSAGE_SELF).expect("a process may ask about itself");
        let duration = |time: TimeVal| Duration::from_micros(time.num_microseconds() as u64);
        Usage {
            at,
            commands: self.sum(|core| core.commands.iter().map(|it| it.calls.get()).sum()),
            bytes_in: self.traffic(Traffic::BytesIn),
            bytes_out: self.traffic(Traffic::BytesOut),
            user_cpu: duration(cpu.user_time()),
            system_cpu: duration(cpu.system_time()),
        }
    }

    /// Only for a step that holds everything, when no other core is running a command.
    pub fn reset(&self) {
        *self.zeroed.lock() = Instant::now();
        for core in &self.cores {
            for CommandStats { calls, nanoseconds, rejected, failed, histogram } in &core.commands {
                [calls, nanoseconds, rejected, failed].into_iter().for_each(Counter::reset);
                histogram.reset();
            }
            core.error_replies.reset();
            core.errors_by_code.lock().clear();
            core.traffic.iter().for_each(|counter| counter.store(0, Relaxed));
        }
    }
}
