//! A short list of entries in one buffer, laid out in columns so that a search is not a walk.
//!
//! ```text
//! buffer = varint(count << 2 | mark) entry* size* tag*     or no bytes at all, when new
//! size   = one byte: the entry's length, or ff for 255 and over
//! entry  = bytes, after a varint of their length if the size is ff
//! tag    = one byte of the hash of the entry's key
//!
//! the set {"hp", "x"} is  08 | 68 70  78 | 02 01 | tag("hp") tag("x")
//! ```
//!
//! A search scans the tags, then adds up the sizes before a match to find it; both run on whole
//! vectors. The columns come last so that appending moves them rather than the entries.
//!
//! Invariant: there are `count` entries, sizes and tags, in the same order. The two bits of `mark`
//! are the owner's.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::types::varint;

const MARK_BITS: usize = 2;
const LONG: u8 = u8::MAX;

#[derive(Clone, Debug, Default)]
pub struct Packed {
    pub bytes: Vec<u8>,
}

/// Where an entry is. Valid until an entry is added, removed or resized.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    rank: usize,
    offset: usize,
}

/// The parts of the buffer.
struct Columns<'a> {
    /// Where the entries start.
    start: usize,
    sizes: &'a [u8],
    tags: &'a [u8],
}

impl<'a> Columns<'a> {
    #[inline]
    fn of(bytes: &'a [u8]) -> Self {
        let (header, start) = if bytes.is_empty() { (0, 0) } else { varint::read(bytes) };
        let count = header >> MARK_BITS;
        let (sizes, tags) = bytes[bytes.len() - 2 * count..].split_at(count);
        Self { start, sizes, tags }
    }
}

/// Needs no secret seed: keys chosen to collide only make the search a walk.
#[inline]
fn tag_of(key: &[u8]) -> u8 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(key);
    (hasher.finish() >> 56) as u8
}

/// The mark of the list whose buffer is `bytes`.
#[inline]
pub fn mark_of(bytes: &[u8]) -> u8 {
    bytes.first().map_or(0, |byte| byte % (1 << MARK_BITS))
}

/// Where the bytes are of the entry that starts at `offset` and has `size` in the size column.
#[inline]
fn span(bytes: &[u8], offset: usize, size: u8) -> Range<usize> {
    let (len, taken) = if size == LONG { varint::read(&bytes[offset..]) } else { (size.into(), 0) };
    offset + taken..offset + taken + len
}

/// The offset past the entries that start at `offset` and have these `sizes`.
#[inline]
fn skip(bytes: &[u8], offset: usize, sizes: &[u8]) -> usize {
    // No more sizes than this can overflow the narrow sum, which vectorises best.
    sizes.chunks(256).fold(offset, |offset, sizes| {
        let (sum, largest) = sizes
            .iter()
            .fold((0u16, 0), |(sum, largest), &size| (sum + u16::from(size), size.max(largest)));
        if largest < LONG {
            offset + usize::from(sum)
        } else {
            sizes.iter().fold(offset, |offset, &size| span(bytes, offset, size).end)
        }
    })
}

/// Resizes `bytes[range]` to `len` bytes, for the caller to fill.
///
/// A small value may live long at its present size, so spare capacity is kept to a fraction.
pub fn reshape(bytes: &mut Vec<u8>, range: Range<usize>, len: usize) -> &mut [u8] {
    if range.len() == len {
        return &mut bytes[range];
    }
    let (old_total, new_total) = (bytes.len(), bytes.len() - range.len() + len);
    if new_total > bytes.capacity() {
        bytes.reserve_exact(new_total + new_total / 8 + 16 - old_total);
    }
    bytes.resize(old_total.max(new_total), 0);
    bytes.copy_within(range.end..old_total, range.start + len);
    bytes.truncate(new_total);
    if bytes.capacity() > 1024 + 2 * new_total {
        bytes.shrink_to(1024 + new_total);
    }
    &mut bytes[range.start..range.start + len]
}

