//! Sorted sets.

mod adding;
mod algebra;
mod members;
mod popping;
mod ranges;
mod selection;

pub(super) use adding::{AddOptions, Entries, add};

pub(super) use members::reply_for_each_member;

use super::prelude::*;
use crate::config::Settings;
use crate::types::PackLimits;
use crate::types::sorted_set::{Direction, Entry, Iter};

pub const FAMILY: Family = Family(
    Group::SortedSet,
    &[adding::COMMANDS, algebra::COMMANDS, members::COMMANDS, popping::COMMANDS, ranges::COMMANDS],
);

pub(super) const DESTINATION: KeySpec = KeySpec::at(1, &[OW, Update]);

pub(super) fn limits(settings: &Settings) -> PackLimits {
    PackLimits {
        max_entries: settings.zset_max_listpack_entries,
        max_entry_bytes: settings.zset_max_listpack_value,
    }
}

/// How an array of entries is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Members,
    /// Members and scores in turn.
    Flat,
    /// An array of two for each entry.
    Pairs,
}

impl Listing {
    fn new(with_scores: bool, reply: &Replies) -> Self {
        match with_scores {
            false => Self::Members,
            true if reply.is_resp3() => Self::Pairs,
            true => Self::Flat,
        }
    }

    fn reply<'a>(self, entries: impl ExactSizeIterator<Item = Entry<'a>>, reply: &mut Replies) {
        reply.array(if self == Self::Flat { 2 * entries.len() } else { entries.len() });
        entries.for_each(|entry| {
            if self == Self::Pairs {
                reply.array(2);
            }
            write_entry(entry, self != Self::Members, reply);
        });
    }

    fn reply_in(self, direction: Direction, entries: Iter<'_>, reply: &mut Replies) {
        match direction {
            Direction::Ascending => self.reply(entries, reply),
            Direction::Descending => self.reply(entries.rev(), reply),
        }
    }
}

#[inline]
fn write_entry(entry: Entry<'_>, with_score: bool, reply: &mut Replies) {
    reply.bulk(entry.member);
    if with_score {
        reply.double(entry.score);
    }
}

#[inline]
fn reply_score(score: Option<f64>, reply: &mut Replies) {
    match score {
        Some(score) => reply.double(score),
        None => reply.null(),
    }
}
