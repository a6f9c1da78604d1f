//! A set of integers as a sorted array, each as wide as the widest that it has ever held needs.
//!
//! ```text
//! buffer = header integer*          or no bytes at all, when new
//! header = width << 2 | 3           no packed list starts with those low bits
//!
//! {5, -2} is  0b | fe ff | 05 00
//! ```
//!
//! Invariant: the integers are little-endian, 2, 4 or 8 bytes wide, and strictly rising.

use crate::types::dict::{Label, mark_of, reshape};

#[derive(Clone, Debug, Default)]
pub struct Integers {
    pub bytes: Vec<u8>,
}

/// Whether `bytes` is the buffer of an `Integers`, rather than of a packed list.
#[inline]
pub fn is_buffer(bytes: &[u8]) -> bool {
    bytes.is_empty() || mark_of(bytes) == Label::FREE_MARK
}

fn width_of(value: i64) -> usize {
    match (i16::try_from(value), i32::try_from(value)) {
        (Ok(_), _) => 2,
        (_, Ok(_)) => 4,
        _ => 8,
    }
}

#[inline]
fn decode(bytes: &[u8]) -> i64 {
    match *bytes {
        [a, b] => i16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
        _ => i64::from_le_bytes(bytes.try_into().expect("a width is 2, 4 or 8")),
    }
}

#[inline]
fn search<const WIDTH: usize>(array: &[u8], value: i64) -> Result<usize, usize> {
    array.as_chunks::<WIDTH>().0.binary_search_by_key(&value, |bytes| decode(bytes))
}

impl Integers {
    /// The set of `values`, which must be strictly rising.
    pub fn from_sorted(values: &[i64]) -> Self {
        let ends = [values.first(), values.last()].into_iter().flatten();
        Self::with_width(values.iter().copied(), ends.map(|&end| width_of(end)).fold(2, usize::max))
    }

    fn with_width(values: impl ExactSizeIterator<Item = i64>, width: usize) -> Self {
        let mut bytes = Vec::with_capacity(1 + values.len() * width + size_of::<i64>());
        bytes.push((width as u8) << 2 | Label::FREE_MARK);
        for value in values {
            // A copy of constant length is a single store.
            bytes.extend_from_slice(&value.to_le_bytes());
            bytes.truncate(bytes.len() + width - size_of::<i64>());
        }
        Self { bytes }
    }

    /// The width and the array.
    #[inline]
    fn parts(&self) -> (usize, &[u8]) {
        self.bytes
            .split_first()
            .map_or((2, &[]), |(header, array)| (usize::from(header >> 2), array))
    }

    #[inline]
    pub fn len(&self) -> usize {
        let (width, array) = self.parts();
        array.len() >> width.trailing_zeros()
    }

    #[inline]
    pub fn get(&self, rank: usize) -> i64 {
        let (width, array) = self.parts();
        decode(&array[rank * width..][..width])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = i64> + DoubleEndedIterator + Clone {
        let (width, array) = self.parts();
        array.chunks_exact(width).map(decode)
    }

    /// The rank of `value`, or the rank that it would have.
    #[inline]
    pub fn search(&self, value: i64) -> Result<usize, usize> {
        match self.parts() {
            (2, array) => search::<2>(array, value),
            (4, array) => search::<4>(array, value),
            (_, array) => search::<8>(array, value),
        }
    }

    /// Puts in `value`, for which `search` gave `Err(rank)`.
    pub fn insert(&mut self, rank: usize, value: i64) {
        let width = self.parts().0.max(width_of(value));
        if self.bytes.is_empty() {
            self.bytes.push((width as u8) << 2 | Label::FREE_MARK);
        } else if width > self.parts().0 {
            *self = Self::with_width(self.iter(), width);
        }
        let at = 1 + rank * width;
        reshape(&mut self.bytes, at..at, width).copy_from_slice(&value.to_le_bytes()[..width]);
    }

    pub fn remove(&mut self, rank: usize) {
        let width = self.parts().0;
        reshape(&mut self.bytes, 1 + rank * width..1 + (rank + 1) * width, 0);
    }

    /// Keeps those of the rising `values` whose presence here is `wanted`.
    pub fn filter(&self, values: &mut Vec<i64>, wanted: bool) {
        // A search takes about as long as this many steps of a merge.
        const SEARCH_COST: usize = 6;
        if values.len() * SEARCH_COST < self.len() {
            return values.retain(|&value| self.search(value).is_ok() == wanted);
        }
        // Which side advances is as good as random, so the merge has no branch on it.
        let (len, mut rank, mut read, mut kept) = (self.len(), 0, 0, 0);
        while rank < len && read < values.len() {
            let (ours, value) = (self.get(rank), values[read]);
            values[kept] = value;
            kept += usize::from(if wanted { value == ours } else { value < ours });
            read += usize::from(value <= ours);
            rank += usize::from(ours <= value);
        }
        values.drain(kept..if wanted { values.len() } else { read });
    }
}
