//! What clients share besides keys: who is blocked, who is paused, and what is on its way to whom.
//!
//! The hub queues for tickets as a shard does, so everything in it happens in the one order.
//! Ordinary reads and writes pass it by unless something here is observing keys.

mod marks;
mod outbox;
mod waiters;

use std::any::Any;
use std::sync::Arc;

pub use marks::Marks;
pub use outbox::{Delivery, Outbox};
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
    /// Only a step that holds everything may start a pause.
    pub pause: Option<Pause>,
    /// The clients whose next request waits for the pause to end.
    pub postponed: Vec<Arc<Card>>,
    /// `DEBUG SET-ACTIVE-EXPIRE`.
    pub active_expiry: bool,
    attachments: Vec<Box<dyn Any + Send>>,
}

impl Hub {
    pub fn new(settings: Arc<Settings>, marks: Arc<Marks>) -> Self {
        Self {
            settings,
            outbox: Outbox::default(),
            waiters: Waiters::new(marks),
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
    }

    /// Whether every turn must run as one step that holds everything. Asked as `observes_keys` is.
    pub fn wants_one_step_at_a_time(&self) -> bool {
        self.pause.is_some()
    }

    /// Takes in something that happened to a key because of `_origin`, or with no client's doing.
    pub fn observe(&mut self, note: Note<'_>, _origin: Option<&Client>) {
        if note.is_change {
            self.waiters.signal(note.db, note.key);
        }
    }

    /// Takes in that a database was flushed or swapped.
    pub fn observe_replaced_database(&mut self, db: usize) {
        self.waiters.signal_all(db);
    }

    /// Drops all that is held for a client that has gone or is being reset.
    pub fn forget(&mut self, client: &mut Client) {
        self.waiters.remove(client.id());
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
        self.waiters.due().min(self.pause.map_or(NEVER, |pause| pause.until))
    }

    /// Takes out the state that a later folder keeps here, if it has any yet.
    pub fn detach<T: Any + Send>(&mut self) -> Option<Box<T>> {
        let place = self.attachments.iter().position(|attachment| attachment.is::<T>())?;
        self.attachments.swap_remove(place).downcast().ok()
    }

    pub fn attach<T: Any + Send>(&mut self, state: Box<T>) {
        self.attachments.push(state);
    }
}
