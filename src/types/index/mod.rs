//! A hash index of `u32` handles, behind the key table and the large hashes, sets and sorted sets.
//! It stores no keys: its owner keeps the entries, and answers for them through [`Entries`].
//!
//! ```text
//! hash ─▶ position ─ top bits ─▶ directory ─▶ segment ─ next bits ─▶ bucket: 12 tags, 12 handles
//! ```
//!
//! A segment holds one range of positions. It splits in two when full and merges with its twin
//! when sparse, so no step moves more than one segment's entries. Since an entry's position never
//! changes, a position is a SCAN cursor that survives both.
//!
//! Segments are shared between clones until written, so a clone takes references.

mod bucket;
mod due;
mod hash;
mod segment;
#[cfg(test)]
mod tests;

pub use bucket::prefetch;
pub use due::NEVER;
pub use hash::HashCode;
use segment::{Segment, Spot};

pub type Handle = u32;

/// A place in the order of positions. A scan starts at 0.
pub type Cursor = u32;

/// The owner of the entries that handles stand for.
pub trait Entries {
    fn hash_of(&self, handle: Handle) -> HashCode;

    /// A hint that `hash_of(handle)` will soon be asked.
    fn prefetch(&self, _handle: Handle) {}
}

impl<F: Fn(Handle) -> HashCode> Entries for F {
    fn hash_of(&self, handle: Handle) -> HashCode {
        self(handle)
    }
}

/// Where an entry was found. Valid until the next insertion or removal.
// Fields that are written apart and copied as one word would stall the CPU, hence the order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Found {
    pub handle: Handle,
    segment: usize,
    spot: Spot,
}

#[derive(Clone, Default)]
pub struct Index {
    /// Segment numbers by the top `depth` bits of a position. Empty until the first insertion.
    directory: Vec<u32>,
    depth: u32,
    segments: Vec<Segment>,
    len: usize,
    segment_bytes: usize,
    due: due::Summary,
}

impl Index {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn heap_bytes(&self) -> usize {
        self.segment_bytes
            + self.directory.capacity() * size_of::<u32>()
            + self.segments.capacity() * size_of::<Segment>()
    }

    /// Finds the entry with this hash that `is_match` accepts.
    #[inline(always)]
    pub fn find(&self, hash: HashCode, is_match: impl FnMut(Handle) -> bool) -> Option<Found> {
        let number = self.segment_at(hash.position())?;
        let (handle, spot) = self.segments[number].find(hash, is_match)?;
        Some(Found { handle, segment: number, spot })
    }

    /// Starts to load the bucket that `find` reads first.
    #[inline]
    pub fn prefetch(&self, hash: HashCode) {
        self.home(hash).inspect(|bucket| prefetch(*bucket));
    }

    /// That bucket, for those who prefetch several at once.
    #[inline(always)]
    pub fn home(&self, hash: HashCode) -> Option<&impl Sized> {
        Some(self.segments[self.segment_at(hash.position())?].home_bucket(hash))
    }

    /// The handle that `find` would try first: nearly always the right one, if there is any.
    #[inline(always)]
    pub fn guess(&self, hash: HashCode) -> Option<Handle> {
        self.find(hash, |_| true).map(|found| found.handle)
    }

    /// Adds an entry that is not in the index. `entries` is asked only about earlier handles.
    #[inline]
    pub fn insert(&mut self, hash: HashCode, handle: Handle, entries: &impl Entries) {
        let number = match self.segment_at(hash.position()) {
            Some(number) if !self.segments[number].is_full() => number,
            _ => self.make_room(hash.position(), entries),
        };
        self.segments[number].insert(hash, handle);
        self.len += 1;
    }

    /// Records that an entry has moved to a new handle.
    #[inline]
    pub fn replace(&mut self, found: Found, handle: Handle) {
        self.segments[found.segment].replace(found.spot, handle);
    }

