//! Strings as numbers.

use crate::commands::prelude::*;
use crate::keyspace::Entry;
use crate::resp::{LongDouble, parse_int};

pub const COMMANDS: &[Command] = &[
    Command::new("incr", Exactly(2), &[Write, DenyOom, Fast], incr)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.0.0", "key", "Adds one to a counter."),
    Command::new("decr", Exactly(2), &[Write, DenyOom, Fast], decr)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.0.0", "key", "Takes one from a counter."),
    Command::new("incrby", Exactly(3), &[Write, DenyOom, Fast], incrby)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.0.0", "key increment", "Adds an integer to a counter."),
    Command::new("decrby", Exactly(3), &[Write, DenyOom, Fast], decrby)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.0.0", "key decrement", "Takes an integer from a counter."),
    Command::new("incrbyfloat", Exactly(3), &[Write, DenyOom, Fast], incrbyfloat)
        .keys(first_key::READ_AND_UPDATED)
        .doc("2.6.0", "key increment", "Adds a float to a counter."),
];

const DECREMENT_OVERFLOW: Error = Error::fixed("ERR decrement would overflow");

/// What a counter can hold.
pub trait Number: Copy + PartialOrd {
    const ZERO: Self;
    const MALFORMED: Error;
    const EVENT: Event;

    fn parse(text: &[u8]) -> Option<Self>;

    /// The number in a key. A missing key holds zero.
    #[inline]
    fn held_by(entry: &Entry<'_>) -> Result<Self> {
        let Some(string) = entry.string()? else { return Ok(Self::ZERO) };
        string.as_dense().and_then(Self::parse).ok_or(Self::MALFORMED)
    }
}

impl Number for i64 {
    const ZERO: Self = 0;
    const MALFORMED: Error = Error::NOT_AN_INTEGER;
    const EVENT: Event = Event::string("incrby");

    #[inline]
    fn parse(text: &[u8]) -> Option<Self> {
        parse_int(text)
    }
}

impl Number for LongDouble {
    const ZERO: Self = Self::ZERO;
    const MALFORMED: Error = Error::NOT_A_FLOAT;
    const EVENT: Event = Event::string("incrbyfloat");

    fn parse(text: &[u8]) -> Option<Self> {
        Self::parse(text)
    }
}

/// `INCR key`
fn incr(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    add(cx, args.bytes()?, 1)
}

/// `DECR key`
fn decr(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    add(cx, args.bytes()?, -1)
}

/// `INCRBY key increment`
fn incrby(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    add(cx, args.bytes()?, args.int()?)
}

/// `DECRBY key decrement`
fn decrby(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    add(cx, args.bytes()?, args.int()?.checked_neg().ok_or(DECREMENT_OVERFLOW)?)
}

fn add(cx: &mut Context<'_>, key: &[u8], step: i64) -> Result<()> {
    let entry = cx.db.entry(key);
    let sum = i64::held_by(&entry)?.checked_add(step).ok_or(Error::OVERFLOW)?;
    entry.update_string(itoa::Buffer::new().format(sum).as_bytes());
    cx.db.changed(key, i64::EVENT);
    cx.reply.int(sum);
    Ok(())
}

/// `INCRBYFLOAT key increment`
fn incrbyfloat(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let entry = cx.db.entry(key);
    let old = LongDouble::held_by(&entry)?;
    let step = LongDouble::parse(args.bytes()?).ok_or(Error::NOT_A_FLOAT)?;
    let sum = old.checked_add(step).ok_or(Error::NOT_FINITE)?.to_string();
    entry.update_string(sum.as_bytes());
    cx.db.changed(key, LongDouble::EVENT);
    cx.reply.bulk(sum);
    Ok(())
}
