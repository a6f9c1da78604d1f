//! Adding, removing and reading the members of one set.

use fastrand::Rng;

use super::{limits, reply_member};
use crate::commands::prelude::*;
use crate::commands::sampling::{Population, Sample};
use crate::commands::scan::{Page, ScanOptions, Scanned, parse_cursor};
use crate::types::BATCH;
use crate::types::set::{Member, Set};

pub const COMMANDS: &[Command] =
    &[
        Command::new("sadd", AtLeast(3), &[Write, DenyOom, Fast], sadd)
            .keys(first_key::ADDED_TO)
            .doc("1.0.0", "key member [member ...]", "Adds members to a set."),
        Command::new("srem", AtLeast(3), &[Write, Fast], srem).keys(first_key::REMOVED_FROM).doc(
            "1.0.0",
            "key member [member ...]",
            "Removes members from a set.",
        ),
        Command::new("smove", Exactly(4), &[Write, Fast], smove)
            .keys(&[KeySpec::at(1, &[RW, Access, Delete]), KeySpec::at(2, &[RW, Insert])])
            .doc("1.0.0", "source destination member", "Moves a member to another set."),
        Command::new("spop", AtLeast(2), &[Write, Fast], spop)
            .keys(first_key::TAKEN_FROM)
            .tips(&[tip::VARIES])
            .doc("1.0.0", "key [count]", "Takes members out at random."),
        Command::new("scard", Exactly(2), &[ReadOnly, Fast], scard).keys(first_key::MEASURED).doc(
            "1.0.0",
            "key",
            "Counts a set's members.",
        ),
        Command::new("sismember", Exactly(3), &[ReadOnly, Fast], sismember)
            .keys(first_key::MEASURED)
            .doc("1.0.0", "key member", "Tells whether a set has a member."),
        Command::new("smismember", AtLeast(3), &[ReadOnly, Fast], smismember)
            .keys(first_key::READ)
            .doc("6.2.0", "key member [member ...]", "Tells which of several members a set has."),
        Command::new("smembers", Exactly(2), &[ReadOnly], smembers)
            .keys(first_key::READ)
            .tips(&[tip::UNORDERED])
            .doc("1.0.0", "key", "Reads a whole set."),
        Command::new("srandmember", AtLeast(2), &[ReadOnly], srandmember)
            .keys(first_key::READ)
            .tips(&[tip::VARIES])
            .doc("1.0.0", "key [count]", "Picks members at random."),
        Command::new("sscan", AtLeast(3), &[ReadOnly], sscan)
            .keys(first_key::READ)
            .tips(&[tip::VARIES])
            .doc(
                "2.8.0",
                "key cursor [MATCH pattern] [COUNT count]",
                "Walks a set a few members at a time.",
            ),
    ];

const SADD: Event = Event::set("sadd");
const SREM: Event = Event::set("srem");
const SPOP: Event = Event::set("spop");

/// `SADD key member [member ...]`
fn sadd(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let added = add(cx, args.bytes()?, args.clone())?;
    cx.reply.count(added);
    Ok(())
}

/// Returns how many of the members are new.
#[inline]
fn add(cx: &mut Context<'_>, key: &[u8], members: Args<'_>) -> Result<usize> {
    let (set, limits) = (cx.db.get_or_create::<Set>(key)?, limits(cx.settings));
    set.expect(members.peek().unwrap_or_default(), members.len(), limits);
    let added = count_changes(set, members, |set, member| set.insert(member, limits));
    if added > 0 {
        cx.db.changed_many(key, SADD, added);
    }
    Ok(added)
}

/// `SREM key member [member ...]`
fn srem(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let removed = remove(cx, args.bytes()?, args.clone())?;
    cx.reply.count(removed);
    Ok(())
}

/// Returns how many of the members were there.
#[inline]
fn remove(cx: &mut Context<'_>, key: &[u8], members: Args<'_>) -> Result<usize> {
    let removed = cx
        .db
        .get_mut::<Set>(key)?
        .map_or(0, |set| count_changes(set, members, |set, member| set.remove(member)));
    if removed > 0 {
        cx.db.changed_many(key, SREM, removed);
    }
    Ok(removed)
}

