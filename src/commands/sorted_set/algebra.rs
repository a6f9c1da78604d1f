//! Union, intersection and difference: replied, stored or counted.

use super::{DESTINATION, Listing, limits};
use crate::commands::prelude::*;
use crate::commands::set::parse_count_limit;
use crate::keyspace::{Db, Value, ValueType};
use crate::types::sorted_set::algebra::{self, Aggregate, Source};
use crate::types::sorted_set::{Entry, SortedSet};
use Operation::{Difference, Intersection, Union};

const READS_KEYS: &[KeySpec] = &[KeySpec::counted(1, &[RO, Access])];
const STORES_FROM_KEYS: &[KeySpec] = &[DESTINATION, KeySpec::counted(2, &[RO, Access])];
const WEIGHTED_READ: &str = "numkeys key [key ...] [WEIGHTS weight [weight ...]] \
    [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]";
const WEIGHTED_STORE: &str = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] \
    [AGGREGATE <SUM | MIN | MAX | COUNT>]";

pub const COMMANDS: &[Command] = &[
    Command::new("zunion", AtLeast(3), &[ReadOnly], |cx, args| read(cx, args, Union))
        .keys(READS_KEYS)
        .doc("6.2.0", WEIGHTED_READ, "Reads the members that are in any of the sets."),
    Command::new("zinter", AtLeast(3), &[ReadOnly], |cx, args| read(cx, args, Intersection))
        .keys(READS_KEYS)
        .doc("6.2.0", WEIGHTED_READ, "Reads the members that are in all of the sets."),
    Command::new("zdiff", AtLeast(3), &[ReadOnly], |cx, args| read(cx, args, Difference))
        .keys(READS_KEYS)
        .doc(
            "6.2.0",
            "numkeys key [key ...] [WITHSCORES]",
            "Reads the members that are in the first set only.",
        ),
    Command::new("zunionstore", AtLeast(4), &[Write, DenyOom], |cx, args| {
        store(cx, args, Union, "zunionstore")
    })
    .keys(STORES_FROM_KEYS)
    .doc("2.0.0", WEIGHTED_STORE, "Stores the members that are in any of the sets."),
    Command::new("zinterstore", AtLeast(4), &[Write, DenyOom], |cx, args| {
        store(cx, args, Intersection, "zinterstore")
    })
    .keys(STORES_FROM_KEYS)
    .doc("2.0.0", WEIGHTED_STORE, "Stores the members that are in all of the sets."),
    Command::new("zdiffstore", AtLeast(4), &[Write, DenyOom], |cx, args| {
        store(cx, args, Difference, "zdiffstore")
    })
    .keys(STORES_FROM_KEYS)
    .doc(
        "6.2.0",
        "destination numkeys key [key ...]",
        "Stores the members that are in the first set only.",
    ),
    Command::new("zintercard", AtLeast(3), &[ReadOnly], zintercard).keys(READS_KEYS).doc(
        "7.0.0",
        "numkeys key [key ...] [LIMIT limit]",
        "Counts the members that are in all of the sets.",
    ),
];

const BAD_WEIGHT: Error = Error::fixed("ERR weight value is not a float");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Reads `numkeys key [key ...]`. The keys' types are checked before any option is.
fn read_sources<'d>(db: &'d mut Db<'_>, args: &mut Args<'_>) -> Result<Vec<Source<'d>>> {
    let Ok(count @ 1..) = usize::try_from(args.int()?) else {
        let name = args.get(0).unwrap_or_default().to_ascii_lowercase();
        return Err(Error::quoting("ERR at least 1 input key is needed for '", &name, "' command"));
    };
    let source = |value: Option<&'d Value>| match value {
        None => Ok(Source::empty()),
        Some(Value::SortedSet(set)) => Ok(set.into()),
        Some(Value::Set(set)) => Ok(set.into()),
        Some(_) => Err(Error::WRONG_TYPE),
    };
    db.values(args.several(count)?, &[ValueType::Set, ValueType::SortedSet])?
        .into_iter()
        .map(source)
        .collect()
}

struct Request<'a> {
    operation: Operation,
    sources: Vec<Source<'a>>,
    aggregate: Aggregate,
    with_scores: bool,
}

impl<'a> Request<'a> {
    fn parse(
        db: &'a mut Db<'_>,
        args: &mut Args<'_>,
        operation: Operation,
        offers_scores: bool,
    ) -> Result<Self> {
        let mut sources = read_sources(db, args)?;
        let (mut aggregate, mut with_scores) = (Aggregate::Sum, false);
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"weights" if operation != Difference && args.len() >= sources.len() => {
                    for source in &mut sources {
                        source.weight = args.float_or(BAD_WEIGHT)?;
                    }
                }
                b"aggregate" if operation != Difference => aggregate = parse_aggregate(args)?,
                b"withscores" if offers_scores => with_scores = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(Self { operation, sources, aggregate, with_scores })
    }

    fn evaluate(&mut self) -> Vec<Entry<'_>> {
        match self.operation {
            Union => algebra::union(&mut self.sources, self.aggregate),
            Intersection => algebra::intersection(&mut self.sources, self.aggregate),
            Difference => algebra::difference(&self.sources),
        }
    }
}

fn parse_aggregate(args: &mut Args<'_>) -> Result<Aggregate> {
    match args.keyword().ok_or(Error::SYNTAX)?.lower() {
        b"sum" => Ok(Aggregate::Sum),
        b"min" => Ok(Aggregate::Min),
        b"max" => Ok(Aggregate::Max),
        b"count" => Ok(Aggregate::Count),
        _ => Err(Error::SYNTAX),
    }
}

/// ZUNION, ZINTER and ZDIFF.
fn read(cx: &mut Context<'_>, args: &mut Args<'_>, operation: Operation) -> Result<()> {
    let mut request = Request::parse(&mut cx.db, args, operation, true)?;
    Listing::new(request.with_scores, cx.reply).reply(request.evaluate().into_iter(), cx.reply);
    Ok(())
}

/// ZUNIONSTORE, ZINTERSTORE and ZDIFFSTORE.
fn store(
    cx: &mut Context<'_>,
    args: &mut Args<'_>,
    operation: Operation,
    event: &'static str,
) -> Result<()> {
    let destination = args.bytes()?;
    let mut request = Request::parse(&mut cx.db, args, operation, false)?;
    let result = SortedSet::from_sorted(request.evaluate().iter().copied(), limits(cx.settings));
    cx.reply.count(result.len());
    cx.db.store(destination, result, Event::zset(event));
    Ok(())
}

/// `ZINTERCARD numkeys key [key ...] [LIMIT limit]`
fn zintercard(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (mut sources, limit) = (read_sources(&mut cx.db, args)?, parse_count_limit(args)?);
    cx.reply.count(algebra::count_intersection(&mut sources, limit));
    Ok(())
}
