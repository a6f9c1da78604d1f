//! What subscribers and caches hear of each command, compared with what they hear from Redis.

use std::thread::sleep;
use std::time::Duration;

use crate::redis;
use crate::support::{Client, Reply, Server, ringer};

const TRIALS: &str = include_str!("events.txt");

/// Requests that put the key `A` into a state.
const STATES: &[&str] = &[
    "DEL A",
    "SET A 10",
    "SET A 10 EX 1000",
    "PFADD A a",
    "RPUSH A a",
    "RPUSH A a b c",
    "SADD A a",
    "SADD A a b c",
    "HSET A a 1",
    "HSET A a 1 b 2 c 3; HEXPIRE A 1000 FIELDS 1 b",
    "ZADD A 1 a",
    "ZADD A 1 a 2 b 3 c",
    "XADD A 1-1 a 1; XADD A 2-1 a 1; XGROUP CREATE A group 0; \
     XREADGROUP GROUP group ann COUNT 1 STREAMS A >",
    "SET A 10 PX 1",
    "HSET A b 2; HSETEX A PX 1 FIELDS 1 a 1",
];

const SETTINGS: &[&str] = &["--enable-debug-command", "yes"];

#[derive(Debug, Default, PartialEq)]
struct Heard {
    events: Vec<String>,
    /// Sorted: how these fall among the events is not promised.
    invalidations: Vec<Reply>,
}

struct Witness {
    actor: Client,
    listener: Client,
}

impl Witness {
    fn new(server: &Server) -> Self {
        let (mut actor, mut listener) = (server.connect(), server.connect());
        actor.run_all(["DEBUG SET-ACTIVE-EXPIRE 0", "CONFIG SET notify-keyspace-events AKSnocm"]);
        listener.run_all(["HELLO 3", "CLIENT TRACKING ON BCAST", "PSUBSCRIBE *"]);
        Self { actor, listener }
    }

    fn run(&mut self, requests: &str) -> Heard {
        self.actor.pipeline(requests.split("; "));
        self.listener.queue("PING");
        let mut heard = Heard::default();
        while let Reply::Push(push) = self.listener.read() {
            match &push[..] {
                [_, _, channel, text] => heard.events.push(format!("{channel} {text}")),
                [_, Reply::Array(keys)] => heard.invalidations.extend(keys.iter().cloned()),
                _ => heard.invalidations.push(Reply::Null),
            }
        }
        heard.invalidations.sort();
        heard.invalidations.dedup();
        heard
    }
}

fn trials() -> impl Iterator<Item = &'static str> {
    TRIALS.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Puts `A` in each state, with `B` missing, a string, or like `A`.
fn preparations(trial: &str) -> impl Iterator<Item = String> {
    let has_second_key = trial.split([' ', ';']).any(|word| word == "B");
    STATES.iter().flat_map(move |&first| {
        let seconds = ["DEL A", "SET A 10", if expires(first) { "SADD A a" } else { first }];
        let both = move |second: &str| format!("FLUSHALL; {first}; {}", second.replace(" A", " B"));
        seconds.into_iter().take(if has_second_key { 3 } else { 1 }).map(both)
    })
}

fn expires(requests: &str) -> bool {
    requests.contains("PX 1")
}

#[test]
fn every_command_is_heard_of_as_from_redis() {
    let servers = [redis(SETTINGS), ringer(5, SETTINGS)];
    let mut witnesses = servers.each_ref().map(Witness::new);
    let mut first_difference = |trial: &str| {
        preparations(trial).find_map(|preparation| {
            witnesses.iter_mut().for_each(|witness| _ = witness.run(&preparation));
            if expires(&preparation) {
                sleep(Duration::from_millis(3));
            }
            let [wanted, heard] = witnesses.each_mut().map(|witness| witness.run(trial));
            (heard != wanted).then(|| {
                format!("{trial}\n   after {preparation}\n   Redis {wanted:?}\n  ringer {heard:?}")
            })
        })
    };
    let differences: Vec<_> = trials().filter_map(&mut first_difference).collect();
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}

#[test]
fn every_write_command_has_a_trial() {
    let requests = || trials().flat_map(|trial| trial.split("; "));
    let writes = ringer(1, &[]).connect().call("COMMAND LIST FILTERBY ACLCAT write");
    let names =
        writes.items().iter().map(|name| name.text().to_uppercase().replace('|', " ") + " ");
    let untried: Vec<_> =
        names.filter(|name| !requests().any(|it| format!("{it} ").starts_with(name))).collect();
    assert!(!writes.items().is_empty() && untried.is_empty(), "{untried:?}");
}
