//! A stream's entries, in a deque of blocks, with the counters that outlive them.
//!
//! Invariant: no block is empty, and each block's ids lie from its base up to the next base.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::Id;
use super::block::{Block, BlockLimits, Entry, Fields};
use crate::types::ARC_HEADER;

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// Each block with its base id, so that a search stays within the deque.
    blocks: VecDeque<(Id, Arc<Block>)>,
    /// The heap memory of all blocks.
    block_bytes: usize,
    len: usize,
    first_id: Id,
    /// The highest id given out. No entry is above it.
    pub last_id: Id,
    /// The highest id deleted other than by trimming.
    pub max_deleted_id: Id,
    /// How many entries were ever added.
    pub added: u64,
}

/// Which of the oldest entries a trim aims at.
#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    MaxLen(usize),
    MinId(Id),
}

#[derive(Clone, Copy, Debug)]
pub struct Trim {
    pub threshold: Threshold,
    /// Whether to stop at the first block that cannot go whole.
    pub approximate: bool,
    /// A block is not touched if removing all of it would take the total above this.
    pub limit: usize,
}

fn footprint(block: &Block) -> usize {
    ARC_HEADER + size_of::<Block>() + block.heap_bytes()
}

impl Log {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The id of the oldest entry, or `Id::MIN` if there is none.
    #[inline]
    pub fn first_id(&self) -> Id {
        self.first_id
    }

    /// The id of the newest entry, which is below `last_id` if that one was deleted.
    #[inline]
    pub fn top_id(&self) -> Option<Id> {
        self.blocks.back().map(|(_, block)| block.id(block.len() - 1))
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.block_bytes + self.blocks.capacity() * size_of::<(Id, Arc<Block>)>()
    }

