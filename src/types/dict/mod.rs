//! What hashes and sets share: byte entries found by a key inside them, packed while they are few
//! and in a table after that.
//!
//! The name of the encoding is kept apart from the form. A short list that Redis would turn into a
//! `hashtable` for one long value takes that name, and stays packed.

mod packed;
mod table;

use either::Either;

use super::index::{Cursor, NEVER};
use packed::Packed;
pub use packed::{mark_of, reshape};
use table::Table;

/// How far a list stays packed once it is called a `hashtable`.
const MAX_RELABELLED_ENTRIES: usize = 64;
const MAX_RELABELLED_BYTES: usize = 4096;

/// How many lookups are worth prefetching for at once.
pub const BATCH: usize = 16;

/// How to read an entry.
pub trait Layout: Copy + Default {
    const HAS_DEADLINES: bool = false;

    fn key(entry: &[u8]) -> &[u8];

    fn deadline(_entry: &[u8]) -> Option<i64> {
        None
    }
}

/// Redis's name for the encoding, which only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    Listpack,
    ListpackEx,
    Hashtable,
}

impl Label {
    /// The mark that no packed `Dict` has, left for another encoding to tell itself apart by.
    pub const FREE_MARK: u8 = 3;

    pub fn name(self) -> &'static str {
        ["listpack", "listpackex", "hashtable"][self as usize]
    }
}

/// Invariant: when packed, entries with a deadline come first, soonest first, as in Redis.
#[derive(Clone, Default)]
pub struct Dict<L> {
    form: Form<L>,
}

#[derive(Clone)]
enum Form<L> {
    Packed(Packed),
    Table(Box<Table<L>>),
}

impl<L> Default for Form<L> {
    fn default() -> Self {
        Self::Packed(Packed::default())
    }
}

