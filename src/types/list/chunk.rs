//! A run of elements in one buffer, with one byte of overhead each and room at both ends.
//!
//! ```text
//! buffer = room (link payload)*     link: the element's tag XOR the tag before it, or XOR 0
//!
//! ["ab", "xyz"] is  02 61 62 | 01 78 79 7a
//! ```
//!
//! Whoever stands between two elements and knows one's tag gets the other's from the link, so the
//! same byte serves walks in both directions. `last_tag` is the link after the last element.
//!
//! Invariant: exactly `len` elements fill `buffer[start..]`.

use std::iter;
use std::ops::Range;

use super::End;
use super::element::{Element, payload_size};

/// Buffers up to this size are never worth shrinking.
const SMALL_BUFFER: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Chunk {
    buffer: Vec<u8>,
    start: usize,
    len: usize,
    /// What the elements would take in a listpack.
    listpack_bytes: usize,
    last_tag: u8,
}

/// A place between two elements. It stays valid while the elements before it do not change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gap {
    offset: usize,
    tag_before: u8,
}

impl Gap {
    /// Steps over the next element of `bytes`, and returns it.
    #[inline(always)]
    fn forward<'a>(&mut self, bytes: &'a [u8]) -> Option<Element<'a>> {
        let (link, rest) = bytes[self.offset..].split_first()?;
        let tag = link ^ self.tag_before;
        let size = payload_size(tag, |width| &rest[..width]);
        *self = Self { offset: self.offset + 1 + size, tag_before: tag };
        Some(Element::read(tag, &rest[..size]))
    }

    /// Steps over the previous element of `bytes`, and returns it.
    #[inline(always)]
    fn backward<'a>(&mut self, bytes: &'a [u8]) -> Option<Element<'a>> {
        let (before, tag) = (&bytes[..self.offset], self.tag_before);
        let size = payload_size(tag, |width| &before[before.len() - width..]);
        let offset = before.len().checked_sub(1 + size)?;
        *self = Self { offset, tag_before: before[offset] ^ tag };
        Some(Element::read(tag, &before[offset + 1..]))
    }

    #[inline(always)]
    fn away_from<'a>(&mut self, end: End, bytes: &'a [u8]) -> Option<Element<'a>> {
        match end {
            End::Head => self.forward(bytes),
            End::Tail => self.backward(bytes),
        }
    }
}

impl Chunk {
    /// An empty chunk that takes `bytes` at `end` without moving.
    pub fn with_room(end: End, bytes: usize) -> Self {
        let mut buffer = Vec::with_capacity(bytes);
        if end == End::Head {
            buffer.resize(bytes, 0);
        }
        Self { start: buffer.len(), buffer, ..Self::default() }
    }

    /// Becomes the chunk whose `bytes()` these are.
    pub fn load(&mut self, bytes: &[u8]) {
        self.buffer.clear();
        self.buffer.extend_from_slice(bytes);
        self.start = 0;
        self.recount();
    }

    fn recount(&mut self) {
        let (mut gap, mut len, mut listpack_bytes) = (Gap::default(), 0, 0);
        while let Some(element) = gap.forward(self.bytes()) {
            len += 1;
            listpack_bytes += element.listpack_size();
        }
        (self.len, self.listpack_bytes, self.last_tag) = (len, listpack_bytes, gap.tag_before);
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn listpack_bytes(&self) -> usize {
        self.listpack_bytes
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.buffer.capacity()
    }

    #[inline]
    pub fn edge(&self, end: End) -> Gap {
        match end {
            End::Head => Gap::default(),
            End::Tail => Gap { offset: self.bytes().len(), tag_before: self.last_tag },
        }
    }

    /// The gap with `index` elements before it.
    pub fn gap(&self, index: usize) -> Gap {
        let bytes = self.bytes();
        let (end, steps) =
            if index <= self.len / 2 { (End::Head, index) } else { (End::Tail, self.len - index) };
        let mut gap = self.edge(end);
        for _ in 0..steps {
            gap.away_from(end, bytes);
        }
        gap
    }

    /// The elements met on the way from `gap`, moving away from `end`.
    #[inline]
    pub fn walk(&self, mut gap: Gap, end: End) -> impl Iterator<Item = Element<'_>> {
        let bytes = self.bytes();
        iter::from_fn(
            #[inline(always)]
            move || gap.away_from(end, bytes),
        )
    }

    /// The gap on the `side` of the first element equal to `pivot`.
    pub fn find(&self, pivot: Element<'_>, side: End) -> Option<Gap> {
        let (bytes, mut gap) = (self.bytes(), Gap::default());
        loop {
            let before = gap;
            if gap.forward(bytes)? == pivot {
                return Some(if side == End::Head { before } else { gap });
            }
        }
    }

    #[inline]
    pub fn insert(&mut self, gap: Gap, element: Element<'_>) {
        let (tag, size) = element.shape();
        self.relink(gap, tag);
        let hole = self.open(gap.offset, 1 + size);
        hole[0] = tag ^ gap.tag_before;
        element.write(&mut hole[1..]);
        self.len += 1;
        self.listpack_bytes += element.listpack_size();
    }

    /// Puts `element` in place of the one after `gap`, if it has the same size.
    pub fn overwrite(&mut self, gap: Gap, element: Element<'_>) -> bool {
        let (tag, size) = element.shape();
        let mut after = gap;
        let old_size = after.forward(self.bytes()).map_or(0, Element::listpack_size);
        if after.offset != gap.offset + 1 + size {
            return false;
        }
        self.relink(after, tag);
        let place = &mut self.buffer[self.start + gap.offset..][..1 + size];
        place[0] = tag ^ gap.tag_before;
        element.write(&mut place[1..]);
        self.listpack_bytes = self.listpack_bytes - old_size + element.listpack_size();
        true
    }

