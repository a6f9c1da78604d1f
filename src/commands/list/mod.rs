//! Lists.

mod ends;
mod inside;
mod moves;

use super::prelude::*;
use crate::config::Settings;
use crate::types::list::{Element, End, Limit};

pub const FAMILY: Family =
    Family(Group::List, &[ends::COMMANDS, moves::COMMANDS, inside::COMMANDS]);

#[inline]
pub(super) fn limit(settings: &Settings) -> Limit {
    Limit::from_setting(settings.list_max_listpack_size)
}

fn parse_end(args: &mut Args<'_>) -> Result<End> {
    if args.flag("left") {
        Ok(End::Head)
    } else if args.flag("right") {
        Ok(End::Tail)
    } else {
        Err(Error::SYNTAX)
    }
}

#[inline]
fn push_event(end: End) -> Event {
    Event::list(if end == End::Head { "lpush" } else { "rpush" })
}

#[inline]
fn pop_event(end: End) -> Event {
    Event::list(if end == End::Head { "lpop" } else { "rpop" })
}

#[inline]
fn reply_element(reply: &mut Replies, element: Option<Element<'_>>) {
    match element {
        Some(element) => element.with_bytes(|bytes| reply.bulk(bytes)),
        None => reply.null(),
    }
}

/// Replies with an array of `elements`, of which there are `len`.
#[inline]
fn reply_elements<'a>(
    reply: &mut Replies,
    len: usize,
    elements: impl Iterator<Item = Element<'a>>,
) {
    reply.array(len);
    let mut burst = reply.burst();
    elements.for_each(
        #[inline(always)]
        |element| match element {
            Element::Text(text) => burst.bulk(text),
            integer => integer.with_bytes(|digits| burst.bulk(digits)),
        },
    );
}
