//! What every thread shares for the life of the process.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::time::Instant;

use crossbeam_utils::CachePadded;

use super::stats::Stats;
use super::timing::Timings;
use super::{CommandTable, ScriptStatus};
use crate::client::Registry;
use crate::config::Settings;

/// The version of Redis that ringer answers as. Clients choose their commands by it.
pub const REDIS_VERSION: &str = "8.8.0";

/// What the main thread is told.
pub enum Notice {
    Shutdown,
    NewSettings(Arc<Settings>),
    /// A loop has much to do.
    Busy,
}

pub struct Server {
    pub commands: CommandTable,
    pub clients: Registry,
    pub stats: Stats,
    pub timings: Timings,
    pub scripts: CachePadded<ScriptStatus>,
    pub shard_count: usize,
    pub started: Instant,
    full_shards: AtomicUsize,
    notices: Sender<Notice>,
}

impl Server {
    pub fn new(commands: CommandTable, shard_count: usize, notices: Sender<Notice>) -> Self {
        let stats = Stats::new(shard_count, commands.all().len());
        let (clients, started) = (Registry::default(), Instant::now());
        Self {
            commands,
            clients,
            stats,
            timings: Timings::default(),
            scripts: CachePadded::default(),
            shard_count,
            started,
            full_shards: 0.into(),
            notices,
        }
    }

    /// Whether each command must be timed, and whole: HOTKEYS is tracking, or the slow log's
    /// threshold is so low that even a quick command could pass it.
    #[inline]
    pub fn times_every_command(&self, settings: &Settings) -> bool {
        (0..1000).contains(&settings.slowlog_log_slower_than) || self.timings.hot_keys.is_tracking()
    }

    /// Whether commands that may take more memory must be refused.
    #[inline]
    pub fn is_out_of_room(&self) -> bool {
        self.full_shards.load(Relaxed) > 0
    }

    /// Tells that a shard has become full, or has stopped being so.
    pub fn report_full_shard(&self, is_full: bool) {
        self.full_shards.fetch_add(if is_full { 1 } else { usize::MAX }, Relaxed);
    }

    pub fn request_shutdown(&self) {
        self.notify(Notice::Shutdown);
    }

    pub fn notify(&self, notice: Notice) {
        // Nobody listens once the shutdown is under way.
        self.notices.send(notice).ok();
    }
}
