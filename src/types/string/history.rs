//! Which blocks of a big string were written since some earlier moment.
//!
//! Invariant: no two histories ever have the same identity, and a block's stamp is the number of
//! the last write that touched it. A block with no stamp was never written.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// One string at one moment. The default is that of no string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    identity: u64,
    writes: u32,
}

#[derive(Debug)]
pub struct History {
    now: Version,
    stamps: Vec<u32>,
}

impl History {
    pub fn version(&self) -> Version {
        self.now
    }

    pub fn heap_bytes(&self) -> usize {
        self.stamps.capacity() * size_of::<u32>()
    }

    pub fn record(&mut self, blocks: Range<usize>) {
        if self.now.writes == u32::MAX {
            *self = Self::default();
        }
        self.now.writes += 1;
        self.stamps.resize(self.stamps.len().max(blocks.end), 0);
        self.stamps[blocks].fill(self.now.writes);
    }

    /// The blocks written since `earlier`, if that is a version of this string.
    pub fn written_since(&self, earlier: Version) -> Option<impl Iterator<Item = usize>> {
        let stamps = if earlier == self.now { &[] } else { self.stamps.as_slice() };
        let blocks = stamps.iter().enumerate().filter(move |(_, stamp)| **stamp > earlier.writes);
        (earlier.identity == self.now.identity).then_some(blocks.map(|(block, _)| block))
    }
}

impl Default for History {
    fn default() -> Self {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(1);
        let identity = NEXT_IDENTITY.fetch_add(1, Ordering::Relaxed);
        Self { now: Version { identity, writes: 0 }, stamps: Vec::new() }
    }
}

/// A copy of a string goes its own way, so it starts a history of its own.
impl Clone for History {
    fn clone(&self) -> Self {
        Self::default()
    }
}
