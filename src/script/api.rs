//! The `redis` table.

use tracing::{debug, info, trace, warn};

use super::host::{Host, go_on};
use super::lua::{Exit, Item, Native, Outcome, Raised, Slot, Stack, Value};
use super::values::truncate;
use super::{digest, from_resp, kept};
use crate::commands::{REDIS_VERSION, ScriptKind};
use crate::resp::{DoubleBuffer, OwnedRequest, Protocol, Span, until_nul};

const LOG_LEVELS: [(&str, i32); 4] =
    [("LOG_DEBUG", 0), ("LOG_VERBOSE", 1), ("LOG_NOTICE", 2), ("LOG_WARNING", 3)];

const REPLICATION_TARGETS: [(&str, i32); 5] =
    [("REPL_NONE", 0), ("REPL_AOF", 1), ("REPL_SLAVE", 2), ("REPL_REPLICA", 2), ("REPL_ALL", 3)];

const WHILE_RUNNING: &[(&str, Native)] = &[
    ("call", Native::new(call)),
    ("pcall", Native::new(|stack, host| try_call(stack, host).map(|_| Exit::Return(1)))),
    ("error_reply", Native::new(error_reply)),
    ("status_reply", Native::new(status_reply)),
    ("sha1hex", Native::new(sha1hex)),
    ("setresp", Native::new(setresp)),
    ("set_repl", Native::new(set_repl)),
    ("acl_check_cmd", Native::new(acl_check_cmd)),
];

/// These answer as Redis's do outside its debugger. Effects are the only kind of replication.
const FOR_EVAL_ONLY: &[(&str, Native)] = &[
    ("breakpoint", Native::new(|stack, _| stack.give(false))),
    ("debug", Native::new(|_, _| Ok(Exit::Return(0)))),
    ("replicate_commands", Native::new(|stack, _| stack.give(true))),
];

/// Pushes the part that a library also sees while it loads.
pub fn push_common_table(stack: &mut Stack<'_>) -> Slot {
    let redis = stack.push(Item::Table(0, 64));
    stack.put(redis, "log", Native::new(log));
    LOG_LEVELS.iter().for_each(|&(name, level)| stack.put(redis, name, level));
    let parts = REDIS_VERSION.split('.').flat_map(str::parse::<i32>);
    stack.put(redis, "REDIS_VERSION_NUM", parts.fold(0, |number, part| number << 8 | part));
    stack.put(redis, "REDIS_VERSION", REDIS_VERSION);
    redis
}

pub fn push_table(stack: &mut Stack<'_>, kind: ScriptKind) {
    let redis = push_common_table(stack);
    stack.put_natives(redis, WHILE_RUNNING);
    REPLICATION_TARGETS.iter().for_each(|&(name, targets)| stack.put(redis, name, targets));
    if kind == ScriptKind::Eval {
        stack.put_natives(redis, FOR_EVAL_ONLY);
    }
}

/// Pushes `{err = text}`. A text of one word is given the code `ERR`.
pub fn push_error(stack: &mut Stack<'_>, text: &[u8]) -> Slot {
    let text = until_nul(text);
    let (code, message) = match memchr::memchr(b' ', text) {
        Some(space) => (&text[..space], &text[space + 1..]),
        None => (&b"ERR"[..], text),
    };
    stack.push_record(kept::ERR, &[code, b" ", trim_line_ends(message)].concat()[..])
}

pub fn trim_line_ends(mut text: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    text
}

/// Raises `{err = "ERR message"}`. It leaves the stack below alone, since the hook uses it too.
#[cold]
pub fn raise_error(stack: &mut Stack<'_>, message: &str) -> Raised {
    stack.push_record(kept::ERR, format!("ERR {message}").as_str());
    Raised
}

fn call(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    if try_call(stack, host)? { Ok(Exit::Return(1)) } else { Err(Raised) }
}

