//! Deleting chosen entries.

use super::{ids, references_named};
use crate::commands::prelude::*;
use crate::types::stream::{Deletion, References, Stream};

pub const COMMANDS: &[Command] = &[
    Command::new("xdel", AtLeast(3), &[Write, Fast], xdel).keys(first_key::REMOVED_FROM).doc(
        "5.0.0",
        "key id [id ...]",
        "Deletes entries from a stream.",
    ),
    Command::new("xdelex", AtLeast(5), &[Write, Fast], xdelex).keys(first_key::REMOVED_FROM).doc(
        "8.2.0",
        "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
        "Deletes entries from a stream, with regard to the groups that refer to them.",
    ),
    Command::new("xackdel", AtLeast(6), &[Write, Fast], xackdel)
        .keys(&[KeySpec::at(1, &[RW, Update, Delete])])
        .doc(
            "8.2.0",
            "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
            "Acknowledges a group's pending entries and deletes them from the stream.",
        ),
];

const DELETED: Event = Event::stream("xdel");

/// `XDEL key id [id ...]`
fn xdel(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let deleted = match cx.db.get_mut::<Stream>(key)? {
        Some(stream) => {
            ids::all_exact(args.clone())?.into_iter().filter(|&id| stream.log.delete(id)).count()
        }
        None => 0,
    };
    if deleted > 0 {
        cx.db.changed_many(key, DELETED, deleted);
    }
    cx.reply.count(deleted);
    Ok(())
}

/// `XDELEX key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]`
fn xdelex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    delete_each(cx, args.bytes()?, None, args)
}

/// `XACKDEL key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]`
fn xackdel(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    delete_each(cx, args.bytes()?, Some(args.bytes()?), args)
}

/// With a `group`, acknowledges each entry first, and leaves alone those not pending there.
fn delete_each(
    cx: &mut Context<'_>,
    key: &[u8],
    group: Option<&[u8]>,
    args: &mut Args<'_>,
) -> Result<()> {
    let entry = if group.is_some() { cx.db.read(key) } else { cx.db.entry(key) };
    let stream = entry.into_mut::<Stream>()?;
    let (references, texts) = parse_options(args)?;
    cx.reply.array(texts.len());
    let Some(stream) = stream.filter(|it| group.is_none_or(|name| it.groups.get(name).is_some()))
    else {
        texts.for_each(|_| cx.reply.int(-1));
        return Ok(());
    };
    let (len, mut is_revised) = (stream.log.len(), false);
    for id in ids::all_exact(texts)? {
        let acknowledged =
            group.and_then(|name| stream.groups.update(name, |it| it.acknowledge(id)));
        if acknowledged == Some(false) {
            cx.reply.int(-1);
            continue;
        }
        is_revised |= group.is_some() || references == References::Delete;
        cx.reply.int(match stream.delete(id, references) {
            Deletion::Missing if group.is_none() => -1,
            Deletion::Missing | Deletion::Deleted => 1,
            Deletion::StillReferenced => 2,
        });
    }
    let deleted = len - stream.log.len();
    if deleted > 0 {
        cx.db.changed_many(key, DELETED, deleted);
    } else if is_revised {
        cx.db.revised(key, Event::UNANNOUNCED);
    }
    Ok(())
}

fn parse_options<'a>(args: &mut Args<'a>) -> Result<(References, Args<'a>)> {
    let (mut references, mut ids) = (None, None);
    while let Some(option) = args.keyword() {
        match option.lower() {
            b"ids" if !args.is_done() => {
                let count =
                    args.count_or(1, Error::fixed("ERR Number of IDs must be a positive integer"))?;
                let too_few = "ERR The `numids` parameter must match the number of arguments";
                ids = Some(args.several(count).or(Err(Error::fixed(too_few)))?);
            }
            _ if references.is_some() => return Err(Error::SYNTAX),
            word => references = Some(references_named(word).ok_or(Error::SYNTAX)?),
        }
    }
    Ok((references.unwrap_or_default(), ids.ok_or(Error::fixed("ERR IDS option is required"))?))
}
