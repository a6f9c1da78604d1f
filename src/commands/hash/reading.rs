//! Reading fields: by name, all at once, at random and by scan.

use crate::commands::prelude::*;
use crate::commands::sampling::{Population, Sample};
use crate::commands::scan::{Page, ScanOptions, Scanned, parse_cursor};
use crate::keyspace::Db;
use crate::types::BATCH;
use crate::types::hash::{Field, Hash};

pub const COMMANDS: &[Command] =
    &[
        Command::new("hget", Exactly(3), &[ReadOnly, Fast], hget).keys(first_key::READ).doc(
            "2.0.0",
            "key field",
            "Reads a field.",
        ),
        Command::new("hmget", AtLeast(3), &[ReadOnly, Fast], hmget).keys(first_key::READ).doc(
            "2.0.0",
            "key field [field ...]",
            "Reads several fields.",
        ),
        Command::new("hexists", Exactly(3), &[ReadOnly, Fast], hexists)
            .keys(first_key::MEASURED)
            .doc("2.0.0", "key field", "Tells whether a hash has a field."),
        Command::new("hstrlen", Exactly(3), &[ReadOnly, Fast], hstrlen)
            .keys(first_key::MEASURED)
            .doc("3.2.0", "key field", "Measures a field's value."),
        Command::new("hlen", Exactly(2), &[ReadOnly, Fast], hlen).keys(first_key::MEASURED).doc(
            "2.0.0",
            "key",
            "Counts a hash's fields.",
        ),
        Command::new("hgetall", Exactly(2), &[ReadOnly], hgetall)
            .keys(first_key::READ)
            .tips(&[tip::UNORDERED])
            .doc("2.0.0", "key", "Reads a whole hash."),
        Command::new("hkeys", Exactly(2), &[ReadOnly], hkeys)
            .keys(first_key::READ)
            .tips(&[tip::UNORDERED])
            .doc("2.0.0", "key", "Lists a hash's field names."),
        Command::new("hvals", Exactly(2), &[ReadOnly], hvals)
            .keys(first_key::READ)
            .tips(&[tip::UNORDERED])
            .doc("2.0.0", "key", "Lists a hash's values."),
        Command::new("hrandfield", AtLeast(2), &[ReadOnly], hrandfield)
            .keys(first_key::READ)
            .tips(&[tip::VARIES])
            .doc("6.2.0", "key [count [WITHVALUES]]", "Picks fields at random."),
        Command::new("hscan", AtLeast(3), &[ReadOnly], hscan)
            .keys(first_key::READ)
            .tips(&[tip::VARIES])
            .doc(
                "2.8.0",
                "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
                "Walks a hash a few fields at a time.",
            ),
    ];

/// Reads `key field`.
#[inline]
fn value<'a, 'r: 'a>(db: &'a mut Db<'_>, args: &mut Args<'r>) -> Result<Option<&'a [u8]>> {
    let (key, name) = (args.bytes()?, args.bytes()?);
    let hash = db.read(key).expire_fields([name]).into_ref::<Hash>()?;
    Ok(hash.and_then(|hash| hash.get(name)).map(|field| field.value))
}

/// `HGET key field`
fn hget(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.bulk_or_null(value(&mut cx.db, args)?);
    Ok(())
}

/// `HEXISTS key field`
fn hexists(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.bit(value(&mut cx.db, args)?.is_some());
    Ok(())
}

/// `HSTRLEN key field`
fn hstrlen(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(value(&mut cx.db, args)?.map_or(0, <[u8]>::len));
    Ok(())
}

/// `HMGET key field [field ...]`
fn hmget(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let hash = cx.db.read(args.bytes()?).expire_fields(args.clone()).into_ref::<Hash>()?;
    cx.reply.array(args.len());
    for names in args.batches(BATCH) {
        hash.inspect(|hash| hash.prefetch(names.clone()));
        for name in names {
            cx.reply.bulk_or_null(hash.and_then(|hash| hash.get(name)).map(|field| field.value));
        }
    }
    Ok(())
}

/// `HLEN key`
fn hlen(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.get(args.bytes()?)?.map_or(0, Hash::len));
    Ok(())
}

/// `HGETALL key`
fn hgetall(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    list(cx, args, Replies::map, |field, reply| <&Hash>::write(field, true, reply))
}

/// `HKEYS key`
fn hkeys(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    list(cx, args, Replies::array, |field, reply| reply.bulk(field.name))
}

/// `HVALS key`
fn hvals(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    list(cx, args, Replies::array, |field, reply| reply.bulk(field.value))
}

fn list(
    cx: &mut Context<'_>,
    args: &mut Args<'_>,
    write_header: fn(&mut Replies, usize),
    write: impl Fn(Field<'_>, &mut Replies),
) -> Result<()> {
    let now = cx.db.now;
    let Some(hash) = cx.db.get::<Hash>(args.bytes()?)? else {
        write_header(cx.reply, 0);
        return Ok(());
    };
    let live = hash.iter().filter(|field| !field.is_expired(now));
    let all_live = hash.earliest_deadline().is_none_or(|deadline| deadline >= now);
    write_header(cx.reply, if all_live { hash.len() } else { live.clone().count() });
    live.for_each(|field| write(field, cx.reply));
    Ok(())
}

/// `HRANDFIELD key [count [WITHVALUES]]`
fn hrandfield(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, sample) = (args.bytes()?, Sample::parse(args, Some("withvalues"))?);
    sample.reply(cx.db.read(key).expire_all_fields().into_ref::<Hash>()?, cx.reply)
}

impl<'a> Population for &'a Hash {
    type Item = Field<'a>;

    fn size(self) -> usize {
        self.len()
    }

    fn items(self) -> impl Iterator<Item = Field<'a>> {
        self.iter()
    }

    fn pick(self, rng: &mut fastrand::Rng) -> Option<(usize, Field<'a>)> {
        self.random(rng)
    }

    #[inline]
    fn write(field: Field<'a>, with_value: bool, reply: &mut Replies) {
        reply.bulk(field.name);
        if with_value {
            reply.bulk(field.value);
        }
    }
}

/// `HSCAN key cursor [MATCH pattern] [COUNT count] [NOVALUES]`
fn hscan(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, cursor, now) = (args.bytes()?, parse_cursor(args)?, cx.db.now);
    let (mut page, mut next) = (Page::default(), 0);
    if let Some(hash) = cx.db.get::<Hash>(key)? {
        let options = ScanOptions::parse(args, Scanned::Hash)?;
        next = options.walk(cursor, |cursor, met| {
            hash.scan(cursor, |field| {
                *met += 1;
                if !field.is_expired(now) && options.matches(field.name) {
                    page.push(field.name);
                    if !options.no_values {
                        page.push(field.value);
                    }
                }
            })
        });
    }
    page.reply(cx.reply, next);
    Ok(())
}
