//! A big string: replies send it without copying, and BITCOUNT and BITPOS read only those blocks
//! of it that were written since they last looked.
//!
//! Invariant: there is one count for each block of `BLOCK_LEN` bytes, the last perhaps shorter,
//! and it is either `UNKNOWN` or the number of ones in that block.

use std::cell::Cell;
use std::mem;
use std::ops::{Deref, Range};

use bytes::Bytes;

use super::history::History;
use super::recipe::Recipe;
use super::write_padded;
use crate::types::simd::Simd;

pub(super) const BLOCK_LEN: usize = 2048;
const UNKNOWN: u16 = u16::MAX;

#[derive(Clone, Debug)]
pub struct SharedBytes {
    bytes: Bytes,
    /// That of the buffer behind `bytes`, which keeps it but does not tell.
    capacity: usize,
    counts: Vec<Cell<u16>>,
    history: History,
    pub(super) recipe: Option<Recipe>,
}

impl SharedBytes {
    /// Copies only if a reply or a clone still holds the bytes.
    pub(super) fn into_vec(self) -> Vec<u8> {
        self.bytes.into()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.capacity
            + self.counts.capacity() * size_of::<u16>()
            + self.history.heap_bytes()
            + self.recipe.as_ref().map_or(0, Recipe::heap_bytes)
    }

    pub(super) fn history(&self) -> &History {
        &self.history
    }

    pub(super) fn write(&mut self, offset: usize, data: &[u8]) {
        let mut bytes = Vec::from(mem::take(&mut self.bytes));
        write_padded(&mut bytes, offset, data);
        self.capacity = bytes.capacity();
        self.bytes = bytes.into();
        // Padding adds no ones, so only the blocks that the data lands in go stale.
        let stale = blocks_touching(offset..offset + data.len());
        self.counts.resize(self.bytes.len().div_ceil(BLOCK_LEN), Cell::new(0));
        self.counts[stale.clone()].fill(Cell::new(UNKNOWN));
        self.history.record(stale);
        self.recipe = None;
    }

    pub(super) fn count_ones(&self, range: Range<usize>) -> u64 {
        let simd = Simd::best();
        let blocks = range.start.div_ceil(BLOCK_LEN)..range.end / BLOCK_LEN;
        if blocks.is_empty() {
            return simd.count_ones(&self[range]);
        }
        let head = &self[range.start..blocks.start * BLOCK_LEN];
        let tail = &self[blocks.end * BLOCK_LEN..range.end];
        simd.count_ones(head) + self.count_blocks(blocks, simd) + simd.count_ones(tail)
    }

    fn count_blocks(&self, blocks: Range<usize>, simd: Simd) -> u64 {
        /// Counts are summed in batches with no branch inside, which vectorises.
        const BATCH: usize = 64;
        let contents = self[blocks.start * BLOCK_LEN..].chunks(BATCH * BLOCK_LEN);
        let mut total = 0;
        for (counts, contents) in self.counts[blocks].chunks(BATCH).zip(contents) {
            if counts.iter().fold(false, |stale, count| stale | (count.get() == UNKNOWN)) {
                for (count, block) in counts.iter().zip(contents.chunks(BLOCK_LEN)) {
                    if count.get() == UNKNOWN {
                        count.set(simd.count_ones(block) as u16);
                    }
                }
            }
            total += u64::from(counts.iter().map(|count| u32::from(count.get())).sum::<u32>());
        }
        total
    }

    /// The position of the first byte in `range` that is not `filler`, which is 0 or 0xff.
    pub(super) fn find_other_than(&self, filler: u8, range: Range<usize>) -> Option<usize> {
        let simd = Simd::best();
        let all_filler = (filler.count_ones() as usize * BLOCK_LEN) as u16;
        for block in blocks_touching(range.clone()) {
            if self.counts[block].get() == all_filler {
                continue;
            }
            let part = range.start.max(block * BLOCK_LEN)..range.end.min((block + 1) * BLOCK_LEN);
            match simd.find_other_than(filler, &self[part.clone()]) {
                Some(found) => return Some(part.start + found),
                None if part.len() == BLOCK_LEN => self.counts[block].set(all_filler),
                None => {}
            }
        }
        None
    }
}

fn blocks_touching(bytes: Range<usize>) -> Range<usize> {
    bytes.start / BLOCK_LEN..bytes.end.div_ceil(BLOCK_LEN)
}

impl From<Vec<u8>> for SharedBytes {
    fn from(bytes: Vec<u8>) -> Self {
        let counts = vec![Cell::new(UNKNOWN); bytes.len().div_ceil(BLOCK_LEN)];
        Self {
            capacity: bytes.capacity(),
            bytes: bytes.into(),
            counts,
            history: History::default(),
            recipe: None,
        }
    }
}

impl Deref for SharedBytes {
    type Target = Bytes;

    fn deref(&self) -> &Bytes {
        &self.bytes
    }
}
