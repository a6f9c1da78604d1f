//! A short sorted run of keys: all of a leaf, and the first key under each child of a branch.

use std::ops::Range;

/// With its length and reference counts, a leaf just fills a 768-byte allocation. Tests use tiny
/// nodes, so that few keys make a deep tree.
pub const CAPACITY: usize = if cfg!(test) { 16 } else { 62 };
const SCORES_PER_LINE: usize = 8;

/// An entry as the tree knows it. The member is wherever the handle leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub score: f64,
    pub handle: u32,
}

/// A place between two keys: after all lower scores, and after the ties that `passes` accepts.
#[derive(Clone, Copy)]
pub struct Place<F> {
    pub score: f64,
    pub passes: F,
}

#[derive(Clone, Debug)]
pub struct Keys {
    len: usize,
    scores: [f64; CAPACITY],
    handles: [u32; CAPACITY],
}

impl Default for Keys {
    fn default() -> Self {
        Self { len: 0, scores: [0.0; CAPACITY], handles: [0; CAPACITY] }
    }
}

impl Keys {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn scores(&self) -> &[f64] {
        &self.scores[..self.len]
    }

    #[inline]
    pub fn handles(&self) -> &[u32] {
        &self.handles[..self.len]
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Key {
        Key { score: self.scores[slot], handle: self.handles[slot] }
    }

    #[inline]
    pub fn set(&mut self, slot: usize, key: Key) {
        (self.scores[slot], self.handles[slot]) = (key.score, key.handle);
    }

    #[inline]
    pub fn slot_of(&self, handle: u32) -> Option<usize> {
        self.handles().iter().position(|&other| other == handle)
    }

    /// How many keys are before `place`.
    #[inline]
    pub fn count_before(&self, place: &Place<impl Fn(u32) -> bool>) -> usize {
        let lower = self.count_scores(|score| score < place.score);
        if self.scores().get(lower) != Some(&place.score) {
            return lower;
        }
        let ties = &self.handles[lower..self.count_scores(|score| score <= place.score)];
        lower + ties.partition_point(|&handle| (place.passes)(handle))
    }

    /// Samples every cache line before it searches one. Unlike those of a bisection, these loads
    /// do not wait for each other, so a cold node costs about one miss.
    #[inline]
    fn count_scores(&self, below: impl Fn(f64) -> bool) -> usize {
        let lines = self.scores().as_chunks::<SCORES_PER_LINE>().0.iter();
        let start = lines.filter(|[.., last]| below(*last)).count() * SCORES_PER_LINE;
        let line = self.scores()[start..].iter().take(SCORES_PER_LINE - 1);
        start + line.filter(|&&score| below(score)).count()
    }

    pub fn push(&mut self, key: Key) {
        self.set(self.len, key);
        self.len += 1;
    }

    pub fn insert(&mut self, slot: usize, key: Key) {
        self.shift_tail(slot, slot + 1);
        self.set(slot, key);
    }

    pub fn remove(&mut self, slots: Range<usize>) {
        self.shift_tail(slots.end, slots.start);
    }

    /// Moves keys across the border with the `right` neighbour until `len` are on this side.
    pub fn share(&mut self, right: &mut Self, len: usize) {
        if len < self.len {
            right.take_from(self, len..self.len, 0);
        } else {
            self.take_from(right, 0..len - self.len, self.len);
        }
    }

    fn take_from(&mut self, source: &mut Self, slots: Range<usize>, at: usize) {
        let end = at + slots.len();
        self.shift_tail(at, end);
        self.scores[at..end].copy_from_slice(&source.scores[slots.clone()]);
        self.handles[at..end].copy_from_slice(&source.handles[slots.clone()]);
        source.remove(slots);
    }

    fn shift_tail(&mut self, from: usize, to: usize) {
        self.scores.copy_within(from..self.len, to);
        self.handles.copy_within(from..self.len, to);
        self.len = self.len - from + to;
    }
}
