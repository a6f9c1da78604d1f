//! CLIENT: a connection's own labels and modes, and control over the others.

mod kill;
mod list;

use super::OPERATOR;
use crate::client::{ClientId, ReplyMode, Status};
use crate::commands::prelude::*;
use crate::commands::{Flag, blocking, parse_client_name};
use crate::hub::Pause;
use crate::resp::Keyword;

pub const COMMANDS: &[Command] = &[Command::container("client", SUBCOMMANDS).doc(
    "2.4.0",
    "",
    "Inspects and controls connections.",
)];

const OWN: &[Flag] = &[NoScript, Loading, Stale];

const SUBCOMMANDS: &[Command] = &[
    Command::new("id", Exactly(2), OWN, id).doc("5.0.0", "", "Tells this connection's id."),
    Command::new("getname", Exactly(2), OWN, getname).reach(Reach::Client).doc(
        "2.6.9",
        "",
        "Tells this connection's name.",
    ),
    Command::new("setname", Exactly(3), OWN, setname)
        .reach(Reach::Client)
        .tips(&[tip::ALL_NODES, tip::ALL_SUCCEED])
        .doc("2.6.9", "connection-name", "Names this connection."),
    Command::new("setinfo", Exactly(4), OWN, setinfo)
        .reach(Reach::Client)
        .tips(&[tip::ALL_NODES, tip::ALL_SUCCEED])
        .doc(
            "7.2.0",
            "<LIB-NAME libname | LIB-VER libver>",
            "Records which library this client is.",
        ),
    Command::new("info", Exactly(2), OWN, list::info).reach(Reach::Hub).tips(&[tip::VARIES]).doc(
        "6.2.0",
        "",
        "Describes this connection.",
    ),
    Command::new("list", AtLeast(2), OPERATOR, list::list)
        .reach(Reach::Hub)
        .tips(&[tip::VARIES])
        .doc(
            "2.4.0",
            "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
            "Describes connections, one to a line.",
        ),
    Command::new("kill", AtLeast(3), OPERATOR, kill::kill).reach(Reach::Hub).doc(
        "2.4.0",
        "<ip:port | [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] \
         [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]>",
        "Closes the connections that pass all the filters.",
    ),
    Command::new("unblock", AtLeast(3), OPERATOR, unblock).reach(Reach::Hub).doc(
        "5.0.0",
        "client-id [TIMEOUT | ERROR]",
        "Ends another client's wait for a key.",
    ),
    Command::new("pause", AtLeast(3), OPERATOR, pause).reach(Reach::Everything).doc(
        "3.0.0",
        "timeout [WRITE | ALL]",
        "Holds back all commands, or just writes, for some milliseconds.",
    ),
    Command::new("unpause", Exactly(2), OPERATOR, unpause).reach(Reach::Everything).doc(
        "6.2.0",
        "",
        "Ends a pause.",
    ),
    Command::new("reply", Exactly(3), OWN, reply).reach(Reach::Client).doc(
        "3.2.0",
        "<ON | OFF | SKIP>",
        "Turns this connection's replies on or off, or drops the next one.",
    ),
    Command::new("no-evict", Exactly(3), OPERATOR, |cx, args| switch(cx, args, Status::NO_EVICT))
        .reach(Reach::Client)
        .doc("7.0.0", "<ON | OFF>", "Marks this connection as never to be closed to free memory."),
    Command::new("no-touch", Exactly(3), OWN, |cx, args| switch(cx, args, Status::NO_TOUCH))
        .reach(Reach::Client)
        .doc(
            "7.2.0",
            "<ON | OFF>",
            "Leaves the keys that this connection uses as idle as they were.",
        ),
    Command::help("5.0.0"),
];

/// `CLIENT ID`
fn id(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.int(cx.client().id() as i64);
    Ok(())
}

/// `CLIENT GETNAME`
fn getname(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let name = cx.client().card.labels.lock().name.clone();
    cx.reply.bulk_or_null(Some(name).filter(|name| !name.is_empty()));
    Ok(())
}

