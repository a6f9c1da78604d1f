//! A large list: a deque of chunks, each labelled with the position of its first element.
//!
//! Positions have no fixed origin. A push at the head lowers the first label and touches no other,
//! and an index is found by binary search for `first label + index`.
//!
//! Invariant: no chunk is empty, and each label is the one before plus that chunk's length.

use std::collections::VecDeque;
use std::sync::Arc;

use super::chunk::{Chunk, Gap};
use super::{Element, End, Limit};
use crate::types::ARC_HEADER;

#[derive(Clone, Debug, Default)]
pub struct Chain {
    links: VecDeque<Link>,
    /// The heap memory of all chunks.
    chunk_bytes: usize,
}

#[derive(Clone, Debug)]
struct Link {
    position: i64,
    chunk: Arc<Chunk>,
}

impl Link {
    fn end_position(&self) -> i64 {
        self.position + self.chunk.len() as i64
    }
}

fn footprint(chunk: &Chunk) -> usize {
    ARC_HEADER + size_of::<Chunk>() + chunk.capacity()
}

impl Limit {
    /// Chunks fill up to the limit in their own bytes, which is a size that allocators serve well.
    #[inline]
    fn lets_grow(self, chunk: &Chunk, bytes: usize, elements: usize) -> bool {
        chunk.bytes().len() + bytes <= self.bytes && chunk.len() + elements <= self.elements
    }
}

impl Chain {
    pub fn new(first: Chunk, limit: Limit) -> Self {
        let mut chain = Self::default();
        chain.attach(End::Tail, Arc::new(first), limit);
        chain
    }

