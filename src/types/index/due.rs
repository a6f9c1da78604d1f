//! Finds the entries whose time has come, without a second index of deadlines.
//!
//! Each bucket remembers a time before which none of the entries at home in it is due, and each
//! segment and the index remember the least of those. That costs a byte per entry, and only in
//! segments that have deadlines. Removing an entry leaves these bounds too early, which is safe.

use super::segment::Segment;
use super::{Cursor, HashCode, Index};

/// The due time of an entry that has none.
pub const NEVER: i64 = i64::MAX;

#[derive(Clone)]
pub struct DueTimes {
    earliest: i64,
    by_bucket: Box<[i64]>,
}

impl DueTimes {
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.by_bucket)
    }
}

/// The bound for the whole index, and the state of the pass that is tightening it.
#[derive(Clone)]
pub struct Summary {
    earliest: i64,
    /// Where the pass goes on.
    cursor: Cursor,
    /// The bound for the positions before `cursor`.
    earliest_passed: i64,
}

impl Default for Summary {
    fn default() -> Self {
        Self { earliest: NEVER, cursor: 0, earliest_passed: NEVER }
    }
}

impl Segment {
    #[inline]
    fn lower_due_time(&mut self, bucket: usize, when: i64) {
        let count = self.bucket_count();
        let new = || Box::new(DueTimes { earliest: NEVER, by_bucket: vec![NEVER; count].into() });
        let due = self.due.get_or_insert_with(new);
        due.earliest = due.earliest.min(when);
        due.by_bucket[bucket] = due.by_bucket[bucket].min(when);
    }

    /// Takes over the bounds of those of `source`'s positions that are now here.
    pub(super) fn inherit_due_times(&mut self, source: &Self) {
        let Some(due) = &source.due else { return };
        let (start, end) = (self.first_position(0), self.first_position(self.bucket_count()));
        for (bucket, &when) in due.by_bucket.iter().enumerate() {
            let from = source.first_position(bucket).max(start);
            let to = source.first_position(bucket + 1).min(end);
            if from < to && when != NEVER {
                let homes = self.home(from as u32)..=self.home((to - 1) as u32);
                homes.for_each(|home| self.lower_due_time(home, when));
            }
        }
    }
}

impl Index {
    /// No entry is due before this time.
    pub fn earliest_due(&self) -> i64 {
        self.due.earliest
    }

    /// Records that the entry with this hash, which is in the index, is due at `when`.
    #[inline]
    pub fn note_due(&mut self, hash: HashCode, when: i64) {
        let Some(number) = self.segment_at(hash.position()) else { return };
        let segment = &mut self.segments[number];
        let bytes_before = segment.heap_bytes();
        segment.lower_due_time(segment.home(hash.position()), when);
        self.segment_bytes += segment.heap_bytes() - bytes_before;
        self.due.earliest = self.due.earliest.min(when);
        self.due.earliest_passed = self.due.earliest_passed.min(when);
    }

    /// Returns a cursor for one `scan` step that may meet entries due at or before `now`, and
    /// forgets the due times of all that it will meet: call `note_due` for those that stay.
    /// Successive calls make a pass over the index, which ends with `None`.
    pub fn take_due(&mut self, now: i64) -> Option<Cursor> {
        if self.due.earliest > now {
            return None;
        }
        loop {
            let number = self.segment_at(self.due.cursor)?;
            let segment = &mut self.segments[number];
            let (first, count) = (segment.home(self.due.cursor), segment.bucket_count());
            if let Some(due) = segment.due.as_mut().filter(|due| due.earliest <= now) {
                if let Some(bucket) = (first..count).find(|&bucket| due.by_bucket[bucket] <= now) {
                    due.by_bucket[bucket] = NEVER;
                    self.due.cursor = segment.first_position(bucket) as Cursor;
                    return Some(self.due.cursor);
                }
                due.earliest = due.by_bucket.iter().copied().min().unwrap_or(NEVER);
            }
            let earliest = segment.due.as_ref().map_or(NEVER, |due| due.earliest);
            self.due.earliest_passed = self.due.earliest_passed.min(earliest);
            let Ok(next) = Cursor::try_from(segment.first_position(count)) else {
                self.due = Summary { earliest: self.due.earliest_passed, ..Summary::default() };
                return None;
            };
            self.due.cursor = next;
        }
    }
}
