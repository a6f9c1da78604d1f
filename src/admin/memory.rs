//! MEMORY, and the account of memory that INFO shares with it.

use std::sync::atomic::Ordering::Relaxed;

use super::write_map;
use crate::commands::prelude::*;
use crate::commands::stats::Resident;
use crate::keyspace::Totals;

pub const COMMANDS: &[Command] =
    &[Command::container("memory", SUBCOMMANDS).doc("4.0.0", "", "Shows where the memory goes.")];

const REPORT: &[&str] = &[tip::VARIES, tip::ALL_SHARDS, tip::MERGED_SPECIALLY];

const SUBCOMMANDS: &[Command] = &[
    Command::new("usage", AtLeast(3), &[ReadOnly], usage).keys(&[KeySpec::at(2, &[RO])]).doc(
        "4.0.0",
        "key [SAMPLES count]",
        "Tells the bytes that a key and its value take. They are counted, so no sample is needed.",
    ),
    Command::new("stats", Exactly(2), &[], stats).reach(Reach::Everything).tips(REPORT).doc(
        "4.0.0",
        "",
        "Breaks the server's memory down.",
    ),
    Command::new("doctor", Exactly(2), &[], doctor).reach(Reach::Everything).tips(REPORT).doc(
        "4.0.0",
        "",
        "Points out memory that holds no data.",
    ),
    Command::new("malloc-stats", Exactly(2), &[], malloc_stats).tips(REPORT).doc(
        "4.0.0",
        "",
        "Gives the allocator's own statistics.",
    ),
    Command::new("purge", Exactly(2), &[], purge).tips(&[tip::ALL_SHARDS, tip::ALL_SUCCEED]).doc(
        "4.0.0",
        "",
        "Has the allocator give free pages back to the system.",
    ),
    Command::help("4.0.0"),
];

/// Bytes, as the server counts them and as the kernel does.
pub struct Account {
    pub startup: usize,
    pub clients: usize,
    pub indexes: usize,
    /// Keys and values.
    pub dataset: usize,
    pub resident: Resident,
    /// By number.
    pub databases: Vec<Totals>,
}

impl Account {
    pub fn take(cx: &mut Context<'_>) -> Self {
        let databases: Vec<_> = (0..cx.settings.databases).map(|db| cx.db.totals(db)).collect();
        Self {
            startup: cx.server.stats.startup_bytes.load(Relaxed),
            clients: cx.server.clients.all().iter().map(|card| card.memory()).sum(),
            indexes: databases.iter().map(|db| db.index_bytes).sum(),
            dataset: databases.iter().map(|db| db.heap_bytes - db.index_bytes).sum(),
            resident: Resident::read(),
            databases,
        }
    }

    pub fn overhead(&self) -> usize {
        self.startup + self.clients + self.indexes
    }

    pub fn used(&self) -> usize {
        self.overhead() + self.dataset
    }

    /// The kernel's mark, since keeping one of our own would cost every write.
    pub fn peak(&self) -> usize {
        self.resident.peak.max(self.used())
    }

    pub fn peak_percentage(&self) -> f64 {
        100.0 * ratio(self.used(), self.peak())
    }

    pub fn dataset_percentage(&self) -> f64 {
        100.0 * ratio(self.dataset, self.used() - self.startup)
    }

    pub fn fragmentation(&self) -> f64 {
        ratio(self.resident.now, self.used())
    }

    pub fn fragmentation_bytes(&self) -> i64 {
        self.resident.now as i64 - self.used() as i64
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// As in `927.20K`.
pub fn for_people(bytes: usize) -> String {
    let power = (bytes.checked_ilog(1024).unwrap_or(0) as usize).min(5);
    let scaled = bytes as f64 / (1_u64 << (10 * power)) as f64;
    format!("{scaled:.*}{}", if power == 0 { 0 } else { 2 }, ["B", "K", "M", "G", "T", "P"][power])
}

/// `MEMORY USAGE key [SAMPLES count]`
fn usage(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    while !args.is_done() {
        if !args.flag("samples") || args.int()? < 0 {
            return Err(Error::SYNTAX);
        }
    }
    match cx.db.look_up_stored(key).heap_bytes() {
        Some(bytes) => cx.reply.count(bytes),
        None => cx.reply.null(),
    }
    Ok(())
}

/// `MEMORY STATS`
fn stats(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let account = Account::take(cx);
    let keys: usize = account.databases.iter().map(|db| db.keys).sum();
    write_map(cx.reply, |map| {
        map.entry("peak.allocated").count(account.peak());
        map.entry("total.allocated").count(account.used());
        map.entry("startup.allocated").count(account.startup);
        map.entry("replication.backlog").count(0);
        map.entry("clients.slaves").count(0);
        map.entry("clients.normal").count(account.clients);
        map.entry("cluster.links").count(0);
        map.entry("aof.buffer").count(0);
        for (number, db) in account.databases.iter().enumerate().filter(|(_, db)| db.keys > 0) {
            write_map(map.entry(format!("db.{number}")), |tables| {
                tables.entry("overhead.hashtable.main").count(db.index_bytes);
                // A deadline lies in its key's record.
                tables.entry("overhead.hashtable.expires").count(0);
            });
        }
        map.entry("overhead.db.hashtable.lut").count(account.indexes);
        map.entry("overhead.total").count(account.overhead());
        map.entry("keys.count").count(keys);
        let per_key = (account.used() - account.startup).checked_div(keys);
        map.entry("keys.bytes-per-key").count(per_key.unwrap_or(0));
        map.entry("dataset.bytes").count(account.dataset);
        map.entry("dataset.percentage").double(account.dataset_percentage());
        map.entry("peak.percentage").double(account.peak_percentage());
        map.entry("fragmentation").double(account.fragmentation());
        map.entry("fragmentation.bytes").int(account.fragmentation_bytes());
    });
    Ok(())
}

/// `MEMORY DOCTOR`
fn doctor(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    const WORTH_TELLING: usize = 64 << 20;
    let account = Account::take(cx);
    let (used, resident) = (account.used(), account.resident.now);
    let mut text = format!("{} in use, {} resident.\n", for_people(used), for_people(resident));
    for (bytes, finding) in [
        (resident.saturating_sub(used), "is resident but unused, as after deleting many keys"),
        (account.peak().saturating_sub(resident.max(used)), "more was resident at the peak"),
        (account.clients, "is in client buffers: see tot-mem in CLIENT LIST"),
    ] {
        if bytes > WORTH_TELLING.max(used / 3) {
            text += &format!("{} {finding}.\n", for_people(bytes));
        }
    }
    cx.reply.verbatim(b"txt", text);
    Ok(())
}

/// `MEMORY MALLOC-STATS`
fn malloc_stats(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let stats =
        mimalloc::stats_json().ok_or(Error::fixed("ERR the allocator has no statistics"))?;
    cx.reply.verbatim(b"txt", stats.as_str());
    Ok(())
}

/// `MEMORY PURGE`
fn purge(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    mimalloc::collect(true);
    cx.reply.ok();
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_read_as_redis_writes_them() {
        let sizes = [0, 1023, 949_448, 25_273_536_512].map(super::for_people);
        assert_eq!(sizes, ["0B", "1023B", "927.20K", "23.54G"]);
    }
}
