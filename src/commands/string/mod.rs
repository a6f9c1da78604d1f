//! Strings and counters.

use super::prelude::*;
use crate::resp::parse_int;
use crate::types::string::StrRef;

pub const FAMILY: Family = Family(Group::String, &[COMMANDS]);

const COMMANDS: &[Command] = &[
    Command::new("get", Exactly(2), &[ReadOnly, Fast], get)
        .keys(&[KeySpec::at(1, &[RO, Access])])
        .doc("1.0.0", "key", "Reads a string."),
    Command::new("set", AtLeast(3), &[Write, DenyOom, Brief], set)
        .keys(&[KeySpec::at(1, &[RW, Access, Update, VariableFlags])])
        .doc("1.0.0", "key value", "Makes a key a string, whatever it was."),
    Command::new("mget", AtLeast(2), &[ReadOnly, Fast], mget)
        .keys(&[KeySpec::rest(1, &[RO, Access])])
        .split(Fold::Concatenate)
        .tips(&["request_policy:multi_shard"])
        .doc("1.0.0", "key [key ...]", "Reads several strings."),
    Command::new("mset", AtLeast(3), &[Write, DenyOom, Brief], mset)
        .keys(&[KeySpec::range(1, -1, 2, &[OW, Update])])
        .split(Fold::AllOk)
        .tips(&["request_policy:multi_shard", "response_policy:all_succeeded"])
        .doc("1.0.1", "key value [key value ...]", "Sets several strings at once."),
    Command::new("incr", Exactly(2), &[Write, DenyOom, Fast], incr)
        .keys(&[KeySpec::at(1, &[RW, Access, Update])])
        .doc("1.0.0", "key", "Adds one to a counter."),
];

#[inline]
fn reply_string(reply: &mut Replies, string: Option<StrRef<'_>>) {
    match string {
        None => reply.null(),
        Some(StrRef::Plain(bytes)) => reply.bulk(bytes),
        Some(other) => reply.bulk(other.to_bytes()),
    }
}

/// `GET key`
fn get(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    reply_string(cx.reply, cx.db.string(args.bytes()?)?);
    Ok(())
}

/// `SET key value`
fn set(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, value) = (args.bytes()?, args.bytes()?);
    args.finish()?;
    cx.db.entry(key).set_string(value, None);
    cx.db.changed(key, Event::string("set"));
    cx.reply.ok();
    Ok(())
}

/// `MGET key [key ...]`
fn mget(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.array(args.len());
    for key in args {
        reply_string(cx.reply, cx.db.string(key).unwrap_or(None));
    }
    Ok(())
}

/// `MSET key value [key value ...]`
fn mset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if !args.len().is_multiple_of(2) {
        return Err(Error::arity("mset"));
    }
    for (key, value) in args.pairs() {
        cx.db.entry(key).set_string(value, None);
        cx.db.changed(key, Event::string("set"));
    }
    cx.reply.ok();
    Ok(())
}

/// `INCR key`
fn incr(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let entry = cx.db.entry(key);
    let old = match entry.string()? {
        None => Some(0),
        Some(StrRef::Plain(bytes)) => parse_int(bytes),
        Some(_) => None,
    };
    let new = old.ok_or(Error::NOT_AN_INTEGER)?.checked_add(1).ok_or(Error::OVERFLOW)?;
    entry.update_string(itoa::Buffer::new().format(new).as_bytes());
    cx.db.changed(key, Event::string("incrby"));
    cx.reply.int(new);
    Ok(())
}
