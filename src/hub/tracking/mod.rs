//! Client-side caching: tells clients when a key that they may have cached has changed.
//!
//! Reads and changes both arrive in ticket order, and what is sent goes through the outbox. So an
//! invalidation follows the reply that it cancels, and stands between replies, never inside one.

mod prefixes;
mod readers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::Outbox;
use crate::client::{Card, ClientId, Status};
use crate::resp::{Protocol, Replies, Result};
use prefixes::{PrefixMap, check_apart, prefixes_of};
use readers::Readers;

/// Bounds the pause when `tracking-table-max-keys` is lowered by a lot.
const EVICTIONS_PER_STEP: usize = 4096;

/// Which keys a client is told about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interest {
    /// Those that it has read.
    #[default]
    Reads,
    /// Those that it has read just after `CLIENT CACHING YES`.
    OptIn,
    /// Those that it has read, unless just after `CLIENT CACHING NO`.
    OptOut,
    /// All that start with one of its prefixes.
    Broadcast,
}

/// The options of `CLIENT TRACKING ON`, prefixes apart.
#[derive(Default)]
pub struct TrackingTerms {
    pub interest: Interest,
    pub ignores_own_writes: bool,
    /// The client that gets the messages instead.
    pub redirect: Option<Arc<Card>>,
}

pub struct Tracker {
    card: Arc<Card>,
    pub terms: TrackingTerms,
    prefixes: PrefixMap<()>,
    /// A message could not be sent, because the client to redirect it to has gone.
    pub is_redirect_broken: bool,
}

/// Changed keys, each with the client that changed it last.
type Changes = BTreeMap<Box<[u8]>, Option<ClientId>>;

#[derive(Default)]
pub struct Tracking {
    trackers: HashMap<ClientId, Tracker>,
    readers: Readers,
    listeners: PrefixMap<BTreeSet<ClientId>>,
    /// Gathered during a step, and sent at its end in one message for each prefix.
    unannounced: PrefixMap<Changes>,
}

impl Tracking {
    #[inline]
    pub fn count_clients(&self) -> usize {
        self.trackers.len()
    }

    pub fn count_keys(&self) -> usize {
        self.readers.count_keys()
    }

    /// The number of pairs of a key and a client that has read it.
    pub fn count_readings(&self) -> usize {
        self.readers.count_readings()
    }

    pub fn count_prefixes(&self) -> usize {
        self.listeners.len()
    }

    pub fn of(&self, client: ClientId) -> Option<&Tracker> {
        self.trackers.get(&client)
    }

    /// The id of the client that gets this one's messages: 0 for itself, -1 if it is not tracking.
    pub fn redirect_of(&self, client: ClientId) -> i64 {
        self.of(client).map_or(-1, Tracker::redirect_id)
    }

    /// Starts to track for a client, or replaces its terms and adds to its prefixes.
    pub fn start(&mut self, card: &Arc<Card>, terms: TrackingTerms, new: &[&[u8]]) -> Result<()> {
        check_apart(self.of(card.id).map_or(&PrefixMap::new(), |it| &it.prefixes), new)?;
        let mut prefixes = self.trackers.remove(&card.id).map(|it| it.prefixes).unwrap_or_default();
        let wants_every_key = terms.interest == Interest::Broadcast && new.is_empty();
        for prefix in new.iter().copied().chain(wants_every_key.then_some(&b""[..])) {
            prefixes.insert(prefix.into(), ());
            self.listeners.entry(prefix.into()).or_default().insert(card.id);
        }
        let tracker = Tracker { card: card.clone(), terms, prefixes, is_redirect_broken: false };
        self.trackers.insert(card.id, tracker);
        Ok(())
    }

    pub fn stop(&mut self, client: ClientId) {
        let Some(tracker) = self.trackers.remove(&client) else { return };
        for prefix in tracker.prefixes() {
            let listeners = self.listeners.get_mut(prefix).expect("a prefix has its listeners");
            listeners.remove(&client);
            if listeners.is_empty() {
                self.listeners.remove(prefix);
            }
        }
        // From here on no change would come to take a key out.
        if self.trackers.is_empty() {
            self.readers.clear();
            self.unannounced.clear();
        }
    }

