//! Byte strings of any length, packed into copy-on-write chunks and named by `u32` handles.
//!
//! ```text
//! handle = chunk:19 slot:13         the entry starts `slot << grain` bytes into the chunk
//! chunk  = (entry | 00)*            zeros are padding, removed entries and unused space
//! entry  = varint(len + 1) bytes    "hp" is  03 68 70
//! ```
//!
//! Entries are appended to one open chunk. When removals leave a chunk two fifths empty, its other
//! entries move to the open one and it is freed, so no removal moves more than one chunk.
//!
//! The first 896 MiB are in 7 KiB chunks with no padding. Past that, the grain and the chunk size
//! double at fixed chunk numbers, which stretches 32 bits over more than a terabyte. An entry that
//! would fill over half a chunk has one to itself.

use std::collections::BTreeSet;
use std::iter;
use std::sync::Arc;

use super::{ARC_HEADER, varint};

const SLOT_BITS: u32 = 13;
const MAX_CHUNKS: usize = 1 << (u32::BITS - SLOT_BITS);
const UNPADDED_CHUNKS: usize = MAX_CHUNKS / 4;
const CHUNKS_PER_GRAIN: usize = MAX_CHUNKS / 16;

/// A store of byte strings. A clone shares every chunk until one side writes to it.
#[derive(Clone, Debug, Default)]
pub struct Arena {
    chunks: Vec<Chunk>,
    /// The numbers of freed chunks. The lowest is reused first, so that `chunks` can shrink.
    vacant: BTreeSet<u32>,
    open: Option<u32>,
    /// The sum of the chunks' sizes.
    allocated: usize,
}

#[derive(Clone, Debug, Default)]
struct Chunk {
    bytes: Arc<[u8]>,
    /// Where the next entry would start.
    end: u32,
    /// How much of `..end` is still taken by entries and their padding.
    live: u32,
}

/// The base-two logarithm of the alignment of entries in chunk `id`.
#[inline]
fn grain(id: usize) -> usize {
    (id + CHUNKS_PER_GRAIN).saturating_sub(UNPADDED_CHUNKS) / CHUNKS_PER_GRAIN
}

/// The size up to which chunk `id` takes further entries.
///
/// A handle reaches 8 KiB, but beside its header mimalloc fits only seven of those in 64 KiB,
/// and nine of 7 KiB.
fn full_size(id: usize) -> usize {
    (7 << (SLOT_BITS as usize - 3 + grain(id))) - ARC_HEADER
}

/// The room that an entry of `len` bytes takes in chunk `id`.
#[inline]
fn footprint(id: usize, len: usize) -> usize {
    let padding = (1 << grain(id)) - 1;
    (varint::len(len + 1) + len + padding) & !padding
}

#[inline]
fn handle_at(id: usize, offset: usize) -> u32 {
    (id << SLOT_BITS | offset >> grain(id)) as u32
}

/// The chunk number and byte offset that `handle` names.
#[inline]
fn locate(handle: u32) -> (usize, usize) {
    let id = (handle >> SLOT_BITS) as usize;
    (id, (handle as usize % (1 << SLOT_BITS)) << grain(id))
}

/// Where the bytes are of the entry that starts at `offset`.
#[inline]
fn span(chunk: &[u8], offset: usize) -> std::ops::Range<usize> {
    let (header, taken) = varint::read(&chunk[offset..]);
    offset + taken..offset + taken + header - 1
}

impl Chunk {
    /// Each entry's offset and bytes.
    fn entries(&self) -> impl Iterator<Item = (usize, &[u8])> + Clone {
        let (bytes, mut next) = (&self.bytes[..self.end as usize], 0);
        iter::from_fn(move || {
            let offset = next + bytes[next..].iter().position(|&byte| byte != 0)?;
            let span = span(bytes, offset);
            next = span.end;
            Some((offset, &bytes[span]))
        })
    }

    fn is_sparse(&self) -> bool {
        (self.end - self.live) as usize * 5 > self.bytes.len() * 2
    }
}

impl Arena {
    #[inline]
    pub fn get(&self, handle: u32) -> &[u8] {
        let (id, offset) = locate(handle);
        let bytes = &self.chunks[id].bytes;
        &bytes[span(bytes, offset)]
    }

    /// Starts to load the beginning of an entry.
    #[inline]
    pub fn prefetch(&self, handle: u32) {
        let (id, offset) = locate(handle);
        super::index::prefetch(&self.chunks[id].bytes[offset]);
    }

