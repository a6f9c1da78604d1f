//! A small sorted set in one buffer, column by column, so that scores can be bisected, members
//! can be sought without decoding, and both can be walked in either direction.
//!
//! ```text
//! buffer = header member* length* score*     the empty set is the empty buffer
//! header = u16: count << 2 | w               little-endian, as are the scores
//! length = u8
//! score  = i8, i16, i32 or f64               for w = 0, 1, 2 or 3
//!
//! {"al": 7, "b": 300} is  09 00 | 61 6c 62 | 02 01 | 07 00 2c 01
//! ```
//!
//! Invariant: entries are in order of score, then member, and no member repeats. All scores have
//! the width of the widest that the set has held. As in Redis, -0 is stored as 0.

use std::ops::Range;

use super::Entry;

const HEADER: usize = 2;
const WIDTH_BITS: u32 = 2;
pub const MAX_ENTRIES: usize = (u16::MAX >> WIDTH_BITS) as usize;
pub const MAX_MEMBER_BYTES: usize = u8::MAX as usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    #[default]
    I8,
    I16,
    I32,
    F64,
}

impl Width {
    const ALL: [Self; 4] = [Self::I8, Self::I16, Self::I32, Self::F64];

    fn of(score: f64) -> Self {
        match score as i32 {
            integer if f64::from(integer) != score => Self::F64,
            -0x80..0x80 => Self::I8,
            -0x8000..0x8000 => Self::I16,
            _ => Self::I32,
        }
    }

    fn bytes(self) -> usize {
        1 << self as usize
    }

    #[inline]
    fn read(self, column: &[u8], rank: usize) -> f64 {
        match self {
            Self::I8 => (column[rank] as i8).into(),
            Self::I16 => i16::from_le_bytes(column.as_chunks().0[rank]).into(),
            Self::I32 => i32::from_le_bytes(column.as_chunks().0[rank]).into(),
            Self::F64 => f64::from_le_bytes(column.as_chunks().0[rank]),
        }
    }

    /// The encoding of `score` is the first `self.bytes()` of the result.
    fn encode(self, score: f64) -> [u8; 8] {
        match self {
            Self::F64 => (score + 0.0).to_le_bytes(),
            _ => (score as i64).to_le_bytes(),
        }
    }
}

/// A run of entries, which iteration consumes from either end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    members: &'a [u8],
    lengths: &'a [u8],
    scores: &'a [u8],
    width: Width,
}

fn total(lengths: &[u8]) -> usize {
    lengths.iter().map(|&length| u32::from(length)).sum::<u32>() as usize
}

impl<'a> Columns<'a> {
    #[inline]
    pub fn score(&self, rank: usize) -> f64 {
        self.width.read(self.scores, rank)
    }

    #[inline]
    pub fn rank(&self, member: &[u8]) -> Option<usize> {
        let Some(last) = member.last() else { return memchr::memchr(0, self.lengths) };
        let mut end = 0;
        self.lengths.iter().map(|&length| usize::from(length)).position(|length| {
            end += length;
            // Members tend to share a prefix, so the last byte tells them apart best.
            length == member.len()
                && self.members[end - 1] == *last
                && self.members[end - length..end] == *member
        })
    }

    /// How many scores are `below`, which must hold for the lowest ones only.
    pub fn count_scores(&self, below: impl Fn(f64) -> bool) -> usize {
        fn bisect<const N: usize>(column: &[u8], below: impl Fn(&[u8]) -> bool) -> usize {
            column.as_chunks::<N>().0.partition_point(|score| below(score))
        }
        match self.width {
            Width::I8 => bisect::<1>(self.scores, |score| below(Width::I8.read(score, 0))),
            Width::I16 => bisect::<2>(self.scores, |score| below(Width::I16.read(score, 0))),
            Width::I32 => bisect::<4>(self.scores, |score| below(Width::I32.read(score, 0))),
            Width::F64 => bisect::<8>(self.scores, |score| below(Width::F64.read(score, 0))),
        }
    }