/// Applies `change` to each member, and counts the times that it returns true.
#[inline]
fn count_changes(
    set: &mut Set,
    members: Args<'_>,
    change: impl Fn(&mut Set, &[u8]) -> bool,
) -> usize {
    let change_batch = |members: Args<'_>| {
        set.prefetch(members.clone());
        members.filter(|member| change(set, member)).count()
    };
    members.batches(BATCH).map(change_batch).sum()
}

/// `SMOVE source destination member`
fn smove(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (source, destination) = (args.bytes()?, args.bytes()?);
    // If both keys have expired, subscribers hear of the source first.
    cx.db.look_up(source);
    let destination_fits = cx.db.entry(destination).of_type::<Set>().map(drop);
    let Some(set) = cx.db.entry(source).into_ref::<Set>()? else {
        cx.reply.bit(false);
        return Ok(());
    };
    destination_fits?;
    let has_member = set.contains(args.peek().unwrap_or_default());
    if has_member && source != destination {
        remove(cx, source, args.clone())?;
        add(cx, destination, args.clone())?;
    }
    cx.reply.bit(has_member);
    Ok(())
}

/// `SPOP key [count]`
fn spop(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let count = match args.len() {
        0 => None,
        1 => Some(args.count_or(0, Error::NEGATIVE)?),
        _ => return Err(Error::SYNTAX),
    };
    let Some(set) = cx.db.get_mut::<Set>(key)?.filter(|_| count != Some(0)) else {
        match count {
            Some(_) => cx.reply.set(0),
            None => cx.reply.null(),
        }
        return Ok(());
    };
    let popped = count.unwrap_or(1).min(set.len());
    if count.is_some() && popped == set.len() {
        reply_all(cx.reply, set);
        cx.db.look_up(key).remove();
    } else {
        count.inspect(|&count| cx.reply.set(count));
        let rng = &mut Rng::new();
        for _ in 0..popped {
            set.pop_random(rng, |member| reply_member(cx.reply, member));
        }
    }
    cx.db.changed_many(key, SPOP, popped);
    Ok(())
}

/// `SCARD key`
fn scard(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.get(args.bytes()?)?.map_or(0, Set::len));
    Ok(())
}

/// `SISMEMBER key member`
fn sismember(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, member) = (args.bytes()?, args.bytes()?);
    cx.reply.bit(cx.db.get::<Set>(key)?.is_some_and(|set| set.contains(member)));
    Ok(())
}

/// `SMISMEMBER key member [member ...]`
fn smismember(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let set = cx.db.get::<Set>(args.bytes()?)?;
    cx.reply.array(args.len());
    for members in args.batches(BATCH) {
        set.inspect(|set| set.prefetch(members.clone()));
        members.for_each(|member| cx.reply.bit(set.is_some_and(|set| set.contains(member))));
    }
    Ok(())
}

/// `SMEMBERS key`
fn smembers(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    reply_all(cx.reply, cx.db.get(args.bytes()?)?.unwrap_or(&Set::default()));
    Ok(())
}

fn reply_all(reply: &mut Replies, set: &Set) {
    reply.set(set.len());
    set.iter().for_each(|member| reply_member(reply, member));
}

/// `SRANDMEMBER key [count]`
fn srandmember(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    if args.len() > 1 {
        return Err(Error::SYNTAX);
    }
    Sample::parse(args, None)?.reply(cx.db.get::<Set>(key)?, cx.reply)
}

impl<'a> Population for &'a Set {
    type Item = Member<'a>;

    fn size(self) -> usize {
        self.len()
    }

    fn items(self) -> impl Iterator<Item = Member<'a>> {
        self.iter()
    }

    fn pick(self, rng: &mut Rng) -> Option<(usize, Member<'a>)> {
        self.random(rng)
    }

    fn write(member: Member<'a>, _: bool, reply: &mut Replies) {
        reply_member(reply, member);
    }
}

/// `SSCAN key cursor [MATCH pattern] [COUNT count]`
fn sscan(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, cursor) = (args.bytes()?, parse_cursor(args)?);
    let (mut page, mut next, mut digits) = (Page::default(), 0, itoa::Buffer::new());
    if let Some(set) = cx.db.get::<Set>(key)? {
        let options = ScanOptions::parse(args, Scanned::Members)?;
        next = options.walk(cursor, |cursor, met| {
            set.scan(cursor, |member| {
                *met += 1;
                let member = member.bytes(&mut digits);
                if options.matches(member) {
                    page.push(member);
                }
            })
        });
    }
    page.reply(cx.reply, next);
    Ok(())
}
