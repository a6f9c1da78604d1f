//! The sections of INFO that tell what the server is and holds.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use super::Report;
use crate::admin::memory::{Account, for_people};
use crate::client::Status;
use crate::commands::{Context, REDIS_VERSION};
use crate::config::Setting;

/// Tells one run of the server from the next.
static RUN_ID: LazyLock<String> = LazyLock::new(random_id);
static REPLICATION_ID: LazyLock<String> = LazyLock::new(random_id);

fn random_id() -> String {
    (0..40).map(|_| fastrand::digit(16)).collect()
}

fn setting(cx: &Context<'_>, name: &str) -> String {
    Setting::find(name.as_bytes()).map(|(_, it)| it.get(cx.settings)).unwrap_or_default()
}

pub fn server(cx: &mut Context<'_>, report: &mut Report) {
    let (settings, uptime) = (cx.settings, cx.server.started.elapsed().as_secs());
    let system = rustix::system::uname();
    let os = [system.sysname(), system.release(), system.machine()].map(|it| it.to_string_lossy());
    report.field("redis_version", REDIS_VERSION);
    report.field("ringer_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", "standalone");
    report.field("os", os.join(" "));
    report.field("arch_bits", usize::BITS);
    report.field("multiplexing_api", "io_uring");
    report.field("shards", cx.server.shard_count);
    report.field("process_id", std::process::id());
    report.field("process_supervised", "no");
    report.field("run_id", &*RUN_ID);
    report.field("tcp_port", settings.port);
    report.field("server_time_usec", cx.db.now * 1000);
    report.field("uptime_in_seconds", uptime);
    report.field("uptime_in_days", uptime / (24 * 60 * 60));
    report.field("hz", settings.hz);
    report.field("configured_hz", settings.hz);
    report.field("lru_clock", cx.db.now / 1000 % (1 << 24));
    report.field("executable", std::env::current_exe().unwrap_or_default().display());
    report.field("config_file", settings.config_file.clone().unwrap_or_default().display());
    report.field("io_threads_active", u8::from(cx.server.shard_count > 1));
    if settings.port != 0 {
        let addresses: String = settings.bind.iter().map(|it| format!("bind={it},")).collect();
        report.field("listener0", format_args!("name=tcp,{addresses}port={}", settings.port));
    }
    if let Some(path) = &settings.unixsocket {
        report.field("listener1", format_args!("name=unix,bind={}", path.display()));
    }
}

pub fn clients(cx: &mut Context<'_>, report: &mut Report) {
    cx.client().publish();
    let cards = cx.server.clients.all();
    let with = |status| cards.iter().filter(|card| card.status().contains(status)).count();
    let input = cards.iter().map(|card| card.input_bytes.load(Relaxed)).max();
    let output = cards.iter().map(|card| card.output_bytes.load(Relaxed)).max();
    let watching = cards.iter().filter(|card| card.watched_keys.load(Relaxed) > 0).count();
    report.field("connected_clients", cards.len());
    report.field("cluster_connections", 0);
    report.field("maxclients", cx.settings.maxclients);
    report.field("client_recent_max_input_buffer", input.unwrap_or(0));
    report.field("client_recent_max_output_buffer", output.unwrap_or(0));
    report.field("blocked_clients", cx.hub().waiters.len() + cx.hub().postponed.len());
    report.field("tracking_clients", with(Status::TRACKING));
    report.field("pubsub_clients", with(Status::SUBSCRIBED));
    report.field("watching_clients", watching);
    report.field("clients_in_timeout_table", cx.hub().waiters.count_with_deadline());
    report.field("total_watched_keys", cx.db.watched_keys());
    let (blocking_keys, also_for_removal) = cx.hub().waiters.count_keys();
    report.field("total_blocking_keys", blocking_keys);
    report.field("total_blocking_keys_on_nokey", also_for_removal);
}

