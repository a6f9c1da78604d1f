//! Reading, counting, storing and removing ranges.

use std::ops::Range;

use super::selection::{By, Limit, Selection};
use super::{DESTINATION, Listing, limits};
use crate::commands::prelude::*;
use crate::types::sorted_set::Direction::{self, Ascending, Descending};
use crate::types::sorted_set::SortedSet;

pub const COMMANDS: &[Command] = &[
    Command::new("zrange", AtLeast(4), &[ReadOnly], |cx, args| read(cx, args, None))
        .keys(first_key::READ)
        .doc(
            "1.2.0",
            "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
            "Reads a range of a sorted set by rank, score or member.",
        ),
    Command::new("zrevrange", AtLeast(4), &[ReadOnly], |cx, args| {
        read(cx, args, Some((By::Rank, Descending)))
    })
    .keys(first_key::READ)
    .doc("1.2.0", "key start stop [WITHSCORES]", "Reads a range of ranks from the top."),
    Command::new("zrangebyscore", AtLeast(4), &[ReadOnly], |cx, args| {
        read(cx, args, Some((By::Score, Ascending)))
    })
    .keys(first_key::READ)
    .doc(
        "1.0.5",
        "key min max [WITHSCORES] [LIMIT offset count]",
        "Reads a range of scores, lowest first.",
    ),
    Command::new("zrevrangebyscore", AtLeast(4), &[ReadOnly], |cx, args| {
        read(cx, args, Some((By::Score, Descending)))
    })
    .keys(first_key::READ)
    .doc(
        "2.2.0",
        "key max min [WITHSCORES] [LIMIT offset count]",
        "Reads a range of scores, highest first.",
    ),
    Command::new("zrangebylex", AtLeast(4), &[ReadOnly], |cx, args| {
        read(cx, args, Some((By::Member, Ascending)))
    })
    .keys(first_key::READ)
    .doc(
        "2.8.9",
        "key min max [LIMIT offset count]",
        "Reads a range of members that share one score.",
    ),
    Command::new("zrevrangebylex", AtLeast(4), &[ReadOnly], |cx, args| {
        read(cx, args, Some((By::Member, Descending)))
    })
    .keys(first_key::READ)
    .doc(
        "2.8.9",
        "key max min [LIMIT offset count]",
        "Reads a range of members that share one score, last first.",
    ),
    Command::new("zrangestore", AtLeast(5), &[Write, DenyOom], zrangestore)
        .keys(&[DESTINATION, KeySpec::at(2, &[RO, Access])])
        .doc(
            "6.2.0",
            "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
            "Copies a range of a sorted set to a key.",
        ),
    Command::new("zcount", Exactly(4), &[ReadOnly, Fast], |cx, args| count(cx, args, By::Score))
        .keys(first_key::READ)
        .doc("2.0.0", "key min max", "Counts the members in a range of scores."),
    Command::new("zlexcount", Exactly(4), &[ReadOnly, Fast], |cx, args| {
        count(cx, args, By::Member)
    })
    .keys(first_key::READ)
    .doc("2.8.9", "key min max", "Counts a range of members that share one score."),
    Command::new("zremrangebyrank", Exactly(4), &[Write], |cx, args| remove(cx, args, By::Rank))
        .keys(first_key::REMOVED_FROM)
        .doc("2.0.0", "key start stop", "Removes a range of ranks."),
    Command::new("zremrangebyscore", Exactly(4), &[Write], |cx, args| remove(cx, args, By::Score))
        .keys(first_key::REMOVED_FROM)
        .doc("1.2.0", "key min max", "Removes the members in a range of scores."),
    Command::new("zremrangebylex", Exactly(4), &[Write], |cx, args| remove(cx, args, By::Member))
        .keys(first_key::REMOVED_FROM)
        .doc("2.8.9", "key min max", "Removes a range of members that share one score."),
];

