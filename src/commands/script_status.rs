//! What can be known about scripts without holding the hub, where their machines live.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::stats::Counter;
use crate::resp::{Error, OwnedRequest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptKind {
    Eval,
    Function,
}

impl ScriptKind {
    pub fn kill_command(self) -> &'static str {
        match self {
            Self::Eval => "SCRIPT KILL",
            Self::Function => "FUNCTION KILL",
        }
    }

    pub fn busy_error(self) -> Error {
        Error::new(format!(
            "BUSY Redis is busy running a script. You can only call {} or SHUTDOWN NOSAVE.",
            self.kill_command()
        ))
    }
}

/// A script that has run past `busy-reply-threshold`.
pub struct BusyScript {
    pub kind: ScriptKind,
    pub name: Vec<u8>,
    pub request: OwnedRequest,
    pub started: Instant,
    pub has_written: bool,
    pub is_killed: bool,
}

/// What one Lua machine holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScriptUsage {
    /// Scripts, or libraries.
    pub sources: usize,
    /// Scripts, or functions.
    pub callables: usize,
    pub heap_bytes: usize,
    /// The memory taken outside the machine.
    pub index_bytes: usize,
}

#[derive(Default)]
pub struct UsageGauge([AtomicUsize; 4]);

impl UsageGauge {
    #[inline]
    pub fn set(&self, usage: ScriptUsage) {
        let values = [usage.sources, usage.callables, usage.heap_bytes, usage.index_bytes];
        self.0.iter().zip(values).for_each(|(gauge, value)| gauge.store(value, Relaxed));
    }

    pub fn get(&self) -> ScriptUsage {
        let [sources, callables, heap_bytes, index_bytes] =
            self.0.each_ref().map(|gauge| gauge.load(Relaxed));
        ScriptUsage { sources, callables, heap_bytes, index_bytes }
    }
}

#[derive(Default)]
pub struct ScriptStatus {
    pub eval: UsageGauge,
    pub functions: UsageGauge,
    pub evicted: Counter,
    /// `DEBUG SET-DISABLE-DENY-SCRIPTS`, by which tests show scripts every type of reply.
    pub may_call_debug: AtomicBool,
    busy: Mutex<Option<BusyScript>>,
}

impl ScriptStatus {
    /// Shows `script` to the commands that `serve` runs. It is shown only while it stands still, so
    /// that it cannot write between a kill's check and the kill.
    pub fn expose(&self, script: BusyScript, serve: impl FnOnce()) -> BusyScript {
        *self.busy() = Some(script);
        serve();
        self.busy().take().expect("only the script takes itself back")
    }

    pub fn busy(&self) -> MutexGuard<'_, Option<BusyScript>> {
        self.busy.lock()
    }
}