    /// Removes an entry. `entries` is asked only about the handles that remain.
    #[inline]
    pub fn remove(&mut self, hash: HashCode, found: Found, entries: &impl Entries) {
        let segment = &mut self.segments[found.segment];
        segment.remove(hash, found.spot);
        self.len -= 1;
        if segment.is_sparse() {
            self.give_back_room(found.segment, entries);
        }
    }

    /// Every handle, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Handle> + Clone {
        self.segments.iter().flat_map(Segment::handles)
    }

    /// Visits the entries of one bucket's worth of positions, about eight, and returns the cursor
    /// to go on from, or `None` at the end. A whole scan meets exactly once each entry that is
    /// present throughout.
    pub fn scan(
        &self,
        cursor: Cursor,
        entries: &impl Entries,
        visit: impl FnMut(Handle),
    ) -> Option<Cursor> {
        self.segments[self.segment_at(cursor)?].scan(cursor, entries, visit)
    }

    /// Picks an entry, each with the same chance.
    pub fn random(&self, random: &mut fastrand::Rng) -> Option<Handle> {
        // Segments are all of one size and never nearly empty, so a few tries find a used lane.
        let mut try_a_lane =
            || self.segments[random.usize(..self.segments.len())].try_random(random);
        if self.is_empty() {
            None
        } else {
            std::iter::repeat_with(&mut try_a_lane).flatten().next()
        }
    }

    #[inline]
    fn segment_at(&self, position: u32) -> Option<usize> {
        self.directory.get(self.directory_slot(position)).map(|&number| number as usize)
    }

    #[inline]
    fn directory_slot(&self, position: u32) -> usize {
        (u64::from(position) >> (32 - self.depth)) as usize
    }

    #[cold]
    fn make_room(&mut self, position: u32, entries: &impl Entries) -> usize {
        loop {
            let Some(number) = self.segment_at(position) else {
                self.directory.push(0);
                self.put(0, Segment::smallest());
                continue;
            };
            let segment = &self.segments[number];
            if !segment.is_full() {
                return number;
            }
            if let Some(larger) = segment.doubled(entries) {
                self.put(number, larger);
                continue;
            }
            let [low, high] = segment.split(entries);
            if low.depth() > self.depth {
                self.directory = self.directory.iter().flat_map(|&number| [number; 2]).collect();
                self.depth += 1;
            }
            self.put(number, low);
            self.put(self.segments.len(), high);
        }
    }

    #[cold]
    fn give_back_room(&mut self, number: usize, entries: &impl Entries) {
        if self.is_empty() {
            return *self = Self::default();
        }
        let segment = &self.segments[number];
        let Some(twin) = segment.twin_start().and_then(|start| self.segment_at(start)) else {
            return self.put(number, segment.halved(entries));
        };
        let Some(merged) = segment.merged(&self.segments[twin], entries) else { return };
        let (kept, freed) = (number.min(twin), number.max(twin));
        self.segment_bytes -= self.segments.swap_remove(freed).heap_bytes();
        if freed < self.segments.len() {
            self.point_directory_at(freed);
        }
        self.put(kept, merged);
        if self.segments.len() == 1 {
            (self.directory, self.depth) = (vec![0], 0);
            self.segments.shrink_to_fit();
        }
    }

    /// Stores a segment under a number in use, or under the next free one.
    fn put(&mut self, number: usize, segment: Segment) {
        self.segment_bytes += segment.heap_bytes();
        match self.segments.get_mut(number) {
            Some(old) => self.segment_bytes -= std::mem::replace(old, segment).heap_bytes(),
            None if number == 0 => self.segments = vec![segment],
            None => self.segments.push(segment),
        }
        self.point_directory_at(number);
    }

    fn point_directory_at(&mut self, number: usize) {
        let segment = &self.segments[number];
        let first = self.directory_slot(segment.start());
        self.directory[first..first + (1 << (self.depth - segment.depth()))].fill(number as u32);
    }
}
