//! A run of consecutive entries, which share the field names of the first.
//!
//! ```text
//! bytes = names entry*                 count, len, ms, seq: unsigned LEB128
//! names = count (len name)*
//! entry = ms seq names? (len value)*   ms: above the base id's; seq: too, while ms is the same
//!
//! 7-5 {"t": "20"}, 9-0 {"t": "21"} is  01 01 74 | 00 00 02 32 30 | 02 00 02 32 31
//! ```
//!
//! A table of slots says where each live entry starts and whether it brings its own names. That
//! gives binary search and walks in both directions, and deleting an entry only drops its slot.
//!
//! Invariant: the slots' ids rise, and none is below `base`.

use std::ops::Range;

use super::Id;
use crate::resp::parse_int;
use crate::types::{listpack_size, varint};

/// The bit of a slot that marks an entry with its own names. The rest is an offset.
const OWN_NAMES: u16 = 1 << 15;

/// The names and values of a new entry.
pub trait Fields<'a>: ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone {}

impl<'a, I: ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone> Fields<'a> for I {}

/// When a block is full: `stream-node-max-entries` and `stream-node-max-bytes`. Zero is no limit.
#[derive(Clone, Copy, Debug)]
pub struct BlockLimits {
    pub max_entries: usize,
    pub max_bytes: usize,
}

#[derive(Clone, Debug)]
pub struct Block {
    base: Id,
    bytes: Vec<u8>,
    /// Where the first entry starts.
    names_len: usize,
    slots: Vec<u16>,
    /// The slot of the last entry added, which may since have been deleted.
    last_slot: u16,
    deleted: usize,
    /// What Redis's form of the block would take, apart from its two entry counts.
    listpack_bytes: usize,
}

/// One entry, borrowed from its block.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub id: Id,
    /// Starts with the names.
    names: &'a [u8],
    /// Starts with the values.
    values: &'a [u8],
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn fields(self) -> impl Fields<'a> {
        let (mut names, mut values) = (self.names, self.values);
        (0..take_number(&mut names) as usize)
            .map(move |_| (take_string(&mut names), take_string(&mut values)))
    }
}

