//! Intersections, unions and differences.

use super::{limits, reply_member};
use crate::commands::prelude::*;
use crate::keyspace::Db;
use crate::types::set::Set;
use crate::types::set::algebra::Operation::{self, *};
use crate::types::set::algebra::count_intersection;

const READS: &[KeySpec] = &[KeySpec::rest(1, &[RO, Access])];
const STORES: &[KeySpec] = &[KeySpec::at(1, &[OW, Update]), KeySpec::rest(2, &[RO, Access])];

pub const COMMANDS: &[Command] = &[
    Command::new("sinter", AtLeast(2), &[ReadOnly], |cx, args| list(cx, args, Intersection))
        .keys(READS)
        .tips(&[tip::UNORDERED])
        .doc("1.0.0", "key [key ...]", "Lists the members that are in all the sets."),
    Command::new("sunion", AtLeast(2), &[ReadOnly], |cx, args| list(cx, args, Union))
        .keys(READS)
        .tips(&[tip::UNORDERED])
        .doc("1.0.0", "key [key ...]", "Lists the members that are in any of the sets."),
    Command::new("sdiff", AtLeast(2), &[ReadOnly], |cx, args| list(cx, args, Difference))
        .keys(READS)
        .tips(&[tip::UNORDERED])
        .doc("1.0.0", "key [key ...]", "Lists the members that are in the first set alone."),
    Command::new("sinterstore", AtLeast(3), &[Write, DenyOom], |cx, args| {
        store(cx, args, Intersection)
    })
    .keys(STORES)
    .doc("1.0.0", "destination key [key ...]", "Stores the intersection of sets."),
    Command::new("sunionstore", AtLeast(3), &[Write, DenyOom], |cx, args| store(cx, args, Union))
        .keys(STORES)
        .doc("1.0.0", "destination key [key ...]", "Stores the union of sets."),
    Command::new("sdiffstore", AtLeast(3), &[Write, DenyOom], |cx, args| {
        store(cx, args, Difference)
    })
    .keys(STORES)
    .doc("1.0.0", "destination key [key ...]", "Stores the first set less the others."),
    Command::new("sintercard", AtLeast(3), &[ReadOnly], sintercard)
        .keys(&[KeySpec::counted(1, &[RO, Access])])
        .doc(
            "7.0.0",
            "numkeys key [key ...] [LIMIT limit]",
            "Counts the members that are in all the sets.",
        ),
];

/// Runs `work` on the sets at `keys`. A missing key is an empty set.
fn with_sets<R>(db: &mut Db<'_>, keys: Args<'_>, work: impl FnOnce(&mut [&Set]) -> R) -> Result<R> {
    let empty = Set::default();
    let mut sets: Vec<_> =
        db.get_many(keys)?.into_iter().map(|set| set.unwrap_or(&empty)).collect();
    Ok(work(&mut sets))
}

/// `SINTER key [key ...]`, and likewise SUNION and SDIFF.
fn list(cx: &mut Context<'_>, args: &mut Args<'_>, operation: Operation) -> Result<()> {
    with_sets(&mut cx.db, args.clone(), |sets| {
        let (open, mut count) = (cx.reply.open(), 0);
        operation.stream(sets, limits(cx.settings), |member| {
            reply_member(cx.reply, member);
            count += 1;
        });
        cx.reply.close_set(open, count);
    })
}

/// `SINTERSTORE destination key [key ...]`, and likewise SUNIONSTORE and SDIFFSTORE.
fn store(cx: &mut Context<'_>, args: &mut Args<'_>, operation: Operation) -> Result<()> {
    let (destination, limits) = (args.bytes()?, limits(cx.settings));
    let result = with_sets(&mut cx.db, args.clone(), |sets| operation.build(sets, limits))?;
    let event = match operation {
        Intersection => "sinterstore",
        Union => "sunionstore",
        Difference => "sdiffstore",
    };
    cx.reply.count(result.len());
    cx.db.store(destination, result, Event::set(event));
    Ok(())
}

/// `SINTERCARD numkeys key [key ...] [LIMIT limit]`
fn sintercard(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key_count = args.count_or(1, Error::NO_KEYS)?;
    let too_many = |_| Error::fixed("ERR Number of keys can't be greater than number of args");
    let (keys, limit) = (args.several(key_count).map_err(too_many)?, parse_count_limit(args)?);
    cx.reply.count(with_sets(&mut cx.db, keys, |sets| count_intersection(sets, limit))?);
    Ok(())
}

/// The `[LIMIT limit]` that ends SINTERCARD and ZINTERCARD. Zero means none.
pub fn parse_count_limit(args: &mut Args<'_>) -> Result<usize> {
    let mut limit = 0;
    while args.flag("limit") {
        limit = args.count_or(0, Error::fixed("ERR LIMIT can't be negative"))?;
    }
    args.finish()?;
    Ok(if limit == 0 { usize::MAX } else { limit })
}
