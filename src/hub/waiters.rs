//! Blocked clients, in line for each key they wait on.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use foldhash::HashMap;

use super::Marks;
use crate::client::{Client, ClientId};
use crate::keyspace::{Millis, ValueType};
use crate::resp::OwnedRequest;
use crate::types::index::NEVER;

/// What a command that cannot answer yet is waiting for. It is run again whenever one of its keys
/// changes and holds the right type, until it no longer asks to wait.
pub struct Wait {
    pub keys: OwnedRequest,
    pub value_type: ValueType,
    /// When to give up and answer with a null.
    pub deadline: Option<Millis>,
    /// The arguments to run it again with, if not those that it was sent with.
    pub retry_as: Option<OwnedRequest>,
    /// When to run it again even if no key has changed.
    pub retry_at: Option<Millis>,
    /// Run it again also when a key is removed or changes type.
    pub wakes_on_delete: bool,
}

pub struct Waiter {
    /// Stands in for the client, whose own state stays with its connection.
    pub client: Client,
    /// A number in the command table.
    pub command: usize,
    pub request: OwnedRequest,
    pub wait: Wait,
}

/// A waiter's number in the order of arrival.
pub type Place = u64;

#[derive(Default)]
struct Line {
    places: BTreeSet<Place>,
    waking_on_delete: usize,
    is_ready: bool,
}

pub struct Waiters {
    marks: Arc<Marks>,
    /// `None` while the waiter is out being served.
    by_place: HashMap<Place, Option<Box<Waiter>>>,
    by_client: HashMap<ClientId, Place>,
    /// By database and key.
    lines: Vec<HashMap<Box<[u8]>, Line>>,
    deadlines: BTreeSet<(Millis, Place)>,
    /// Of the waiters that are not out being served.
    retries: BTreeSet<(Millis, Place)>,
    ready: VecDeque<(usize, Box<[u8]>)>,
    waking_on_delete: usize,
    last_place: Place,
}

