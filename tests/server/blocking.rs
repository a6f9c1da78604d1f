//! Blocked clients are served in the order in which they came, and no element goes astray.

use std::thread;
use std::time::Duration;

use crate::support::{Client, Reply, Server, Stream, eventually, on_each_shard_count};

fn wait_until_blocked(server: &Server, clients: usize) {
    let mut observer = server.connect();
    eventually("the clients block", || observer.info("blocked_clients") == clients.to_string());
}

/// Blocks a new client on each command, one after the other.
fn block_in_turn(server: &Server, commands: impl IntoIterator<Item: AsRef<str>>) -> Vec<Client> {
    let mut clients = Vec::new();
    for command in commands {
        let mut client = server.connect();
        client.queue(command.as_ref()).flush();
        clients.push(client);
        wait_until_blocked(server, clients.len());
    }
    clients
}

#[test]
fn waiters_are_served_first_come_first_served() {
    on_each_shard_count(&[], |server| {
        let commands = (0..12).map(|n| match n % 4 {
            0 => "BLPOP queue 0".to_owned(),
            1 => format!("BLPOP other:{n} queue another:{n} 0"),
            2 => format!("BLMOVE queue taken:{n} LEFT LEFT 0"),
            _ => format!("BLMPOP 0 2 other:{n} queue LEFT"),
        });
        let waiters = block_in_turn(server, commands);
        let pushes = ["RPUSH queue 0", "RPUSH queue 1 2 3 4 5 6", "RPUSH queue 7 8 9 10 11 12"];
        server.connect().run_all(pushes);
        for (n, mut waiter) in waiters.into_iter().enumerate() {
            let reply = waiter.read().to_string();
            assert!(reply.contains(&format!(r#""{n}""#)), "waiter {n} got {reply}");
        }
        assert_eq!(server.connect().call("LRANGE queue 0 -1"), r#"["12"]"#);
    });
}

#[test]
fn a_chain_of_moves_runs_before_the_next_command() {
    on_each_shard_count(&[], |server| {
        let moves = (0..8).rev().map(|n| format!("BLMOVE link:{n} link:{} LEFT LEFT 0", n + 1));
        let waiters = block_in_turn(server, moves);
        let replies = server.connect().pipeline(["LPUSH link:0 baton", "LPOP link:8", "DBSIZE"]);
        assert_eq!(replies, [":1", r#""baton""#, ":0"]);
        waiters.into_iter().for_each(|mut waiter| assert_eq!(waiter.read(), r#""baton""#));
    });
}

#[test]
fn a_waiter_that_hung_up_takes_nothing() {
    on_each_shard_count(&[], |server| {
        let mut waiters = block_in_turn(server, ["BLPOP oak elm fir 0", "BLPOP fir 0"]);
        waiters.remove(0);
        wait_until_blocked(server, 1);
        let replies = server.connect().pipeline(["RPUSH oak a", "RPUSH fir b", "LLEN oak"]);
        assert_eq!(replies, [":1", ":1", ":1"]);
        assert_eq!(waiters[0].read(), r#"["fir" "b"]"#);
    });
}

#[test]
fn a_waiter_that_hung_up_during_a_script_takes_nothing() {
    on_each_shard_count(&["--busy-reply-threshold", "1"], |server| {
        let mut waiter = block_in_turn(server, ["BLPOP queue 0"]).remove(0);
        let (mut runner, mut other) = (server.connect(), server.connect());
        let script = "redis.call('RPUSH', 'queue', 'job') for i = 1, 3e7 do end";
        runner.queue(&format!(r#"EVAL "{script}" 0"#)).flush();
        // On a crowded machine the script may end unseen, and the waiter then rightly has the job.
        eventually("the script runs", || other.call("PING").is_error() || has_reply(&mut runner));
        waiter.finish_sending();
        let was_served = waiter.try_read().is_ok();
        let hung_up_in_time = other.call("PING").is_error();
        runner.read();
        let left = runner.call("LLEN queue").integer();
        assert!(!hung_up_in_time || (was_served, left) == (false, 1));
    });
}

fn has_reply(client: &mut Client) -> bool {
    client.poll(Duration::from_millis(1)).unwrap() == Stream::Readable
}

#[test]
fn an_expiry_that_a_waiter_comes_across_is_announced_at_once() {
    let settings = ["--notify-keyspace-events", "Ex", "--enable-debug-command", "yes"];
    on_each_shard_count(&settings, |server| {
        let _waiter = block_in_turn(server, ["BLPOP queue 0"]);
        let (mut client, mut subscriber) = (server.connect(), server.connect());
        subscriber.call("SUBSCRIBE __keyevent@0__:expired");
        client.run_all(["DEBUG SET-ACTIVE-EXPIRE 0", "SELECT 1", "SET queue stale PX 1"]);
        thread::sleep(Duration::from_millis(5));
        client.run_all(["SWAPDB 0 1"]);
        assert_eq!(subscriber.read(), r#"["message" "__keyevent@0__:expired" "queue"]"#);
    });
}

/// Pops until it gets a negative number. The short timeout makes expiry race with delivery.
fn consume(server: &Server, consumer: usize) -> Vec<i64> {
    let mut client = server.connect();
    let mut taken = Vec::new();
    eventually("the consumer is told to stop", || {
        while let Reply::Array(popped) = client.call(match consumer % 2 {
            0 => "BLPOP oak elm fir stop 0.001",
            _ => "BLPOP fir oak elm stop 0",
        }) {
            match popped[1].integer() {
                ..0 => return true,
                element => taken.push(element),
            }
        }
        false
    });
    taken
}

#[test]
fn no_element_is_lost_or_doubled() {
    const EACH: i64 = 700;
    on_each_shard_count(&[], |server| {
        let produce = |producer: i64| {
            let mut client = server.connect();
            for n in producer * EACH..(producer + 1) * EACH {
                let queue = ["oak", "elm", "fir"][n as usize % 3];
                client
                    .run_all([format!("RPUSH {queue} {n}"), "LMOVE oak fir LEFT RIGHT".to_owned()]);
            }
        };
        let mut taken: Vec<_> = thread::scope(|scope| {
            let consumers = [0, 1, 2, 3].map(|id| scope.spawn(move || consume(server, id)));
            thread::scope(|scope| (0..3).for_each(|id| drop(scope.spawn(move || produce(id)))));
            server.connect().run_all(["RPUSH stop -1 -1 -1 -1"]);
            consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()).collect()
        });
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(0..3 * EACH));
    });
}
