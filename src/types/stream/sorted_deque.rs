//! An ordered map for keys that mostly arrive in order and leave in order, as pending entries do.
//!
//! It is a deque of bounded runs. Both ends are reached without a search, and a clone shares the
//! runs. Invariant: keys rise throughout; each run but the first starts at or above its fence and
//! every run ends below the next fence; only a sole run may be empty.

use std::collections::VecDeque;
use std::sync::Arc;

const MAX_RUN: usize = if cfg!(test) { 4 } else { 128 };

#[derive(Clone, Debug)]
pub struct SortedDeque<K, V> {
    runs: VecDeque<Run<K, V>>,
    len: usize,
}

#[derive(Clone, Debug)]
struct Run<K, V> {
    fence: K,
    items: Arc<VecDeque<(K, V)>>,
}

impl<K, V> Default for SortedDeque<K, V> {
    fn default() -> Self {
        Self { runs: VecDeque::new(), len: 0 }
    }
}

impl<K: Copy + Ord, V: Copy> SortedDeque<K, V> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn last_key(&self) -> Option<K> {
        self.runs.back()?.items.back().map(|(key, _)| *key)
    }

    pub fn get(&self, key: K) -> Option<V> {
        let (at, index) = self.search(key);
        index.ok().map(|index| self.runs[at].items[index].1)
    }

    /// The items with a key of at least `first`, in order.
    pub fn iter_from(&self, first: K) -> impl Iterator<Item = (K, V)> {
        let (at, Ok(mut skipped) | Err(mut skipped)) = self.search(first);
        let runs = self.runs.range(at..);
        runs.flat_map(move |run| run.items.range(std::mem::take(&mut skipped)..)).copied()
    }

    /// Returns the value that `key` had before.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let (at, index) = self.search(key);
        match index {
            Ok(index) => Some(std::mem::replace(&mut self.items_mut(at)[index].1, value)),
            Err(index) => {
                let has_room = self.runs.get(at).is_some_and(|run| run.items.len() < MAX_RUN);
                let (at, index) = if has_room { (at, index) } else { self.split(at, index, key) };
                self.items_mut(at).insert(index, (key, value));
                self.len += 1;
                None
            }
        }
    }

    #[inline]
    pub fn remove(&mut self, key: K) -> Option<V> {
        let (at, Ok(index)) = self.search(key) else { return None };
        let items = self.items_mut(at);
        let (_, value) = items.remove(index)?;
        let left = items.len();
        // The first run is usually on its way out, and not worth moving.
        if at > 0 && left * 4 < items.capacity() {
            items.shrink_to_fit();
        }
        if left == 0 && self.runs.len() > 1 {
            self.runs.remove(at);
        }
        self.len -= 1;
        Some(value)
    }

    /// Makes room for `key`, which belongs at `index` of run `at`. Returns where it belongs now.
    #[cold]
    fn split(&mut self, at: usize, index: usize, key: K) -> (usize, usize) {
        if self.runs.is_empty() || (at + 1 == self.runs.len() && index == MAX_RUN) {
            self.runs.push_back(Run { fence: key, items: VecDeque::with_capacity(index).into() });
            return (self.runs.len() - 1, 0);
        }
        let half = MAX_RUN / 2;
        let upper = self.items_mut(at).split_off(half);
        self.runs.insert(at + 1, Run { fence: upper[0].0, items: upper.into() });
        if index <= half { (at, index) } else { (at + 1, index - half) }
    }

    /// The run where `key` belongs, and its place there as `binary_search` gives it.
    #[inline]
    fn search(&self, key: K) -> (usize, Result<usize, usize>) {
        let (Some(first), Some(last)) = (self.runs.front(), self.runs.back()) else {
            return (0, Err(0));
        };
        if self.last_key().is_none_or(|last| last < key) {
            return (self.runs.len() - 1, Err(last.items.len()));
        }
        if first.items[0].0 == key {
            return (0, Ok(0));
        }
        // The first fence means nothing, and may be above the second.
        let at = self.runs.partition_point(|run| std::ptr::eq(run, first) || run.fence <= key) - 1;
        (at, self.runs[at].items.binary_search_by(|(other, _)| other.cmp(&key)))
    }

    #[inline]
    fn items_mut(&mut self, at: usize) -> &mut VecDeque<(K, V)> {
        Arc::make_mut(&mut self.runs[at].items)
    }
}
