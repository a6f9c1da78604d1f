//! BITOP: several bitmaps into one.

use std::mem;

use crate::commands::prelude::*;
use crate::keyspace::Db;
use crate::types::string::{BitOp, Str, StrRef};

pub const COMMANDS: &[Command] = &[Command::new("bitop", AtLeast(4), &[Write, DenyOom], bitop)
    .keys(&[KeySpec::at(2, &[OW, Update]), KeySpec::rest(3, &[RO, Access])])
    .doc(
        "2.6.0",
        "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
        "Combines bitmaps bit by bit, and stores the result.",
    )];

/// `BITOP operation destkey key [key ...]`
fn bitop(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (name, target) = (args.keyword().ok_or(Error::SYNTAX)?, args.bytes()?);
    let op = operation(name.lower(), args.len())?;
    let recycled = take_buffer(&mut cx.db, target, args);
    let sources = cx.db.strings(args.clone())?;
    let sources: Vec<_> = sources.into_iter().map(Option::unwrap_or_default).collect();
    let result = Str::combine(op, &sources, recycled);
    cx.reply.count(result.view().len());
    if result.view().is_empty() {
        cx.db.delete(target);
    } else {
        cx.db.store(target, result, Event::string("set"));
    }
    Ok(())
}

fn operation(name: &[u8], sources: usize) -> Result<BitOp> {
    let op = match name {
        b"and" => BitOp::And,
        b"or" => BitOp::Or,
        b"xor" => BitOp::Xor,
        b"not" => BitOp::Not,
        b"diff" => BitOp::Diff,
        b"diff1" => BitOp::Diff1,
        b"andor" => BitOp::AndOr,
        b"one" => BitOp::One,
        _ => return Err(Error::SYNTAX),
    };
    let need = match (op, sources) {
        (BitOp::Not, 2..) => " must be called with a single source key.",
        (BitOp::Diff | BitOp::Diff1 | BitOp::AndOr, 1) => {
            " must be called with at least two source keys."
        }
        _ => return Ok(op),
    };
    Err(Error::quoting("ERR BITOP ", &name.to_ascii_uppercase(), need))
}

/// Takes a big string out of the target, if it is sure to be replaced without being read.
fn take_buffer(db: &mut Db<'_>, target: &[u8], sources: &Args<'_>) -> Option<Str> {
    let is_free = matches!(db.look_up(target).string(), Ok(Some(StrRef::Shared(_))))
        && sources.clone().all(|key| key != target && db.look_up(key).string().is_ok());
    is_free.then(|| db.look_up(target).into_mut().ok()?.map(mem::take))?
}
