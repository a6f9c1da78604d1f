//! What a connection is to a command: its database, protocol and transaction, and the card on
//! which other threads can see it. Nothing here knows of sockets.

mod card;
mod registry;
mod transaction;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use card::{Card, ClientId, Endpoints, Labels, Status};
pub use registry::Registry;
pub use transaction::{Transaction, Watching};

use crate::resp::Protocol;

/// What `CLIENT REPLY` has asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReplyMode {
    #[default]
    On,
    Off,
    /// This command and the next get no reply.
    SkipNext,
    /// This command gets no reply.
    Skip,
}

/// Owned by the connection, and lent to the engine with its requests.
pub struct Client {
    pub card: Arc<Card>,
    pub db: usize,
    pub protocol: Protocol,
    pub reply_mode: ReplyMode,
    pub status: Status,
    pub transaction: Option<Transaction>,
    pub watching: Option<Watching>,
    /// The number in the command table of the latest command.
    pub last_command: Option<usize>,
}

impl Client {
    pub fn new(card: Arc<Card>) -> Self {
        Self {
            card,
            db: 0,
            protocol: Protocol::default(),
            reply_mode: ReplyMode::default(),
            status: Status::empty(),
            transaction: None,
            watching: None,
            last_command: None,
        }
    }

    #[inline]
    pub fn id(&self) -> ClientId {
        self.card.id
    }

    /// Whether a data command can run without looking at the client or changing it.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.transaction.is_none() && self.reply_mode == ReplyMode::On && !self.is_in_hub()
    }

    /// Whether the hub holds state for this client.
    #[inline]
    pub fn is_in_hub(&self) -> bool {
        self.status.intersects(Status::IN_HUB)
    }

    /// Copies the client's state to its card.
    #[inline]
    pub fn publish(&self) {
        let (card, mut status) = (&self.card, self.status);
        status.set(Status::RESP3, self.protocol == Protocol::Resp3);
        status.set(Status::IN_MULTI, self.transaction.is_some());
        card.set_status(status);
        card.db.store(self.db, Relaxed);
        card.last_command.store(self.last_command.unwrap_or(usize::MAX), Relaxed);
        let queued = self.transaction.as_ref().map_or((0, 0), |it| (it.len(), it.byte_len()));
        card.queued_commands.store(queued.0, Relaxed);
        card.queued_bytes.store(queued.1, Relaxed);
        card.watched_keys.store(self.watching.as_ref().map_or(0, Watching::len), Relaxed);
    }
}
