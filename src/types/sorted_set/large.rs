//! A large sorted set: entries in an arena, found by member in an index and by order in a tree.
//!
//! ```text
//! entry = score member          score: f64, little-endian
//! ```
//!
//! Invariant: the arena, the index and the tree hold the same handles, and the tree's copy of each
//! score is the arena's. The copy costs 8 bytes a member, and spares a search of the tree, or a
//! filter on scores, a cache miss at every step.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::tree::{Key, Place, Run, Runs, Tree};
use super::{BATCH, Entry};
use crate::types::arena::Arena;
use crate::types::index::{Cursor, Entries, Found, HashCode, Index};

#[derive(Clone)]
pub struct Large {
    store: Store,
    index: Index,
    tree: Tree,
}

#[derive(Clone, Default)]
struct Store(Arena);

#[inline]
fn decode(bytes: &[u8]) -> Entry<'_> {
    let (score, member) = bytes.split_first_chunk().expect("an entry starts with its score");
    Entry { member, score: f64::from_le_bytes(*score) }
}

/// The place just after `entry`, whether or not it is in the set.
fn after<'a>(arena: &'a Arena, entry: Entry<'a>) -> Place<impl Fn(u32) -> bool> {
    Place { score: entry.score, passes: move |tie| decode(arena.get(tie)).member <= entry.member }
}

fn locate(index: &Index, hash: HashCode, handle: u32) -> Found {
    index.find(hash, |other| other == handle).expect("every entry is in the index")
}

impl Store {
    #[inline]
    fn get(&self, handle: u32) -> Entry<'_> {
        decode(self.0.get(handle))
    }

    fn add(&mut self, entry: Entry<'_>, hash: HashCode, index: &mut Index) -> u32 {
        let handle = self.0.insert(&[&entry.score.to_le_bytes(), entry.member]);
        index.insert(hash, handle, self);
        handle
    }
}

impl Entries for Store {
    #[inline]
    fn hash_of(&self, handle: u32) -> HashCode {
        HashCode::of(self.get(handle).member)
    }

    #[inline]
    fn prefetch(&self, handle: u32) {
        self.0.prefetch(handle);
    }
}

impl Large {
    pub fn from_sorted<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Self {
        let (mut store, mut index) = (Store::default(), Index::default());
        let tree = Tree::from_sorted(entries.map(|entry| Key {
            score: entry.score,
            handle: store.add(entry, HashCode::of(entry.member), &mut index),
        }));
        Self { store, index, tree }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.store.0.heap_bytes() + self.index.heap_bytes() + self.tree.heap_bytes()
    }

    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<f64> {
        self.find(HashCode::of(member), member).map(|(_, score)| score)
    }

