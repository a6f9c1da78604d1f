//! Commands that wait for a key: how they ask to, and how they are served, first come first.

use std::sync::Arc;

use super::call::publish_notes;
use super::stats::CoreStats;
use super::{Caller, Command, Context, Nesting, call};
use crate::client::{Client, ReplyMode, Status};
use crate::hub::{Hub, Wait, Waiter};
use crate::keyspace::{Millis, ValueType};
use crate::resp::{
    Args, Error, LongDouble, Replies, Result, parse_double, parse_double_loosely, parse_int,
};

const TIMEOUT_NEGATIVE: Error = Error::fixed("ERR timeout is negative");
const TIMEOUT_OUT_OF_RANGE: Error = Error::fixed("ERR timeout is out of range");

/// Reads a timeout in seconds, as BLPOP takes it. Zero means none.
pub fn deadline_in_seconds(timeout: &[u8], now: Millis) -> Result<Option<Millis>> {
    let not_a_float = Error::fixed("ERR timeout is not a float or out of range");
    // Redis reads 80 bits here, so a number beyond the range of a double is still a number.
    let seconds = parse_double(timeout)
        .or_else(|| LongDouble::parse(timeout).and_then(|_| parse_double_loosely(timeout)));
    let milliseconds = (seconds.ok_or(not_a_float)? * 1000.0).ceil();
    if milliseconds >= Millis::MAX as f64 {
        return Err(TIMEOUT_OUT_OF_RANGE);
    }
    deadline_after(milliseconds as Millis, now)
}

/// Reads a timeout in milliseconds, as XREAD takes it. Zero means none.
pub fn deadline_in_milliseconds(timeout: &[u8], now: Millis) -> Result<Option<Millis>> {
    let not_an_integer = Error::fixed("ERR timeout is not an integer or out of range");
    deadline_after(parse_int(timeout).ok_or(not_an_integer)?, now)
}

fn deadline_after(timeout: Millis, now: Millis) -> Result<Option<Millis>> {
    match timeout {
        ..0 => Err(TIMEOUT_NEGATIVE),
        0 => Ok(None),
        _ => now.checked_add(timeout).map(Some).ok_or(TIMEOUT_OUT_OF_RANGE),
    }
}

impl Context<'_> {
    /// Blocks the client until one of `keys` holds `value_type`, and returns the wait for any
    /// further terms. In a transaction or script returns `None`: the handler must reply.
    pub fn block<'k>(
        &mut self,
        keys: impl IntoIterator<Item = &'k [u8]>,
        value_type: ValueType,
        deadline: Option<Millis>,
    ) -> Option<&mut Wait> {
        if self.nesting != Nesting::Direct {
            return None;
        }
        let keys = keys.into_iter().collect();
        let wait = Wait {
            keys,
            value_type,
            deadline,
            retry_as: None,
            retry_at: None,
            wakes_on_delete: false,
        };
        Some(self.wait.insert(Box::new(wait)))
    }

    /// Blocks, or where that is not allowed replies as a pop that has timed out does.
    pub fn wait_to_pop(&mut self, keys: Args<'_>, value_type: ValueType, deadline: Option<Millis>) {
        if self.block(keys, value_type, deadline).is_none() {
            self.reply.null_array();
        }
    }
}

pub(super) fn enqueue(cx: &mut Context<'_>, command: &Command, args: &Args<'_>, mut wait: Wait) {
    // From here on the hub must hear of changes, even if it did not when the step began.
    cx.db.journal.enabled = true;
    let (hub, client) = cx.hub_and_client();
    client.status |= Status::BLOCKED;
    let stand_in = Client {
        db: client.db,
        protocol: client.protocol,
        reply_mode: client.reply_mode,
        status: client.status,
        ..Client::new(Arc::clone(&client.card))
    };
    let request = wait.retry_as.take().unwrap_or_else(|| args.at(0).collect());
    hub.waiters.add(Waiter { client: stand_in, command: command.number, request, wait });
}

/// Runs again the commands that wait on keys that have changed, and then those that wait on keys
/// that these changed. In a step that lacks a shard, that is left for the hub's next due time.
pub fn serve_ready_keys(cx: &mut Context<'_>) {
    if !cx.db.holds_every_shard() {
        return;
    }
    while let Some((db, key)) = cx.hub().waiters.next_ready_key() {
        let mut after = 0;
        loop {
            cx.db.selected = db;
            let held = cx.db.look_up(&key).value_type();
            // The look may have found the key expired.
            publish_notes(cx);
            let next = cx.hub().waiters.next_in_line((db, &key), held, after);
            let Some((place, mut waiter)) = next else { break };
            // The hub hears of a hang-up only after the step that was running at the time.
            let has_gone = waiter.client.card.status().contains(Status::CLOSING);
            let (client, is_done) = (waiter.client.id(), has_gone || retry(cx, &mut waiter));
            let hub = cx.hub();
            hub.waiters.put_back(place, waiter);
            if is_done {
                hub.waiters.remove(client);
            }
            after = place;
        }
    }
}

/// Returns whether the waiter has had its answer. As for any command, that follows the pushes that
/// were on their way and precedes those that it causes.
fn retry(cx: &mut Context<'_>, waiter: &mut Waiter) -> bool {
    let mut replies = Replies::new(waiter.client.protocol);
    cx.hub().outbox.collect(&waiter.client, &mut replies);
    let mark = replies.mark();
    let is_done = run_again(cx, waiter, &mut replies);
    if waiter.client.reply_mode != ReplyMode::On {
        replies.truncate(mark);
    }
    let outbox = &mut cx.hub().outbox;
    outbox.collect(&waiter.client, &mut replies);
    if is_done || !replies.is_empty() {
        let delivery = outbox.to(&waiter.client.card);
        delivery.replies.append(&mut replies);
        delivery.unblocks |= is_done;
    }
    is_done
}

fn run_again(cx: &mut Context<'_>, waiter: &mut Waiter, reply: &mut Replies) -> bool {
    let command = cx.server.commands.all()[waiter.command];
    cx.db.touches = !waiter.client.status.contains(Status::NO_TOUCH);
    let caller = Caller::Exclusive(&mut waiter.client);
    let mut cx = Context { reply, caller, nesting: Nesting::Direct, ..cx.reborrow() };
    call(&mut cx, command, &waiter.request.args());
    cx.wait.map(|wait| waiter.wait.retry_at = wait.retry_at).is_none()
}

/// Answers a waiter that has been taken out of line as if its time had run out, or with an error.
pub fn give_up(hub: &mut Hub, stats: &CoreStats, waiter: &Waiter, error: Option<&Error>) {
    stats.commands[waiter.command].calls.add(1);
    if let Some(error) = error {
        stats.commands[waiter.command].failed.add(1);
        stats.count_error(error);
    }
    let delivery = hub.outbox.to(&waiter.client.card);
    delivery.replies.protocol = waiter.client.protocol;
    delivery.unblocks = true;
    match error {
        _ if waiter.client.reply_mode != ReplyMode::On => {}
        Some(error) => delivery.replies.error(error),
        None => delivery.replies.null_array(),
    }
}
