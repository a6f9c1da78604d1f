//! Commands that work on keys of any type.

mod databases;
mod deadlines;
mod listing;
mod moving;
mod object;

use super::prelude::*;
use crate::keyspace::ValueType;

pub(super) use databases::parse_database;
pub use object::encoding_of;

pub const FAMILY: Family = Family(
    Group::Generic,
    &[COMMANDS, deadlines::COMMANDS, listing::COMMANDS, moving::COMMANDS, object::COMMANDS],
);
pub const DATABASES: Family = Family(Group::Server, &[databases::COMMANDS]);

const SUMMED: &[&str] = &[tip::SPLIT_BY_KEY, tip::SUMMED];

const COMMANDS: &[Command] =
    &[
        Command::new("del", AtLeast(2), &[Write, Brief], del)
            .keys(&[KeySpec::rest(1, &[RM, Delete])])
            .split(Fold::Sum)
            .tips(SUMMED)
            .doc("1.0.0", "key [key ...]", "Removes keys. Big values are freed in the background."),
        Command::new("unlink", AtLeast(2), &[Write, Fast], del)
            .keys(&[KeySpec::rest(1, &[RM, Delete])])
            .split(Fold::Sum)
            .tips(SUMMED)
            .doc("4.0.0", "key [key ...]", "The same as DEL."),
        Command::new("exists", AtLeast(2), &[ReadOnly, Fast], exists)
            .keys(&[KeySpec::rest(1, &[RO])])
            .split(Fold::Sum)
            .tips(SUMMED)
            .doc("1.0.0", "key [key ...]", "Counts how many of these keys exist."),
        Command::new("touch", AtLeast(2), &[ReadOnly, Fast], touch)
            .keys(&[KeySpec::rest(1, &[RO])])
            .split(Fold::Sum)
            .tips(SUMMED)
            .doc("3.2.1", "key [key ...]", "Marks keys as just used, and counts those that exist."),
        Command::new("type", Exactly(2), &[ReadOnly, Fast], key_type)
            .keys(first_key::MEASURED)
            .doc("1.0.0", "key", "Names the type of a key's value."),
    ];

/// `DEL key [key ...]`
fn del(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(args.filter(|key| cx.db.delete(key)).count());
    Ok(())
}

/// `EXISTS key [key ...]`
fn exists(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(args.filter(|key| cx.db.peek(key).exists()).count());
    Ok(())
}

/// `TOUCH key [key ...]`
fn touch(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    // This is the one command that CLIENT NO-TOUCH leaves alone.
    let touches = std::mem::replace(&mut cx.db.touches, true);
    cx.reply.count(args.filter(|key| cx.db.read(key).exists()).count());
    cx.db.touches = touches;
    Ok(())
}

/// `TYPE key`
fn key_type(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.status(cx.db.peek(args.bytes()?).value_type().map_or("none", ValueType::name));
    Ok(())
}
