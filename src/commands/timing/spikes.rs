//! The latency monitor: for each kind of event, the seconds in which it ran too long.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::config::Settings;
use crate::keyspace::Millis;

const KEPT_PER_EVENT: usize = 160;

/// The longest occurrence within one second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spike {
    pub unix_seconds: i64,
    pub milliseconds: i64,
}

#[derive(Default)]
pub struct Series {
    /// Oldest first, and never empty.
    pub spikes: VecDeque<Spike>,
    /// Of all spikes, those no longer kept included.
    pub worst_milliseconds: i64,
}

impl Series {
    fn add(&mut self, spike: Spike) {
        self.worst_milliseconds = self.worst_milliseconds.max(spike.milliseconds);
        match self.spikes.back_mut() {
            // Another core may report a step that began a moment earlier.
            Some(last) if last.unix_seconds >= spike.unix_seconds => {
                last.milliseconds = last.milliseconds.max(spike.milliseconds);
            }
            _ => self.spikes.push_back(spike),
        }
        if self.spikes.len() > KEPT_PER_EVENT {
            self.spikes.pop_front();
        }
    }
}

#[derive(Default)]
pub struct Spikes(Mutex<BTreeMap<&'static str, Series>>);

impl Spikes {
    /// Records an event if it reached `latency-monitor-threshold`.
    #[inline]
    pub fn observe(&self, settings: &Settings, event: &'static str, now: Millis, took: Duration) {
        let threshold = settings.latency_monitor_threshold;
        if threshold > 0 && took >= Duration::from_millis(threshold) {
            let spike = Spike { unix_seconds: now / 1000, milliseconds: took.as_millis() as i64 };
            self.by_event().entry(event).or_default().add(spike);
        }
    }

    pub fn by_event(&self) -> MutexGuard<'_, BTreeMap<&'static str, Series>> {
        self.0.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_worst_of_each_recent_second() {
        let (spikes, settings) =
            (Spikes::default(), Settings { latency_monitor_threshold: 10, ..Settings::default() });
        let observe = |now, took| spikes.observe(&settings, "x", now, Duration::from_millis(took));
        observe(0, 900);
        (1..=200).for_each(|second| observe(second * 1000, 10));
        observe(200_100, 30);
        observe(200_200, 20);
        observe(201_000, 9);

        let series = &spikes.by_event()["x"];
        assert_eq!((series.spikes.len(), series.worst_milliseconds), (KEPT_PER_EVENT, 900));
        assert_eq!(series.spikes.back(), Some(&Spike { unix_seconds: 200, milliseconds: 30 }));
    }
}
