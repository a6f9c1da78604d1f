//! Runs one handler, and keeps the books on it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::timing::{self, Sample};
use super::{Caller, Command, Context, Flag, show_to_monitors, tracking};
use crate::client::Status;
use crate::resp::{Args, Error, Mark};

/// Reading the clock twice costs as much as a GET, so once a quick command has been called this
/// often on a core, only a sample of its small calls is timed.
const ALWAYS_TIMED_CALLS: u64 = 1024;
const SAMPLE_ONE_IN: u64 = 32;
const SMALL_CALL_ARGUMENTS: usize = 32;
const SMALL_CALL_BYTES: usize = 16 * 1024;

/// Runs a command whose arity is right. Unless it blocks, it leaves one reply, which may be an
/// error. Returns whether it succeeded.
#[inline]
pub fn call(cx: &mut Context<'_>, command: &'static Command, args: &Args<'_>) -> bool {
    if let Some(hub) = &cx.hub
        && !std::ptr::eq(cx.settings, &*hub.settings)
    {
        return call_with_new_settings(cx, command, args);
    }
    let stats = &cx.stats.commands[command.number];
    let sample =
        sample_weight(cx, command, args).map(|weight| (weight, cx.reply.len(), Instant::now()));
    let succeeded = call_piece(cx, command, args);
    stats.calls.add(cx.wait.is_none().into());
    if let Some((weight, replied, start)) = sample {
        let (duration, reply_bytes) = (start.elapsed(), cx.reply.len().saturating_sub(replied));
        cx.db.is_late |= duration >= Duration::from_millis(1);
        timing::record(cx, command, args, Sample { duration, weight, reply_bytes });
    }
    if cx.db.journal.enabled {
        tell_observers(cx, command, args);
    }
    succeeded
}

/// Runs a handler without counting a call, as for the second key on of a command that was split.
#[inline(always)]
pub fn call_piece(cx: &mut Context<'_>, command: &'static Command, args: &Args<'_>) -> bool {
    let mark = cx.reply.mark();
    let outcome = (command.handler)(cx, &mut args.at(command.name_words));
    cx.db.settle();
    outcome.map_err(|error| fail(cx, command, mark, &error)).is_ok()
}

#[cold]
fn fail(cx: &mut Context<'_>, command: &Command, mark: Mark, error: &Error) {
    cx.reply.truncate(mark);
    cx.reply.error(error);
    cx.stats.commands[command.number].failed.add(1);
    cx.stats.count_error(error);
}

/// The journal is kept whenever anybody tracks or monitors, so a command asks only once.
fn tell_observers(cx: &mut Context<'_>, command: &Command, args: &Args<'_>) {
    if cx.hub.is_none() {
        return;
    }
    publish_notes(cx);
    let status = cx.client().status;
    if status.contains(Status::TRACKING) {
        tracking::remember_reads(cx, command, args);
    }
    // A blocked client's command was shown when it first ran.
    if !status.contains(Status::BLOCKED)
        && !command.is(Flag::Admin)
        && !command.is(Flag::SkipMonitor)
    {
        show_to_monitors(cx, args);
    }
}

/// Hands the journal to the hub, if the step holds it. Otherwise the engine does so later.
pub(super) fn publish_notes(cx: &mut Context<'_>) {
    let Context { hub: Some(hub), caller, db, .. } = cx else { return };
    let origin = if let Caller::Exclusive(client) = caller { Some(&**client) } else { None };
    db.journal.between(0..db.journal.mark()).for_each(|note| hub.observe(note, origin));
    db.journal.clear();
}

/// For the commands that follow a `CONFIG SET` in its step.
#[cold]
fn call_with_new_settings(
    cx: &mut Context<'_>,
    command: &'static Command,
    args: &Args<'_>,
) -> bool {
    let settings = Arc::clone(&cx.hub().settings);
    cx.db.journal.enabled = true;
    let mut inner = Context { settings: &settings, ..cx.reborrow() };
    let succeeded = call(&mut inner, command, args);
    (cx.db.selected, cx.db.is_late, cx.wait) = (inner.db.selected, inner.db.is_late, inner.wait);
    succeeded
}

/// How many calls this one stands for, if it is to be timed.
#[inline]
fn sample_weight(cx: &Context<'_>, command: &Command, args: &Args<'_>) -> Option<u64> {
    let calls = cx.stats.commands[command.number].calls.get();
    let is_quick = (command.is(Flag::Fast) || command.is(Flag::Brief))
        && args.total() <= SMALL_CALL_ARGUMENTS
        && args.extent() <= SMALL_CALL_BYTES;
    if is_quick && calls >= ALWAYS_TIMED_CALLS && !cx.server.times_every_command(cx.settings) {
        calls.is_multiple_of(SAMPLE_ONE_IN).then_some(SAMPLE_ONE_IN)
    } else {
        Some(1)
    }
}
