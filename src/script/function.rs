//! FCALL and FUNCTION.

use super::eval::{ON_ALL_SHARDS, kill, killer, runner};
use super::flags::Flags;
use super::registry::{Library, Registry};
use super::run::{Inputs, Script};
use super::{Scripting, parse_flush_mode};
use crate::commands::prelude::*;
use crate::commands::{ScriptKind, show_to_monitors};
use crate::keyspace::dispose;
use crate::resp::glob;

const ENGINE: &str = "LUA";
const BY_NAME: &str = "function numkeys [key [key ...]] [arg [arg ...]]";

pub const COMMANDS: &[Command] = &[
    runner("fcall", false, fcall::<false>).writes_if(declares_writes).doc(
        "7.0.0",
        BY_NAME,
        "Runs a function of a loaded library.",
    ),
    runner("fcall_ro", true, fcall::<true>).writes_if(declares_writes).doc(
        "7.0.0",
        BY_NAME,
        "Runs a function that is flagged no-writes.",
    ),
    Command::container("function", SUBCOMMANDS).doc("7.0.0", "", "Manages libraries of functions."),
];

const SUBCOMMANDS: &[Command] = &[
    Command::new("delete", Exactly(3), &[Write, NoScript], delete)
        .reach(Reach::Hub)
        .tips(ON_ALL_SHARDS)
        .doc("7.0.0", "library-name", "Removes a library and its functions."),
    Command::new("flush", AtLeast(2), &[Write, NoScript], flush)
        .reach(Reach::Hub)
        .tips(ON_ALL_SHARDS)
        .doc("7.0.0", "[ASYNC | SYNC]", "Removes every library."),
    killer(|cx, _| kill(cx, ScriptKind::Function)).doc(
        "7.0.0",
        "",
        "Stops the running function, unless it has written.",
    ),
    Command::new("list", AtLeast(2), &[NoScript], list)
        .reach(Reach::Hub)
        .tips(&[tip::UNORDERED])
        .doc("7.0.0", "[LIBRARYNAME library-name-pattern] [WITHCODE]", "Describes the libraries."),
    Command::new("load", AtLeast(3), &[Write, DenyOom, NoScript], load)
        .reach(Reach::Hub)
        .tips(ON_ALL_SHARDS)
        .doc("7.0.0", "[REPLACE] function-code", "Adds a library, and returns its name."),
    Command::new("stats", Exactly(2), &[NoScript, AllowBusy], stats)
        .reach(Reach::Client)
        .tips(&[tip::VARIES, tip::ALL_SHARDS, tip::MERGED_SPECIALLY])
        .doc("7.0.0", "", "Describes the running function, and counts the others."),
    Command::help("7.0.0"),
];

/// `FCALL function numkeys [key ...] [arg ...]`
fn fcall<const READ_ONLY: bool>(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    const NOT_FOUND: Error = Error::fixed("ERR Function not found");
    show_to_monitors(cx, args);
    Scripting::with(cx, |cx, Scripting { registry, workspace, .. }| {
        let Registry { lua, index } = registry.as_mut().ok_or(NOT_FOUND)?;
        let function = index.function(args.bytes()?).ok_or(NOT_FOUND)?;
        let inputs =
            Inputs::parse(args, Error::fixed("ERR Bad number of keys provided"), READ_ONLY)?;
        let script = Script {
            kind: ScriptKind::Function,
            name: &function.name,
            function: function.callback,
            flags: Some(function.flags),
        };
        script.run(cx, (lua, workspace), inputs)
    })
}

fn declares_writes(cx: &Context<'_>, args: &Args<'_>) -> Option<bool> {
    let function = Scripting::peek(cx)?.registry.as_ref()?.index.function(args.get(1)?)?;
    Some(!function.flags.contains(Flags::NO_WRITES))
}

