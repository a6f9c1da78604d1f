//! A server under measurement: where it runs, and what it uses.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::dataset;
use crate::options::Kind;
use crate::process::{PATIENCE, Server};
use crate::report::{BYTES_PER_ITEM, Sample};
use crate::suites::Placement;

/// Time for a server to finish resizing its tables and to give back spare memory.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub struct Contender {
    pub kind: Kind,
    pub server: Server,
    resident_when_empty: u64,
    items: u64,
}

impl Contender {
    /// Fills an empty server with `data`.
    pub fn prepare(kind: Kind, server: Server, data: &[&str], seed: u64) -> Result<Self> {
        let resident_when_empty = server.resident_bytes();
        let mut contender = Self { kind, server, resident_when_empty, items: 0 };
        contender.items = dataset::fill(&mut contender.connect()?, data, seed)?;
        Ok(contender)
    }

    pub fn connect(&self) -> Result<redis::Connection> {
        let client = redis::Client::open(format!("redis://{}", self.server.address()))?;
        let connection = client.get_connection()?;
        connection.set_read_timeout(Some(PATIENCE))?;
        Ok(connection)
    }

    /// User and system time of all the server's threads, from the scheduler's nanosecond clock.
    pub fn cpu_time(&self) -> Result<Duration> {
        let clock = clock_getcpuclockid(Pid::from_raw(self.server.pid().try_into()?))?;
        Ok(clock.now()?.into())
    }

    /// How much the process grew for each command that loaded its data.
    pub fn footprint(&self) -> Sample {
        thread::sleep(SETTLING_TIME);
        let growth = self.server.resident_bytes().saturating_sub(self.resident_when_empty);
        Sample::default().with(BYTES_PER_ITEM, growth as f64 / self.items as f64)
    }
}

pub fn version(binary: &Path) -> Result<String> {
    let output = Command::new(binary).arg("--version").output().with_context(|| {
        format!("cannot run {}; try `make peers`, or see --help", binary.display())
    })?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The CPUs that the benchmark was started on.
pub struct Cpus(Vec<usize>);

impl Cpus {
    pub fn available() -> Result<Self> {
        let mask = sched_getaffinity(None)?;
        Ok(Self((0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect()))
    }

    /// Starts a server on its CPUs, and leaves this thread, which makes the load, on the load's.
    pub fn start_server(
        &self,
        placement: Placement,
        start: impl FnOnce() -> Server,
    ) -> Result<Server> {
        let (for_server, for_load) = match (placement, self.0.as_slice()) {
            (Placement::Shared, all) => (all, all),
            // However hyperthreads are numbered, the first and the last are on different cores.
            (Placement::OneCoreEach, [first, .., last]) => (&[*last][..], &[*first][..]),
            (Placement::OneCoreEach, _) => anyhow::bail!("this suite needs two CPUs"),
        };
        // A child inherits the mask, so it is in force before the server counts its CPUs.
        move_to(for_server)?;
        let server = start();
        move_to(for_load)?;
        Ok(server)
    }
}

fn move_to(cpus: &[usize]) -> Result<()> {
    let mut mask = CpuSet::new();
    cpus.iter().for_each(|&cpu| mask.set(cpu));
    Ok(sched_setaffinity(None, &mask)?)
}
