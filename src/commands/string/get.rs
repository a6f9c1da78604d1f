//! Reading whole strings.

use super::lifetime::Lifetime;
use super::reply_string;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::new("get", Exactly(2), &[ReadOnly, Fast], get).keys(first_key::READ).doc(
        "1.0.0",
        "key",
        "Reads a string.",
    ),
    Command::new("mget", AtLeast(2), &[ReadOnly, Fast], mget)
        .keys(&[KeySpec::rest(1, &[RO, Access])])
        .split(Fold::Concatenate)
        .tips(&[tip::SPLIT_BY_KEY])
        .doc("1.0.0", "key [key ...]", "Reads several strings."),
    Command::new("getdel", Exactly(2), &[Write, Fast], getdel).keys(first_key::TAKEN_FROM).doc(
        "6.2.0",
        "key",
        "Reads a string and removes it.",
    ),
    Command::new("getex", AtLeast(2), &[Write, Fast], getex).keys(first_key::READ_AND_UPDATED).doc(
        "6.2.0",
        "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | \
         PXAT unix-time-milliseconds | PERSIST]",
        "Reads a string and changes its deadline.",
    ),
];

/// `GET key`
fn get(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    reply_string(cx.reply, cx.db.string(args.bytes()?)?);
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

/// `GETDEL key`
fn getdel(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let entry = cx.db.read(key);
    reply_string(cx.reply, entry.string()?);
    if entry.remove() {
        cx.db.changed(key, Event::DEL);
    }
    Ok(())
}

/// `GETEX key [EX seconds | PX milliseconds | EXAT time | PXAT time | PERSIST]`
fn getex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, now) = (args.bytes()?, cx.db.now);
    let mut lifetime = None;
    while let Some(word) = args.keyword() {
        lifetime = Some(Lifetime::parse(word.lower(), args, Lifetime::Persist, lifetime)?);
    }
    let mut entry = cx.db.read(key);
    reply_string(cx.reply, entry.string()?);
    let Some(lifetime) = lifetime.filter(|_| entry.exists()) else { return Ok(()) };
    let deadline = lifetime.resolve(now, "getex")?;
    let Some(event) = deadline.event(entry.deadline()) else { return Ok(()) };
    if deadline.has_passed(now) {
        cx.db.delete(key);
    } else {
        entry.set_deadline(deadline.applied_to(entry.deadline()));
        cx.db.changed(key, event);
    }
    Ok(())
}
