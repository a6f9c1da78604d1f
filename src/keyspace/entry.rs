//! One key, looked up once, and all that can then be done with it.

use super::record::{Body, MAX_INLINE_VALUE, Part, Record};
use super::shard::Loan;
use super::{Event, Journal, Millis, Shard, Typed, Value, ValueType};
use crate::resp::{Error, Result};
use crate::types::index::{Found, HashCode};
use crate::types::string::{Str, StrRef};

/// All that a key holds, on its way to another key or database.
#[derive(Clone)]
pub struct Item {
    pub value: Value,
    pub deadline: Option<Millis>,
    raw: bool,
}

impl<T: Into<Value>> From<T> for Item {
    fn from(value: T) -> Self {
        Self { value: value.into(), deadline: None, raw: true }
    }
}

/// A key that may or may not exist. None of its methods reports a change: see `Db::changed`.
pub struct Entry<'a> {
    pub(super) shard: &'a mut Shard,
    pub(super) journal: &'a mut Journal,
    pub(super) db: usize,
    pub(super) now: Millis,
    pub(super) key: &'a [u8],
    pub(super) hash: HashCode,
    pub(super) found: Option<Found>,
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn exists(&self) -> bool {
        self.found.is_some()
    }

    #[inline]
    pub fn value_type(&self) -> Option<ValueType> {
        self.record().map(Record::value_type)
    }

    #[inline]
    pub fn deadline(&self) -> Option<Millis> {
        self.record()?.deadline()
    }

    pub fn idle_seconds(&self) -> Option<u32> {
        self.record().map(|record| record.idle_seconds(self.now))
    }

    /// Whether this is a string that was last edited in place, rather than set whole.
    pub fn is_raw(&self) -> bool {
        self.record().is_some_and(Record::is_raw)
    }

    /// The memory that the key and its value take, the index apart.
    pub fn heap_bytes(&self) -> Option<usize> {
        let (record, table) = (self.record()?, &self.shard.tables[self.db]);
        let key = if matches!(record.key(), Part::Pooled(_)) { self.key.len() } else { 0 };
        let value = record.pooled_value().map(|number| table.values[number].heap_bytes());
        Some(record.0.len() + key + value.map_or(0, |bytes| bytes + size_of::<Value>()))
    }

    /// Fails if the key holds another type.
    #[inline]
    pub fn of_type<T: Typed>(self) -> Result<Self> {
        self.check_type::<T>().map(|()| self)
    }

    /// The string, read where it lies.
    #[inline]
    pub fn string(&self) -> Result<Option<StrRef<'_>>> {
        self.found.map(|found| self.shard.string(self.db, found)).transpose()
    }

    #[inline]
    pub fn into_string(self) -> Result<Option<StrRef<'a>>> {
        self.found.map(|found| self.shard.string(self.db, found)).transpose()
    }

    #[inline]
    pub fn into_value(self) -> Option<&'a Value> {
        Some(self.shard.value_mut(self.db, self.found?))
    }

    #[inline]
    pub fn into_ref<T: Typed>(self) -> Result<Option<&'a T>> {
        self.check_type::<T>()?;
        Ok(self.into_value().and_then(T::within))
    }

    /// Lends the value out for writing. If it is left empty, the key is removed.
    #[inline]
    pub fn into_mut<T: Typed>(self) -> Result<Option<&'a mut T>> {
        self.check_type::<T>()?;
        let Some(found) = self.found else { return Ok(None) };
        Ok(T::within_mut(self.shard.lend(self.db, self.hash, found)))
    }

    /// As `into_mut`, starting from an empty value if the key does not exist.
    #[inline]
    pub fn or_create<T: Typed>(self) -> Result<&'a mut T> {
        if self.exists() {
            return self.into_mut()?.ok_or(Error::WRONG_TYPE);
        }
        let Self { shard, db, now, key, hash, .. } = self;
        let table = &mut shard.tables[db];
        let body =
            Body { value_type: T::TYPE, raw: true, deadline: None, value: Part::Inline(&[]) };
        let handle = table.insert(hash, key, body, now);
        let found = table.locate(hash, handle);
        shard.loan =
            Some(Loan { db, hash, found, is_new: true, pooled_bytes: 0, field_deadline: None });
        let spare = &mut shard.spares[T::TYPE as usize];
        *spare = T::default().into();
        T::within_mut(spare).ok_or(Error::WRONG_TYPE)
    }

    /// Makes the key a string, whatever it was, as SET does.
    #[inline]
    pub fn set_string(mut self, bytes: &[u8], deadline: Option<Millis>) {
        self.note_overwrite(ValueType::String);
        self.write_string(bytes, deadline);
    }

    /// Gives a string, or a missing key, new contents and keeps its deadline, as INCR does.
    #[inline]
    pub fn update_string(self, bytes: &[u8]) {
        let deadline = self.deadline();
        self.write_string(bytes, deadline);
    }

    /// Gives the key a value, whatever it was. The value must not be spent.
    pub fn put(mut self, item: impl Into<Item>) {
        let Item { value, deadline, raw } = item.into();
        let value_type = value.value_type();
        self.note_overwrite(value_type);
        self.shard.note_deadline(value.field_deadline());
        let value = match value.packed() {
            Some(bytes) if bytes.len() <= MAX_INLINE_VALUE => Part::Inline(bytes),
            _ => self.shard.tables[self.db].pool(value),
        };
        self.write(Body { value_type, raw, deadline, value });
    }

    /// Does nothing if the key does not exist.
    pub fn set_deadline(&mut self, deadline: Option<Millis>) {
        if let Some(found) = &mut self.found {
            self.shard.tables[self.db].set_deadline(self.hash, found, deadline);
            self.shard.note_deadline(deadline);
        }
    }

    /// Returns whether the key existed.
    #[inline]
    pub fn remove(self) -> bool {
        let Some(found) = self.found else { return false };
        self.shard.tables[self.db].discard(self.hash, found);
        true
    }

    /// Removes the key and returns what it held.
    pub fn take(self) -> Option<Item> {
        let Body { value_type, raw, deadline, value } = self.record()?.body();
        let inline =
            if let Part::Inline(bytes) = value { Some(unpack(value_type, bytes)) } else { None };
        let pooled = self.shard.tables[self.db].remove(self.hash, self.found?);
        Some(Item { value: inline.or(pooled)?, deadline, raw })
    }

    /// A copy of what the key holds. Big values share their chunks with it.
    pub fn to_item(&self) -> Option<Item> {
        let Body { value_type, raw, deadline, value } = self.record()?.body();
        let value = match value {
            Part::Inline(bytes) => unpack(value_type, bytes),
            Part::Pooled(number) => self.shard.tables[self.db].values[number].clone(),
        };
        Some(Item { value, deadline, raw })
    }

    #[inline]
    fn record(&self) -> Option<Record<'_>> {
        self.found.map(|found| self.shard.tables[self.db].records.get(found.handle))
    }

    #[inline]
    fn check_type<T: Typed>(&self) -> Result<()> {
        if self.value_type().is_none_or(|held| held == T::TYPE) {
            Ok(())
        } else {
            Err(Error::WRONG_TYPE)
        }
    }

    #[inline]
    fn note_overwrite(&mut self, new_type: ValueType) {
        if self.journal.enabled && self.exists() {
            self.journal.overwrite(self.db, self.key, self.value_type() != Some(new_type));
        }
    }

    /// As `update_string`, with a new deadline too.
    #[inline]
    pub fn write_string(self, bytes: &[u8], deadline: Option<Millis>) {
        let value = if bytes.len() <= MAX_INLINE_VALUE {
            Part::Inline(bytes)
        } else {
            self.shard.tables[self.db].pool(Str::from_bytes(bytes).into())
        };
        self.write(Body { value_type: ValueType::String, raw: false, deadline, value });
    }

    #[inline]
    fn write(self, body: Body<'_>) {
        let table = &mut self.shard.tables[self.db];
        if let Some(mut found) = self.found {
            table.rewrite(self.hash, &mut found, body);
        } else {
            table.insert(self.hash, self.key, body, self.now);
            self.journal.remark(self.db, self.key, Event::NEW);
        }
        self.shard.note_deadline(body.deadline);
    }
}

