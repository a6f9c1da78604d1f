//! One command's entry in COMMAND INFO.

use super::{those_true, write_names};
use crate::admin::write_map;
use crate::commands::prelude::*;
use crate::commands::{Begin, Find, KeyFlags};

pub fn write(reply: &mut Replies, command: &Command) {
    reply.array(10);
    reply.bulk(command.name);
    reply.int(match command.arity {
        Exactly(count) => count as i64,
        AtLeast(count) => -(count as i64),
    });
    let (range, is_movable) = KeyRange::of(command.key_specs);
    write_names(reply, flags(command, is_movable));
    for number in [range.first, range.last, range.step] {
        reply.int(number);
    }
    write_names(reply, categories(command).map(|name| format!("@{name}")));
    reply.set(command.tips.len());
    command.tips.iter().for_each(|tip| reply.bulk(tip));
    reply.set(command.key_specs.len());
    command.key_specs.iter().for_each(|spec| write_key_spec(reply, spec));
    match command.subcommands.len() {
        0 => reply.set(0),
        count => reply.array(count),
    }
    command.subcommands.iter().for_each(|subcommand| write(reply, subcommand));
}

/// The older way to tell where keys are. A negative `last` counts from the end.
#[derive(Clone, Copy, Default)]
struct KeyRange {
    first: i64,
    last: i64,
    step: i64,
}

impl KeyRange {
    /// The range that covers the most specifications, and whether it misses any keys.
    fn of(specs: &[KeySpec]) -> (Self, bool) {
        let (mut whole, mut is_movable) = (None::<Self>, false);
        for spec in specs {
            is_movable |= spec.flags.has(Incomplete);
            match (&mut whole, Self::of_one(spec)) {
                (None, Some(range)) => whole = Some(range),
                (Some(whole), Some(next)) if next.first == whole.last + 1 && next.step == 1 => {
                    whole.last = next.last;
                }
                _ => is_movable = true,
            }
        }
        (whole.unwrap_or_default(), is_movable)
    }

    fn of_one(spec: &KeySpec) -> Option<Self> {
        let (Begin::Index(first), Find::Range { last, step, .. }) = (spec.begin, spec.find) else {
            return None;
        };
        let (first, last) = (first as i64, last as i64);
        Some(Self { first, last: if last < 0 { last } else { first + last }, step: step as i64 })
    }
}

fn flags(command: &Command, has_movable_keys: bool) -> impl Iterator<Item = &'static str> {
    those_true([
        ("write", command.is(Write)),
        ("readonly", command.is(ReadOnly)),
        ("denyoom", command.is(DenyOom)),
        ("admin", command.is(Admin)),
        ("pubsub", command.is(PubSub)),
        ("noscript", command.is(NoScript)),
        ("blocking", command.is(Blocking)),
        ("loading", command.is(Loading)),
        ("stale", command.is(Stale)),
        ("skip_monitor", command.is(SkipMonitor)),
        ("skip_slowlog", command.is(SkipSlowlog)),
        ("fast", command.is(Fast)),
        ("no_auth", command.is(NoAuth)),
        ("no_mandatory_keys", command.is(NoMandatoryKeys)),
        ("no_async_loading", command.is(NoAsyncLoading)),
        ("no_multi", command.is(NoMulti)),
        ("movablekeys", has_movable_keys),
        ("allow_busy", command.is(AllowBusy)),
    ])
}

/// A command's ACL categories: those in its row, and those that its flags and group imply.
pub fn categories(command: &Command) -> impl Iterator<Item = &'static str> {
    let has = |category| command.categories.contains(&category);
    let is_in = |group| command.group == group && command.subcommands.is_empty();
    // SORT and WAIT are generic commands that name another home for themselves.
    let is_about_keys = is_in(Group::Generic) && !has(Category::Set) && !has(Category::Connection);
    those_true([
        ("keyspace", has(Category::Keyspace) || is_about_keys),
        ("read", has(Category::Read) || (command.is(ReadOnly) && !is_in(Group::Scripting))),
        ("write", has(Category::Write) || command.is(Write)),
        ("set", has(Category::Set) || is_in(Group::Set)),
        ("sortedset", has(Category::SortedSet) || is_in(Group::SortedSet)),
        ("list", has(Category::List) || is_in(Group::List)),
        ("hash", is_in(Group::Hash)),
        ("string", is_in(Group::String)),
        ("bitmap", is_in(Group::Bitmap)),
        ("hyperloglog", is_in(Group::HyperLogLog)),
        ("geo", is_in(Group::Geo)),
        ("stream", is_in(Group::Stream)),
        ("pubsub", command.is(PubSub)),
        ("admin", has(Category::Admin) || command.is(Admin)),
        ("fast", command.is(Fast)),
        ("slow", !command.is(Fast)),
        ("blocking", command.is(Blocking)),
        ("dangerous", has(Category::Dangerous) || command.is(Admin)),
        ("connection", has(Category::Connection) || is_in(Group::Connection)),
        ("transaction", is_in(Group::Transactions)),
        ("scripting", is_in(Group::Scripting)),
    ])
}

pub fn write_key_flags(reply: &mut Replies, flags: KeyFlags) {
    let names = those_true([
        ("RO", flags.has(RO)),
        ("RW", flags.has(RW)),
        ("OW", flags.has(OW)),
        ("RM", flags.has(RM)),
        ("access", flags.has(Access)),
        ("update", flags.has(Update)),
        ("insert", flags.has(Insert)),
        ("delete", flags.has(Delete)),
        ("not_key", flags.has(NotKey)),
        ("incomplete", flags.has(Incomplete)),
        ("variable_flags", flags.has(VariableFlags)),
    ]);
    write_names(reply, names);
}

fn write_key_spec(reply: &mut Replies, spec: &KeySpec) {
    write_map(reply, |map| {
        write_key_flags(map.entry("flags"), spec.flags);
        let begin = map.entry("begin_search");
        match spec.begin {
            Begin::Index(index) => write_search(begin, "index", None, &[("index", index as isize)]),
            Begin::Keyword { word, from } => {
                write_search(begin, "keyword", Some(word), &[("startfrom", from as isize)]);
            }
            Begin::Unknown => write_search(begin, "unknown", None, &[]),
        }
        let find = map.entry("find_keys");
        match spec.find {
            Find::Range { last, step, limit } => {
                let terms =
                    [("lastkey", last), ("keystep", step as isize), ("limit", limit as isize)];
                write_search(find, "range", None, &terms);
            }
            Find::Counted { step } => {
                let terms = [("keynumidx", 0), ("firstkey", 1), ("keystep", step as isize)];
                write_search(find, "keynum", None, &terms);
            }
            Find::Unknown => write_search(find, "unknown", None, &[]),
        }
    });
}

fn write_search(reply: &mut Replies, kind: &str, keyword: Option<&str>, terms: &[(&str, isize)]) {
    write_map(reply, |search| {
        search.entry("type").bulk(kind);
        write_map(search.entry("spec"), |spec| {
            if let Some(keyword) = keyword {
                spec.entry("keyword").bulk(keyword.to_uppercase());
            }
            terms.iter().for_each(|&(name, number)| spec.entry(name).int(number as i64));
        });
    });
}
