//! The keys that clients WATCH.
//!
//! A shard holds only weak references to a client's flag. So a client stops watching by dropping
//! it, from any thread and without a ticket, and the shard clears up later.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use foldhash::HashMap;

/// Raised when a watched key changes. EXEC joins the keys' shards before it looks, which orders
/// the accesses.
#[derive(Default)]
pub struct WatchFlag(Arc<AtomicBool>);

impl WatchFlag {
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}

struct Watch {
    db: usize,
    flag: Weak<AtomicBool>,
}

impl Watch {
    fn raise(&self) {
        self.flag.upgrade().inspect(|flag| flag.store(true, Relaxed));
    }
}

#[derive(Default)]
pub struct Watchers {
    by_key: HashMap<Box<[u8]>, Vec<Watch>>,
    /// Counts down to the next clear-up, which keeps that linear in the number of watches.
    additions_left: usize,
}

impl Watchers {
    pub fn add(&mut self, db: usize, key: &[u8], flag: &WatchFlag) {
        if self.additions_left == 0 {
            self.forget_dropped();
        }
        self.additions_left -= 1;
        let watch = Watch { db, flag: Arc::downgrade(&flag.0) };
        self.by_key.entry(key.into()).or_default().push(watch);
    }

    #[inline]
    pub fn raise(&mut self, db: usize, key: &[u8]) {
        if !self.by_key.is_empty() {
            self.raise_watched(db, key);
        }
    }

    fn raise_watched(&mut self, db: usize, key: &[u8]) {
        let Some(watches) = self.by_key.get_mut(key) else { return };
        watches.extract_if(.., |watch| watch.db == db).for_each(|watch| watch.raise());
        if watches.is_empty() {
            self.by_key.remove(key);
        }
    }

    /// Raises the flags on the keys of `db` that `is_affected` picks.
    pub fn raise_where(&self, db: usize, is_affected: impl Fn(&[u8]) -> bool) {
        let affected = self.by_key.iter().filter(|(key, _)| is_affected(key));
        let watches = affected.flat_map(|(_, watches)| watches);
        watches.filter(|watch| watch.db == db).for_each(Watch::raise);
    }

    /// Returns the number of keys that are still watched.
    pub fn forget_dropped(&mut self) -> usize {
        let mut live = 0;
        self.by_key.retain(|_, watches| {
            watches.retain(|watch| watch.flag.strong_count() > 0);
            live += watches.len();
            !watches.is_empty()
        });
        self.by_key.shrink_to(2 * live + 64);
        self.additions_left = live + 64;
        self.by_key.len()
    }
}
