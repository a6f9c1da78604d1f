//! Commands on whole databases.

use std::ops::Range;

use crate::client::ReplyMode;
use crate::commands::Nesting;
use crate::commands::prelude::*;
use crate::commands::serve::collect_pushes;
use crate::hub::Hub;

const EMPTIES: &[&str] = &[tip::ALL_SHARDS, tip::ALL_SUCCEED];

pub const COMMANDS: &[Command] = &[
    Command::new("dbsize", Exactly(1), &[ReadOnly, Fast], dbsize)
        .reach(Reach::Everything)
        .acl(&[Category::Keyspace])
        .tips(&[tip::ALL_SHARDS, tip::SUMMED])
        .doc("1.0.0", "", "Counts the keys in the database."),
    Command::new("flushdb", AtLeast(1), &[Write], flushdb)
        .reach(Reach::Everything)
        .acl(&[Category::Keyspace, Category::Dangerous])
        .tips(EMPTIES)
        .doc("1.0.0", "[ASYNC | SYNC]", "Removes every key of the database."),
    Command::new("flushall", AtLeast(1), &[Write], flushall)
        .reach(Reach::Everything)
        .acl(&[Category::Keyspace, Category::Dangerous])
        .tips(EMPTIES)
        .doc("1.0.0", "[ASYNC | SYNC]", "Removes every key of every database."),
    Command::new("swapdb", Exactly(3), &[Write, Fast], swapdb)
        .reach(Reach::Everything)
        .acl(&[Category::Keyspace, Category::Dangerous])
        .doc("4.0.0", "index1 index2", "Exchanges the contents of two databases."),
];

pub fn parse_database(cx: &Context<'_>, args: &mut Args<'_>) -> Result<usize> {
    existing(cx, args.int_in(i32::MIN.into()..=i32::MAX.into())?)
}

fn existing(cx: &Context<'_>, index: i64) -> Result<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < cx.settings.databases);
    index.ok_or(Error::fixed("ERR DB index is out of range"))
}

/// `DBSIZE`
fn dbsize(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.totals(cx.db.selected).keys);
    Ok(())
}

/// `FLUSHDB [ASYNC | SYNC]`
fn flushdb(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    flush(cx, args, cx.db.selected..cx.db.selected + 1)
}

/// `FLUSHALL [ASYNC | SYNC]`
fn flushall(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    flush(cx, args, 0..cx.settings.databases)
}

/// Either way the keys are gone at once, and their memory is freed in the background.
fn flush(cx: &mut Context<'_>, args: &mut Args<'_>, databases: Range<usize>) -> Result<()> {
    let is_async = !args.flag("sync") && args.flag("async");
    args.finish()?;
    for db in databases {
        cx.db.flush(db);
        cx.hub().observe_replaced_database(db);
    }
    let Hub { tracking, outbox, .. } = cx.hub();
    tracking.invalidate_all(outbox);
    // Redis holds this reply back while it frees the memory, so the caller's own push is first.
    if !is_async && cx.nesting == Nesting::Direct && cx.client().reply_mode == ReplyMode::On {
        collect_pushes(cx);
    }
    cx.reply.ok();
    Ok(())
}

/// `SWAPDB index1 index2`
fn swapdb(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let mut index =
        |error| args.int_in(i32::MIN.into()..=i32::MAX.into()).or(Err(Error::fixed(error)));
    let (first, second) =
        (index("ERR invalid first DB index")?, index("ERR invalid second DB index")?);
    let (first, second) = (existing(cx, first)?, existing(cx, second)?);
    if first != second {
        cx.db.swap(first, second);
        [first, second].into_iter().for_each(|db| cx.hub().observe_replaced_database(db));
    }
    cx.reply.ok();
    Ok(())
}
