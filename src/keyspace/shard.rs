//! A shard's tables, and the life of a value that is lent out for writing.

use super::record::{Body, MAX_INLINE_VALUE, Part};
use super::table::Table;
use super::watch::Watchers;
use super::{Event, Journal, Millis, Value, ValueType, dispose};
use crate::types::index::{Entries, Found, HashCode, NEVER};

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub hits: u64,
    pub misses: u64,
    pub expired: u64,
    pub changes: u64,
}

/// A value that a handler may be changing, to be stored again before anything else is looked up.
pub(super) struct Loan {
    pub db: usize,
    pub hash: HashCode,
    pub found: Found,
    pub is_new: bool,
    /// What the value owned before, if it is pooled. One that was in line is now in its spare.
    pub pooled_bytes: usize,
}

pub struct Shard {
    pub(super) tables: Vec<Table>,
    /// One value of each type, into which those that live in line are loaded.
    pub(super) spares: Vec<Value>,
    pub(super) loan: Option<Loan>,
    pub(super) watchers: Watchers,
    pub(super) counters: Counters,
    /// No key expires before this time.
    pub(super) earliest_deadline: Millis,
    next_db_to_sweep: usize,
}

impl Shard {
    pub fn new(databases: usize) -> Self {
        dispose::start();
        Self {
            tables: std::iter::repeat_with(Table::default).take(databases).collect(),
            spares: ValueType::ALL.iter().map(|value_type| value_type.empty_value()).collect(),
            loan: None,
            watchers: Watchers::default(),
            counters: Counters::default(),
            earliest_deadline: NEVER,
            next_db_to_sweep: 0,
        }
    }

    /// The first stage of loading a key ahead of its command.
    #[inline]
    pub fn prefetch_bucket(&self, db: usize, hash: HashCode) {
        self.tables[db].index.prefetch(hash);
    }

    /// The second stage, some commands later, when the bucket has arrived.
    #[inline]
    pub fn prefetch_record(&self, db: usize, hash: HashCode) {
        let table = &self.tables[db];
        table.index.guess(hash).inspect(|&handle| table.records.prefetch(handle));
    }

    /// Whether some database has no room left for records, so that writes must be refused.
    pub fn is_full(&self) -> bool {
        self.tables.iter().any(|table| table.records.is_nearly_full())
    }

    /// When `sweep` may first find something to do.
    pub fn sweep_due(&self) -> Millis {
        self.earliest_deadline.saturating_add(1)
    }

    /// Removes expired keys from at most `steps` buckets. Returns whether it got through them all.
    pub fn sweep(&mut self, now: Millis, mut steps: usize, journal: &mut Journal) -> bool {
        let mut met = Vec::new();
        while let Some(table) = self.tables.get_mut(self.next_db_to_sweep) {
            let Some(cursor) = table.index.take_due(now - 1) else {
                self.next_db_to_sweep += 1;
                continue;
            };
            table.index.scan(cursor, &table.records, |handle| met.push(handle));
            for handle in met.drain(..) {
                let table = &mut self.tables[self.next_db_to_sweep];
                let Some(deadline) = table.records.get(handle).deadline() else { continue };
                let hash = table.records.hash_of(handle);
                if deadline < now {
                    let found = table.locate(hash, handle);
                    self.expire(self.next_db_to_sweep, hash, found, journal);
                } else {
                    table.index.note_due(hash, deadline);
                }
            }
            steps -= 1;
            if steps == 0 {
                return false;
            }
        }
        self.next_db_to_sweep = 0;
        let earliest = self.tables.iter().map(|table| table.index.earliest_due()).min();
        self.earliest_deadline = earliest.unwrap_or(NEVER);
        true
    }

    /// Finds a key, removing it instead if it has expired.
    #[inline]
    pub(super) fn find(
        &mut self,
        db: usize,
        hash: HashCode,
        key: &[u8],
        now: Millis,
        journal: &mut Journal,
    ) -> Option<Found> {
        let table = &self.tables[db];
        let found = table.find(hash, key)?;
        if table.records.get(found.handle).deadline().is_some_and(|deadline| deadline < now) {
            self.expire(db, hash, found, journal);
            return None;
        }
        Some(found)
    }

    #[cold]
    pub(super) fn expire(
        &mut self,
        db: usize,
        hash: HashCode,
        found: Found,
        journal: &mut Journal,
    ) {
        let table = &mut self.tables[db];
        let key = table.records.key(found.handle);
        self.watchers.raise(db, key);
        journal.change(db, key, Event::EXPIRED);
        self.counters.expired += 1;
        table.remove(hash, found).map(dispose::value);
    }

    /// Stores the value that was lent out, or removes its key if nothing is left of it.
    pub(super) fn take_back_loan(&mut self, journal: &mut Journal) {
        let Some(Loan { db, hash, mut found, is_new, pooled_bytes }) = self.loan.take() else {
            return;
        };
        let table = &mut self.tables[db];
        let record = table.records.get(found.handle);
        let (value_type, pooled) = (record.value_type(), record.pooled_value());
        if let Some(number) = pooled {
            let value = &table.values[number];
            table.pooled_bytes = table.pooled_bytes - pooled_bytes + value.heap_bytes();
            // It stays pooled until well below the limit, lest it move on every write.
            let is_small = value.packed().is_some_and(|bytes| bytes.len() <= MAX_INLINE_VALUE / 2);
            if value.is_spent() {
                return table.remove(hash, found).map_or((), dispose::value);
            } else if !is_small {
                return;
            }
            self.spares[value_type as usize].load_packed(value.packed().unwrap_or_default());
        }
        let spare = &mut self.spares[value_type as usize];
        if spare.is_spent() {
            table.remove(hash, found);
            return *spare = value_type.empty_value();
        }
        if is_new {
            journal.remark(db, table.records.key(found.handle), Event::NEW);
        }
        let deadline = record.deadline();
        let value = match spare.packed() {
            Some(bytes) if bytes.len() <= MAX_INLINE_VALUE => Part::Inline(bytes),
            _ => table.pool(std::mem::replace(spare, value_type.empty_value())),
        };
        table.rewrite(hash, &mut found, Body { value_type, raw: true, deadline, value });
    }
}
