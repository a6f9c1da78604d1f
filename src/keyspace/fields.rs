//! The deadlines of hash fields. The index treats a hash as due at its earliest one, so the sweep
//! that finds expired keys finds expired fields too, wherever the hash has been moved or copied.

use super::record::{Body, Part};
use super::table::Table;
use super::{Db, Entry, Event, Journal, Millis, Shard, Subkeys, Typed, Value, ValueType};
use crate::types::hash::Hash;
use crate::types::index::{Found, HashCode};

impl Value {
    /// A time before which no field expires, if this is a hash with a field that will.
    #[inline]
    pub(super) fn field_deadline(&self) -> Option<Millis> {
        Hash::within(self)?.earliest_deadline()
    }
}

impl Table {
    /// As `Value::field_deadline`, for the value that `body` holds or refers to.
    #[inline]
    pub(super) fn field_deadline(&self, body: Body<'_>) -> Option<Millis> {
        match (body.value_type, body.value) {
            (ValueType::Hash, Part::Inline(bytes)) => Hash::earliest_packed_deadline(bytes),
            (ValueType::Hash, Part::Pooled(number)) => self.values[number].field_deadline(),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn field_deadline_at(&self, found: Found) -> Option<Millis> {
        let record = self.records.get(found.handle);
        if record.value_type() == ValueType::Hash {
            self.field_deadline(record.body())
        } else {
            None
        }
    }

    /// Keeps the books on a change in one key's `field_deadline`.
    #[inline]
    pub(super) fn count_field_deadlines(
        &mut self,
        hash: HashCode,
        old: Option<Millis>,
        new: Option<Millis>,
    ) {
        if old != new {
            self.timed_hash_count += usize::from(new.is_some());
            self.timed_hash_count -= usize::from(old.is_some());
            self.note_sooner(hash, old, new);
        }
    }
}

impl Shard {
    /// Lets `remove` take expired fields out of a hash, and reports those that it names. Returns
    /// where the key is now, unless it has gone with them.
    #[cold]
    pub(super) fn expire_fields(
        &mut self,
        (db, hash, found): (usize, HashCode, Found),
        journal: &mut Journal,
        remove: impl FnOnce(&mut Hash, &mut Subkeys),
    ) -> Option<Found> {
        let key = self.tables[db].records.key(found.handle).to_vec();
        let mut removed = journal.gather_subkeys();
        if let Some(fields) = Hash::within_mut(self.lend(db, hash, found)) {
            remove(fields, &mut removed);
        }
        self.take_back_loan(journal);
        let found = self.tables[db].find(hash, &key);
        if removed.count() > 0 {
            self.counters.expired_fields += removed.count() as u64;
            self.watchers.raise(db, &key);
            journal.change(db, &key, Event::FIELDS_EXPIRED);
            journal.detail(removed.names());
            if found.is_none() {
                journal.remark(db, &key, Event::DEL);
            }
        }
        found
    }

    /// Removes expired fields from a key that the sweep has met, and puts the key's next time
    /// back in the index. Returns how many fields it looked at: not many more than `effort`.
    pub(super) fn sweep_fields(
        &mut self,
        (db, hash, mut found): (usize, HashCode, Found),
        now: Millis,
        effort: usize,
        journal: &mut Journal,
    ) -> usize {
        let mut spent = 0;
        if self.tables[db].field_deadline_at(found).is_some_and(|deadline| deadline < now) {
            let mut count = 0;
            let left = self.expire_fields((db, hash, found), journal, |fields, removed| {
                spent = fields.expire(now, effort, |name| removed.push(name));
                count = removed.count();
            });
            self.counters.fields_swept += count as u64;
            let Some(left) = left else { return spent };
            found = left;
        }
        let table = &mut self.tables[db];
        table.note_sooner(hash, None, table.field_deadline_at(found));
        spent
    }
}

impl Entry<'_> {
    /// If this is a hash, removes and reports those of the named fields that have expired.
    #[inline]
    pub fn expire_fields<'n>(self, names: impl IntoIterator<Item = &'n [u8]>) -> Self {
        let now = self.now;
        self.expire_with(|hash, removed| {
            let remove_if_expired = |name: &&[u8]| {
                let slot = hash.slot(name);
                slot.get().is_some_and(|field| field.is_expired(now)) && slot.remove()
            };
            names.into_iter().filter(remove_if_expired).for_each(|name| removed.push(name));
        })
    }

    /// If this is a hash, removes and reports all its fields that have expired.
    pub fn expire_all_fields(self) -> Self {
        let now = self.now;
        self.expire_with(|hash, removed| {
            _ = hash.expire(now, usize::MAX, |name| removed.push(name))
        })
    }

    #[inline]
    fn expire_with(mut self, remove: impl FnOnce(&mut Hash, &mut Subkeys)) -> Self {
        if let Some(found) = self.found
            && self.shard.tables[self.db].field_deadline_at(found).is_some_and(|at| at < self.now)
        {
            self.found =
                self.shard.expire_fields((self.db, self.hash, found), self.journal, remove);
        }
        self
    }
}

impl Db<'_> {
    /// Counts as expired the fields that a command removed by giving them a deadline in the past.
    pub fn count_expired_fields(&mut self, key: &[u8], count: usize) {
        self.look_up(key).shard.counters.expired_fields += count as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::PackLimits;
    use crate::types::hash::Deadline;

    const LIMITS: PackLimits = PackLimits { max_entries: 512, max_entry_bytes: 64 };

    /// A hash whose fields expire at each time in `0..len`, in no order.
    fn fill(db: &mut Db<'_>, key: &[u8], len: i64) {
        for number in 0..len {
            let (name, deadline) = (number.to_string(), Deadline::At(number * 7919 % len));
            let hash = db.get_or_create::<Hash>(key).unwrap();
            hash.slot(name.as_bytes()).set(b"value", deadline, LIMITS);
        }
    }

    #[test]
    fn the_sweep_finds_fields_in_every_form_and_after_a_copy() {
        // In line, packed in the pool, and a table.
        const LENS: [i64; 3] = [20, 300, 3000];
        let (mut shards, mut journal) = ([Some(Box::new(Shard::new(2)))], Journal::default());
        let mut db = Db::new(&mut shards, 0, 1, &mut journal, 0);
        for len in LENS {
            let key = len.to_le_bytes();
            db.selected = 0;
            fill(&mut db, &key, len);
            let item = db.entry(&key).to_item().unwrap();
            db.selected = 1;
            db.entry(&key).put(item);
        }
        db.swap(0, 1);

        for now in (0..3100).step_by(13) {
            let shard = shards[0].as_mut().unwrap();
            while shard.sweep_due() <= now {
                let before = shard.counters.fields_swept;
                shard.sweep(now, 2, &mut journal);
                assert!(shard.counters.fields_swept - before < 64, "a slice is bounded");
            }
            let mut db = Db::new(&mut shards, 0, 1, &mut journal, now);
            for selected in 0..2 {
                db.selected = selected;
                for len in LENS {
                    let left = db.get(&len.to_le_bytes()).unwrap().map(Hash::len);
                    assert_eq!(left, (len > now).then(|| (len - now) as usize));
                }
                let totals = db.totals(selected);
                assert_eq!(totals.hashes_with_field_deadlines, totals.keys);
            }
        }
        let mut db = Db::new(&mut shards, 0, 1, &mut journal, 3100);
        assert_eq!(db.counters().expired_fields, 2 * LENS.iter().sum::<i64>() as u64);
        assert_eq!(db.totals(0).heap_bytes, 0);
    }
}
