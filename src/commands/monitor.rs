//! MONITOR. While any client monitors, every step holds everything, so commands pass in one line.

use std::fmt::Write as _;
use std::time::{SystemTime, UNIX_EPOCH};

use super::Nesting;
use super::prelude::*;
use super::secrets::redacted;
use crate::client::{Endpoints, Status};
use crate::hub::Hub;
use crate::resp::words;

pub const FAMILY: Family = Family(Group::Server, &[COMMANDS]);

const COMMANDS: &[Command] =
    &[Command::new("monitor", Exactly(1), &[Admin, NoScript, Loading, Stale], monitor)
        .reach(Reach::Everything)
        .doc("1.0.0", "", "Shows every command that the server runs from now on.")];

/// `MONITOR`
fn monitor(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    if cx.nesting != Nesting::Direct {
        return Err(Error::fixed("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    let (hub, client) = cx.hub_and_client();
    // As in Redis, asking again gets no reply.
    if !client.status.contains(Status::MONITORING) {
        client.status |= Status::MONITORING;
        hub.monitors.insert(&client.card);
        cx.db.journal.enabled = true;
        cx.reply.ok();
    }
    Ok(())
}

/// Shows a request to the monitors, if there are any. `call` does so after a command has run. One
/// that is flagged `SkipMonitor` calls this itself, so as to appear before those that it runs.
pub fn show_to_monitors(cx: &mut Context<'_>, args: &Args<'_>) {
    if cx.hub.as_ref().is_none_or(|hub| hub.monitors.is_empty()) {
        return;
    }
    let Some(command) = cx.server.commands.find(args) else { return };
    let client = cx.client();
    let (db, source) = match (cx.nesting, &client.card.endpoints) {
        (Nesting::Script, _) => (cx.db.selected, "lua".into()),
        (_, Endpoints::Unix(path)) => (client.db, format!("unix:{}", path.display())),
        (_, endpoints) => (client.db, endpoints.peer()),
    };
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut line = format!("{}.{:06} [{db} {source}]", time.as_secs(), time.subsec_micros());
    for argument in redacted(command, args) {
        write!(line, " {}", words::quote(argument)).expect("a string takes any text");
    }
    let Hub { outbox, monitors, .. } = cx.hub();
    outbox.broadcast(monitors, |replies| replies.status(&line));
}