impl Waiters {
    pub(super) fn new(marks: Arc<Marks>) -> Self {
        Self {
            marks,
            by_place: HashMap::default(),
            by_client: HashMap::default(),
            lines: Vec::new(),
            deadlines: BTreeSet::new(),
            retries: BTreeSet::new(),
            ready: VecDeque::new(),
            waking_on_delete: 0,
            last_place: 0,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_place.is_empty()
    }

    pub fn len(&self) -> usize {
        self.by_place.len()
    }

    pub fn count_with_deadline(&self) -> usize {
        self.deadlines.len()
    }

    /// The number of keys waited on, and how many of them also for their removal.
    pub fn count_keys(&self) -> (usize, usize) {
        let lines = self.lines.iter().flat_map(HashMap::values);
        (lines.clone().count(), lines.filter(|line| line.waking_on_delete > 0).count())
    }

    pub(super) fn any_wakes_on_delete(&self) -> bool {
        self.waking_on_delete > 0
    }

    pub fn add(&mut self, waiter: Waiter) {
        self.last_place += 1;
        let (place, db, wait) = (self.last_place, waiter.client.db, &waiter.wait);
        if self.lines.len() <= db {
            self.lines.resize_with(db + 1, HashMap::default);
        }
        for key in wait.keys.args() {
            let line = self.lines[db].entry(key.into()).or_default();
            if line.places.insert(place) {
                line.waking_on_delete += usize::from(wait.wakes_on_delete);
                self.marks.add(key);
            }
        }
        self.waking_on_delete += usize::from(wait.wakes_on_delete);
        self.deadlines.extend(wait.deadline.map(|deadline| (deadline, place)));
        self.by_client.insert(waiter.client.id(), place);
        self.put_back(place, Box::new(waiter));
    }

    pub fn remove(&mut self, client: ClientId) -> Option<Box<Waiter>> {
        let place = self.by_client.remove(&client)?;
        let waiter = self.by_place.remove(&place).flatten()?;
        let (lines, wait) = (&mut self.lines[waiter.client.db], &waiter.wait);
        for key in wait.keys.args() {
            if let Some(line) = lines.get_mut(key)
                && line.places.remove(&place)
            {
                line.waking_on_delete -= usize::from(wait.wakes_on_delete);
                self.marks.remove(key);
                if line.places.is_empty() {
                    lines.remove(key);
                }
            }
        }
        self.waking_on_delete -= usize::from(wait.wakes_on_delete);
        wait.deadline.map(|deadline| self.deadlines.remove(&(deadline, place)));
        wait.retry_at.map(|at| self.retries.remove(&(at, place)));
        Some(waiter)
    }

    /// Removes a waiter whose time has run out.
    pub fn remove_overdue(&mut self, now: Millis) -> Option<Box<Waiter>> {
        let (_, place) = self.deadlines.first().filter(|(deadline, _)| *deadline < now)?;
        self.remove(self.by_place[place].as_ref()?.client.id())
    }

    /// Makes ready the keys of the waiters whose time to try again has come.
    pub fn signal_retries(&mut self, now: Millis) {
        while let Some(&(_, place)) = self.retries.first().filter(|(at, _)| *at <= now) {
            self.retries.pop_first();
            if let Some(waiter) = &self.by_place[&place] {
                let (db, keys) = (waiter.client.db, waiter.wait.keys.clone());
                keys.args().for_each(|key| self.signal(db, key));
            }
        }
    }

    pub(super) fn due(&self) -> Millis {
        let timeout = self.deadlines.first().map_or(NEVER, |(at, _)| at.saturating_add(1));
        let retry = self.retries.first().map_or(NEVER, |(at, _)| *at);
        if self.has_ready_keys() { 0 } else { timeout.min(retry) }
    }

    #[inline]
    pub(super) fn signal(&mut self, db: usize, key: &[u8]) {
        if let Some(line) = self.lines.get_mut(db).and_then(|lines| lines.get_mut(key))
            && !std::mem::replace(&mut line.is_ready, true)
        {
            self.ready.push_back((db, key.into()));
        }
    }

    pub(super) fn signal_all(&mut self, db: usize) {
        let keys: Vec<_> =
            self.lines.get(db).into_iter().flat_map(HashMap::keys).cloned().collect();
        keys.iter().for_each(|key| self.signal(db, key));
    }

    #[inline]
    pub fn has_ready_keys(&self) -> bool {
        !self.ready.is_empty()
    }

    /// The database and key that changed first, of those whose lines have not been looked at since.
    pub fn next_ready_key(&mut self) -> Option<(usize, Box<[u8]>)> {
        let (db, key) = self.ready.pop_front()?;
        if let Some(line) = self.lines[db].get_mut(&key) {
            line.is_ready = false;
        }
        Some((db, key))
    }

    /// Lends out the first waiter behind `after` that cares for a key that now holds `held`.
    /// Give it back with `put_back`.
    pub fn next_in_line(
        &mut self,
        (db, key): (usize, &[u8]),
        held: Option<ValueType>,
        after: Place,
    ) -> Option<(Place, Box<Waiter>)> {
        let line =
            self.lines[db].get(key).filter(|line| held.is_some() || line.waking_on_delete > 0)?;
        line.places.range((Bound::Excluded(after), Bound::Unbounded)).find_map(|&place| {
            let cares =
                |it: &mut Box<Waiter>| it.wait.wakes_on_delete || held == Some(it.wait.value_type);
            let waiter = self.by_place.get_mut(&place)?.take_if(cares)?;
            waiter.wait.retry_at.map(|at| self.retries.remove(&(at, place)));
            Some((place, waiter))
        })
    }

    pub fn put_back(&mut self, place: Place, waiter: Box<Waiter>) {
        self.retries.extend(waiter.wait.retry_at.map(|at| (at, place)));
        self.by_place.insert(place, Some(waiter));
    }
}
