//! LATENCY: the spikes that the monitor has seen, and each command's histogram.

use super::command::by_full_name;
use super::{OPERATOR, write_map};
use crate::commands::prelude::*;
use crate::commands::timing::Series;
use crate::commands::{Arity, Handler};

pub const COMMANDS: &[Command] =
    &[Command::container("latency", SUBCOMMANDS).doc("2.8.13", "", "Shows how long things take.")];

const SUBCOMMANDS: &[Command] = &[
    row("latest", Exactly(2), latest).doc(
        "2.8.13",
        "",
        "Gives each event's latest and worst spike.",
    ),
    row("history", Exactly(3), history).doc("2.8.13", "event", "Gives an event's recent spikes."),
    row("graph", Exactly(3), graph).doc("2.8.13", "event", "Draws an event's recent spikes."),
    row("doctor", Exactly(2), doctor).doc("2.8.13", "", "Sums the spikes up in words."),
    row("reset", AtLeast(2), reset).tips(&[tip::ALL_NODES, tip::SUMMED]).doc(
        "2.8.13",
        "[event [event ...]]",
        "Forgets the spikes of these events, or of all.",
    ),
    row("histogram", AtLeast(2), histogram).doc(
        "7.0.0",
        "[command [command ...]]",
        "Counts commands' calls that took up to each power of two of microseconds.",
    ),
    Command::help("2.8.13"),
];

/// Holding everything puts these after the earlier commands of their pipeline, on any shard.
const fn row(name: &'static str, arity: Arity, handler: Handler) -> Command {
    Command::new(name, arity, OPERATOR, handler).reach(Reach::Everything).tips(&[
        tip::VARIES,
        tip::ALL_NODES,
        tip::MERGED_SPECIALLY,
    ])
}

/// `LATENCY LATEST`
fn latest(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let events = cx.server.timings.spikes.by_event();
    cx.reply.array(events.len());
    for (event, series) in events.iter() {
        let last = series.spikes[series.spikes.len() - 1];
        cx.reply.array(4);
        cx.reply.bulk(event);
        cx.reply.int(last.unix_seconds);
        cx.reply.int(last.milliseconds);
        cx.reply.int(series.worst_milliseconds);
    }
    Ok(())
}

/// `LATENCY HISTORY event`
fn history(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let events = cx.server.timings.spikes.by_event();
    let series = events.get(&*String::from_utf8_lossy(args.bytes()?));
    cx.reply.array(series.map_or(0, |series| series.spikes.len()));
    for spike in series.iter().flat_map(|series| &series.spikes) {
        cx.reply.array(2);
        cx.reply.int(spike.unix_seconds);
        cx.reply.int(spike.milliseconds);
    }
    Ok(())
}

/// `LATENCY GRAPH event`
fn graph(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    const WIDTH: i64 = 50;
    let (event, events) = (args.bytes()?, cx.server.timings.spikes.by_event());
    let (event, series) = events
        .get_key_value(&*String::from_utf8_lossy(event))
        .ok_or_else(|| Error::quoting("ERR No samples available for event '", event, "'"))?;
    let (low, high) = extremes(series);
    let worst = series.worst_milliseconds;
    let mut text = format!("{event} - high {high} ms, low {low} ms (all time high {worst} ms)\n");
    for spike in &series.spikes {
        let age = cx.db.now / 1000 - spike.unix_seconds;
        let bar = "#".repeat((spike.milliseconds * WIDTH / high).max(1) as usize);
        text += &format!("{age:>7} s ago {:>6} ms {bar}\n", spike.milliseconds);
    }
    cx.reply.verbatim(b"txt", text);
    Ok(())
}

fn extremes(series: &Series) -> (i64, i64) {
    let durations = series.spikes.iter().map(|spike| spike.milliseconds);
    (durations.clone().min().unwrap_or_default(), durations.max().unwrap_or_default())
}

/// `LATENCY DOCTOR`
fn doctor(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let events = cx.server.timings.spikes.by_event();
    let summary = |(event, series): (_, &Series)| {
        let (count, (low, high)) = (series.spikes.len(), extremes(series));
        let worst = series.worst_milliseconds;
        format!(
            "{event}: {count} recent spikes of {low} to {high} ms; the worst ever took {worst} ms.\n"
        )
    };
    let advice = match cx.settings.latency_monitor_threshold {
        _ if !events.is_empty() => "SLOWLOG GET shows which commands were slow.\n".into(),
        0 => {
            "The monitor is off. Start it with CONFIG SET latency-monitor-threshold <ms>.\n".into()
        }
        threshold => format!("Nothing has taken {threshold} ms or more.\n"),
    };
    cx.reply.verbatim(b"txt", events.iter().map(summary).chain([advice]).collect::<String>());
    Ok(())
}

/// `LATENCY RESET [event ...]`
fn reset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let mut events = cx.server.timings.spikes.by_event();
    let before = events.len();
    events.retain(|event, _| !args.is_done() && args.clone().all(|it| it != event.as_bytes()));
    cx.reply.count(before - events.len());
    Ok(())
}

/// `LATENCY HISTOGRAM [command ...]`
fn histogram(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let table = &cx.server.commands;
    let mut is_asked = vec![args.is_done(); table.all().len()];
    for command in args.filter_map(|name| by_full_name(table, name)) {
        is_asked[command.number] = true;
        command.subcommands.iter().for_each(|subcommand| is_asked[subcommand.number] = true);
    }
    write_map(cx.reply, |commands| {
        for command in table.all().iter().filter(|command| is_asked[command.number]) {
            if let Some(times) = cx.server.stats.running_times(command.number) {
                write_histogram(commands.entry(command.name), &times);
            }
        }
    });
    Ok(())
}

fn write_histogram(reply: &mut Replies, times: &hdrhistogram::Histogram<u64>) {
    let buckets: Vec<_> = times
        .iter_log(1024, 2.0)
        .filter(|bucket| bucket.count_since_last_iteration() > 0)
        .collect();
    write_map(reply, |map| {
        map.entry("calls").int(times.len() as i64);
        let (reply, mut calls) = (map.entry("histogram_usec"), 0);
        reply.map(buckets.len());
        for bucket in &buckets {
            calls += bucket.count_since_last_iteration();
            reply.int(bucket.value_iterated_to() as i64 / 1000);
            reply.int(calls as i64);
        }
    });
}
