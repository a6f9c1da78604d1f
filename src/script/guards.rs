//! The standard functions that are replaced, or that a native stands in front of: those that would
//! get round a view, crash the machine or outlast a kill, and two that have a shortcut.

use super::host::{Host, tick};
use super::lua::{Exit, Item, Native, Outcome, Raised, Slot, Stack, Value};
use super::values::exact_integer;
use super::{kept, sandbox};
use crate::resp::parse_int;

/// The matcher recurses for each of these in a pattern, and sets itself no limit.
const RECURSIVE_PATTERN_BYTES: &[u8] = b"?*+-()";
const MAX_PATTERN_DEPTH: usize = 20_000;

const REPLACED: &[(&str, Native)] = &[
    ("pairs", Native::new(pairs)),
    ("pcall", Native::new(pcall)),
    ("load", Native::new(load)),
    ("loadstring", Native::new(loadstring)),
];

/// By library, where the empty name stands for the globals.
const GUARDED: &[(&str, &[&str], Native)] = &[
    ("", &["next", "rawget"], Native::new(read_behind_view)),
    ("", &["rawset", "setmetatable"], Native::new(refuse_view)),
    ("", &["unpack"], Native::new(unpack)),
    ("", &["xpcall"], Native::new(xpcall)),
    ("", &["tonumber"], Native::new(tonumber)),
    ("", &["tostring"], Native::new(tostring)),
    ("table", &["insert"], Native::new(refuse_view)),
    ("table", &["foreach"], Native::new(read_behind_view)),
    ("string", &["match", "gmatch", "gfind", "gsub"], Native::new(refuse_deep_pattern)),
    ("string", &["find"], Native::new(find)),
    // Each coroutine counts its own instructions, so many short ones would never reach the hook.
    ("coroutine", &["create", "wrap"], Native::new(tick)),
];

pub fn install(stack: &mut Stack<'_>, globals: Slot) {
    let keep = |stack: &mut Stack<'_>, name, key| {
        stack.field(globals, name);
        stack.keep_as(key);
    };
    keep(stack, "next", kept::STANDARD_NEXT);
    keep(stack, "tostring", kept::TOSTRING);
    stack.put_natives(globals, REPLACED);
    for &(library, names, native) in GUARDED {
        if library.is_empty() {
            stack.push(Item::CopyOf(globals));
        } else {
            stack.field(globals, library);
        }
        let library = stack.top();
        for &name in names {
            stack.field(library, name);
            stack.guard(native);
            stack.pop_into(library, name);
        }
        stack.pop();
    }
    keep(stack, "next", kept::GUARDED_NEXT);
}

fn read_behind_view(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if sandbox::look_behind(stack, 1).is_some() {
        stack.replace(1);
    }
    Ok(Exit::Original)
}

fn refuse_view(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    match sandbox::look_behind(stack, 1) {
        Some(_) => Err(stack.raise(sandbox::READ_ONLY)),
        None => Ok(Exit::Original),
    }
}

fn pairs(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let table = stack.table_argument(1)?;
    let is_view = sandbox::look_behind(stack, table).is_some();
    stack.push(if is_view { kept::GUARDED_NEXT } else { kept::STANDARD_NEXT });
    stack.push(Item::CopyOf(table));
    stack.push(Item::Nil);
    Ok(Exit::Return(3))
}

/// As in Redis, an error from `redis.call` is caught as its text, not as a table.
fn pcall(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    stack.require(stack.top() > 0, 1, "value expected")?;
    stack.push(true);
    stack.insert(1);
    if stack.call(host, 2, None).is_ok() {
        return Ok(Exit::Return(stack.top()));
    }
    let has_text = stack.get(2) == Value::Table
        && matches!(stack.field(2, kept::ERR), Value::String(_) | Value::Number(_));
    stack.push(false);
    stack.push(Item::CopyOf(if has_text { 3 } else { 2 }));
    Ok(Exit::Return(2))
}