    /// How many entries sort before `entry`.
    fn count_before(&self, entry: Entry<'_>) -> usize {
        let lower = self.count_scores(|score| score < entry.score);
        if lower == self.len() || self.score(lower) != entry.score {
            return lower;
        }
        let ties = self.slice(lower..self.count_scores(|score| score <= entry.score));
        lower + ties.take_while(|tie| tie.member < entry.member).count()
    }

    #[inline]
    pub fn slice(&self, ranks: Range<usize>) -> Self {
        let size = self.width.bytes();
        Self {
            members: &self.members[self.member_bytes(ranks.clone())],
            scores: &self.scores[ranks.start * size..ranks.end * size],
            lengths: &self.lengths[ranks],
            width: self.width,
        }
    }

    fn member_bytes(&self, ranks: Range<usize>) -> Range<usize> {
        let start = total(&self.lengths[..ranks.start]);
        start..start + total(&self.lengths[ranks])
    }
}

impl<'a> Iterator for Columns<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        let length = usize::from(*self.lengths.split_off_first()?);
        let member = self.members.split_off(..length)?;
        let score = self.scores.split_off(..self.width.bytes())?;
        Some(Entry { member, score: self.width.read(score, 0) })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.lengths.len(), Some(self.lengths.len()))
    }
}

impl<'a> DoubleEndedIterator for Columns<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<Entry<'a>> {
        let length = usize::from(*self.lengths.split_off_last()?);
        let member = self.members.split_off(self.members.len() - length..)?;
        let score = self.scores.split_off(self.scores.len() - self.width.bytes()..)?;
        Some(Entry { member, score: self.width.read(score, 0) })
    }
}

impl ExactSizeIterator for Columns<'_> {}

#[derive(Clone, Debug, Default)]
pub struct Packed {
    bytes: Vec<u8>,
}

/// Where the columns after the members start.
#[derive(Clone, Copy)]
struct Layout {
    count: usize,
    width: Width,
    lengths: usize,
    scores: usize,
}

