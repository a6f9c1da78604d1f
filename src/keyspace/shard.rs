//! A shard's tables, and the life of a value that is lent out for writing.

use super::record::{Body, MAX_INLINE_VALUE, Part};
use super::table::Table;
use super::watch::Watchers;
use super::{Event, Journal, Millis, Value, ValueType, dispose};
use crate::types::index::{Entries, Found, Handle, HashCode, NEVER};

/// Looking at this many of a hash's fields takes about as long as sweeping one bucket of keys.
const FIELDS_PER_STEP: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub hits: u64,
    pub misses: u64,
    pub expired: u64,
    pub expired_fields: u64,
    /// Those of `expired_fields` that no command came across first.
    pub fields_swept: u64,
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
    /// Its `field_deadline` before, if it is pooled.
    pub field_deadline: Option<Millis>,
}

pub struct Shard {
    pub(super) tables: Vec<Table>,
    /// One value of each type, into which those that live in line are loaded.
    pub(super) spares: Vec<Value>,
    pub(super) loan: Option<Loan>,
    pub(super) watchers: Watchers,
    pub(super) counters: Counters,
    /// No key or field expires before this time.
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

    /// Whether some database has no room left for records, so that writes must be refused.
    pub fn is_full(&self) -> bool {
        self.tables.iter().any(|table| table.records.is_nearly_full())
    }

    /// How many writes there have ever been.
    pub fn changes(&self) -> u64 {
        self.counters.changes
    }

    /// When `sweep` may first find something to do.
    pub fn sweep_due(&self) -> Millis {
        self.earliest_deadline.saturating_add(1)
    }

    /// Removes expired keys and fields from about `steps` buckets. Returns whether it got through
    /// them all.
    pub fn sweep(&mut self, now: Millis, mut steps: usize, journal: &mut Journal) -> bool {
        let mut met = Vec::new();
        while let Some(table) = self.tables.get_mut(self.next_db_to_sweep) {
            let Some(cursor) = table.index.take_due(now - 1) else {
                self.next_db_to_sweep += 1;
                continue;
            };
            table.index.scan(cursor, &table.records, |handle| met.push(handle));
            for handle in met.drain(..) {
                let effort = steps.saturating_mul(FIELDS_PER_STEP);
                let spent = self.sweep_key(self.next_db_to_sweep, handle, now, effort, journal);
                steps = steps.saturating_sub(spent / FIELDS_PER_STEP);
            }
            steps = steps.saturating_sub(1);
            if steps == 0 {
                return false;
            }
        }
        self.next_db_to_sweep = 0;
        let earliest = self.tables.iter().map(|table| table.index.earliest_due()).min();
        self.earliest_deadline = earliest.unwrap_or(NEVER);
        true
    }

    /// Removes what has expired of one key, and puts its next time back in the index. Returns how
    /// much of `effort` went on its fields.
    fn sweep_key(
        &mut self,
        db: usize,
        handle: Handle,
        now: Millis,
        effort: usize,
        journal: &mut Journal,
    ) -> usize {
        let table = &mut self.tables[db];
        let body = table.records.get(handle).body();
        let (deadline, field_deadline) = (body.deadline, table.field_deadline(body));
        let Some(due) = deadline.into_iter().chain(field_deadline).min() else { return 0 };
        let hash = table.records.hash_of(handle);
        if due >= now {
            table.index.note_due(hash, due);
            return 0;
        }
        let found = table.locate(hash, handle);
        if deadline.is_some_and(|deadline| deadline < now) {
            self.expire(db, hash, found, journal);
            return 0;
        }
        table.note_sooner(hash, None, deadline);
        self.sweep_fields((db, hash, found), now, effort, journal)
    }

    /// Finds a key, unless it has expired. Then it is removed, unless `keeps_expired`.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        db: usize,
        hash: HashCode,
        key: &[u8],
        now: Millis,
        keeps_expired: bool,
        journal: &mut Journal,
    ) -> Option<Found> {
        let table = &self.tables[db];
        let found = table.find(hash, key)?;
        if table.records.get(found.handle).deadline().is_some_and(|deadline| deadline < now) {
            if !keeps_expired {
                self.expire(db, hash, found, journal);
            }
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
        table.discard(hash, found);
    }

    /// Stores the value that was lent out, or removes its key if nothing is left of it.
    pub(super) fn take_back_loan(&mut self, journal: &mut Journal) {
        let Some(Loan { db, hash, mut found, is_new, pooled_bytes, field_deadline }) =
            self.loan.take()
        else {
            return;
        };
        let table = &mut self.tables[db];
        let record = table.records.get(found.handle);
        let (value_type, pooled, deadline) =
            (record.value_type(), record.pooled_value(), record.deadline());
        let lent = pooled.map_or(&self.spares[value_type as usize], |number| &table.values[number]);
        let new_field_deadline = lent.field_deadline();
        self.earliest_deadline = self.earliest_deadline.min(new_field_deadline.unwrap_or(NEVER));
        if let Some(number) = pooled {
            table.count_field_deadlines(hash, field_deadline, new_field_deadline);
            let value = &table.values[number];
            table.pooled_bytes = table.pooled_bytes - pooled_bytes + value.heap_bytes();
            // It stays pooled until well below the limit, lest it move on every write.
            let is_small = value.packed().is_some_and(|bytes| bytes.len() <= MAX_INLINE_VALUE / 2);
            if value.is_spent() {
                return table.discard(hash, found);
            } else if !is_small {
                return;
            }
            self.spares[value_type as usize].load_packed(value.packed().unwrap_or_default());
        }
        let spare = &mut self.spares[value_type as usize];
        if spare.is_spent() {
            table.discard(hash, found);
            return *spare = value_type.empty_value();
        }
        if is_new {
            journal.remark(db, table.records.key(found.handle), Event::NEW);
        }
        let value = match spare.packed() {
            Some(bytes) if bytes.len() <= MAX_INLINE_VALUE => Part::Inline(bytes),
            _ => table.pool(std::mem::replace(spare, value_type.empty_value())),
        };
        table.rewrite(hash, &mut found, Body { value_type, raw: true, deadline, value });
    }
}
