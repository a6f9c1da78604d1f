//! A client's state between WATCH, MULTI and EXEC.

use foldhash::HashSet;

use crate::keyspace::{Db, Millis, WatchFlag};
use crate::resp::{Args, OwnedRequest};

/// The commands queued since MULTI, in one buffer.
#[derive(Default)]
pub struct Transaction {
    arguments: OwnedRequest,
    /// Each command's number in the table, and where its arguments end.
    commands: Vec<(usize, usize)>,
    /// A command could not be queued, so EXEC will run none.
    pub is_doomed: bool,
}

impl Transaction {
    pub fn push(&mut self, command: usize, args: Args<'_>) {
        args.for_each(|argument| self.arguments.push(argument));
        self.commands.push((command, self.arguments.args().total()));
    }

    pub fn commands(&self) -> impl Iterator<Item = (usize, Args<'_>)> + Clone {
        self.commands.iter().scan(0, |start, &(command, end)| {
            Some((command, self.arguments.slice(std::mem::replace(start, end)..end)))
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.commands.len()
    }

    pub fn byte_len(&self) -> usize {
        self.arguments.byte_len() + self.commands.len() * size_of::<(usize, usize)>()
    }
}

/// The keys watched since the last EXEC. Dropping this unwatches them.
#[derive(Default)]
pub struct Watching {
    flag: WatchFlag,
    keys: HashSet<(usize, Box<[u8]>)>,
    /// A key that expires has changed, even if nothing has come to remove it yet.
    earliest_deadline: Option<Millis>,
}

impl Watching {
    pub fn add(&mut self, db: &mut Db<'_>, key: &[u8]) {
        if self.keys.insert((db.selected, key.into())) {
            let deadline = db.watch(key, &self.flag);
            self.earliest_deadline = self.earliest_deadline.into_iter().chain(deadline).min();
        }
    }

    pub fn has_changed(&self, now: Millis) -> bool {
        self.flag.is_raised() || self.earliest_deadline.is_some_and(|deadline| deadline < now)
    }

    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.iter().map(|(_, key)| &**key)
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }
}
