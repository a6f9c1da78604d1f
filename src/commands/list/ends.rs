//! Pushing and popping.

use super::{limit, parse_end, pop_event, push_event, reply_element, reply_elements};
use crate::commands::blocking::deadline_in_seconds;
use crate::commands::multi_pop::MultiPop;
use crate::commands::prelude::*;
use crate::keyspace::ValueType;
use crate::types::list::End::{self, Head, Tail};
use crate::types::list::List;

const POPS_ANY: &[KeySpec] = &[KeySpec::range(1, -2, 1, &[RW, Access, Delete])];

pub const COMMANDS: &[Command] = &[
    Command::new("lpush", AtLeast(3), &[Write, DenyOom, Fast], |cx, args| push(cx, args, Head))
        .keys(first_key::ADDED_TO)
        .doc("1.0.0", "key element [element ...]", "Adds elements at the head of a list."),
    Command::new("rpush", AtLeast(3), &[Write, DenyOom, Fast], |cx, args| push(cx, args, Tail))
        .keys(first_key::ADDED_TO)
        .doc("1.0.0", "key element [element ...]", "Adds elements at the tail of a list."),
    Command::new("lpushx", AtLeast(3), &[Write, DenyOom, Fast], |cx, args| pushx(cx, args, Head))
        .keys(first_key::ADDED_TO)
        .doc(
            "2.2.0",
            "key element [element ...]",
            "Adds elements at the head of a list, if it exists.",
        ),
    Command::new("rpushx", AtLeast(3), &[Write, DenyOom, Fast], |cx, args| pushx(cx, args, Tail))
        .keys(first_key::ADDED_TO)
        .doc(
            "2.2.0",
            "key element [element ...]",
            "Adds elements at the tail of a list, if it exists.",
        ),
    Command::new("lpop", AtLeast(2), &[Write, Fast], |cx, args| pop(cx, args, Head))
        .keys(first_key::TAKEN_FROM)
        .doc("1.0.0", "key [count]", "Takes elements from the head of a list."),
    Command::new("rpop", AtLeast(2), &[Write, Fast], |cx, args| pop(cx, args, Tail))
        .keys(first_key::TAKEN_FROM)
        .doc("1.0.0", "key [count]", "Takes elements from the tail of a list."),
    Command::new("blpop", AtLeast(3), &[Write, Blocking], |cx, args| bpop(cx, args, Head))
        .keys(POPS_ANY)
        .doc(
            "2.0.0",
            "key [key ...] timeout",
            "Takes the head of the first list that has one, or waits.",
        ),
    Command::new("brpop", AtLeast(3), &[Write, Blocking], |cx, args| bpop(cx, args, Tail))
        .keys(POPS_ANY)
        .doc(
            "2.0.0",
            "key [key ...] timeout",
            "Takes the tail of the first list that has one, or waits.",
        ),
    Command::new("lmpop", AtLeast(4), &[Write], lmpop)
        .keys(&[KeySpec::counted(1, &[RW, Access, Delete])])
        .doc(
            "7.0.0",
            "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
            "Takes elements from the first list that has any.",
        ),
    Command::new("blmpop", AtLeast(5), &[Write, Blocking], blmpop)
        .keys(&[KeySpec::counted(2, &[RW, Access, Delete])])
        .doc(
            "7.0.0",
            "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
            "Takes elements from the first list that has any, or waits.",
        ),
];

/// `LPUSH key element [element ...]` and `RPUSH`
#[inline]
fn push(cx: &mut Context<'_>, args: &mut Args<'_>, end: End) -> Result<()> {
    let key = args.bytes()?;
    let list = cx.db.get_or_create::<List>(key)?;
    list.push(end, args.clone(), limit(cx.settings));
    cx.reply.count(list.len());
    cx.db.changed_many(key, push_event(end), args.len());
    Ok(())
}

/// `LPUSHX key element [element ...]` and `RPUSHX`
fn pushx(cx: &mut Context<'_>, args: &mut Args<'_>, end: End) -> Result<()> {
    let key = args.bytes()?;
    let Some(list) = cx.db.get_mut::<List>(key)? else {
        cx.reply.count(0);
        return Ok(());
    };
    list.push(end, args.clone(), limit(cx.settings));
    cx.reply.count(list.len());
    cx.db.changed_many(key, push_event(end), args.len());
    Ok(())
}

/// `LPOP key [count]` and `RPOP`
#[inline]
fn pop(cx: &mut Context<'_>, args: &mut Args<'_>, end: End) -> Result<()> {
    let key = args.bytes()?;
    let count = match args.len() {
        0 => None,
        1 => Some(args.count_or(0, Error::NEGATIVE)?),
        _ => return Err(Error::arity(pop_event(end).name)),
    };
    if !take(cx, key, end, count, |_| ())? {
        if count.is_some() { cx.reply.null_array() } else { cx.reply.null() }
    }
    Ok(())
}

/// `BLPOP key [key ...] timeout` and `BRPOP`
fn bpop(cx: &mut Context<'_>, args: &mut Args<'_>, end: End) -> Result<()> {
    let keys = args.several(args.len() - 1)?;
    let deadline = deadline_in_seconds(args.bytes()?, cx.db.now)?;
    if !take_from_any(cx, keys.clone(), end, None)? {
        cx.wait_to_pop(keys, ValueType::List, deadline);
    }
    Ok(())
}

/// `LMPOP numkeys key [key ...] <LEFT | RIGHT> [COUNT count]`
fn lmpop(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let MultiPop { keys, side, count } = MultiPop::parse(args, parse_end)?;
    if !take_from_any(cx, keys, side, Some(count))? {
        cx.reply.null_array();
    }
    Ok(())
}

/// `BLMPOP timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]`
fn blmpop(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let timeout = args.bytes()?;
    let MultiPop { keys, side, count } = MultiPop::parse(args, parse_end)?;
    let deadline = deadline_in_seconds(timeout, cx.db.now)?;
    if !take_from_any(cx, keys.clone(), side, Some(count))? {
        cx.wait_to_pop(keys, ValueType::List, deadline);
    }
    Ok(())
}

/// Replies with the first of `keys` that exists and what was taken from it, if any does.
fn take_from_any(
    cx: &mut Context<'_>,
    keys: Args<'_>,
    end: End,
    count: Option<usize>,
) -> Result<bool> {
    for key in keys {
        let name_key = |reply: &mut Replies| {
            reply.array(2);
            reply.bulk(key);
        };
        if take(cx, key, end, count, name_key)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// If `key` exists, replies with `preface` and then one element or an array of up to `count`.
#[inline]
fn take(
    cx: &mut Context<'_>,
    key: &[u8],
    end: End,
    count: Option<usize>,
    preface: impl FnOnce(&mut Replies),
) -> Result<bool> {
    let Some(list) = cx.db.get_mut::<List>(key)? else { return Ok(false) };
    preface(cx.reply);
    let taken = count.map_or(1, |count| count.min(list.len()));
    match count {
        None => reply_element(cx.reply, list.peek(end)),
        Some(_) => reply_elements(cx.reply, taken, list.iter_from(end).take(taken)),
    }
    if taken > 0 {
        list.discard(end, taken, limit(cx.settings));
        cx.db.changed_many(key, pop_event(end), taken);
    }
    Ok(true)
}
