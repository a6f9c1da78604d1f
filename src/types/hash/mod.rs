//! A hash: fields with values, and optionally with deadlines.
//!
//! ```text
//! entry    = varint(len(name) << 1 | timed) name deadline? value
//! deadline = milliseconds since 1970, in six bytes, lowest first; present if `timed`
//!
//! the field "hp" with value "90" is  04 | 68 70 | 39 30
//! ```
//!
//! The hash has no clock. A field past its deadline is there until something removes it.

#[cfg(test)]
mod tests;

use super::dict::{self, Dict, Label, Layout, Write};
use super::index::{Cursor, NEVER};
use super::{PackLimits, Stored, varint};

const DEADLINE_LEN: usize = 6;

#[derive(Clone, Default)]
pub struct Hash(Dict<Fields>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub name: &'a [u8],
    pub value: &'a [u8],
    pub deadline: Option<i64>,
}

/// What a write does to a field's deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadline {
    Keep,
    Clear,
    /// From 0 to `Field::MAX_DEADLINE`.
    At(i64),
}

impl<'a> Field<'a> {
    /// The latest deadline that Redis accepts, in the year 4199.
    pub const MAX_DEADLINE: i64 = (1 << 46) - 1;

    #[inline]
    fn read(entry: &'a [u8]) -> Self {
        let (header, taken) = varint::read(entry);
        let (name, rest) = entry[taken..].split_at(header >> 1);
        if header & 1 == 0 {
            return Self { name, value: rest, deadline: None };
        }
        let mut deadline = [0; 8];
        deadline[..DEADLINE_LEN].copy_from_slice(&rest[..DEADLINE_LEN]);
        Self { name, value: &rest[DEADLINE_LEN..], deadline: Some(i64::from_le_bytes(deadline)) }
    }

    #[inline]
    pub fn is_expired(&self, now: i64) -> bool {
        self.deadline.is_some_and(|deadline| deadline < now)
    }
}

#[derive(Clone, Copy, Default)]
struct Fields;

impl Layout for Fields {
    const HAS_DEADLINES: bool = true;

    #[inline]
    fn key(entry: &[u8]) -> &[u8] {
        let (header, taken) = varint::read(entry);
        &entry[taken..taken + (header >> 1)]
    }

    #[inline]
    fn deadline(entry: &[u8]) -> Option<i64> {
        if entry[0] & 1 == 0 { None } else { Field::read(entry).deadline }
    }
}

impl Hash {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.0.get(name).map(Field::read)
    }

    /// Looks a field up once, to read and then change it.
    #[inline]
    pub fn slot<'a>(&'a mut self, name: &'a [u8]) -> Slot<'a> {
        Slot(self.0.slot(name))
    }

    /// Prepares for `count` fields to be set at once, which Redis takes to be all new.
    #[inline]
    pub fn expect(&mut self, count: usize, limits: PackLimits) {
        if count > limits.max_entries {
            self.0.promote(Label::Hashtable);
        }
    }

    /// Prepares for changes to deadlines. Redis renames the encoding even if none follows.
    pub fn expect_deadlines(&mut self) {
        self.0.promote(Label::ListpackEx);
    }

    /// Starts to load what looking up the first few of `names` will read.
    pub fn prefetch<'n>(&self, names: impl Iterator<Item = &'n [u8]>) {
        self.0.prefetch(names);
    }

    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> + Clone {
        self.0.iter().map(Field::read)
    }

    /// Picks a field fairly, with a number that no other field has.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<(usize, Field<'_>)> {
        self.0.random(rng).map(|(id, entry)| (id, Field::read(entry)))
    }

    /// Visits a few fields, or all of a small hash, and returns the cursor to go on from.
    pub fn scan<'a>(&'a self, cursor: Cursor, mut visit: impl FnMut(Field<'a>)) -> Option<Cursor> {
        self.0.scan(cursor, |entry| visit(Field::read(entry)))
    }

    /// A time before which no field's deadline falls, if any field has one.
    #[inline]
    pub fn earliest_deadline(&self) -> Option<i64> {
        self.0.earliest_deadline()
    }

    /// The `earliest_deadline` of the hash whose packed form is `bytes`.
    #[inline]
    pub fn earliest_packed_deadline(bytes: &[u8]) -> Option<i64> {
        Dict::<Fields>::earliest_packed_deadline(bytes)
    }

    /// Removes fields that have expired by `now`, showing each name to `visit`, and stops soon
    /// after looking at `effort` fields. Returns how many it looked at.
    pub fn expire(&mut self, now: i64, effort: usize, mut visit: impl FnMut(&[u8])) -> usize {
        self.0.expire(now, effort, |entry| visit(Fields::key(entry)))
    }
}

/// The place of one field, which may or may not exist.
pub struct Slot<'a>(dict::Slot<'a, Fields>);

impl Slot<'_> {
    #[inline]
    pub fn get(&self) -> Option<Field<'_>> {
        self.0.get().map(Field::read)
    }

    /// Gives the field a value, and tells whether the field is new.
    #[inline]
    pub fn set(self, value: &[u8], deadline: Deadline, limits: PackLimits) -> bool {
        let (name, old) = (self.0.key(), self.0.get().map(Fields::deadline));
        let (deadline, new_deadline) = match (deadline, old.flatten()) {
            (Deadline::At(when), _) => (Some(when), Some(when)),
            (Deadline::Clear, Some(_)) => (None, Some(NEVER)),
            (_, kept) => (kept, None),
        };
        let header = varint::encode(name.len() << 1 | usize::from(deadline.is_some()));
        let deadline = deadline.map(i64::to_le_bytes);
        let deadline = deadline.as_ref().map_or(&[][..], |bytes| &bytes[..DEADLINE_LEN]);
        let too_long = name.len().max(value.len()) > limits.max_entry_bytes;
        let how = Write { too_long, max_entries: limits.max_entries, new_deadline };
        self.0.write(&[&header, name, deadline, value], how);
        old.is_none()
    }

    /// Changes the deadline of the field, if it exists.
    pub fn set_deadline(self, deadline: Deadline) {
        const UNLIMITED: PackLimits =
            PackLimits { max_entries: usize::MAX, max_entry_bytes: usize::MAX };
        if let Some(value) = self.get().map(|field| field.value.to_vec()) {
            self.set(&value, deadline, UNLIMITED);
        }
    }

    /// Removes the field, and tells whether it existed.
    #[inline]
    pub fn remove(self) -> bool {
        self.0.remove()
    }
}

impl Stored for Hash {
    #[inline]
    fn packed(&self) -> Option<&[u8]> {
        self.0.packed()
    }

    #[inline]
    fn load_packed(&mut self, bytes: &[u8]) {
        let mut buffer = self.0.take_buffer();
        bytes.clone_into(&mut buffer);
        self.0 = Dict::from_buffer(buffer);
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        self.0.label().name()
    }
}
