//! A small open-addressed table for the positions that share their top `depth` bits.
//!
//! Invariant: an entry lies in its home bucket, or in a later one (wrapping around) with `passed`
//! counted up in every bucket between. Only a segment of depth 0 has fewer than `MAX_BUCKETS`.

use std::sync::Arc;

use super::bucket::{Bucket, LANES};
use super::due::DueTimes;
use super::{Cursor, Entries, Handle, HashCode};

/// 16 KB, or 2,688 entries: a split takes tens of microseconds. With the header of its `Arc`, a
/// segment of 256 would spill into the allocator's next size class.
const MAX_BUCKETS: usize = 255;

/// A bucket and a lane in one word, which a CPU can store and load again without a stall.
#[derive(Clone, Copy, Debug)]
pub struct Spot(u32);

impl Spot {
    #[inline]
    fn new(bucket: usize, lane: usize) -> Self {
        Self((bucket << 4 | lane) as u32)
    }

    #[inline]
    fn bucket_and_lane(self) -> (usize, usize) {
        (self.0 as usize >> 4, self.0 as usize & 15)
    }
}

#[derive(Clone)]
pub struct Segment {
    buckets: Arc<[Bucket]>,
    pub(super) due: Option<Box<DueTimes>>,
    start: u32,
    len: u16,
    depth: u8,
}

impl Segment {
    pub fn smallest() -> Self {
        Self::new(0, 0, 1)
    }

    fn new(start: u32, depth: u8, buckets: usize) -> Self {
        let buckets = std::iter::repeat_n(Bucket::default(), buckets).collect();
        Self { buckets, due: None, start, len: 0, depth }
    }

    pub fn start(&self) -> u32 {
        self.start
    }

    pub fn depth(&self) -> u32 {
        self.depth.into()
    }

    pub fn bucket_count(&self) -> usize {
        self.buckets.len()
    }

    pub fn heap_bytes(&self) -> usize {
        (self.buckets.len() + 1) * size_of::<Bucket>()
            + self.due.as_deref().map_or(0, DueTimes::heap_bytes)
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.buckets.len() * LANES * 7 / 8
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        usize::from(self.len) >= self.capacity()
    }

    #[inline]
    pub fn is_sparse(&self) -> bool {
        usize::from(self.len) <= self.capacity() / 8 && self.buckets.len() > 1 || self.len == 0
    }

    #[inline]
    pub fn home(&self, position: u32) -> usize {
        home_among(self.buckets.len(), self.depth, position)
    }

    /// The first position whose home is `bucket`. One past the last bucket gives the segment's end.
    pub fn first_position(&self, bucket: usize) -> u64 {
        let offset = ((bucket as u64) << (32 - self.depth)).div_ceil(self.buckets.len() as u64);
        u64::from(self.start) + offset
    }

    #[inline]
    fn after(&self, bucket: usize) -> usize {
        if bucket + 1 == self.buckets.len() { 0 } else { bucket + 1 }
    }

    #[inline]
    pub fn home_bucket(&self, hash: HashCode) -> &Bucket {
        &self.buckets[self.home(hash.position())]
    }

    #[inline(always)]
    pub fn find(
        &self,
        hash: HashCode,
        mut is_match: impl FnMut(Handle) -> bool,
    ) -> Option<(Handle, Spot)> {
        let mut at = self.home(hash.position());
        for _ in 0..self.buckets.len() {
            let bucket = &self.buckets[at];
            for lane in bucket.tagged(hash.tag()) {
                if is_match(bucket.handles[lane]) {
                    return Some((bucket.handles[lane], Spot::new(at, lane)));
                }
            }
            if bucket.passed == 0 {
                break;
            }
            at = self.after(at);
        }
        None
    }

    #[inline]
    pub fn insert(&mut self, hash: HashCode, handle: Handle) {
        let home = self.home(hash.position());
        place(Arc::make_mut(&mut self.buckets), home, hash.tag(), handle);
        self.len += 1;
    }

    #[inline]
    pub fn replace(&mut self, spot: Spot, handle: Handle) {
        let (bucket, lane) = spot.bucket_and_lane();
        Arc::make_mut(&mut self.buckets)[bucket].handles[lane] = handle;
    }

