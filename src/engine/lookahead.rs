//! Loads keys some way ahead of the commands that use them, so that their cache misses overlap.

use crate::keyspace::Db;
use crate::types::index::HashCode;

/// A bucket is asked for twice this many keys ahead, and the record that it points to this many.
const DISTANCE: usize = 8;

#[derive(Default)]
pub struct Lookahead {
    buckets: usize,
    records: usize,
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
        while self.buckets < keys.len().min(needed + 2 * DISTANCE) {
            let (number, hash) = locate(&keys[self.buckets]);
            db.prefetch_bucket(number, hash);
            self.buckets += 1;
        }
        while self.records < keys.len().min(needed + DISTANCE) {
            let (number, hash) = locate(&keys[self.records]);
            db.prefetch_record(number, hash);
            self.records += 1;
        }
    }
}
