//! The ways in which a request names a range: by rank, by score or by member.

use std::ops::Range;

use crate::commands::positions::positions;
use crate::commands::prelude::*;
use crate::resp::{parse_double_loosely, parse_int};
use crate::types::sorted_set::{Bounds, Direction, MemberBound, ScoreBound, SortedSet};

const BAD_SCORE_BOUND: Error = Error::fixed("ERR min or max is not a float");
const BAD_MEMBER_BOUND: Error = Error::fixed("ERR min or max not valid string range item");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Member,
}

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    Ranks { start: i64, stop: i64 },
    Within(Bounds<'a>),
}

/// `LIMIT offset count`. A negative offset leaves nothing, and a negative count everything.
#[derive(Clone, Copy)]
pub struct Limit {
    pub offset: i64,
    pub count: i64,
}

impl Limit {
    pub const NONE: Self = Self { offset: 0, count: -1 };
}

impl<'a> Selection<'a> {
    /// `from` and `to` are as met in `direction`.
    pub fn parse(by: By, direction: Direction, [from, to]: [&'a [u8]; 2]) -> Result<Self> {
        let (min, max) = if direction == Direction::Ascending { (from, to) } else { (to, from) };
        let rank = |text| parse_int(text).ok_or(Error::NOT_AN_INTEGER);
        Ok(match by {
            By::Rank => Self::Ranks { start: rank(from)?, stop: rank(to)? },
            By::Score => {
                Self::Within(Bounds::Scores { min: score_bound(min)?, max: score_bound(max)? })
            }
            By::Member => {
                Self::Within(Bounds::Members { min: member_bound(min)?, max: member_bound(max)? })
            }
        })
    }

    /// The ranks selected, counted from the lowest whatever the direction.
    pub fn ranks(self, set: &SortedSet, direction: Direction, limit: Limit) -> Range<usize> {
        let unless_negative = |number| usize::try_from(number).unwrap_or(usize::MAX);
        match self {
            Self::Ranks { start, stop } => {
                let positions = positions(start, stop, set.len());
                direction.take(direction.skip(0..set.len(), positions.start), positions.len())
            }
            Self::Within(bounds) => {
                let rest = set.ranks(bounds, direction, unless_negative(limit.offset));
                direction.take(rest, unless_negative(limit.count))
            }
        }
    }
}

fn score_bound(text: &[u8]) -> Result<ScoreBound> {
    let exclusive = text.strip_prefix(b"(");
    let score = parse_double_loosely(exclusive.unwrap_or(text)).ok_or(BAD_SCORE_BOUND)?;
    Ok(ScoreBound { score, inclusive: exclusive.is_none() })
}

fn member_bound(text: &[u8]) -> Result<MemberBound<'_>> {
    match text {
        [b'-'] | [b'-', 0, ..] => Ok(MemberBound::BeforeAll),
        [b'+'] | [b'+', 0, ..] => Ok(MemberBound::AfterAll),
        [b'[', member @ ..] => Ok(MemberBound::At { member, inclusive: true }),
        [b'(', member @ ..] => Ok(MemberBound::At { member, inclusive: false }),
        _ => Err(BAD_MEMBER_BOUND),
    }
}
