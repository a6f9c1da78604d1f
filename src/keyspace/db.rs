//! The keyspace as a command sees it: one database, however many shards it is spread over.

use super::entry::unpack;
use super::record::Part;
use super::{
    Entry, Event, Item, Journal, Millis, Shard, Typed, Value, ValueType, WatchFlag, time_after,
};
use crate::resp::{Error, Result};
use crate::types::index::{Found, HashCode};
use crate::types::string::StrRef;

/// The shards that a step holds. The engine sees to it that they include those of every key that
/// a command's row names, or all of them if the row asks for that.
pub struct Db<'a> {
    /// Shard number `first` and those after it.
    pub(super) held: &'a mut [Option<Box<Shard>>],
    first: usize,
    pub(super) shard_count: usize,
    pub journal: &'a mut Journal,
    /// The number of the database.
    pub selected: usize,
    /// Stands still for a whole command, transaction or script, and usually for the whole step.
    pub now: Millis,
    /// A command has taken so long that those after it should not go by `now`.
    pub is_late: bool,
    /// No later ticket has been issued, so `now` may move on.
    pub owns_clock: bool,
    /// Whether a look-up counts as a use of the key.
    pub touches: bool,
    /// Whether a read leaves an expired key in place, unseen, as it must while writes are paused.
    /// No command that writes may run meanwhile.
    pub keeps_expired: bool,
    /// An argument of the running command whose hash is known already.
    pub hashed: Option<(&'a [u8], HashCode)>,
    /// The place in `held` of the shard that may have a value on loan.
    lender: Option<usize>,
    /// Values that live in line, unpacked so that several can be read at once.
    unpacked: Vec<Value>,
}

impl<'a> Db<'a> {
    #[inline]
    pub fn new(
        held: &'a mut [Option<Box<Shard>>],
        first: usize,
        shard_count: usize,
        journal: &'a mut Journal,
        now: Millis,
    ) -> Self {
        let (selected, touches, lender, unpacked) = (0, true, None, Vec::new());
        Self {
            held,
            first,
            shard_count,
            journal,
            selected,
            now,
            touches,
            keeps_expired: false,
            is_late: false,
            hashed: None,
            owns_clock: false,
            lender,
            unpacked,
        }
    }

