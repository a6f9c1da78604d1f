//! Start-up and shutdown. The loops do all the serving; the main thread watches over them.

mod balancer;
mod cpus;
mod logging;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tracing::{info, warn};

use crate::admin;
use crate::commands::stats::Resident;
use crate::commands::{self, CommandTable, Notice, Server};
use crate::config::{self, LoadError, Settings};
use crate::engine::{Engine, Mail};
use crate::keyspace;
use crate::net::{EventLoop, ListenError, Listeners, OpenFiles, Placement};
use crate::script;
use balancer::Balancer;
use cpus::Cpus;

/// How long a shutdown waits for clients to take the replies that they are owed.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Settings(#[from] LoadError),
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error("cannot write {0}: {1}")]
    File(PathBuf, io::Error),
    #[error(
        "cannot set up io_uring: {0}. ringer needs Linux 6.1 or later, io_uring allowed (Docker's \
         default seccomp profile forbids it), and 64 KB of locked memory for each shard"
    )]
    Uring(io::Error),
    #[error("the limit on open files, {0}, leaves no room for clients")]
    Descriptors(u64),
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Every command that the server has.
pub fn command_table() -> CommandTable {
    CommandTable::new(commands::FAMILIES.iter().chain([&script::FAMILY]).chain(admin::FAMILIES))
}

/// Serves until asked to stop.
pub fn run() -> Result<(), StartError> {
    let mut settings = config::from_command_line()?;
    std::env::set_current_dir(&settings.dir)?;
    let log = logging::start(&settings)?;
    let cpus = Cpus::for_shards(settings.shards);
    make_room_for_clients(&mut settings, cpus.shard_count)?;
    let settings = Arc::new(settings);

    let (notify, notices) = channel();
    forward_signals(notify.clone())?;
    let listeners = Listeners::open(&settings)?;
    let server = Arc::new(Server::new(command_table(), cpus.shard_count, notify));
    let engine = Arc::new(Engine::new(Arc::clone(&server), Arc::clone(&settings))?);
    let placement = Arc::new(Placement::new(cpus.shard_count));
    let mut balancer = Balancer::new(&engine, &placement, &cpus);
    balancer.follow(&settings);
    let loops_ended = start_loops(&engine, &placement, &cpus, &listeners)?;
    server.stats.startup_bytes.store(Resident::read().anonymous, Relaxed);
    write_pid_file(&settings)?;
    info!("ringer {} with {cpus}", env!("CARGO_PKG_VERSION"));
    info!("Ready to accept connections on {}", listeners.addresses.join(", "));

    loop {
        match notices.recv_timeout(balancer.tick()) {
            Ok(Notice::NewSettings(settings)) => {
                log.follow(&settings);
                balancer.follow(&settings);
            }
            Ok(Notice::Busy) => {
                balancer.wake();
                keyspace::trim_soon();
            }
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Notice::Shutdown) | Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    info!("Shutting down");
    listeners.close();
    engine.broadcast(|| Mail::Stop);
    loops_ended.recv_timeout(GRACE).ok();
    for path in settings.pidfile.iter().chain(&settings.unixsocket) {
        std::fs::remove_file(path).ok();
    }
    // The system frees a large dataset much faster than its destructors would.
    std::mem::forget(engine);
    Ok(())
}

/// Lowers `maxclients` if not enough files may be open.
fn make_room_for_clients(settings: &mut Settings, shards: usize) -> Result<(), StartError> {
    let OpenFiles { limit, room_for_clients: room } = OpenFiles::raise_limit(shards);
    if room == 0 {
        return Err(StartError::Descriptors(limit));
    }
    if room < settings.maxclients {
        warn!("maxclients is lowered to {room}, since only {limit} files may be open");
        settings.maxclients = room;
    }
    Ok(())
}

/// Returns a channel that closes when every loop has ended.
fn start_loops(
    engine: &Arc<Engine>,
    placement: &Arc<Placement>,
    cpus: &Cpus,
    listeners: &Listeners,
) -> Result<Receiver<io::Result<()>>, StartError> {
    let (report, reports) = channel();
    for core in 0..cpus.shard_count {
        let (engine, report, cpu) = (Arc::clone(engine), report.clone(), cpus.for_core(core));
        let placement = Arc::clone(placement);
        let listeners = if core == 0 { listeners.descriptors() } else { Vec::new() };
        let builder = thread::Builder::new().name(format!("core-{core}"));
        builder.stack_size(script::STACK_BYTES).spawn(move || {
            cpu.map(core_affinity::set_for_current);
            match EventLoop::new(&engine, &placement, core, listeners) {
                Ok(mut event_loop) => report.send(Ok(())).map(|()| event_loop.run()),
                Err(error) => report.send(Err(error)),
            }
        })?;
    }
    reports.iter().take(cpus.shard_count).collect::<io::Result<()>>().map_err(StartError::Uring)?;
    Ok(reports)
}

/// A hang-up is ignored, as in Redis, so that closing a terminal loses no data.
fn forward_signals(notify: Sender<Notice>) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        let stops = signals.forever().filter(|&signal| signal != SIGHUP);
        stops.map(|_| Notice::Shutdown).try_for_each(|notice| notify.send(notice))
    })?;
    Ok(())
}

fn write_pid_file(settings: &Settings) -> Result<(), StartError> {
    let Some(path) = &settings.pidfile else { return Ok(()) };
    let written = std::fs::write(path, format!("{}\n", std::process::id()));
    written.map_err(|error| StartError::File(path.clone(), error))
}
