//! The limit on open files, which bounds `maxclients`.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Listeners, logs, and sockets that are about to be refused.
const RESERVED: u64 = 32;
/// A ring and a bell.
const PER_SHARD: u64 = 2;

pub struct OpenFiles {
    pub limit: u64,
    pub room_for_clients: usize,
}

impl OpenFiles {
    /// Raises the limit as far as it goes.
    pub fn raise_limit(shards: usize) -> Self {
        let ceiling = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: ceiling, maximum: ceiling }).ok();
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = limit.saturating_sub(RESERVED + PER_SHARD * shards as u64);
        Self { limit, room_for_clients: room as usize }
    }
}