/// Pushes the command's reply, and returns whether it is anything but an error.
#[inline]
fn try_call(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome<bool> {
    go_on(stack, host)?;
    if read_request(stack, host.request).is_err() {
        return Ok(false);
    }
    host.call();
    stack.truncate(0);
    let mut reply = host.cx.reply.contiguous().unwrap_or_else(|| {
        host.text.clear();
        host.cx.reply.pieces(0).for_each(|piece| host.text.extend_from_slice(piece));
        host.text
    });
    let is_error = reply.first() == Some(&b'-');
    from_resp::push(stack, &mut reply, host.cx.reply.protocol);
    Ok(!is_error)
}

#[inline]
fn read_request(stack: &mut Stack<'_>, request: &mut OwnedRequest) -> Outcome<()> {
    const NOT_STRINGS: &str = "Lua redis lib command arguments must be strings or integers";
    if stack.top() == 0 {
        return Err(raise_error(
            stack,
            "Please specify at least one argument for this redis lib call",
        ));
    }
    request.clear();
    for slot in 1..=stack.top() {
        match stack.get(slot) {
            Value::String(text) if request.byte_len() + text.len() > Span::MAX_BUFFER / 2 => {
                return Err(raise_error(stack, "Lua redis lib command arguments are too long"));
            }
            Value::String(text) => request.push(text),
            Value::Number(number) => push_number(request, number),
            _ => return Err(raise_error(stack, NOT_STRINGS)),
        }
    }
    Ok(())
}

/// With all its digits, where Lua's own conversion keeps 14.
fn push_number(request: &mut OwnedRequest, number: f64) {
    match number {
        0.0 => request.push(b"0"),
        _ if number.is_nan() && number.is_sign_negative() => request.push(b"-nan"),
        _ => request.push(DoubleBuffer::default().format(number)),
    }
}

fn error_reply(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if let Ok(text) = sole_string(stack) {
        push_error(stack, text.strip_prefix(b"-").unwrap_or(text));
    }
    Ok(Exit::Return(1))
}

fn status_reply(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if sole_string(stack).is_ok() {
        stack.push_record(kept::OK, Item::CopyOf(1));
    }
    Ok(Exit::Return(1))
}

/// Its callers return the error, as Redis's do, and do not raise it.
fn sole_string<'f>(stack: &mut Stack<'f>) -> Outcome<&'f [u8]> {
    match stack.lend(1) {
        Value::String(text) if stack.top() == 1 => Ok(text),
        _ => Err(raise_error(stack, "wrong number or type of arguments")),
    }
}

fn sha1hex(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if stack.top() != 1 {
        return Err(raise_error(stack, "wrong number of arguments"));
    }
    let digest = digest(stack.text(1).unwrap_or_default());
    stack.give(&digest[..])
}

/// The one argument of `function`, where anything but a number counts as zero.
fn sole_integer(stack: &mut Stack<'_>, function: &str) -> Outcome<i64> {
    if stack.top() != 1 {
        return Err(raise_error(stack, &format!("redis.{function}() requires one argument.")));
    }
    Ok(stack.to_number(1).map_or(0, truncate))
}

fn setresp(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    host.cx.reply.protocol = match sole_integer(stack, "setresp")? {
        2 => Protocol::Resp2,
        3 => Protocol::Resp3,
        _ => return Err(raise_error(stack, "RESP version must be 2 or 3.")),
    };
    Ok(Exit::Return(0))
}

/// With neither a log nor replicas, every valid choice comes to the same.
fn set_repl(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    const INVALID: &str =
        "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.";
    match sole_integer(stack, "set_repl")? {
        0..=3 => Ok(Exit::Return(0)),
        _ => Err(raise_error(stack, INVALID)),
    }
}

/// The only user may run every command.
fn acl_check_cmd(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    read_request(stack, host.request)?;
    let args = host.request.args();
    match host.cx.server.commands.find(&args) {
        Some(command) if command.arity.allows(args.total()) => stack.give(true),
        Some(_) => Err(raise_error(stack, "Wrong number of args for redis.acl_check_cmd()")),
        None => Err(raise_error(stack, "Invalid command passed to redis.acl_check_cmd()")),
    }
}

fn log(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    if stack.top() < 2 {
        return Err(raise_error(stack, "redis.log() requires two arguments or more."));
    }
    let Some(level) = stack.to_number(1) else {
        return Err(raise_error(stack, "First argument must be a number (log level)."));
    };
    host.text.clear();
    for slot in 2..=stack.top() {
        stack.require_fit(host.text)?;
        if let Some(word) = stack.text(slot) {
            host.text.extend((slot > 2).then_some(b' '));
            host.text.extend_from_slice(word);
        }
    }
    // A line break would let a script's arguments pass for entries of the server's own.
    let line = String::from_utf8_lossy(host.text).replace(char::is_control, " ");
    match truncate(level) {
        0 => trace!("{line}"),
        1 => debug!("{line}"),
        2 => info!("{line}"),
        3 => warn!("{line}"),
        _ => return Err(raise_error(stack, "Invalid log level.")),
    }
    Ok(Exit::Return(0))
}
