//! What the test binaries share: real server processes, a raw client and the transcript runner.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part of this")]

mod client;
mod process;
mod reply;
pub mod transcript;

use std::path::Path;

pub use self::client::{Client, Stream, encode, split_words};
pub use self::process::{PATIENCE, Server, eventually};
pub use self::reply::{Reply, quote};

/// Same-shard and cross-shard paths fail differently, so most tests run with each of these.
pub const SHARD_COUNTS: [usize; 2] = [1, 5];

/// Starts the real binary. `settings` are command-line arguments, such as `["--maxclients", "3"]`.
pub fn ringer(shards: usize, settings: &[&str]) -> Server {
    let shards = shards.to_string();
    // Left to itself, a server under a test's light load would use just one of its loops.
    let settings = [&["--shards", shards.as_str(), "--pack-connections", "no"], settings].concat();
    Server::start(Path::new(env!("CARGO_BIN_EXE_ringer")), &settings)
}

/// Runs `test` on a fresh server for each of `SHARD_COUNTS`.
pub fn on_each_shard_count(settings: &[&str], mut test: impl FnMut(&Server)) {
    for shards in SHARD_COUNTS {
        println!("with {shards} shards");
        test(&ringer(shards, settings));
    }
}

impl Server {
    pub fn connect(&self) -> Client {
        Client::connect(self.address()).expect("the server accepts a connection")
    }
}
