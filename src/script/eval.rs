//! EVAL, EVALSHA and SCRIPT.

use super::cache::{Compiled, Origin};
use super::flags::{Flags, read_script_header};
use super::run::{Inputs, Script};
use super::{Digest, Scripting, digest, parse_flush_mode};
use crate::commands::prelude::*;
use crate::commands::{Flag, Handler, ScriptKind, show_to_monitors};
use crate::keyspace::dispose;

const NO_SCRIPT: Error = Error::fixed("NOSCRIPT No matching script. Please use EVAL.");

pub const ON_ALL_SHARDS: &[&str] = &[tip::ALL_SHARDS, tip::ALL_SUCCEED];
const ON_ALL_NODES: &[&str] = &[tip::ALL_NODES, tip::ALL_SUCCEED];

const BY_SOURCE: &str = "script numkeys [key [key ...]] [arg [arg ...]]";
const BY_DIGEST: &str = "sha1 numkeys [key [key ...]] [arg [arg ...]]";

/// The row of a command that runs a script or a function.
pub const fn runner(name: &'static str, is_read_only: bool, handler: Handler) -> Command {
    const READING: (&[Flag], &[KeySpec]) = (
        &[ReadOnly, NoScript, Stale, SkipMonitor, NoMandatoryKeys],
        &[KeySpec::counted(2, &[RO, Access])],
    );
    const WRITING: (&[Flag], &[KeySpec]) = (
        &[NoScript, Stale, SkipMonitor, NoMandatoryKeys, MayReplicate],
        &[KeySpec::counted(2, &[RW, Access, Update])],
    );
    let (flags, keys) = if is_read_only { READING } else { WRITING };
    Command::new(name, AtLeast(3), flags, handler).keys(keys).reach(Reach::Everything)
}

/// The row of `SCRIPT KILL` or `FUNCTION KILL`, which run while a script holds everything.
pub const fn killer(handler: Handler) -> Command {
    Command::new("kill", Exactly(2), &[NoScript, AllowBusy], handler)
        .reach(Reach::Client)
        .tips(&[tip::ALL_SHARDS, tip::ONE_SUCCEEDS])
}

pub const COMMANDS: &[Command] = &[
    runner("eval", false, eval::<false>).writes_if(source_declares_writes).doc(
        "2.6.0",
        BY_SOURCE,
        "Runs a Lua script.",
    ),
    runner("eval_ro", true, eval::<true>).writes_if(source_declares_writes).doc(
        "7.0.0",
        BY_SOURCE,
        "Runs a Lua script that may not write.",
    ),
    runner("evalsha", false, evalsha::<false>).writes_if(cached_declares_writes).doc(
        "2.6.0",
        BY_DIGEST,
        "Runs a cached Lua script.",
    ),
    runner("evalsha_ro", true, evalsha::<true>).writes_if(cached_declares_writes).doc(
        "7.0.0",
        BY_DIGEST,
        "Runs a cached Lua script that may not write.",
    ),
    Command::container("script", SUBCOMMANDS).doc("2.6.0", "", "Manages the cache of Lua scripts."),
];

const SUBCOMMANDS: &[Command] = &[
    Command::new("debug", Exactly(3), &[NoScript], debug).doc(
        "3.2.0",
        "YES | SYNC | NO",
        "Accepts only NO: there is no debugger.",
    ),
    Command::new("exists", AtLeast(3), &[NoScript], exists)
        .reach(Reach::Hub)
        .tips(&[tip::ALL_SHARDS, tip::ALL_TRUE])
        .doc("2.6.0", "sha1 [sha1 ...]", "Tells which of these scripts are cached."),
    Command::new("flush", AtLeast(2), &[NoScript], flush).reach(Reach::Hub).tips(ON_ALL_NODES).doc(
        "2.6.0",
        "[ASYNC | SYNC]",
        "Forgets every cached script.",
    ),
    killer(|cx, _| kill(cx, ScriptKind::Eval)).doc(
        "2.6.0",
        "",
        "Stops the running script, unless it has written.",
    ),
    Command::new("load", Exactly(3), &[NoScript, Stale], load)
        .reach(Reach::Hub)
        .tips(ON_ALL_NODES)
        .doc("2.6.0", "script", "Caches a script for good, and returns its SHA-1."),
    Command::help("5.0.0"),
];

