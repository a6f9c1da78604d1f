//! Spreads a turn's requests over the stations, going by their rows.
//!
//! A client's requests go to the scatter step for as long as each needs just one shard, or can be
//! split by key. The first that needs more takes the rest of the pipeline into the joint step.

use parking_lot::Mutex;

use super::scatter::{Batch, Operation, piece_width};
use super::session::Session;
use super::turn::{Plan, Turn};
use crate::client::Client;
use crate::commands::{Command, CommandTable, Flag, Reach};
use crate::resp::Args;
use crate::types::index::HashCode;

/// A longer request runs whole, so that the slow log can see it.
const MAX_SPLIT_ARGUMENTS: usize = 1024;

struct Planner<'a> {
    plan: &'a mut Plan,
    batches: &'a mut [Mutex<Batch>],
    commands: &'a CommandTable,
    /// Where commands without keys run.
    home: usize,
}

impl Turn {
    pub(super) fn plan(&mut self, commands: &CommandTable) {
        let Self { plan, batches, sessions, chores, owner, .. } = self;
        *plan = Plan { order: std::mem::take(&mut plan.order), ..Plan::default() };
        // With one shard there is nothing to spread, and a joint step replies without a copy.
        plan.holds_everything = batches.len() == 1
            || chores.as_ref().is_some_and(|chores| chores.wake_hub || !chores.departed.is_empty());
        let mut planner = Planner { plan, batches, commands, home: *owner };
        for (number, session) in sessions.iter_mut().enumerate() {
            if planner.plan.holds_everything {
                break;
            }
            planner.scatter(number, session);
            planner.join(session);
        }
    }
}

impl Planner<'_> {
    fn scatter(&mut self, number: usize, session: &mut Session) {
        let Session { client, pipeline, next, first_joint, .. } = session;
        *first_joint = *next;
        if !client.is_plain() {
            return;
        }
        for request in &pipeline.requests[*next..] {
            let args = pipeline.args(request);
            let Some(command) = request.command.filter(|it| it.arity.allows(args.total())) else {
                return;
            };
            let operation =
                Operation::new(number, *first_joint, client.db, command.is(Flag::Write));
            if !matches!(command.reach_of(&args), Reach::Keys) {
                return;
            }
            match request.sole_hash() {
                Some(hash) => self.add(operation.on(hash)),
                None if self.place(command, &args, operation) => {}
                None => return,
            }
            client.last_command = Some(command.number);
            *first_joint += 1;
        }
    }

    /// Places a request that has no key or several. Returns false if it needs several shards at once.
    fn place(&mut self, command: &Command, args: &Args<'_>, operation: Operation) -> bool {
        if command.fold.is_some() {
            return self.split(command, args, operation);
        }
        let (count, mut first, mut is_spread) = (self.batches.len(), None, false);
        let is_well_formed = command.for_each_key(args, |key| {
            let hash = HashCode::of(key);
            is_spread |= hash.shard(count) != first.get_or_insert(hash).shard(count);
        });
        if !is_well_formed || is_spread {
            return false;
        }
        self.plan.has_unlisted_writes |= command.is(Flag::Write);
        match first {
            Some(hash) => self.add(operation.on(hash)),
            None => self.add_to(self.home, operation),
        }
        true
    }

    fn split(&mut self, command: &Command, args: &Args<'_>, operation: Operation) -> bool {
        let width = piece_width(command);
        if !(args.total() - 1).is_multiple_of(width) || args.total() > MAX_SPLIT_ARGUMENTS {
            return false;
        }
        for (position, key) in args.clone().enumerate().skip(1).step_by(width) {
            self.add(operation.on(HashCode::of(key)).piece_at(position));
        }
        true
    }

    #[inline]
    fn add(&mut self, operation: Operation) {
        self.add_to(operation.hash.shard(self.batches.len()), operation);
    }

    #[inline]
    fn add_to(&mut self, shard: usize, operation: Operation) {
        self.batches[shard].get_mut().push(operation);
        self.plan.scatters.insert(shard);
        self.plan.order.push(shard as u8);
    }

    fn join(&mut self, session: &Session) {
        let Session { client, pipeline, first_joint, .. } = session;
        if client.is_in_hub() {
            self.plan.joins.insert(self.batches.len());
        }
        for request in &pipeline.requests[*first_joint..] {
            let args = pipeline.args(request);
            if let Some(command) = request.command.filter(|it| it.arity.allows(args.total())) {
                self.require(command, &args, client);
            }
            if self.plan.holds_everything {
                return;
            }
        }
    }

    fn require(&mut self, command: &Command, args: &Args<'_>, client: &Client) {
        let count = self.batches.len();
        let mut join = |key: &[u8]| self.plan.joins.insert(HashCode::of(key).shard(count));
        // A malformed request holds everything, since its handler may read it in another way.
        self.plan.holds_everything |= !command.for_each_key(args, &mut join);
        self.plan.has_unlisted_writes |= command.is(Flag::Write);
        match command.reach_of(args) {
            Reach::Keys | Reach::Client => {}
            Reach::Hub => self.plan.joins.insert(count),
            Reach::Everything | Reach::Depends(_) => self.plan.holds_everything = true,
            Reach::Transaction => self.require_transaction(client),
        }
    }

    /// What earlier turns queued and watched. This turn's share is in the pipeline.
    fn require_transaction(&mut self, client: &Client) {
        for key in client.watching.iter().flat_map(|watching| watching.keys()) {
            self.plan.joins.insert(HashCode::of(key).shard(self.batches.len()));
        }
        for (number, args) in client.transaction.iter().flat_map(|queued| queued.commands()) {
            self.require(self.commands.all()[number], &args, client);
        }
    }
}
