//! ringer and its oracle, and the running of an episode on both.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::comparison::agree;
use super::episode::{Command, Episode};
use super::grammar::{self, Syntax};
use crate::redis;
use crate::support::{Client, Reply, Server, Stream, encode, ringer};

/// The size limit keeps huge offsets cheap, and the rate makes short timeouts short.
const SETTINGS: [&str; 4] = ["--proto-max-bulk-len", "1mb", "--hz", "500"];
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Pair {
    ringer: Server,
    oracle: Server,
    shards: usize,
}

pub struct Difference {
    /// The commands as far as the difference, with the oracle's replies.
    pub conversation: Vec<(Command, Reply)>,
    /// Which of them differs.
    index: usize,
    pub ours: String,
    pub theirs: String,
}

impl Difference {
    pub fn name(&self) -> &str {
        &self.conversation[self.index].0.name
    }
}

impl Pair {
    pub fn start(shards: usize) -> Self {
        let oracle = redis(&[&SETTINGS[..], &["--locale-collate", "C"]].concat());
        Self { ringer: ringer(shards, &SETTINGS), oracle, shards }
    }

    pub fn grammar(&self) -> Vec<Syntax> {
        let mut oracle = self.oracle.connect();
        oracle.run_all(["HELLO 3"]);
        grammar::load(&mut oracle, &mut self.ringer.connect())
    }

    /// Finds the first reply that differs. If ringer dies or hangs, that is one, and it is restarted.
    pub fn run(&mut self, episode: &Episode) -> Option<Difference> {
        let commands = episode.commands();
        let (theirs, fault) = converse(&self.oracle, &commands, episode.depth);
        if let Some(error) = fault {
            panic!("Redis failed ({error}) at or after {:?}", commands[theirs.len()].words);
        }
        let (ours, fault) = converse(&self.ringer, &commands, episode.depth);
        let (our_results, their_results) = (results(&commands, &ours), results(&commands, &theirs));
        let (index, ours) = if let Some(error) = fault {
            let log = std::mem::replace(&mut self.ringer, ringer(self.shards, &SETTINGS)).discard();
            let panic = log.split_once("panicked").map_or("", |(_, rest)| rest);
            (ours.len(), format!("{error} {}", panic.escape_debug()))
        } else {
            let differs = |&index: &usize| {
                let previous = index.checked_sub(1).map(|index| &their_results[index]);
                !agree(commands[index].rule, &our_results[index], &their_results[index], previous)
            };
            let index = (0..commands.len()).find(differs)?;
            (index, our_results[index].to_string())
        };
        let end = (index..theirs.len()).find(|&index| theirs[index] != "+QUEUED").unwrap_or(index);
        let conversation = commands.into_iter().zip(theirs).take(end + 1).collect();
        Some(Difference { conversation, index, ours, theirs: their_results[index].to_string() })
    }
}

/// Returns the replies that came, and why the rest did not.
fn converse(
    server: &Server,
    commands: &[Command],
    depth: usize,
) -> (Vec<Reply>, Option<io::Error>) {
    let mut client = server.connect();
    client.run_all(Episode::reset());
    let mut replies = Vec::new();
    let outcome = commands.chunks(depth).try_for_each(|pipeline| {
        for command in pipeline {
            client.queue_raw(&encode(&command.words));
        }
        pipeline.iter().try_for_each(|_| receive(&mut client).map(|reply| replies.push(reply)))
    });
    (replies, outcome.err())
}

fn receive(client: &mut Client) -> io::Result<Reply> {
    match client.poll(TIMEOUT)? {
        Stream::Silent => Err(ErrorKind::TimedOut.into()),
        _ => client.try_read(),
    }
}

/// Gives each queued command its part of EXEC's reply, and leaves EXEC only the count.
fn results(commands: &[Command], replies: &[Reply]) -> Vec<Reply> {
    let mut results = replies.to_vec();
    let mut first_queued = 0;
    for (index, (command, reply)) in commands.iter().zip(replies).enumerate() {
        match (command.name.as_str(), reply) {
            ("multi", _) => first_queued = index + 1,
            ("exec", Reply::Array(parts)) if parts.len() == index - first_queued => {
                results[first_queued..index].clone_from_slice(parts);
                results[index] = Reply::Integer(parts.len() as i64);
            }
            _ => {}
        }
    }
    results
}
