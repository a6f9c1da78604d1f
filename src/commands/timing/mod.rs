//! What is kept of the calls that are timed: histograms, the slow log, latency spikes and hot keys.

mod histogram;
mod hot_keys;
mod slow_log;
mod spikes;

use std::time::Duration;

pub use histogram::Histogram;
pub use hot_keys::{HotKeys, Session, Tally};
use parking_lot::Mutex;
pub use slow_log::{SlowCall, SlowLog};
pub use spikes::{Series, Spike, Spikes};

use super::{Command, Context, Flag};
use crate::resp::Args;

#[derive(Default)]
pub struct Timings {
    pub slow_log: Mutex<SlowLog>,
    pub spikes: Spikes,
    pub hot_keys: HotKeys,
}

/// One timed call.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub duration: Duration,
    /// How many calls it stands for.
    pub weight: u64,
    pub reply_bytes: usize,
}

pub(super) fn record(cx: &Context<'_>, command: &Command, args: &Args<'_>, sample: Sample) {
    let Sample { duration, weight, .. } = sample;
    let (stats, timings) = (&cx.stats.commands[command.number], &cx.server.timings);
    let nanoseconds = duration.as_nanos() as u64;
    stats.nanoseconds.add(nanoseconds * weight);
    if cx.wait.is_some() {
        return;
    }
    // As in Redis, CONFIG SET is itself judged by the settings that it leaves.
    let settings = cx.hub.as_ref().map_or(cx.settings, |hub| &hub.settings);
    if settings.latency_tracking {
        stats.histogram.record(nanoseconds, weight);
    }
    let threshold = u64::try_from(settings.slowlog_log_slower_than);
    if threshold.is_ok_and(|micros| nanoseconds / 1000 >= micros) && !command.is(Flag::SkipSlowlog)
    {
        let call = SlowCall::new(cx, settings, command, args, duration);
        timings.slow_log.lock().push(call, settings.slowlog_max_len);
    }
    let event = if command.is(Flag::Fast) { "fast-command" } else { "command" };
    timings.spikes.observe(settings, event, cx.db.now, duration);
    if timings.hot_keys.is_tracking() {
        timings.hot_keys.record(cx, command, args, sample);
    }
}