/// `EVAL script numkeys [key ...] [arg ...]`
fn eval<const READ_ONLY: bool>(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    show_to_monitors(cx, args);
    let source = args.bytes()?;
    let inputs = Inputs::parse(args, Error::NOT_AN_INTEGER, READ_ONLY)?;
    run(cx, digest(source), Some(source), inputs)
}

/// `EVALSHA sha1 numkeys [key ...] [arg ...]`
fn evalsha<const READ_ONLY: bool>(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    show_to_monitors(cx, args);
    let digest = parse_digest(args.bytes()?).ok_or(NO_SCRIPT)?;
    run(cx, digest, None, Inputs::parse(args, Error::NOT_AN_INTEGER, READ_ONLY)?)
}

fn run(
    cx: &mut Context<'_>,
    digest: Digest,
    source: Option<&[u8]>,
    inputs: Inputs<'_>,
) -> Result<()> {
    Scripting::with(cx, |cx, Scripting { cache, workspace, .. }| {
        let cache = cache.get_or_insert_default();
        let Compiled { function, flags } = match cache.get(&digest) {
            Some(script) => script,
            None => cache.add(cx.server, (digest, source.ok_or(NO_SCRIPT)?), Origin::Eval)?,
        };
        let script = Script { kind: ScriptKind::Eval, name: &digest, function, flags };
        script.run(cx, (&mut cache.lua, workspace), inputs)
    })
}

#[inline]
fn parse_digest(text: &[u8]) -> Option<Digest> {
    let mut digest = Digest::try_from(text).ok()?;
    digest.make_ascii_lowercase();
    Some(digest)
}

fn find(cx: &Context<'_>, digest: &[u8]) -> Option<Compiled> {
    Scripting::peek(cx)?.cache.as_ref()?.peek(&parse_digest(digest)?)
}

fn source_declares_writes(_: &Context<'_>, args: &Args<'_>) -> Option<bool> {
    let (flags, _) = read_script_header(args.get(1)?).ok()?;
    Some(!flags?.contains(Flags::NO_WRITES))
}

fn cached_declares_writes(cx: &Context<'_>, args: &Args<'_>) -> Option<bool> {
    Some(!find(cx, args.get(1)?)?.flags?.contains(Flags::NO_WRITES))
}

/// `SCRIPT LOAD script`
fn load(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let source = args.bytes()?;
    let digest = digest(source);
    Scripting::with(cx, |cx, state| {
        let cache = state.cache.get_or_insert_default();
        if cache.peek(&digest).is_none() {
            cache.add(cx.server, (digest, source), Origin::Load)?;
        }
        cx.reply.bulk(digest);
        Ok(())
    })
}

/// `SCRIPT EXISTS sha1 [sha1 ...]`
fn exists(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.array(args.len());
    for digest in args {
        cx.reply.bit(find(cx, digest).is_some());
    }
    Ok(())
}

/// `SCRIPT FLUSH [ASYNC | SYNC]`
fn flush(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    parse_flush_mode(args, "ERR SCRIPT FLUSH only support SYNC|ASYNC option")?;
    if let Some(cache) = Scripting::with(cx, |_, state| state.cache.take()) {
        dispose::sized(cache.lua.heap_bytes(), cache);
    }
    cx.reply.ok();
    Ok(())
}

/// `SCRIPT KILL` and `FUNCTION KILL`
pub fn kill(cx: &mut Context<'_>, kind: ScriptKind) -> Result<()> {
    let mut busy = cx.server.scripts.busy();
    let script = busy.as_mut().ok_or(Error::fixed("NOTBUSY No scripts in execution right now."))?;
    if script.has_written {
        return Err(Error::fixed(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You \
             can either wait the script termination or kill the server in a hard way using the \
             SHUTDOWN NOSAVE command.",
        ));
    }
    if script.kind != kind {
        return Err(script.kind.busy_error());
    }
    script.is_killed = true;
    cx.reply.ok();
    Ok(())
}

/// `SCRIPT DEBUG YES | SYNC | NO`
fn debug(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if args.flag("yes") || args.flag("sync") {
        return Err(Error::fixed("ERR the Lua debugger is not supported"));
    }
    if !args.flag("no") {
        return Err(Error::fixed("ERR Use SCRIPT DEBUG YES/SYNC/NO"));
    }
    cx.reply.ok();
    Ok(())
}
