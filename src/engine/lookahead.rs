//! Loads keys some way ahead of the commands that use them, so that their cache misses overlap.

use crate::keyspace::{Db, PREFETCH_BATCH};
use crate::types::index::HashCode;

/// Records are asked for at least this many keys ahead, and their buckets one batch before that.
const DISTANCE: usize = 12;

#[derive(Default)]
pub struct Lookahead {
    /// How many keys' records have been asked for.
    done: usize,
}

impl Lookahead {
    /// Call it before using `keys[..needed]`. `locate` gives a key's database and hash.
    #[inline]
    pub fn advance<K>(
        &mut self,
        db: &Db<'_>,
        keys: &[K],
        needed: usize,
        locate: impl Fn(&K) -> (usize, HashCode),
    ) {
        while self.done < keys.len().min(needed + DISTANCE) {
            let batch = |start| keys.iter().skip(start).take(PREFETCH_BATCH).map(&locate);
            if self.done == 0 {
                db.prefetch_buckets(batch(0));
            }
            db.prefetch_buckets(batch(self.done + PREFETCH_BATCH));
            db.prefetch_records(batch(self.done));
            self.done += PREFETCH_BATCH;
        }
    }
}
