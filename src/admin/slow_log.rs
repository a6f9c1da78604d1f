//! SLOWLOG.

use crate::commands::Handler;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::container("slowlog", SUBCOMMANDS).doc(
    "2.2.12",
    "",
    "Shows the latest commands that ran for too long.",
)];

const SUBCOMMANDS: &[Command] = &[
    row("get", AtLeast(2), get).tips(&[tip::ALL_NODES, tip::VARIES]).doc(
        "2.2.12",
        "[count]",
        "Gives the newest entries: 10 unless told, and all for -1.",
    ),
    row("len", Exactly(2), len).tips(&[tip::ALL_NODES, tip::SUMMED, tip::VARIES]).doc(
        "2.2.12",
        "",
        "Counts the entries.",
    ),
    row("reset", Exactly(2), reset).tips(&[tip::ALL_NODES, tip::ALL_SUCCEED]).doc(
        "2.2.12",
        "",
        "Empties the log.",
    ),
    Command::help("6.2.0"),
];

/// Holding everything puts these after the earlier commands of their pipeline, on any shard.
const fn row(name: &'static str, arity: crate::commands::Arity, handler: Handler) -> Command {
    Command::new(name, arity, &[Admin, Loading, Stale], handler).reach(Reach::Everything)
}

/// `SLOWLOG GET [count]`
fn get(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    const INVALID: Error = Error::fixed("ERR count should be greater than or equal to -1");
    let count = match args.len() {
        0 => 10,
        1 if args.flag("-1") => usize::MAX,
        1 => args.count_or(0, INVALID)?,
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let (log, reply) = (cx.server.timings.slow_log.lock(), &mut *cx.reply);
    reply.array(count.min(log.entries.len()));
    for (id, call) in log.entries.iter().take(count) {
        reply.array(6);
        reply.count(*id);
        reply.int(call.started / 1000);
        reply.int(call.duration.as_micros() as i64);
        reply.bulks(call.arguments.iter());
        reply.bulk(&call.client_address);
        reply.bulk(&call.client_name);
    }
    Ok(())
}

/// `SLOWLOG LEN`
fn len(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.server.timings.slow_log.lock().entries.len());
    Ok(())
}

/// `SLOWLOG RESET`
fn reset(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.server.timings.slow_log.lock().entries.clear();
    cx.reply.ok();
    Ok(())
}
