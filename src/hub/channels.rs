//! Who is subscribed to what, and the messages that they get.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use super::{Audience, Outbox};
use crate::client::{Card, ClientId};
use crate::resp::glob;

/// From this size on, every subscriber is sent the one copy of a message.
const WORTH_SHARING: usize = 4 << 10;

/// What a name stands for. Each kind has names of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Channel,
    Pattern,
    ShardChannel,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::ShardChannel];
}

/// The arrays are by `Topic`. No audience is empty, and no client has nothing but empty sets.
#[derive(Default)]
pub struct Channels {
    audiences: [HashMap<Arc<[u8]>, Audience>; 3],
    by_client: HashMap<ClientId, [BTreeSet<Arc<[u8]>>; 3]>,
}

impl Channels {
    pub fn subscribe(&mut self, card: &Arc<Card>, topic: Topic, name: &[u8]) {
        let audiences = &mut self.audiences[topic as usize];
        let name = audiences.get_key_value(name).map_or_else(|| name.into(), |it| Arc::clone(it.0));
        if self.by_client.entry(card.id).or_default()[topic as usize].insert(Arc::clone(&name)) {
            audiences.entry(name).or_default().insert(card);
        }
    }

    pub fn unsubscribe(&mut self, card: &Card, topic: Topic, name: &[u8]) {
        let Some(names) = self.by_client.get_mut(&card.id) else { return };
        if !names[topic as usize].remove(name) {
            return;
        }
        if names.iter().all(BTreeSet::is_empty) {
            self.by_client.remove(&card.id);
        }
        leave(&mut self.audiences[topic as usize], card, name);
    }

    pub(super) fn forget(&mut self, card: &Card) {
        let names = self.by_client.remove(&card.id).unwrap_or_default();
        for (audiences, names) in self.audiences.iter_mut().zip(names) {
            names.iter().for_each(|name| leave(audiences, card, name));
        }
    }

    /// Sends a message to a channel's subscribers and to those of every pattern that matches it.
    /// Returns how many copies that makes.
    pub fn publish(
        &self,
        outbox: &mut Outbox,
        topic: Topic,
        channel: &[u8],
        message: &[u8],
    ) -> usize {
        let (shared, mut copies) = (LazyCell::new(|| Bytes::copy_from_slice(message)), 0);
        let mut send = |audience: &Audience, heading: &[&[u8]]| {
            copies += audience.len();
            outbox.broadcast(audience, |replies| {
                replies.push(heading.len() + 1);
                heading.iter().for_each(|word| replies.bulk(word));
                match message.len() {
                    ..WORTH_SHARING => replies.bulk(message),
                    _ => replies.bulk_shared(Bytes::clone(&shared)),
                }
            });
        };
        if let Some(audience) = self.audiences[topic as usize].get(channel) {
            let kind: &[u8] = if topic == Topic::ShardChannel { b"smessage" } else { b"message" };
            send(audience, &[kind, channel]);
        }
        if topic == Topic::Channel {
            for (pattern, audience) in &self.audiences[Topic::Pattern as usize] {
                if glob::matches(pattern, channel) {
                    send(audience, &[b"pmessage", pattern, channel]);
                }
            }
        }
        copies
    }

    /// The names that have subscribers.
    pub fn names(&self, topic: Topic) -> impl ExactSizeIterator<Item = &[u8]> {
        self.audiences[topic as usize].keys().map(|name| &**name)
    }

    pub fn count_subscribers(&self, topic: Topic, name: &[u8]) -> usize {
        self.audiences[topic as usize].get(name).map_or(0, Audience::len)
    }

    /// The number of clients that are subscribed to anything.
    #[inline]
    pub fn count_clients(&self) -> usize {
        self.by_client.len()
    }

    pub fn has_client(&self, client: ClientId) -> bool {
        self.by_client.contains_key(&client)
    }

    pub fn names_of(&self, client: ClientId, topic: Topic) -> Vec<Arc<[u8]>> {
        let names = self.by_client.get(&client).map(|names| &names[topic as usize]);
        names.into_iter().flatten().cloned().collect()
    }

    pub fn count_of(&self, client: ClientId, topic: Topic) -> usize {
        self.by_client.get(&client).map_or(0, |names| names[topic as usize].len())
    }
}

fn leave(audiences: &mut HashMap<Arc<[u8]>, Audience>, card: &Card, name: &[u8]) {
    match audiences.get_mut(name) {
        Some(audience) if audience.len() > 1 => audience.remove(card),
        _ => _ = audiences.remove(name),
    }
    // Every message walks the table of patterns, empty places included.
    if audiences.capacity() > 8 * audiences.len() + 16 {
        audiences.shrink_to(2 * audiences.len());
    }
}
