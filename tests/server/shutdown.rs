//! Each way of stopping the server ends it cleanly, whatever its clients are doing.

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::{SHARD_COUNTS, Server, eventually, ringer};

fn assert_stops_cleanly(stop: impl Fn(&Server)) {
    for shards in SHARD_COUNTS {
        let dir = TempDir::new().unwrap();
        let files = ["ringer.sock", "ringer.pid"].map(|name| dir.path().join(name));
        let [socket, pidfile] = files.each_ref().map(|path| path.to_str().unwrap());
        let mut server = ringer(shards, &["--unixsocket", socket, "--pidfile", pidfile]);
        let (mut idle, mut blocked) = (server.connect(), server.connect());
        blocked.queue("BLPOP oak elm 0").flush();
        eventually("the client blocks", || idle.info("blocked_clients") == "1");
        assert!(files.iter().all(|path| path.exists()));

        stop(&server);
        assert_eq!(server.wait_for_exit().code(), Some(0));
        idle.assert_closed();
        blocked.assert_closed();
        assert_eq!(files.iter().find(|path| path.exists()), None);
    }
}

fn signal(server: &Server, signal: Signal) {
    kill_process(Pid::from_raw(server.pid() as i32).unwrap(), signal).unwrap();
}

#[test]
fn on_sigterm() {
    assert_stops_cleanly(|server| signal(server, Signal::TERM));
}

#[test]
fn on_sigint() {
    assert_stops_cleanly(|server| signal(server, Signal::INT));
}

#[test]
fn on_the_shutdown_command() {
    assert_stops_cleanly(|server| server.connect().queue("SHUTDOWN NOSAVE").assert_closed());
}