    #[inline]
    pub fn len(&self) -> usize {
        match (self.links.front(), self.links.back()) {
            (Some(first), Some(last)) => (last.end_position() - first.position) as usize,
            _ => 0,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.chunk_bytes + self.links.capacity() * size_of::<Link>()
    }

    pub fn chunk_count(&self) -> usize {
        self.links.len()
    }

    #[inline]
    pub fn chunk(&self, at: usize) -> &Chunk {
        &self.links[at].chunk
    }

    /// Which chunk holds element `index`, and the element's index there.
    pub fn locate(&self, index: usize) -> (usize, usize) {
        let position = self.links[0].position + index as i64;
        let at = self.links.partition_point(|link| link.position <= position) - 1;
        (at, (position - self.links[at].position) as usize)
    }

    #[inline]
    pub fn push(&mut self, end: End, element: Element<'_>, limit: Limit) {
        let size = 1 + element.shape().1;
        if !self.outermost(end).is_some_and(|at| limit.lets_grow(self.chunk(at), size, 1)) {
            self.start_chunk(end, size, limit);
        }
        self.edit_end(end, |chunk| chunk.insert(chunk.edge(end), element));
    }

    /// Seals the chunk at `end` and puts an empty one, with room for at least `size`, beyond it.
    #[cold]
    fn start_chunk(&mut self, end: End, size: usize, limit: Limit) {
        let mut room = 0;
        if let Some(at) = self.outermost(end) {
            self.seal(at);
            // A long list will probably fill it, and can afford being wrong.
            room = self.chunk(at).bytes().len().next_power_of_two();
            room = room.min(limit.bytes).min(self.chunk_bytes / 8);
        }
        self.add_link(end, Arc::new(Chunk::with_room(end, room.max(size))));
    }

    /// Removes up to `count` elements at `end`.
    #[inline]
    pub fn discard(&mut self, end: End, mut count: usize) {
        while let Some(at) = self.outermost(end).filter(|_| count > 0) {
            let Some(left) = count.checked_sub(self.chunk(at).len()) else {
                self.edit_end(end, |chunk| chunk.remove(chunk.edge(end), end, count));
                return;
            };
            self.detach(end);
            count = left;
        }
    }

    pub fn set(&mut self, index: usize, element: Element<'_>, limit: Limit) {
        let (at, index) = self.locate(index);
        let gap = self.chunk(at).gap(index);
        if !self.edit(at, |chunk| chunk.overwrite(gap, element)) {
            self.edit(at, |chunk| chunk.remove(gap, End::Head, 1));
            self.fill_gap(at, gap, element, limit);
        }
    }

    /// Inserts `element` on the `side` of the first `pivot`, if there is one.
    pub fn insert(&mut self, pivot: Element, side: End, element: Element, limit: Limit) -> bool {
        let mut links = self.links.iter().enumerate();
        let found = links.find_map(|(at, link)| Some((at, link.chunk.find(pivot, side)?)));
        let Some((at, gap)) = found else { return false };
        self.links.range_mut(..=at).for_each(|link| link.position -= 1);
        self.fill_gap(at, gap, element, limit);
        true
    }

    /// Inserts into chunk `at`, whose label and successor's label already allow for the element.
    fn fill_gap(&mut self, at: usize, gap: Gap, element: Element<'_>, limit: Limit) {
        let size = 1 + element.shape().1;
        if limit.lets_grow(self.chunk(at), size, 1) {
            return self.edit(at, |chunk| {
                chunk.insert(gap, element);
                chunk.shrink_if_sparse();
            });
        }
        let mut middle = Chunk::with_room(End::Tail, size);
        middle.insert(Gap::default(), element);
        let after = self.edit(at, |chunk| chunk.split_off(gap));
        for (before, chunk) in [(at, middle), (at + 1, after)] {
            self.chunk_bytes += footprint(&chunk);
            let position = self.links[before].end_position();
            self.links.insert(before + 1, Link { position, chunk: Arc::new(chunk) });
        }
        // The three pieces and their two neighbours merge where they can, empty pieces always.
        let nearby = at.saturating_sub(1)..self.links.len().min(at + 4);
        for left in nearby.clone().rev().skip(1) {
            self.merge_with_next(left, limit);
        }
        (nearby.start..nearby.end.min(self.links.len())).for_each(|at| self.seal(at));
    }

    fn merge_with_next(&mut self, at: usize, limit: Limit) {
        let (left, right) = (self.chunk(at), self.chunk(at + 1));
        if left.len() == 0 {
            self.remove_link(at);
        } else if right.len() == 0 {
            self.remove_link(at + 1);
        } else if limit.lets_grow(left, right.bytes().len(), right.len()) {
            let right = self.remove_link(at + 1);
            self.edit(at, |chunk| chunk.absorb(End::Tail, &right));
        }
    }

    /// Removes the `most` elements equal to `target` that are nearest `end`. Returns how many.
    pub fn remove_equal(&mut self, target: Element, end: End, most: usize, limit: Limit) -> usize {
        // Taking the chunks off and putting them back relabels and merges only those passed over.
        let (mut passed, mut removed) = (Vec::new(), 0);
        while removed < most
            && let Some(mut chunk) = self.detach(end)
        {
            // A chunk that a snapshot shares is copied only if it is going to change.
            if Arc::strong_count(&chunk) == 1 || chunk.find(target, end).is_some() {
                let chunk = Arc::make_mut(&mut chunk);
                removed += chunk.remove_equal(target, end, most - removed);
                chunk.shrink_if_sparse();
            }
            passed.push(chunk);
        }
        passed.into_iter().rev().for_each(|chunk| self.attach(end, chunk, limit));
        removed
    }

    /// Takes off the chunk at `end`.
    pub fn detach(&mut self, end: End) -> Option<Arc<Chunk>> {
        self.outermost(end).map(|at| self.remove_link(at))
    }

    /// Adds the elements of `chunk` at `end`, inside the chunk there if they fit.
    fn attach(&mut self, end: End, chunk: Arc<Chunk>, limit: Limit) {
        if chunk.len() == 0 {
            return;
        }
        let fits = |at| limit.lets_grow(self.chunk(at), chunk.bytes().len(), chunk.len());
        if self.outermost(end).is_some_and(fits) {
            self.edit_end(end, |outermost| outermost.absorb(end, &chunk));
        } else {
            self.add_link(end, chunk);
        }
    }

    fn add_link(&mut self, end: End, chunk: Arc<Chunk>) {
        self.chunk_bytes += footprint(&chunk);
        match end {
            End::Head => {
                let next = self.links.front().map_or(0, |link| link.position);
                self.links.push_front(Link { position: next - chunk.len() as i64, chunk });
            }
            End::Tail => {
                let position = self.links.back().map_or(0, Link::end_position);
                self.links.push_back(Link { position, chunk });
            }
        }
    }

    fn remove_link(&mut self, at: usize) -> Arc<Chunk> {
        let Link { chunk, .. } = self.links.remove(at).expect("the chunk exists");
        self.chunk_bytes -= footprint(&chunk);
        if self.links.capacity() > 64.max(self.links.len() * 4) {
            self.links.shrink_to(self.links.len() * 2);
        }
        chunk
    }

    /// Frees the unused room of a chunk that is not expected to grow.
    fn seal(&mut self, at: usize) {
        if self.chunk(at).has_slack() {
            self.edit(at, Chunk::shrink_to_fit);
        }
    }

    #[inline]
    fn outermost(&self, end: End) -> Option<usize> {
        let last = self.links.len().checked_sub(1)?;
        Some(if end == End::Head { 0 } else { last })
    }

    /// Changes the chunk at `end`, and keeps its label true.
    #[inline]
    fn edit_end<R>(&mut self, end: End, change: impl FnOnce(&mut Chunk) -> R) {
        let at = self.outermost(end).expect("the chain has a chunk");
        let end_position = self.links[at].end_position();
        self.edit(at, change);
        if end == End::Head {
            self.links[at].position = end_position - self.chunk(at).len() as i64;
        }
    }

    #[inline]
    fn edit<R>(&mut self, at: usize, change: impl FnOnce(&mut Chunk) -> R) -> R {
        let shared = &mut self.links[at].chunk;
        self.chunk_bytes -= footprint(shared);
        let chunk = Arc::make_mut(shared);
        let result = change(chunk);
        self.chunk_bytes += footprint(chunk);
        result
    }

    #[cfg(test)]
    pub fn assert_invariants(&self) {
        assert!(self.links.iter().all(|link| link.chunk.len() > 0));
        let mut pairs = self.links.iter().zip(self.links.iter().skip(1));
        assert!(pairs.all(|(link, next)| link.end_position() == next.position));
        assert_eq!(self.chunk_bytes, self.links.iter().map(|link| footprint(&link.chunk)).sum());
    }
}