pub(super) fn unpack(value_type: ValueType, bytes: &[u8]) -> Value {
    let mut value = value_type.empty_value();
    value.load_packed(bytes);
    value
}

impl Shard {
    #[inline]
    fn note_deadline(&mut self, deadline: Option<Millis>) {
        if let Some(deadline) = deadline {
            self.earliest_deadline = self.earliest_deadline.min(deadline);
        }
    }

    #[inline(always)]
    pub(super) fn string(&self, db: usize, found: Found) -> Result<StrRef<'_>> {
        let table = &self.tables[db];
        let record = table.records.get(found.handle);
        let string = match record.value() {
            Part::Inline(bytes) => record.is_of(ValueType::String).then_some(StrRef::Plain(bytes)),
            Part::Pooled(number) => Str::within(&table.values[number]).map(Str::view),
        };
        string.ok_or(Error::WRONG_TYPE)
    }

    #[inline]
    pub(super) fn lend(&mut self, db: usize, hash: HashCode, found: Found) -> &mut Value {
        let table = &self.tables[db];
        let pooled =
            table.records.get(found.handle).pooled_value().map(|number| &table.values[number]);
        let pooled_bytes = pooled.map_or(0, Value::heap_bytes);
        let field_deadline = pooled.and_then(Value::field_deadline);
        self.loan = Some(Loan { db, hash, found, is_new: false, pooled_bytes, field_deadline });
        self.value_mut(db, found)
    }

    #[inline]
    fn value_mut(&mut self, db: usize, found: Found) -> &mut Value {
        let table = &mut self.tables[db];
        let record = table.records.get(found.handle);
        match record.value() {
            Part::Pooled(number) => &mut table.values[number],
            Part::Inline(bytes) => {
                let spare = &mut self.spares[record.value_type() as usize];
                spare.load_packed(bytes);
                spare
            }
        }
    }
}
