//! Takes one request from a client: refuses, queues, postpones or runs it.

use std::sync::Arc;

use super::{Caller, Command, Context, Flag, Reach, blocking, call, tracking};
use crate::client::{ReplyMode, Status};
use crate::hub::Pause;
use crate::resp::{Args, Error, Span};

pub const OUT_OF_ROOM: Error =
    Error::fixed("OOM command not allowed when a shard has no room for keys.");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    Done,
    /// The client's later requests must wait, or be dropped: its status says which.
    Last,
    /// Not run: this request waits too.
    Postponed,
}

/// `busy` is the error for commands that cannot run because a script holds everything.
#[inline]
pub fn serve(
    cx: &mut Context<'_>,
    command: Option<&'static Command>,
    args: &Args<'_>,
    busy: Option<&Error>,
) -> Served {
    cx.client_mut().last_command = command.map(|command| command.number);
    match command {
        Some(command) if busy.is_none() && is_ordinary(cx, command, args) => {
            run(cx, command, args);
            Served::Done
        }
        _ => serve_with_care(cx, command, args, busy),
    }
}

/// Whether a scatter step could have run the request, so that nothing is to be done around it.
#[inline]
fn is_ordinary(cx: &Context<'_>, command: &Command, args: &Args<'_>) -> bool {
    matches!(command.reach, Reach::Keys)
        && command.arity.allows(args.total())
        && cx.client().is_plain()
        && !cx.db.journal.enabled
        && !cx.server.is_out_of_room()
        && pause_in_force(cx).is_none()
}

#[inline(never)]
fn serve_with_care(
    cx: &mut Context<'_>,
    command: Option<&'static Command>,
    args: &Args<'_>,
    busy: Option<&Error>,
) -> Served {
    collect_pushes(cx);
    let mark = cx.reply.mark();
    match check(cx, command, args, busy) {
        Err(_) if command.is_none() && is_http(args) => hang_up_on_http(cx),
        Err(error) => refuse(cx, command, error),
        Ok(command) if is_paused(cx, command, args) => return postpone(cx),
        Ok(command) => run_or_queue(cx, command, args),
    }
    if cx.client().reply_mode != ReplyMode::On {
        cx.reply.truncate(mark);
        let mode = &mut cx.client_mut().reply_mode;
        *mode = match *mode {
            ReplyMode::SkipNext => ReplyMode::Skip,
            ReplyMode::Skip => ReplyMode::On,
            lasting => lasting,
        };
    }
    if cx.client().status.contains(Status::CACHING_EXCEPTION) {
        tracking::age_exception(cx, command);
    }
    collect_pushes(cx);
    if cx.hub.as_ref().is_some_and(|hub| hub.waiters.has_ready_keys()) {
        blocking::serve_ready_keys(cx);
    }
    if cx.client().status.intersects(Status::BLOCKED | Status::CLOSING) {
        Served::Last
    } else {
        Served::Done
    }
}

#[inline]
fn check(
    cx: &Context<'_>,
    command: Option<&'static Command>,
    args: &Args<'_>,
    busy: Option<&Error>,
) -> Result<&'static Command, Error> {
    let client = cx.client();
    let command = command.ok_or_else(|| cx.server.commands.unknown(args))?;
    if !command.arity.allows(args.total()) {
        return Err(Error::arity(command.name));
    }
    if command.is(Flag::DenyOom) && cx.server.is_out_of_room() {
        return Err(OUT_OF_ROOM);
    }
    if let Some(transaction) = &client.transaction {
        if command.is(Flag::NoMulti) {
            return Err(Error::fixed("ERR Command not allowed inside a transaction"));
        }
        let limit = cx.settings.client_query_buffer_limit.min(Span::MAX_BUFFER);
        if !command.is(Flag::NotQueued) && transaction.byte_len() + args.extent() > limit {
            return Err(Error::fixed("ERR transaction exceeds client-query-buffer-limit"));
        }
    }
    if client.status.contains(Status::SUBSCRIBED)
        && !cx.reply.is_resp3()
        && !command.is(Flag::WhileSubscribed)
    {
        return Err(Error::new(format!(
            "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET \
             are allowed in this context",
            command.name
        )));
    }
    if client.status.contains(Status::MONITORING)
        && [Flag::ReadOnly, Flag::Write, Flag::MayReplicate].into_iter().any(|it| command.is(it))
    {
        return Err(Error::fixed("ERR Replica can't interact with the keyspace"));
    }
    match busy {
        Some(busy)
            if !command.is(Flag::AllowBusy)
                || !command.key_specs.is_empty()
                || client.is_in_hub() =>
        {
            Err(busy.clone())
        }
        _ => Ok(command),
    }
}

