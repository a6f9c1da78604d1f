//! Fits `maxclients` and the limit on open files to each other.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::warn;

use super::StartError;
use crate::config::Settings;

/// Listeners, logs, and sockets that are about to be refused.
const RESERVED: u64 = 32;
/// A ring and a bell.
const PER_SHARD: u64 = 2;

/// Raises the limit as far as it goes, and lowers `maxclients` if that is not enough.
pub fn make_room_for_clients(settings: &mut Settings, shards: usize) -> Result<(), StartError> {
    let ceiling = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: ceiling, maximum: ceiling }).ok();
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let room = limit.saturating_sub(RESERVED + PER_SHARD * shards as u64) as usize;
    if room == 0 {
        return Err(StartError::Descriptors(limit));
    }
    if room < settings.maxclients {
        warn!("maxclients is lowered to {room}, since only {limit} files may be open");
        settings.maxclients = room;
    }
    Ok(())
}
