//! A command's reply as a Lua value. The bytes are our own writer's, so they are well formed.

use super::api::push_error;
use super::kept;
use super::lua::{Item, Slot, Stack};
use crate::resp::{Protocol, parse_double, parse_int};

/// Pushes the reply at the start of `input`, and moves past it.
pub fn push(stack: &mut Stack<'_>, input: &mut &[u8], protocol: Protocol) -> Slot {
    let (kind, line) = take_line(input);
    let length = || parse_int(line).and_then(|length| usize::try_from(length).ok());
    match kind {
        b':' => stack.push(parse_int(line).unwrap_or_default() as f64),
        b'+' => stack.push_record(kept::OK, line),
        b'#' => stack.push(line == b"t"),
        b',' => stack.push_record(kept::DOUBLE, parse_double(line).unwrap_or(f64::NAN)),
        b'(' => stack.push_record(kept::BIG_NUMBER, line),
        b'_' => stack.push(Item::Nil),
        b'-' => {
            let error = push_error(stack, line);
            stack.put(error, kept::IS_COUNTED, true);
            error
        }
        _ => match (kind, length()) {
            (_, None) => stack.push(false),
            (b'$', Some(length)) => stack.push(take_bytes(input, length)),
            (b'=', Some(length)) => push_verbatim(stack, take_bytes(input, length)),
            (_, Some(length)) => push_aggregate(stack, (kind, length), input, protocol),
        },
    }
}

fn push_aggregate(
    stack: &mut Stack<'_>,
    (kind, length): (u8, usize),
    input: &mut &[u8],
    protocol: Protocol,
) -> Slot {
    assert!(stack.reserve(8), "no command's reply is thousands of levels deep");
    if let b'*' | b'>' = kind {
        // RESP3's nulls leave holes, and then `#` depends on how the table grew.
        let array =
            stack.push(Item::Table(if protocol == Protocol::Resp2 { length } else { 0 }, 0));
        for index in 1..=length {
            push(stack, input, protocol);
            stack.set_element(array, index);
        }
        return array;
    }
    let record = stack.push(Item::Table(0, 1));
    let entries = stack.push(Item::Table(0, 0));
    for _ in 0..length {
        push(stack, input, protocol);
        if kind == b'~' {
            stack.push(true);
        } else {
            push(stack, input, protocol);
        }
        if stack.get(entries + 1).is_nil() { stack.truncate(entries) } else { stack.set(entries) }
    }
    if kind == b'|' {
        // Scripts do not see attributes, only the reply that follows them.
        stack.truncate(record - 1);
        return push(stack, input, protocol);
    }
    stack.pop_into(record, if kind == b'~' { kept::SET } else { kept::MAP });
    record
}

fn push_verbatim(stack: &mut Stack<'_>, content: &[u8]) -> Slot {
    let record = stack.push(Item::Table(0, 1));
    let parts = stack.push(Item::Table(0, 0));
    stack.put(parts, "string", &content[4..]);
    stack.put(parts, "format", &content[..3]);
    stack.pop_into(record, kept::VERBATIM_STRING);
    record
}

/// A command that is told to keep silent leaves nothing, which reads as a null.
#[inline]
fn take_line<'a>(input: &mut &'a [u8]) -> (u8, &'a [u8]) {
    let Some(end) = input.iter().position(|&byte| byte == b'\r') else { return (b'_', b"") };
    let line = take_bytes(input, end);
    (line[0], &line[1..])
}

#[inline]
fn take_bytes<'a>(input: &mut &'a [u8], length: usize) -> &'a [u8] {
    let (bytes, rest) = input.split_at(length);
    *input = &rest[2..];
    bytes
}
