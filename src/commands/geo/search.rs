//! Finding the members in a circle or a box, to reply or to store.

use super::query::{Dialect, Query};
use super::{reply_distance, reply_point};
use crate::commands::prelude::*;
use crate::commands::sorted_set::{DESTINATION, limits};
use crate::commands::{Begin, Find};
use crate::types::PackLimits;
use crate::types::geo::{self, Area, Hit, Point};
use crate::types::sorted_set::{Direction, Entry, SortedSet};

macro_rules! radius_syntax {
    ($centre:literal $(, $storing:literal)?) => {
        concat!(
            "key ", $centre, " radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] ",
            "[COUNT count [ANY]] [ASC | DESC]" $(, " ", $storing)?
        )
    };
}

macro_rules! search_syntax {
    ($keys:literal, $output:literal) => {
        concat!(
            $keys,
            " <FROMMEMBER member | FROMLONLAT longitude latitude> ",
            "<BYRADIUS radius <M | KM | FT | MI> | BYBOX width height <M | KM | FT | MI>> ",
            "[ASC | DESC] [COUNT count [ANY]] ",
            $output
        )
    };
}

pub const COMMANDS: &[Command] = &[
    Command::new("geosearch", AtLeast(7), &[ReadOnly], |cx, args| {
        run(cx, args, Dialect::Search { stores: false })
    })
    .keys(first_key::READ)
    .doc(
        "6.2.0",
        search_syntax!("key", "[WITHCOORD] [WITHDIST] [WITHHASH]"),
        "Finds the members in a circle or a box.",
    ),
    Command::new("geosearchstore", AtLeast(8), &[Write, DenyOom], |cx, args| {
        run(cx, &mut args.at(2), Dialect::Search { stores: true })
    })
    .keys(&[DESTINATION, KeySpec::at(2, &[RO, Access])])
    .doc(
        "6.2.0",
        search_syntax!("destination source", "[STOREDIST]"),
        "Stores the members that are in a circle or a box.",
    ),
    Command::new("georadius", AtLeast(6), &[Write, DenyOom], |cx, args| {
        run(cx, args, Dialect::Radius { by_member: false, stores: true })
    })
    .keys(&source_and_destinations(6))
    .reach(Reach::Depends(reach_of_destinations))
    .doc(
        "3.2.0",
        radius_syntax!("longitude latitude", "[STORE key | STOREDIST key]"),
        "Finds or stores the members around a point.",
    ),
    Command::new("georadius_ro", AtLeast(6), &[ReadOnly], |cx, args| {
        run(cx, args, Dialect::Radius { by_member: false, stores: false })
    })
    .keys(first_key::READ)
    .doc("3.2.10", radius_syntax!("longitude latitude"), "Finds the members around a point."),
    Command::new("georadiusbymember", AtLeast(5), &[Write, DenyOom], |cx, args| {
        run(cx, args, Dialect::Radius { by_member: true, stores: true })
    })
    .keys(&source_and_destinations(5))
    .reach(Reach::Depends(reach_of_destinations))
    .doc(
        "3.2.0",
        radius_syntax!("member", "[STORE key | STOREDIST key]"),
        "Finds or stores the members around one of them.",
    ),
    Command::new("georadiusbymember_ro", AtLeast(5), &[ReadOnly], |cx, args| {
        run(cx, args, Dialect::Radius { by_member: true, stores: false })
    })
    .keys(first_key::READ)
    .doc("3.2.10", radius_syntax!("member"), "Finds the members around one of them."),
];

const STORE_WORDS: [&str; 2] = ["STORE", "STOREDIST"];

const fn source_and_destinations(first_option: usize) -> [KeySpec; 3] {
    const fn after(word: &'static str, from: usize) -> KeySpec {
        let one_key = Find::Range { last: 0, step: 1, limit: 0 };
        KeySpec::new(Begin::Keyword { word, from }, one_key, &[OW, Update])
    }
    [first_key::READ[0], after(STORE_WORDS[0], first_option), after(STORE_WORDS[1], first_option)]
}

/// The last destination named is the one used, but a key specification finds only the first.
fn reach_of_destinations(args: Args<'_>) -> Reach {
    let is_store =
        |word: &&[u8]| STORE_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
    if args.at(5).filter(is_store).count() > 1 { Reach::Everything } else { Reach::Keys }
}

/// Runs with the cursor at the source's key.
fn run(cx: &mut Context<'_>, args: &mut Args<'_>, dialect: Dialect) -> Result<()> {
    let (set, empty) = (cx.db.get::<SortedSet>(args.bytes()?)?, SortedSet::default());
    let query = Query::parse(args, dialect, set)?;
    let hits = set.zip(query.area()).map(|(set, area)| find(set, &area, &query));
    let (set, hits) = (set.unwrap_or(&empty), hits.unwrap_or_default());
    let Some(destination) = query.destination else {
        reply_hits(set, &hits, &query, cx.reply);
        return Ok(());
    };
    let result = collect(set, &hits, query.stores_distance, limits(cx.settings));
    let event = match dialect {
        Dialect::Radius { .. } => "georadiusstore",
        Dialect::Search { .. } => "geosearchstore",
    };
    let len = result.len();
    cx.reply.count(len);
    cx.db.store_many(destination, result, Event::zset(event), len);
    Ok(())
}

/// The hits that the query asks for, in its order, with distances in its unit.
fn find(set: &SortedSet, area: &Area, query: &Query<'_>) -> Vec<Hit> {
    let count = query.count.unwrap_or(usize::MAX);
    let mut hits = geo::search(set, area, if query.any { count } else { usize::MAX });
    if let Some(order) = query.order {
        hits = first_by_distance(&hits, order, count);
    }
    for hit in &mut hits {
        set.prefetch_member(hit.member);
        hit.distance /= area.unit;
    }
    hits
}

/// Equal distances stay in the order in which they were found.
fn first_by_distance(hits: &[Hit], order: Direction, count: usize) -> Vec<Hit> {
    // No distance is negative, so their bits order them.
    let flip = if order == Direction::Ascending { 0 } else { u64::MAX };
    let key = |(place, hit): (usize, &Hit)| {
        u128::from(hit.distance.to_bits() ^ flip) << u64::BITS | place as u128
    };
    let mut keys: Vec<u128> = hits.iter().enumerate().map(key).collect();
    if count < keys.len() {
        keys.select_nth_unstable(count);
        keys.truncate(count);
    }
    keys.sort_unstable();
    keys.into_iter().map(|key| hits[key as usize]).collect()
}

fn reply_hits(set: &SortedSet, hits: &[Hit], query: &Query<'_>, reply: &mut Replies) {
    let details = query.details();
    reply.array(hits.len());
    for hit in hits {
        if details > 0 {
            reply.array(1 + details);
        }
        reply.bulk(set.member(hit.member));
        if query.with_distance {
            reply_distance(hit.distance, reply);
        }
        if query.with_score {
            reply.int(hit.score as i64);
        }
        if query.with_point {
            reply_point(Point::from_score(hit.score), reply);
        }
    }
}

fn collect(set: &SortedSet, hits: &[Hit], by_distance: bool, limits: PackLimits) -> SortedSet {
    let entry = |hit: &Hit| Entry {
        member: set.member(hit.member),
        score: if by_distance { hit.distance } else { hit.score },
    };
    let mut entries: Vec<_> = hits.iter().map(entry).collect();
    entries.sort_by(Entry::order);
    SortedSet::from_sorted(entries.iter().copied(), limits)
}
