//! A set of byte strings: sorted integers while it is few of them and nothing else, and otherwise
//! a dictionary whose entries are the members.

pub mod algebra;
mod integers;
#[cfg(test)]
mod tests;

use either::Either;

use super::dict::{Dict, Label, Layout, Write};
use super::index::Cursor;
use super::{PackLimits, Stored};
use crate::resp::parse_int;
use integers::Integers;

/// When a set outgrows each of its small forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetLimits {
    pub max_integers: usize,
    pub packed: PackLimits,
}

#[derive(Clone)]
pub struct Set(Form);

#[derive(Clone)]
enum Form {
    Integers(Integers),
    Strings(Dict<Members>),
}

#[derive(Clone, Copy, Default)]
struct Members;

impl Layout for Members {
    #[inline]
    fn key(entry: &[u8]) -> &[u8] {
        entry
    }
}

/// A member as some set stores it. `Int(7)` and `Bytes(b"7")` are the same member.
#[derive(Clone, Copy, Debug)]
pub enum Member<'a> {
    Int(i64),
    Bytes(&'a [u8]),
}

impl<'a> Member<'a> {
    /// The member's bytes. An integer is printed into `digits`.
    #[inline]
    pub fn bytes(self, digits: &'a mut itoa::Buffer) -> &'a [u8] {
        match self {
            Self::Int(value) => digits.format(value).as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }

    #[inline]
    fn int(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Bytes(bytes) => parse_int(bytes),
        }
    }
}

impl<'a> From<&'a [u8]> for Member<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

impl Default for Set {
    fn default() -> Self {
        Self(Form::Integers(Integers::default()))
    }
}

impl Set {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Integers(integers) => integers.len(),
            Form::Strings(dict) => dict.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Takes a `Member` or a byte slice, as do `insert` and `remove`.
    #[inline]
    pub fn contains<'m>(&self, member: impl Into<Member<'m>>) -> bool {
        let member = member.into();
        match &self.0 {
            Form::Integers(integers) => member.int().is_some_and(|n| integers.search(n).is_ok()),
            Form::Strings(dict) => dict.get(member.bytes(&mut itoa::Buffer::new())).is_some(),
        }
    }