fn total_len(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

#[inline]
fn concat_into(mut out: &mut [u8], parts: &[&[u8]]) {
    for part in parts {
        let (head, rest) = out.split_at_mut(part.len());
        head.copy_from_slice(part);
        out = rest;
    }
}

impl<L: Layout> Dict<L> {
    /// The dictionary whose packed form is `bytes`.
    #[inline]
    pub fn from_buffer(bytes: Vec<u8>) -> Self {
        Self { form: Form::Packed(Packed { bytes }) }
    }

    /// Takes the packed form's buffer, for reuse.
    #[inline]
    pub fn take_buffer(&mut self) -> Vec<u8> {
        match &mut self.form {
            Form::Packed(packed) => std::mem::take(&mut packed.bytes),
            Form::Table(_) => Vec::new(),
        }
    }

    #[inline]
    pub fn packed(&self) -> Option<&[u8]> {
        match &self.form {
            Form::Packed(packed) => Some(&packed.bytes),
            Form::Table(_) => None,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.form {
            Form::Packed(packed) => packed.bytes.capacity(),
            Form::Table(table) => table.heap_bytes(),
        }
    }

    #[inline]
    pub fn label(&self) -> Label {
        match self.packed().map(mark_of) {
            Some(0) => Label::Listpack,
            Some(1) => Label::ListpackEx,
            _ => Label::Hashtable,
        }
    }

    /// Takes the name `label`, unless the present one comes after it.
    #[inline]
    pub fn promote(&mut self, label: Label) {
        if label > self.label()
            && let Form::Packed(packed) = &mut self.form
        {
            packed.set_mark(label as u8);
            self.make_room(0, 0);
        }
    }

    /// Moves to a table if these additions would be too much for a packed `hashtable`.
    #[inline]
    fn make_room(&mut self, entries: usize, bytes: usize) {
        if let Form::Packed(packed) = &self.form
            && self.label() == Label::Hashtable
            && (packed.len() + entries > MAX_RELABELLED_ENTRIES
                || packed.bytes.len() + bytes > MAX_RELABELLED_BYTES)
        {
            self.form = Form::Table(Box::new(packed.iter().collect()));
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.form {
            Form::Packed(packed) => packed.len(),
            Form::Table(table) => table.len(),
        }
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        match &self.form {
            Form::Packed(packed) => packed.find(key, L::key).map(|(_, entry)| entry),
            Form::Table(table) => table.get(key),
        }
    }

    /// Looks `key` up once, to read and then write its entry.
    #[inline]
    pub fn slot<'a>(&'a mut self, key: &'a [u8]) -> Slot<'a, L> {
        let place = match &self.form {
            Form::Packed(packed) => Place::Packed(packed.find(key, L::key).map(|(at, _)| at)),
            Form::Table(table) => Place::Table(table.find(key)),
        };
        Slot { dict: self, key, place }
    }

    /// Starts to load what looking up the first `BATCH` of `keys` will read.
    pub fn prefetch<'k>(&self, keys: impl Iterator<Item = &'k [u8]>) {
        if let Form::Table(table) = &self.form {
            table.prefetch(keys);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        match &self.form {
            Form::Packed(packed) => Either::Left(packed.iter()),
            Form::Table(table) => Either::Right(table.iter()),
        }
    }

    /// Picks an entry fairly, with a number that no other entry has.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<(usize, &[u8])> {
        match &self.form {
            Form::Packed(packed) => {
                let rank = rng.choice(0..packed.len())?;
                Some((rank, packed.get(packed.position(rank))))
            }
            Form::Table(table) => table.random(rng).map(|(id, entry)| (id as usize, entry)),
        }
    }

    /// Removes a fairly picked entry, if there is any, after showing it to `visit`.
    pub fn pop_random(&mut self, rng: &mut fastrand::Rng, visit: impl FnOnce(&[u8])) {
        match &mut self.form {
            Form::Packed(packed) => {
                let Some(rank) = rng.choice(0..packed.len()) else { return };
                let at = packed.position(rank);
                visit(packed.get(at));
                packed.remove(at, 1);
            }
            Form::Table(table) => {
                let Some((handle, entry)) = table.random(rng) else { return };
                visit(entry);
                table.remove(table.locate(handle));
            }
        }
    }

    /// Visits a few entries, or all of a packed list, and returns the cursor to go on from.
    pub fn scan<'a>(&'a self, cursor: Cursor, visit: impl FnMut(&'a [u8])) -> Option<Cursor> {
        match &self.form {
            Form::Packed(packed) => {
                packed.iter().for_each(visit);
                None
            }
            Form::Table(table) => table.scan(cursor, visit),
        }
    }

    /// A time before which no entry's deadline falls, if any entry has one.
    #[inline]
    pub fn earliest_deadline(&self) -> Option<i64> {
        match &self.form {
            Form::Packed(packed) => Self::earliest_packed_deadline(&packed.bytes),
            Form::Table(table) => table.earliest_deadline(),
        }
    }

    /// The `earliest_deadline` of the dictionary whose packed form is `bytes`.
    #[inline]
    pub fn earliest_packed_deadline(bytes: &[u8]) -> Option<i64> {
        if mark_of(bytes) == Label::Listpack as u8 {
            return None;
        }
        packed::Iter::over(bytes).next().and_then(L::deadline)
    }

    /// Removes entries whose deadline is before `now`, showing each to `visit`, and stops soon
    /// after looking at `effort` entries. Returns how many it looked at.
    pub fn expire(&mut self, now: i64, effort: usize, mut visit: impl FnMut(&[u8])) -> usize {
        match &mut self.form {
            Form::Packed(packed) => {
                let due = |entry: &&[u8]| L::deadline(entry).is_some_and(|when| when < now);
                let count = packed.iter().take(effort).take_while(due).map(&mut visit).count();
                packed.remove(packed.position(0), count);
                count
            }
            Form::Table(table) => table.expire(now, effort, visit),
        }
    }
}

/// The place of one key, which may or may not have an entry.
pub struct Slot<'a, L> {
    dict: &'a mut Dict<L>,
    key: &'a [u8],
    /// Invariant: of the same form as `dict`.
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    Packed(Option<packed::Position>),
    Table(table::Place),
}

impl<'a, L: Layout> Slot<'a, L> {
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    #[inline]
    pub fn get(&self) -> Option<&[u8]> {
        match (&self.dict.form, self.place) {
            (Form::Packed(packed), Place::Packed(at)) => at.map(|at| packed.get(at)),
            (Form::Table(table), Place::Table(place)) => table.entry(place),
            _ => unreachable!(),
        }
    }

    /// Makes the concatenation of `parts` the key's entry.
    #[inline]
    pub fn write(mut self, parts: &[&[u8]], how: Write) {
        if let Place::Packed(at) = self.place {
            let added = usize::from(at.is_none());
            if how.too_long || self.dict.len() + added > how.max_entries {
                self.dict.promote(Label::Hashtable);
            } else if how.new_deadline.is_some() {
                self.dict.promote(Label::ListpackEx);
            }
            self.dict.make_room(added, total_len(parts));
            if let Form::Table(table) = &self.dict.form {
                self.place = Place::Table(table.find(self.key));
            }
        }
        match (&mut self.dict.form, self.place) {
            (Form::Packed(packed), Place::Packed(at)) => match (at, how.new_deadline) {
                (Some(at), None) => packed.replace(at, parts),
                (None, None) => packed.insert(packed.end(), self.key, parts),
                (_, Some(deadline)) => {
                    if let Some(at) = at {
                        packed.remove(at, 1);
                    }
                    packed.insert(place_by_deadline::<L>(packed, deadline), self.key, parts);
                }
            },
            (Form::Table(table), Place::Table(place)) => table.write(place, parts),
            _ => unreachable!(),
        }
    }

    /// Removes the key's entry, and tells whether there was one.
    #[inline]
    pub fn remove(self) -> bool {
        match (&mut self.dict.form, self.place) {
            (Form::Packed(packed), Place::Packed(at)) => {
                at.map(|at| packed.remove(at, 1)).is_some()
            }
            (Form::Table(table), Place::Table(place)) => table.remove(place),
            _ => unreachable!(),
        }
    }
}

/// What a packed list must know about a write.
#[derive(Clone, Copy)]
pub struct Write {
    /// Whether the entry is longer than a `listpack` allows.
    pub too_long: bool,
    /// How many entries a `listpack` may have.
    pub max_entries: usize,
    /// The deadline that the write sets, or `NEVER` if it takes one away. The entry moves to suit.
    pub new_deadline: Option<i64>,
}

fn place_by_deadline<L: Layout>(packed: &Packed, deadline: i64) -> packed::Position {
    if deadline == NEVER {
        return packed.end();
    }
    let is_sooner = |entry: &&[u8]| L::deadline(entry).is_some_and(|other| other < deadline);
    packed.position(packed.iter().take_while(is_sooner).count())
}
