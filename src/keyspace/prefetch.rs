//! Loads keys into the cache before they are looked up: first their buckets, later their records.
//!
//! A prefetch that misses the TLB holds up the instructions behind it until the page walk ends. So
//! a batch's addresses are all worked out first and then asked for back to back, which overlaps the
//! walks as well as the loads.

use arrayvec::ArrayVec;

use super::Db;
use super::table::Table;
use crate::types::index::{HashCode, prefetch};

/// The most keys that one call loads.
pub const PREFETCH_BATCH: usize = 16;

const CACHE_LINE: usize = 64;

impl Db<'_> {
    /// Starts to load keys of the selected database that are about to be looked up.
    pub(super) fn prefetch<'k>(&self, keys: impl Iterator<Item = &'k [u8]> + Clone) {
        let places = keys.map(|key| (self.selected, HashCode::of(key)));
        self.prefetch_buckets(places.clone());
        self.prefetch_records(places);
    }

    /// Each key is given by its database and hash.
    #[inline(never)]
    pub fn prefetch_buckets(&self, keys: impl Iterator<Item = (usize, HashCode)>) {
        self.locate(keys, |table, hash| table.index.home(hash)).into_iter().for_each(prefetch);
    }

    /// Best called once the keys' buckets have arrived.
    #[inline(never)]
    pub fn prefetch_records(&self, keys: impl Iterator<Item = (usize, HashCode)>) {
        let records =
            self.locate(keys, |table, hash| Some(table.records.get(table.index.guess(hash)?).0));
        records.iter().copied().for_each(prefetch);
        // Records are not aligned, so even a small one usually straddles two lines.
        for record in records {
            record.rchunks(CACHE_LINE).flat_map(<[u8]>::last).for_each(prefetch);
        }
    }

    #[inline(always)]
    fn locate<'d, T>(
        &'d self,
        keys: impl Iterator<Item = (usize, HashCode)>,
        target: impl Fn(&'d Table, HashCode) -> Option<T>,
    ) -> ArrayVec<T, PREFETCH_BATCH> {
        let mut targets = ArrayVec::new();
        for (db, hash) in keys.take(PREFETCH_BATCH) {
            if let Some(Some(shard)) = self.held.get(self.place_of(hash))
                && let Some(target) = target(&shard.tables[db], hash)
            {
                targets.push(target);
            }
        }
        targets
    }
}
