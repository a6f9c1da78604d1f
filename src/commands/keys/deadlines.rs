//! Setting, reading and removing a key's deadline.

use crate::commands::Handler;
use crate::commands::expiry::TimeForm::{self, *};
use crate::commands::expiry::invalid_expire_time;
use crate::commands::prelude::*;
use crate::keyspace::Millis;

pub const COMMANDS: &[Command] = &[
    setter("expire", |cx, args| expire(cx, args, Seconds)).doc(
        "1.0.0",
        "key seconds [NX | XX | GT | LT]",
        "Gives a key some seconds to live.",
    ),
    setter("pexpire", |cx, args| expire(cx, args, Milliseconds)).doc(
        "2.6.0",
        "key milliseconds [NX | XX | GT | LT]",
        "Gives a key some milliseconds to live.",
    ),
    setter("expireat", |cx, args| expire(cx, args, UnixSeconds)).doc(
        "1.2.0",
        "key unix-time-seconds [NX | XX | GT | LT]",
        "Sets a key's deadline in seconds.",
    ),
    setter("pexpireat", |cx, args| expire(cx, args, UnixMilliseconds)).doc(
        "2.6.0",
        "key unix-time-milliseconds [NX | XX | GT | LT]",
        "Sets a key's deadline in milliseconds.",
    ),
    getter("ttl", |cx, args| time_to_live(cx, args, Seconds)).tips(&[tip::VARIES]).doc(
        "1.0.0",
        "key",
        "Tells how many seconds a key has left.",
    ),
    getter("pttl", |cx, args| time_to_live(cx, args, Milliseconds)).tips(&[tip::VARIES]).doc(
        "2.6.0",
        "key",
        "Tells how many milliseconds a key has left.",
    ),
    getter("expiretime", |cx, args| time_to_live(cx, args, UnixSeconds)).doc(
        "7.0.0",
        "key",
        "Tells a key's deadline in seconds.",
    ),
    getter("pexpiretime", |cx, args| time_to_live(cx, args, UnixMilliseconds)).doc(
        "7.0.0",
        "key",
        "Tells a key's deadline in milliseconds.",
    ),
    Command::new("persist", Exactly(2), &[Write, Fast], persist).keys(first_key::UPDATED).doc(
        "2.2.0",
        "key",
        "Removes a key's deadline.",
    ),
];

const fn setter(name: &'static str, handler: Handler) -> Command {
    Command::new(name, AtLeast(3), &[Write, Fast], handler).keys(first_key::UPDATED)
}

const fn getter(name: &'static str, handler: Handler) -> Command {
    Command::new(name, Exactly(2), &[ReadOnly, Fast], handler).keys(first_key::READ)
}

#[derive(Default)]
struct Conditions {
    if_none: bool,
    if_any: bool,
    if_later: bool,
    if_sooner: bool,
}

impl Conditions {
    fn parse(args: &mut Args<'_>) -> Result<Self> {
        let mut it = Self::default();
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"nx" => it.if_none = true,
                b"xx" => it.if_any = true,
                b"gt" => it.if_later = true,
                b"lt" => it.if_sooner = true,
                _ => return Err(Error::quoting("ERR Unsupported option ", word.raw, "")),
            }
        }
        if it.if_none && (it.if_any || it.if_later || it.if_sooner) {
            Err(Error::fixed("ERR NX and XX, GT or LT options at the same time are not compatible"))
        } else if it.if_later && it.if_sooner {
            Err(Error::fixed("ERR GT and LT options at the same time are not compatible"))
        } else {
            Ok(it)
        }
    }

    /// No deadline counts as an infinitely late one.
    fn allow(&self, old: Option<Millis>, new: Millis) -> bool {
        match old {
            None => !self.if_any && !self.if_later,
            Some(old) => {
                !self.if_none && (!self.if_later || new > old) && (!self.if_sooner || new < old)
            }
        }
    }
}

/// `EXPIRE key time [NX | XX | GT | LT]`
fn expire(cx: &mut Context<'_>, args: &mut Args<'_>, form: TimeForm) -> Result<()> {
    let (key, mut time) = (args.bytes()?, args.several(1)?);
    let (conditions, now) = (Conditions::parse(args)?, cx.db.now);
    let deadline = form.deadline(time.int()?, now);
    let deadline = deadline.ok_or_else(|| invalid_expire_time(args.get(0).unwrap_or_default()))?;
    let mut entry = cx.db.entry(key);
    let applies = entry.exists() && conditions.allow(entry.deadline(), deadline);
    if applies && deadline <= now {
        cx.db.delete(key);
    } else if applies {
        entry.set_deadline(Some(deadline));
        cx.db.changed(key, Event::EXPIRE);
    }
    cx.reply.bit(applies);
    Ok(())
}

/// `TTL key`
fn time_to_live(cx: &mut Context<'_>, args: &mut Args<'_>, form: TimeForm) -> Result<()> {
    let now = cx.db.now;
    let entry = cx.db.peek(args.bytes()?);
    cx.reply.int(match entry.deadline() {
        Some(deadline) => form.express(deadline, now),
        None if entry.exists() => -1,
        None => -2,
    });
    Ok(())
}

/// `PERSIST key`
fn persist(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let mut entry = cx.db.entry(key);
    let had_deadline = entry.deadline().is_some();
    if had_deadline {
        entry.set_deadline(None);
        cx.db.changed(key, Event::PERSIST);
    }
    cx.reply.bit(had_deadline);
    Ok(())
}