/// `CLIENT SETNAME connection-name`
fn setname(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.client().card.labels.lock().name = parse_client_name(args.bytes()?)?;
    cx.reply.ok();
    Ok(())
}

/// `CLIENT SETINFO <LIB-NAME libname | LIB-VER libver>`
fn setinfo(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (attribute, mut labels) = (Keyword::new(args.bytes()?), cx.client().card.labels.lock());
    let label = match attribute.lower() {
        b"lib-name" => &mut labels.library,
        b"lib-ver" => &mut labels.library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", attribute.raw, "'")),
    };
    *label = parse_client_name(args.bytes()?).map_err(|_| {
        let rule = " cannot contain spaces, newlines or special characters.";
        Error::quoting("ERR ", attribute.raw, rule)
    })?;
    drop(labels);
    cx.reply.ok();
    Ok(())
}

/// `CLIENT <NO-EVICT | NO-TOUCH> <ON | OFF>`
fn switch(cx: &mut Context<'_>, args: &mut Args<'_>, mode: Status) -> Result<()> {
    let is_on = either(args, "on", "off").ok_or(Error::SYNTAX)?;
    cx.client_mut().status.set(mode, is_on);
    cx.reply.ok();
    Ok(())
}

/// Takes one of two words, and returns whether it was the first.
fn either(args: &mut Args<'_>, first: &str, second: &str) -> Option<bool> {
    if args.flag(first) { Some(true) } else { args.flag(second).then_some(false) }
}

/// Takes the last argument, if there is one, as `either` does.
fn last_option(args: &mut Args<'_>, words: [&str; 2], error: &'static str) -> Result<bool> {
    match args.len() {
        0 => Ok(false),
        1 => either(args, words[0], words[1]).ok_or(Error::fixed(error)),
        _ => Err(Error::subcommand_syntax(args)),
    }
}

/// `CLIENT REPLY <ON | OFF | SKIP>`
fn reply(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let mode = &mut cx.client_mut().reply_mode;
    *mode = match Keyword::new(args.bytes()?).lower() {
        b"on" => ReplyMode::On,
        b"off" => ReplyMode::Off,
        b"skip" if *mode == ReplyMode::Off => ReplyMode::Off,
        b"skip" => ReplyMode::SkipNext,
        _ => return Err(Error::SYNTAX),
    };
    cx.reply.ok();
    Ok(())
}

/// `CLIENT UNBLOCK client-id [TIMEOUT | ERROR]`
fn unblock(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    const UNBLOCKED: Error = Error::fixed("UNBLOCKED client unblocked via CLIENT UNBLOCK");
    let wrong_reason = "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR";
    let with_error = last_option(&mut args.at(3), ["error", "timeout"], wrong_reason)?;
    let (id, stats) = (args.int()? as ClientId, cx.stats);
    let waiter = cx.hub().waiters.remove(id);
    if let Some(waiter) = &waiter {
        blocking::give_up(cx.hub(), stats, waiter, with_error.then_some(&UNBLOCKED));
    }
    cx.reply.bit(waiter.is_some());
    Ok(())
}

/// `CLIENT PAUSE timeout [WRITE | ALL]`
fn pause(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let wrong_mode = "ERR CLIENT PAUSE mode must be WRITE or ALL";
    let writes_only = last_option(&mut args.at(3), ["write", "all"], wrong_mode)?;
    let now = cx.db.now;
    let until = blocking::deadline_in_milliseconds(args.bytes()?, now)?.unwrap_or(now);
    let hub = cx.hub();
    // A pause in force can only be made longer or stricter.
    hub.pause = Some(match hub.pause.filter(|old| now < old.until) {
        Some(old) => {
            Pause { until: until.max(old.until), writes_only: writes_only && old.writes_only }
        }
        None => Pause { until, writes_only },
    });
    cx.reply.ok();
    Ok(())
}

/// `CLIENT UNPAUSE`
fn unpause(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.hub().unpause();
    cx.reply.ok();
    Ok(())
}
