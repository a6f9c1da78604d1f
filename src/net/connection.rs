//! One client's connection as a state machine. It is handed bytes and the time, and does no I/O.
//!
//! A connection keeps reading while its replies wait, since clients write a whole pipeline before
//! they read. It stops reading only while the server is the slower side.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::outgoing::Outgoing;
use crate::client::{Card, Status};
use crate::commands::CommandTable;
use crate::config::{OutputLimit, Settings};
use crate::engine::Session;
use crate::hub::{Delivery, Excerpt};
use crate::keyspace::Millis;
use crate::resp::{Replies, Span};

/// With this much input ready to run, the rest can wait in the kernel.
const ENOUGH_INPUT: usize = 1 << 20;

/// A client that lets this much pile up, in replies that dwarf their requests, has its further
/// requests wait until it reads.
const ENOUGH_OUTPUT: usize = 64 << 20;
const DWARFING: usize = 4;

/// As in Redis, no limit applies below this, so that a tiny one cannot lock the operator out.
const UNCOUNTED_OUTPUT: usize = 16 << 10;

/// Buffers larger than this are given back once the client has been quiet for a while.
const MODEST_BUFFERS: usize = 4 << 10;
const QUIET: Millis = 2000;

/// A busy client's buffers are given back too if they are large, and hold this many times more than
/// it has needed since they were last looked at.
const LARGE_BUFFERS: usize = 256 << 10;
const OVERSIZED: usize = 32;

/// Why a connection is being closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    QueryLimit,
    OutputLimit,
    Idle,
    Killed,
    /// It had nothing more to say or to hear.
    Ended,
}

pub struct Connection {
    pub card: Arc<Card>,
    /// Away while it is in a turn.
    session: Option<Box<Session>>,
    /// What has arrived since the session left.
    arrived: Vec<u8>,
    /// The session's unread input when it left.
    unread_away: usize,
    /// Its protocol is the client's, as of the last reply in it.
    queued: Replies,
    /// Away while the kernel sends from it.
    outgoing: Option<Box<Outgoing>>,
    sending: usize,
    /// The input taken up since the client last had no replies waiting.
    input_behind_output: usize,
    /// The most input and output that has waited at once since `tidy`.
    recent_need: usize,
    over_soft_limit_since: Option<Millis>,
    /// What has arrived still runs, as it would have in Redis.
    peer_finished: bool,
    cannot_send: bool,
    pub last_received: Millis,
    pub fault: Option<Fault>,
}

impl Connection {
    pub fn new(session: Box<Session>) -> Self {
        Self {
            card: Arc::clone(&session.client.card),
            queued: Replies::new(session.client.protocol),
            session: Some(session),
            arrived: Vec::new(),
            unread_away: 0,
            outgoing: Some(Box::default()),
            sending: 0,
            input_behind_output: 0,
            recent_need: 0,
            over_soft_limit_since: None,
            peer_finished: false,
            cannot_send: false,
            last_received: 0,
            fault: None,
        }
    }

    #[inline]
    pub fn receive(&mut self, bytes: &[u8], now: Millis) {
        if self.unread() + bytes.len() > Span::MAX_BUFFER / 2 {
            self.fault.get_or_insert(Fault::QueryLimit);
        }
        match &mut self.session {
            _ if self.fault.is_some() => {}
            Some(session) if session.client.status.contains(Status::CLOSING) => {}
            Some(session) => session.receive(bytes),
            None => self.arrived.extend_from_slice(bytes),
        }
        self.last_received = now;
        add(&self.card.total_bytes_in, bytes.len());
        self.card.last_active.store(now, Relaxed);
    }

    pub fn finish_receiving(&mut self) {
        self.peer_finished = true;
    }

    #[inline]
    pub fn wants_input(&self, settings: &Settings) -> bool {
        let is_behind =
            || self.unread() > ENOUGH_INPUT && (self.session.is_none() || self.has_work(settings));
        !self.peer_finished && self.fault.is_none() && !is_behind()
    }

    #[inline]
    pub fn has_work(&self, settings: &Settings) -> bool {
        self.fault.is_none()
            && self.session.as_ref().is_some_and(|session| session.has_work())
            && !self.is_held_back(settings)
    }

