//! What a step has for clients other than the one it is serving. The engine delivers it when the
//! step ends, after the replies of the step's own turn.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Audience, Bulletin};
use crate::client::{Card, Client, ClientId, Status};
use crate::resp::Replies;

pub struct Delivery {
    pub card: Arc<Card>,
    pub replies: Replies,
    /// The client is no longer blocked, and goes on with its requests.
    pub unblocks: bool,
    /// The connection is to be closed at once.
    pub kills: bool,
}

/// Whatever the bulletin has for a client is newer than that client's delivery.
#[derive(Default)]
pub struct Outbox {
    deliveries: HashMap<ClientId, Delivery>,
    bulletin: Bulletin,
}

impl Outbox {
    /// What is on its way to a client, with the writer set to that client's protocol.
    #[inline]
    pub fn to(&mut self, card: &Arc<Card>) -> &mut Delivery {
        self.distribute();
        let delivery = self.deliveries.entry(card.id).or_insert_with(|| Delivery {
            card: Arc::clone(card),
            replies: Replies::default(),
            unblocks: false,
            kills: false,
        });
        delivery.replies.protocol = card.protocol();
        delivery
    }

    /// Sends subscribers or monitors a message, which `write` is asked for once in each protocol.
    #[inline]
    pub fn broadcast(&mut self, audience: &Audience, write: impl Fn(&mut Replies)) {
        self.bulletin.add(audience, write);
    }

    /// Copies the bulletin into deliveries, for when something must be put behind its messages.
    #[inline]
    pub fn distribute(&mut self) {
        if let Some(bulletin) = self.take_bulletin() {
            for (card, excerpt) in bulletin.excerpts() {
                excerpt.copy_to(&mut self.to(card).replies);
            }
        }
    }

    /// To be sent after the deliveries.
    #[inline]
    pub fn take_bulletin(&mut self) -> Option<Bulletin> {
        (!self.bulletin.is_empty()).then(|| std::mem::take(&mut self.bulletin))
    }

    /// Moves what is waiting for a client that is being served into its replies, in their order.
    #[inline]
    pub fn collect(&mut self, client: &Client, replies: &mut Replies) {
        if client.status.intersects(Status::SUBSCRIBED | Status::MONITORING) {
            self.distribute();
        }
        if self.has_deliveries()
            && let Some(delivery) = self.deliveries.get_mut(&client.id())
        {
            replies.append(&mut delivery.replies);
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Delivery> {
        // A table that once held a wide broadcast would cost its whole size at every later drain.
        self.deliveries.shrink_to(4 * self.deliveries.len() + 16);
        self.deliveries.drain().map(|(_, delivery)| delivery)
    }

    #[inline]
    pub fn has_deliveries(&self) -> bool {
        !self.deliveries.is_empty()
    }
}
