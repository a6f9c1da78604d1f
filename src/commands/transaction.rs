//! MULTI, EXEC and WATCH.

use super::prelude::*;
use super::{Nesting, call};
use crate::client::Transaction;

pub const FAMILY: Family = Family(Group::Transactions, &[COMMANDS]);

const COMMANDS: &[Command] = &[
    Command::new(
        "multi",
        Exactly(1),
        &[NoScript, Loading, Stale, Fast, AllowBusy, NotQueued],
        multi,
    )
    .reach(Reach::Client)
    .doc("1.2.0", "", "Starts to queue commands for EXEC."),
    Command::new(
        "exec",
        Exactly(1),
        &[NoScript, Loading, Stale, SkipSlowlog, NotQueued, Brief],
        exec,
    )
    .reach(Reach::Transaction)
    .doc("1.2.0", "", "Runs the queued commands as one, unless a watched key has changed."),
    Command::new(
        "discard",
        Exactly(1),
        &[NoScript, Loading, Stale, Fast, AllowBusy, NotQueued],
        discard,
    )
    .reach(Reach::Client)
    .doc("2.0.0", "", "Drops the queued commands and stops watching keys."),
    Command::new(
        "watch",
        AtLeast(2),
        &[NoScript, Loading, Stale, Fast, AllowBusy, NotQueued],
        watch,
    )
    .keys(&[KeySpec::rest(1, &[RO])])
    .reach(Reach::Client)
    .doc("2.2.0", "key [key ...]", "Makes the next EXEC fail if any of these keys changes."),
    Command::new("unwatch", Exactly(1), &[NoScript, Loading, Stale, Fast, AllowBusy], unwatch)
        .reach(Reach::Client)
        .doc("2.2.0", "", "Stops watching keys."),
];

/// `MULTI`
fn multi(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    if cx.client().transaction.is_some() {
        return Err(Error::fixed("ERR MULTI calls can not be nested"));
    }
    cx.client_mut().transaction = Some(Transaction::default());
    cx.reply.ok();
    Ok(())
}

/// `EXEC`
fn exec(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let client = cx.client_mut();
    let transaction = client.transaction.take().ok_or(Error::fixed("ERR EXEC without MULTI"))?;
    let watching = client.watching.take();
    if transaction.is_doomed {
        return Err(Error::fixed("EXECABORT Transaction discarded because of previous errors."));
    }
    if watching.is_some_and(|watching| watching.has_changed(cx.db.now)) {
        cx.reply.null_array();
        return Ok(());
    }
    cx.reply.array(transaction.len());
    cx.nesting = Nesting::Transaction;
    for (number, args) in transaction.commands() {
        call(cx, cx.server.commands.all()[number], &args);
    }
    cx.nesting = Nesting::Direct;
    Ok(())
}

/// `DISCARD`
fn discard(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.client_mut().transaction.take().ok_or(Error::fixed("ERR DISCARD without MULTI"))?;
    unwatch(cx, args)
}

/// `WATCH key [key ...]`
fn watch(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if cx.client().transaction.is_some() {
        return Err(Error::fixed("ERR WATCH inside MULTI is not allowed"));
    }
    let mut watching = cx.client_mut().watching.take().unwrap_or_default();
    args.for_each(|key| watching.add(&mut cx.db, key));
    cx.client_mut().watching = Some(watching);
    cx.reply.ok();
    Ok(())
}

/// `UNWATCH`
fn unwatch(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.client_mut().watching = None;
    cx.reply.ok();
    Ok(())
}
