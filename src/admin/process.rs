//! Small commands about the process: its clock, its role, its modules and its end.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::client::Status;
use crate::commands::Nesting;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::new("time", Exactly(1), &[Loading, Stale, Fast], time).tips(&[tip::VARIES]).doc(
        "2.6.0",
        "",
        "Tells the Unix time, as seconds and microseconds.",
    ),
    Command::new("role", Exactly(1), &[NoScript, Loading, Stale, Fast], role)
        .acl(&[Category::Admin, Category::Dangerous])
        .doc("2.8.12", "", "Tells the server's part in replication."),
    Command::new(
        "shutdown",
        AtLeast(1),
        &[Admin, NoScript, Loading, Stale, NoMulti, AllowBusy],
        shutdown,
    )
    .reach(Reach::Client)
    .doc("1.0.0", "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]", "Stops the server."),
    Command::container("module", MODULE).doc("4.0.0", "", "Tells about modules."),
];

const MODULE: &[Command] =
    &[
        Command::new("list", Exactly(2), &[Admin, NoScript], list_modules)
            .tips(&[tip::UNORDERED])
            .doc("4.0.0", "", "Lists the loaded modules. There are none."),
        Command::help("5.0.0"),
    ];

/// `TIME`
fn time(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    // Within a script the clock stands still, as it does for deadlines.
    let now = match cx.nesting {
        Nesting::Script => Duration::from_millis(cx.db.now as u64),
        _ => SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(),
    };
    cx.reply.array(2);
    cx.reply.bulk_int(now.as_secs());
    cx.reply.bulk_int(now.subsec_micros());
    Ok(())
}

/// `ROLE`: a primary at offset 0, with no replicas.
fn role(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.array(3);
    cx.reply.bulk("master");
    cx.reply.int(0);
    cx.reply.array(0);
    Ok(())
}

/// `MODULE LIST`
fn list_modules(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.array(0);
    Ok(())
}

/// `SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]`
fn shutdown(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let [mut no_save, mut save, mut now, mut force, mut abort] = [false; _];
    while let Some(word) = args.keyword() {
        match word.lower() {
            b"nosave" => no_save = true,
            b"save" => save = true,
            b"now" => now = true,
            b"force" => force = true,
            b"abort" => abort = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if (no_save && save) || (abort && (no_save || save || now || force)) {
        return Err(Error::SYNTAX);
    }
    if abort {
        return Err(Error::fixed("ERR No shutdown in progress."));
    }
    if !no_save && let Some(script) = &*cx.server.scripts.busy() {
        return Err(script.kind.busy_error());
    }
    if save && !force {
        tracing::warn!("SHUTDOWN SAVE is refused: ringer does not support persistence");
        return Err(Error::fixed("ERR Errors trying to SHUTDOWN. Check logs."));
    }
    // Success has no reply. The client waits, and sees its connection close once the port is free.
    cx.client_mut().status |= Status::BLOCKED;
    cx.server.request_shutdown();
    Ok(())
}
