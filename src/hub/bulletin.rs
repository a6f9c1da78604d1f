//! Messages for many clients at once. A step only writes each message down, once for each protocol,
//! and notes who it is for. The cores that have those clients' connections do the copying, after
//! the hub has been let go.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::client::{Card, ClientId};
use crate::resp::{Mark, Protocol, Replies};

const PROTOCOLS: [Protocol; 2] = [Protocol::Resp2, Protocol::Resp3];

/// A set of clients, of which a clone is a cheap snapshot.
#[derive(Clone, Default)]
pub struct Audience(Arc<BTreeMap<ClientId, Arc<Card>>>);

impl Audience {
    pub fn insert(&mut self, card: &Arc<Card>) {
        Arc::make_mut(&mut self.0).insert(card.id, Arc::clone(card));
    }

    pub(super) fn remove(&mut self, card: &Card) {
        Arc::make_mut(&mut self.0).remove(&card.id);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Consecutive messages for one audience, which each member gets in a single copy.
struct Run {
    audience: Audience,
    /// By protocol.
    marks: [Range<Mark>; 2],
}

pub struct Bulletin {
    /// By protocol.
    encoded: [Replies; 2],
    runs: Vec<Run>,
    /// About how many bytes its readers get between them.
    pub volume: usize,
}

/// The part of a bulletin that is for some client.
#[derive(Clone, Copy)]
pub struct Excerpt<'a>(&'a Bulletin, &'a Run);

impl Default for Bulletin {
    fn default() -> Self {
        Self { encoded: PROTOCOLS.map(Replies::new), runs: Vec::new(), volume: 0 }
    }
}

impl Bulletin {
    #[inline]
    pub(super) fn add(&mut self, audience: &Audience, write: impl Fn(&mut Replies)) {
        let len_before = self.encoded[0].len();
        let marks = self.encoded.each_mut().map(|replies| {
            let start = replies.mark();
            write(replies);
            start..replies.mark()
        });
        self.volume += (self.encoded[0].len() - len_before) * audience.len();
        match self.runs.last_mut().filter(|run| Arc::ptr_eq(&run.audience.0, &audience.0)) {
            Some(run) => run.marks.iter_mut().zip(marks).for_each(|(run, new)| run.end = new.end),
            None => self.runs.push(Run { audience: audience.clone(), marks }),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// What there is for whom, oldest first.
    pub fn excerpts(&self) -> impl Iterator<Item = (&Arc<Card>, Excerpt<'_>)> {
        self.runs.iter().flat_map(move |run| {
            run.audience.0.values().map(move |card| (card, Excerpt(self, run)))
        })
    }
}

impl Excerpt<'_> {
    /// Appends the messages, in the protocol of `replies`.
    #[inline]
    pub fn copy_to(self, replies: &mut Replies) {
        let (Self(bulletin, run), protocol) = (self, replies.protocol as usize);
        replies.extend_from(&bulletin.encoded[protocol], run.marks[protocol].clone());
    }
}
