//! One shard's slice of one database: an index over records, and the values too big for them.

use super::pool::Pool;
use super::record::{self, Body, MAX_INLINE_KEY, MAX_INLINE_VALUE, Part, Record};
use super::slabs::{MAX_SLOT, Slabs};
use super::{Millis, Value, dispose};
use crate::types::index::{Entries, Found, Handle, HashCode, Index, prefetch};

#[derive(Default)]
pub struct Table {
    pub index: Index,
    pub records: Records,
    pub values: Pool<Value>,
    /// What the pooled keys and values own.
    pub pooled_bytes: usize,
    pub deadline_count: usize,
    pub deadline_sum: i128,
    /// How many hashes have a field with a deadline.
    pub timed_hash_count: usize,
}

#[derive(Default)]
pub struct Records {
    slabs: Slabs,
    long_keys: Pool<Box<[u8]>>,
}

impl Records {
    #[inline(always)]
    pub fn get(&self, handle: Handle) -> Record<'_> {
        Record(self.slabs.slot(handle))
    }

    #[inline(always)]
    pub fn key(&self, handle: Handle) -> &[u8] {
        match self.get(handle).key() {
            Part::Inline(key) => key,
            Part::Pooled(number) => &self.long_keys[number],
        }
    }

    #[inline]
    pub fn touch(&mut self, handle: Handle, now: Millis) {
        record::touch(self.slabs.slot_mut(handle), now);
    }

    pub fn is_nearly_full(&self) -> bool {
        self.slabs.is_nearly_full()
    }
}

impl Entries for Records {
    #[inline]
    fn hash_of(&self, handle: Handle) -> HashCode {
        HashCode::of(self.key(handle))
    }

    #[inline]
    fn prefetch(&self, handle: Handle) {
        // Records are not aligned, so even a small one usually straddles two cache lines.
        let slot = self.slabs.slot(handle);
        prefetch(slot);
        prefetch(&slot[slot.len().min(65) - 1]);
    }
}

impl Table {
    pub fn heap_bytes(&self) -> usize {
        self.index.heap_bytes()
            + self.records.slabs.used_bytes()
            + self.records.long_keys.used_bytes()
            + self.values.used_bytes()
            + self.pooled_bytes
    }

    /// Finds a key, expired or not.
    #[inline(always)]
    pub fn find(&self, hash: HashCode, key: &[u8]) -> Option<Found> {
        self.index.find(
            hash,
            #[inline(always)]
            |handle| same_bytes(self.records.key(handle), key),
        )
    }

    /// Finds the record with this handle, which is in the table.
    #[inline]
    pub fn locate(&self, hash: HashCode, handle: Handle) -> Found {
        self.index.find(hash, |other| other == handle).expect("every record is in the index")
    }

    /// Adds a key that is not in the table.
    #[inline]
    pub fn insert(&mut self, hash: HashCode, key: &[u8], body: Body<'_>, now: Millis) -> Handle {
        let key = if key.len() <= MAX_INLINE_KEY {
            Part::Inline(key)
        } else {
            self.pooled_bytes += key.len();
            Part::Pooled(self.records.long_keys.insert(key.into()))
        };
        let handle = self.records.slabs.allocate(body.slot_size(record::head_len(key)));
        let slot = self.records.slabs.slot_mut(handle);
        record::write_head(slot, key, now);
        body.write(slot);
        self.index.insert(hash, handle, &self.records);
        self.count_deadlines(hash, None, body.deadline);
        self.count_field_deadlines(hash, None, self.field_deadline(body));
        handle
    }

