//! DEBUG: what test suites need of it. As in Redis it is one command, off by default.

mod digest;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::OPERATOR;
use crate::commands::prelude::*;
use crate::commands::{Arity, Handler, encoding_of, unsupported, write_help};
use crate::resp::{Keyword, parse_double, parse_int};

pub const COMMANDS: &[Command] = &[Command::new("debug", AtLeast(2), OPERATOR, debug)
    .reach(Reach::Everything)
    .doc("1.0.0", "subcommand [arg [arg ...]]", "Helps to test the server and its clients.")];

const NO_EFFECT: &str = "Has no effect: it tunes an internal of Redis.";

const SUBCOMMANDS: &[Command] = &[
    row(
        "digest",
        Exactly(2),
        digest::digest,
        "",
        "Gives a checksum of all data, equal to Redis's.",
    ),
    row(
        "digest-value",
        AtLeast(2),
        digest::digest_value,
        "[key ...]",
        "Gives checksums of values.",
    ),
    row("error", Exactly(3), error, "text", "Answers with this error."),
    row("log", Exactly(3), log, "message", "Writes to the server's log."),
    row("object", Exactly(3), object, "key", "Tells how a value is stored."),
    row("populate", AtLeast(3), populate, "count [prefix [size]]", "Creates numbered strings."),
    row("protocol", Exactly(3), protocol, "type", "Answers with a sample of a RESP3 type."),
    row(
        "set-active-expire",
        Exactly(3),
        set_active_expire,
        "<0 | 1>",
        "Turns active expiry off or on.",
    ),
    row(
        "set-disable-deny-scripts",
        Exactly(3),
        set_disable_deny_scripts,
        "<0 | 1>",
        "Lets scripts call DEBUG.",
    ),
    row("sleep", Exactly(3), sleep, "seconds", "Stops the whole server for a while."),
    row("dict-resizing", Exactly(3), accept, "<0 | 1>", NO_EFFECT),
    row("pause-cron", Exactly(3), accept, "<0 | 1>", NO_EFFECT),
    row("quicklist-packed-threshold", Exactly(3), accept, "size", NO_EFFECT),
    row("replybuffer", Exactly(4), accept, "knob value", NO_EFFECT),
    row("help", Exactly(2), help, "", "Lists the subcommands."),
];

const fn row(
    name: &'static str,
    arity: Arity,
    handler: Handler,
    syntax: &'static str,
    summary: &'static str,
) -> Command {
    Command::new(name, arity, &[], handler).doc("", syntax, summary)
}

const NOT_ALLOWED: Error = Error::fixed(
    "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you can \
     run it from a local connection, otherwise you need to set this option in the configuration \
     file, and then restart the server.",
);

/// `DEBUG subcommand [arg ...]`
fn debug(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if !cx.settings.enable_debug_command.allows(cx.client().card.endpoints.is_local()) {
        return Err(NOT_ALLOWED);
    }
    match SUBCOMMANDS.iter().find(|row| row.arity.allows(args.total()) && args.flag(row.name)) {
        Some(row) => (row.handler)(cx, args),
        None => Err(unsupported::refusal(args).unwrap_or_else(|| Error::subcommand_syntax(args))),
    }
}

fn help(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    write_help(cx.reply, "debug", SUBCOMMANDS);
    Ok(())
}

fn accept(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.ok();
    Ok(())
}

/// `DEBUG SET-DISABLE-DENY-SCRIPTS <0 | 1>`
fn set_disable_deny_scripts(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let is_on = parse_int(args.bytes()?).is_some_and(|switch| switch != 0);
    cx.server.scripts.may_call_debug.store(is_on, Relaxed);
    cx.reply.ok();
    Ok(())
}

/// `DEBUG ERROR text`
fn error(_: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    Err(Error::new(args.bytes()?))
}

/// `DEBUG LOG message`
fn log(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    tracing::warn!("DEBUG LOG: {}", args.bytes()?.escape_ascii());
    accept(cx, args)
}

