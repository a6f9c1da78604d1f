//! The cards of all connected clients.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Card, ClientId, Endpoints, Status};
use crate::keyspace::Millis;

#[derive(Default)]
pub struct Registry(Mutex<Cards>);

#[derive(Default)]
struct Cards {
    by_id: BTreeMap<ClientId, Arc<Card>>,
    last_id: ClientId,
}

impl Registry {
    /// Issues a card, unless `limit` clients have one.
    pub fn admit(
        &self,
        descriptor: i32,
        endpoints: Endpoints,
        now: Millis,
        limit: usize,
    ) -> Option<Arc<Card>> {
        let mut cards = self.0.lock();
        (cards.by_id.len() < limit).then(|| {
            cards.last_id += 1;
            let card = Arc::new(Card::new(cards.last_id, descriptor, endpoints, now));
            cards.by_id.insert(card.id, Arc::clone(&card));
            card
        })
    }

    /// Whoever still has the card can tell from its status that the client has gone.
    pub fn remove(&self, id: ClientId) {
        if let Some(card) = self.0.lock().by_id.remove(&id) {
            card.set_status(Status::CLOSING);
        }
    }

    pub fn get(&self, id: ClientId) -> Option<Arc<Card>> {
        self.0.lock().by_id.get(&id).cloned()
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<Card>> {
        self.0.lock().by_id.values().cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().by_id.len()
    }
}
