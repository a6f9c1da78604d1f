//! Listing, acknowledging and releasing a group's pending entries.

use super::{ids, no_key_or_group, now, reply_each};
use crate::commands::prelude::*;
use crate::types::stream::{Group, Id, Pending, Stream};

pub const COMMANDS: &[Command] = &[
    Command::new("xack", AtLeast(4), &[Write, Fast], xack).keys(first_key::UPDATED).doc(
        "5.0.0",
        "key group id [id ...]",
        "Takes entries off a group's pending list.",
    ),
    Command::new("xnack", AtLeast(7), &[Write, Fast], xnack).keys(first_key::UPDATED).doc(
        "8.8.0",
        "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
        "Gives pending entries back to their group, for any consumer to claim at once.",
    ),
    Command::new("xpending", AtLeast(3), &[ReadOnly], xpending)
        .keys(first_key::READ)
        .tips(&[tip::VARIES])
        .doc(
            "5.0.0",
            "key group [[IDLE min-idle-time] start end count [consumer]]",
            "Sums up or lists the pending entries of a group.",
        ),
];

/// `XACK key group id [id ...]`
fn xack(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name) = (args.bytes()?, args.bytes()?);
    let acknowledge = |group: &mut Group| -> Result<usize> {
        Ok(ids::all_exact(args.clone())?.into_iter().filter(|&id| group.acknowledge(id)).count())
    };
    let stream = cx.db.read(key).into_mut::<Stream>()?;
    let count = stream.and_then(|it| it.groups.update(name, acknowledge)).unwrap_or(Ok(0))?;
    if count > 0 {
        cx.db.revised_many(key, Event::UNANNOUNCED, count);
    }
    cx.reply.count(count);
    Ok(())
}

/// `XNACK key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]`
fn xnack(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name) = (args.bytes()?, args.bytes()?);
    let missing = || no_key_or_group(key, name, "'");
    let Stream { log, groups, .. } = cx.db.get_mut(key)?.ok_or_else(missing)?;
    let release_all = |group: &mut Group| -> Result<usize> {
        let Release { ids, recount, retry_count, force } = Release::parse(args)?;
        let released = ids.into_iter().filter_map(|id| {
            let forced = || (force && log.get(id).is_some()).then_some(0);
            let deliveries = group.pending(id).map(|it| it.deliveries).or_else(forced)?;
            group.set_pending(id, Pending::released(retry_count.unwrap_or(recount(deliveries))));
            Some(id)
        });
        Ok(released.count())
    };
    let count = groups.update(name, release_all).ok_or_else(missing)??;
    if count > 0 {
        cx.db.revised_many(key, Event::UNANNOUNCED, count);
        cx.db.wake(key);
    }
    cx.reply.count(count);
    Ok(())
}

struct Release {
    ids: Vec<Id>,
    /// What the mode makes of an entry's count of deliveries.
    recount: fn(u64) -> u64,
    retry_count: Option<u64>,
    force: bool,
}

impl Release {
    fn parse(args: &mut Args<'_>) -> Result<Self> {
        let recount: fn(u64) -> u64 = match args.keyword().ok_or(Error::SYNTAX)?.lower() {
            b"silent" => |deliveries| deliveries.saturating_sub(1),
            b"fail" => |deliveries| deliveries,
            b"fatal" => |_| Pending::MAX_DELIVERIES,
            _ => return Err(Error::fixed("ERR mode must be SILENT, FAIL, or FATAL")),
        };
        let (mut texts, mut retry_count, mut force) = (None, None, false);
        while let Some(option) = args.keyword() {
            match option.lower() {
                b"ids" if !args.is_done() => {
                    let bad_count = Error::fixed("ERR numids must be a positive integer");
                    let count = args.count_or(1, bad_count.clone())?;
                    i32::try_from(count).or(Err(bad_count))?;
                    let too_few = Error::fixed("ERR number of IDs doesn't match numids");
                    texts = Some(args.several(count).or(Err(too_few))?);
                }
                b"retrycount" if !args.is_done() => {
                    let negative = Error::fixed("ERR Invalid RETRYCOUNT value, must be >= 0");
                    retry_count = Some(args.int()?.try_into().or(Err(negative))?);
                }
                b"force" => force = true,
                _ => {
                    return Err(Error::quoting("ERR Unrecognized XNACK option '", option.raw, "'"));
                }
            }
        }
        let texts = texts.ok_or(Error::fixed("ERR syntax error, expected IDS keyword"))?;
        Ok(Self { ids: ids::all_exact(texts)?, recount, retry_count, force })
    }
}

/// `XPENDING key group [[IDLE min-idle-time] start end count [consumer]]`
fn xpending(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, now) = (args.bytes()?, args.bytes()?, now(cx));
    let query = (!args.is_done()).then(|| Query::parse(args)).transpose()?;
    let group = cx.db.get::<Stream>(key)?.and_then(|stream| stream.groups.get(name));
    let group = group.ok_or_else(|| no_key_or_group(key, name, "'"))?;
    let Some(query) = query else {
        reply_summary(cx.reply, group);
        return Ok(());
    };
    match query.consumer.map(|name| group.find_consumer(name)) {
        None => query.reply(cx.reply, group, group.pending_from(query.first), now),
        Some(Some(owner)) => {
            query.reply(cx.reply, group, group.owned_from(owner, query.first), now)
        }
        Some(None) => cx.reply.array(0),
    }
    Ok(())
}

fn reply_summary(reply: &mut Replies, group: &Group) {
    reply.array(4);
    reply.count(group.pending_len());
    reply.bulk_or_null(group.pending_from(Id::MIN).next().map(|(id, _)| id.text()));
    reply.bulk_or_null(group.last_pending_id().map(Id::text));
    if group.pending_len() == 0 {
        return reply.null_array();
    }
    let busy = group.consumers().filter(|(_, consumer)| consumer.pending_len() > 0);
    reply_each(reply, busy, |reply, (_, consumer)| {
        reply.array(2);
        reply.bulk(consumer.name());
        reply.bulk_int(consumer.pending_len());
    });
}

struct Query<'a> {
    min_idle: u64,
    first: Id,
    last: Id,
    count: usize,
    consumer: Option<&'a [u8]>,
}

impl<'a> Query<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        // Within this many, Redis ignores arguments after the consumer.
        if !(3..=6).contains(&args.len()) {
            return Err(Error::SYNTAX);
        }
        let min_idle = if args.flag("idle") { args.int()?.try_into().unwrap_or(0) } else { 0 };
        let (start, end, count) = (args.bytes()?, args.bytes()?, args.int()?);
        let (first, last) = (ids::range_start(start)?, ids::range_end(end)?);
        Ok(Self {
            min_idle,
            first,
            last,
            count: count.try_into().unwrap_or(0),
            consumer: args.next(),
        })
    }

    fn reply(
        &self,
        reply: &mut Replies,
        group: &Group,
        from_first: impl Iterator<Item = (Id, Pending)>,
        now: u64,
    ) {
        let in_range = from_first.take_while(|(id, _)| *id <= self.last);
        let idle = in_range.filter(|(_, pending)| pending.is_claimable(self.min_idle, now));
        reply_each(reply, idle.take(self.count), |reply, (id, pending)| {
            reply.array(4);
            reply.bulk(id.text());
            reply.bulk(group.owner_name(pending));
            reply.int(pending.owner.map_or(-1, |_| pending.idle(now) as i64));
            reply.count(pending.deliveries as usize);
        });
    }
}
