//! Reading, searching and editing a list by index or by value.

use super::{limit, reply_element, reply_elements};
use crate::commands::positions::positions;
use crate::commands::prelude::*;
use crate::types::list::{Element, End, List};

pub const COMMANDS: &[Command] =
    &[
        Command::new("llen", Exactly(2), &[ReadOnly, Fast], llen).keys(first_key::MEASURED).doc(
            "1.0.0",
            "key",
            "Counts the elements of a list.",
        ),
        Command::new("lindex", Exactly(3), &[ReadOnly, Brief], lindex).keys(first_key::READ).doc(
            "1.0.0",
            "key index",
            "Reads the element of a list at an index.",
        ),
        Command::new("lrange", Exactly(4), &[ReadOnly], lrange).keys(first_key::READ).doc(
            "1.0.0",
            "key start stop",
            "Reads the elements of a list between two indexes.",
        ),
        Command::new("lpos", AtLeast(3), &[ReadOnly], lpos).keys(first_key::READ).doc(
            "6.0.6",
            "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
            "Finds the indexes at which a list holds an element.",
        ),
        Command::new("lset", Exactly(4), &[Write, DenyOom, Brief], lset)
            .keys(first_key::UPDATED)
            .doc("1.0.0", "key index element", "Replaces the element of a list at an index."),
        Command::new("linsert", Exactly(5), &[Write, DenyOom], linsert)
            .keys(first_key::ADDED_TO)
            .doc("2.2.0", "key <BEFORE | AFTER> pivot element", "Adds an element next to another."),
        Command::new("lrem", Exactly(4), &[Write], lrem).keys(first_key::REMOVED_FROM).doc(
            "1.0.0",
            "key count element",
            "Removes occurrences of an element from a list.",
        ),
        Command::new("ltrim", Exactly(4), &[Write], ltrim).keys(first_key::REMOVED_FROM).doc(
            "1.0.0",
            "key start stop",
            "Keeps only the elements of a list between two indexes.",
        ),
    ];

const INDEX_OUT_OF_RANGE: Error = Error::fixed("ERR index out of range");
const RANK_IS_ZERO: Error = Error::fixed(
    "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use \
     negative to start from the end of the list",
);

/// Resolves an index that counts from the tail if it is negative.
fn position(index: i64, len: usize) -> Option<usize> {
    let from_head = if index < 0 { index + len as i64 } else { index };
    usize::try_from(from_head).ok().filter(|&index| index < len)
}

/// Takes a number whose sign says at which end to start.
fn signed_count(args: &mut Args<'_>) -> Result<(End, usize)> {
    let count = args.int_in(-i64::MAX..=i64::MAX)?;
    Ok((if count < 0 { End::Tail } else { End::Head }, count.unsigned_abs() as usize))
}

fn zero_is_unlimited(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

/// `LLEN key`
fn llen(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.get(args.bytes()?)?.map_or(0, List::len));
    Ok(())
}

/// `LINDEX key index`
fn lindex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let element = match cx.db.get::<List>(args.bytes()?)? {
        Some(list) => position(args.int()?, list.len()).and_then(|index| list.get(index)),
        None => None,
    };
    reply_element(cx.reply, element);
    Ok(())
}

/// `LRANGE key start stop`
fn lrange(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, start, stop) = (args.bytes()?, args.int()?, args.int()?);
    match cx.db.get::<List>(key)? {
        Some(list) => {
            let range = positions(start, stop, list.len());
            reply_elements(cx.reply, range.len(), list.range(range));
        }
        None => cx.reply.array(0),
    }
    Ok(())
}

/// `LPOS key element [RANK rank] [COUNT num-matches] [MAXLEN len]`
fn lpos(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, target) = (args.bytes()?, Element::new(args.bytes()?));
    let (mut end, mut rank, mut count, mut max_len) = (End::Head, 1, None, 0);
    while let Some(option) = args.keyword() {
        match option.lower() {
            b"rank" => (end, rank) = signed_count(args)?,
            b"count" => {
                count = Some(args.count_or(0, Error::fixed("ERR COUNT can't be negative"))?)
            }
            b"maxlen" => {
                max_len = args.count_or(0, Error::fixed("ERR MAXLEN can't be negative"))?
            }
            _ => return Err(Error::SYNTAX),
        }
        if rank == 0 {
            return Err(RANK_IS_ZERO);
        }
    }
    let matches = cx.db.get::<List>(key)?.into_iter().flat_map(|list| {
        let searched = list.iter_from(end).take(zero_is_unlimited(max_len)).enumerate();
        let found = searched.filter(|(_, element)| *element == target);
        found.map(move |(nth, _)| if end == End::Head { nth } else { list.len() - 1 - nth })
    });
    let mut matches = matches.skip(rank - 1);
    match count {
        Some(count) => {
            let array = cx.reply.open();
            let written = matches.take(zero_is_unlimited(count)).map(|index| cx.reply.count(index));
            let len = written.count();
            cx.reply.close_array(array, len);
        }
        None => match matches.next() {
            Some(index) => cx.reply.count(index),
            None => cx.reply.null(),
        },
    }
    Ok(())
}

/// `LSET key index element`
fn lset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let list = cx.db.get_mut::<List>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let index = position(args.int()?, list.len()).ok_or(INDEX_OUT_OF_RANGE)?;
    list.set(index, args.bytes()?, limit(cx.settings));
    cx.db.changed(key, Event::list("lset"));
    cx.reply.ok();
    Ok(())
}

/// `LINSERT key <BEFORE | AFTER> pivot element`
fn linsert(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let side = match args.keyword().ok_or(Error::SYNTAX)?.lower() {
        b"before" => End::Head,
        b"after" => End::Tail,
        _ => return Err(Error::SYNTAX),
    };
    let Some(list) = cx.db.get_mut::<List>(key)? else {
        cx.reply.count(0);
        return Ok(());
    };
    if list.insert(args.bytes()?, side, args.bytes()?, limit(cx.settings)) {
        cx.reply.count(list.len());
        cx.db.changed(key, Event::list("linsert"));
    } else {
        cx.reply.int(-1);
    }
    Ok(())
}

/// `LREM key count element`
fn lrem(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, (end, count), value) = (args.bytes()?, signed_count(args)?, args.bytes()?);
    let removed = cx.db.get_mut::<List>(key)?.map_or(0, |list| {
        list.remove_equal(value, end, zero_is_unlimited(count), limit(cx.settings))
    });
    if removed > 0 {
        cx.db.changed_many(key, Event::list("lrem"), removed);
    }
    cx.reply.count(removed);
    Ok(())
}

/// `LTRIM key start stop`
fn ltrim(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, start, stop) = (args.bytes()?, args.int()?, args.int()?);
    if let Some(list) = cx.db.get_mut::<List>(key)? {
        let kept = positions(start, stop, list.len());
        let removed = list.len() - kept.len();
        list.discard(End::Tail, list.len() - kept.end, limit(cx.settings));
        list.discard(End::Head, kept.start, limit(cx.settings));
        cx.db.changed_many(key, Event::list("ltrim"), removed);
    }
    cx.reply.ok();
    Ok(())
}