    /// Gives a record a new body, moving it if its size class changes. A pooled value that the
    /// new body does not refer to is freed.
    #[inline]
    pub fn rewrite(&mut self, hash: HashCode, found: &mut Found, body: Body<'_>) {
        let old = self.records.get(found.handle);
        let (old_deadline, old_value) = (old.deadline(), old.pooled_value());
        let (old_size, size) = (old.0.len(), body.slot_size(old.head().len()));
        self.count_field_deadlines(hash, self.field_deadline_at(*found), self.field_deadline(body));
        if size != old_size {
            self.relocate(found, size);
        }
        body.write(self.records.slabs.slot_mut(found.handle));
        if old_deadline != body.deadline {
            self.count_deadlines(hash, old_deadline, body.deadline);
        }
        if let Some(number) = old_value
            && !matches!(body.value, Part::Pooled(kept) if kept == number)
        {
            dispose::value(self.unpool(number));
        }
    }

    pub fn set_deadline(&mut self, hash: HashCode, found: &mut Found, deadline: Option<Millis>) {
        let slot = self.records.get(found.handle).0;
        let mut room = [0; MAX_SLOT];
        let copy = &mut room[..slot.len()];
        copy.copy_from_slice(slot);
        self.rewrite(hash, found, Body { deadline, ..Record(copy).body() });
    }

    /// Removes a record, and returns its value if that was pooled.
    #[inline]
    pub fn remove(&mut self, hash: HashCode, found: Found) -> Option<Value> {
        self.count_field_deadlines(hash, self.field_deadline_at(found), None);
        let record = self.records.get(found.handle);
        let (deadline, value) = (record.deadline(), record.pooled_value());
        if let Part::Pooled(number) = record.key() {
            self.pooled_bytes -= self.records.long_keys.remove(number).len();
        }
        self.records.slabs.free(found.handle);
        self.index.remove(hash, found, &self.records);
        self.count_deadlines(hash, deadline, None);
        value.map(|number| self.unpool(number))
    }

    #[inline]
    pub fn discard(&mut self, hash: HashCode, found: Found) {
        if let Some(value) = self.remove(hash, found) {
            dispose::value(value);
        }
    }

    pub fn pool(&mut self, value: Value) -> Part<'static> {
        self.pooled_bytes += value.heap_bytes();
        Part::Pooled(self.values.insert(value))
    }

    fn unpool(&mut self, number: u32) -> Value {
        let value = self.values.remove(number);
        self.pooled_bytes -= value.heap_bytes();
        value
    }

    fn relocate(&mut self, found: &mut Found, size: usize) {
        let head = self.records.get(found.handle).head();
        let mut room = [0; MAX_SLOT - MAX_INLINE_VALUE];
        let copy = &mut room[..head.len()];
        copy.copy_from_slice(head);
        self.records.slabs.free(found.handle);
        found.handle = self.records.slabs.allocate(size);
        self.records.slabs.slot_mut(found.handle)[..copy.len()].copy_from_slice(copy);
        self.index.replace(*found, found.handle);
    }

    #[inline]
    fn count_deadlines(&mut self, hash: HashCode, old: Option<Millis>, new: Option<Millis>) {
        if let Some(old) = old {
            self.deadline_count -= 1;
            self.deadline_sum -= i128::from(old);
        }
        if let Some(new) = new {
            self.deadline_count += 1;
            self.deadline_sum += i128::from(new);
        }
        self.note_sooner(hash, old, new);
    }

    /// The index knows of the old time, and looks again when that one comes.
    #[inline]
    pub fn note_sooner(&mut self, hash: HashCode, old: Option<Millis>, new: Option<Millis>) {
        if let Some(new) = new.filter(|&new| old.is_none_or(|old| new < old)) {
            self.index.note_due(hash, new);
        }
    }
}

/// Most keys are covered by one load from each end, which saves a call to `memcmp`.
#[inline(always)]
fn same_bytes(first: &[u8], second: &[u8]) -> bool {
    fn same_ends<const N: usize>(first: &[u8], second: &[u8]) -> bool {
        (first.first_chunk::<N>() == second.first_chunk())
            & (first.last_chunk::<N>() == second.last_chunk())
    }
    match first.len() {
        len if len != second.len() => false,
        8..=16 => same_ends::<8>(first, second),
        17..=32 => same_ends::<16>(first, second),
        _ => first == second,
    }
}
