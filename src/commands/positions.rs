//! The `start stop` of lists and sorted sets.

use std::ops::Range;

/// Both ends are included, and a negative one counts from the tail. The result is within `0..len`.
#[inline]
pub fn positions(start: i64, stop: i64, len: usize) -> Range<usize> {
    let from_head = |index: i64| if index < 0 { index + len as i64 } else { index };
    let start = from_head(start).clamp(0, len as i64);
    start as usize..from_head(stop).saturating_add(1).clamp(start, len as i64) as usize
}
