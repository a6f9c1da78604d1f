//! The sections of INFO that count what the server has done.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Report;
use crate::commands::Context;
use crate::commands::stats::{CommandStats, Counter, Traffic, Usage};
use crate::hub::{Hub, Topic};
use crate::keyspace::Millis;

/// What the counters were at earlier INFOs. Rates are taken from these, so that an idle server
/// need not wake to sample itself.
pub struct Readings {
    older: Usage,
    newer: Usage,
}

impl Readings {
    const WINDOW: Millis = 1000;

    /// The latest reading that is at least a window old, or else the oldest.
    fn baseline(&mut self, now: Usage) -> Usage {
        if now.at - self.newer.at >= Self::WINDOW {
            self.older = std::mem::replace(&mut self.newer, now);
        }
        self.older
    }
}

fn rates(cx: &mut Context<'_>, now: Usage, report: &mut Report) {
    let zeroed =
        Usage { at: now.at - cx.server.stats.age().as_millis() as Millis, ..Usage::default() };
    let hub = cx.hub();
    let mut readings = hub.detach().unwrap_or(Box::new(Readings { older: zeroed, newer: zeroed }));
    let then = readings.baseline(now);
    hub.attach(readings);
    let seconds = (now.at - then.at).max(Readings::WINDOW) as f64 / 1000.0;
    let rate = |read: fn(Usage) -> u64| read(now).saturating_sub(read(then)) as f64 / seconds;
    report.field("instantaneous_ops_per_sec", rate(|it| it.commands) as u64);
    report
        .field("instantaneous_input_kbps", format_args!("{:.2}", rate(|it| it.bytes_in) / 1024.0));
    report.field(
        "instantaneous_output_kbps",
        format_args!("{:.2}", rate(|it| it.bytes_out) / 1024.0),
    );
}

pub fn stats(cx: &mut Context<'_>, report: &mut Report) {
    let (stats, keys) = (&cx.server.stats, cx.db.counters());
    let usage = stats.usage(cx.db.now);
    report.field("total_commands_processed", usage.commands);
    rates(cx, usage, report);
    for (name, what) in [
        ("total_connections_received", Traffic::ConnectionsReceived),
        ("rejected_connections", Traffic::ConnectionsRejected),
        ("total_net_input_bytes", Traffic::BytesIn),
        ("total_net_output_bytes", Traffic::BytesOut),
        ("total_reads_processed", Traffic::Reads),
        ("total_writes_processed", Traffic::Writes),
        ("client_query_buffer_limit_disconnections", Traffic::QueryLimitDisconnections),
        ("client_output_buffer_limit_disconnections", Traffic::OutputLimitDisconnections),
        ("eventloop_cycles", Traffic::Turns),
    ] {
        report.field(name, stats.traffic(what));
    }
    report.field("expired_keys", keys.expired);
    report.field("expired_subkeys", keys.expired_fields);
    report.field("expired_subkeys_active", keys.fields_swept);
    report.field("keyspace_hits", keys.hits);
    report.field("keyspace_misses", keys.misses);
    report.field("total_error_replies", stats.sum(|core| core.error_replies.get()));
    let slow = cx.server.timings.slow_log.lock();
    let milliseconds = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1000.0);
    report.field("slowlog_commands_count", slow.count);
    report.field("slowlog_commands_time_ms_max", milliseconds(slow.longest));
    report.field("slowlog_commands_time_ms_sum", milliseconds(slow.total));
    listeners(cx.hub(), report);
    report.field("evicted_scripts", cx.server.scripts.evicted.get());
    report.zeros(&["evicted_keys", "evicted_clients", "latest_fork_usec", "total_forks"]);
    report.zeros(&["sync_full", "sync_partial_ok", "sync_partial_err"]);
    report.zeros(&["total_net_repl_input_bytes", "total_net_repl_output_bytes"]);
    report.zeros(&["acl_access_denied_cmd", "acl_access_denied_key", "acl_access_denied_channel"]);
}

