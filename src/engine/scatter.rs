//! The scatter step: each shard runs its batch of a turn, and the replies are gathered in order.

use super::lookahead::Lookahead;
use super::resident::ShardResident;
use super::session::Session;
use super::turn::Turn;
use crate::client::Status;
use crate::commands::stats::CoreStats;
use crate::commands::{Caller, Command, Context, Find, Fold, Nesting, Server, call, call_piece};
use crate::hub::Hub;
use crate::keyspace::{Db, Journal, Millis};
use crate::resp::{Args, Mark, Replies, Span};
use crate::types::index::HashCode;

/// Between them, a turn's batches keep no more room than this for replies until its next use.
const MAX_IDLE_CAPACITY: usize = 4 << 20;

/// One request, or one key's piece of it.
#[derive(Clone, Copy)]
pub struct Operation {
    pub hash: HashCode,
    db: u32,
    session: u32,
    request: u16,
    /// The position of the piece's key; 0 for a whole request.
    piece: u16,
    writes: bool,
}

impl Operation {
    #[inline]
    pub fn new(session: usize, request: usize, db: usize, writes: bool) -> Self {
        let (db, session, request) = (db as u32, session as u32, request as u16);
        Self { hash: HashCode::default(), db, session, request, piece: 0, writes }
    }

    #[inline]
    pub fn on(self, hash: HashCode) -> Self {
        Self { hash, ..self }
    }

    pub fn piece_at(self, position: usize) -> Self {
        Self { piece: position as u16, ..self }
    }
}

/// Where an operation's replies and journal notes end.
#[derive(Clone, Copy, Default)]
struct Ends {
    replies: Mark,
    notes: usize,
}

#[derive(Default)]
pub struct Batch {
    operations: Vec<Operation>,
    ends: Vec<Ends>,
    replies: Replies,
    pub journal: Journal,
    /// When the shard will next have chores.
    pub due: Option<Millis>,
    /// How many operations have been gathered, and where the last of them ended.
    gathered: (usize, Ends),
}

impl Batch {
    #[inline]
    pub fn push(&mut self, operation: Operation) {
        self.operations.push(operation);
    }

    pub fn written(&self) -> impl Iterator<Item = HashCode> {
        self.operations.iter().filter(|operation| operation.writes).map(|operation| operation.hash)
    }

    pub fn clear(&mut self, shard_count: usize) {
        self.operations.clear();
        self.ends.clear();
        self.replies.clear();
        self.journal.clear();
        self.gathered = Default::default();
        if self.replies.capacity() * shard_count > MAX_IDLE_CAPACITY {
            self.replies = Replies::default();
        }
    }

    pub(super) fn run(
        &mut self,
        turn: &Turn,
        (number, resident): (usize, &mut ShardResident),
        server: &Server,
        stats: &CoreStats,
    ) {
        let Some(first) = turn.sessions.first() else { return };
        let held = std::slice::from_mut(&mut resident.shard);
        let mut cx = Context {
            db: Db::new(held, number, server.shard_count, &mut self.journal, turn.terms.now),
            reply: &mut self.replies,
            settings: &turn.terms.settings,
            server,
            stats,
            caller: Caller::Shared(&first.client),
            hub: None,
            nesting: Nesting::Direct,
            wait: None,
            stay_responsive: &|_| {},
        };
        let mut lookahead = Lookahead::default();
        for (done, operation) in self.operations.iter().enumerate() {
            lookahead.advance(&cx.db, &self.operations, done + 1, |it| (it.db as usize, it.hash));
            run_operation(&mut cx, operation, &turn.sessions[operation.session as usize]);
            self.ends.push(Ends { replies: cx.reply.mark(), notes: cx.db.journal.mark() });
        }
    }
}

#[inline]
fn run_operation<'a>(cx: &mut Context<'a>, operation: &Operation, session: &'a Session) {
    let Session { client, pipeline, .. } = session;
    let request = &pipeline.requests[usize::from(operation.request)];
    let command = request.command.expect("only known commands are scattered");
    (cx.caller, cx.reply.protocol) = (Caller::Shared(client), client.protocol);
    (cx.db.selected, cx.db.touches) = (client.db, !client.status.contains(Status::NO_TOUCH));
    if operation.piece == 0 {
        cx.db.hashed = pipeline.sole_key(request);
        call(cx, command, &pipeline.args(request));
        return;
    }
    let (spans, key, width) =
        (pipeline.spans(request), usize::from(operation.piece), piece_width(command));
    let piece: [Span; 3] = [spans[0], spans[key], spans[key + width - 1]];
    cx.db.hashed = Some((spans[key].of(&pipeline.input), operation.hash));
    let run = if key == 1 { call } else { call_piece };
    run(cx, command, &Args::new(&pipeline.input, &piece[..=width]));
}

/// The arguments that go with each key of a command that can be split, the key included.
#[inline]
pub fn piece_width(command: &Command) -> usize {
    if let [spec] = command.key_specs
        && let Find::Range { step, .. } = spec.find
    {
        step
    } else {
        unreachable!("a command that splits has one range of keys")
    }
}

impl Turn {
    /// Hands each client its scattered replies, and the hub what happened to keys, all in the order
    /// of the requests. Does nothing the second time.
    pub fn gather(&mut self, mut hub: Option<&mut Hub>) {
        let mut sum = 0;
        for shard in self.plan.order.drain(..) {
            let batch = self.batches[usize::from(shard)].get_mut();
            let (count, start) = batch.gathered;
            let (operation, end) = (batch.operations[count], batch.ends[count]);
            batch.gathered = (count + 1, end);
            let session = &mut *self.sessions[operation.session as usize];
            session.next = usize::from(operation.request) + 1;
            if operation.piece == 0 {
                session.replies.extend_from(&batch.replies, start.replies..end.replies);
            } else {
                fold(session, &operation, (&batch.replies, start.replies..end.replies), &mut sum);
            }
            if let Some(hub) = &mut hub {
                let notes = batch.journal.between(start.notes..end.notes);
                notes.for_each(|note| hub.observe(note, Some(&session.client)));
            }
        }
        let shard_count = self.batches.len();
        let swept = self.chores.as_ref().map(|chores| chores.sweep).unwrap_or_default();
        for shard in std::mem::take(&mut self.plan.scatters).chain(swept) {
            let batch = self.batches[shard].get_mut();
            if let Some(hub) = &mut hub {
                let notes = batch.journal.between(batch.gathered.1.notes..batch.journal.mark());
                notes.for_each(|note| hub.observe(note, None));
            }
            self.due = batch.due.take().map_or(self.due, |due| due.min(self.due));
            batch.clear(shard_count);
        }
    }
}

fn fold(
    session: &mut Session,
    operation: &Operation,
    (source, marks): (&Replies, std::ops::Range<Mark>),
    sum: &mut usize,
) {
    let Session { pipeline, replies, .. } = session;
    let request = &pipeline.requests[usize::from(operation.request)];
    let command = request.command.expect("only known commands are scattered");
    let (key, total) = (usize::from(operation.piece), pipeline.spans(request).len());
    let is_last = key + piece_width(command) == total;
    match command.fold.expect("only a command with a fold is split") {
        Fold::Concatenate => {
            if key == 1 {
                replies.array(total - 1);
            }
            replies.extend_from(source, marks.start + b"*1\r\n".len()..marks.end);
        }
        Fold::Sum => {
            *sum += usize::from(source.between(marks) == b":1\r\n");
            if is_last {
                replies.count(std::mem::take(sum));
            }
        }
        Fold::AllOk if is_last => replies.ok(),
        Fold::AllOk => {}
    }
}
