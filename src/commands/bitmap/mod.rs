//! Strings as bitmaps.

mod bitop;
mod field;

use std::ops::Range;

use super::prelude::*;
use super::string::{clamp_range, is_backwards, max_len};
use crate::config::Settings;
use crate::resp::parse_int;
use crate::types::string::Str;

pub const FAMILY: Family = Family(Group::Bitmap, &[COMMANDS, bitop::COMMANDS, field::COMMANDS]);

const COMMANDS: &[Command] = &[
    Command::new("getbit", Exactly(3), &[ReadOnly, Fast], getbit).keys(first_key::READ).doc(
        "2.2.0",
        "key offset",
        "Reads one bit.",
    ),
    Command::new("setbit", Exactly(4), &[Write, DenyOom, Brief], setbit)
        .keys(first_key::READ_AND_UPDATED)
        .doc("2.2.0", "key offset value", "Writes one bit, and tells what it was."),
    Command::new("bitcount", AtLeast(2), &[ReadOnly], bitcount).keys(first_key::READ).doc(
        "2.6.0",
        "key [start end [BYTE | BIT]]",
        "Counts the bits that are set.",
    ),
    Command::new("bitpos", AtLeast(3), &[ReadOnly], bitpos).keys(first_key::READ).doc(
        "2.8.7",
        "key bit [start [end [BYTE | BIT]]]",
        "Finds the first set or clear bit.",
    ),
];

const SETBIT: Event = Event::string("setbit");
const BAD_OFFSET: Error = Error::fixed("ERR bit offset is not an integer or out of range");
const BAD_BIT: Error = Error::fixed("ERR bit is not an integer or out of range");
const BAD_SOUGHT_BIT: Error = Error::fixed("ERR The bit argument must be 1 or 0.");

/// The position of a bit, if a string may be long enough to hold it.
fn bit_offset(offset: Option<i64>, settings: &Settings) -> Result<u64> {
    let offset = offset.and_then(|offset| u64::try_from(offset).ok());
    offset.filter(|offset| offset / 8 < max_len(settings) as u64).ok_or(BAD_OFFSET)
}

fn as_bit(number: i64) -> Option<bool> {
    matches!(number, 0 | 1).then_some(number == 1)
}

/// The part of a string that BITCOUNT or BITPOS is to look at.
struct Window {
    first: i64,
    last: i64,
    bits_per_unit: u64,
}

impl Window {
    const WHOLE: Self = Self { first: 0, last: -1, bits_per_unit: 8 };

    fn bits(&self, len: usize) -> Range<u64> {
        let units = clamp_range(self.first, self.last, len as u64 * 8 / self.bits_per_unit);
        units.start * self.bits_per_unit..units.end * self.bits_per_unit
    }
}

fn bits_per_unit(args: &mut Args<'_>) -> Result<u64> {
    match args.keyword().as_ref().map(|word| word.lower()) {
        None | Some(b"byte") => Ok(8),
        Some(b"bit") => Ok(1),
        Some(_) => Err(Error::SYNTAX),
    }
}

/// `GETBIT key offset`
fn getbit(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, offset) = (args.bytes()?, bit_offset(args.int().ok(), cx.settings)?);
    cx.reply.bit(cx.db.string(key)?.unwrap_or_default().bit(offset));
    Ok(())
}

/// `SETBIT key offset value`
fn setbit(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, offset) = (args.bytes()?, bit_offset(args.int().ok(), cx.settings)?);
    let value = parse_int(args.bytes()?).and_then(as_bit).ok_or(BAD_BIT)?;
    let string = cx.db.get_or_create::<Str>(key)?;
    let grows = offset / 8 >= string.view().len() as u64;
    let old = string.set_bit(offset, value);
    if grows || old != value {
        cx.db.changed(key, SETBIT);
    }
    cx.reply.bit(old);
    Ok(())
}

/// `BITCOUNT key [start end [BYTE | BIT]]`
fn bitcount(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let window = match args.len() {
        0 => Window::WHOLE,
        2 | 3 => {
            Window { first: args.int()?, last: args.int()?, bits_per_unit: bits_per_unit(args)? }
        }
        _ => return Err(Error::SYNTAX),
    };
    let string = cx.db.string(key)?.filter(|_| !is_backwards(window.first, window.last));
    let count = string.map_or(0, |string| string.count_ones(window.bits(string.len())));
    cx.reply.int(count as i64);
    Ok(())
}

/// `BITPOS key bit [start [end [BYTE | BIT]]]`
fn bitpos(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, wanted) = (args.bytes()?, as_bit(args.int()?).ok_or(BAD_SOUGHT_BIT)?);
    let has_end = args.len() >= 2;
    let window = match args.len() {
        0 => Window::WHOLE,
        1 => Window { first: args.int()?, ..Window::WHOLE },
        2 | 3 => {
            // A bad unit is reported before a bad end.
            let (first, last) = (args.int()?, args.int());
            Window { first, bits_per_unit: bits_per_unit(args)?, last: last? }
        }
        _ => return Err(Error::SYNTAX),
    };
    // A missing key is all zeros, and so is what follows a string, unless the range has an end.
    let found = match cx.db.string(key)? {
        None => (!wanted).then_some(0),
        Some(string) => {
            let bits = window.bits(string.len());
            let beyond = (!wanted && !has_end && !bits.is_empty()).then_some(bits.end);
            string.find_bit(wanted, bits).or(beyond)
        }
    };
    cx.reply.int(found.map_or(-1, |bit| bit as i64));
    Ok(())
}