/// `FUNCTION LOAD [REPLACE] function-code`
fn load(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let may_replace = args.len() > 1;
    while args.len() > 1 {
        if !args.flag("replace") {
            return Err(Error::quoting("ERR Unknown option given: ", args.bytes()?, ""));
        }
    }
    let source = args.bytes()?;
    let name = Scripting::with(cx, |cx, Scripting { registry, workspace, .. }| {
        registry.get_or_insert_default().load((cx, workspace), source, may_replace)
    })?;
    cx.reply.bulk(name);
    Ok(())
}

/// `FUNCTION DELETE library-name`
fn delete(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let name = args.bytes()?;
    if !Scripting::with(cx, |_, state| state.registry.as_mut().is_some_and(|it| it.delete(name))) {
        return Err(Error::fixed("ERR Library not found"));
    }
    cx.reply.ok();
    Ok(())
}

/// `FUNCTION FLUSH [ASYNC | SYNC]`
fn flush(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if args.len() > 1 {
        return Err(Error::subcommand_syntax(args));
    }
    parse_flush_mode(args, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option")?;
    if let Some(registry) = Scripting::with(cx, |_, state| state.registry.take()) {
        dispose::sized(registry.lua.heap_bytes(), registry);
    }
    cx.reply.ok();
    Ok(())
}

/// `FUNCTION LIST [LIBRARYNAME library-name-pattern] [WITHCODE]`
fn list(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (mut pattern, mut with_code) = (None, false);
    while let Some(option) = args.keyword() {
        match option.lower() {
            b"withcode" if !with_code => with_code = true,
            b"libraryname" if pattern.is_none() => {
                let missing = Error::fixed("ERR library name argument was not given");
                pattern = Some(args.next().ok_or(missing)?);
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", option.raw, "")),
        }
    }
    let is_wanted = |library: &&Library| {
        pattern.is_none_or(|pattern| glob::matches_ignoring_case(pattern, &library.name))
    };
    Scripting::with(cx, |cx, state| {
        let libraries = state.registry.iter().flat_map(|registry| registry.index.libraries());
        let libraries: Vec<_> = libraries.filter(is_wanted).collect();
        cx.reply.array(libraries.len());
        libraries.into_iter().for_each(|library| describe(cx.reply, library, with_code));
    });
    Ok(())
}

fn describe(reply: &mut Replies, library: &Library, with_code: bool) {
    reply.map(3 + usize::from(with_code));
    reply.bulk("library_name");
    reply.bulk(&library.name);
    reply.bulk("engine");
    reply.bulk(ENGINE);
    reply.bulk("functions");
    reply.array(library.functions.len());
    for function in &library.functions {
        reply.map(3);
        reply.bulk("name");
        reply.bulk(&function.name);
        reply.bulk("description");
        reply.bulk_or_null(function.description.as_ref());
        reply.bulk("flags");
        reply.set(function.flags.names().count());
        function.flags.names().for_each(|name| reply.status(name));
    }
    if with_code {
        reply.bulk("library_code");
        reply.bulk(&library.source);
    }
}

/// `FUNCTION STATS`
fn stats(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let (reply, scripts) = (&mut *cx.reply, &cx.server.scripts);
    reply.map(2);
    reply.bulk("running_script");
    match &*scripts.busy() {
        None => reply.null(),
        Some(script) if script.kind == ScriptKind::Eval => return Err(script.kind.busy_error()),
        Some(script) => {
            reply.map(3);
            reply.bulk("name");
            reply.bulk(&script.name);
            reply.bulk("command");
            reply.bulks(script.request.args());
            reply.bulk("duration_ms");
            reply.int(script.started.elapsed().as_millis() as i64);
        }
    }
    let usage = scripts.functions.get();
    reply.bulk("engines");
    reply.map(1);
    reply.bulk(ENGINE);
    reply.map(2);
    reply.bulk("libraries_count");
    reply.count(usage.sources);
    reply.bulk("functions_count");
    reply.count(usage.callables);
    Ok(())
}