/// `DEBUG SLEEP seconds`
fn sleep(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let seconds = parse_double(args.bytes()?).unwrap_or_default();
    std::thread::sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default());
    accept(cx, args)
}

/// `DEBUG SET-ACTIVE-EXPIRE <0 | 1>`
fn set_active_expire(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.hub().active_expiry = parse_int(args.bytes()?).is_some_and(|number| number != 0);
    accept(cx, args)
}

/// `DEBUG OBJECT key`. Clients parse every field, so the size in memory stands in for that in a
/// dump.
fn object(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, seconds) = (args.bytes()?, cx.db.now / 1000);
    let entry = cx.db.look_up_stored(key);
    let (bytes, idle) = entry.heap_bytes().zip(entry.idle_seconds()).ok_or(Error::NO_SUCH_KEY)?;
    let encoding = encoding_of(entry, key).ok_or(Error::NO_SUCH_KEY)?;
    let lru = (seconds - i64::from(idle)) % (1 << 24);
    cx.reply.status(format!(
        "Value at:0x0 refcount:1 encoding:{encoding} serializedlength:{bytes} lru:{lru} \
         lru_seconds_idle:{idle}"
    ));
    Ok(())
}

/// `DEBUG POPULATE count [prefix [size]]`
fn populate(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if args.len() > 3 {
        return Err(Error::subcommand_syntax(args));
    }
    let (count, prefix) = (args.count_or(0, Error::NEGATIVE)?, args.next().unwrap_or(b"key"));
    let size = if args.is_done() { 0 } else { args.count_or(0, Error::NEGATIVE)? };
    if size > cx.settings.proto_max_bulk_len {
        return Err(Error::fixed("ERR string exceeds maximum allowed size (proto-max-bulk-len)"));
    }
    for number in 0..count {
        let key = [prefix, format!(":{number}").as_bytes()].concat();
        let entry = cx.db.look_up(&key);
        if !entry.exists() {
            let mut value = format!("value:{number}").into_bytes();
            if size > 0 {
                value.resize(size, 0);
            }
            entry.set_string(&value, None);
            cx.db.changed(&key, Event::string("set"));
        }
    }
    accept(cx, args)
}

const UNKNOWN_TYPE: Error = Error::fixed(
    "ERR Wrong protocol type name. Please use one of the following: \
     string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false",
);

/// `DEBUG PROTOCOL type`. Client libraries' own tests expect these very values.
fn protocol(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let reply = &mut *cx.reply;
    match Keyword::new(args.bytes()?).lower() {
        b"string" => reply.bulk("Hello World"),
        b"integer" => reply.int(12345),
        b"double" => reply.double_text(b"3.141"),
        b"bignum" => reply.big_number(b"1234567999999999999999999999999999999"),
        b"null" => reply.null(),
        b"verbatim" => reply.verbatim(b"txt", "This is a verbatim\nstring"),
        truth @ (b"true" | b"false") => reply.boolean(truth == b"true"),
        kind @ (b"array" | b"set") => {
            if kind == b"set" {
                reply.set(3)
            } else {
                reply.array(3)
            }
            (0..3).for_each(|number| reply.int(number));
        }
        b"map" => {
            reply.map(3);
            for number in 0..3 {
                reply.int(number);
                reply.boolean(number == 1);
            }
        }
        b"attrib" => {
            if reply.is_resp3() {
                reply.encoded(b"|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n");
            }
            reply.bulk("Some real reply following the attribute");
        }
        b"push" if reply.is_resp3() => {
            reply.encoded(b">2\r\n$16\r\nserver-cpu-usage\r\n:42\r\n");
            reply.bulk("Some real reply following the push reply");
        }
        b"push" => return Err(Error::fixed("ERR RESP2 is not supported by this command")),
        _ => return Err(UNKNOWN_TYPE),
    }
    Ok(())
}
