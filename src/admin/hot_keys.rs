//! HOTKEYS.

use super::write_map;
use crate::commands::prelude::*;
use crate::commands::stats::Usage;
use crate::commands::timing::{Session, Tally};
use crate::commands::{Arity, Handler};
use crate::resp::{Keyword, parse_int};

pub const COMMANDS: &[Command] = &[Command::container("hotkeys", SUBCOMMANDS).doc(
    "8.6.0",
    "",
    "Finds the keys that take the most time and traffic.",
)];

const SUBCOMMANDS: &[Command] = &[
    row("start", AtLeast(2), start).doc(
        "8.6.0",
        "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio]",
        "Starts a session.",
    ),
    row("stop", Exactly(2), stop).doc("8.6.0", "", "Ends the session, and keeps its results."),
    row("get", Exactly(2), get)
        .tips(&[tip::VARIES, tip::ROUTED_SPECIALLY, tip::MERGED_SPECIALLY])
        .doc("8.6.0", "", "Gives the results of the latest session."),
    row("reset", Exactly(2), reset).doc("8.6.0", "", "Drops the results."),
    Command::help("8.6.1"),
];

const fn row(name: &'static str, arity: Arity, handler: Handler) -> Command {
    Command::new(name, arity, &[Admin, NoScript], handler)
        .reach(Reach::Everything)
        .tips(&[tip::ROUTED_SPECIALLY])
}

/// Lends out the latest session, with the usage of the process so far.
fn with_session(
    cx: &mut Context<'_>,
    act: impl FnOnce(&mut Option<Session>, Usage, &mut Replies) -> Result<()>,
) -> Result<()> {
    let (server, now) = (cx.server, cx.db.now);
    let usage = server.stats.usage(now);
    server.timings.hot_keys.with_session(server, now, |session| act(session, usage, cx.reply))
}

fn running(session: &mut Option<Session>) -> Option<&mut Session> {
    session.as_mut().filter(|session| session.end.is_none())
}

/// `HOTKEYS START METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio]`
fn start(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    with_session(cx, |latest, now, reply| {
        if running(latest).is_some() {
            return Err(Error::fixed("ERR hotkey tracking session already in progress"));
        }
        let mut session = Session { count: 10, sample_ratio: 1, start: now, ..Session::default() };
        parse_metrics(args, &mut session)?;
        parse_options(args, &mut session)?;
        *latest = Some(session);
        reply.ok();
        Ok(())
    })
}

fn parse_metrics(args: &mut Args<'_>, session: &mut Session) -> Result<()> {
    if args.len() < 2 || !args.flag("metrics") {
        return Err(Error::fixed("ERR METRICS parameter is required"));
    }
    let count = up_to(args, 2, "ERR METRICS count must be > 0 and <= 2")?;
    let too_few = Error::fixed("ERR METRICS count does not match number of metric types provided");
    for metric in args.several(count as usize).or(Err(too_few))? {
        let (name, tally) = match Keyword::new(metric).lower() {
            b"cpu" => ("CPU", &mut session.by_nanoseconds),
            b"net" => ("NET", &mut session.by_bytes),
            _ => continue,
        };
        if tally.replace(Tally::default()).is_some() {
            return Err(Error::new(format!("ERR METRICS {name} defined more than once!")));
        }
    }
    if session.by_nanoseconds.is_none() && session.by_bytes.is_none() {
        return Err(Error::fixed("ERR METRICS no valid metrics passed. Supported: CPU|NET"));
    }
    Ok(())
}

fn parse_options(args: &mut Args<'_>, session: &mut Session) -> Result<()> {
    while let Some(word) = args.keyword() {
        match word.lower() {
            b"count" => {
                session.count = up_to(args, 64, "ERR COUNT must be between 1 and 64")? as usize
            }
            b"duration" => {
                let seconds = up_to(args, 1_000_000, "ERR DURATION must be between 1 and 1000000")?;
                session.deadline = Some(session.start.at + seconds * 1000);
            }
            b"sample" => {
                let ratio = up_to(args, i32::MAX.into(), "ERR SAMPLE ratio must be positive")?;
                session.sample_ratio = ratio as u32;
            }
            b"slots" if !args.is_done() => {
                return Err(Error::fixed("ERR SLOTS parameter cannot be used in non-cluster mode"));
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(())
}

/// Takes an integer from 1 to `max`.
fn up_to(args: &mut Args<'_>, max: i64, error: &'static str) -> Result<i64> {
    parse_int(args.bytes()?).filter(|number| (1..=max).contains(number)).ok_or(Error::fixed(error))
}

/// `HOTKEYS STOP`
fn stop(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    with_session(cx, |latest, now, reply| {
        match running(latest) {
            Some(session) => {
                session.end = Some(now);
                reply.ok();
            }
            None => reply.null(),
        }
        Ok(())
    })
}

/// `HOTKEYS RESET`
fn reset(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    with_session(cx, |latest, _, reply| {
        if running(latest).is_some() {
            return Err(Error::fixed(
                "ERR hotkey tracking session in progress, stop tracking first",
            ));
        }
        *latest = None;
        reply.ok();
        Ok(())
    })
}

/// `HOTKEYS GET`
fn get(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    with_session(cx, |latest, now, reply| {
        match latest {
            Some(session) => write_results(reply, session, session.end.unwrap_or(now)),
            None => reply.null(),
        }
        Ok(())
    })
}

fn write_results(reply: &mut Replies, session: &Session, end: Usage) {
    let start = session.start;
    reply.array(1);
    write_map(reply, |map| {
        map.entry("tracking-active").bit(session.end.is_none());
        map.entry("sample-ratio").int(session.sample_ratio.into());
        // One range, of all the slots that a cluster would have.
        map.entry("selected-slots").encoded(b"*1\r\n*2\r\n:0\r\n:16383\r\n");
        map.entry("all-commands-all-slots-us").int(session.nanoseconds as i64 / 1000);
        map.entry("net-bytes-all-commands-all-slots").int(session.bytes as i64);
        map.entry("collection-start-time-unix-ms").int(start.at);
        map.entry("collection-duration-ms").int(end.at - start.at);
        if session.by_nanoseconds.is_some() {
            let user = end.user_cpu.saturating_sub(start.user_cpu);
            let system = end.system_cpu.saturating_sub(start.system_cpu);
            map.entry("total-cpu-time-user-ms").int(user.as_millis() as i64);
            map.entry("total-cpu-time-sys-ms").int(system.as_millis() as i64);
        }
        if session.by_bytes.is_some() {
            let bytes =
                (end.bytes_in + end.bytes_out).saturating_sub(start.bytes_in + start.bytes_out);
            map.entry("total-net-bytes").int(bytes as i64);
        }
        if let Some(tally) = &session.by_nanoseconds {
            write_keys(map.entry("by-cpu-time-us"), &tally.heaviest(session.count), 1000);
        }
        if let Some(tally) = &session.by_bytes {
            write_keys(map.entry("by-net-bytes"), &tally.heaviest(session.count), 1);
        }
    });
}

fn write_keys(reply: &mut Replies, keys: &[(&[u8], u64)], unit: u64) {
    reply.array(2 * keys.len());
    for (key, weight) in keys {
        reply.bulk(key);
        reply.int(weight.div_ceil(unit) as i64);
    }
}