fn is_http(args: &Args<'_>) -> bool {
    let name = args.get(0).unwrap_or_default();
    name.eq_ignore_ascii_case(b"post") || name.eq_ignore_ascii_case(b"host:")
}

/// A web page can have a browser send a request here, whose body would then run as commands.
#[cold]
fn hang_up_on_http(cx: &mut Context<'_>) {
    let client = cx.client_mut();
    client.status |= Status::CLOSING;
    tracing::debug!("closing client {}, which sent an HTTP request", client.id());
}

#[cold]
fn refuse(cx: &mut Context<'_>, command: Option<&'static Command>, mut error: Error) {
    let client = cx.client_mut();
    if command.is_some_and(|command| matches!(command.reach, Reach::Transaction)) {
        (client.transaction, client.watching) = (None, None);
        let cause = error.text().strip_prefix(b"ERR ").unwrap_or(error.text());
        error = Error::quoting("EXECABORT Transaction discarded because of: ", cause, "");
    } else if let Some(transaction) = &mut client.transaction {
        transaction.is_doomed = true;
    }
    command.inspect(|command| cx.stats.commands[command.number].rejected.add(1));
    cx.stats.count_error(&error);
    cx.reply.error(&error);
}

#[inline]
fn run_or_queue(cx: &mut Context<'_>, command: &'static Command, args: &Args<'_>) {
    if let Some(transaction) = &mut cx.client_mut().transaction
        && !command.is(Flag::NotQueued)
    {
        transaction.push(command.number, args.at(0));
        return cx.reply.encoded(b"+QUEUED\r\n");
    }
    cx.db.keeps_expired = pause_in_force(cx).is_some();
    run(cx, command, args);
    cx.db.keeps_expired = false;
    if let Some(wait) = cx.wait.take() {
        blocking::enqueue(cx, command, args, *wait);
    }
}

#[inline]
fn run(cx: &mut Context<'_>, command: &'static Command, args: &Args<'_>) {
    (cx.db.selected, cx.db.touches) =
        (cx.client().db, !cx.client().status.contains(Status::NO_TOUCH));
    call(cx, command, args);
    cx.db.catch_up();
}

#[inline]
fn pause_in_force(cx: &Context<'_>) -> Option<Pause> {
    cx.hub.as_ref()?.pause.filter(|pause| cx.db.now < pause.until)
}

#[inline]
fn is_paused(cx: &Context<'_>, command: &Command, args: &Args<'_>) -> bool {
    let Some(Pause { writes_only, .. }) = pause_in_force(cx) else {
        return false;
    };
    let writes = |command: &Command, args: &Args<'_>| {
        command.declares_writes.and_then(|ask| ask(cx, args)).unwrap_or(command.may_write())
    };
    let runs_writes = matches!(command.reach, Reach::Transaction)
        && cx
            .client()
            .transaction
            .iter()
            .flat_map(|transaction| transaction.commands())
            .any(|(number, args)| writes(cx.server.commands.all()[number], &args));
    !writes_only || writes(command, args) || runs_writes
}

#[cold]
fn postpone(cx: &mut Context<'_>) -> Served {
    let (hub, client) = cx.hub_and_client();
    client.status |= Status::BLOCKED;
    hub.postponed.push(Arc::clone(&client.card));
    Served::Postponed
}

#[inline]
pub(super) fn collect_pushes(cx: &mut Context<'_>) {
    if let Context { hub: Some(hub), caller: Caller::Exclusive(client), reply, .. } = cx {
        hub.outbox.collect(client, reply);
    }
}
