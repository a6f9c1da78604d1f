//! The joint step: the rest of each pipeline, run in turn over all the stations that it needs.

use std::cell::RefCell;

use super::lookahead::Lookahead;
use super::session::Session;
use super::turn::{Scratch, Terms, Turn};
use crate::commands::stats::CoreStats;
use crate::commands::{Caller, Context, Nesting, Served, Server, blocking, serve};
use crate::hub::Hub;
use crate::keyspace::Db;
use crate::resp::{Error, Replies};
use crate::types::index::HashCode;

/// Further keys of one request would be evicted from the cache before their use.
const MAX_KEYS_AHEAD: usize = 256;

pub type Sessions = Vec<Box<Session>>;

pub struct JointStep<'a> {
    pub server: &'a Server,
    pub stats: &'a CoreStats,
    pub hub: Option<&'a mut Hub>,
    /// The error for commands that cannot run, if the step holds nothing because a script does.
    pub busy: Option<&'a Error>,
    /// Serves the network during a long command. It is handed the turn's other sessions, so that
    /// they need not wait for that command either.
    pub stay_responsive: &'a dyn Fn(&Error, Sessions),
}

impl JointStep<'_> {
    pub fn run(&mut self, turn: &mut Turn) {
        let Turn { sessions, scratch, terms, .. } = turn;
        let scratch = scratch.get_mut();
        let has_waiters = self.hub.as_ref().is_some_and(|hub| !hub.waiters.is_empty());
        scratch.journal.enabled = self.hub.is_some() && (terms.is_observed || has_waiters);
        list_upcoming_keys(sessions, scratch);
        sessions.reverse();
        let served = RefCell::new(Vec::with_capacity(sessions.len()));
        let waiting = RefCell::new(std::mem::take(sessions));
        let host = self.stay_responsive;
        let stay_responsive = |busy: &Error| {
            host(busy, [served.take(), waiting.take()].into_iter().flatten().collect())
        };
        let mut ahead = Ahead::default();
        while let Some(mut session) = { waiting.borrow_mut().pop() } {
            self.run_session(&mut session, (terms, scratch), &mut ahead, &stay_responsive);
            served.borrow_mut().push(session);
        }
        *sessions = served.into_inner();
    }

    fn run_session(
        &mut self,
        session: &mut Session,
        (terms, scratch): (&mut Terms, &mut Scratch),
        ahead: &mut Ahead,
        stay_responsive: &dyn Fn(&Error),
    ) {
        let Session { client, replies, pipeline, next, first_joint, .. } = session;
        let Scratch { shards, journal, upcoming_keys, key_ends } = scratch;
        let requests = &pipeline.requests[*first_joint..];
        let key_ends = &key_ends[ahead.requests..][..requests.len()];
        ahead.requests += requests.len();
        replies.protocol = client.protocol;
        let mut cx = Context {
            db: Db::new(shards, 0, self.server.shard_count, journal, terms.now),
            reply: replies,
            settings: &terms.settings,
            server: self.server,
            stats: self.stats,
            caller: Caller::Exclusive(client),
            hub: self.hub.as_deref_mut(),
            nesting: Nesting::Direct,
            wait: None,
            stay_responsive,
        };
        cx.db.owns_clock = terms.is_exclusive;
        for (request, &key_end) in requests.iter().zip(key_ends) {
            ahead.keys.advance(&cx.db, upcoming_keys, key_end as usize, |key| *key);
            let args = pipeline.args(request);
            cx.db.hashed = pipeline.sole_key(request);
            let served = serve(&mut cx, request.command, &args, self.busy);
            *next += usize::from(served != Served::Postponed);
            if served != Served::Done {
                break;
            }
        }
        // Later commands of this step, such as CLIENT LIST, may look at the card.
        cx.client().publish();
        terms.now = cx.db.now;
    }

    /// Does what has fallen due in the hub. The step holds everything.
    pub fn run_chores(&mut self, turn: &mut Turn) {
        let Turn { chores: Some(chores), scratch, terms, .. } = turn else { return };
        let Some(hub) = self.hub.as_deref_mut() else { return };
        chores.departed.drain(..).for_each(|mut client| hub.forget(&mut client));
        if hub.pause.is_some_and(|pause| pause.until <= terms.now) {
            hub.unpause();
        }
        hub.waiters.signal_retries(terms.now);
        while let Some(waiter) = hub.waiters.remove_overdue(terms.now) {
            blocking::give_up(hub, self.stats, &waiter, None);
        }
        let scratch = scratch.get_mut();
        scratch.journal.enabled = true;
        blocking::serve_ready_keys(&mut Context {
            db: Db::new(
                &mut scratch.shards,
                0,
                self.server.shard_count,
                &mut scratch.journal,
                terms.now,
            ),
            reply: &mut Replies::default(),
            settings: &terms.settings,
            server: self.server,
            stats: self.stats,
            caller: Caller::Server,
            hub: Some(hub),
            nesting: Nesting::Direct,
            wait: None,
            stay_responsive: &|_| {},
        });
    }
}

/// How far the step has got in its lists of keys and requests.
#[derive(Default)]
struct Ahead {
    keys: Lookahead,
    requests: usize,
}

fn list_upcoming_keys(sessions: &[Box<Session>], scratch: &mut Scratch) {
    let Scratch { upcoming_keys: keys, key_ends, .. } = scratch;
    keys.clear();
    key_ends.clear();
    for Session { client, pipeline, first_joint, .. } in sessions.iter().map(|it| &**it) {
        for request in &pipeline.requests[*first_joint..] {
            if let Some(hash) = request.sole_hash() {
                keys.push((client.db, hash));
            } else if let Some(command) = request.command
                && pipeline.spans(request).len() <= MAX_KEYS_AHEAD
            {
                command.for_each_key(&pipeline.args(request), |key| {
                    keys.push((client.db, HashCode::of(key)))
                });
            }
            key_ends.push(keys.len() as u32);
        }
    }
}
