//! Reading and writing parts of strings.

use std::ops::Range;

use super::reply_part;
use crate::commands::prelude::*;
use crate::config::Settings;
use crate::resp::Span;
use crate::types::string::Str;

pub const COMMANDS: &[Command] =
    &[
        Command::new("strlen", Exactly(2), &[ReadOnly, Fast], strlen)
            .keys(first_key::MEASURED)
            .doc("2.2.0", "key", "Measures a string in bytes."),
        Command::new("getrange", Exactly(4), &[ReadOnly, Brief], getrange)
            .keys(first_key::READ)
            .doc("2.4.0", "key start end", "Reads part of a string."),
        Command::new("substr", Exactly(4), &[ReadOnly, Brief], getrange).keys(first_key::READ).doc(
            "1.0.0",
            "key start end",
            "The old name of GETRANGE.",
        ),
        Command::new("setrange", Exactly(4), &[Write, DenyOom], setrange)
            .keys(first_key::UPDATED)
            .doc(
                "2.2.0",
                "key offset value",
                "Writes over part of a string, padding it with zeros.",
            ),
        Command::new("append", Exactly(3), &[Write, DenyOom, Fast], append)
            .keys(first_key::ADDED_TO)
            .doc("2.0.0", "key value", "Adds to the end of a string."),
    ];

const BAD_OFFSET: Error = Error::fixed("ERR offset is out of range");
const TOO_LONG: Error =
    Error::fixed("ERR string exceeds maximum allowed size (proto-max-bulk-len)");

/// The longest that a write may make a string. However high the setting, it is no longer than a
/// request can be, so that a mere offset cannot ask for more memory than any machine has.
pub fn max_len(settings: &Settings) -> usize {
    settings.proto_max_bulk_len.min(Span::MAX_BUFFER)
}

/// The positions from `first` to `last`, both included and counted from the end if negative.
/// Unlike in a list, one that lies before the start stands for the start.
pub fn clamp_range(first: i64, last: i64, len: u64) -> Range<u64> {
    let position = |at: i64| u64::try_from(at).unwrap_or_else(|_| len.saturating_add_signed(at));
    let end = len.min(position(last) + 1);
    position(first).min(end)..end
}

/// Whether two positions that count from the end are in the wrong order, which clamping can hide.
pub fn is_backwards(first: i64, last: i64) -> bool {
    last < first && first < 0
}

/// `STRLEN key`
fn strlen(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.string(args.bytes()?)?.unwrap_or_default().len());
    Ok(())
}

/// `GETRANGE key start end`
fn getrange(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, first, last) = (args.bytes()?, args.int()?, args.int()?);
    let string = cx.db.string(key)?.filter(|_| !is_backwards(first, last)).unwrap_or_default();
    let part = clamp_range(first, last, string.len() as u64);
    reply_part(cx.reply, string, part.start as usize..part.end as usize);
    Ok(())
}

/// `SETRANGE key offset value`
fn setrange(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, offset, value) = (args.bytes()?, args.int()?, args.bytes()?);
    let offset = usize::try_from(offset).or(Err(BAD_OFFSET))?;
    let entry = cx.db.entry(key);
    let mut len = entry.string()?.unwrap_or_default().len();
    if !value.is_empty() {
        len = len.max(end_of_write(offset, value, cx.settings)?);
        entry.or_create::<Str>()?.write(offset, value);
        cx.db.changed(key, Event::string("setrange"));
    }
    cx.reply.count(len);
    Ok(())
}

/// `APPEND key value`
fn append(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, value) = (args.bytes()?, args.bytes()?);
    let entry = cx.db.entry(key);
    let old_len = entry.string()?.unwrap_or_default().len();
    let len = end_of_write(old_len, value, cx.settings)?;
    if entry.exists() {
        entry.or_create::<Str>()?.write(old_len, value);
    } else {
        entry.set_string(value, None);
    }
    cx.db.changed(key, Event::string("append"));
    cx.reply.count(len);
    Ok(())
}

fn end_of_write(offset: usize, value: &[u8], settings: &Settings) -> Result<usize> {
    offset.checked_add(value.len()).filter(|&end| end <= max_len(settings)).ok_or(TOO_LONG)
}
