//! What clients share besides keys: who is blocked, paused, subscribed, caching or monitoring,
//! and what is on its way to whom.
//!
//! The hub queues for tickets as a shard does, so everything in it happens in the one order.
//! Ordinary reads and writes pass it by unless something here is observing keys.

mod bulletin;
mod channels;
mod events;
mod marks;
mod outbox;
mod tracking;
mod waiters;

use std::any::Any;
use std::sync::Arc;

pub use bulletin::{Audience, Bulletin, Excerpt};
pub use channels::{Channels, Topic};
use events::Announcer;
pub use marks::Marks;
pub use outbox::{Delivery, Outbox};
pub use tracking::{Interest, Tracker, Tracking, TrackingTerms};
pub use waiters::{Wait, Waiter, Waiters};

use crate::client::{Card, Client, Status};
use crate::config::Settings;
use crate::keyspace::{Millis, Note};
use crate::types::index::NEVER;

/// `CLIENT PAUSE`.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub until: Millis,
    pub writes_only: bool,
}

pub struct Hub {
    /// The settings in force. Only a step that holds everything may replace them.
    pub settings: Arc<Settings>,
    pub outbox: Outbox,
    pub waiters: Waiters,
    pub channels: Channels,
    /// Only a step that holds everything may add a client here or to `monitors`.
    pub tracking: Tracking,
    pub monitors: Audience,
    /// Only a step that holds everything may start a pause.
    pub pause: Option<Pause>,
    /// The clients whose next request waits for the pause to end.
    pub postponed: Vec<Arc<Card>>,
    /// `DEBUG SET-ACTIVE-EXPIRE`.
    pub active_expiry: bool,
    announcer: Announcer,
    attachments: Vec<Box<dyn Any + Send>>,
}

impl Hub {
    pub fn new(settings: Arc<Settings>, marks: Arc<Marks>) -> Self {
        Self {
            settings,
            outbox: Outbox::default(),
            waiters: Waiters::new(marks),
            channels: Channels::default(),
            tracking: Tracking::default(),
            monitors: Audience::default(),
            announcer: Announcer::default(),
            pause: None,
            postponed: Vec::new(),
            active_expiry: true,
            attachments: Vec::new(),
        }
    }

    /// Whether every turn must bring its journal here. The engine asks after each step that held
    /// everything, so only such a step may make this true.
    pub fn observes_keys(&self) -> bool {
        self.waiters.any_wakes_on_delete()
            || self.settings.notify_keyspace_events.publishes_anything()
            || self.tracking.count_clients() > 0
            || !self.monitors.is_empty()
    }

    /// Whether every turn must run as one step that holds everything. Asked as `observes_keys` is.
    pub fn wants_one_step_at_a_time(&self) -> bool {
        self.pause.is_some() || !self.monitors.is_empty()
    }

    /// Takes in something that happened to a key because of `origin`, or with no client's doing.
    pub fn observe(&mut self, note: Note<'_>, origin: Option<&Client>) {
        if note.wakes_waiters() {
            self.waiters.signal(note.db, note.key);
        }
        if note.is_change && self.tracking.count_clients() > 0 {
            // An expiry is nobody's own write, whoever came across it.
            let writer = origin.filter(|_| !note.event.is_expiry()).map(Client::id);
            self.tracking.invalidate(&mut self.outbox, note.key, writer);
        }
        let wanted = self.settings.notify_keyspace_events;
        if wanted.intersects(note.event.class) && self.channels.count_clients() > 0 {
            self.announcer.announce(note, wanted, &self.channels, &mut self.outbox);
        }
    }

    /// Puts in the outbox what has been saved up for the end of a step.
    #[inline]
    pub fn finish_step(&mut self) {
        if self.tracking.count_clients() > 0 {
            self.tracking.finish_step(&mut self.outbox, self.settings.tracking_table_max_keys);
        }
    }

    /// Takes in that a database was flushed or swapped.
    pub fn observe_replaced_database(&mut self, db: usize) {
        self.waiters.signal_all(db);
    }

    /// Drops all that is held for a client that has gone or is being reset.
    pub fn forget(&mut self, client: &mut Client) {
        self.waiters.remove(client.id());
        self.channels.forget(&client.card);
        self.tracking.stop(client.id());
        self.monitors.remove(&client.card);
        self.postponed.retain(|card| card.id != client.id());
        client.status -= Status::IN_HUB;
    }

    /// Ends any pause, and lets the clients that it held back go on.
    pub fn unpause(&mut self) {
        self.pause = None;
        for card in self.postponed.drain(..) {
            self.outbox.to(&card).unblocks = true;
        }
    }

    /// When something here will next need attention with no client's doing.
    pub fn due(&self) -> Millis {
        if self.tracking.is_over(self.settings.tracking_table_max_keys) {
            return 0;
        }
        self.waiters.due().min(self.pause.map_or(NEVER, |pause| pause.until))
    }

    /// Takes out the state that a later folder keeps here, if it has any yet.
    pub fn detach<T: Any + Send>(&mut self) -> Option<Box<T>> {
        let place = self.attachments.iter().position(|attachment| attachment.is::<T>())?;
        self.attachments.swap_remove(place).downcast().ok()
    }

    pub fn attached<T: Any + Send>(&self) -> Option<&T> {
        self.attachments.iter().find_map(|attachment| attachment.downcast_ref())
    }

    pub fn attach<T: Any + Send>(&mut self, state: Box<T>) {
        self.attachments.push(state);
    }
}
