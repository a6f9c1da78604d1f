//! Runs requests from many cores as if on one thread. Nothing here knows of sockets.
//!
//! ```text
//!            plan                ticket               scatter step          joint step
//! sessions ─▶ turn ─▶ desk ─▶ ring of each ─▶ each shard runs its batch ─▶ last to arrive ─┐
//!                             station used                                 runs the rest   │
//! sessions ◀─ replies, gathered in order ◀─ mailbox of the turn's own core ◀───────────────┘
//! ```

mod joint;
mod lookahead;
mod mailbox;
mod order;
mod plan;
mod resident;
mod scatter;
mod session;
mod station_set;
mod turn;
mod worker;

/// What the model checker replaces.
mod sync {
    pub use std::sync::Mutex;

    #[inline]
    pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
        mutex.lock().expect("a panic ends the process")
    }
}

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use rustix::event::{EventfdFlags, eventfd};

pub use joint::Sessions;
use mailbox::Mailbox;
use order::Order;
use resident::{Resident, ShardResident};
pub use session::Session;
use station_set::StationSet;
pub use turn::Turn;
use turn::{Chores, Rules};
use worker::Worker;

use crate::client::Client;
use crate::commands::Server;
use crate::commands::stats::Traffic;
use crate::config::Settings;
use crate::hub::{Bulletin, Delivery, Hub, Marks, Outbox};
use crate::keyspace::Millis;
use crate::types::index::NEVER;

/// How many turns of requests a core may have unfinished, besides one of chores.
pub const MAX_TURNS_PER_CORE: usize = 4;

/// Publishing costs a core much less than delivering does, so no turn of requests starts while this
/// many bytes of messages wait for their subscribers' cores.
const MAX_UNDELIVERED: usize = 16 << 20;

pub enum Mail {
    /// One of this core's turns has run. Its replies may still need to be gathered.
    Finished(Box<Turn>),
    /// Sessions that come back ahead of their turn, which a long script is holding up.
    Sessions(Sessions),
    Deliveries(Vec<Delivery>),
    /// Messages of which some are for this core's clients. Give it to `Engine::retire` when read.
    Bulletin(Arc<Bulletin>),
    /// `Engine::is_congested` may no longer hold.
    Relief,
    /// Stations have work that nobody is doing: call `Engine::help`.
    Help,
    /// A connection for this core to take on.
    Adopt(OwnedFd, Box<Session>),
    /// Move this share of the connections to these cores, in turn.
    Shed {
        to: Range<usize>,
        share: f64,
    },
    Settings(Arc<Settings>),
    Stop,
}

struct CoreAddress {
    mailbox: Mailbox<Mail>,
    /// An eventfd, written when mail comes for a sleeping core.
    bell: OwnedFd,
}

pub struct Engine {
    pub server: Arc<Server>,
    first_settings: Arc<Settings>,
    order: Order<Box<Turn>>,
    marks: Arc<Marks>,
    cores: Box<[CachePadded<CoreAddress>]>,
    /// Held while mail for clients is addressed and posted, and while a connection changes core.
    addressing: parking_lot::Mutex<()>,
    /// The volume of the bulletins that some core has yet to read.
    undelivered: CachePadded<AtomicUsize>,
    /// When each station will next have chores. Whichever core learns of such a time sets its
    /// alarm for it, so a core with no clients never wakes.
    due: Box<[CachePadded<AtomicI64>]>,
}

impl Engine {
    /// An engine with as many cores as the server has shards.
    pub fn new(server: Arc<Server>, settings: Arc<Settings>) -> io::Result<Self> {
        let (count, marks) = (server.shard_count, Arc::<Marks>::default());
        let hub = Box::new(Hub::new(Arc::clone(&settings), Arc::clone(&marks)));
        let rules = Rules::of(&server, &hub, &marks, 0);
        let shards = (0..count).map(|_| Resident::Shard(ShardResident::new(settings.databases)));
        let residents = shards.chain([Resident::Hub(hub)]).collect();
        // Enough for a core's own turn and about three of others'.
        let patience = 4 * (count + 1);
        let address = |_| {
            let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
            Ok(CachePadded::new(CoreAddress { mailbox: Mailbox::default(), bell }))
        };
        Ok(Self {
            order: Order::new(residents, rules, count * (MAX_TURNS_PER_CORE + 1), patience),
            cores: (0..count).map(address).collect::<io::Result<_>>()?,
            due: (0..=count).map(|_| AtomicI64::new(NEVER).into()).collect(),
            first_settings: settings,
            addressing: ().into(),
            undelivered: CachePadded::default(),
            marks,
            server,
        })
    }

    /// The settings at start-up. Later ones come by mail.
    pub fn first_settings(&self) -> Arc<Settings> {
        Arc::clone(&self.first_settings)
    }

    pub fn new_turn(&self, core: usize) -> Box<Turn> {
        Box::new(Turn::new(core, self.cores.len(), self.first_settings()))
    }

