//! Adding places, and asking about them by name.

use super::{parse_point, parse_unit, reply_distance, reply_point};
use crate::commands::prelude::*;
use crate::commands::sorted_set::{AddOptions, Entries, add, reply_for_each_member};
use crate::types::geo::Point;
use crate::types::sorted_set::{Entry, SortedSet};

pub const COMMANDS: &[Command] = &[
    Command::new("geoadd", AtLeast(5), &[Write, DenyOom, Brief], geoadd)
        .keys(first_key::UPDATED)
        .doc(
            "3.2.0",
            "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
            "Puts members at coordinates.",
        ),
    Command::new("geopos", AtLeast(2), &[ReadOnly, Brief], geopos).keys(first_key::READ).doc(
        "3.2.0",
        "key [member [member ...]]",
        "Reads the coordinates of members.",
    ),
    Command::new("geohash", AtLeast(2), &[ReadOnly, Brief], geohash).keys(first_key::READ).doc(
        "3.2.0",
        "key [member [member ...]]",
        "Reads where members are, as standard geohashes.",
    ),
    Command::new("geodist", AtLeast(4), &[ReadOnly, Brief], geodist).keys(first_key::READ).doc(
        "3.2.0",
        "key member1 member2 [M | KM | FT | MI]",
        "Measures the way from one member to another.",
    ),
];

/// `GEOADD key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]`
fn geoadd(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, mut options) = (args.bytes()?, AddOptions::default());
    loop {
        let option = match () {
            _ if args.flag("nx") => &mut options.only_new,
            _ if args.flag("xx") => &mut options.only_existing,
            _ if args.flag("ch") => &mut options.counts_changes,
            _ => break,
        };
        *option = true;
    }
    if args.is_done() || !args.len().is_multiple_of(3) || options.only_new && options.only_existing
    {
        return Err(Error::SYNTAX);
    }
    let mut entries = Entries::with_capacity(args.len() / 3);
    while !args.is_done() {
        entries.push(Entry { score: parse_point(args)?.score(), member: args.bytes()? });
    }
    add(cx, key, options, &entries)
}

/// `GEOPOS key [member [member ...]]`
fn geopos(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    reply_for_each_member(cx, args, |score, reply| match score {
        Some(score) => reply_point(Point::from_score(score), reply),
        None => reply.null_array(),
    })
}

/// `GEOHASH key [member [member ...]]`
fn geohash(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    reply_for_each_member(cx, args, |score, reply| {
        reply.bulk_or_null(score.map(|score| Point::from_score(score).geohash()));
    })
}

/// `GEODIST key member1 member2 [M | KM | FT | MI]`
fn geodist(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, members) = (args.bytes()?, [args.bytes()?, args.bytes()?]);
    let unit = if args.len() == 1 { parse_unit(args)? } else { 1.0 };
    args.finish()?;
    let set = cx.db.get::<SortedSet>(key)?;
    match members.map(|member| set?.score(member).map(Point::from_score)) {
        [Some(from), Some(to)] => reply_distance(from.distance_to(to) / unit, cx.reply),
        _ => cx.reply.null(),
    }
    Ok(())
}
