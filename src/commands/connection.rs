//! Commands about the connection itself.

use super::prelude::*;
use super::{Flag, Nesting, REDIS_VERSION};
use crate::client::{ReplyMode, Status};
use crate::resp::Protocol;

pub const FAMILY: Family = Family(Group::Connection, &[COMMANDS]);

const GREETING: &[Flag] = &[NoScript, Loading, Stale, Fast, NoAuth, AllowBusy];
const PARTING: &[Flag] =
    &[NoScript, Loading, Stale, Fast, NoAuth, AllowBusy, NotQueued, WhileSubscribed];

const COMMANDS: &[Command] =
    &[
        Command::new("ping", AtLeast(1), &[Fast, WhileSubscribed], ping)
            .tips(&[tip::ALL_SHARDS, tip::ALL_SUCCEED])
            .doc("1.0.0", "[message]", "Answers PONG, or with the message."),
        Command::new("echo", Exactly(2), &[Loading, Stale, Fast], echo).doc(
            "1.0.0",
            "message",
            "Answers with the message.",
        ),
        Command::new("select", Exactly(2), &[Loading, Stale, Fast], select)
            .reach(Reach::Client)
            .doc("1.0.0", "index", "Chooses the connection's database."),
        Command::new("auth", AtLeast(2), GREETING, auth).doc(
            "1.0.0",
            "[username] password",
            "Logs in.",
        ),
        Command::new("hello", AtLeast(1), GREETING, hello).reach(Reach::Client).doc(
            "6.0.0",
            "[protover [AUTH username password] [SETNAME clientname]]",
            "Chooses the protocol and describes the server.",
        ),
        Command::new("reset", Exactly(1), PARTING, reset).reach(Reach::Client).doc(
            "6.2.0",
            "",
            "Makes the connection as it was when new.",
        ),
        Command::new("quit", AtLeast(1), PARTING, quit).reach(Reach::Client).doc(
            "1.0.0",
            "",
            "Closes the connection after its earlier replies.",
        ),
    ];

/// `PING [message]`
fn ping(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if args.len() > 1 {
        return Err(Error::arity("ping"));
    }
    let is_subscribed = cx.client().status.contains(Status::SUBSCRIBED) && !cx.reply.is_resp3();
    match args.next() {
        message if is_subscribed && cx.nesting != Nesting::Script => {
            cx.reply.bulks([b"pong", message.unwrap_or_default()].into_iter());
        }
        Some(message) => cx.reply.bulk(message),
        None => cx.reply.encoded(b"+PONG\r\n"),
    }
    Ok(())
}

/// `ECHO message`
fn echo(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.bulk(args.bytes()?);
    Ok(())
}

/// `SELECT index`
fn select(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.db.selected = super::keys::parse_database(cx, args)?;
    if cx.nesting != Nesting::Script {
        cx.client_mut().db = cx.db.selected;
    }
    cx.reply.ok();
    Ok(())
}

/// `AUTH [username] password`
fn auth(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    match args.len() {
        1 => Err(Error::fixed(
            "ERR AUTH <password> called without any password configured for the default user. \
             Are you sure your configuration is correct?",
        )),
        2 => log_in(args.bytes()?).map(|()| cx.reply.ok()),
        _ => Err(Error::SYNTAX),
    }
}

/// The only user is `default`. It has no password, which in Redis means that any will do.
fn log_in(user: &[u8]) -> Result<()> {
    let refusal = Error::fixed("WRONGPASS invalid username-password pair or user is disabled.");
    if user == b"default" { Ok(()) } else { Err(refusal) }
}

/// Checks a name for `HELLO SETNAME` or `CLIENT SETNAME`.
pub fn parse_client_name(name: &[u8]) -> Result<String> {
    let text = std::str::from_utf8(name).ok().filter(|_| name.iter().all(u8::is_ascii_graphic));
    text.map(String::from).ok_or(Error::fixed(
        "ERR Client names cannot contain spaces, newlines or special characters.",
    ))
}

/// `HELLO [protover [AUTH username password] [SETNAME clientname]]`
fn hello(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let not_a_version = Error::fixed("ERR Protocol version is not an integer or out of range");
    let protocol = match args.peek().map(|_| args.int_or(not_a_version)).transpose()? {
        None => cx.client().protocol,
        Some(2) => Protocol::Resp2,
        Some(3) => Protocol::Resp3,
        Some(_) => return Err(Error::fixed("NOPROTO unsupported protocol version")),
    };
    let (mut user, mut name) = (None, None);
    while let Some(word) = args.keyword() {
        match word.lower() {
            b"auth" if args.len() >= 2 => user = args.several(2)?.next(),
            b"setname" if !args.is_done() => name = Some(parse_client_name(args.bytes()?)?),
            _ => return Err(Error::quoting("ERR Syntax error in HELLO option '", word.raw, "'")),
        }
    }
    user.map(log_in).transpose()?;
    if let Some(name) = name {
        cx.client().card.labels.lock().name = name;
    }
    cx.set_protocol(protocol);
    let (id, reply) = (cx.client().id(), &mut *cx.reply);
    reply.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|it| reply.bulk(it));
    reply.int(if reply.is_resp3() { 3 } else { 2 });
    reply.bulk("id");
    reply.int(id as i64);
    ["mode", "standalone", "role", "master", "modules"].iter().for_each(|it| reply.bulk(it));
    reply.array(0);
    Ok(())
}

/// `RESET`
fn reset(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    // Such a client's commands always bring the hub along.
    if cx.client().is_in_hub() {
        let (hub, client) = cx.hub_and_client();
        hub.forget(client);
    }
    let client = cx.client_mut();
    (client.db, client.transaction, client.watching) = (0, None, None);
    (client.reply_mode, client.status) = (ReplyMode::On, Status::empty());
    client.card.labels.lock().name.clear();
    cx.set_protocol(Protocol::Resp2);
    cx.reply.status("RESET");
    Ok(())
}

/// `QUIT`
fn quit(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.client_mut().status |= Status::CLOSING;
    cx.reply.ok();
    Ok(())
}
