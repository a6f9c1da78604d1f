//! The ways in which arguments spell ids.

use crate::commands::prelude::*;
use crate::resp::{parse_unsigned, until_nul};
use crate::types::stream::Id;

pub const INVALID_ID: Error =
    Error::fixed("ERR Invalid stream ID specified as stream command argument");

const MAX_ID_TEXT: usize = 127;

/// `ms-seq`, or `ms` for `ms-0`.
#[inline]
pub fn exact(text: &[u8]) -> Result<Id> {
    with_default_seq(text, 0)
}

/// Checks every one of `texts`, so that a command can then act on them without failing halfway.
#[inline]
pub fn all_exact(texts: Args<'_>) -> Result<Vec<Id>> {
    texts.map(exact).collect()
}

/// As `exact`, and `ms-*`, whose sequence number is left open.
pub fn maybe_open(text: &[u8]) -> Result<(u64, Option<u64>)> {
    match split(text)? {
        (ms, None) => Ok((ms, Some(0))),
        (ms, Some(b"*")) => Ok((ms, None)),
        (ms, Some(seq)) => Ok((ms, Some(number(seq)?))),
    }
}

/// An id, or `-` or `+` for the lowest or the highest.
pub fn bound(text: &[u8], default_seq: u64) -> Result<Id> {
    match text {
        b"-" => Ok(Id::MIN),
        b"+" => Ok(Id::MAX),
        _ => with_default_seq(text, default_seq),
    }
}

/// The first id of a range. A leading `(` excludes the id given.
pub fn range_start(text: &[u8]) -> Result<Id> {
    let empty = Error::fixed("ERR invalid start ID for the interval");
    match text.strip_prefix(b"(") {
        Some(excluded) => exact(excluded)?.next().ok_or(empty),
        None => bound(text, 0),
    }
}

/// The last id of a range. A leading `(` excludes the id given.
pub fn range_end(text: &[u8]) -> Result<Id> {
    let empty = Error::fixed("ERR invalid end ID for the interval");
    match text.strip_prefix(b"(") {
        Some(excluded) => with_default_seq(excluded, u64::MAX)?.previous().ok_or(empty),
        None => bound(text, u64::MAX),
    }
}

#[inline]
fn with_default_seq(text: &[u8], default_seq: u64) -> Result<Id> {
    let (ms, seq) = split(text)?;
    Ok(Id { ms, seq: seq.map_or(Ok(default_seq), number)? })
}

#[inline]
fn split(text: &[u8]) -> Result<(u64, Option<&[u8]>)> {
    if text.len() > MAX_ID_TEXT {
        return Err(INVALID_ID);
    }
    let text = until_nul(text);
    match memchr::memchr(b'-', text) {
        Some(dash) => Ok((number(&text[..dash])?, Some(&text[dash + 1..]))),
        None => Ok((number(text)?, None)),
    }
}

#[inline]
fn number(text: &[u8]) -> Result<u64> {
    parse_unsigned(text).ok_or(INVALID_ID)
}
