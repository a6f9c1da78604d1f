//! A long string that is mostly zeros, held as its length and the positions of its ones.
//!
//! Roaring cuts the positions into containers of 65,536, and stores each as a sorted array, as
//! runs or as bits. Long runs of ones, which BITOP NOT makes, are therefore cheap as well.
//!
//! Invariant: `len <= MAX_LEN`, every position is below `8 * len`, and there are `count` of them.

use std::ops::{Range, RangeInclusive};

use roaring::RoaringBitmap;

use crate::types::simd::Simd;

/// The bytes of string that one container covers.
const CONTAINER_SPAN: usize = 8 * 1024;
/// A container's place in the list, and the least that its contents get from the allocator.
const CONTAINER_OVERHEAD: usize = 48;

/// A string stays sparse while that takes under a quarter of its length. Past that, BITOP on
/// positions is slower than on bytes, for less and less memory saved.
const KEEP_RATIO: usize = 4;
/// It takes more to turn sparse, so that no string goes back and forth.
const MAKE_RATIO: usize = 2 * KEEP_RATIO;

/// Writes up to this long go bit by bit, and longer ones container by container.
const SHORT_WRITE_LEN: usize = 64;

#[derive(Clone, Debug)]
pub struct SparseBitmap {
    ones: RoaringBitmap,
    len: usize,
    count: u64,
    /// The memory that `ones` took when last measured.
    footprint: usize,
    /// How many more bits may change before it is measured again.
    changes_left: u64,
}

impl SparseBitmap {
    /// Positions have 32 bits.
    pub(super) const MAX_LEN: usize = 1 << 29;

    pub(super) fn new(ones: RoaringBitmap, len: usize) -> Self {
        let mut sparse = Self { count: ones.len(), ones, len, footprint: 0, changes_left: 0 };
        sparse.measure();
        sparse
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(ones_of(0, bytes), bytes.len())
    }

    /// Whether `bytes`, grown to `new_len` by a write of `written` bytes, had better be sparse.
    pub(super) fn is_worth_making(bytes: &[u8], written: usize, new_len: usize) -> bool {
        let ones = Simd::best().count_ones(bytes) as usize;
        let containers = ones.min(bytes.len().div_ceil(CONTAINER_SPAN));
        let footprint = containers * CONTAINER_OVERHEAD + bytes.len().min(2 * ones) + written;
        new_len <= Self::MAX_LEN && footprint * MAKE_RATIO <= new_len
    }

    /// Whether this form can outlast a write of `written` arbitrary bytes.
    pub(super) fn could_absorb(written: usize, new_len: usize) -> bool {
        new_len <= Self::MAX_LEN && written * KEEP_RATIO <= new_len
    }

