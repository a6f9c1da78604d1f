//! A command described as data. Dispatch, routing and `COMMAND` all read this one row.

use super::{Context, KeySpec};
use crate::resp::{Args, Replies, Result};

/// Runs with the cursor after the command's name, and after its subcommand's. If it fails, what it
/// has replied so far is taken back.
pub type Handler = fn(&mut Context<'_>, &mut Args<'_>) -> Result<()>;

/// Whether the script that a request names says that it writes, if it says either way.
pub type DeclaresWrites = fn(&Context<'_>, &Args<'_>) -> Option<bool>;

/// The number of arguments, the name included.
#[derive(Clone, Copy, Debug)]
pub enum Arity {
    Exactly(usize),
    AtLeast(usize),
}

impl Arity {
    #[inline]
    pub fn allows(self, count: usize) -> bool {
        match self {
            Self::Exactly(wanted) => count == wanted,
            Self::AtLeast(wanted) => count >= wanted,
        }
    }
}

/// Redis's command flags, in the order in which `COMMAND INFO` lists them, and then our own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Write,
    ReadOnly,
    DenyOom,
    Admin,
    PubSub,
    NoScript,
    Blocking,
    Loading,
    Stale,
    SkipMonitor,
    SkipSlowlog,
    Fast,
    NoAuth,
    NoMandatoryKeys,
    NoAsyncLoading,
    NoMulti,
    AllowBusy,
    /// Not a write, but held back by `CLIENT PAUSE WRITE` as one.
    MayReplicate,
    /// Quick for small arguments although Redis does not call it fast, so timed only now and then.
    Brief,
    /// Runs at once between MULTI and EXEC.
    NotQueued,
    /// Allowed to a RESP2 client that is subscribed.
    WhileSubscribed,
}

/// The ACL categories that do not follow from a command's flags and group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Keyspace,
    Read,
    Write,
    Set,
    SortedSet,
    List,
    Admin,
    Dangerous,
    Connection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Generic,
    String,
    List,
    Set,
    SortedSet,
    Hash,
    PubSub,
    Transactions,
    Connection,
    Server,
    Scripting,
    HyperLogLog,
    Cluster,
    Geo,
    Stream,
    Bitmap,
}

/// What a step must hold to run a command.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// The shards of the keys in the row. `cx.client()` can be read.
    Keys,
    /// Those, and the client for writing.
    Client,
    /// Those, and the hub.
    Hub,
    /// Every shard and the hub, with no later ticket issued until it ends. For a command whose keys
    /// are not known beforehand, that may block, or that changes how others are run.
    Everything,
    /// Whatever the client's queued commands and watched keys need.
    Transaction,
    /// One of the above, going by the whole request, whose arity is right.
    Depends(fn(Args<'_>) -> Reach),
}

/// How to make one reply of those that a command gave for each of its keys alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// Each is an array of one element.
    Concatenate,
    /// Each is the integer 0 or 1.
    Sum,
    /// Each is `OK`.
    AllOk,
}

#[derive(Clone, Copy)]
pub struct Command {
    /// In lower case. The table turns a subcommand's into `container|name`.
    pub name: &'static str,
    pub arity: Arity,
    flags: u32,
    pub handler: Handler,
    pub key_specs: &'static [KeySpec],
    pub reach: Reach,
    pub fold: Option<Fold>,
    pub declares_writes: Option<DeclaresWrites>,
    pub subcommands: &'static [Command],
    pub categories: &'static [Category],
    pub tips: &'static [&'static str],
    /// The version of Redis that brought it.
    pub since: &'static str,
    /// The arguments after the name, as in `key [NX | XX] score member [score member ...]`.
    pub syntax: &'static str,
    pub summary: &'static str,
    /// Set by the table, as are the next two.
    pub group: Group,
    pub number: usize,
    /// How many arguments name the command: 2 for a subcommand.
    pub name_words: usize,
}