fn listeners(Hub { channels, tracking, .. }: &Hub, report: &mut Report) {
    report.field("pubsub_channels", channels.names(Topic::Channel).len());
    report.field("pubsub_patterns", channels.names(Topic::Pattern).len());
    report.field("pubsubshard_channels", channels.names(Topic::ShardChannel).len());
    report.field("tracking_total_keys", tracking.count_keys());
    report.field("tracking_total_items", tracking.count_readings());
    report.field("tracking_total_prefixes", tracking.count_prefixes());
}

pub fn threads(cx: &mut Context<'_>, report: &mut Report) {
    let mut clients = vec![0; cx.server.shard_count];
    cx.server.clients.all().iter().for_each(|card| clients[card.core.load(Relaxed)] += 1);
    for (number, (core, clients)) in cx.server.stats.cores.iter().zip(clients).enumerate() {
        let [reads, writes] = [Traffic::Reads, Traffic::Writes].map(|what| core.traffic(what));
        let figures = format_args!("clients={clients},reads={reads},writes={writes}");
        report.field(format_args!("io_thread_{number}"), figures);
    }
}

pub fn cpu(cx: &mut Context<'_>, report: &mut Report) {
    let usage = cx.server.stats.usage(cx.db.now);
    for (name, time) in [
        ("used_cpu_sys", usage.system_cpu),
        ("used_cpu_user", usage.user_cpu),
        ("used_cpu_sys_children", Duration::ZERO),
        ("used_cpu_user_children", Duration::ZERO),
    ] {
        report.field(name, format_args!("{:.6}", time.as_secs_f64()));
    }
}

pub fn hot_keys(cx: &mut Context<'_>, report: &mut Report) {
    cx.server.timings.hot_keys.with_session(cx.server, cx.db.now, |session| {
        if let Some(session) = session {
            report.field("hotkeys-tracking-active", u8::from(session.end.is_none()));
        }
    });
}

pub fn commands(cx: &mut Context<'_>, report: &mut Report) {
    for command in cx.server.commands.all() {
        let sum = |counter: fn(&CommandStats) -> &Counter| {
            cx.server.stats.sum(|core| counter(&core.commands[command.number]).get())
        };
        let (calls, nanoseconds) = (sum(|it| &it.calls), sum(|it| &it.nanoseconds));
        let (rejected, failed) = (sum(|it| &it.rejected), sum(|it| &it.failed));
        if calls + rejected + failed > 0 {
            let each = nanoseconds.checked_div(calls).unwrap_or(0) as f64 / 1000.0;
            let figures = format_args!(
                "calls={calls},usec={},usec_per_call={each:.2},rejected_calls={rejected},failed_calls={failed}",
                nanoseconds / 1000
            );
            report.field(format_args!("cmdstat_{}", command.name), figures);
        }
    }
}

pub fn errors(cx: &mut Context<'_>, report: &mut Report) {
    let mut counts = BTreeMap::<String, u64>::new();
    for core in &cx.server.stats.cores {
        for (code, count) in core.errors_by_code.lock().iter() {
            // A script's own error code must not be able to break the report's lines.
            let code = String::from_utf8_lossy(code).replace(['#', ':', '\r', '\n'], "_");
            *counts.entry(code).or_default() += count;
        }
    }
    for (code, count) in counts {
        report.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

pub fn latencies(cx: &mut Context<'_>, report: &mut Report) {
    let percentiles = &cx.settings.latency_tracking_info_percentiles;
    if !cx.settings.latency_tracking || percentiles.is_empty() {
        return;
    }
    for command in cx.server.commands.all() {
        let Some(times) = cx.server.stats.running_times(command.number) else { continue };
        let figure = |&at| format!("p{at}={:.3}", times.value_at_percentile(at) as f64 / 1000.0);
        let figures: Vec<_> = percentiles.iter().map(figure).collect();
        report.field(format_args!("latency_percentiles_usec_{}", command.name), figures.join(","));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_span_at_least_a_window_however_often_they_are_read() {
        let at = |at| Usage { at, ..Usage::default() };
        let mut readings = Readings { older: at(0), newer: at(0) };
        let baselines =
            [500, 1000, 1001, 1999, 2000, 60_000].map(|now| readings.baseline(at(now)).at);
        assert_eq!(baselines, [0, 0, 0, 0, 1000, 2000]);
    }
}
