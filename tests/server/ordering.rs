//! Whatever the shard count, clients see only what one thread could have shown them.

use std::thread;

use fastrand::Rng;

use crate::support::{Client, Reply, Server, on_each_shard_count};

/// Enough keys to be spread over several shards, whatever the hash seed.
const KEYS: [&str; 8] = ["ash", "beech", "cedar", "elm", "fir", "larch", "oak", "yew"];
const ALL_KEYS: &str = "ash beech cedar elm fir larch oak yew";
const ROUNDS: usize = 1500;
const READERS: usize = 3;

/// Has `writers` clients each run `write`, while others repeat `check` until those have finished.
fn race(
    server: &Server,
    writers: usize,
    write: impl Fn(usize, &mut Client) + Sync,
    check: impl Fn(&mut Client) + Sync,
) {
    let write = &write;
    thread::scope(|scope| {
        let writers: Vec<_> =
            (0..writers).map(|id| scope.spawn(move || write(id, &mut server.connect()))).collect();
        let read = || {
            let mut client = server.connect();
            check(&mut client);
            while !writers.iter().all(|writer| writer.is_finished()) {
                check(&mut client);
            }
        };
        thread::scope(|scope| (0..READERS).for_each(|_| drop(scope.spawn(read))));
    });
}

fn set_all(value: usize) -> String {
    format!("MSET {}", KEYS.map(|key| format!("{key} {value}")).join(" "))
}

fn integers(replies: &[Reply]) -> Vec<i64> {
    replies.iter().map(Reply::integer).collect()
}

fn total(client: &mut Client) -> i64 {
    integers(client.call(&format!("MGET {ALL_KEYS}")).items()).iter().sum()
}

#[test]
fn a_later_write_is_never_seen_without_the_earlier() {
    on_each_shard_count(&[], |server| {
        server.connect().run_all([set_all(0)]);
        let write = |_, client: &mut Client| {
            for round in 1..=ROUNDS {
                client.run_all(KEYS.map(|key| format!("SET {key} {round}")));
            }
        };
        race(server, 1, write, |client| {
            let seen =
                integers(&client.pipeline(KEYS.iter().rev().map(|key| format!("GET {key}"))));
            assert!(seen.is_sorted(), "from the last key written to the first: {seen:?}");
        });
    });
}

#[test]
fn whoever_pops_an_id_finds_the_job() {
    on_each_shard_count(&[], |server| {
        let write = |_, client: &mut Client| {
            for id in 0..ROUNDS {
                client.run_all([format!("HSET job:{id} state new"), format!("LPUSH queue {id}")]);
            }
        };
        race(server, 1, write, |client| {
            if let Reply::Array(popped) = client.call("BRPOP queue 0.01") {
                assert_eq!(
                    client.call(&format!("HGET job:{} state", popped[1].text())),
                    r#""new""#
                );
            }
        });
    });
}

#[test]
fn no_mset_or_del_is_seen_half_done() {
    on_each_shard_count(&[], |server| {
        let write = |writer, client: &mut Client| {
            for round in (0..ROUNDS).step_by(2) {
                let (first, second) = (set_all(round + writer), set_all(ROUNDS + round + writer));
                client.run_all([first, format!("DEL {ALL_KEYS}"), second]);
            }
        };
        race(server, 2, write, |client| {
            let replies =
                client.pipeline([format!("MGET {ALL_KEYS}"), format!("EXISTS {ALL_KEYS}")]);
            let values = replies[0].items();
            assert!(values.iter().all(|value| *value == values[0]), "{values:?}");
            assert!(matches!(replies[1].integer(), 0 | 8), "{} keys exist", replies[1]);
        });
    });
}

#[test]
fn a_key_being_renamed_is_never_missing_or_doubled() {
    on_each_shard_count(&[], |server| {
        server.connect().run_all(["SET ash token"]);
        let moves: Vec<_> =
            (0..8).map(|i| format!("RENAME {} {}", KEYS[i], KEYS[(i + 1) % 8])).collect();
        let write = |_, client: &mut Client| (0..ROUNDS / 2).for_each(|_| client.run_all(&moves));
        race(server, 1, write, |client| {
            let counts = client.pipeline([format!("EXISTS {ALL_KEYS}"), "DBSIZE".to_owned()]);
            assert_eq!(integers(&counts), [1, 1]);
        });
    });
}

#[test]
fn transactions_across_shards_are_atomic() {
    on_each_shard_count(&[], |server| {
        server.connect().run_all([set_all(100)]);
        let write = |writer, client: &mut Client| {
            let mut rng = Rng::with_seed(writer as u64);
            for _ in 0..ROUNDS / 3 {
                let (from, to) = (KEYS[rng.usize(..8)], KEYS[rng.usize(..8)]);
                client.run_all(["MULTI", &format!("DECR {from}"), &format!("INCR {to}"), "EXEC"]);
            }
        };
        race(server, 3, write, |client| assert_eq!(total(client), 800));
    });
}

/// Moves one unit by reading and then overwriting, which only WATCH makes safe.
fn try_transfer(client: &mut Client, from: &str, to: &str) -> bool {
    let replies = client.pipeline([format!("WATCH {from} {to}"), format!("MGET {from} {to}")]);
    let balances = integers(replies[1].items());
    let debit = format!("SET {from} {}", balances[0] - 1);
    let credit = format!("SET {to} {}", balances[1] + 1);
    !client.pipeline(["MULTI", &debit, &credit, "INCR transfers", "EXEC"])[4].is_null()
}

#[test]
fn watch_loses_no_update_across_shards() {
    const TRANSFERS_EACH: usize = 200;
    on_each_shard_count(&[], |server| {
        server.connect().run_all([set_all(100)]);
        let write = |writer, client: &mut Client| {
            let mut rng = Rng::with_seed(writer as u64);
            for _ in 0..TRANSFERS_EACH {
                let from = rng.usize(..8);
                let to = (from + rng.usize(1..8)) % 8;
                // Each failure is another writer's success, so this many tries are enough.
                assert!(
                    (0..4 * TRANSFERS_EACH).any(|_| try_transfer(client, KEYS[from], KEYS[to]))
                );
            }
        };
        race(server, 4, write, |client| assert_eq!(total(client), 800));
        assert_eq!(server.connect().call("GET transfers").integer(), 4 * TRANSFERS_EACH as i64);
    });
}

#[test]
fn a_watched_key_aborts_a_transaction_that_does_not_name_it() {
    on_each_shard_count(&[], |server| {
        let (mut watcher, mut other) = (server.connect(), server.connect());
        for key in KEYS {
            watcher.run_all([format!("WATCH {key}"), "MULTI".to_owned(), "INCR done".to_owned()]);
            other.run_all([format!("INCR {key}")]);
            assert_eq!(watcher.call("EXEC"), "*-1");
        }
        assert_eq!(other.call("EXISTS done"), ":0");
    });
}
