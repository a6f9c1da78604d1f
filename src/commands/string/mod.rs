//! Strings and counters.

mod compare;
mod counter;
mod get;
mod increx;
mod lcs;
mod lifetime;
mod range;
mod set;

use std::ops::Range;

pub(super) use range::{clamp_range, is_backwards, max_len};

use super::prelude::*;
use crate::types::string::{SHARED_MIN_LEN, StrRef};

pub const FAMILY: Family = Family(
    Group::String,
    &[
        get::COMMANDS,
        set::COMMANDS,
        compare::COMMANDS,
        range::COMMANDS,
        counter::COMMANDS,
        increx::COMMANDS,
        lcs::COMMANDS,
    ],
);

#[inline]
fn reply_string(reply: &mut Replies, string: Option<StrRef<'_>>) {
    match string {
        Some(StrRef::Plain(bytes)) => reply.bulk(bytes),
        Some(big) => reply_part(reply, big, 0..big.len()),
        None => reply.null(),
    }
}

fn reply_part(reply: &mut Replies, string: StrRef<'_>, part: Range<usize>) {
    match string {
        _ if part.len() < SHARED_MIN_LEN => reply.bulk(string.slice(part)),
        StrRef::Shared(shared) => reply.bulk_shared(shared.slice(part)),
        _ => reply.bulk_shared(string.slice(part).into_owned().into()),
    }
}
