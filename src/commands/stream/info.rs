//! XINFO: describing streams, groups and consumers.

use super::{no_group, now, reply_each, reply_entries, reply_entry};
use crate::commands::prelude::*;
use crate::types::stream::{Consumer, ConsumerId, Group, Id, Log, Stream};

const KEY: &[KeySpec] = &[KeySpec::at(2, &[RO, Access])];

pub const COMMANDS: &[Command] = &[Command::container("xinfo", SUBCOMMANDS).doc(
    "5.0.0",
    "",
    "Describes streams, groups and consumers.",
)];

const SUBCOMMANDS: &[Command] = &[
    Command::new("consumers", Exactly(4), &[ReadOnly], consumers)
        .keys(KEY)
        .tips(&[tip::VARIES])
        .doc("5.0.0", "key group", "Describes the consumers of a group."),
    Command::new("groups", Exactly(3), &[ReadOnly], groups).keys(KEY).doc(
        "5.0.0",
        "key",
        "Describes the groups of a stream.",
    ),
    Command::new("stream", AtLeast(3), &[ReadOnly], stream).keys(KEY).doc(
        "5.0.0",
        "key [FULL [COUNT count]]",
        "Describes a stream, briefly or in full.",
    ),
    Command::help("5.0.0"),
];

/// How many entries of each list FULL shows unless told.
const DEFAULT_COUNT: usize = 10;

/// Writes the name of a map's next value.
fn field<'r>(reply: &'r mut Replies, name: &str) -> &'r mut Replies {
    reply.bulk(name);
    reply
}

/// `XINFO CONSUMERS key group`
fn consumers(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, now) = (args.bytes()?, args.bytes()?, now(cx));
    let stream = cx.db.get::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let group = stream.groups.get(name).ok_or_else(|| no_group(key, name))?;
    let since = |time| now.saturating_sub(time) as i64;
    reply_each(cx.reply, group.consumers(), |reply, (_, consumer)| {
        reply.map(4);
        field(reply, "name").bulk(consumer.name());
        field(reply, "pending").count(consumer.pending_len());
        field(reply, "idle").int(since(consumer.seen_at));
        field(reply, "inactive").int(consumer.active_at.map_or(-1, since));
    });
    Ok(())
}

/// `XINFO GROUPS key`
fn groups(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let stream = cx.db.get::<Stream>(args.bytes()?)?.ok_or(Error::NO_SUCH_KEY)?;
    reply_each(cx.reply, stream.groups.iter(), |reply, (name, group)| {
        reply.map(6);
        field(reply, "name").bulk(name);
        field(reply, "consumers").count(group.consumers().len());
        field(reply, "pending").count(group.pending_len());
        write_progress(reply, &stream.log, group);
    });
    Ok(())
}

/// `XINFO STREAM key [FULL [COUNT count]]`
fn stream(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let now = now(cx);
    let stream = cx.db.get::<Stream>(args.bytes()?)?.ok_or(Error::NO_SUCH_KEY)?;
    let (full, reply, log) = (parse_full(args)?, &mut *cx.reply, &*stream.log);
    reply.map(if full.is_some() { 15 } else { 16 });
    write_counters(reply, stream, now);
    let everything = || Id::MIN..=Id::MAX;
    if let Some(count) = full {
        reply_entries(field(reply, "entries"), log.range(everything()).take(count));
        reply_each(field(reply, "groups"), stream.groups.iter(), |reply, (name, group)| {
            reply_full_group(reply, log, name, group, count);
        });
        return Ok(());
    }
    field(reply, "groups").count(stream.groups.iter().len());
    let (first, last) = (log.range(everything()).next(), log.range_back(everything()).next());
    for (name, entry) in [("first-entry", first), ("last-entry", last)] {
        match entry {
            Some(entry) => reply_entry(field(reply, name), entry),
            None => field(reply, name).null(),
        }
    }
    Ok(())
}

/// With FULL, how many entries of each list to show.
fn parse_full(args: &mut Args<'_>) -> Result<Option<usize>> {
    match args.len() {
        0 => Ok(None),
        1 if args.flag("full") => Ok(Some(DEFAULT_COUNT)),
        3 if args.flag("full") && args.flag("count") => match args.int()? {
            0 => Ok(Some(usize::MAX)),
            count => Ok(Some(count.try_into().unwrap_or(DEFAULT_COUNT))),
        },
        _ => Err(Error::subcommand_syntax(args)),
    }
}

/// Thirteen pairs.
fn write_counters(reply: &mut Replies, Stream { log, producers, .. }: &Stream, now: u64) {
    field(reply, "length").count(log.len());
    // The index is one node over all blocks.
    field(reply, "radix-tree-keys").count(log.block_count());
    field(reply, "radix-tree-nodes").count(log.block_count() + 1);
    field(reply, "last-generated-id").bulk(log.last_id.text());
    field(reply, "max-deleted-entry-id").bulk(log.max_deleted_id.text());
    field(reply, "entries-added").int(log.added as i64);
    field(reply, "recorded-first-entry-id").bulk(log.first_id().text());
    field(reply, "idmp-duration").int(producers.retention().seconds as i64);
    field(reply, "idmp-maxsize").count(producers.retention().max_records);
    let (names, records) = producers.tracked(now);
    field(reply, "pids-tracked").count(names);
    field(reply, "iids-tracked").count(records);
    field(reply, "iids-added").int(producers.recorded as i64);
    field(reply, "iids-duplicates").int(producers.duplicates as i64);
}

/// Three pairs.
fn write_progress(reply: &mut Replies, log: &Log, group: &Group) {
    field(reply, "last-delivered-id").bulk(group.last_delivered.text());
    let entries_read = group.entries_read.map(|count| count as i64);
    for (name, count) in [("entries-read", entries_read), ("lag", group.lag(log))] {
        match count {
            Some(count) => field(reply, name).int(count),
            None => field(reply, name).null(),
        }
    }
}

fn reply_full_group(reply: &mut Replies, log: &Log, name: &[u8], group: &Group, count: usize) {
    reply.map(8);
    field(reply, "name").bulk(name);
    write_progress(reply, log, group);
    field(reply, "pel-count").count(group.pending_len());
    field(reply, "nacked-count").count(group.released_len());
    let pending = group.pending_from(Id::MIN).take(count);
    reply_each(field(reply, "pending"), pending, |reply, (id, pending)| {
        reply.array(4);
        reply.bulk(id.text());
        reply.bulk(group.owner_name(pending));
        reply.int(pending.delivered_at as i64);
        reply.int(pending.deliveries as i64);
    });
    reply_each(field(reply, "consumers"), group.consumers(), |reply, consumer| {
        reply_full_consumer(reply, group, consumer, count);
    });
}

fn reply_full_consumer(
    reply: &mut Replies,
    group: &Group,
    (owner, consumer): (ConsumerId, &Consumer),
    count: usize,
) {
    reply.map(5);
    field(reply, "name").bulk(consumer.name());
    field(reply, "seen-time").int(consumer.seen_at as i64);
    field(reply, "active-time").int(consumer.active_at.map_or(-1, |time| time as i64));
    field(reply, "pel-count").count(consumer.pending_len());
    let owned = group.owned_from(owner, Id::MIN).take(count);
    reply_each(field(reply, "pending"), owned, |reply, (id, pending)| {
        reply.array(3);
        reply.bulk(id.text());
        reply.int(pending.delivered_at as i64);
        reply.int(pending.deliveries as i64);
    });
}
