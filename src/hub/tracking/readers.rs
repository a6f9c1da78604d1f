//! Which clients have read which keys. As in Redis, a key's database plays no part.

use slab::Slab;

use crate::client::ClientId;
use crate::keyspace::dispose;
use crate::types::index::{Handle, HashCode, Index};

/// A key with fewer readers is not searched for those that have left.
const WORTH_WEEDING: usize = 64;

struct ReadKey {
    hash: HashCode,
    key: Box<[u8]>,
    /// Sorted. A client that stops tracking is not looked for here, so it may linger.
    readers: Vec<ClientId>,
}

#[derive(Default)]
pub(super) struct Readers {
    index: Index,
    keys: Slab<ReadKey>,
    /// The sum of all keys' readers.
    readings: usize,
}

impl Readers {
    pub fn count_keys(&self) -> usize {
        self.keys.len()
    }

    pub fn count_readings(&self) -> usize {
        self.readings
    }

    pub fn add(&mut self, key: &[u8], reader: ClientId, is_tracking: impl Fn(&ClientId) -> bool) {
        let (hash, keys) = (HashCode::of(key), &mut self.keys);
        let found = self.index.find(hash, |handle| *keys[handle as usize].key == *key);
        let Some(found) = found else {
            let handle = keys.insert(ReadKey { hash, key: key.into(), readers: vec![reader] });
            self.index.insert(hash, handle as Handle, &|it| keys[it as usize].hash);
            return self.readings += 1;
        };
        let readers = &mut keys[found.handle as usize].readers;
        let Err(place) = readers.binary_search(&reader) else { return };
        self.readings -= readers.len();
        readers.insert(place, reader);
        // Or a key that never changes would remember every connection there ever was.
        if readers.len() >= WORTH_WEEDING && readers.len() == readers.capacity() {
            readers.retain(is_tracking);
            readers.reserve(readers.len());
        }
        self.readings += readers.len();
    }

    /// Forgets a key, and returns who had read it.
    #[inline]
    pub fn take(&mut self, key: &[u8]) -> Vec<ClientId> {
        let (hash, keys) = (HashCode::of(key), &mut self.keys);
        let found = self.index.find(hash, |handle| *keys[handle as usize].key == *key);
        let Some(found) = found else { return Vec::new() };
        self.index.remove(hash, found, &|it| keys[it as usize].hash);
        let ReadKey { readers, .. } = keys.remove(found.handle as usize);
        self.readings -= readers.len();
        readers
    }

    pub fn random_key(&self) -> Option<Box<[u8]>> {
        let handle = self.index.random(&mut fastrand::Rng::new())?;
        Some(self.keys[handle as usize].key.clone())
    }

    pub fn clear(&mut self) {
        dispose::sized(self.keys.capacity() * size_of::<ReadKey>(), std::mem::take(self));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_never_changes_lets_go_of_readers_that_left() {
        let mut table = Readers::default();
        for newest in 1..10_000 {
            table.add(b"logo", newest, |&reader| reader == 1 || reader == newest);
            assert!(table.count_readings() <= 2 * WORTH_WEEDING);
        }
        let readers = table.take(b"logo");
        assert_eq!((readers.first(), readers.last()), (Some(&1), Some(&9_999)));
        assert_eq!((table.count_keys(), table.count_readings()), (0, 0));
    }
}