impl Packed {
    #[inline]
    fn columns(&self) -> Columns<'_> {
        Columns::of(&self.bytes)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.columns().tags.len()
    }

    pub fn set_mark(&mut self, mark: u8) {
        self.write_header(self.len(), mark);
    }

    /// Finds the entry for `key`, given how to get the key of an entry.
    #[inline]
    pub fn find(&self, key: &[u8], key_of: impl Fn(&[u8]) -> &[u8]) -> Option<(Position, &[u8])> {
        let Columns { start, sizes, tags } = self.columns();
        let mut at = Position { rank: 0, offset: start };
        memchr::memchr_iter(tag_of(key), tags).find_map(|rank| {
            at = Position { rank, offset: skip(&self.bytes, at.offset, &sizes[at.rank..rank]) };
            let entry = &self.bytes[span(&self.bytes, at.offset, sizes[rank])];
            (key_of(entry) == key).then_some((at, entry))
        })
    }

    /// The position of the entry with `rank` others before it, or of the end.
    pub fn position(&self, rank: usize) -> Position {
        let Columns { start, sizes, .. } = self.columns();
        Position { rank, offset: skip(&self.bytes, start, &sizes[..rank]) }
    }

    #[inline]
    pub fn end(&self) -> Position {
        let rank = self.len();
        Position { rank, offset: self.bytes.len() - 2 * rank }
    }

    #[inline]
    fn span(&self, at: Position) -> Range<usize> {
        span(&self.bytes, at.offset, self.columns().sizes[at.rank])
    }

    #[inline]
    pub fn get(&self, at: Position) -> &[u8] {
        &self.bytes[self.span(at)]
    }

    pub fn iter(&self) -> Iter<'_> {
        Iter::over(&self.bytes)
    }

    /// Puts the concatenation of `parts`, whose key is `key`, before the entry at `at`.
    pub fn insert(&mut self, mut at: Position, key: &[u8], parts: &[&[u8]]) {
        if self.bytes.is_empty() {
            self.write_header(0, 0);
            at = self.end();
        }
        let (count, mark) = (self.len(), mark_of(&self.bytes));
        let size = self.write_entry(at.offset..at.offset, parts);
        let size_at = self.bytes.len() - 2 * count + at.rank;
        let tag_at = size_at + count;
        reshape(&mut self.bytes, tag_at..tag_at, 2)[1] = tag_of(key);
        self.bytes.copy_within(size_at..tag_at, size_at + 1);
        self.bytes[size_at] = size;
        self.write_header(count + 1, mark);
    }

    /// Replaces an entry by another with the same key.
    pub fn replace(&mut self, at: Position, parts: &[&[u8]]) {
        let size = self.write_entry(at.offset..self.span(at).end, parts);
        let size_at = self.end().offset + at.rank;
        self.bytes[size_at] = size;
    }

    /// Removes `count` entries, from the one at `at` on.
    pub fn remove(&mut self, at: Position, count: usize) {
        let sizes = self.columns().sizes;
        let len = sizes.len();
        let entries = at.offset..skip(&self.bytes, at.offset, &sizes[at.rank..at.rank + count]);
        let size_at = self.end().offset + at.rank;
        self.bytes.drain(size_at + len..size_at + len + count);
        self.bytes.drain(size_at..size_at + count);
        reshape(&mut self.bytes, entries, 0);
        self.write_header(len - count, mark_of(&self.bytes));
    }

    /// Writes an entry over `range`, and returns what belongs in the size column.
    fn write_entry(&mut self, range: Range<usize>, parts: &[&[u8]]) -> u8 {
        let len = super::total_len(parts);
        let size = u8::try_from(len).unwrap_or(LONG);
        let prefix = if size == LONG { varint::len(len) } else { 0 };
        let out = reshape(&mut self.bytes, range, prefix + len);
        if size == LONG {
            varint::write(out, len);
        }
        super::concat_into(&mut out[prefix..], parts);
        size
    }

    fn write_header(&mut self, count: usize, mark: u8) {
        let header = count << MARK_BITS | usize::from(mark);
        let old_len = if self.bytes.is_empty() { 0 } else { varint::read(&self.bytes).1 };
        if old_len != varint::len(header) {
            reshape(&mut self.bytes, 0..old_len, varint::len(header));
        }
        varint::write(&mut self.bytes, header);
    }
}

#[derive(Clone)]
pub struct Iter<'a> {
    bytes: &'a [u8],
    offset: usize,
    sizes: std::slice::Iter<'a, u8>,
}

impl<'a> Iter<'a> {
    /// The entries of the list whose buffer is `bytes`.
    #[inline]
    pub fn over(bytes: &'a [u8]) -> Self {
        let Columns { start, sizes, .. } = Columns::of(bytes);
        Self { bytes, offset: start, sizes: sizes.iter() }
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let span = span(self.bytes, self.offset, *self.sizes.next()?);
        self.offset = span.end;
        Some(&self.bytes[span])
    }
}