    /// Starts a turn, which comes back as mail. If this thread has to run a long script meanwhile,
    /// it calls `pump` now and then for one round of its loop.
    pub fn submit(&self, mut turn: Box<Turn>, pump: &mut dyn FnMut()) {
        turn.due = NEVER;
        turn.plan(&self.server.commands);
        let core = turn.owner;
        self.server.stats.cores[core].count(Traffic::Turns, 1);
        self.order.submit(turn, &mut Worker { engine: self, core, pump: RefCell::new(pump) });
    }

    pub fn help(&self, core: usize, pump: &mut dyn FnMut()) {
        self.order.help(&mut Worker { engine: self, core, pump: RefCell::new(pump) });
    }

    /// Fills a turn with the chores that are due, and returns when the remaining ones will be.
    pub fn claim_chores(&self, turn: &mut Turn, now: Millis, departed: Vec<Client>) -> Millis {
        let (mut chores, mut later) = (Chores { departed, ..Chores::default() }, NEVER);
        for (station, due) in self.due.iter().enumerate() {
            // The turn's visit sets the time anew. Until then other cores leave the station be.
            match due.fetch_update(Relaxed, Relaxed, |due| (due <= now).then_some(NEVER)) {
                Ok(_) if station == turn.hub_station() => chores.wake_hub = true,
                Ok(_) => chores.sweep.insert(station),
                Err(due) => later = later.min(due),
            }
        }
        turn.chores = Some(chores);
        later
    }

    pub fn post(&self, core: usize, mail: Mail) {
        let CoreAddress { mailbox, bell } = &*self.cores[core];
        if mailbox.post(mail) {
            rustix::io::write(bell, &1u64.to_ne_bytes()).expect("an eventfd counts this far");
        }
    }

    pub fn broadcast(&self, mail: impl Fn() -> Mail) {
        (0..self.cores.len()).for_each(|core| self.post(core, mail()));
    }

    /// Sends what the hub has for clients to the cores that have their connections.
    fn dispatch(&self, outbox: &mut Outbox) {
        let bulletin = outbox.take_bulletin().map(Arc::new);
        if bulletin.is_none() && !outbox.has_deliveries() {
            return;
        }
        let _addressing = self.addressing.lock();
        let mut sacks: Vec<Vec<Delivery>> = self.cores.iter().map(|_| Vec::new()).collect();
        outbox.drain().for_each(|delivery| sacks[delivery.card.core.load(Relaxed)].push(delivery));
        let sacks = sacks.into_iter().enumerate().filter(|(_, sack)| !sack.is_empty());
        sacks.for_each(|(core, sack)| self.post(core, Mail::Deliveries(sack)));
        if let Some(bulletin) = bulletin {
            self.undelivered.fetch_add(bulletin.volume, Relaxed);
            let mut readers = StationSet::default();
            bulletin.excerpts().for_each(|(card, _)| readers.insert(card.core.load(Relaxed)));
            readers.for_each(|core| self.post(core, Mail::Bulletin(Arc::clone(&bulletin))));
            self.retire(bulletin);
        }
    }

    /// Takes back one reference to a bulletin. With the last, it has been delivered.
    pub fn retire(&self, bulletin: Arc<Bulletin>) {
        let Some(Bulletin { volume, .. }) = Arc::into_inner(bulletin) else { return };
        let before = self.undelivered.fetch_sub(volume, Relaxed);
        if (before - volume..before).contains(&MAX_UNDELIVERED) {
            self.broadcast(|| Mail::Relief);
        }
    }

    /// Whether requests must wait for messages to be delivered. Mail tells when that has passed.
    #[inline]
    pub fn is_congested(&self) -> bool {
        self.undelivered.load(Relaxed) > MAX_UNDELIVERED
    }

    /// Posts a connection to another core. It is handed back if anything from the hub is waiting in
    /// its present core's mailbox, since that would go astray.
    pub fn relocate(
        &self,
        to: usize,
        socket: OwnedFd,
        session: Box<Session>,
    ) -> Option<(OwnedFd, Box<Session>)> {
        let (_addressing, core) = (self.addressing.lock(), &session.client.card.core);
        let is_from_hub = |mail: &Mail| matches!(mail, Mail::Deliveries(_) | Mail::Bulletin(_));
        if core.load(Relaxed) == to || self.cores[core.load(Relaxed)].mailbox.holds(is_from_hub) {
            return Some((socket, session));
        }
        core.store(to, Relaxed);
        self.post(to, Mail::Adopt(socket, session));
        None
    }

    /// Exchanges the empty `tray` for the core's mail.
    pub fn collect(&self, core: usize, tray: &mut Vec<Mail>) {
        self.cores[core].mailbox.collect(tray);
    }

    /// Returns whether the core may sleep until its bell is written. It must then `collect`.
    pub fn try_to_sleep(&self, core: usize) -> bool {
        self.cores[core].mailbox.try_to_sleep()
    }

    pub fn bell(&self, core: usize) -> BorrowedFd<'_> {
        self.cores[core].bell.as_fd()
    }

    #[inline]
    fn publish_due(&self, station: usize, due: Millis) -> Millis {
        // It seldom changes, and a mere read leaves the cache line shared.
        if self.due[station].load(Relaxed) != due {
            self.due[station].store(due, Relaxed);
        }
        due
    }
}