    /// Lends the session to a turn if it has whole requests, and returns their number too.
    #[inline]
    pub fn lend(
        &mut self,
        commands: &CommandTable,
        settings: &Settings,
    ) -> Option<(Box<Session>, usize)> {
        let session = self.session.as_mut()?;
        let unread = session.unread();
        let count = session.prepare(commands, settings.proto_max_bulk_len);
        if count == 0 {
            self.queued.append(&mut session.replies);
            return None;
        }
        self.unread_away = session.unread();
        let (taken, limit) = (unread - self.unread_away, settings.client_query_buffer_limit);
        if taken > limit && session.longest_request() > limit {
            self.fault.get_or_insert(Fault::QueryLimit);
            return None;
        }
        self.input_behind_output += taken;
        Some((self.session.take()?, count))
    }

    #[inline]
    pub fn take_back(&mut self, mut session: Box<Session>) {
        self.queued.append(&mut session.replies);
        self.queued.protocol = session.client.protocol;
        add(&self.card.total_commands, session.discard_finished());
        if !self.arrived.is_empty() {
            session.receive(&self.arrived);
            self.arrived.clear();
        }
        session.client.publish();
        self.session = Some(session);
    }

    pub fn deliver(&mut self, mut delivery: Delivery, now: Millis) {
        self.queued.append(&mut delivery.replies);
        if delivery.kills {
            self.fault.get_or_insert(Fault::Killed);
        }
        // A blocked client is in no turn, and the turn that blocked it came earlier in the mail.
        if let Some(session) = self.session.as_mut().filter(|_| delivery.unblocks) {
            session.client.status -= Status::BLOCKED;
            session.client.publish();
            self.card.last_active.store(now, Relaxed);
        }
    }

    #[inline]
    pub fn hear(&mut self, excerpt: Excerpt<'_>) {
        excerpt.copy_to(&mut self.queued);
    }

    /// What to send next, unless a send is under way. Give it back with `finish_sending`.
    #[inline]
    pub fn start_sending(&mut self) -> Option<Box<Outgoing>> {
        let outgoing = self.outgoing.as_mut().filter(|_| self.fault.is_none())?;
        if self.cannot_send {
            self.queued.clear();
        } else if outgoing.unsent() == 0 {
            outgoing.replies.append(&mut self.queued);
        }
        self.sending = outgoing.unsent();
        self.outgoing.take_if(|outgoing| outgoing.unsent() > 0)
    }

    /// `sent` is `None` if the send failed.
    #[inline]
    pub fn finish_sending(&mut self, outgoing: Box<Outgoing>, sent: Option<usize>, now: Millis) {
        self.cannot_send |= sent.is_none();
        let outgoing =
            self.outgoing.insert(if self.cannot_send { Box::default() } else { outgoing });
        self.sending = outgoing.unsent();
        if self.unsent() == 0 {
            self.input_behind_output = 0;
        }
        add(&self.card.total_bytes_out, sent.unwrap_or(0));
        self.card.last_active.store(now, Relaxed);
    }

    /// Applies the buffer limits and brings the card up to date. Returns whether `tidy` is needed.
    #[inline]
    pub fn review(&mut self, settings: &Settings, now: Millis) -> bool {
        // A pipeline that is merely ahead of the server is slowed by `wants_input` instead.
        if self.unread() > settings.client_query_buffer_limit
            && self.session.as_ref().is_some_and(|session| !session.has_work())
        {
            self.fault.get_or_insert(Fault::QueryLimit);
        }
        let (unsent, limit) = (self.unsent(), self.output_limit(settings));
        let is_over = |limit| limit > 0 && unsent >= UNCOUNTED_OUTPUT.max(limit);
        let since = is_over(limit.soft).then(|| self.over_soft_limit_since.unwrap_or(now));
        self.over_soft_limit_since = since;
        if is_over(limit.hard)
            || since.is_some_and(|since| seconds(since, now) > limit.soft_seconds)
        {
            self.fault.get_or_insert(Fault::OutputLimit);
        }
        self.recent_need = self.recent_need.max(self.unread() + unsent);
        let buffer_bytes = self.buffer_bytes();
        self.card.input_bytes.store(self.unread(), Relaxed);
        self.card.output_bytes.store(unsent, Relaxed);
        self.card.buffer_bytes.store(buffer_bytes, Relaxed);
        buffer_bytes > MODEST_BUFFERS || since.is_some() || settings.timeout > 0
    }