/// Commands of one group. Its rows stand beside their handlers, in one slice for each file.
#[derive(Clone, Copy)]
pub struct Family(pub Group, pub &'static [&'static [Command]]);

impl Command {
    /// A command that may block holds everything, unless `reach` says otherwise.
    pub const fn new(name: &'static str, arity: Arity, flags: &[Flag], handler: Handler) -> Self {
        let (mut bits, mut rest) = (0, flags);
        while let [flag, tail @ ..] = rest {
            (bits, rest) = (bits | 1 << *flag as u32, tail);
        }
        let may_block = bits & 1 << Flag::Blocking as u32 != 0;
        Self {
            name,
            arity,
            flags: bits,
            handler,
            key_specs: &[],
            reach: if may_block { Reach::Everything } else { Reach::Keys },
            fold: None,
            declares_writes: None,
            subcommands: &[],
            categories: &[],
            tips: &[],
            since: "",
            syntax: "",
            summary: "",
            group: Group::Server,
            number: 0,
            name_words: 1,
        }
    }

    /// A command such as OBJECT, which means nothing without a subcommand.
    pub const fn container(name: &'static str, subcommands: &'static [Self]) -> Self {
        Self::new(name, Arity::AtLeast(2), &[], help).subcommands(subcommands)
    }

    /// A container's HELP, which is made from its rows.
    pub const fn help(since: &'static str) -> Self {
        Self::new("help", Arity::Exactly(2), &[Flag::Loading, Flag::Stale], help).doc(
            since,
            "",
            "Lists the subcommands.",
        )
    }

    pub const fn subcommands(self, subcommands: &'static [Self]) -> Self {
        Self { subcommands, ..self }
    }

    pub const fn keys(self, key_specs: &'static [KeySpec]) -> Self {
        Self { key_specs, ..self }
    }

    pub const fn reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// Lets the engine run the command once for each key, on that key's shard. Its arguments must
    /// be just the keys, each with at most one value, and no such piece may fail.
    pub const fn split(self, fold: Fold) -> Self {
        Self { fold: Some(fold), ..self }
    }

    /// For `CLIENT PAUSE WRITE`, to which a script's own word counts for more than the row's flags.
    pub const fn writes_if(self, ask: DeclaresWrites) -> Self {
        Self { declares_writes: Some(ask), ..self }
    }

    pub const fn acl(self, categories: &'static [Category]) -> Self {
        Self { categories, ..self }
    }

    pub const fn tips(self, tips: &'static [&'static str]) -> Self {
        Self { tips, ..self }
    }

    pub const fn doc(
        self,
        since: &'static str,
        syntax: &'static str,
        summary: &'static str,
    ) -> Self {
        Self { since, syntax, summary, ..self }
    }

    #[inline]
    pub fn is(&self, flag: Flag) -> bool {
        self.flags & 1 << flag as u32 != 0
    }

    /// Whether it is a write, or is to be held back as one.
    #[inline]
    pub fn may_write(&self) -> bool {
        self.is(Flag::Write) || self.is(Flag::MayReplicate)
    }

    /// The reach of one request, which is never `Depends`.
    #[inline]
    pub fn reach_of(&self, args: &Args<'_>) -> Reach {
        if let Reach::Depends(decide) = self.reach { decide(args.at(0)) } else { self.reach }
    }

    /// The name without its container's.
    pub fn own_name(&self) -> &'static str {
        self.name.rsplit('|').next().unwrap_or(self.name)
    }
}

fn help(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if let Some(container) = args.get(0).and_then(|name| cx.server.commands.named(name)) {
        write_help(cx.reply, container.name, container.subcommands);
    }
    Ok(())
}

pub fn write_help(reply: &mut Replies, container: &str, subcommands: &[Command]) {
    let name = container.to_uppercase();
    reply.array(1 + 2 * subcommands.len());
    reply.status(format!("{name} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"));
    for row in subcommands {
        reply.status(format!("{} {}", row.own_name().to_uppercase(), row.syntax).trim_end());
        reply.status(format!("    {}", row.summary));
    }
}
