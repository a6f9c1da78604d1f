//! INFO. It holds everything, so all its figures are of one moment.

mod activity;
mod state;

use std::fmt::{Display, Write};

pub use activity::Readings;

use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::new("info", AtLeast(1), &[Loading, Stale], info)
    .reach(Reach::Everything)
    .acl(&[Category::Dangerous])
    .tips(&[tip::VARIES, tip::ALL_SHARDS, tip::MERGED_SPECIALLY])
    .doc("1.0.0", "[section [section ...]]", "Reports the server's state and counters.")];

type Section = (&'static str, fn(&mut Context<'_>, &mut Report));

const SECTIONS: &[Section] = &[
    ("Server", state::server),
    ("Clients", state::clients),
    ("Memory", state::memory),
    ("Persistence", state::persistence),
    ("Threads", activity::threads),
    ("Stats", activity::stats),
    ("Replication", state::replication),
    ("CPU", activity::cpu),
    ("Hotkeys", activity::hot_keys),
    ("Modules", |_, _| {}),
    ("Commandstats", activity::commands),
    ("Errorstats", activity::errors),
    ("Latencystats", activity::latencies),
    ("Cluster", |_, report| report.field("cluster_enabled", 0)),
    ("Keyspace", state::keyspace),
];

const ONLY_ON_REQUEST: [&str; 2] = ["Commandstats", "Latencystats"];

#[derive(Default)]
struct Report(String);

impl Report {
    fn field(&mut self, name: impl Display, value: impl Display) {
        write!(self.0, "{name}:{value}\r\n").expect("a string has room");
    }

    /// The fields of a feature that ringer lacks, which dashboards expect to find.
    fn zeros(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.field(name, 0));
    }
}

/// `INFO [section ...]`
fn info(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let asks = |word: &str| args.clone().any(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    let (all, default) = (asks("all") || asks("everything"), args.is_done() || asks("default"));
    let mut report = Report::default();
    for (title, write) in SECTIONS {
        if all || asks(title) || (default && !ONLY_ON_REQUEST.contains(title)) {
            let gap = if report.0.is_empty() { "" } else { "\r\n" };
            report.0.extend([gap, "# ", title, "\r\n"]);
            write(cx, &mut report);
        }
    }
    cx.reply.verbatim(b"txt", report.0);
    Ok(())
}
