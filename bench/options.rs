//! The command line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};

use crate::process::Server;
use crate::suites::Suite;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Ringer,
    Redis,
    Valkey,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// Measures ringer, Redis and Valkey side by side, on loopback.
///
/// Tables go to standard output and progress to standard error.
#[derive(Parser)]
#[command(name = "bench")]
pub struct Options {
    /// Suites to run [default: all]
    #[arg(long, value_delimiter = ',')]
    suites: Vec<String>,
    /// Rows to run: `GET/16` is one row, `GET` is that row at every depth [default: all]
    #[arg(long, value_delimiter = ',')]
    rows: Vec<String>,
    /// Name the chosen suites and rows, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Servers to measure
    #[arg(long, value_delimiter = ',', default_value = "ringer,redis,valkey")]
    pub servers: Vec<Kind>,
    /// Measurements of each server in each row
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Length of one measurement
    #[arg(long, default_value = "0.6", value_parser = parse_seconds)]
    pub seconds: Duration,
    /// Length of one measurement by redis-benchmark
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u32).range(1..))]
    pub requests: u32,
    /// Connections that send requests
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u16).range(1..=10_000))]
    pub clients: u16,
    /// Decides the data and the keys asked for
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// ringer's shard count [default: one for each CPU that the suite gives it]
    #[arg(long)]
    shards: Option<u16>,
    /// Path of ringer
    #[arg(long, env = "RINGER", default_value = env!("CARGO_BIN_EXE_ringer"))]
    ringer: PathBuf,
    /// Path of redis-server
    #[arg(long, env = "REDIS_SERVER", default_value = ".peers/redis/bin/redis-server")]
    redis: PathBuf,
    /// Path of valkey-server
    #[arg(long, env = "VALKEY_SERVER", default_value = ".peers/valkey/bin/valkey-server")]
    valkey: PathBuf,
    /// Path of redis-benchmark
    #[arg(long, env = "REDIS_BENCHMARK", default_value = ".peers/redis/bin/redis-benchmark")]
    pub redis_benchmark: PathBuf,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    pub fn binary(&self, kind: Kind) -> &Path {
        match kind {
            Kind::Ringer => &self.ringer,
            Kind::Redis => &self.redis,
            Kind::Valkey => &self.valkey,
        }
    }

    pub fn start(&self, kind: Kind) -> Server {
        match self.shards.filter(|_| kind == Kind::Ringer) {
            Some(shards) => Server::start(self.binary(kind), &["--shards", &shards.to_string()]),
            None => Server::start(self.binary(kind), &[]),
        }
    }

    /// Keeps the suites and rows that were asked for.
    pub fn select(&self, mut suites: Vec<Suite>) -> Result<Vec<Suite>> {
        for name in &self.suites {
            let known = suites.iter().any(|suite| is_named(suite.name, name));
            ensure!(known, "there is no suite {name}; --list names them");
        }
        suites.retain(|suite| is_chosen(suite.name, &self.suites));
        for name in &self.rows {
            let mut rows = suites.iter().flat_map(|suite| &suite.rows);
            let known = rows.any(|row| is_named(&row.name, name));
            ensure!(known, "the chosen suites have no row {name}; --list names them");
        }
        for suite in &mut suites {
            suite.rows.retain(|row| is_chosen(&row.name, &self.rows));
        }
        suites.retain(|suite| !suite.rows.is_empty());
        Ok(suites)
    }
}

fn is_chosen(name: &str, choices: &[String]) -> bool {
    choices.is_empty() || choices.iter().any(|choice| is_named(name, choice))
}

fn is_named(name: &str, choice: &str) -> bool {
    let without_depth = name.split_once('/').map_or(name, |(stem, _)| stem);
    name.eq_ignore_ascii_case(choice) || without_depth.eq_ignore_ascii_case(choice)
}

fn parse_seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?)?;
    ensure!(!duration.is_zero(), "must be above zero");
    Ok(duration)
}
