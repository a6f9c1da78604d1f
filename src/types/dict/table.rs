//! The large form: entries in an arena, found through an index of their handles.
//!
//! Invariant: the index holds exactly the arena's handles, and has been told of every deadline.

use std::marker::PhantomData;

use super::{Layout, concat_into, total_len};
use crate::types::arena::Arena;
use crate::types::index::{Cursor, Entries, Found, Handle, HashCode, Index};

/// A table with fewer entries than this is likely to be in the CPU's caches.
const MIN_ENTRIES_TO_PREFETCH: usize = 4096;

#[derive(Clone, Default)]
pub struct Table<L> {
    index: Index,
    arena: Arena,
    /// How many entries have a deadline.
    timed: usize,
    layout: PhantomData<L>,
}

/// The outcome of a search. Valid until the table changes.
#[derive(Clone, Copy)]
pub struct Place {
    hash: HashCode,
    found: Option<Found>,
}

/// The arena as the index sees it.
struct Keys<'a, L>(&'a Arena, PhantomData<L>);

impl<L: Layout> Entries for Keys<'_, L> {
    #[inline]
    fn hash_of(&self, handle: Handle) -> HashCode {
        HashCode::of(L::key(self.0.get(handle)))
    }

    #[inline]
    fn prefetch(&self, handle: Handle) {
        self.0.prefetch(handle);
    }
}

impl<L: Layout> Table<L> {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.index.heap_bytes() + self.arena.heap_bytes()
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Place {
        let hash = HashCode::of(key);
        Place { hash, found: self.index.find(hash, |handle| L::key(self.arena.get(handle)) == key) }
    }

    pub fn locate(&self, handle: Handle) -> Place {
        let hash = Keys(&self.arena, self.layout).hash_of(handle);
        Place { hash, found: self.index.find(hash, |other| other == handle) }
    }

    #[inline]
    pub fn entry(&self, place: Place) -> Option<&[u8]> {
        place.found.map(|found| self.arena.get(found.handle))
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.entry(self.find(key))
    }

    #[inline]
    pub fn prefetch<'k>(&self, keys: impl Iterator<Item = &'k [u8]>) {
        if self.len() < MIN_ENTRIES_TO_PREFETCH || keys.size_hint().1 == Some(1) {
            return;
        }
        let (mut hashes, mut count) = ([HashCode::default(); super::BATCH], 0);
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = HashCode::of(key);
            self.index.prefetch(*hash);
            count += 1;
        }
        let guesses = hashes[..count].iter().filter_map(|&hash| self.index.guess(hash));
        guesses.for_each(|handle| self.arena.prefetch(handle));
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.arena.iter().map(|(_, entry)| entry)
    }

    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<(Handle, &[u8])> {
        self.index.random(rng).map(|handle| (handle, self.arena.get(handle)))
    }

    pub fn scan<'a>(&'a self, cursor: Cursor, mut visit: impl FnMut(&'a [u8])) -> Option<Cursor> {
        let keys = Keys(&self.arena, self.layout);
        self.index.scan(cursor, &keys, |handle| visit(self.arena.get(handle)))
    }

    #[inline]
    pub fn write(&mut self, place: Place, parts: &[&[u8]]) {
        let Some(found) = place.found else {
            let handle = self.arena.insert(parts);
            self.index.insert(place.hash, handle, &Keys(&self.arena, self.layout));
            return self.note_deadline(place.hash, handle);
        };
        let old = self.arena.get(found.handle);
        self.timed -= usize::from(L::deadline(old).is_some());
        if old.len() == total_len(parts) {
            concat_into(self.arena.get_mut(found.handle), parts);
            return self.note_deadline(place.hash, found.handle);
        }
        let handle = self.arena.insert(parts);
        self.index.replace(found, handle);
        self.note_deadline(place.hash, handle);
        self.free(found.handle);
    }

    #[inline]
    fn note_deadline(&mut self, hash: HashCode, handle: Handle) {
        if L::HAS_DEADLINES
            && let Some(deadline) = L::deadline(self.arena.get(handle))
        {
            self.timed += 1;
            self.index.note_due(hash, deadline);
        }
    }

    /// Tells whether there was an entry to remove.
    pub fn remove(&mut self, place: Place) -> bool {
        let Some(found) = place.found else { return false };
        self.timed -= usize::from(L::deadline(self.arena.get(found.handle)).is_some());
        self.index.remove(place.hash, found, &Keys(&self.arena, self.layout));
        self.free(found.handle);
        true
    }

    fn free(&mut self, handle: Handle) {
        // The index is updated afterwards, by when the buckets of moved entries have been loaded.
        let mut moves = Vec::new();
        self.arena.remove(handle, |arena, old, new| {
            let hash = Keys(arena, self.layout).hash_of(old);
            self.index.prefetch(hash);
            moves.push((hash, old, new));
        });
        for (hash, old, new) in moves {
            let found = self.index.find(hash, |handle| handle == old);
            self.index.replace(found.expect("every entry is in the index"), new);
        }
    }

    pub fn earliest_deadline(&self) -> Option<i64> {
        (self.timed > 0).then(|| self.index.earliest_due())
    }

    pub fn expire(&mut self, now: i64, effort: usize, mut visit: impl FnMut(&[u8])) -> usize {
        let (mut spent, mut timed) = (0, Vec::new());
        while spent < effort && self.earliest_deadline().is_some_and(|earliest| earliest < now) {
            spent += 1;
            let Some(cursor) = self.index.take_due(now - 1) else { continue };
            self.scan(cursor, |entry| {
                spent += 1;
                timed.extend(L::deadline(entry).map(|when| (HashCode::of(L::key(entry)), when)));
            });
            // A removal can move other entries, so each is found afresh, by its hash and deadline.
            for (hash, when) in timed.drain(..) {
                if when >= now {
                    self.index.note_due(hash, when);
                    continue;
                }
                let keys = Keys(&self.arena, self.layout);
                let is_it = |handle| {
                    L::deadline(self.arena.get(handle)) == Some(when)
                        && keys.hash_of(handle) == hash
                };
                let place = Place { hash, found: self.index.find(hash, is_it) };
                self.entry(place).inspect(|entry| visit(entry));
                self.remove(place);
            }
        }
        spent
    }
}

impl<'a, L: Layout> FromIterator<&'a [u8]> for Table<L> {
    /// The entries' keys must all differ.
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(entries: I) -> Self {
        let mut table = Self::default();
        for entry in entries {
            table.write(Place { hash: HashCode::of(L::key(entry)), found: None }, &[entry]);
        }
        table
    }
}