/// A handler for the hook's error would run with hooks off, where nothing could stop it.
fn xpcall(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    const UNLESS_STOPPED: Native = Native::new(|stack, host| {
        if !host.is_stopped() {
            stack.push(Item::Upvalue);
            stack.insert(1);
            stack.call(host, 1, None)?;
        }
        stack.truncate(1);
        if stack.top() == 0 { stack.give(Item::Nil) } else { Ok(Exit::Return(1)) }
    });
    if stack.get(2) == Value::Function {
        stack.push(Item::Closure(UNLESS_STOPPED, 2));
        stack.replace(2);
    }
    Ok(Exit::Original)
}

/// The standard one overflows on a range wider than an `int`.
fn unpack(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if stack.top() <= 1 {
        return Ok(Exit::Original);
    }
    let table = stack.table_argument(1)?;
    let first = stack.optional_integer(2, 1)? as i32;
    let last = stack.optional_integer(3, stack.length(table) as i64)? as i32;
    let count = (i64::from(last) - i64::from(first) + 1).max(0) as usize;
    if !stack.reserve(count) {
        return Err(stack.fail("too many results to unpack"));
    }
    for index in first..=last {
        stack.element(table, index);
    }
    Ok(Exit::Return(count))
}

fn loadstring(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let source = stack.string_argument(1)?;
    let name = chunk_name(stack, source)?;
    let compiled = stack.compile(source, name);
    function_or_message(stack, compiled)
}

/// Reads the whole source first, so that no script runs in the middle of the parser's work.
fn load(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let name = chunk_name(stack, b"=(load)")?;
    if stack.get(1) != Value::Function {
        return Err(stack.wrong_type(1, "function"));
    }
    let compiled = read_source(stack, host).and_then(|source| stack.compile(&source, name));
    function_or_message(stack, compiled)
}

fn read_source(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome<Vec<u8>> {
    let mut source = Vec::new();
    loop {
        tick(stack, host)?;
        stack.require_fit(&source)?;
        let piece = stack.push(Item::CopyOf(1));
        stack.call(host, piece, None)?;
        let is_end = stack.get(piece).is_nil() || stack.get(piece) == Value::String(b"");
        match stack.text(piece) {
            Some(text) => source.extend_from_slice(text),
            None if is_end => {}
            None => return Err(stack.fail("reader function must return a string")),
        }
        stack.truncate(piece - 1);
        if is_end {
            return Ok(source);
        }
    }
}

fn chunk_name<'f>(stack: &mut Stack<'f>, default: &'f [u8]) -> Outcome<&'f [u8]> {
    if stack.get(2).is_nil() { Ok(default) } else { stack.string_argument(2) }
}

fn function_or_message(stack: &mut Stack<'_>, compiled: Outcome<()>) -> Outcome {
    let Err(Raised) = compiled else { return Ok(Exit::Return(1)) };
    let message = stack.push(Item::Nil) - 1;
    stack.insert(message);
    Ok(Exit::Return(2))
}

fn refuse_deep_pattern(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if let Value::String(pattern) = stack.get(2)
        && pattern.len() > MAX_PATTERN_DEPTH
        && pattern.iter().filter(|byte| RECURSIVE_PATTERN_BYTES.contains(byte)).count()
            > MAX_PATTERN_DEPTH
    {
        return Err(stack.fail("pattern too complex"));
    }
    Ok(Exit::Original)
}

fn find(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let is_plain = stack.get(4).is_true();
    if is_plain { Ok(Exit::Original) } else { refuse_deep_pattern(stack, host) }
}

/// Scripts mostly convert integers, which need no `strtod`.
fn tonumber(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if stack.top() == 1
        && let Value::String(text) = stack.get(1)
        && let Some(integer) = parse_int(text)
    {
        return stack.give(integer as f64);
    }
    Ok(Exit::Original)
}

/// Nor do they need `sprintf`, whose `%.14g` prints up to 14 digits in full.
fn tostring(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    if let Value::Number(number) = stack.get(1)
        && (1.0..1e14).contains(&number.abs())
        && let Some(integer) = exact_integer(number)
    {
        return stack.give(itoa::Buffer::new().format(integer));
    }
    Ok(Exit::Original)
}
