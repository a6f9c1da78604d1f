//! The arguments of the commands that name fields after the word `FIELDS`. Redis has three
//! grammars for them, each with error texts of its own.

use crate::commands::expiry::{TimeForm, invalid_expire_time};
use crate::commands::prelude::*;
use crate::keyspace::Millis;
use crate::resp::Keyword;
use crate::types::hash::{Deadline, Field};

const MISSING_FIELDS: Error = Error::fixed("ERR missing FIELDS argument");
const REPEATED_FIELDS: Error = Error::fixed("ERR FIELDS keyword specified multiple times");

/// Parses `FIELDS numfields field [field ...]` where nothing else is allowed.
pub fn parse_fields<'a>(args: &mut Args<'a>) -> Result<Args<'a>> {
    if !args.flag("fields") {
        return Err(Error::fixed(
            "ERR Mandatory argument FIELDS is missing or not at the right position",
        ));
    }
    let count =
        args.count_or(1, Error::fixed("ERR Number of fields must be a positive integer"))?;
    if count != args.len() {
        return Err(Error::fixed(
            "ERR The `numfields` parameter must match the number of arguments",
        ));
    }
    Ok(args.clone())
}

/// Parses `numfields` and takes that many fields, each of `width` arguments.
fn parse_counted<'a>(args: &mut Args<'a>, width: usize, bad_count: Error) -> Result<Args<'a>> {
    let count = args.count_or(1, bad_count.clone())?;
    i32::try_from(count).map_err(|_| bad_count)?;
    args.several(count * width).map_err(|_| Error::fixed("ERR wrong number of arguments"))
}

fn parse_deadline(args: &mut Args<'_>, form: TimeForm, now: Millis) -> Result<Millis> {
    let amount = args.int()?;
    if amount < 0 {
        return Err(Error::fixed("ERR invalid expire time, must be >= 0"));
    }
    let deadline = form.deadline(amount, now).filter(|&deadline| deadline <= Field::MAX_DEADLINE);
    deadline.ok_or_else(|| invalid_expire_time(args.get(0).unwrap_or_default()))
}

fn unknown(word: &Keyword<'_>) -> Error {
    Error::quoting("ERR unknown argument: ", word.raw, "")
}

/// When HEXPIRE may change a field's deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    HasNone,
    HasOne,
    Later,
    Sooner,
}

impl Condition {
    /// No deadline counts as later than any.
    pub fn holds(self, old: Option<Millis>, new: Millis) -> bool {
        match self {
            Self::HasNone => old.is_none(),
            Self::HasOne => old.is_some(),
            Self::Later => old.is_some_and(|old| new > old),
            Self::Sooner => old.is_none_or(|old| new < old),
        }
    }
}

/// What follows the key in HEXPIRE and its kin.
pub struct Expire<'a> {
    pub deadline: Millis,
    pub condition: Option<Condition>,
    pub names: Args<'a>,
}

impl<'a> Expire<'a> {
    pub fn parse(args: &mut Args<'a>, form: TimeForm, now: Millis) -> Result<Self> {
        let deadline = parse_deadline(args, form, now)?;
        let (mut names, mut condition, mut conflict) = (None, None, false);
        while let Some(word) = args.keyword() {
            let new = match word.lower() {
                b"nx" => Condition::HasNone,
                b"xx" => Condition::HasOne,
                b"gt" => Condition::Later,
                b"lt" => Condition::Sooner,
                b"fields" if names.is_some() => return Err(REPEATED_FIELDS),
                b"fields" if args.len() < 2 => {
                    return Err(Error::fixed(
                        "ERR FIELDS requires at least numfields and one field argument",
                    ));
                }
                b"fields" => {
                    let bad_count =
                        Error::fixed("ERR Parameter `numFields` should be greater than 0");
                    names = Some(parse_counted(args, 1, bad_count)?);
                    continue;
                }
                _ => return Err(unknown(&word)),
            };
            conflict |= condition.replace(new).is_some_and(|old| old != new);
        }
        let names = names.ok_or(MISSING_FIELDS)?;
        if conflict {
            return Err(Error::fixed("ERR Multiple condition flags specified"));
        }
        Ok(Self { deadline, condition, names })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Get,
    Set,
}

/// What follows the key in HGETEX and HSETEX.
pub struct Extended<'a> {
    pub deadline: Deadline,
    /// Whether all the fields must exist, or none may.
    pub must_exist: Option<bool>,
    /// Names for HGETEX, and pairs for HSETEX.
    pub fields: Args<'a>,
}

impl<'a> Extended<'a> {
    pub fn parse(args: &mut Args<'a>, verb: Verb, now: Millis) -> Result<Self> {
        let (width, default, other_word, other) = match verb {
            Verb::Get => (1, Deadline::Keep, "PERSIST", Deadline::Clear),
            Verb::Set => (2, Deadline::Clear, "KEEPTTL", Deadline::Keep),
        };
        let (mut fields, mut deadline, mut must_exist) = (None, None, None);
        while let Some(word) = args.keyword() {
            let form = TimeForm::of_option(word.lower());
            match word.lower() {
                b"fields" if fields.is_some() => return Err(REPEATED_FIELDS),
                b"fields" if args.peek().is_none() => {
                    return Err(Error::arity(if verb == Verb::Get { "hgetex" } else { "hsetex" }));
                }
                b"fields" => {
                    let bad_count = Error::fixed("ERR invalid number of fields");
                    fields = Some(parse_counted(args, width, bad_count)?);
                }
                flag @ (b"fnx" | b"fxx") if verb == Verb::Set => {
                    if must_exist.replace(flag == b"fxx").is_some() {
                        return Err(only_one_of("FXX", "FNX"));
                    }
                }
                _ if form.is_none() && !word.raw.eq_ignore_ascii_case(other_word.as_bytes()) => {
                    return Err(unknown(&word));
                }
                _ if deadline.is_some() => {
                    return Err(only_one_of("EX, PX, EXAT, PXAT", other_word));
                }
                _ if form.is_some() && args.peek().is_none() => {
                    return Err(Error::fixed("ERR missing expire time"));
                }
                _ => {
                    let at = form.map(|form| parse_deadline(args, form, now)).transpose()?;
                    deadline = Some(at.map_or(other, Deadline::At));
                }
            }
        }
        let fields = fields.ok_or(MISSING_FIELDS)?;
        Ok(Self { deadline: deadline.unwrap_or(default), must_exist, fields })
    }
}

fn only_one_of(first: &str, last: &str) -> Error {
    Error::new(format!("ERR Only one of {first} or {last} arguments can be specified"))
}
