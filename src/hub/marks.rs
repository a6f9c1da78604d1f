//! A counting filter of the keys that clients are blocked on.
//!
//! Serving a waiter may touch any shard, so a turn that writes such a key must hold them all.
//! Marks are added only in steps that hold everything, and are read while taking a ticket, which
//! the engine allows only between such steps. Seeing a removal late does no harm.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::types::index::HashCode;

const SLOTS: usize = 1 << 14;

pub struct Marks(Box<[AtomicU32]>);

impl Default for Marks {
    fn default() -> Self {
        Self((0..SLOTS).map(|_| AtomicU32::new(0)).collect())
    }
}

impl Marks {
    /// Never wrongly false.
    #[inline]
    pub fn may_hold(&self, hash: HashCode) -> bool {
        self.slot(hash).load(Relaxed) > 0
    }

    pub(super) fn add(&self, key: &[u8]) {
        self.slot(HashCode::of(key)).fetch_add(1, Relaxed);
    }

    pub(super) fn remove(&self, key: &[u8]) {
        self.slot(HashCode::of(key)).fetch_sub(1, Relaxed);
    }

    #[inline]
    fn slot(&self, hash: HashCode) -> &AtomicU32 {
        &self.0[hash.position() as usize % SLOTS]
    }
}
