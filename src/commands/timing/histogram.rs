//! The running times of one command on one core.

use parking_lot::Mutex;

type Nanoseconds = hdrhistogram::Histogram<u64>;

/// Longer calls count as this long.
const LONGEST: u64 = 1_000_000_000;

/// Takes no room until it is used. Only a reader ever contends for the lock.
#[derive(Default)]
pub struct Histogram(Mutex<Option<Box<Nanoseconds>>>);

impl Histogram {
    pub(super) fn record(&self, nanoseconds: u64, calls: u64) {
        let empty = || Nanoseconds::new_with_max(LONGEST, 2).expect("the bounds are valid").into();
        self.0
            .lock()
            .get_or_insert_with(empty)
            .saturating_record_n(nanoseconds.min(LONGEST), calls);
    }

    pub fn reset(&self) {
        *self.0.lock() = None;
    }

    /// All of `parts` together, unless they are empty.
    pub(in crate::commands) fn merged<'a>(
        parts: impl Iterator<Item = &'a Self>,
    ) -> Option<Nanoseconds> {
        let used = parts.filter_map(|part| part.0.lock().as_deref().cloned());
        used.reduce(|sum, part| sum + part)
    }
}
