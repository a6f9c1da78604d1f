//! What happened to keys, written down only while somebody wants to know: a blocked client, a
//! subscriber to keyspace events, or a client-side cache.

use std::ops::Range;

use crate::config::EventClasses;
use crate::types::varint;

/// The room that a huge key or a long command has left in a journal is not kept.
const MAX_IDLE_CAPACITY: usize = 256 << 10;

/// A keyspace event, under the name that Redis publishes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub class: EventClasses,
    pub name: &'static str,
}

impl Event {
    pub const DEL: Self = Self::generic("del");
    pub const EXPIRE: Self = Self::generic("expire");
    pub const PERSIST: Self = Self::generic("persist");
    /// A change for which Redis publishes nothing.
    pub const UNANNOUNCED: Self = Self::new(EventClasses::empty(), "");

    pub(super) const WAKE: Self = Self::new(EventClasses::empty(), "wake");
    pub(super) const EXPIRED: Self = Self::new(EventClasses::EXPIRED, "expired");
    pub(super) const FIELDS_EXPIRED: Self = Self::hash("hexpired");
    pub(super) const NEW: Self = Self::new(EventClasses::NEW_KEY, "new");
    pub(super) const MISS: Self = Self::new(EventClasses::KEY_MISS, "keymiss");
    const OVERWRITTEN: Self = Self::new(EventClasses::OVERWRITTEN, "overwritten");
    const TYPE_CHANGED: Self = Self::new(EventClasses::TYPE_CHANGED, "type_changed");

    const fn new(class: EventClasses, name: &'static str) -> Self {
        Self { class, name }
    }

    pub const fn generic(name: &'static str) -> Self {
        Self::new(EventClasses::GENERIC, name)
    }

    pub const fn string(name: &'static str) -> Self {
        Self::new(EventClasses::STRING, name)
    }

    pub const fn list(name: &'static str) -> Self {
        Self::new(EventClasses::LIST, name)
    }

    pub const fn set(name: &'static str) -> Self {
        Self::new(EventClasses::SET, name)
    }

    pub const fn hash(name: &'static str) -> Self {
        Self::new(EventClasses::HASH, name)
    }

    pub const fn zset(name: &'static str) -> Self {
        Self::new(EventClasses::ZSET, name)
    }

    pub const fn stream(name: &'static str) -> Self {
        Self::new(EventClasses::STREAM, name)
    }

    pub fn is_expiry(self) -> bool {
        self == Self::EXPIRED || self == Self::FIELDS_EXPIRED
    }

    /// Whether a collection may have lost its last element.
    pub(super) fn may_empty_key(self) -> bool {
        use EventClasses as Class;
        self.class.intersects(Class::LIST | Class::SET | Class::HASH | Class::ZSET)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    pub db: usize,
    pub key: &'a [u8],
    pub event: Event,
    /// False for an event that only tells more about a change, or about a read.
    pub is_change: bool,
    subkeys: &'a [u8],
}

impl<'a> Note<'a> {
    /// Whether the clients that are blocked on the key should look at it again.
    pub fn wakes_waiters(&self) -> bool {
        self.is_change || self.event == Event::WAKE
    }

    /// The fields of a hash that the event is about.
    pub fn subkeys(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        unpack_names(self.subkeys)
    }
}

/// Gathers the subkeys of an event while a handler finds out which they are. It only counts them
/// unless the journal is being kept.
pub struct Subkeys {
    names: Option<Vec<u8>>,
    count: usize,
}

impl Subkeys {
    #[inline]
    pub fn push(&mut self, name: &[u8]) {
        self.count += 1;
        if let Some(names) = &mut self.names {
            pack_name(names, name);
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        unpack_names(self.names.as_deref().unwrap_or_default())
    }
}

fn pack_name(packed: &mut Vec<u8>, name: &[u8]) {
    varint::push(packed, name.len());
    packed.extend_from_slice(name);
}

#[inline]
fn unpack_names(mut packed: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (name, rest) = (!packed.is_empty()).then(|| varint::split_prefixed(packed))?;
        packed = rest;
        Some(name)
    })
}

struct Line {
    db: usize,
    key: Range<usize>,
    /// The subkeys follow the key, up to here.
    end: usize,
    event: Event,
    is_change: bool,
}

#[derive(Default)]
pub struct Journal {
    pub enabled: bool,
    lines: Vec<Line>,
    keys: Vec<u8>,
}

impl Journal {
    /// The number of notes so far.
    #[inline]
    pub fn mark(&self) -> usize {
        self.lines.len()
    }

    pub fn between(&self, marks: Range<usize>) -> impl Iterator<Item = Note<'_>> {
        self.lines[marks].iter().map(|&Line { db, ref key, end, event, is_change }| Note {
            db,
            key: &self.keys[key.clone()],
            event,
            is_change,
            subkeys: &self.keys[key.end..end],
        })
    }

    #[inline]
    pub fn gather_subkeys(&self) -> Subkeys {
        Subkeys { names: self.enabled.then(Vec::new), count: 0 }
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.keys.clear();
        if self.lines.capacity() * size_of::<Line>() + self.keys.capacity() > MAX_IDLE_CAPACITY {
            (self.lines, self.keys) = Default::default();
        }
    }

    #[inline]
    pub(super) fn change(&mut self, db: usize, key: &[u8], event: Event) {
        if self.enabled {
            self.write(db, key, event, true);
        }
    }

    #[inline]
    pub(super) fn remark(&mut self, db: usize, key: &[u8], event: Event) {
        if self.enabled {
            self.write(db, key, event, false);
        }
    }

    pub(super) fn overwrite(&mut self, db: usize, key: &[u8], changes_type: bool) {
        self.remark(db, key, Event::OVERWRITTEN);
        if changes_type {
            self.remark(db, key, Event::TYPE_CHANGED);
        }
    }

    /// Names the subkeys of the latest note.
    #[inline]
    pub(super) fn detail<'n>(&mut self, subkeys: impl IntoIterator<Item = &'n [u8]>) {
        if self.enabled
            && let Some(line) = self.lines.last_mut()
        {
            subkeys.into_iter().for_each(|name| pack_name(&mut self.keys, name));
            line.end = self.keys.len();
        }
    }

    fn write(&mut self, db: usize, key: &[u8], event: Event, is_change: bool) {
        let start = self.keys.len();
        self.keys.extend_from_slice(key);
        let end = self.keys.len();
        self.lines.push(Line { db, key: start..end, end, event, is_change });
    }
}
