//! What lives at a station, and a shard's chores.

use super::turn::Terms;
use crate::commands::Server;
use crate::hub::Hub;
use crate::keyspace::{Journal, Millis, Shard};

/// One slice of a sweep, which takes a few hundred microseconds if every key in it has expired.
const BUCKETS_PER_SWEEP: usize = 128;

/// So many writes cannot use up the margin that a nearly full shard has left.
const WRITES_PER_ROOM_CHECK: u64 = 4096;

pub enum Resident {
    Shard(ShardResident),
    Hub(Box<Hub>),
}

pub struct ShardResident {
    /// Away while a joint step uses it.
    pub shard: Option<Box<Shard>>,
    /// Sweeps keep `1000 / hz` milliseconds apart, so that each has a worthwhile amount to do.
    last_sweep: Millis,
    is_full: bool,
    changes_at_room_check: u64,
}

impl ShardResident {
    pub fn new(databases: usize) -> Self {
        let shard = Some(Box::new(Shard::new(databases)));
        Self { shard, last_sweep: 0, is_full: false, changes_at_room_check: 0 }
    }

    pub fn sweep(&mut self, terms: &Terms, journal: &mut Journal) {
        let is_done =
            !terms.expires_keys || self.shard().sweep(terms.now, BUCKETS_PER_SWEEP, journal);
        self.last_sweep = if is_done { terms.now } else { 0 };
    }

    /// Looks the shard over after a step, and returns when it will next have chores.
    #[inline]
    pub fn review(&mut self, terms: &Terms, server: &Server) -> Millis {
        let changes = self.shard().changes();
        if changes - self.changes_at_room_check >= WRITES_PER_ROOM_CHECK {
            self.changes_at_room_check = changes;
            if self.shard().is_full() != self.is_full {
                self.is_full = !self.is_full;
                server.report_full_shard(self.is_full);
            }
        }
        let rested = self.last_sweep.min(terms.now) + 1000 / Millis::from(terms.settings.hz.max(1));
        self.shard().sweep_due().max(rested)
    }

    fn shard(&mut self) -> &mut Shard {
        self.shard.as_deref_mut().expect("the shard is back from its joint step")
    }
}
