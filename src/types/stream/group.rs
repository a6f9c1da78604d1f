//! A consumer group: how far it has read, who reads for it, and what they have yet to acknowledge.
//!
//! Invariant: each pending id is also in `by_age` under its turn, and among its owner's ids.

use std::collections::BTreeMap;

use slab::Slab;

use super::sorted_deque::SortedDeque;
use super::{Id, Log};

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub last_delivered: Id,
    /// How many of the entries ever added are at or below `last_delivered`, if known.
    pub entries_read: Option<u64>,
    pending: SortedDeque<Id, (Pending, Turn)>,
    by_age: SortedDeque<(u64, Turn), Id>,
    next_turn: Turn,
    /// How many pending entries have no owner.
    released: usize,
    consumers: Slab<Consumer>,
    by_name: BTreeMap<Box<[u8]>, ConsumerId>,
    name_bytes: usize,
}

/// Counts deliveries, to order those made in the same millisecond.
type Turn = u64;

/// Names a consumer within its group, until that consumer is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConsumerId(u32);

#[derive(Clone, Debug)]
pub struct Consumer {
    name: Box<[u8]>,
    /// When it last tried to read or claim.
    pub seen_at: u64,
    /// When it last got an entry.
    pub active_at: Option<u64>,
    ids: SortedDeque<Id, ()>,
}

/// An entry that was delivered and not acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    /// None once it has been released for anyone to claim.
    pub owner: Option<ConsumerId>,
    pub delivered_at: u64,
    pub deliveries: u64,
}

impl Pending {
    /// Deliveries are reported as signed numbers, and stop counting here.
    pub const MAX_DELIVERIES: u64 = i64::MAX as u64;

    pub fn released(deliveries: u64) -> Self {
        Self { owner: None, delivered_at: 0, deliveries }
    }

    /// The entry after one more delivery.
    pub fn redelivered(self, owner: ConsumerId, now: u64) -> Self {
        let deliveries = (self.deliveries + 1).min(Self::MAX_DELIVERIES);
        Self { owner: Some(owner), delivered_at: now, deliveries }
    }

    pub fn idle(self, now: u64) -> u64 {
        now.saturating_sub(self.delivered_at)
    }

    pub fn is_claimable(self, min_idle: u64, now: u64) -> bool {
        self.owner.is_none() || self.idle(now) >= min_idle
    }

    /// Released entries come before all others.
    fn age_key(self, turn: Turn) -> (u64, Turn) {
        (self.owner.map_or(0, |_| self.delivered_at + 1), turn)
    }
}

impl Consumer {
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub fn pending_len(&self) -> usize {
        self.ids.len()
    }
}

impl Group {
    pub fn new(last_delivered: Id, entries_read: Option<u64>) -> Self {
        Self { last_delivered, entries_read, ..Self::default() }
    }

    /// Moves past `id`, the first entry of `log` above `last_delivered`.
    #[inline]
    pub fn advance(&mut self, log: &Log, id: Id) {
        let unbroken =
            self.last_delivered >= log.first_id() && !log.has_gaps_from(self.last_delivered);
        self.entries_read = match self.entries_read {
            Some(read) if unbroken => Some(read.wrapping_add(1)),
            _ => log.added_up_to(id),
        };
        self.last_delivered = id;
    }

    /// How many entries of `log` the group has yet to read, unless deletions hide that.
    pub fn lag(&self, log: &Log) -> Option<i64> {
        if log.is_empty() || self.last_delivered.max(log.max_deleted_id) < log.first_id() {
            return Some(log.len() as i64);
        }
        let counted = self.entries_read.filter(|_| !log.has_gaps_from(self.last_delivered));
        let read = counted.or_else(|| log.added_up_to(self.last_delivered))?;
        Some(log.added.wrapping_sub(read) as i64)
    }

    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    pub fn released_len(&self) -> usize {
        self.released
    }

    pub fn last_pending_id(&self) -> Option<Id> {
        self.pending.last_key()
    }

    pub fn pending(&self, id: Id) -> Option<Pending> {
        self.pending.get(id).map(|(pending, _)| pending)
    }