    pub(super) fn is_worth_keeping(&self) -> bool {
        Self::could_absorb(self.footprint, self.len)
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn ones(&self) -> &RoaringBitmap {
        &self.ones
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.footprint
    }

    pub(super) fn count_ones(&self, bits: Range<u64>) -> u64 {
        if bits == (0..self.len as u64 * 8) {
            return self.count;
        }
        self.positions(bits).map_or(0, |positions| self.ones.range_cardinality(positions))
    }

    pub(super) fn find_bit(&self, wanted: bool, bits: Range<u64>) -> Option<u64> {
        let mut ones = self.ones.range(self.positions(bits.clone())?);
        if wanted {
            return ones.next().map(u64::from);
        }
        let mut candidate = bits.start;
        while let Some(run) = ones.next_range().filter(|run| u64::from(*run.start()) == candidate) {
            candidate = u64::from(*run.end()) + 1;
        }
        bits.contains(&candidate).then_some(candidate)
    }

    pub(super) fn to_vec(&self, range: Range<usize>) -> Vec<u8> {
        let mut bytes = vec![0; range.len()];
        self.paint(range.start, &mut bytes);
        bytes
    }

    /// Turns `zeros` into the bytes from `offset` on.
    pub(super) fn paint(&self, offset: usize, zeros: &mut [u8]) {
        let Some(positions) = self.positions(bits_of(offset, zeros)) else { return };
        let mut ones = self.ones.range(positions);
        while let Some(run) = ones.next_range() {
            let (first, last) = run.into_inner();
            let (head, tail) = (0xff >> (first % 8), 0xff << (7 - last % 8));
            match &mut zeros[first as usize / 8 - offset..=last as usize / 8 - offset] {
                [start, middle @ .., end] => {
                    *start |= head;
                    middle.fill(0xff);
                    *end |= tail;
                }
                only => only[0] |= head & tail,
            }
        }
    }

    pub(super) fn write(&mut self, offset: usize, data: &[u8]) {
        self.len = self.len.max(offset + data.len());
        let (added, removed) = if data.len() <= SHORT_WRITE_LEN {
            self.flip_differences(offset, data)
        } else {
            self.replace_range(offset, data)
        };
        self.count = self.count + added - removed;
        match self.changes_left.checked_sub(added + removed) {
            Some(left) => self.changes_left = left,
            None => self.measure(),
        }
    }

    /// Returns how many ones were added and how many removed.
    fn flip_differences(&mut self, offset: usize, data: &[u8]) -> (u64, u64) {
        let mut old = [0; SHORT_WRITE_LEN];
        self.paint(offset, &mut old[..data.len()]);
        let (mut added, mut removed) = (0, 0);
        for (at, (old, new)) in (offset..).zip(old.iter().zip(data)) {
            for bit in (0..8).filter(|bit| (old ^ new) & 0x80 >> bit != 0) {
                let position = (at * 8 + bit) as u32;
                if new & 0x80 >> bit != 0 {
                    added += u64::from(self.ones.insert(position));
                } else {
                    removed += u64::from(self.ones.remove(position));
                }
            }
        }
        (added, removed)
    }

    /// Returns how many ones were added and how many removed.
    fn replace_range(&mut self, offset: usize, data: &[u8]) -> (u64, u64) {
        // Removing visits every container, so first see that there is anything to remove.
        let removed = self
            .positions(bits_of(offset, data))
            .filter(|positions| self.ones.range(positions.clone()).next().is_some())
            .map_or(0, |positions| self.ones.remove_range(positions));
        let patch = ones_of(offset, data);
        self.ones |= &patch;
        (patch.len(), removed)
    }

    /// Measuring visits every container. Doing it again only after changes in proportion to their
    /// number keeps a write's cost constant, and the figure within about an eighth of the truth.
    fn measure(&mut self) {
        let statistics = self.ones.statistics();
        self.footprint = statistics.n_containers as usize * CONTAINER_OVERHEAD
            + statistics.n_values_array_containers as usize * size_of::<u16>()
            + statistics.n_bitset_containers as usize * CONTAINER_SPAN
            + statistics.n_bytes_run_containers as usize;
        self.changes_left = u64::from(statistics.n_containers / 8);
    }

    /// Those of `bits` that lie within the string, if any do.
    fn positions(&self, bits: Range<u64>) -> Option<RangeInclusive<u32>> {
        let end = bits.end.min(self.len as u64 * 8);
        (bits.start < end).then(|| bits.start as u32..=(end - 1) as u32)
    }
}

fn bits_of(offset: usize, bytes: &[u8]) -> Range<u64> {
    offset as u64 * 8..(offset + bytes.len()) as u64 * 8
}

/// The positions of the ones in `bytes`, as part of a string from `offset` on.
pub(super) fn ones_of(offset: usize, bytes: &[u8]) -> RoaringBitmap {
    const PIECE_LEN: usize = 8 * CONTAINER_SPAN;
    let mut ones = RoaringBitmap::new();
    for (at, piece) in (offset..).step_by(PIECE_LEN).zip(bytes.chunks(PIECE_LEN)) {
        // Roaring numbers a byte's bits from the lowest.
        let reversed: Vec<u8> = piece.iter().map(|byte| byte.reverse_bits()).collect();
        ones |= &RoaringBitmap::from_lsb0_bytes(at as u32 * 8, &reversed);
    }
    ones.optimize();
    ones
}
