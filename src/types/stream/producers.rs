//! What a stream remembers so that a producer can retry an `XADD` without adding it twice.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::{Fields, Id};

/// Old records are forgotten in sweeps this many milliseconds apart.
const SWEEP_PERIOD: u64 = 1000;

/// How long records are kept, and how many for each producer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub seconds: u64,
    pub max_records: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Producers {
    retention: Retention,
    by_name: BTreeMap<Box<[u8]>, Arc<Producer>>,
    next_sweep: u64,
    heap_bytes: usize,
    /// How many records were ever made.
    pub recorded: u64,
    /// How many retries were ever caught.
    pub duplicates: u64,
}

#[derive(Clone, Debug, Default)]
struct Producer {
    entries: foldhash::HashMap<Arc<[u8]>, Id>,
    /// The same records, oldest first.
    records: VecDeque<(Arc<[u8]>, Id)>,
}

impl Producer {
    /// How many of the oldest records are of entries from before `cutoff`.
    fn stale(&self, cutoff: u64) -> usize {
        self.records.iter().take_while(|(_, id)| id.ms < cutoff).count()
    }

    /// Drops the `count` oldest records. Returns the memory that they took.
    fn forget(&mut self, count: usize) -> usize {
        let tokens = self.records.drain(..count).map(|(token, _)| token);
        tokens
            .inspect(|token| _ = self.entries.remove(token))
            .map(|token| record_bytes(&token))
            .sum()
    }
}

fn record_bytes(token: &[u8]) -> usize {
    2 * size_of::<(usize, Arc<[u8]>, Id)>() + token.len()
}

fn producer_bytes(name: &[u8]) -> usize {
    size_of::<(Box<[u8]>, [usize; 3], Producer)>() + name.len()
}

impl Producers {
    pub fn retention(&self) -> Retention {
        self.retention
    }

    /// A change forgets every record.
    pub fn set_retention(&mut self, retention: Retention) {
        if retention != self.retention {
            self.retention = retention;
            self.by_name.clear();
            self.heap_bytes = 0;
        }
    }

    /// The entry that `producer` added under `token`.
    pub fn find(&self, producer: &[u8], token: &[u8]) -> Option<Id> {
        self.by_name.get(producer)?.entries.get(token).copied()
    }

    /// Remembers an entry under a token that `find` does not know.
    pub fn record(&mut self, name: &[u8], token: &[u8], id: Id, now: u64) {
        if self.by_name.is_empty() {
            self.next_sweep = now + SWEEP_PERIOD;
        }
        let producer = match self.by_name.get_mut(name) {
            Some(producer) => producer,
            None => {
                self.heap_bytes += producer_bytes(name);
                self.by_name.entry(name.into()).or_default()
            }
        };
        let (producer, shared) = (Arc::make_mut(producer), Arc::<[u8]>::from(token));
        producer.entries.insert(Arc::clone(&shared), id);
        producer.records.push_back((shared, id));
        let excess = producer.records.len().saturating_sub(self.retention.max_records);
        self.heap_bytes = self.heap_bytes + record_bytes(token) - producer.forget(excess);
        self.recorded += 1;
    }

    /// Forgets the records that have outlived the retention, if a sweep is due.
    #[inline]
    pub fn sweep(&mut self, now: u64) {
        if self.by_name.is_empty() || now < self.next_sweep {
            return;
        }
        let cutoff = self.cutoff(now);
        self.by_name.retain(|name, producer| {
            if let stale @ 1.. = producer.stale(cutoff) {
                self.heap_bytes -= Arc::make_mut(producer).forget(stale);
            }
            if producer.records.is_empty() {
                self.heap_bytes -= producer_bytes(name);
            }
            !producer.records.is_empty()
        });
        self.next_sweep = now + SWEEP_PERIOD;
    }

    /// How many producers and how many records a `sweep` would leave.
    pub fn tracked(&self, now: u64) -> (usize, usize) {
        let cutoff = if now < self.next_sweep { 0 } else { self.cutoff(now) };
        let left = self.by_name.values().map(|each| each.records.len() - each.stale(cutoff));
        left.fold((0, 0), |(producers, all), left| (producers + left.min(1), all + left))
    }

    fn cutoff(&self, now: u64) -> u64 {
        (now + 1).saturating_sub(self.retention.seconds * 1000)
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }
}

/// The token for an entry that has none but its content. The order of the fields does not matter.
pub fn content_token<'a>(fields: impl Fields<'a>) -> [u8; 16] {
    let hashes = fields.map(|(name, value)| xxh3_128_with_seed(value, xxh3_64(name)));
    hashes.fold(0, u128::wrapping_add).to_le_bytes()
}