const LIMIT_BY_RANK: Error = Error::fixed(
    "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
);
const SCORES_BY_MEMBER: Error =
    Error::fixed("ERR syntax error, WITHSCORES not supported in combination with BYLEX");

/// What the name of an older command says in place of `BYSCORE`, `BYLEX` and `REV`.
type Implied = Option<(By, Direction)>;

/// `key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]`
struct Query<'a> {
    key: &'a [u8],
    selection: Selection<'a>,
    direction: Direction,
    limit: Limit,
    with_scores: bool,
}

impl<'a> Query<'a> {
    fn parse(args: &mut Args<'a>, implied: Implied, offers_scores: bool) -> Result<Self> {
        let (key, ends) = (args.bytes()?, [args.bytes()?, args.bytes()?]);
        let (mut by, mut direction) = implied.unzip();
        let (mut limit, mut with_scores) = (Limit::NONE, false);
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"withscores" if offers_scores => with_scores = true,
                b"limit" if args.len() >= 2 => {
                    limit = Limit { offset: args.int()?, count: args.int()? };
                }
                b"rev" if direction.is_none() => direction = Some(Descending),
                b"byscore" if by.is_none() => by = Some(By::Score),
                b"bylex" if by.is_none() => by = Some(By::Member),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, direction) = (by.unwrap_or(By::Rank), direction.unwrap_or(Ascending));
        if by == By::Rank && limit.count != Limit::NONE.count {
            return Err(LIMIT_BY_RANK);
        }
        if by == By::Member && with_scores {
            return Err(SCORES_BY_MEMBER);
        }
        let selection = Selection::parse(by, direction, ends)?;
        Ok(Self { key, selection, direction, limit, with_scores })
    }

    /// `key min max`
    fn plain(args: &mut Args<'a>, by: By) -> Result<Self> {
        Self::parse(args, Some((by, Ascending)), false)
    }

    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        self.selection.ranks(set, self.direction, self.limit)
    }
}

/// ZRANGE, and the five commands that came before its options.
fn read(cx: &mut Context<'_>, args: &mut Args<'_>, implied: Implied) -> Result<()> {
    let query = Query::parse(args, implied, true)?;
    let listing = Listing::new(query.with_scores, cx.reply);
    match cx.db.get::<SortedSet>(query.key)? {
        Some(set) => listing.reply_in(query.direction, set.range(query.ranks(set)), cx.reply),
        None => cx.reply.array(0),
    }
    Ok(())
}

/// `ZRANGESTORE dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]`
fn zrangestore(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (destination, query) = (args.bytes()?, Query::parse(args, None, false)?);
    let copy =
        |set| SortedSet::from_sorted(SortedSet::range(set, query.ranks(set)), limits(cx.settings));
    let result = cx.db.get(query.key)?.map(copy).unwrap_or_default();
    cx.reply.count(result.len());
    cx.db.store(destination, result, Event::zset("zrangestore"));
    Ok(())
}

/// ZCOUNT and ZLEXCOUNT.
fn count(cx: &mut Context<'_>, args: &mut Args<'_>, by: By) -> Result<()> {
    let query = Query::plain(args, by)?;
    cx.reply.count(cx.db.get(query.key)?.map_or(0, |set| query.ranks(set).len()));
    Ok(())
}

/// ZREMRANGEBYRANK, ZREMRANGEBYSCORE and ZREMRANGEBYLEX.
fn remove(cx: &mut Context<'_>, args: &mut Args<'_>, by: By) -> Result<()> {
    let query = Query::plain(args, by)?;
    let removed = cx.db.get_mut::<SortedSet>(query.key)?.map_or(0, |set| {
        let ranks = query.ranks(set);
        set.remove_range(ranks.clone());
        ranks.len()
    });
    if removed > 0 {
        let event = match by {
            By::Rank => "zremrangebyrank",
            By::Score => "zremrangebyscore",
            By::Member => "zremrangebylex",
        };
        cx.db.changed_many(query.key, Event::zset(event), removed);
    }
    cx.reply.count(removed);
    Ok(())
}