    /// The pending entries from `first` on, by id.
    pub fn pending_from(&self, first: Id) -> impl Iterator<Item = (Id, Pending)> {
        self.pending.iter_from(first).map(|(id, (pending, _))| (id, pending))
    }

    /// The pending entries of one consumer from `first` on, by id.
    pub fn owned_from(&self, owner: ConsumerId, first: Id) -> impl Iterator<Item = (Id, Pending)> {
        self.look_up(self.consumer(owner).ids.iter_from(first).map(|(id, ())| id))
    }

    /// The released entries in the order of release, then the others, longest idle first.
    pub fn pending_by_age(&self) -> impl Iterator<Item = (Id, Pending)> {
        self.look_up(self.by_age.iter_from((0, 0)).map(|(_, id)| id))
    }

    fn look_up(&self, ids: impl Iterator<Item = Id>) -> impl Iterator<Item = (Id, Pending)> {
        ids.filter_map(|id| Some((id, self.pending(id)?)))
    }

    /// Makes `id` pending, or changes how it is.
    #[inline]
    pub fn set_pending(&mut self, id: Id, pending: Pending) {
        let turn = self.next_turn;
        self.next_turn += 1;
        if let Some(old) = self.pending.insert(id, (pending, turn)) {
            self.unlist(id, old);
        }
        self.by_age.insert(pending.age_key(turn), id);
        match pending.owner {
            Some(owner) => _ = self.consumer_mut(owner).ids.insert(id, ()),
            None => self.released += 1,
        }
    }

    /// Returns whether `id` was pending.
    #[inline]
    pub fn acknowledge(&mut self, id: Id) -> bool {
        self.pending.remove(id).map(|old| self.unlist(id, old)).is_some()
    }

    #[inline]
    fn unlist(&mut self, id: Id, (pending, turn): (Pending, Turn)) {
        self.by_age.remove(pending.age_key(turn));
        match pending.owner {
            Some(owner) => _ = self.consumer_mut(owner).ids.remove(id),
            None => self.released -= 1,
        }
    }

    /// The consumers, by name.
    pub fn consumers(&self) -> impl ExactSizeIterator<Item = (ConsumerId, &Consumer)> {
        self.by_name.values().map(|&id| (id, self.consumer(id)))
    }

    #[inline]
    pub fn find_consumer(&self, name: &[u8]) -> Option<ConsumerId> {
        self.by_name.get(name).copied()
    }

    #[inline]
    pub fn consumer(&self, id: ConsumerId) -> &Consumer {
        &self.consumers[id.0 as usize]
    }

    #[inline]
    pub fn consumer_mut(&mut self, id: ConsumerId) -> &mut Consumer {
        &mut self.consumers[id.0 as usize]
    }

    /// Empty for an entry that was released.
    pub fn owner_name(&self, pending: Pending) -> &[u8] {
        pending.owner.map_or(b"", |owner| self.consumer(owner).name())
    }

    /// Adds a consumer whose name is not taken.
    pub fn add_consumer(&mut self, name: &[u8], now: u64) -> ConsumerId {
        let ids = SortedDeque::default();
        let consumer = Consumer { name: name.into(), seen_at: now, active_at: None, ids };
        let id = ConsumerId(self.consumers.insert(consumer) as u32);
        self.by_name.insert(name.into(), id);
        self.name_bytes += 2 * name.len();
        id
    }

    /// Removes a consumer and its pending entries. Returns how many it had.
    pub fn remove_consumer(&mut self, id: ConsumerId) -> usize {
        let Consumer { name, ids, .. } = self.consumers.remove(id.0 as usize);
        self.by_name.remove(&name);
        self.name_bytes -= 2 * name.len();
        for (id, ()) in ids.iter_from(Id::MIN) {
            if let Some((pending, turn)) = self.pending.remove(id) {
                self.by_age.remove(pending.age_key(turn));
            }
        }
        ids.len()
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        let per_pending = size_of::<((Id, Pending, Turn), (u64, Turn, Id), Id)>();
        let per_consumer = size_of::<(Consumer, Box<[u8]>, ConsumerId)>();
        self.pending.len() * per_pending + self.consumers.len() * per_consumer + self.name_bytes
    }
}
