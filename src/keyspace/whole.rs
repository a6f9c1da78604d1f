//! What a command can do with whole databases, when its step holds every shard.

use super::db::NOT_HELD;
use super::table::Table;
use super::{Counters, Db, Millis, Shard, ValueType, dispose};
use crate::types::index::{Cursor, Entries, Handle, HashCode};

/// A key met while walking a database.
#[derive(Clone, Copy)]
pub struct KeyView<'a> {
    pub key: &'a [u8],
    pub value_type: ValueType,
}

/// The sums over all shards for one database. Keys that have expired count until they are removed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub keys: usize,
    pub keys_with_deadline: usize,
    pub hashes_with_field_deadlines: usize,
    pub average_ttl: Millis,
    pub heap_bytes: usize,
    /// The part of `heap_bytes` that the index takes.
    pub index_bytes: usize,
}

impl Table {
    fn view(&self, handle: Handle, now: Millis) -> Option<KeyView<'_>> {
        let record = self.records.get(handle);
        let is_live = record.deadline().is_none_or(|deadline| deadline >= now);
        is_live.then(|| KeyView { key: self.records.key(handle), value_type: record.value_type() })
    }

    fn contains(&self, key: &[u8]) -> bool {
        self.find(HashCode::of(key), key).is_some()
    }
}

impl Db<'_> {
    pub fn holds_every_shard(&self) -> bool {
        self.held.iter().flatten().count() == self.shard_count
    }

    pub fn totals(&mut self, db: usize) -> Totals {
        let (mut totals, mut deadline_sum) = (Totals::default(), 0);
        for table in self.shards().map(|shard| &shard.tables[db]) {
            totals.keys += table.index.len();
            totals.keys_with_deadline += table.deadline_count;
            totals.hashes_with_field_deadlines += table.timed_hash_count;
            totals.heap_bytes += table.heap_bytes();
            totals.index_bytes += table.index.heap_bytes();
            deadline_sum += table.deadline_sum;
        }
        let mean = deadline_sum.checked_div(totals.keys_with_deadline as i128).unwrap_or(0);
        Totals { average_ttl: (mean as Millis).saturating_sub(self.now).max(0), ..totals }
    }

    pub fn counters(&mut self) -> Counters {
        self.shards().fold(Counters::default(), |sum, shard| Counters {
            hits: sum.hits + shard.counters.hits,
            misses: sum.misses + shard.counters.misses,
            expired: sum.expired + shard.counters.expired,
            expired_fields: sum.expired_fields + shard.counters.expired_fields,
            fields_swept: sum.fields_swept + shard.counters.fields_swept,
            changes: sum.changes + shard.counters.changes,
        })
    }

    /// Zeroes the statistics. The count of changes is state, and stays.
    pub fn reset_counters(&mut self) {
        dispose::reset_count();
        for shard in self.shards() {
            shard.counters = Counters { changes: shard.counters.changes, ..Counters::default() };
        }
    }

    pub fn watched_keys(&mut self) -> usize {
        self.shards().map(|shard| shard.watchers.forget_dropped()).sum()
    }

    /// Visits every live key of the selected database.
    pub fn for_each_key(&mut self, mut visit: impl FnMut(KeyView<'_>)) {
        const AHEAD: usize = 16;
        let (db, now) = (self.selected, self.now);
        for table in self.shards().map(|shard| &shard.tables[db]) {
            let mut later = table.index.iter().skip(AHEAD);
            for handle in table.index.iter() {
                later.next().inspect(|&handle| table.records.prefetch(handle));
                table.view(handle, now).map(&mut visit);
            }
        }
    }

    /// Goes on with a scan of the selected database until it has met about `count` keys. The
    /// cursor is a shard's number above a position in its index; 0 starts and ends a scan.
    pub fn scan(&mut self, cursor: u64, count: usize, mut visit: impl FnMut(KeyView<'_>)) -> u64 {
        self.settle();
        let (db, now) = (self.selected, self.now);
        let (mut number, mut position) = ((cursor >> Cursor::BITS) as usize, cursor as Cursor);
        let (mut met, mut expired) = (0, Vec::new());
        while let Some(shard) = self.held.get_mut(number) {
            let shard = shard.as_deref_mut().expect(NOT_HELD);
            let table = &shard.tables[db];
            if met >= count && !table.index.is_empty() {
                return (number as u64) << Cursor::BITS | u64::from(position);
            }
            let next = table.index.scan(position, &table.records, |handle| {
                met += 1;
                table.view(handle, now).map_or_else(|| expired.push(handle), &mut visit);
            });
            for handle in expired.drain(..).filter(|_| !self.keeps_expired) {
                let hash = shard.tables[db].records.hash_of(handle);
                shard.expire(db, hash, shard.tables[db].locate(hash, handle), self.journal);
            }
            (number, position) = next.map_or((number + 1, 0), |position| (number, position));
        }
        0
    }

    /// Picks a live key of the selected database, each with the same chance.
    pub fn random_key(&mut self) -> Option<Vec<u8>> {
        let (db, mut random) = (self.selected, fastrand::Rng::new());
        loop {
            let keys = self.totals(db).keys;
            let mut pick = (keys > 0).then(|| random.usize(..keys))?;
            let table = self.shards().map(|shard| &shard.tables[db]).find(|table| {
                pick.checked_sub(table.index.len()).inspect(|&rest| pick = rest).is_none()
            })?;
            let key = table.records.key(table.index.random(&mut random)?).to_vec();
            if self.look_up(&key).exists() {
                return Some(key);
            }
        }
    }

    pub fn flush(&mut self, db: usize) {
        for shard in self.shards() {
            let table = std::mem::take(&mut shard.tables[db]);
            shard.watchers.raise_where(db, |key| table.contains(key));
            shard.counters.changes += table.index.len() as u64;
            dispose::sized(table.heap_bytes(), table);
        }
    }

    pub fn swap(&mut self, first: usize, second: usize) {
        let now = self.now;
        for shard in self.shards() {
            let is_live_in_either = |key: &[u8]| {
                [first, second].map(|db| &shard.tables[db]).iter().any(|table| {
                    let found = table.find(HashCode::of(key), key);
                    found.is_some_and(|found| table.view(found.handle, now).is_some())
                })
            };
            shard.watchers.raise_where(first, is_live_in_either);
            shard.watchers.raise_where(second, is_live_in_either);
            shard.tables.swap(first, second);
            shard.counters.changes += 1;
        }
    }

    fn shards(&mut self) -> impl Iterator<Item = &mut Shard> {
        self.settle();
        assert_eq!(self.held.len(), self.shard_count, "{NOT_HELD}");
        self.held.iter_mut().map(|shard| shard.as_deref_mut().expect(NOT_HELD))
    }
}