    #[inline]
    pub fn remove(&mut self, hash: HashCode, spot: Spot) {
        let (bucket, lane) = spot.bucket_and_lane();
        let mut at = self.home(hash.position());
        let buckets = Arc::make_mut(&mut self.buckets);
        buckets[bucket].tags[lane] = 0;
        while at != bucket {
            buckets[at].passed -= 1;
            at = (at + 1) % buckets.len();
        }
        self.len -= 1;
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> + Clone {
        self.buckets.iter().flat_map(|bucket| bucket.used().map(|lane| bucket.handles[lane]))
    }

    pub fn try_random(&self, random: &mut fastrand::Rng) -> Option<Handle> {
        let pick = random.usize(..self.buckets.len() * LANES);
        let (bucket, lane) = (&self.buckets[pick / LANES], pick % LANES);
        (bucket.tags[lane] != 0).then(|| bucket.handles[lane])
    }

    pub fn scan(
        &self,
        cursor: Cursor,
        entries: &impl Entries,
        mut visit: impl FnMut(Handle),
    ) -> Option<Cursor> {
        let mut at = self.home(cursor);
        let positions = u64::from(cursor)..self.first_position(at + 1);
        for _ in 0..self.buckets.len() {
            let (bucket, next) = (&self.buckets[at], &self.buckets[self.after(at)]);
            next.used().for_each(|lane| entries.prefetch(next.handles[lane]));
            for handle in bucket.used().map(|lane| bucket.handles[lane]) {
                if positions.contains(&entries.hash_of(handle).position().into()) {
                    visit(handle);
                }
            }
            if bucket.passed == 0 {
                break;
            }
            at = self.after(at);
        }
        positions.end.try_into().ok()
    }

    /// The same entries in twice the room, unless the segment is of full size.
    pub fn doubled(&self, entries: &impl Entries) -> Option<Self> {
        let count = self.buckets.len();
        (count < MAX_BUCKETS).then(|| self.resized(2 * count + 1, entries))
    }

    pub fn halved(&self, entries: &impl Entries) -> Self {
        self.resized(self.buckets.len() / 2, entries)
    }

    fn resized(&self, buckets: usize, entries: &impl Entries) -> Self {
        let [resized] = refill([Self::new(0, 0, buckets)], &[self], entries);
        resized
    }

    pub fn split(&self, entries: &impl Entries) -> [Self; 2] {
        let starts = [self.start, self.start | 1 << (31 - self.depth)];
        refill(starts.map(|start| Self::new(start, self.depth + 1, MAX_BUCKETS)), &[self], entries)
    }

    /// Where the other half of the segment that this one split from starts.
    pub fn twin_start(&self) -> Option<u32> {
        (self.depth > 0).then(|| self.start ^ 1 << (32 - self.depth))
    }

    /// One segment in place of two twins, unless `twin` has split further or is too full.
    pub fn merged(&self, twin: &Self, entries: &impl Entries) -> Option<Self> {
        let fits = usize::from(self.len + twin.len) <= self.capacity() * 3 / 4;
        (twin.depth == self.depth && fits).then(|| {
            let whole = Self::new(self.start.min(twin.start), self.depth - 1, MAX_BUCKETS);
            let [whole] = refill([whole], &[self, twin], entries);
            whole
        })
    }
}

#[inline]
fn home_among(buckets: usize, depth: u8, position: u32) -> usize {
    ((position << depth) as usize * buckets) >> 32
}

#[inline]
fn place(buckets: &mut [Bucket], mut at: usize, tag: u8, handle: Handle) {
    loop {
        let bucket = &mut buckets[at];
        if let Some(lane) = bucket.tagged(0).next() {
            (bucket.tags[lane], bucket.handles[lane]) = (tag, handle);
            return;
        }
        bucket.passed += 1;
        at = if at + 1 == buckets.len() { 0 } else { at + 1 };
    }
}

/// Deals the entries of `sources` to the empty `targets`, which cover the same positions in order.
fn refill<const N: usize>(
    mut targets: [Segment; N],
    sources: &[&Segment],
    entries: &impl Entries,
) -> [Segment; N] {
    const PREFETCH_DISTANCE: usize = 24;
    let handles: Vec<Handle> = sources.iter().flat_map(|source| source.handles()).collect();
    let mut hashes = Vec::with_capacity(handles.len());
    for (number, &handle) in handles.iter().enumerate() {
        handles.get(number + PREFETCH_DISTANCE).inspect(|&&later| entries.prefetch(later));
        hashes.push(entries.hash_of(handle));
    }
    for target in &mut targets {
        let positions = target.first_position(0)..target.first_position(target.buckets.len());
        let mut buckets = std::mem::take(&mut target.buckets);
        let room = Arc::make_mut(&mut buckets);
        for (hash, &handle) in hashes.iter().zip(&handles) {
            if positions.contains(&hash.position().into()) {
                let home = home_among(room.len(), target.depth, hash.position());
                place(room, home, hash.tag(), handle);
                target.len += 1;
            }
        }
        target.buckets = buckets;
        sources.iter().for_each(|source| target.inherit_due_times(source));
    }
    targets
}