    pub fn prefetch<'m>(&self, members: impl Iterator<Item = &'m [u8]>) {
        const FITS_IN_CACHE: usize = 4096;
        if self.len() > FITS_IN_CACHE {
            let hashes = self.prefetch_buckets(members);
            let guesses = hashes.iter().filter_map(|&hash| self.index.guess(hash));
            guesses.for_each(|handle| self.store.prefetch(handle));
        }
    }

    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        let (found, score) = self.find(HashCode::of(member), member)?;
        Some((self.rank_of(Entry { member, score }, found.handle), score))
    }

    pub fn get(&self, rank: usize) -> Entry<'_> {
        self.store.get(self.tree.get(rank).handle)
    }

    /// How many entries have a lower score, or this score and a member that `passes`.
    pub fn count_before(&self, score: f64, passes: impl Fn(&[u8]) -> bool) -> usize {
        self.tree.count_before(&Place { score, passes: |tie| passes(self.store.get(tie).member) })
    }

    /// How many entries have a lower score, or with `or_equal` no higher one.
    pub fn count_below(&self, score: f64, or_equal: bool) -> usize {
        self.tree.count_before(&Place { score, passes: |_| or_equal })
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        let runs = self.tree.runs(ranks);
        Iter { store: &self.store, runs, front: Run::default(), back: Run::default() }
    }

    #[inline]
    pub fn keys(&self, ranks: Range<usize>) -> impl Iterator<Item = Key> {
        self.tree.runs(ranks).flatten()
    }

    #[inline]
    pub fn member(&self, handle: u32) -> &[u8] {
        self.store.get(handle).member
    }

    #[inline]
    pub fn prefetch_member(&self, handle: u32) {
        self.store.prefetch(handle);
    }

    pub fn scan<'a>(&'a self, cursor: Cursor, mut visit: impl FnMut(Entry<'a>)) -> Option<Cursor> {
        self.index.scan(cursor, &self.store, |handle| visit(self.store.get(handle)))
    }

    pub fn update(&mut self, member: &[u8], decide: impl FnOnce(Option<f64>) -> Option<f64>) {
        let hash = HashCode::of(member);
        let old = self.find(hash, member);
        let Some(score) = decide(old.map(|(_, score)| score)) else { return };
        let entry = Entry { member, score };
        let handle = match old {
            None => self.store.add(entry, hash, &mut self.index),
            Some((Found { handle, .. }, old_score)) => {
                self.unlink(Entry { member, score: old_score }, handle);
                let score = score.to_le_bytes();
                self.store.0.get_mut(handle)[..score.len()].copy_from_slice(&score);
                handle
            }
        };
        self.tree.insert(&after(&self.store.0, entry), handle);
    }

    pub fn remove(&mut self, member: &[u8]) -> bool {
        let hash = HashCode::of(member);
        let Some((found, score)) = self.find(hash, member) else { return false };
        self.unlink(Entry { member, score }, found.handle);
        self.index.remove(hash, found, &self.store);
        self.free(&[found.handle]);
        true
    }

    pub fn remove_range(&mut self, ranks: Range<usize>) {
        if ranks.len() > self.len() / 2 {
            let kept = self.range(0..ranks.start).chain(self.range(ranks.end..self.len()));
            *self = Self::from_sorted(kept);
        } else if ranks.len() == 1 {
            self.remove_run(ranks.clone(), &[self.tree.get(ranks.start).handle]);
        } else {
            let mut handles = Vec::with_capacity(ranks.len());
            self.tree.runs(ranks.clone()).for_each(|run| handles.extend(run.handles));
            self.remove_run(ranks, &handles);
        }
    }

    fn remove_run(&mut self, ranks: Range<usize>, handles: &[u32]) {
        self.tree.remove(ranks);
        // In batches, so that the cache misses overlap.
        for batch in handles.chunks(BATCH) {
            batch.iter().for_each(|&handle| self.store.prefetch(handle));
            let hashes = self.prefetch_buckets(batch.iter().map(|&handle| self.member(handle)));
            for (&hash, &handle) in hashes.iter().zip(batch) {
                self.index.remove(hash, locate(&self.index, hash, handle), &self.store);
            }
        }
        self.free(handles);
    }

    fn prefetch_buckets<'m>(
        &self,
        members: impl Iterator<Item = &'m [u8]>,
    ) -> ArrayVec<HashCode, BATCH> {
        members.take(BATCH).map(HashCode::of).inspect(|&hash| self.index.prefetch(hash)).collect()
    }

    #[inline]
    fn find(&self, hash: HashCode, member: &[u8]) -> Option<(Found, f64)> {
        let mut score = 0.0;
        let found = self.index.find(hash, |handle| {
            let entry = self.store.get(handle);
            score = entry.score;
            entry.member == member
        })?;
        Some((found, score))
    }

    fn rank_of(&self, entry: Entry<'_>, handle: u32) -> usize {
        self.tree.rank(&after(&self.store.0, entry), handle)
    }

    fn unlink(&mut self, entry: Entry<'_>, handle: u32) {
        let rank = self.rank_of(entry, handle);
        self.tree.remove(rank..rank + 1);
    }

    /// Frees entries that the index and the tree have let go of, and follows any that this moves.
    fn free(&mut self, handles: &[u32]) {
        self.store.0.remove_all(handles, |arena, old, new| {
            let entry = decode(arena.get(new));
            self.index.replace(locate(&self.index, HashCode::of(entry.member), old), new);
            self.tree.relabel(&after(arena, entry), old, new);
        });
    }

    #[cfg(test)]
    pub fn assert_invariants(&self) {
        self.tree.assert_invariants();
        assert_eq!((self.tree.len(), self.store.0.iter().count()), (self.len(), self.len()));
        for key in self.keys(0..self.len()) {
            let (member, hash) = (self.store.get(key.handle).member, HashCode::of);
            let (found, score) = self.find(hash(member), member).unwrap();
            assert_eq!(Key { score, handle: found.handle }, key);
        }
    }
}

/// A range of entries, from either end.
#[derive(Clone)]
pub struct Iter<'a> {
    store: &'a Store,
    front: Run<'a>,
    runs: Runs<'a>,
    back: Run<'a>,
}

impl<'a> Iter<'a> {
    /// Neighbours in order lie far apart in the arena, so their loads are started together.
    fn prefetched(&self, run: Run<'a>) -> Run<'a> {
        run.handles.iter().for_each(|&handle| self.store.0.prefetch(handle));
        run
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        let key = self.front.next().or_else(|| {
            let run = self.runs.next().unwrap_or_else(|| std::mem::take(&mut self.back));
            self.front = self.prefetched(run);
            self.front.next()
        })?;
        Some(self.store.get(key.handle))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.front.handles.len() + self.runs.keys_left() + self.back.handles.len();
        (len, Some(len))
    }
}

impl<'a> DoubleEndedIterator for Iter<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<Entry<'a>> {
        let key = self.back.next_back().or_else(|| {
            let run = self.runs.next_back().unwrap_or_else(|| std::mem::take(&mut self.front));
            self.back = self.prefetched(run);
            self.back.next_back()
        })?;
        Some(self.store.get(key.handle))
    }
}

impl ExactSizeIterator for Iter<'_> {}