impl Packed {
    /// Packs entries that are in order, and few and short enough.
    pub fn from_sorted<'a>(entries: impl ExactSizeIterator<Item = Entry<'a>> + Clone) -> Self {
        let Some(width) = entries.clone().map(|entry| Width::of(entry.score)).max() else {
            return Self::default();
        };
        let size = |entry: Entry<'_>| entry.member.len() + 1 + width.bytes();
        let mut bytes = Vec::with_capacity(HEADER + entries.clone().map(size).sum::<usize>());
        bytes.extend(header(entries.len(), width));
        entries.clone().for_each(|entry| bytes.extend_from_slice(entry.member));
        bytes.extend(entries.clone().map(|entry| entry.member.len() as u8));
        entries.for_each(|entry| bytes.extend(&width.encode(entry.score)[..width.bytes()]));
        Self { bytes }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn load(&mut self, bytes: &[u8]) {
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.layout().count
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_> {
        let Layout { width, lengths, scores, .. } = self.layout();
        Columns {
            members: self.bytes.get(HEADER..lengths).unwrap_or_default(),
            lengths: &self.bytes[lengths..scores],
            scores: &self.bytes[scores..],
            width,
        }
    }

    /// Adds an entry whose member is absent, and that leaves the set few and short enough.
    pub fn insert(&mut self, entry: Entry<'_>) {
        if self.bytes.is_empty() {
            self.bytes.extend(header(0, Width::default()));
        }
        self.widen_for(entry.score);
        let Layout { count, width, lengths, scores } = self.layout();
        let columns = self.columns();
        let rank = columns.count_before(entry);
        let pieces = [
            (scores + rank * width.bytes(), &width.encode(entry.score)[..width.bytes()]),
            (lengths + rank, &[entry.member.len() as u8]),
            (HEADER + total(&columns.lengths[..rank]), entry.member),
        ];
        // From the back, so that each byte moves once.
        let (mut end, mut gap) = (self.bytes.len(), entry.member.len() + 1 + width.bytes());
        self.grow_to(end + gap);
        for (at, piece) in pieces {
            self.bytes.copy_within(at..end, at + gap);
            (end, gap) = (at, gap - piece.len());
            self.bytes[at + gap..][..piece.len()].copy_from_slice(piece);
        }
        self.bytes[..HEADER].copy_from_slice(&header(count + 1, width));
    }

    /// Gives a new score to the member at `rank`, which is `entry.member`.
    pub fn rescore(&mut self, rank: usize, entry: Entry<'_>) {
        self.widen_for(entry.score);
        let columns = self.columns();
        let stays = (rank == 0 || columns.score(rank - 1) < entry.score)
            && (rank + 1 == columns.len() || entry.score < columns.score(rank + 1));
        if stays {
            self.write_score(self.layout(), rank, entry.score);
        } else {
            self.remove(rank..rank + 1);
            self.insert(entry);
        }
    }

    pub fn remove(&mut self, ranks: Range<usize>) {
        let Layout { count, width, lengths, scores } = self.layout();
        if ranks.len() == count {
            return self.bytes.clear();
        }
        let members = self.columns().member_bytes(ranks.clone());
        let kept = [
            HEADER + members.end..lengths + ranks.start,
            lengths + ranks.end..scores + ranks.start * width.bytes(),
            scores + ranks.end * width.bytes()..self.bytes.len(),
        ];
        let mut end = HEADER + members.start;
        for piece in kept {
            self.bytes.copy_within(piece.clone(), end);
            end += piece.len();
        }
        self.bytes.truncate(end);
        self.bytes[..HEADER].copy_from_slice(&header(count - ranks.len(), width));
    }

    #[inline]
    fn layout(&self) -> Layout {
        let header = usize::from(self.bytes.first_chunk().copied().map_or(0, u16::from_le_bytes));
        let (count, width) = (header >> WIDTH_BITS, Width::ALL[header % Width::ALL.len()]);
        let scores = self.bytes.len() - count * width.bytes();
        Layout { count, width, lengths: scores - count, scores }
    }

    /// A small set may live long at its present size, so spare capacity is kept to a fraction.
    fn grow_to(&mut self, len: usize) {
        if len > self.bytes.capacity() {
            self.bytes.reserve_exact(len + len / 8 - self.bytes.len());
        }
        self.bytes.resize(len, 0);
    }

    fn write_score(&mut self, Layout { width, scores, .. }: Layout, rank: usize, score: f64) {
        let size = width.bytes();
        self.bytes[scores + rank * size..][..size].copy_from_slice(&width.encode(score)[..size]);
    }

    fn widen_for(&mut self, score: f64) {
        let old = self.layout();
        let new = Layout { width: Width::of(score), ..old };
        if new.width <= old.width {
            return;
        }
        self.grow_to(new.scores + new.count * new.width.bytes());
        for rank in (0..old.count).rev() {
            self.write_score(new, rank, old.width.read(&self.bytes[old.scores..], rank));
        }
        self.bytes[..HEADER].copy_from_slice(&header(new.count, new.width));
    }
}

fn header(count: usize, width: Width) -> [u8; HEADER] {
    ((count as u16) << WIDTH_BITS | width as u16).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_is_as_documented() {
        let entries = [Entry { member: b"al", score: 7.0 }, Entry { member: b"b", score: 300.0 }];
        let mut packed = Packed::default();
        entries.iter().for_each(|&entry| packed.insert(entry));
        assert_eq!(packed.as_bytes(), b"\x09\x00alb\x02\x01\x07\x00\x2c\x01");
        assert_eq!(Packed::from_sorted(entries.into_iter()).as_bytes(), packed.as_bytes());
    }
}
