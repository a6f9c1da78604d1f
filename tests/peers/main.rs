//! Tests that need a real Redis 8.8. `make peers` installs one and `make test-peers` runs them.

#[path = "../support/mod.rs"]
mod support;

mod differential;
mod events;

use std::env;
use std::path::PathBuf;

use crate::support::Server;
use crate::support::transcript::{self, Mode};

fn redis(settings: &[&str]) -> Server {
    let default = || concat!(env!("CARGO_MANIFEST_DIR"), "/.peers/redis/bin/redis-server").into();
    let binary: PathBuf = env::var_os("REDIS_SERVER").map_or_else(default, PathBuf::from);
    assert!(binary.exists(), "no {}: run `make peers`, or set REDIS_SERVER", binary.display());
    let server = Server::start(&binary, settings);
    let version = server.connect().info("redis_version");
    assert!(version.starts_with("8.8."), "the tests need Redis 8.8, and this is {version}");
    server
}

/// With `RECORD` set, makes them true.
#[test]
fn transcripts_are_true_of_redis() {
    let mode = if env::var_os("RECORD").is_some() { Mode::Record } else { Mode::Check };
    transcript::run_all(mode, || redis(&[]));
}
