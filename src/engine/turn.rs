//! A turn: what one core has gathered since it last looked, to be run under one ticket.

use std::sync::Arc;

use parking_lot::Mutex;

use super::order::{Job, Route};
use super::resident::Resident;
use super::scatter::Batch;
use super::session::Session;
use super::station_set::StationSet;
use crate::client::Client;
use crate::commands::Server;
use crate::config::Settings;
use crate::hub::{Hub, Marks};
use crate::keyspace::{Journal, Millis, Shard, time_after};
use crate::types::index::{HashCode, NEVER};

/// What the desk must know of the server's state to route a turn.
pub struct Rules {
    server: Arc<Server>,
    settings: Arc<Settings>,
    /// Present while any client waits for a key.
    marks: Option<Arc<Marks>>,
    one_step_at_a_time: bool,
    observes_keys: bool,
    expires_keys: bool,
    now: Millis,
}

impl Rules {
    pub(super) fn of(server: &Arc<Server>, hub: &Hub, marks: &Arc<Marks>, now: Millis) -> Self {
        Self {
            server: Arc::clone(server),
            settings: Arc::clone(&hub.settings),
            marks: (!hub.waiters.is_empty()).then(|| Arc::clone(marks)),
            one_step_at_a_time: hub.wants_one_step_at_a_time()
                || server.times_every_command(&hub.settings),
            observes_keys: hub.observes_keys(),
            expires_keys: hub.active_expiry && hub.pause.is_none(),
            now,
        }
    }
}

/// Work that no client asked for.
#[derive(Default)]
pub(super) struct Chores {
    /// The shards that may hold expired keys.
    pub sweep: StationSet,
    /// A timeout or the end of a pause has come.
    pub wake_hub: bool,
    /// Clients that have gone, and that the hub must forget.
    pub departed: Vec<Client>,
}

/// How the turn's requests are spread over the stations.
#[derive(Default)]
pub(super) struct Plan {
    /// The shard of each operation of the scatter step, in the order of their requests.
    pub order: Vec<u8>,
    pub scatters: StationSet,
    pub joins: StationSet,
    /// Run it all as one joint step, which is always right.
    pub holds_everything: bool,
    /// Some write's keys are not all among the hashes in the batches.
    pub has_unlisted_writes: bool,
}

/// Turns are used again and again, so that they allocate only while they grow.
pub struct Turn {
    pub sessions: Vec<Box<Session>>,
    /// When a station that the turn visited will next have chores.
    pub due: Millis,
    pub(super) owner: usize,
    pub(super) chores: Option<Chores>,
    pub(super) plan: Plan,
    /// By shard. Only that shard's holder takes the lock.
    pub(super) batches: Box<[Mutex<Batch>]>,
    pub(super) terms: Terms,
    /// Never locked: it only lets the turn be shared although shards cannot be.
    pub(super) scratch: Mutex<Scratch>,
}

/// What a turn learns with its ticket.
pub(super) struct Terms {
    pub now: Millis,
    pub settings: Arc<Settings>,
    pub is_observed: bool,
    /// No later ticket is issued until the turn ends.
    pub is_exclusive: bool,
    pub expires_keys: bool,
}

/// Room for the joint step.
pub(super) struct Scratch {
    /// By number; empty but during the step.
    pub shards: Box<[Option<Box<Shard>>]>,
    pub journal: Journal,
    pub upcoming_keys: Vec<(usize, HashCode)>,
    /// For each request, where its keys end in `upcoming_keys`.
    pub key_ends: Vec<u32>,
}

impl Turn {
    pub(super) fn new(owner: usize, shard_count: usize, settings: Arc<Settings>) -> Self {
        Self {
            sessions: Vec::new(),
            due: NEVER,
            owner,
            chores: None,
            plan: Plan::default(),
            batches: (0..shard_count).map(|_| Mutex::default()).collect(),
            terms: Terms {
                now: 0,
                settings,
                is_observed: false,
                is_exclusive: false,
                expires_keys: true,
            },
            scratch: Mutex::new(Scratch {
                shards: (0..shard_count).map(|_| None).collect(),
                journal: Journal::default(),
                upcoming_keys: Vec::new(),
                key_ends: Vec::new(),
            }),
        }
    }

    pub fn is_for_chores(&self) -> bool {
        self.chores.is_some()
    }

    pub(super) fn hub_station(&self) -> usize {
        self.batches.len()
    }

    /// Drops the scatter step, leaving every request to the joint one.
    pub(super) fn unplan(&mut self) {
        self.plan.order.clear();
        let shard_count = self.batches.len();
        for shard in std::mem::take(&mut self.plan.scatters) {
            self.batches[shard].get_mut().clear(shard_count);
        }
        self.sessions.iter_mut().for_each(|session| session.first_joint = session.next);
    }

    fn may_wake_a_waiter(&mut self, marks: &Marks) -> bool {
        let mut scatters = self.plan.scatters;
        self.plan.has_unlisted_writes
            || scatters
                .any(|it| self.batches[it].get_mut().written().any(|key| marks.may_hold(key)))
    }
}

impl Job for Box<Turn> {
    type Resident = Resident;
    type Rules = Rules;

    fn owner(&self) -> usize {
        self.owner
    }

    fn admit(&mut self, rules: &mut Rules) -> Route {
        rules.now = time_after(rules.now);
        let terms = &mut self.terms;
        (terms.now, terms.is_observed) = (rules.now, rules.observes_keys);
        terms.expires_keys = rules.expires_keys;
        if !Arc::ptr_eq(&terms.settings, &rules.settings) {
            terms.settings = Arc::clone(&rules.settings);
        }
        if self.plan.holds_everything
            || rules.one_step_at_a_time
            || rules.server.is_out_of_room()
            || rules.marks.as_ref().is_some_and(|marks| self.may_wake_a_waiter(marks))
        {
            self.unplan();
            self.plan.holds_everything = true;
            self.plan.joins = StationSet::below(self.hub_station() + 1);
        } else if rules.observes_keys {
            let hub = self.hub_station();
            self.plan.joins.insert(hub);
        }
        self.terms.is_exclusive = self.plan.holds_everything;
        let (mut visits, joins) = (self.plan.scatters, self.plan.joins);
        visits.extend(joins);
        visits.extend(self.chores.as_ref().map(|chores| chores.sweep).unwrap_or_default());
        Route { visits, joins, is_exclusive: self.plan.holds_everything }
    }
}
