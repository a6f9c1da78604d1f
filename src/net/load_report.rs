//! How a loop tells of its load. It does so only while awake, so an idle server stays idle.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::placement::Placement;
use crate::commands::{Notice, Server};
use crate::keyspace::Millis;

const REPORT_EVERY: u64 = 5;

/// The main thread is told each time that a loop has used this much more CPU time.
const NOTICE_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct LoadReport {
    reported_at: Millis,
    cpu_time_at_notice: Duration,
}

impl LoadReport {
    #[inline]
    pub fn update(&mut self, now: Millis, core: usize, placement: &Placement, server: &Server) {
        if now.abs_diff(self.reported_at) < REPORT_EVERY {
            return;
        }
        self.reported_at = now;
        let cpu_time = clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default();
        placement.report_cpu_time(core, cpu_time);
        if cpu_time >= self.cpu_time_at_notice + NOTICE_EVERY {
            self.cpu_time_at_notice = cpu_time;
            server.notify(Notice::Busy);
        }
    }
}
