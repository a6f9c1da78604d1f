//! Streams: a log of entries, the groups that consume it, and a memory of its producers.

mod block;
mod group;
mod id;
mod log;
mod producers;
mod sorted_deque;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use self::block::{BlockLimits, Entry, Fields};
pub use self::group::{Consumer, ConsumerId, Group, Pending};
pub use self::id::{Id, IdText};
pub use self::log::{Log, Threshold, Trim};
pub use self::producers::{Producers, Retention, content_token};
use super::Stored;

/// The boxes keep a stream from being the largest kind of value, whose size all others would pay.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub log: Box<Log>,
    pub groups: Groups,
    pub producers: Box<Producers>,
}

/// What removing an entry does about the groups that still refer to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum References {
    /// It stays in their pending lists.
    #[default]
    Keep,
    /// It leaves their pending lists.
    Delete,
    /// It is not removed until every group has read and acknowledged it.
    Respect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Deleted,
    Missing,
    StillReferenced,
}

impl Stream {
    pub fn delete(&mut self, id: Id, references: References) -> Deletion {
        match references {
            References::Keep => {}
            References::Delete => self.groups.acknowledge(id),
            References::Respect if id > self.groups.read_by_all() || self.groups.is_pending(id) => {
                return Deletion::StillReferenced;
            }
            References::Respect => {}
        }
        if self.log.delete(id) { Deletion::Deleted } else { Deletion::Missing }
    }

    /// Removes the oldest entries. Returns how many.
    #[inline]
    pub fn trim(&mut self, trim: Trim, references: References) -> usize {
        let Self { log, groups, .. } = self;
        match references {
            References::Keep => log.trim(trim),
            References::Delete => log.trim_where(trim, Id::MAX, |id| {
                groups.acknowledge(id);
                true
            }),
            References::Respect => {
                log.trim_where(trim, groups.read_by_all(), |id| !groups.is_pending(id))
            }
        }
    }
}

/// A stream's consumer groups, by name.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    by_name: BTreeMap<Box<[u8]>, Box<Group>>,
    heap_bytes: usize,
}

impl Groups {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &Group)> {
        self.by_name.iter().map(|(name, group)| (&**name, &**group))
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&Group> {
        self.by_name.get(name).map(|group| &**group)
    }

    /// Runs `change` on a group, if there is one of that name.
    #[inline]
    pub fn update<R>(&mut self, name: &[u8], change: impl FnOnce(&mut Group) -> R) -> Option<R> {
        self.by_name.get_mut(name).map(|group| measured(group, &mut self.heap_bytes, change))
    }

    /// Adds a group. Returns false if the name is taken.
    pub fn insert(&mut self, name: &[u8], group: Group) -> bool {
        let is_new = !self.by_name.contains_key(name);
        if is_new {
            self.heap_bytes += footprint(name, &group);
            self.by_name.insert(name.into(), Box::new(group));
        }
        is_new
    }

    /// Returns whether there was such a group.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        self.by_name.remove(name).map(|group| self.heap_bytes -= footprint(name, &group)).is_some()
    }

    /// The highest id that every group has reached.
    fn read_by_all(&self) -> Id {
        self.by_name.values().map(|group| group.last_delivered).min().unwrap_or(Id::MAX)
    }

    fn is_pending(&self, id: Id) -> bool {
        self.by_name.values().any(|group| group.pending(id).is_some())
    }

    fn acknowledge(&mut self, id: Id) {
        for group in self.by_name.values_mut() {
            measured(group, &mut self.heap_bytes, |group| group.acknowledge(id));
        }
    }
}

fn footprint(name: &[u8], group: &Group) -> usize {
    size_of::<(Box<[u8]>, usize, Group)>() + name.len() + group.heap_bytes()
}

#[inline]
fn measured<R>(group: &mut Group, total: &mut usize, change: impl FnOnce(&mut Group) -> R) -> R {
    *total -= group.heap_bytes();
    let result = change(group);
    *total += group.heap_bytes();
    result
}

impl Stored for Stream {
    /// A stream is never kept inside its key's record, so `load_packed` is never called.
    fn packed(&self) -> Option<&[u8]> {
        None
    }

    fn load_packed(&mut self, _: &[u8]) {
        unreachable!("streams have no packed form");
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.log.heap_bytes() + self.groups.heap_bytes + self.producers.heap_bytes()
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn encoding(&self) -> &'static str {
        "stream"
    }
}
