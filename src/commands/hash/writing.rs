//! Setting, incrementing and removing fields.

use super::options::parse_fields;
use super::{HDEL, HSET, limits};
use crate::commands::prelude::*;
use crate::resp::{LongDouble, parse_int};
use crate::types::hash::{Deadline, Hash};
use crate::types::{BATCH, PackLimits};

pub const COMMANDS: &[Command] = &[
    Command::new("hset", AtLeast(4), &[Write, DenyOom, Fast], hset).keys(first_key::UPDATED).doc(
        "2.0.0",
        "key field value [field value ...]",
        "Sets fields, and counts the new ones.",
    ),
    Command::new("hmset", AtLeast(4), &[Write, DenyOom, Fast], hmset).keys(first_key::UPDATED).doc(
        "2.0.0",
        "key field value [field value ...]",
        "Sets fields.",
    ),
    Command::new("hsetnx", Exactly(4), &[Write, DenyOom, Fast], hsetnx)
        .keys(first_key::ADDED_TO)
        .doc("2.0.0", "key field value", "Sets a field unless it exists."),
    Command::new("hincrby", Exactly(4), &[Write, DenyOom, Fast], hincrby)
        .keys(first_key::READ_AND_UPDATED)
        .doc("2.0.0", "key field increment", "Adds an integer to a field."),
    Command::new("hincrbyfloat", Exactly(4), &[Write, DenyOom, Fast], hincrbyfloat)
        .keys(first_key::READ_AND_UPDATED)
        .doc("2.6.0", "key field increment", "Adds a decimal number to a field."),
    Command::new("hdel", AtLeast(3), &[Write, Fast], hdel).keys(first_key::REMOVED_FROM).doc(
        "2.0.0",
        "key field [field ...]",
        "Removes fields.",
    ),
    Command::new("hgetdel", AtLeast(5), &[Write, Fast], hgetdel).keys(first_key::TAKEN_FROM).doc(
        "8.0.0",
        "key FIELDS numfields field [field ...]",
        "Reads fields and removes them.",
    ),
];

/// `HSET key field value [field value ...]`
fn hset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let added = set(cx, args, "hset")?;
    cx.reply.count(added);
    Ok(())
}

/// `HMSET key field value [field value ...]`
fn hmset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    set(cx, args, "hmset")?;
    cx.reply.ok();
    Ok(())
}

#[inline]
fn set(cx: &mut Context<'_>, args: &mut Args<'_>, command: &str) -> Result<usize> {
    let key = args.bytes()?;
    if !args.len().is_multiple_of(2) {
        return Err(Error::arity(command));
    }
    let added = set_pairs(cx.db.get_or_create(key)?, args, Deadline::Clear, limits(cx.settings));
    cx.db.changed_within(key, HSET, args.len() / 2, args.pairs().map(|(name, _)| name));
    Ok(added)
}

/// Returns how many of the fields are new.
#[inline]
pub fn set_pairs(
    hash: &mut Hash,
    pairs: &Args<'_>,
    deadline: Deadline,
    limits: PackLimits,
) -> usize {
    hash.expect(pairs.pairs().len(), limits);
    let set_batch = |batch: Args<'_>| {
        hash.prefetch(batch.pairs().map(|(name, _)| name));
        batch.pairs().filter(|(name, value)| hash.slot(name).set(value, deadline, limits)).count()
    };
    pairs.batches(2 * BATCH).map(set_batch).sum()
}

/// `HSETNX key field value`
fn hsetnx(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, value) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let slot = cx.db.entry(key).expire_fields([name]).or_create::<Hash>()?.slot(name);
    let is_new = slot.get().is_none();
    if is_new {
        slot.set(value, Deadline::Clear, limits(cx.settings));
        cx.db.changed_within(key, HSET, 1, [name]);
    }
    cx.reply.bit(is_new);
    Ok(())
}

/// `HINCRBY key field increment`
fn hincrby(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, step) = (args.bytes()?, args.bytes()?, args.int()?);
    let slot = cx.db.entry(key).expire_fields([name]).or_create::<Hash>()?.slot(name);
    let old = slot.get().map_or(Some(0), |field| parse_int(field.value));
    let old = old.ok_or(Error::fixed("ERR hash value is not an integer"))?;
    let new = old.checked_add(step).ok_or(Error::OVERFLOW)?;
    slot.set(itoa::Buffer::new().format(new).as_bytes(), Deadline::Keep, limits(cx.settings));
    cx.db.changed_within(key, Event::hash("hincrby"), 1, [name]);
    cx.reply.int(new);
    Ok(())
}

/// `HINCRBYFLOAT key field increment`
fn hincrbyfloat(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name) = (args.bytes()?, args.bytes()?);
    let step = LongDouble::parse(args.bytes()?).ok_or(Error::NOT_A_FLOAT)?;
    if !step.is_finite() {
        return Err(Error::fixed("ERR value is NaN or Infinity"));
    }
    let slot = cx.db.entry(key).expire_fields([name]).or_create::<Hash>()?.slot(name);
    let old = slot.get().map_or(Some(LongDouble::ZERO), |field| LongDouble::parse(field.value));
    let old = old.ok_or(Error::fixed("ERR hash value is not a float"))?;
    let new = old.checked_add(step).ok_or(Error::NOT_FINITE)?.to_string();
    slot.set(new.as_bytes(), Deadline::Keep, limits(cx.settings));
    cx.db.changed_within(key, Event::hash("hincrbyfloat"), 1, [name]);
    cx.reply.bulk(new);
    Ok(())
}

/// `HDEL key field [field ...]`
fn hdel(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, mut removed) = (args.bytes()?, cx.db.journal.gather_subkeys());
    if let Some(hash) = cx.db.get_mut::<Hash>(key)? {
        for names in args.batches(BATCH) {
            hash.prefetch(names.clone());
            names.filter(|name| hash.slot(name).remove()).for_each(|name| removed.push(name));
        }
    }
    if removed.count() > 0 {
        cx.db.changed_within(key, HDEL, removed.count(), removed.names());
    }
    cx.reply.count(removed.count());
    Ok(())
}

/// `HGETDEL key FIELDS numfields field [field ...]`
fn hgetdel(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, mut removed) = (args.bytes()?, cx.db.journal.gather_subkeys());
    let entry = cx.db.entry(key).of_type::<Hash>()?;
    let names = parse_fields(args)?;
    let mut hash = entry.expire_fields(names.clone()).into_mut::<Hash>()?;
    cx.reply.array(names.len());
    for name in names {
        let slot = hash.as_mut().map(|hash| hash.slot(name));
        cx.reply.bulk_or_null(slot.as_ref().and_then(|slot| slot.get()).map(|field| field.value));
        if slot.is_some_and(|slot| slot.remove()) {
            removed.push(name);
        }
    }
    if removed.count() > 0 {
        cx.db.changed_within(key, HDEL, removed.count(), removed.names());
    }
    Ok(())
}
