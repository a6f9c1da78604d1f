//! What a step has for clients other than the one it is serving. The engine delivers it when the
//! step ends, after the replies of the step's own turn.

use std::sync::Arc;

use foldhash::HashMap;

use crate::client::{Card, ClientId};
use crate::resp::Replies;

pub struct Delivery {
    pub card: Arc<Card>,
    pub replies: Replies,
    /// The client is no longer blocked, and goes on with its requests.
    pub unblocks: bool,
    /// The connection is to be closed at once.
    pub kills: bool,
}

#[derive(Default)]
pub struct Outbox(HashMap<ClientId, Delivery>);

impl Outbox {
    /// What is on its way to a client, with the writer set to that client's protocol.
    #[inline]
    pub fn to(&mut self, card: &Arc<Card>) -> &mut Delivery {
        let delivery = self.0.entry(card.id).or_insert_with(|| Delivery {
            card: Arc::clone(card),
            replies: Replies::default(),
            unblocks: false,
            kills: false,
        });
        delivery.replies.protocol = card.protocol();
        delivery
    }

    /// Moves what is waiting for a client that is being served into its replies, in their order.
    #[inline]
    pub fn collect(&mut self, client: ClientId, replies: &mut Replies) {
        if !self.0.is_empty()
            && let Some(delivery) = self.0.get_mut(&client)
        {
            replies.append(&mut delivery.replies);
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Delivery> {
        // A table that once held a wide broadcast would cost its whole size at every later drain.
        self.0.shrink_to(4 * self.0.len() + 16);
        self.0.drain().map(|(_, delivery)| delivery)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