    /// Whether a client's reads are to be remembered, given whether it has just sent
    /// `CLIENT CACHING`.
    pub fn follows_reads(&self, client: ClientId, is_exception: bool) -> bool {
        self.of(client).is_some_and(|tracker| match tracker.terms.interest {
            Interest::Reads => true,
            Interest::OptIn => is_exception,
            Interest::OptOut => !is_exception,
            Interest::Broadcast => false,
        })
    }

    pub fn remember(&mut self, key: &[u8], reader: ClientId) {
        self.readers.add(key, reader, |client| self.trackers.contains_key(client));
    }

    pub(super) fn invalidate(&mut self, outbox: &mut Outbox, key: &[u8], by: Option<ClientId>) {
        for prefix in prefixes_of(&self.listeners, key) {
            self.unannounced.entry(Arc::clone(prefix)).or_default().insert(key.into(), by);
        }
        self.tell_readers(outbox, key, by);
    }

    /// Tells every client to drop its whole cache.
    pub fn invalidate_all(&mut self, outbox: &mut Outbox) {
        self.trackers.values_mut().for_each(|tracker| tracker.send(outbox, Replies::null));
        self.readers.clear();
    }

    /// `max_keys` is 0 for no limit.
    #[inline]
    pub(super) fn is_over(&self, max_keys: usize) -> bool {
        max_keys > 0 && self.count_keys() > max_keys
    }

    pub(super) fn finish_step(&mut self, outbox: &mut Outbox, max_keys: usize) {
        while let Some((prefix, changes)) = self.unannounced.pop_first() {
            for client in self.listeners.get(&prefix).into_iter().flatten() {
                let tracker = self.trackers.get_mut(client).expect("a listener is tracking");
                let news = changes.iter().filter(|(_, by)| !tracker.ignores(**by));
                let keys: Vec<_> = news.map(|(key, _)| key).collect();
                if !keys.is_empty() {
                    tracker.send(outbox, |replies| replies.bulks(keys.iter()));
                }
            }
        }
        for _ in 0..EVICTIONS_PER_STEP {
            let victim = self.is_over(max_keys).then(|| self.readers.random_key()).flatten();
            let Some(key) = victim else { break };
            self.tell_readers(outbox, &key, None);
        }
    }

    fn tell_readers(&mut self, outbox: &mut Outbox, key: &[u8], by: Option<ClientId>) {
        for reader in self.readers.take(key) {
            if let Some(tracker) = self.trackers.get_mut(&reader)
                && tracker.terms.interest != Interest::Broadcast
                && !tracker.ignores(by)
            {
                tracker.send(outbox, |replies| replies.bulks([key].iter()));
            }
        }
    }
}

impl Tracker {
    pub fn prefixes(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.prefixes.keys().map(|prefix| &**prefix)
    }

    fn redirect_id(&self) -> i64 {
        self.terms.redirect.as_ref().map_or(0, |target| target.id as i64)
    }

    fn ignores(&self, writer: Option<ClientId>) -> bool {
        self.terms.ignores_own_writes && writer == Some(self.card.id)
    }

    /// RESP2 has no pushes, so there a message can only be redirected to a subscriber.
    fn send(&mut self, outbox: &mut Outbox, write_keys: impl FnOnce(&mut Replies)) {
        let (target, heading): (_, &[&str]) = match &self.terms.redirect {
            Some(target) if target.status().contains(Status::CLOSING) => {
                return self.report_broken_redirect(outbox);
            }
            Some(target) if target.protocol() == Protocol::Resp3 => (target, &["invalidate"]),
            Some(target) if target.status().contains(Status::SUBSCRIBED) => {
                (target, &["message", "__redis__:invalidate"])
            }
            None if self.card.protocol() == Protocol::Resp3 => (&self.card, &["invalidate"]),
            _ => return,
        };
        let replies = &mut outbox.to(target).replies;
        replies.push(heading.len() + 1);
        heading.iter().for_each(|word| replies.bulk(word));
        write_keys(replies);
    }

    fn report_broken_redirect(&mut self, outbox: &mut Outbox) {
        self.is_redirect_broken = true;
        if self.card.protocol() == Protocol::Resp3 {
            let replies = &mut outbox.to(&self.card).replies;
            replies.push(2);
            replies.bulk("tracking-redir-broken");
            replies.int(self.redirect_id());
        }
    }
}
