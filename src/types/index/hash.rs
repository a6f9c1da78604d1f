//! The seeded hash of a key or member, and what each of its bits decides.
//!
//! ```text
//! 63            32 31        8 7     0
//! [    position   |   shard   |  tag  ]
//! ```

use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::LazyLock;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;

/// Drawn from the system for each process, so that clients cannot aim keys at one bucket.
static SEED: LazyLock<(u64, SharedSeed)> = LazyLock::new(|| {
    let draw = || RandomState::new().hash_one(());
    (draw(), SharedSeed::from_u64(draw()))
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HashCode(u64);

impl HashCode {
    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        let (seed, shared_seed) = &*SEED;
        let mut hasher = FoldHasher::with_seed(*seed, shared_seed);
        hasher.write(bytes);
        Self(hasher.finish())
    }

    /// Which of `count` shards owns the key.
    #[inline]
    pub fn shard(self, count: usize) -> usize {
        (self.0 as u32 as usize * count) >> 32
    }

    /// Positions are twice as dense at one end as at the other. Evenly spread, all segments would
    /// fill and split at once, and the index would swing between 44% and 88% full; skewed, they
    /// take turns, and it stays near 62%.
    #[inline]
    pub fn position(self) -> u32 {
        const THIRD: u64 = (1 << 32) / 3;
        let even = self.0 >> 32;
        (((2 * even + ((even * even) >> 32)) * THIRD) >> 32) as u32
    }

    /// Never 0, which marks a free lane.
    #[inline]
    pub(super) fn tag(self) -> u8 {
        (self.0 as u8).max(1)
    }
}
