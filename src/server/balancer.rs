//! Measures the loops and their CPUs for `Placement`, for as long as the server is busy.

use std::time::{Duration, Instant};

use procfs::{CurrentSI, KernelStats};

use super::cpus::Cpus;
use crate::config::Settings;
use crate::engine::{Engine, Mail};
use crate::net::{Load, Move, Placement};

/// The kernel gives idle time in hundredths of a second, so a shorter one would be mostly noise.
const PERIOD: Duration = Duration::from_millis(100);

/// Below this load, with one loop open, there is nothing to decide.
const IDLE: f64 = 0.1;

pub struct Balancer<'a> {
    engine: &'a Engine,
    placement: &'a Placement,
    cpus: &'a Cpus,
    is_packing: bool,
    /// Absent while the server is idle.
    last: Option<Sample>,
}

struct Sample {
    at: Instant,
    /// For each loop, its CPU time, and the idle time of the CPU that it is pinned to.
    times: Vec<(Duration, Option<Duration>)>,
}

impl<'a> Balancer<'a> {
    pub fn new(engine: &'a Engine, placement: &'a Placement, cpus: &'a Cpus) -> Self {
        Self { engine, placement, cpus, is_packing: true, last: None }
    }

    pub fn follow(&mut self, settings: &Settings) {
        if std::mem::replace(&mut self.is_packing, settings.pack_connections) && !self.is_packing {
            self.last = None;
            self.placement.open_all();
            // The first loop usually has them all. Told last, it hands none to a loop that has yet
            // to shed.
            let loops = 0..self.cpus.shard_count;
            for core in loops.clone().rev() {
                self.engine.post(core, Mail::Shed { to: loops.clone(), share: 1.0 });
            }
        }
    }

    /// A loop has reported that it is busy.
    pub fn wake(&mut self) {
        if self.is_packing && self.cpus.shard_count > 1 && self.last.is_none() {
            self.last = Some(self.sample());
        }
    }

    /// Rebalances if it is time to, and returns how long until it next is.
    pub fn tick(&mut self) -> Duration {
        let Some(last) = &self.last else { return Duration::MAX };
        if let Some(rest) = PERIOD.checked_sub(last.at.elapsed()) {
            return rest;
        }
        let sample = self.sample();
        let loads = loads_between(last, &sample);
        for Move { from, to, share } in self.placement.rebalance(&loads) {
            self.engine.post(from, Mail::Shed { to: to..to + 1, share });
        }
        let is_idle = self.placement.is_at_rest() && loads.iter().all(|load| load.busy < IDLE);
        self.last = (!is_idle).then_some(sample);
        PERIOD
    }

    fn sample(&self) -> Sample {
        // A container may hide /proc/stat. Each loop is then taken to have a CPU to itself.
        let cpu_times = KernelStats::current().map(|stats| stats.cpu_time).unwrap_or_default();
        let idle_time = |core| {
            let time = cpu_times.get(self.cpus.for_core(core)?.id)?;
            Some(time.idle_duration() + time.iowait_duration().unwrap_or_default())
        };
        let times =
            (0..self.cpus.shard_count).map(|core| (self.placement.cpu_time(core), idle_time(core)));
        Sample { at: Instant::now(), times: times.collect() }
    }
}

fn loads_between(first: &Sample, second: &Sample) -> Vec<Load> {
    let share = |from, to: Duration| to.saturating_sub(from).div_duration_f64(second.at - first.at);
    let load = |(before, after): (&(_, Option<_>), &(_, Option<_>))| {
        let busy = share(before.0, after.0);
        Load { busy, spare: before.1.zip(after.1).map_or(1.0 - busy, |(from, to)| share(from, to)) }
    };
    first.times.iter().zip(&second.times).map(load).collect()
}