    /// The entry, to overwrite in place.
    #[inline]
    pub fn get_mut(&mut self, handle: u32) -> &mut [u8] {
        let (id, offset) = locate(handle);
        let bytes = Arc::make_mut(&mut self.chunks[id].bytes);
        let span = span(bytes, offset);
        &mut bytes[span]
    }

    /// Stores the concatenation of `parts`, which must be under 4 GiB. No other entry moves.
    #[inline]
    pub fn insert(&mut self, parts: &[&[u8]]) -> u32 {
        let len = parts.iter().map(|part| part.len()).sum();
        let has_room = |&id: &usize| {
            let chunk = &self.chunks[id];
            chunk.end as usize + footprint(id, len) <= chunk.bytes.len()
        };
        let id = self.open.map(|id| id as usize).filter(has_room);
        let id = id.unwrap_or_else(|| self.make_room(len));

        let chunk = &mut self.chunks[id];
        let offset = chunk.end as usize;
        let bytes = Arc::make_mut(&mut chunk.bytes);
        let mut at = offset + varint::write(&mut bytes[offset..], len + 1);
        for part in parts {
            bytes[at..at + part.len()].copy_from_slice(part);
            at += part.len();
        }
        chunk.end += footprint(id, len) as u32;
        chunk.live += footprint(id, len) as u32;
        handle_at(id, offset)
    }

    /// Removes an entry, which the owner must have stopped referring to.
    ///
    /// This may move the other entries of its chunk. For each, `moved` gets the arena, the old
    /// handle and the new one; all the old handles still read correctly until `remove` returns.
    pub fn remove(&mut self, handle: u32, moved: impl FnMut(&Self, u32, u32)) {
        self.remove_all(&[handle], moved);
    }

    /// As `remove`, but moves entries only once all of `handles` are gone.
    #[inline]
    pub fn remove_all(&mut self, handles: &[u32], mut moved: impl FnMut(&Self, u32, u32)) {
        handles.iter().for_each(|&handle| self.erase(handle));
        for &handle in handles {
            let (id, _) = locate(handle);
            if self.chunks.get(id).is_some_and(Chunk::is_sparse) {
                self.evacuate(id, &mut moved);
            }
        }
    }