    /// Called about once a second while `review` asks for it. Returns whether it freed memory.
    pub fn tidy(&mut self, settings: &Settings, now: Millis) -> bool {
        let held = self.buffer_bytes();
        let last_active = self.card.last_active.load(Relaxed);
        let Some(session) = &mut self.session else { return false };
        let may_wait = session
            .client
            .status
            .intersects(Status::BLOCKED | Status::SUBSCRIBED | Status::MONITORING);
        if settings.timeout > 0 && !may_wait && seconds(last_active, now) > settings.timeout {
            self.fault.get_or_insert(Fault::Idle);
        }
        let need = std::mem::take(&mut self.recent_need);
        if now - last_active > QUIET || held > LARGE_BUFFERS.max(OVERSIZED * need) {
            session.shrink();
            self.arrived = Vec::new();
            if self.unsent() == 0 {
                (self.queued, self.outgoing) =
                    (Replies::new(self.queued.protocol), Some(Box::default()));
            }
        }
        self.buffer_bytes() < held
    }

    /// Whether nothing is left to do but to close.
    #[inline]
    pub fn is_over(&self) -> bool {
        let has_ended = |session: &Session| {
            session.client.status.contains(Status::CLOSING)
                || self.peer_finished && !session.has_work()
        };
        let is_blocked = |session: &Session| session.client.status.contains(Status::BLOCKED);
        self.fault.is_some()
            || self.session.as_deref().is_some_and(|session| {
                // A blocked client that has hung up must leave its line at once.
                has_ended(session) && (self.unsent() == 0 || is_blocked(session))
            })
    }

    /// Makes `is_over` final: nothing more is run or sent.
    pub fn abandon(&mut self) {
        self.fault.get_or_insert(Fault::Ended);
    }

    /// Whether neither a turn nor the kernel holds a part of the connection.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.session.is_some() && self.outgoing.is_some()
    }

    pub fn is_sending(&self) -> bool {
        self.outgoing.is_none()
    }

    /// Whether its session is all that there is to the connection.
    pub fn is_portable(&self) -> bool {
        self.is_whole() && self.unsent() == 0 && !self.peer_finished && !self.is_over()
    }

    pub fn into_session(self) -> Box<Session> {
        self.session.expect("the connection is whole")
    }

    #[inline]
    pub fn unsent(&self) -> usize {
        self.queued.len() + self.sending
    }

    #[inline]
    fn unread(&self) -> usize {
        self.session.as_ref().map_or(self.unread_away + self.arrived.len(), |it| it.unread())
    }

    #[inline]
    fn buffer_bytes(&self) -> usize {
        self.session.as_ref().map_or(0, |session| session.buffer_bytes())
            + self.outgoing.as_ref().map_or(self.sending, |outgoing| outgoing.replies.capacity())
            + self.arrived.capacity()
            + self.queued.capacity()
    }

    #[inline]
    fn output_limit(&self, settings: &Settings) -> OutputLimit {
        let limits = &settings.client_output_buffer_limit;
        if self.card.status().contains(Status::SUBSCRIBED) { limits.pubsub } else { limits.normal }
    }

    /// Holding back must not be what drives a client past its query limit, nor what keeps it from
    /// an output limit that the operator has set.
    #[inline]
    fn is_held_back(&self, settings: &Settings) -> bool {
        self.unsent() > ENOUGH_OUTPUT + DWARFING * self.input_behind_output
            && self.unread() < settings.client_query_buffer_limit / 2
            && self.output_limit(settings) == OutputLimit::default()
    }
}

/// The connection's core is the only writer.
#[inline]
fn add(counter: &AtomicU64, amount: usize) {
    counter.store(counter.load(Relaxed) + amount as u64, Relaxed);
}

fn seconds(from: Millis, to: Millis) -> u64 {
    ((to - from) / 1000).max(0) as u64
}