    /// Starts to load what looking up the first few of `members` will read.
    pub fn prefetch<'m>(&self, members: impl Iterator<Item = &'m [u8]>) {
        if let Form::Strings(dict) = &self.0 {
            dict.prefetch(members);
        }
    }

    /// Prepares for `count` members to be added at once, which Redis takes to be all new.
    #[inline]
    pub fn expect(&mut self, first: &[u8], count: usize, limits: SetLimits) {
        if let Form::Integers(integers) = &self.0 {
            let is_new = integers.len() == 0;
            if count <= limits.max_integers && (!is_new || parse_int(first).is_some()) {
                return;
            }
            self.become_strings(if is_new { Label::Listpack } else { Label::Hashtable }, limits);
        }
        if count > limits.packed.max_entries
            && let Form::Strings(dict) = &mut self.0
        {
            dict.promote(Label::Hashtable);
        }
    }

    /// Adds a member, and tells whether it is new.
    #[inline]
    pub fn insert<'m>(&mut self, member: impl Into<Member<'m>>, limits: SetLimits) -> bool {
        let member = member.into();
        loop {
            let integers = match &mut self.0 {
                Form::Integers(integers) => integers,
                Form::Strings(dict) => return insert_string(dict, member, limits.packed),
            };
            match member.int().map(|value| (value, integers.search(value))) {
                Some((_, Ok(_))) => return false,
                Some((value, Err(rank))) if integers.len() < limits.max_integers => {
                    integers.insert(rank, value);
                    return true;
                }
                Some(_) => self.become_strings(Label::Hashtable, limits),
                None => self.become_strings(Label::Listpack, limits),
            }
        }
    }

    fn become_strings(&mut self, label: Label, limits: SetLimits) {
        let Form::Integers(integers) = &mut self.0 else { return };
        let mut dict = Dict::default();
        if integers.bytes.is_empty() {
            dict = Dict::from_buffer(std::mem::take(&mut integers.bytes));
        }
        dict.promote(label);
        for value in integers.iter() {
            insert_string(&mut dict, Member::Int(value), limits.packed);
        }
        self.0 = Form::Strings(dict);
    }

    /// Removes a member, and tells whether it was there.
    #[inline]
    pub fn remove<'m>(&mut self, member: impl Into<Member<'m>>) -> bool {
        let member = member.into();
        match &mut self.0 {
            Form::Integers(integers) => {
                let rank = member.int().and_then(|value| integers.search(value).ok());
                rank.map(|rank| integers.remove(rank)).is_some()
            }
            Form::Strings(dict) => dict.slot(member.bytes(&mut itoa::Buffer::new())).remove(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Member<'_>> + Clone {
        match &self.0 {
            Form::Integers(integers) => Either::Left(integers.iter().map(Member::Int)),
            Form::Strings(dict) => Either::Right(dict.iter().map(Member::Bytes)),
        }
    }

    /// Picks a member fairly, with a number that no other member has.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<(usize, Member<'_>)> {
        match &self.0 {
            Form::Integers(integers) => {
                rng.choice(0..integers.len()).map(|rank| (rank, Member::Int(integers.get(rank))))
            }
            Form::Strings(dict) => dict.random(rng).map(|(id, bytes)| (id, Member::Bytes(bytes))),
        }
    }

    /// Removes a fairly picked member, if there is any, after showing it to `visit`.
    pub fn pop_random(&mut self, rng: &mut fastrand::Rng, visit: impl FnOnce(Member<'_>)) {
        match &mut self.0 {
            Form::Integers(integers) => {
                let Some(rank) = rng.choice(0..integers.len()) else { return };
                visit(Member::Int(integers.get(rank)));
                integers.remove(rank);
            }
            Form::Strings(dict) => dict.pop_random(rng, |bytes| visit(Member::Bytes(bytes))),
        }
    }

    /// Visits a few members, or all of a small set, and returns the cursor to go on from.
    pub fn scan<'a>(&'a self, cursor: Cursor, mut visit: impl FnMut(Member<'a>)) -> Option<Cursor> {
        match &self.0 {
            Form::Integers(integers) => {
                integers.iter().map(Member::Int).for_each(visit);
                None
            }
            Form::Strings(dict) => dict.scan(cursor, |bytes| visit(Member::Bytes(bytes))),
        }
    }
}

#[inline]
fn insert_string(dict: &mut Dict<Members>, member: Member<'_>, limits: PackLimits) -> bool {
    let mut digits = itoa::Buffer::new();
    let member = member.bytes(&mut digits);
    let slot = dict.slot(member);
    let is_new = slot.get().is_none();
    if is_new {
        let too_long = member.len() > limits.max_entry_bytes;
        slot.write(
            &[member],
            Write { too_long, max_entries: limits.max_entries, new_deadline: None },
        );
    }
    is_new
}

impl Stored for Set {
    #[inline]
    fn packed(&self) -> Option<&[u8]> {
        match &self.0 {
            Form::Integers(integers) => Some(&integers.bytes),
            Form::Strings(dict) => dict.packed(),
        }
    }

    #[inline]
    fn load_packed(&mut self, bytes: &[u8]) {
        let mut buffer = match &mut self.0 {
            Form::Integers(integers) => std::mem::take(&mut integers.bytes),
            Form::Strings(dict) => dict.take_buffer(),
        };
        bytes.clone_into(&mut buffer);
        self.0 = if integers::is_buffer(bytes) {
            Form::Integers(Integers { bytes: buffer })
        } else {
            Form::Strings(Dict::from_buffer(buffer))
        };
    }

    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Integers(integers) => integers.bytes.capacity(),
            Form::Strings(dict) => dict.heap_bytes(),
        }
    }

    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        match &self.0 {
            Form::Integers(_) => "intset",
            Form::Strings(dict) => dict.label().name(),
        }
    }
}