    /// Adds an entry with an id above `last_id`.
    #[inline]
    pub fn append<'a>(&mut self, id: Id, fields: impl Fields<'a>, limits: BlockLimits) {
        debug_assert!(id > self.last_id);
        match self.blocks.back() {
            Some((_, tail)) if tail.takes(fields.clone(), limits) => {
                self.edit(self.blocks.len() - 1, |tail| tail.push(id, fields));
            }
            _ => self.start_block(id, fields),
        }
        self.len += 1;
        self.last_id = id;
        self.added = self.added.wrapping_add(1);
    }

    fn start_block<'a>(&mut self, id: Id, fields: impl Fields<'a>) {
        match self.blocks.len().checked_sub(1) {
            Some(tail) => self.edit(tail, Block::seal),
            None => self.first_id = id,
        }
        let block = Block::new(id, fields, self.blocks.back().map(|(_, tail)| &**tail));
        self.block_bytes += footprint(&block);
        self.blocks.push_back((id, Arc::new(block)));
    }

    pub fn get(&self, id: Id) -> Option<Entry<'_>> {
        self.find(id).map(|(at, index)| self.blocks[at].1.entry(index))
    }

    /// The entries in `ids`, oldest first.
    #[inline]
    pub fn range(&self, ids: RangeInclusive<Id>) -> impl Iterator<Item = Entry<'_>> {
        let (first, last) = ids.into_inner();
        self.blocks
            .range(self.blocks_up_to(first).saturating_sub(1)..)
            .flat_map(move |(base, block)| {
                let start = if *base < first { block.rank(first) } else { 0 };
                (start..block.len()).map(|index| block.entry(index))
            })
            .take_while(move |entry| entry.id <= last)
    }

    /// The entries in `ids`, newest first.
    #[inline]
    pub fn range_back(&self, ids: RangeInclusive<Id>) -> impl Iterator<Item = Entry<'_>> {
        let (first, last) = ids.into_inner();
        self.blocks
            .range(..self.blocks_up_to(last))
            .rev()
            .flat_map(move |(_, block)| {
                let end = last.next().map_or(block.len(), |beyond| block.rank(beyond));
                (0..end).rev().map(|index| block.entry(index))
            })
            .take_while(move |entry| entry.id >= first)
    }

    /// Deletes one entry. Returns whether it was there.
    pub fn delete(&mut self, id: Id) -> bool {
        let Some((at, index)) = self.find(id) else { return false };
        self.remove(at, index..index + 1);
        self.max_deleted_id = self.max_deleted_id.max(id);
        true
    }

    /// Removes the oldest entries. Returns how many.
    #[inline]
    pub fn trim(&mut self, trim: Trim) -> usize {
        let before = self.len;
        while let Some(excess) = self.excess(0, trim, before - self.len) {
            let block = &self.blocks[0].1;
            let whole = excess == block.len() && self.exceeds(trim.threshold, block.last_added());
            if whole || !trim.approximate {
                self.remove(0, 0..excess);
            }
            if !whole {
                break;
            }
        }
        before - self.len
    }

    /// Like `trim`, but only removes entries up to `last` for which `may_go` holds. As it has to
    /// look at each entry anyway, it does not stop short of the threshold.
    pub fn trim_where(
        &mut self,
        trim: Trim,
        last: Id,
        mut may_go: impl FnMut(Id) -> bool,
    ) -> usize {
        let (before, mut at) = (self.len, 0);
        while let Some(excess) = self.excess(at, trim, before - self.len) {
            let (len, mut kept) = (self.blocks[at].1.len(), 0);
            for _ in 0..len {
                let id = self.blocks[at].1.id(kept);
                if id > last || !self.exceeds(trim.threshold, id) {
                    return before - self.len;
                }
                if may_go(id) { self.remove(at, kept..kept + 1) } else { kept += 1 }
            }
            if excess < len {
                break;
            }
            at += usize::from(kept > 0);
        }
        before - self.len
    }

    /// How many entries of block `at` are beyond the threshold, if any are and the limit allows.
    #[inline]
    fn excess(&self, at: usize, trim: Trim, removed: usize) -> Option<usize> {
        let (_, block) = self.blocks.get(at)?;
        let excess = match trim.threshold {
            Threshold::MaxLen(len) => self.len.saturating_sub(len).min(block.len()),
            Threshold::MinId(id) if id <= self.first_id => 0,
            Threshold::MinId(id) => block.rank(id),
        };
        (excess > 0 && removed + block.len() <= trim.limit).then_some(excess)
    }

    fn exceeds(&self, threshold: Threshold, id: Id) -> bool {
        match threshold {
            Threshold::MaxLen(len) => self.len > len,
            Threshold::MinId(min) => id < min,
        }
    }

    /// Whether an entry at or after `id` may have been deleted, so that counting cannot be trusted.
    #[inline]
    pub(super) fn has_gaps_from(&self, id: Id) -> bool {
        !self.is_empty() && self.max_deleted_id != Id::MIN && id <= self.max_deleted_id
    }

    /// How many entries were ever added up to and including `id`, where that can be known.
    pub(super) fn added_up_to(&self, id: Id) -> Option<u64> {
        if self.added == 0 || (self.is_empty() && id <= self.last_id) {
            return Some(self.added);
        }
        if id != Id::MIN && id < self.max_deleted_id {
            return None;
        }
        if id >= self.last_id {
            return (id == self.last_id).then_some(self.added);
        }
        let trimmed = self.added.wrapping_sub(self.len as u64);
        (id <= self.first_id && self.max_deleted_id < self.first_id)
            .then(|| trimmed.wrapping_add((id == self.first_id).into()))
    }

    /// How many blocks have a base of at most `id`.
    #[inline]
    fn blocks_up_to(&self, id: Id) -> usize {
        match self.blocks.back() {
            Some((base, _)) if *base <= id => self.blocks.len(),
            _ => self.blocks.partition_point(|(base, _)| *base <= id),
        }
    }

    /// The block that holds `id`, and the entry's index there.
    fn find(&self, id: Id) -> Option<(usize, usize)> {
        let at = self.blocks_up_to(id).checked_sub(1)?;
        let block = &self.blocks[at].1;
        let index = block.rank(id);
        (index < block.len() && block.id(index) == id).then_some((at, index))
    }

    fn remove(&mut self, at: usize, indexes: Range<usize>) {
        self.len -= indexes.len();
        if indexes.len() < self.blocks[at].1.len() {
            self.edit(at, |block| block.remove(indexes));
        } else if let Some((_, block)) = self.blocks.remove(at) {
            self.block_bytes -= footprint(&block);
            if self.blocks.capacity() > 64.max(self.blocks.len() * 4) {
                self.blocks.shrink_to(self.blocks.len() * 2);
            }
        }
        if at == 0 {
            self.first_id = self.blocks.front().map_or(Id::MIN, |(_, block)| block.id(0));
        }
    }

    #[inline]
    fn edit(&mut self, at: usize, change: impl FnOnce(&mut Block)) {
        let shared = &mut self.blocks[at].1;
        self.block_bytes -= footprint(shared);
        let block = Arc::make_mut(shared);
        change(block);
        self.block_bytes += footprint(block);
    }
}
