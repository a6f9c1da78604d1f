//! Members by name, by chance, and a few at a time.

use super::{reply_score, write_entry};
use crate::commands::prelude::*;
use crate::commands::sampling::{Population, Sample};
use crate::commands::scan::{Page, ScanOptions, Scanned, parse_cursor};
use crate::resp::DoubleBuffer;
use crate::types::sorted_set::{BATCH, Direction, Entry, SortedSet};

pub const COMMANDS: &[Command] =
    &[
        Command::new("zcard", Exactly(2), &[ReadOnly, Fast], zcard).keys(first_key::MEASURED).doc(
            "1.2.0",
            "key",
            "Counts the members of a sorted set.",
        ),
        Command::new("zscore", Exactly(3), &[ReadOnly, Fast], zscore).keys(first_key::READ).doc(
            "1.2.0",
            "key member",
            "Reads a member's score.",
        ),
        Command::new("zmscore", AtLeast(3), &[ReadOnly, Fast], zmscore).keys(first_key::READ).doc(
            "6.2.0",
            "key member [member ...]",
            "Reads the scores of several members.",
        ),
        Command::new("zrank", AtLeast(3), &[ReadOnly, Fast], zrank).keys(first_key::READ).doc(
            "2.0.0",
            "key member [WITHSCORE]",
            "Counts the members that come before one.",
        ),
        Command::new("zrevrank", AtLeast(3), &[ReadOnly, Fast], zrevrank)
            .keys(first_key::READ)
            .doc("2.0.0", "key member [WITHSCORE]", "Counts the members that come after one."),
        Command::new("zrem", AtLeast(3), &[Write, Fast], zrem).keys(first_key::REMOVED_FROM).doc(
            "1.2.0",
            "key member [member ...]",
            "Removes members by name.",
        ),
        Command::new("zrandmember", AtLeast(2), &[ReadOnly], zrandmember)
            .keys(first_key::READ)
            .tips(&[tip::VARIES])
            .doc("6.2.0", "key [count [WITHSCORES]]", "Picks members at random."),
        Command::new("zscan", AtLeast(3), &[ReadOnly], zscan)
            .keys(first_key::READ)
            .tips(&[tip::VARIES])
            .doc(
                "2.8.0",
                "key cursor [MATCH pattern] [COUNT count]",
                "Walks a sorted set a few members at a time.",
            ),
    ];

/// Takes the next argument, a member, having prefetched once for each batch of them.
#[inline]
fn next_member<'a>(args: &mut Args<'a>, set: &SortedSet) -> Option<&'a [u8]> {
    const FIRST_MEMBER: usize = 2;
    if args.cursor() % BATCH == FIRST_MEMBER {
        set.prefetch(args.clone());
    }
    args.next()
}

/// `ZCARD key`
fn zcard(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.get(args.bytes()?)?.map_or(0, SortedSet::len));
    Ok(())
}

/// `ZSCORE key member`
fn zscore(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, member) = (args.bytes()?, args.bytes()?);
    reply_score(cx.db.get::<SortedSet>(key)?.and_then(|set| set.score(member)), cx.reply);
    Ok(())
}

/// `ZMSCORE key member [member ...]`
fn zmscore(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    reply_for_each_member(cx, args, reply_score)
}

/// Answers `key [member ...]` with an array, which `write` fills from the members' scores.
pub fn reply_for_each_member(
    cx: &mut Context<'_>,
    args: &mut Args<'_>,
    write: impl Fn(Option<f64>, &mut Replies),
) -> Result<()> {
    let empty = SortedSet::default();
    let set = cx.db.get(args.bytes()?)?.unwrap_or(&empty);
    cx.reply.array(args.len());
    while let Some(member) = next_member(args, set) {
        write(set.score(member), cx.reply);
    }
    Ok(())
}

/// `ZRANK key member [WITHSCORE]`
fn zrank(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    rank(cx, args, "zrank", Direction::Ascending)
}

/// `ZREVRANK key member [WITHSCORE]`
fn zrevrank(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    rank(cx, args, "zrevrank", Direction::Descending)
}

fn rank(cx: &mut Context<'_>, args: &mut Args<'_>, name: &str, direction: Direction) -> Result<()> {
    let (key, member) = (args.bytes()?, args.bytes()?);
    if args.len() > 1 {
        return Err(Error::arity(name));
    }
    let with_score = args.flag("withscore");
    args.finish()?;
    let found = cx.db.get::<SortedSet>(key)?.and_then(|set| {
        let (rank, score) = set.rank(member)?;
        Some((if direction == Direction::Ascending { rank } else { set.len() - 1 - rank }, score))
    });
    match found {
        None if with_score => cx.reply.null_array(),
        None => cx.reply.null(),
        Some((rank, score)) if with_score => {
            cx.reply.array(2);
            cx.reply.count(rank);
            cx.reply.double(score);
        }
        Some((rank, _)) => cx.reply.count(rank),
    }
    Ok(())
}

/// `ZREM key member [member ...]`
fn zrem(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, mut removed) = (args.bytes()?, 0);
    if let Some(set) = cx.db.get_mut::<SortedSet>(key)? {
        while let Some(member) = next_member(args, set) {
            removed += usize::from(set.remove(member));
        }
    }
    if removed > 0 {
        cx.db.changed_many(key, Event::zset("zrem"), removed);
    }
    cx.reply.count(removed);
    Ok(())
}

impl<'a> Population for &'a SortedSet {
    type Item = Entry<'a>;

    fn size(self) -> usize {
        self.len()
    }

    fn items(self) -> impl Iterator<Item = Entry<'a>> {
        self.iter().rev()
    }

    fn pick(self, rng: &mut fastrand::Rng) -> Option<(usize, Entry<'a>)> {
        rng.choice(0..self.len()).map(|rank| (rank, self.get(rank)))
    }

    fn write(entry: Entry<'a>, with_score: bool, reply: &mut Replies) {
        write_entry(entry, with_score, reply);
    }
}

/// `ZRANDMEMBER key [count [WITHSCORES]]`
fn zrandmember(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, sample) = (args.bytes()?, Sample::parse(args, Some("withscores"))?);
    sample.reply(cx.db.get::<SortedSet>(key)?, cx.reply)
}

/// `ZSCAN key cursor [MATCH pattern] [COUNT count]`
fn zscan(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, cursor) = (args.bytes()?, parse_cursor(args)?);
    let (mut page, mut next, mut digits) = (Page::default(), 0, DoubleBuffer::default());
    if let Some(set) = cx.db.get::<SortedSet>(key)? {
        let options = ScanOptions::parse(args, Scanned::Members)?;
        // Here alone, Redis prints the scores of a large set in another way.
        let print =
            if set.is_small() { DoubleBuffer::format } else { DoubleBuffer::format_in_full };
        next = options.walk(cursor, |cursor, met| {
            set.scan(cursor, |Entry { member, score }| {
                *met += 1;
                if options.matches(member) {
                    page.push(member);
                    page.push(print(&mut digits, score));
                }
            })
        });
    }
    page.reply(cx.reply, next);
    Ok(())
}
