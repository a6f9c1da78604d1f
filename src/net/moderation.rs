//! Decides how many requests a loop waits for before it wakes, as a network card does with its
//! interrupts.
//!
//! Waking a loop costs it, and whoever delivered the packet, more than a request does. So while
//! many clients are sending at a high rate, the loop lets a few requests gather. A lone client, or
//! a slow trickle, is served at once.

use std::time::Duration;

use crate::keyspace::Millis;

/// The longest that a request waits for others.
pub const PATIENCE: Duration = Duration::from_micros(125);
const PATIENCES_PER_MILLISECOND: usize = 8;

/// Most clients must stay free to send, or they would all be waiting for each other.
const ONE_CLIENT_IN: usize = 4;
const LARGEST_BATCH: usize = 16;

/// Goes by the previous millisecond.
#[derive(Default)]
pub struct Moderation {
    millisecond: Millis,
    reads: usize,
    clients: usize,
    batch: usize,
}

impl Moderation {
    /// `is_first` if the client has sent nothing else in this millisecond.
    #[inline]
    pub fn note_read(&mut self, now: Millis, is_first: bool) {
        if now != self.millisecond {
            let expected = self.reads / PATIENCES_PER_MILLISECOND;
            let batch = expected.min(self.clients / ONE_CLIENT_IN).min(LARGEST_BATCH);
            let batch = if now == self.millisecond + 1 { batch } else { 0 };
            *self = Self { millisecond: now, reads: 0, clients: 0, batch };
        }
        self.reads += 1;
        self.clients += usize::from(is_first);
    }

    /// How many requests to wait for, if more than one.
    #[inline]
    pub fn batch(&self, now: Millis) -> Option<usize> {
        (self.batch > 1 && now == self.millisecond).then_some(self.batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch_after(reads: usize, clients: usize, then: Millis) -> Option<usize> {
        let mut moderation = Moderation::default();
        (0..reads).for_each(|read| moderation.note_read(10, read < clients));
        moderation.note_read(then, true);
        moderation.batch(then)
    }

    #[test]
    fn only_a_crowd_in_a_hurry_is_batched() {
        assert_eq!(batch_after(64, 50, 11), Some(8));
        assert_eq!(batch_after(500, 500, 11), Some(LARGEST_BATCH));
        assert_eq!(batch_after(500, 7, 11), None, "few clients");
        assert_eq!(batch_after(15, 15, 11), None, "a low rate");
        assert_eq!(batch_after(64, 50, 12), None, "after a lull");
    }
}
