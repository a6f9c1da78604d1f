//! What every thread shares for the life of the process.

use std::sync::mpsc::Sender;
use std::time::Instant;

use super::CommandTable;
use super::stats::Stats;
use crate::client::Registry;

/// The version of Redis that ringer answers as. Clients choose their commands by it.
pub const REDIS_VERSION: &str = "8.8.0";

pub struct Server {
    pub commands: CommandTable,
    pub clients: Registry,
    pub stats: Stats,
    pub shard_count: usize,
    pub started: Instant,
    stop: Sender<()>,
}

impl Server {
    /// `stop` hears when the server is asked to shut down.
    pub fn new(commands: CommandTable, shard_count: usize, stop: Sender<()>) -> Self {
        let stats = Stats::new(shard_count, commands.all().len());
        let (clients, started) = (Registry::default(), Instant::now());
        Self { commands, clients, stats, shard_count, started, stop }
    }

    pub fn request_shutdown(&self) {
        // Nobody listens once the shutdown is under way.
        self.stop.send(()).ok();
    }
}