impl Block {
    /// A block of one entry, with room to grow as large as the block `before` it did.
    pub fn new<'a>(id: Id, fields: impl Fields<'a>, before: Option<&Self>) -> Self {
        let (bytes, slots) = before.map_or((0, 0), |full| (full.bytes.len(), full.slots.len()));
        let size: usize = fields.clone().map(|(name, value)| name.len() + value.len() + 2).sum();
        let mut block = Self {
            base: id,
            bytes: Vec::with_capacity((bytes + bytes / 32).min(OWN_NAMES.into()).max(size + 16)),
            names_len: 0,
            slots: Vec::with_capacity(slots),
            last_slot: 0,
            deleted: 0,
            listpack_bytes: listpack_size::EMPTY + listpack_size::of_integer(0),
        };
        block.push_names(fields.clone());
        block.names_len = block.bytes.len();
        block.push(id, fields);
        block
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.slots.capacity() * size_of::<u16>()
    }

    /// Whether an entry may be added. Blocks end where Redis's do, so that `~` trims as much.
    #[inline]
    pub fn takes<'a>(&self, fields: impl Fields<'a>, limits: BlockLimits) -> bool {
        let counts = [self.len(), self.deleted].map(|n| listpack_size::of_integer(n as i64));
        let added: usize = fields.map(|(name, value)| name.len() + value.len()).sum();
        let within = |size, limit| size < limit || limit == 0;
        within(self.listpack_bytes + counts[0] + counts[1] + added, limits.max_bytes)
            && within(self.len() + self.deleted, limits.max_entries)
            && self.bytes.len() < OWN_NAMES.into()
    }

    /// Adds the first entry, or one that the block `takes`.
    #[inline]
    pub fn push<'a>(&mut self, id: Id, fields: impl Fields<'a>) {
        let shares_names = self.has_names_of(fields.clone());
        let offset = (self.bytes.len() - self.names_len) as u16;
        self.last_slot = if shares_names { offset } else { offset | OWN_NAMES };
        self.slots.push(self.last_slot);
        let ms = id.ms - self.base.ms;
        let seq = id.seq - self.seq_origin(ms);
        varint::push(&mut self.bytes, ms as usize);
        varint::push(&mut self.bytes, seq as usize);
        let mut items = fields.len() + 3;
        if !shares_names {
            items += fields.len() + 1;
            self.push_names(fields.clone());
        }
        fields.for_each(|(_, value)| self.push_string(value));
        // Redis surrounds the fields with flags, two differences and a count of items.
        let numbers = [0, ms as i64, id.seq.wrapping_sub(self.base.seq) as i64, items as i64];
        self.listpack_bytes += numbers.map(listpack_size::of_integer).iter().sum::<usize>();
    }

    #[inline]
    fn has_names_of<'a>(&self, mut fields: impl Fields<'a>) -> bool {
        let mut names = &self.bytes[..];
        take_number(&mut names) == fields.len() as u64
            && fields.all(|(name, _)| name == take_string(&mut names))
    }

    fn push_names<'a>(&mut self, fields: impl Fields<'a>) {
        varint::push(&mut self.bytes, fields.len());
        self.listpack_bytes += listpack_size::of_integer(fields.len() as i64);
        fields.for_each(|(name, _)| self.push_string(name));
    }

    #[inline]
    fn push_string(&mut self, string: &[u8]) {
        varint::push(&mut self.bytes, string.len());
        self.bytes.extend_from_slice(string);
        self.listpack_bytes += parse_int(string)
            .map_or_else(|| listpack_size::of_text(string.len()), listpack_size::of_integer);
    }

    /// Frees the unused room of a block that will not grow again.
    pub fn seal(&mut self) {
        if self.bytes.capacity() - self.bytes.len() > self.bytes.len() / 16 {
            // Reallocating may leave the buffer in its old size class.
            self.bytes = self.bytes.clone();
        }
        self.slots.shrink_to_fit();
    }

    /// Deletes the entries at `indexes`.
    pub fn remove(&mut self, indexes: Range<usize>) {
        self.deleted += self.slots.drain(indexes).len();
    }

    #[inline]
    pub fn id(&self, index: usize) -> Id {
        self.read_id(self.slots[index]).0
    }

    /// The id of the last entry added, even if that has been deleted.
    pub fn last_added(&self) -> Id {
        self.read_id(self.last_slot).0
    }

    /// How many entries have an id below `id`.
    #[inline]
    pub fn rank(&self, id: Id) -> usize {
        self.slots.partition_point(|&slot| self.read_id(slot).0 < id)
    }

    #[inline]
    pub fn entry(&self, index: usize) -> Entry<'_> {
        let slot = self.slots[index];
        let (id, mut values) = self.read_id(slot);
        if slot & OWN_NAMES == 0 {
            return Entry { id, names: &self.bytes, values };
        }
        let names = values;
        (0..take_number(&mut values)).for_each(|_| _ = take_string(&mut values));
        Entry { id, names, values }
    }

    /// The id of the entry in `slot`, and the bytes after it.
    #[inline]
    fn read_id(&self, slot: u16) -> (Id, &[u8]) {
        let mut rest = &self.bytes[self.names_len + usize::from(slot & !OWN_NAMES)..];
        let (ms, seq) = (take_number(&mut rest), take_number(&mut rest));
        (Id { ms: self.base.ms + ms, seq: self.seq_origin(ms) + seq }, rest)
    }

    #[inline]
    fn seq_origin(&self, ms_above_base: u64) -> u64 {
        if ms_above_base == 0 { self.base.seq } else { 0 }
    }
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> u64 {
    let (number, taken) = varint::read(bytes);
    *bytes = &bytes[taken..];
    number as u64
}

#[inline]
fn take_string<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let (string, rest) = varint::split_prefixed(bytes);
    *bytes = rest;
    string
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_share_names_and_store_id_differences() {
        let fields = |value: &'static [u8]| [(&b"t"[..], value)].into_iter();
        let mut block = Block::new(Id { ms: 7, seq: 5 }, fields(b"20"), None);
        block.push(Id { ms: 9, seq: 0 }, fields(b"21"));
        assert_eq!(block.bytes, b"\x01\x01t\x00\x00\x0220\x02\x00\x0221");
    }
}