pub fn memory(cx: &mut Context<'_>, report: &mut Report) {
    let (account, system) = (Account::take(cx), rustix::system::sysinfo());
    let (eval, functions) = (cx.server.scripts.eval.get(), cx.server.scripts.functions.get());
    for (name, bytes) in [
        ("used_memory", account.used()),
        ("used_memory_rss", account.resident.now),
        ("used_memory_peak", account.peak()),
        ("total_system_memory", system.totalram as usize * system.mem_unit as usize),
        ("used_memory_lua", eval.heap_bytes),
        ("used_memory_vm_total", eval.heap_bytes + functions.heap_bytes),
        ("used_memory_scripts", eval.index_bytes + functions.index_bytes),
        ("maxmemory", 0),
    ] {
        report.field(name, bytes);
        report.field(format_args!("{name}_human"), for_people(bytes));
    }
    report.field("used_memory_vm_eval", eval.heap_bytes);
    report.field("used_memory_vm_functions", functions.heap_bytes);
    report.field("used_memory_scripts_eval", eval.index_bytes);
    report.field("used_memory_functions", functions.index_bytes);
    report.field("number_of_cached_scripts", eval.sources);
    report.field("number_of_libraries", functions.sources);
    report.field("number_of_functions", functions.callables);
    report.field("maxmemory_policy", setting(cx, "maxmemory-policy"));
    report.field("used_memory_peak_perc", format_args!("{:.2}%", account.peak_percentage()));
    report.field("used_memory_overhead", account.overhead());
    report.field("used_memory_startup", account.startup);
    report.field("used_memory_dataset", account.dataset);
    report.field("used_memory_dataset_perc", format_args!("{:.2}%", account.dataset_percentage()));
    report.field("mem_fragmentation_ratio", format_args!("{:.2}", account.fragmentation()));
    report.field("mem_fragmentation_bytes", account.fragmentation_bytes());
    report.field("mem_clients_normal", account.clients);
    report.field("mem_allocator", "mimalloc");
    let (pending, freed) = crate::keyspace::background_frees();
    report.field("lazyfree_pending_objects", pending);
    report.field("lazyfreed_objects", freed);
    report.zeros(&["mem_not_counted_for_evict", "mem_aof_buffer", "mem_cluster_links"]);
    report.zeros(&["mem_replication_backlog", "mem_total_replication_buffers"]);
    report.zeros(&["mem_clients_slaves", "active_defrag_running"]);
}

/// As Redis reports before its first save.
pub fn persistence(cx: &mut Context<'_>, report: &mut Report) {
    let started = cx.db.now - cx.server.started.elapsed().as_millis() as i64;
    report.zeros(&["loading", "async_loading"]);
    report.field("rdb_changes_since_last_save", cx.db.counters().changes);
    report.zeros(&["rdb_bgsave_in_progress", "rdb_saves", "rdb_last_load_keys_loaded"]);
    report.field("rdb_last_save_time", started / 1000);
    report.field("rdb_last_bgsave_status", "ok");
    report.field("rdb_last_bgsave_time_sec", -1);
    report.field("rdb_current_bgsave_time_sec", -1);
    report.zeros(&[
        "aof_enabled",
        "aof_rewrite_in_progress",
        "aof_rewrite_scheduled",
        "aof_rewrites",
    ]);
    report.field("aof_last_rewrite_time_sec", -1);
    report.field("aof_current_rewrite_time_sec", -1);
    report.field("aof_last_bgrewrite_status", "ok");
    report.field("aof_last_write_status", "ok");
}

pub fn replication(cx: &mut Context<'_>, report: &mut Report) {
    report.field("role", "master");
    report.field("connected_slaves", 0);
    report.field("master_failover_state", "no-failover");
    report.field("master_replid", &*REPLICATION_ID);
    report.field("master_replid2", "0".repeat(40));
    report.field("master_repl_offset", 0);
    report.field("second_repl_offset", -1);
    report.field("repl_backlog_active", 0);
    report.field("repl_backlog_size", setting(cx, "repl-backlog-size"));
    report.zeros(&["repl_backlog_first_byte_offset", "repl_backlog_histlen"]);
}

pub fn keyspace(cx: &mut Context<'_>, report: &mut Report) {
    for db in 0..cx.settings.databases {
        let totals = cx.db.totals(db);
        if totals.keys > 0 {
            let (keys, expires, ttl) = (totals.keys, totals.keys_with_deadline, totals.average_ttl);
            let hashes = totals.hashes_with_field_deadlines;
            let figures =
                format_args!("keys={keys},expires={expires},avg_ttl={ttl},subexpiry={hashes}");
            report.field(format_args!("db{db}"), figures);
        }
    }
}
