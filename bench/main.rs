//! Measures ringer, Redis and Valkey side by side. `make bench ARGS=--help` lists the options.
//!
//! `suites` says what is measured, as data. Every server gets a row's data, then they take turns
//! under its load, so that drift in the machine touches all alike. Each figure is a median.

mod contender;
mod dataset;
mod load;
mod options;
#[path = "../tests/support/process.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod process;
mod report;
mod stock;
mod suites;
mod template;

use std::process::ExitCode;
use std::thread;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::contender::{Contender, Cpus};
use crate::options::Options;
use crate::report::{Sample, Table};
use crate::suites::{Method, Row, Suite};

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let suites = options.select(suites::all())?;
    if options.list {
        for suite in &suites {
            let rows: Vec<_> = suite.rows.iter().map(|row| row.name.as_str()).collect();
            println!("{}: {}\n  {}", suite.name, suite.title, rows.join(" "));
        }
        return Ok(());
    }
    for &kind in &options.servers {
        eprintln!("{kind}: {}", contender::version(options.binary(kind))?);
    }
    let cpus = Cpus::available()?;
    let mut failures = 0;
    for suite in &suites {
        let table = run_suite(suite, &cpus, options)?;
        println!("\n{}: {}\n{table}", suite.name, suite.title);
        failures += table.failures();
    }
    ensure!(failures == 0, "{failures} measurements failed");
    Ok(())
}

fn run_suite(suite: &Suite, cpus: &Cpus, options: &Options) -> Result<Table> {
    let mut table = Table::new(&options.servers);
    for rows in suite.rows.chunk_by(Row::shares_servers_with) {
        let mut contenders = Vec::new();
        for &kind in &options.servers {
            let server = cpus.start_server(suite.placement, || options.start(kind))?;
            let label = format!("{} {} {kind}", suite.name, rows[0].name);
            match Contender::prepare(kind, server, rows[0].data, options.seed) {
                Ok(contender) => contenders.push(contender),
                Err(error) => eprintln!("{label}: cannot load the data: {error:#}"),
            }
        }
        for row in rows {
            table.add_row(&row.name);
            run_row(suite, row, &contenders, options, &mut table);
        }
    }
    Ok(table)
}

fn run_row(suite: &Suite, row: &Row, all: &[Contender], options: &Options, table: &mut Table) {
    let rounds = if matches!(row.method, Method::Footprint) { 1 } else { options.rounds };
    let mut contenders: Vec<_> = all.iter().collect();
    for round in 1..=rounds {
        contenders.retain(|&contender| {
            let kind = contender.kind;
            eprint!("{} {:<13} {round}/{rounds} {kind:<6} ", suite.name, row.name);
            let seed = options.seed.wrapping_add(round.into());
            let outcome = measure(suite, row, contender, options, seed);
            match &outcome {
                Ok(sample) => eprintln!("{sample}"),
                Err(error) => eprintln!("failed: {error:#}"),
            }
            table.record(kind, outcome.ok())
        });
        // Nobody always goes first.
        if !contenders.is_empty() {
            contenders.rotate_left(1);
        }
    }
}

fn measure(
    suite: &Suite,
    row: &Row,
    contender: &Contender,
    options: &Options,
    seed: u64,
) -> Result<Sample> {
    let sample = match &row.method {
        // The kernel clears a closed ring up later, and interrupts the thread that had it to do so.
        Method::Load(traffic) => thread::scope(|scope| {
            let load =
                scope.spawn(|| load::measure(contender, traffic, suite.placement, options, seed));
            load.join().expect("the load generator does not panic")
        })?,
        Method::Stock(test) => stock::measure(contender, test, options)?,
        Method::Footprint => contender.footprint(),
    };
    Ok(sample.with(report::RESIDENT, contender.server.resident_bytes() as f64 / 1e6))
}