    /// Every handle and entry, in the order of memory.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &[u8])> + Clone {
        self.chunks.iter().enumerate().flat_map(|(id, chunk)| {
            chunk.entries().map(move |(offset, entry)| (handle_at(id, offset), entry))
        })
    }

    pub fn heap_bytes(&self) -> usize {
        let headers = (self.chunks.len() - self.vacant.len()) * ARC_HEADER;
        self.allocated + headers + self.chunks.capacity() * size_of::<Chunk>()
    }

    #[inline]
    fn erase(&mut self, handle: u32) {
        let (id, offset) = locate(handle);
        let chunk = &mut self.chunks[id];
        let span = span(&chunk.bytes, offset);
        chunk.live -= footprint(id, span.len()) as u32;
        if chunk.live == 0 && self.open != Some(id as u32) {
            return self.release(id);
        }
        Arc::make_mut(&mut chunk.bytes)[offset..span.end].fill(0);
    }

    /// Returns a chunk with room for an entry of `len` bytes.
    #[cold]
    fn make_room(&mut self, len: usize) -> usize {
        if let Some(open) = self.open.map(|id| id as usize)
            && self.chunks[open].end as usize + footprint(open, len) <= full_size(open)
        {
            self.grow(open, len);
            return open;
        }
        let id = self.vacant.pop_first().map_or(self.chunks.len(), |id| id as usize);
        if id == self.chunks.len() {
            assert!(id < MAX_CHUNKS, "one value has outgrown a terabyte");
            if id == 0 {
                self.chunks.reserve_exact(1);
            }
            self.chunks.push(Chunk::default());
        }
        if footprint(id, len) > full_size(id) / 2 {
            self.resize(id, footprint(id, len));
        } else {
            if let Some(closed) = self.open.replace(id as u32) {
                self.trim(closed as usize);
            }
            self.grow(id, len);
        }
        id
    }

    /// Makes room for an entry, and spare room in proportion to the whole arena.
    fn grow(&mut self, id: usize, len: usize) {
        let needed = self.chunks[id].end as usize + footprint(id, len);
        let allocation = ARC_HEADER + needed + self.allocated / 8;
        // The allocator has four size classes to each doubling; what it rounds up to is free.
        let allocation = allocation.next_multiple_of((allocation.next_power_of_two() / 8).max(32));
        self.resize(id, full_size(id).min(allocation - ARC_HEADER));
    }

    /// Gives back the unused end of a chunk that takes no more entries, if that is worth a copy.
    fn trim(&mut self, id: usize) {
        let chunk = &self.chunks[id];
        if chunk.live == 0 {
            self.release(id);
        } else if chunk.end as usize * 8 <= chunk.bytes.len() * 7 {
            self.resize(id, chunk.end as usize);
        }
    }

    fn resize(&mut self, id: usize, size: usize) {
        let chunk = &mut self.chunks[id];
        let used = &chunk.bytes[..chunk.end as usize];
        let mut bytes: Arc<[u8]> = iter::repeat_n(0, size).collect();
        Arc::make_mut(&mut bytes)[..used.len()].copy_from_slice(used);
        self.allocated = self.allocated + size - chunk.bytes.len();
        chunk.bytes = bytes;
    }

    #[cold]
    fn evacuate(&mut self, id: usize, mut moved: impl FnMut(&Self, u32, u32)) {
        self.open.take_if(|open| *open as usize == id);
        for (offset, entry) in self.chunks[id].clone().entries() {
            let new = self.insert(&[entry]);
            moved(self, handle_at(id, offset), new);
        }
        self.release(id);
    }

    fn release(&mut self, id: usize) {
        self.allocated -= std::mem::take(&mut self.chunks[id]).bytes.len();
        self.vacant.insert(id as u32);
        while self.vacant.last().is_some_and(|&last| last as usize + 1 == self.chunks.len()) {
            self.vacant.pop_last();
            self.chunks.pop();
        }
        if self.chunks.len() < self.chunks.capacity() / 4 {
            self.chunks.shrink_to(self.chunks.len() * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    type Model = BTreeMap<u32, Vec<u8>>;

    fn remove_any(arena: &mut Arena, model: &mut Model, rng: &mut fastrand::Rng) {
        let Some(&handle) = rng.choice(model.keys()) else { return };
        model.remove(&handle);
        arena.remove(handle, |arena, old, new| {
            let entry = model.remove(&old).unwrap();
            assert_eq!((arena.get(old), arena.get(new)), (&entry[..], &entry[..]));
            assert!(model.insert(new, entry).is_none());
        });
    }

    fn assert_agrees(arena: &Arena, model: &Model) {
        assert!(arena.iter().eq(model.iter().map(|(&handle, entry)| (handle, &entry[..]))));
        assert!(model.iter().all(|(&handle, entry)| arena.get(handle) == entry));
    }

    fn churn(mut arena: Arena, seed: u64) {
        let (mut model, mut rng) = (Model::new(), fastrand::Rng::with_seed(seed));
        for _ in 0..6 {
            let snapshot = (arena.clone(), model.clone());
            for _ in 0..400 {
                let longest = [2, 40, 40, 300, 300, 10_000][rng.usize(..6)];
                let mut entry = vec![rng.u8(..3); rng.usize(..longest)];
                let (head, tail) = entry.split_at(entry.len() / 2);
                let handle = arena.insert(&[head, tail]);
                if let Some(first) = entry.first_mut() {
                    *first = rng.u8(..);
                    arena.get_mut(handle)[0] = *first;
                }
                assert!(model.insert(handle, entry).is_none());
            }
            for _ in 0..rng.usize(200..600) {
                remove_any(&mut arena, &mut model, &mut rng);
            }
            assert_agrees(&arena, &model);
            assert_agrees(&snapshot.0, &snapshot.1);
        }
    }

    #[test]
    fn agrees_with_a_map_and_leaves_clones_alone() {
        (0..4).for_each(|seed| churn(Arena::default(), seed));
    }

    #[test]
    fn works_where_the_grain_coarsens() {
        for taken in [UNPADDED_CHUNKS - 3, UNPADDED_CHUNKS + 4 * CHUNKS_PER_GRAIN - 3] {
            churn(Arena { chunks: vec![Chunk::default(); taken], ..Arena::default() }, 0);
        }
    }

    #[test]
    fn memory_follows_the_entries() {
        let (mut arena, mut rng) = (Arena::default(), fastrand::Rng::with_seed(0));
        let mut model: Model = [(arena.insert(&[&[7; 99]]), vec![7; 99])].into();
        assert!(arena.heap_bytes() < 160);
        model.extend((1..2000).map(|_| (arena.insert(&[&[7; 99]]), vec![7; 99])));
        assert!(arena.heap_bytes() < 2000 * 105);
        while model.len() > 10 {
            remove_any(&mut arena, &mut model, &mut rng);
            assert!(arena.heap_bytes() < model.len() * 180 + 10_000);
        }
    }
}
