//! Counting distinct elements in at most 12 KB.

use std::borrow::Cow;

use super::prelude::*;
use crate::keyspace::{Db, Entry};
use crate::types::hyperloglog::{self, EMPTY, Flaw, HEADER_LEN, Sketch, Union};
use crate::types::string::{Str, StrRef};

pub const FAMILY: Family = Family(Group::HyperLogLog, &[COMMANDS]);

const COMMANDS: &[Command] = &[
    Command::new("pfadd", AtLeast(2), &[Write, DenyOom, Fast], pfadd)
        .keys(first_key::ADDED_TO)
        .doc("2.8.9", "key [element ...]", "Shows elements to a HyperLogLog."),
    Command::new("pfcount", AtLeast(2), &[ReadOnly, MayReplicate], pfcount)
        .keys(&[KeySpec::rest(1, &[RW, Access])])
        .doc("2.8.9", "key [key ...]", "Estimates how many distinct elements were seen."),
    Command::new("pfmerge", AtLeast(2), &[Write, DenyOom], pfmerge)
        .keys(&[KeySpec::at(1, &[RW, Access, Insert]), KeySpec::rest(2, &[RO, Access])])
        .doc("2.8.9", "destkey [sourcekey ...]", "Adds to one HyperLogLog what others have seen."),
    Command::new("pfdebug", Exactly(3), &[Write, DenyOom, Admin], pfdebug)
        .keys(&[KeySpec::at(2, &[RW, Access])])
        .doc("2.8.9", "subcommand key", "Looks inside a HyperLogLog."),
    Command::new("pfselftest", Exactly(1), &[Admin], pfselftest).doc(
        "2.8.9",
        "",
        "Checks that HyperLogLogs work on this machine.",
    ),
];

const PFADD: Event = Event::string("pfadd");
const NO_KEY: Error = Error::fixed("ERR The specified key does not exist");
const NOT_SPARSE: Error = Error::fixed("ERR HLL encoding is not sparse");
const NOT_ON_OR_OFF: Error = Error::fixed("ERR Argument must be ON or OFF");

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        Self::fixed(match flaw {
            Flaw::NotASketch => "WRONGTYPE Key is not a valid HyperLogLog string value.",
            Flaw::Corrupt => "INVALIDOBJ Corrupted HLL object detected",
        })
    }
}

fn sketch_in<'a>(entry: &'a Entry<'_>) -> Result<Option<Sketch<Cow<'a, [u8]>>>> {
    let Some(string) = entry.string()? else { return Ok(None) };
    if let StrRef::Sparse(_) = string {
        // A huge bitmap is refused by its first bytes, before it is spelled out.
        Sketch::new(&string.read::<HEADER_LEN>(0))?;
    }
    Ok(Some(Sketch::new(string.to_bytes())?))
}

/// Changes the sketch in a key that is known to hold one, or to be missing.
fn edit<R>(
    entry: Entry<'_>,
    change: impl FnOnce(&mut Sketch<&mut Vec<u8>>) -> Result<R, Flaw>,
) -> Result<R> {
    let string = entry.or_create::<Str>()?;
    if string.view().is_empty() {
        string.write(0, EMPTY);
    }
    Ok(string.edit(|bytes| change(&mut Sketch::new(bytes)?))?)
}

fn union_of(db: &mut Db<'_>, keys: Args<'_>) -> Result<Box<Union>> {
    let mut union = Box::<Union>::default();
    for key in keys {
        if let Some(sketch) = sketch_in(&db.read(key))? {
            union.absorb(&sketch)?;
        }
    }
    Ok(union)
}

/// `PFADD key [element ...]`
fn pfadd(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, max_sparse_len) = (args.bytes()?, cx.settings.hll_sparse_max_bytes);
    let entry = cx.db.entry(key);
    let mut changes = usize::from(sketch_in(&entry)?.is_none());
    let outcome = edit(entry, |sketch| {
        args.try_for_each(|element| {
            sketch.add(element, max_sparse_len).map(|new| changes += usize::from(new))
        })
    });
    // The elements before one that meets a corrupt part stay added.
    if changes > 0 {
        cx.db.changed_many(key, PFADD, changes);
    }
    outcome.map(|()| cx.reply.bit(changes > 0))
}

/// `PFCOUNT key [key ...]`
fn pfcount(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let count = match args.len() {
        1 => count_and_cache(&mut cx.db, args.bytes()?)?,
        _ => union_of(&mut cx.db, args.clone())?.count(),
    };
    cx.reply.int(count as i64);
    Ok(())
}

fn count_and_cache(db: &mut Db<'_>, key: &[u8]) -> Result<u64> {
    let entry = db.read(key);
    let Some(sketch) = sketch_in(&entry)? else { return Ok(0) };
    if let Some(count) = sketch.cached_count() {
        return Ok(count);
    }
    let count = sketch.count()?;
    edit(entry, |sketch| {
        sketch.set_cache(count);
        Ok(())
    })?;
    db.changed(key, Event::UNANNOUNCED);
    Ok(count)
}

/// `PFMERGE destkey [sourcekey ...]`
fn pfmerge(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let union = union_of(&mut cx.db, args.clone())?;
    let (target, max_sparse_len) = (args.bytes()?, cx.settings.hll_sparse_max_bytes);
    edit(cx.db.entry(target), |sketch| sketch.assign(&union, max_sparse_len))?;
    cx.db.changed(target, PFADD);
    cx.reply.ok();
    Ok(())
}

/// `PFDEBUG <GETREG | DECODE | ENCODING | TODENSE> key` and `PFDEBUG SIMD <ON | OFF>`
fn pfdebug(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if args.flag("simd") {
        return switch_vectors(cx, args);
    }
    let (subcommand, key) = (args.keyword().ok_or(Error::SYNTAX)?, args.bytes()?);
    let entry = cx.db.entry(key);
    let sketch = sketch_in(&entry)?.ok_or(NO_KEY)?;
    match subcommand.lower() {
        b"decode" => cx.reply.bulk(sketch.describe_runs().ok_or(NOT_SPARSE)?),
        b"encoding" => cx.reply.status(if sketch.is_dense() { "dense" } else { "sparse" }),
        b"todense" => cx.reply.bit(make_dense(&mut cx.db, key)?),
        b"getreg" => {
            let mut union = Union::default();
            union.absorb(&sketch)?;
            make_dense(&mut cx.db, key)?;
            cx.reply.array(union.registers().len());
            union.registers().iter().for_each(|&rank| cx.reply.int(rank.into()));
        }
        _ => return Err(Error::quoting("ERR Unknown PFDEBUG subcommand '", subcommand.raw, "'")),
    }
    Ok(())
}

fn make_dense(db: &mut Db<'_>, key: &[u8]) -> Result<bool> {
    let was_sparse = edit(db.entry(key), |sketch| sketch.make_dense())?;
    if was_sparse {
        db.revised(key, Event::UNANNOUNCED);
    }
    Ok(was_sparse)
}

fn switch_vectors(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let enabled = args.flag("on");
    if !enabled && !args.flag("off") {
        return Err(NOT_ON_OR_OFF);
    }
    hyperloglog::use_vectors(enabled);
    cx.reply.status(if enabled { "enabled" } else { "disabled" });
    Ok(())
}

/// `PFSELFTEST`
fn pfselftest(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    hyperloglog::self_test(cx.settings.hll_sparse_max_bytes)
        .map_err(|fault| Error::new(format!("ERR TESTFAILED {fault}")))?;
    cx.reply.ok();
    Ok(())
}
