//! Taking the lowest or highest members, at once or when there are some.

use super::{Listing, write_entry};
use crate::commands::blocking::deadline_in_seconds;
use crate::commands::multi_pop::MultiPop;
use crate::commands::prelude::*;
use crate::keyspace::ValueType;
use crate::types::sorted_set::Direction::{self, Ascending, Descending};
use crate::types::sorted_set::{Iter, SortedSet};

const POPS_KEYS_BEFORE_TIMEOUT: &[KeySpec] = &[KeySpec::range(1, -2, 1, &[RW, Access, Delete])];

pub const COMMANDS: &[Command] = &[
    Command::new("zpopmin", AtLeast(2), &[Write, Fast], |cx, args| zpop(cx, args, Ascending))
        .keys(first_key::TAKEN_FROM)
        .doc("5.0.0", "key [count]", "Takes the members with the lowest scores."),
    Command::new("zpopmax", AtLeast(2), &[Write, Fast], |cx, args| zpop(cx, args, Descending))
        .keys(first_key::TAKEN_FROM)
        .doc("5.0.0", "key [count]", "Takes the members with the highest scores."),
    Command::new("bzpopmin", AtLeast(3), &[Write, Blocking, Fast], |cx, args| {
        bzpop(cx, args, Ascending)
    })
    .keys(POPS_KEYS_BEFORE_TIMEOUT)
    .doc(
        "5.0.0",
        "key [key ...] timeout",
        "Takes the lowest member of the first sorted set that has one, or waits.",
    ),
    Command::new("bzpopmax", AtLeast(3), &[Write, Blocking, Fast], |cx, args| {
        bzpop(cx, args, Descending)
    })
    .keys(POPS_KEYS_BEFORE_TIMEOUT)
    .doc(
        "5.0.0",
        "key [key ...] timeout",
        "Takes the highest member of the first sorted set that has one, or waits.",
    ),
    Command::new("zmpop", AtLeast(4), &[Write], zmpop)
        .keys(&[KeySpec::counted(1, &[RW, Access, Delete])])
        .doc(
            "7.0.0",
            "numkeys key [key ...] <MIN | MAX> [COUNT count]",
            "Takes members from one end of the first sorted set that has any.",
        ),
    Command::new("bzmpop", AtLeast(5), &[Write, Blocking], bzmpop)
        .keys(&[KeySpec::counted(2, &[RW, Access, Delete])])
        .doc(
            "7.0.0",
            "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
            "Takes members from one end of the first sorted set that has any, or waits.",
        ),
];

/// Shows `answer` the entries that then leave the first of the keys to exist, if any does.
fn pop(
    cx: &mut Context<'_>,
    request: &MultiPop<'_, Direction>,
    answer: impl FnOnce(&[u8], Iter<'_>, &mut Replies),
) -> Result<bool> {
    for key in request.keys.clone() {
        let Some(set) = cx.db.get_mut::<SortedSet>(key)? else { continue };
        let ranks = request.side.take(0..set.len(), request.count);
        answer(key, set.range(ranks.clone()), cx.reply);
        if !ranks.is_empty() {
            set.remove_range(ranks.clone());
            let event = if request.side == Ascending { "zpopmin" } else { "zpopmax" };
            cx.db.changed_many(key, Event::zset(event), ranks.len());
        }
        return Ok(true);
    }
    Ok(false)
}

/// `ZPOPMIN key [count]` and `ZPOPMAX key [count]`
fn zpop(cx: &mut Context<'_>, args: &mut Args<'_>, side: Direction) -> Result<()> {
    let keys = args.several(1)?;
    let (count, listing) = match args.len() {
        0 => (1, Listing::Flat),
        1 => (args.count_or(0, Error::NEGATIVE)?, Listing::new(true, cx.reply)),
        _ => return Err(Error::SYNTAX),
    };
    let request = MultiPop { keys, side, count };
    if !pop(cx, &request, |_, entries, reply| listing.reply_in(side, entries, reply))? {
        cx.reply.array(0);
    }
    Ok(())
}

/// `BZPOPMIN key [key ...] timeout` and `BZPOPMAX key [key ...] timeout`
fn bzpop(cx: &mut Context<'_>, args: &mut Args<'_>, side: Direction) -> Result<()> {
    let request = MultiPop { keys: args.several(args.len() - 1)?, side, count: 1 };
    let deadline = deadline_in_seconds(args.bytes()?, cx.db.now)?;
    let popped = pop(cx, &request, |key, entries, reply| {
        reply.array(3);
        reply.bulk(key);
        entries.for_each(|entry| write_entry(entry, true, reply));
    })?;
    if !popped {
        cx.wait_to_pop(request.keys, ValueType::SortedSet, deadline);
    }
    Ok(())
}

fn parse_side(args: &mut Args<'_>) -> Result<Direction> {
    match args.keyword().ok_or(Error::SYNTAX)?.lower() {
        b"min" => Ok(Ascending),
        b"max" => Ok(Descending),
        _ => Err(Error::SYNTAX),
    }
}

fn pop_several(cx: &mut Context<'_>, request: &MultiPop<'_, Direction>) -> Result<bool> {
    pop(cx, request, |key, entries, reply| {
        reply.array(2);
        reply.bulk(key);
        Listing::Pairs.reply_in(request.side, entries, reply);
    })
}

/// `ZMPOP numkeys key [key ...] <MIN | MAX> [COUNT count]`
fn zmpop(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if !pop_several(cx, &MultiPop::parse(args, parse_side)?)? {
        cx.reply.null_array();
    }
    Ok(())
}

/// `BZMPOP timeout numkeys key [key ...] <MIN | MAX> [COUNT count]`
fn bzmpop(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (timeout, request) = (args.bytes()?, MultiPop::parse(args, parse_side)?);
    let deadline = deadline_in_seconds(timeout, cx.db.now)?;
    if !pop_several(cx, &request)? {
        cx.wait_to_pop(request.keys, ValueType::SortedSet, deadline);
    }
    Ok(())
}