    /// Removes up to `count` elements from `gap` on, moving away from `end`. Returns the gap left.
    #[inline]
    pub fn remove(&mut self, gap: Gap, end: End, count: usize) -> Gap {
        let mut far = gap;
        for _ in 0..count {
            let Some(element) = far.away_from(end, &self.buffer[self.start..]) else { break };
            self.len -= 1;
            self.listpack_bytes -= element.listpack_size();
        }
        let (first, last) = if end == End::Head { (gap, far) } else { (far, gap) };
        self.relink(last, first.tag_before);
        self.close(first.offset..last.offset);
        first
    }

    /// Removes the `most` elements equal to `target` that are nearest `end`. Returns how many.
    pub fn remove_equal(&mut self, target: Element<'_>, end: End, most: usize) -> usize {
        let (mut gap, mut removed) = (self.edge(end), 0);
        while removed < most {
            let near = gap;
            let Some(element) = gap.away_from(end, self.bytes()) else { break };
            if element == target {
                gap = self.remove(near, end, 1);
                removed += 1;
            }
        }
        removed
    }

    /// Moves the elements after `gap` to a new chunk.
    pub fn split_off(&mut self, gap: Gap) -> Self {
        let mut rest = Self { buffer: self.bytes()[gap.offset..].to_vec(), ..Self::default() };
        if let Some(link) = rest.buffer.first_mut() {
            *link ^= gap.tag_before;
        }
        rest.recount();
        self.buffer.truncate(self.start + gap.offset);
        self.len -= rest.len;
        self.listpack_bytes -= rest.listpack_bytes;
        self.last_tag = gap.tag_before;
        rest
    }

    /// Adds the elements of `other` at `end`.
    pub fn absorb(&mut self, end: End, other: &Self) {
        if other.len == 0 {
            return;
        }
        let gap = self.edge(end);
        self.relink(gap, other.last_tag);
        let hole = self.open(gap.offset, other.bytes().len());
        hole.copy_from_slice(other.bytes());
        hole[0] ^= gap.tag_before;
        self.len += other.len;
        self.listpack_bytes += other.listpack_bytes;
    }

    /// Whether more than a sliver of the buffer is unused.
    pub fn has_slack(&self) -> bool {
        self.capacity() - self.bytes().len() > self.capacity() / 16
    }

    pub fn shrink_to_fit(&mut self) {
        self.buffer = self.bytes().to_vec();
        self.start = 0;
    }

    /// Gives back a buffer that removals have left mostly empty.
    #[inline]
    pub fn shrink_if_sparse(&mut self) {
        if self.capacity() > SMALL_BUFFER.max(self.bytes().len() * 4) {
            self.shrink_to_fit();
        }
    }

    /// Tells the link at `gap` that the tag before it is about to become `tag`.
    #[inline]
    fn relink(&mut self, gap: Gap, tag: u8) {
        let link = self.buffer.get_mut(self.start + gap.offset).unwrap_or(&mut self.last_tag);
        *link ^= gap.tag_before ^ tag;
    }

    /// Makes a hole of `size` bytes at `offset` by moving the shorter side.
    #[inline]
    fn open(&mut self, offset: usize, size: usize) -> &mut [u8] {
        let used = self.bytes().len();
        if offset < used - offset || (used == 0 && self.start >= size) {
            if self.start < size {
                self.make_room(End::Head, size);
            }
            self.shift(self.start..self.start + offset, self.start - size);
            self.start -= size;
        } else {
            if self.capacity() - self.buffer.len() < size {
                self.make_room(End::Tail, size);
            }
            let after = self.start + offset..self.buffer.len();
            self.buffer.resize(after.end + size, 0);
            self.shift(after.clone(), after.start + size);
        }
        &mut self.buffer[self.start + offset..][..size]
    }

    /// Drops the bytes in `range` by moving the shorter side.
    #[inline]
    fn close(&mut self, range: Range<usize>) {
        if range.start < self.bytes().len() - range.end {
            self.shift(self.start..self.start + range.start, self.start + range.len());
            self.start += range.len();
        } else {
            self.shift(self.start + range.end..self.buffer.len(), self.start + range.start);
            self.buffer.truncate(self.buffer.len() - range.len());
        }
    }

    #[inline]
    fn shift(&mut self, from: Range<usize>, to: usize) {
        if !from.is_empty() {
            self.buffer.copy_within(from, to);
        }
    }

    /// Moves the elements so that `end` has `size` bytes free, and enough more to pay for the move.
    #[cold]
    fn make_room(&mut self, end: End, size: usize) {
        let (used, tail_room) = (self.bytes().len(), self.capacity() - self.buffer.len());
        if self.capacity() < used + size + used / 16 {
            self.buffer.reserve_exact(used + size + used / 8 + 32 - self.buffer.len());
        }
        // The other end keeps some room, or pushes at alternate ends would each move everything.
        let spare = self.capacity() - used - size;
        let start = match end {
            End::Head => size + spare - tail_room.min(spare / 4),
            End::Tail => self.start.min(spare / 4),
        };
        self.buffer.resize(self.buffer.len().max(start + used), 0);
        self.shift(self.start..self.start + used, start);
        self.buffer.truncate(start + used);
        self.start = start;
    }
}
