//! Giving members scores.

use smallvec::SmallVec;

use super::{limits, reply_score};
use crate::commands::prelude::*;
use crate::resp::Keyword;
use crate::types::sorted_set::{BATCH, Entry, SortedSet};

pub const COMMANDS: &[Command] = &[
    Command::new("zadd", AtLeast(4), &[Write, DenyOom, Fast], zadd).keys(first_key::UPDATED).doc(
        "1.2.0",
        "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
        "Gives members scores, adding those that are new.",
    ),
    Command::new("zincrby", Exactly(4), &[Write, DenyOom, Fast], zincrby)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.2.0", "key increment member", "Adds to a member's score, which starts at zero."),
];

const NX_WITH_XX: Error = Error::fixed("ERR XX and NX options at the same time are not compatible");
const RIVAL_CONDITIONS: Error =
    Error::fixed("ERR GT, LT, and/or NX options at the same time are not compatible");
const INCR_OF_SEVERAL: Error =
    Error::fixed("ERR INCR option supports a single increment-element pair");
const SCORE_IS_NAN: Error = Error::fixed("ERR resulting score is not a number (NaN)");

/// All of a request's entries are parsed before any is added.
pub type Entries<'a> = SmallVec<[Entry<'a>; 4]>;

#[derive(Clone, Copy, Default)]
pub struct AddOptions {
    pub only_new: bool,
    pub only_existing: bool,
    pub counts_changes: bool,
    only_greater: bool,
    only_less: bool,
    increments: bool,
}

impl AddOptions {
    fn parse(mut self, args: &mut Args<'_>) -> Self {
        // A score rarely starts with a letter, and an option always does.
        while let Some(word @ [b'A'..=b'z', ..]) = args.peek() {
            match Keyword::new(word).lower() {
                b"nx" => self.only_new = true,
                b"xx" => self.only_existing = true,
                b"ch" => self.counts_changes = true,
                b"gt" => self.only_greater = true,
                b"lt" => self.only_less = true,
                b"incr" => self.increments = true,
                _ => break,
            }
            args.next();
        }
        self
    }

    fn check(self, arguments_left: usize) -> Result<()> {
        let conditions = [self.only_new, self.only_greater, self.only_less];
        if arguments_left == 0 || !arguments_left.is_multiple_of(2) {
            Err(Error::SYNTAX)
        } else if self.only_new && self.only_existing {
            Err(NX_WITH_XX)
        } else if conditions.into_iter().filter(|&given| given).count() > 1 {
            Err(RIVAL_CONDITIONS)
        } else if self.increments && arguments_left > 2 {
            Err(INCR_OF_SEVERAL)
        } else {
            Ok(())
        }
    }

    /// The score that a member is to have, unless a condition stands in the way.
    #[inline]
    fn new_score(self, old: Option<f64>, given: f64) -> Option<f64> {
        let Some(old) = old else { return (!self.only_existing).then_some(given) };
        let new = if self.increments { old + given } else { given };
        let refused = self.only_greater && new <= old || self.only_less && new >= old;
        (!self.only_new && !refused).then_some(new)
    }
}

#[derive(Default)]
struct Outcome {
    added: usize,
    rescored: usize,
    last_score: Option<f64>,
}

impl Outcome {
    /// Returns the score to store, if that is a change.
    #[inline]
    fn record(&mut self, old: Option<f64>, new: Option<f64>) -> Option<f64> {
        self.last_score = new;
        let new = new.filter(|&new| !new.is_nan() && Some(new) != old)?;
        *if old.is_some() { &mut self.rescored } else { &mut self.added } += 1;
        Some(new)
    }
}

/// `ZADD key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]`
fn zadd(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    parse_and_add(cx, args, AddOptions::default())
}

/// `ZINCRBY key increment member`
fn zincrby(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    parse_and_add(cx, args, AddOptions { increments: true, ..AddOptions::default() })
}

fn parse_and_add(cx: &mut Context<'_>, args: &mut Args<'_>, implied: AddOptions) -> Result<()> {
    let (key, options) = (args.bytes()?, implied.parse(args));
    options.check(args.len())?;
    let mut entries = Entries::with_capacity(args.len() / 2);
    while !args.is_done() {
        entries.push(Entry { score: args.float()?, member: args.bytes()? });
    }
    add(cx, key, options, &entries)
}

/// Applies `entries` to the key and replies.
pub fn add(
    cx: &mut Context<'_>,
    key: &[u8],
    options: AddOptions,
    entries: &[Entry<'_>],
) -> Result<()> {
    let (limits, mut outcome) = (limits(cx.settings), Outcome::default());
    let entry = cx.db.entry(key);
    if entry.exists() || !options.only_existing {
        let is_new = !entry.exists();
        let set = entry.or_create::<SortedSet>()?;
        // Redis takes all the entries to be distinct, and sizes a new set by its first member.
        let first = entries.first().filter(|_| is_new);
        set.reserve(entries.len(), first.map_or(0, |first| first.member.len()), limits);
        for batch in entries.chunks(BATCH) {
            set.prefetch(batch.iter().map(|entry| entry.member));
            for &Entry { member, score } in batch {
                set.update(member, limits, |old| {
                    outcome.record(old, options.new_score(old, score))
                });
            }
        }
    }
    let Outcome { added, rescored, last_score } = outcome;
    if last_score.is_some_and(f64::is_nan) {
        return Err(SCORE_IS_NAN);
    }
    if added + rescored > 0 {
        let event = Event::zset(if options.increments { "zincr" } else { "zadd" });
        cx.db.changed_many(key, event, added + rescored);
    }
    if options.increments {
        reply_score(last_score, cx.reply);
    } else {
        cx.reply.count(if options.counts_changes { added + rescored } else { added });
    }
    Ok(())
}
