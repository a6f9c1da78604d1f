//! COMMAND: the command table, as clients see it.

mod describe;
mod docs;
mod keys;
mod syntax;

use super::write_map;
use crate::commands::prelude::*;
use crate::commands::{CommandTable, Handler};
use crate::resp::{Keyword, glob};

pub const COMMANDS: &[Command] = &[row("command", AtLeast(1), info)
    .subcommands(SUBCOMMANDS)
    .tips(&[tip::UNORDERED])
    .doc("2.8.13", "", "Describes every command.")];

const SUBCOMMANDS: &[Command] = &[
    row("count", Exactly(2), count).doc("2.8.13", "", "Counts the commands."),
    row("list", AtLeast(2), list).tips(&[tip::UNORDERED]).doc(
        "7.0.0",
        "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
        "Names the commands and subcommands.",
    ),
    row("info", AtLeast(2), info).tips(&[tip::UNORDERED]).doc(
        "2.8.13",
        "[command-name [command-name ...]]",
        "Gives the arity, flags and key positions of commands.",
    ),
    row("docs", AtLeast(2), documents).tips(&[tip::UNORDERED]).doc(
        "7.0.0",
        "[command-name [command-name ...]]",
        "Gives the purpose and arguments of commands.",
    ),
    row("getkeys", AtLeast(3), keys::getkeys).doc(
        "2.8.13",
        "command [arg [arg ...]]",
        "Picks the keys out of a request.",
    ),
    row("getkeysandflags", AtLeast(3), keys::getkeysandflags).doc(
        "7.0.0",
        "command [arg [arg ...]]",
        "Picks the keys out of a request, with what it does to each.",
    ),
    Command::help("5.0.0").acl(&[Category::Connection]),
];

const fn row(name: &'static str, arity: crate::commands::Arity, handler: Handler) -> Command {
    Command::new(name, arity, &[Loading, Stale], handler).acl(&[Category::Connection])
}

/// Finds `name` or `container|name`, in any case.
pub(super) fn by_full_name(table: &CommandTable, name: &[u8]) -> Option<&'static Command> {
    let command = table.named(name.split(|&byte| byte == b'|').next()?)?;
    let mut candidates = std::iter::once(command).chain(command.subcommands);
    candidates.find(|row| row.name.as_bytes().eq_ignore_ascii_case(name))
}

fn top_level(table: &CommandTable) -> impl Iterator<Item = &'static Command> {
    table.all().iter().copied().filter(|command| command.name_words == 1)
}

/// The commands named in `args`, or all of them if there are no names.
fn asked_for(table: &CommandTable, args: &mut Args<'_>) -> Vec<Option<&'static Command>> {
    if args.is_done() {
        top_level(table).map(Some).collect()
    } else {
        args.map(|name| by_full_name(table, name)).collect()
    }
}

/// `COMMAND COUNT`
fn count(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.count(top_level(&cx.server.commands).count());
    Ok(())
}

/// `COMMAND`, and `COMMAND INFO [command-name ...]`
fn info(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let commands = asked_for(&cx.server.commands, args);
    cx.reply.array(commands.len());
    for command in commands {
        match command {
            Some(command) => describe::write(cx.reply, command),
            None => cx.reply.null(),
        }
    }
    Ok(())
}

/// `COMMAND DOCS [command-name ...]`
fn documents(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    write_map(cx.reply, |map| {
        for command in asked_for(&cx.server.commands, args).into_iter().flatten() {
            docs::write(map.entry(command.name), command);
        }
    });
    Ok(())
}

/// `COMMAND LIST [FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]`
fn list(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let mut commands = cx.server.commands.all().to_vec();
    if args.len() == 3 && args.flag("filterby") {
        let (filter, term) = (Keyword::new(args.bytes()?), args.bytes()?);
        match filter.lower() {
            b"module" => commands.clear(),
            b"aclcat" => commands.retain(|command| {
                describe::categories(command).any(|name| name.as_bytes().eq_ignore_ascii_case(term))
            }),
            b"pattern" => {
                commands.retain(|it| glob::matches_ignoring_case(term, it.name.as_bytes()))
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    args.finish()?;
    cx.reply.bulks(commands.iter().map(|command| command.name));
    Ok(())
}

/// Writes a set of simple strings.
fn write_names(reply: &mut Replies, names: impl Iterator<Item = impl AsRef<[u8]>>) {
    let open = reply.open();
    let count = names.map(|name| reply.status(name)).count();
    reply.close_set(open, count);
}

/// The names whose condition holds.
fn those_true<const N: usize>(
    rows: [(&'static str, bool); N],
) -> impl Iterator<Item = &'static str> {
    rows.into_iter().filter_map(|(name, holds)| holds.then_some(name))
}