    /// The same view, for a command that runs within another.
    #[inline]
    pub fn reborrow(&mut self) -> Db<'_> {
        self.settle();
        let db = Db::new(self.held, self.first, self.shard_count, self.journal, self.now);
        Db {
            selected: self.selected,
            touches: self.touches,
            keeps_expired: self.keeps_expired,
            ..db
        }
    }

    /// Looks a key up in order to write it.
    #[inline]
    pub fn entry<'e>(&'e mut self, key: &'e [u8]) -> Entry<'e> {
        self.find(key, self.touches, false)
    }

    /// Looks a key up in order to read it, which counts as a hit or a miss.
    #[inline]
    pub fn read<'e>(&'e mut self, key: &'e [u8]) -> Entry<'e> {
        counted(self.find(key, self.touches, self.keeps_expired))
    }

    /// As `read`, but the key stays as idle as it was.
    #[inline]
    pub fn peek<'e>(&'e mut self, key: &'e [u8]) -> Entry<'e> {
        counted(self.find(key, false, self.keeps_expired))
    }

    /// As `peek`, but subscribers hear of no miss.
    pub fn inspect<'e>(&'e mut self, key: &'e [u8]) -> Entry<'e> {
        let mut entry = self.look_up(key);
        count(&mut entry);
        entry
    }

    /// Looks a key up for the server's own purposes: no hit, no miss and no use.
    #[inline]
    pub fn look_up<'e>(&'e mut self, key: &'e [u8]) -> Entry<'e> {
        self.find(key, false, false)
    }

    /// As `look_up`, but finds a key that has expired and is yet to be removed, and leaves it.
    pub fn look_up_stored<'e>(&'e mut self, key: &'e [u8]) -> Entry<'e> {
        let mut entry = self.find(key, false, true);
        entry.found = entry.shard.tables[entry.db].find(entry.hash, key);
        entry
    }

    #[inline(always)]
    fn find<'e>(&'e mut self, key: &'e [u8], touches: bool, keeps_expired: bool) -> Entry<'e> {
        self.settle();
        let hash = self.hash_of(key);
        let place = self.place_of(hash);
        self.lender = Some(place);
        let shard = self.held[place].as_deref_mut().expect(NOT_HELD);
        let (db, now) = (self.selected, self.now);
        let found = shard.find(db, hash, key, now, keeps_expired, self.journal);
        if touches && let Some(found) = found {
            shard.tables[db].records.touch(found.handle, now);
        }
        Entry { shard, journal: self.journal, db, now, key, hash, found }
    }

    #[inline]
    pub fn string<'e>(&'e mut self, key: &'e [u8]) -> Result<Option<StrRef<'e>>> {
        // Not through `read`, so that the entry never leaves the registers.
        counted(self.find(key, self.touches, self.keeps_expired)).into_string()
    }

    #[inline]
    pub fn get<'e, T: Typed>(&'e mut self, key: &'e [u8]) -> Result<Option<&'e T>> {
        self.read(key).into_ref()
    }

    /// See [`Entry::into_mut`]. The loan ends with the next call on this `Db`, so a key that is
    /// emptied and then filled again has lost its deadline.
    #[inline]
    pub fn get_mut<'e, T: Typed>(&'e mut self, key: &'e [u8]) -> Result<Option<&'e mut T>> {
        self.entry(key).into_mut()
    }

    #[inline]
    pub fn get_or_create<'e, T: Typed>(&'e mut self, key: &'e [u8]) -> Result<&'e mut T> {
        self.entry(key).or_create()
    }

    /// Reads several keys at once, failing at the first that is of none of the `types`.
    pub fn values<'k>(
        &mut self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        types: &[ValueType],
    ) -> Result<Vec<Option<&Value>>> {
        let places = self.read_all(keys, types)?;
        let (held, db) = (&*self.held, self.selected);
        let parts = places.into_iter().map(|place| {
            let (place, found) = place?;
            let table = &held[place].as_deref().expect(NOT_HELD).tables[db];
            Some((table, table.records.get(found.handle).body()))
        });
        self.unpacked.clear();
        self.unpacked.extend(parts.clone().flatten().filter_map(|(_, body)| match body.value {
            Part::Inline(bytes) => Some(unpack(body.value_type, bytes)),
            Part::Pooled(_) => None,
        }));
        let mut unpacked = self.unpacked.iter();
        let values = parts.map(|part| match part? {
            (table, super::record::Body { value: Part::Pooled(number), .. }) => {
                Some(&table.values[number])
            }
            _ => unpacked.next(),
        });
        Ok(values.collect())
    }

    /// Reads several keys at once, failing if any is of another type.
    pub fn get_many<'k, T: Typed>(
        &mut self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
    ) -> Result<Vec<Option<&T>>> {
        Ok(self.values(keys, &[T::TYPE])?.into_iter().map(|value| T::within(value?)).collect())
    }

    /// Reads several strings at once, failing if any key is of another type.
    pub fn strings<'k>(
        &mut self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
    ) -> Result<Vec<Option<StrRef<'_>>>> {
        let places = self.read_all(keys, &[ValueType::String])?;
        let string = |(place, found): (usize, Found)| {
            self.held[place].as_deref().expect(NOT_HELD).string(self.selected, found)
        };
        places.into_iter().map(|place| place.map(string).transpose()).collect()
    }

    /// Removes a key and reports it. Returns whether it existed.
    #[inline]
    pub fn delete(&mut self, key: &[u8]) -> bool {
        let existed = self.look_up(key).remove();
        if existed {
            self.changed(key, Event::DEL);
        }
        existed
    }

    /// Stores and reports the result of a command such as SINTERSTORE. An empty one deletes.
    pub fn store(&mut self, key: &[u8], result: impl Into<Item>, event: Event) {
        self.store_many(key, result, event, 1);
    }

    /// As `store`, for a command that counts each of `count` elements as a change.
    pub fn store_many(&mut self, key: &[u8], result: impl Into<Item>, event: Event, count: usize) {
        let result: Item = result.into();
        if result.value.is_spent() {
            self.delete(key);
        } else {
            self.entry(key).put(result);
            self.changed_many(key, event, count);
        }
    }

    /// Stores a value that comes from another key, and has `report` tell of that. To subscribers
    /// the key is new even if it was in use, which they learn last.
    pub fn transplant(&mut self, key: &[u8], item: Item, report: impl FnOnce(&mut Self)) {
        let old = self.look_up(key);
        let changes_type = old.value_type().map(|old| old != item.value.value_type());
        old.remove();
        self.entry(key).put(item);
        report(self);
        if let Some(changes_type) = changes_type {
            self.journal.overwrite(self.selected, key, changes_type);
        }
    }

    /// Reports a write, to watchers, blocked clients, subscribers and caches. If the write took a
    /// collection's last element, the `del` event follows by itself.
    #[inline]
    pub fn changed(&mut self, key: &[u8], event: Event) {
        self.changed_many(key, event, 1);
    }

    /// As `changed`, for a write to `count` elements. INFO counts each as a change.
    #[inline]
    pub fn changed_many(&mut self, key: &[u8], event: Event, count: usize) {
        self.changed_within(key, event, count, []);
    }

    /// As `changed_many`, naming the fields that were written.
    #[inline]
    pub fn changed_within<'n>(
        &mut self,
        key: &[u8],
        event: Event,
        count: usize,
        subkeys: impl IntoIterator<Item = &'n [u8]>,
    ) {
        let db = self.selected;
        self.count_changes(key, count).watchers.raise(db, key);
        self.journal.change(self.selected, key, event);
        self.journal.detail(subkeys);
        if self.journal.enabled && event.may_empty_key() && !self.look_up(key).exists() {
            self.announce(key, Event::DEL);
        }
    }

    /// Reports a write to a value's bookkeeping, such as a stream's groups. As in Redis, it aborts
    /// no transaction and invalidates no cache.
    #[inline]
    pub fn revised(&mut self, key: &[u8], event: Event) {
        self.revised_many(key, event, 1);
    }

    /// As `revised`, for `count` records.
    #[inline]
    pub fn revised_many(&mut self, key: &[u8], event: Event, count: usize) {
        self.count_changes(key, count);
        self.journal.remark(self.selected, key, event);
    }

    /// Has the clients that are blocked on a key look at it again, after it was `revised`.
    pub fn wake(&mut self, key: &[u8]) {
        self.journal.remark(self.selected, key, Event::WAKE);
    }

    #[inline]
    fn count_changes(&mut self, key: &[u8], count: usize) -> &mut Shard {
        self.settle();
        let place = if self.held.len() == 1 { 0 } else { self.place_of(self.hash_of(key)) };
        let shard = self.held[place].as_deref_mut().expect(NOT_HELD);
        shard.counters.changes += count as u64;
        shard
    }

    /// Publishes an event that by itself aborts no transaction and invalidates no cache.
    pub fn announce(&mut self, key: &[u8], event: Event) {
        self.settle();
        self.journal.remark(self.selected, key, event);
    }

    /// As `announce`, naming the fields that the event is about.
    pub fn announce_within<'n>(
        &mut self,
        key: &[u8],
        event: Event,
        subkeys: impl IntoIterator<Item = &'n [u8]>,
    ) {
        self.announce(key, event);
        self.journal.detail(subkeys);
    }

    /// Has `flag` raised when the key changes. Returns the key's deadline.
    pub fn watch(&mut self, key: &[u8], flag: &WatchFlag) -> Option<Millis> {
        let entry = self.look_up(key);
        entry.shard.watchers.add(entry.db, key, flag);
        entry.deadline()
    }

    /// Between two of a client's requests, moves the clock on if it is late and may be moved.
    #[inline]
    pub fn catch_up(&mut self) {
        if self.owns_clock && std::mem::take(&mut self.is_late) {
            self.now = time_after(self.now);
        }
    }

    /// Ends any loan. Whoever runs a handler calls this after it.
    #[inline]
    pub fn settle(&mut self) {
        if let Some(place) = self.lender.take()
            && let Some(shard) = &mut self.held[place]
            && shard.loan.is_some()
        {
            shard.take_back_loan(self.journal);
        }
    }

    #[inline]
    fn hash_of(&self, key: &[u8]) -> HashCode {
        match self.hashed {
            Some((known, hash)) if std::ptr::eq(known, key) => hash,
            _ => HashCode::of(key),
        }
    }

    #[inline]
    pub(super) fn place_of(&self, hash: HashCode) -> usize {
        hash.shard(self.shard_count).wrapping_sub(self.first)
    }

    /// Of each result only the handle stays valid, since a later key's expiry may move buckets.
    fn read_all<'k>(
        &mut self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        types: &[ValueType],
    ) -> Result<Vec<Option<(usize, Found)>>> {
        self.prefetch(keys.clone());
        let read = |key| {
            let entry = self.read(key);
            if entry.value_type().is_some_and(|held| !types.contains(&held)) {
                return Err(Error::WRONG_TYPE);
            }
            let Entry { found, hash, .. } = entry;
            Ok(found.map(|found| (self.place_of(hash), found)))
        };
        keys.map(read).collect()
    }
}

pub(super) const NOT_HELD: &str = "a step holds the shards of its commands' keys";

#[inline]
fn counted(mut entry: Entry<'_>) -> Entry<'_> {
    count(&mut entry);
    if !entry.exists() {
        entry.journal.remark(entry.db, entry.key, Event::MISS);
    }
    entry
}

#[inline]
fn count(entry: &mut Entry<'_>) {
    if entry.exists() {
        entry.shard.counters.hits += 1;
    } else {
        entry.shard.counters.misses += 1;
    }
}
