//! Moving an element from one list to another.

use super::{limit, parse_end, pop_event, push_event};
use crate::commands::blocking::deadline_in_seconds;
use crate::commands::prelude::*;
use crate::keyspace::ValueType;
use crate::types::list::{Element, End, List};

const KEYS: &[KeySpec] = &[KeySpec::at(1, &[RW, Access, Delete]), KeySpec::at(2, &[RW, Insert])];

pub const COMMANDS: &[Command] = &[
    Command::new("lmove", Exactly(5), &[Write, DenyOom, Brief], |cx, args| {
        Move::parse(args)?.run(cx)
    })
    .keys(KEYS)
    .doc(
        "6.2.0",
        "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
        "Moves an element from an end of one list to an end of another.",
    ),
    Command::new("rpoplpush", Exactly(3), &[Write, DenyOom, Brief], |cx, args| {
        Move::tail_to_head(args)?.run(cx)
    })
    .keys(KEYS)
    .doc("1.2.0", "source destination", "Moves the tail of one list to the head of another."),
    Command::new("blmove", Exactly(6), &[Write, DenyOom, Blocking], |cx, args| {
        Move::parse(args)?.run_or_wait(cx, args.bytes()?)
    })
    .keys(KEYS)
    .doc(
        "6.2.0",
        "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
        "Moves an element from an end of one list to an end of another, or waits for one.",
    ),
    Command::new("brpoplpush", Exactly(4), &[Write, DenyOom, Blocking], |cx, args| {
        Move::tail_to_head(args)?.run_or_wait(cx, args.bytes()?)
    })
    .keys(KEYS)
    .doc(
        "2.2.0",
        "source destination timeout",
        "Moves the tail of one list to the head of another, or waits for one.",
    ),
];

struct Move<'a> {
    source: &'a [u8],
    destination: &'a [u8],
    from: End,
    to: End,
}

impl<'a> Move<'a> {
    /// `source destination`
    fn tail_to_head(args: &mut Args<'a>) -> Result<Self> {
        let (source, destination) = (args.bytes()?, args.bytes()?);
        Ok(Self { source, destination, from: End::Tail, to: End::Head })
    }

    /// `source destination <LEFT | RIGHT> <LEFT | RIGHT>`
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let keys = Self::tail_to_head(args)?;
        Ok(Self { from: parse_end(args)?, to: parse_end(args)?, ..keys })
    }

    fn run(&self, cx: &mut Context<'_>) -> Result<()> {
        if !self.attempt(cx)? {
            cx.reply.null();
        }
        Ok(())
    }

    fn run_or_wait(&self, cx: &mut Context<'_>, timeout: &[u8]) -> Result<()> {
        let deadline = deadline_in_seconds(timeout, cx.db.now)?;
        if !self.attempt(cx)? && cx.block([self.source], ValueType::List, deadline).is_none() {
            cx.reply.null();
        }
        Ok(())
    }

    /// Moves an element and replies with it, if there is one.
    fn attempt(&self, cx: &mut Context<'_>) -> Result<bool> {
        let Self { source, destination, from, to } = *self;
        let limit = limit(cx.settings);
        let Some(list) = cx.db.get_mut::<List>(source)? else { return Ok(false) };
        let Some(element) = list.peek(from).map(Element::to_vec) else { return Ok(false) };
        if source == destination {
            list.discard(from, 1, limit);
            list.push(to, [&element[..]], limit);
        } else {
            // The push comes first, as it is the half that can fail.
            cx.db.get_or_create::<List>(destination)?.push(to, [&element[..]], limit);
            if let Some(list) = cx.db.get_mut::<List>(source)? {
                list.discard(from, 1, limit);
            }
        }
        cx.db.changed(destination, push_event(to));
        // The two halves count as one change.
        cx.db.changed_many(source, pop_event(from), 0);
        cx.reply.bulk(element);
        Ok(true)
    }
}
