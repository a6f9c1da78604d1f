//! The server commands that a transcript cannot hold: those that need ids, settings at start-up, or
//! answers of ringer's own.

use ringer::commands::unsupported::UNSUPPORTED;

use crate::support::{Client, eventually, on_each_shard_count, ringer};

const WITH_DEBUG: &[&str] = &["--enable-debug-command", "local"];

#[track_caller]
fn check(client: &mut Client, command: &str, expected: &str) {
    let reply = client.call(command).to_string();
    assert!(reply.contains(expected), "{command} gave {reply}");
}

fn figure(client: &mut Client, field: &str) -> u64 {
    client.info(field).parse().unwrap()
}

#[test]
fn unblock_ends_a_wait_and_the_pipeline_goes_on() {
    on_each_shard_count(&[], |server| {
        let (mut waiter, mut operator) = (server.connect(), server.connect());
        let id = waiter.call("CLIENT ID").integer();
        for (reason, answer) in [("", "*-1"), ("TIMEOUT", "*-1"), ("ERROR", "UNBLOCKED")] {
            waiter.queue("BLPOP jobs 0").queue("PING").flush();
            eventually("the client blocks", || figure(&mut operator, "blocked_clients") == 1);
            check(&mut operator, &format!("CLIENT LIST ID {id}"), " flags=b ");
            check(&mut operator, &format!("CLIENT UNBLOCK {id} {reason}"), ":1");
            assert!(waiter.read().to_string().contains(answer));
            assert_eq!(waiter.read().text(), "PONG");
            check(&mut operator, &format!("CLIENT UNBLOCK {id}"), ":0");
        }
    });
}

#[test]
fn kill_finds_a_client_by_id_or_address() {
    on_each_shard_count(&[], |server| {
        let mut operator = server.connect();
        for (filter, field, answer) in
            [("ID", "id=", ":1"), ("ADDR", "addr=", ":1"), ("", "addr=", "+OK")]
        {
            let mut victim = server.connect();
            let line = victim.call("CLIENT INFO");
            let value = line.text().split(' ').find_map(|it| it.strip_prefix(field)).unwrap();
            check(&mut operator, &format!("CLIENT KILL {filter} {value}"), answer);
            assert_eq!(figure(&mut operator, "connected_clients"), 1);
            victim.assert_closed();
        }
    });
}

#[test]
fn config_set_refuses_what_the_server_cannot_do() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    check(&mut client, "CONFIG SET timeout 9 appendonly yes", "does not support persistence");
    check(&mut client, "CONFIG SET maxmemory 1gb", "does not support memory limits");
    check(&mut client, "CONFIG SET maxclients 4000000000", "try with");
    check(&mut client, "CONFIG SET shards 2", "immutable");
    check(&mut client, "CONFIG SET shards 1", "+OK");
    check(&mut client, "CONFIG GET timeout", r#""0""#);
}

#[test]
fn dir_changes_the_working_directory_where_that_is_allowed() {
    let server = ringer(1, &["--enable-protected-configs", "local"]);
    let (mut client, dir) = (server.connect(), tempfile::tempdir().unwrap());
    check(&mut client, "CONFIG SET dir /no/such/place", "No such file or directory");
    check(&mut client, &format!("CONFIG SET dir {}", dir.path().display()), "+OK");
    let cwd = std::fs::read_link(format!("/proc/{}/cwd", server.pid())).unwrap();
    assert_eq!(cwd, dir.path().canonicalize().unwrap());
}

#[test]
fn relative_paths_start_from_dir() {
    let dir = tempfile::tempdir().unwrap();
    let _server = ringer(1, &["--pidfile", "ringer.pid", "--dir", dir.path().to_str().unwrap()]);
    eventually("the pid file appears", || dir.path().join("ringer.pid").exists());
}

#[test]
fn shutdown_exits_cleanly_but_not_if_asked_to_save() {
    let mut server = ringer(5, &[]);
    let mut client = server.connect();
    check(&mut client, "SHUTDOWN SAVE", "Errors trying to SHUTDOWN");
    client.queue("SHUTDOWN NOSAVE").flush();
    client.assert_closed();
    assert!(Client::connect(server.address()).is_err());
    assert!(server.wait_for_exit().success());
}

#[test]
fn each_unsupported_command_says_so_and_has_no_row() {
    let server = ringer(1, WITH_DEBUG);
    let mut client = server.connect();
    for name in UNSUPPORTED.iter().flat_map(|(_, names)| *names) {
        let reply = client.call(&format!("{} x", name.to_lowercase()));
        assert!(reply.is_error() && reply.to_string().contains(" support "), "{name} gave {reply}");
        assert!(
            client.call(&format!("COMMAND INFO {}", name.replace(' ', "|"))).items()[0].is_null()
        );
    }
    check(&mut client, r#"EVAL "redis.call('dump', 'key')" 0"#, "does not support persistence");
}

#[test]
fn used_memory_follows_the_data() {
    on_each_shard_count(WITH_DEBUG, |server| {
        let mut client = server.connect();
        let empty = figure(&mut client, "used_memory_dataset");
        client.run_all(["DEBUG POPULATE 1000 key 5000"]);
        let grown = figure(&mut client, "used_memory_dataset") - empty;
        assert!((5_000_000..6_000_000).contains(&grown), "{grown}");
        assert!((5000..6000).contains(&client.call("MEMORY USAGE key:7").integer()));
        client.run_all(["FLUSHALL"]);
        assert_eq!(figure(&mut client, "used_memory_dataset"), empty);
        assert!(figure(&mut client, "used_memory_peak") > grown);
    });
}

#[test]
fn a_slow_command_reaches_the_slow_log_and_the_monitor() {
    let server = ringer(5, WITH_DEBUG);
    let mut client = server.connect();
    client.run_all(["CONFIG SET latency-monitor-threshold 20", "DEBUG SLEEP 0.03"]);
    check(&mut client, "SLOWLOG GET -1", r#"["DEBUG" "SLEEP" "0.03"]"#);
    check(&mut client, "LATENCY LATEST", r#"["command" :"#);
    check(&mut client, "LATENCY GRAPH command", "###");
    check(&mut client, "LATENCY DOCTOR", "command: ");
    assert!(client.call("LATENCY HISTORY command").items()[0].items()[1].integer() >= 30);
    check(&mut client, "CONFIG SET latency-monitor-threshold 0 slowlog-max-len 0", "+OK");
    check(&mut client, "LATENCY RESET no-such command", ":1");
    check(&mut client, "SLOWLOG LEN", ":0");
}

#[test]
fn expired_keys_stay_while_active_expiry_is_off() {
    on_each_shard_count(WITH_DEBUG, |server| {
        let mut client = server.connect();
        client.run_all(["DEBUG SET-ACTIVE-EXPIRE 0", "SET a 1 PX 1", "DEBUG SLEEP 0.2", "PING"]);
        check(&mut client, "DEBUG OBJECT a", "encoding:int");
        assert!(client.call("MEMORY USAGE a").integer() > 0);
        check(&mut client, "DBSIZE", ":1");
        client.run_all(["DEBUG SET-ACTIVE-EXPIRE 1"]);
        eventually("the key is swept", || client.call("DBSIZE").integer() == 0);
    });
}

/// The expected counts are those of Redis 8.8.
#[test]
fn each_element_written_counts_as_a_change() {
    const WRITES: &[(&str, u64)] = &[
        ("RPUSH list a a b c d e f g", 8),
        ("LPUSHX list x y", 2),
        ("LPOP list 2", 2),
        ("LREM list 0 a", 2),
        ("LTRIM list 0 -1", 0),
        ("LTRIM list 1 -2", 2),
        ("LMOVE list other LEFT LEFT", 1),
        ("SADD set a b c d e e", 5),
        ("SREM set a b x", 2),
        ("SPOP set 9", 3),
        ("HSET hash a 1 b 2 c 3 d 4", 4),
        ("HEXPIRE hash 1000 FIELDS 3 a b x", 2),
        ("HDEL hash a b x", 2),
        ("ZADD zset 1 a 2 b 3 c 4 d 5 e 6 f 7 g", 7),
        ("ZADD zset 1 a 0 b 8 h", 2),
        ("ZREM zset a b x", 2),
        ("ZPOPMIN zset 2", 2),
        ("ZREMRANGEBYRANK zset 0 1", 2),
        ("BITFIELD bits SET u8 0 1 SET u8 8 0 GET u8 0", 2),
        ("BITFIELD bits SET u8 0 1 SET u8 8 2", 1),
        ("PFADD sketch a b", 3),
        ("XADD stream 1-1 a 1", 1),
        ("XADD stream 2-1 a 1", 1),
        ("XDEL stream 1-1 2-1 3-1", 2),
        ("XADD stream 3-1 a 1", 1),
        ("XADD stream 4-1 a 1", 1),
        ("XGROUP CREATE stream group 0", 1),
        ("XREADGROUP GROUP group ann STREAMS stream >", 2),
        ("XCLAIM stream group bob 0 3-1 4-1", 3),
        ("XACK stream group 3-1 4-1", 2),
        ("SORT list ALPHA STORE sorted", 3),
        ("GEOADD places 1 1 a 1 1.1 b", 2),
        ("GEOSEARCHSTORE near places FROMMEMBER a BYRADIUS 100 km", 2),
        ("RENAME near close", 1),
        ("MOVE close 1", 1),
    ];
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        for &(write, count) in WRITES {
            let before = figure(&mut client, "rdb_changes_since_last_save");
            client.run_all([write]);
            let after = figure(&mut client, "rdb_changes_since_last_save");
            assert_eq!(after - before, count, "{write}");
        }
    });
}

/// The expected digests are those of Redis 8.8.
#[test]
fn digests_equal_those_of_redis() {
    on_each_shard_count(WITH_DEBUG, |server| {
        let mut client = server.connect();
        check(&mut client, "DEBUG DIGEST", &"0".repeat(40));
        client.run_all([
            "DEBUG POPULATE 100",
            "SET timed 1 EX 1000",
            "RPUSH list a 1 b",
            "SADD numbers 3 1 2",
            "SADD words a b 7",
            "SELECT 5",
            "SETBIT sparse 1000000 1",
            "ZADD scores 1.5 a -inf b 3 c",
            "XADD stream 1-2 a 1 b 2",
            "HSET hash a 1 b 2",
            "HEXPIRE hash 1000 FIELDS 1 a",
        ]);
        check(&mut client, "DEBUG DIGEST-VALUE hash", "c07db73128914a41e685572f9d83e5ec946f598d");
        check(&mut client, "DEBUG DIGEST", "d76bed30af211f57864a94add7dc6ed5922e52b0");
        client.run_all(["ZADD round 100000000 a"]);
        check(&mut client, "DEBUG DIGEST-VALUE round", "dddc2403b2725e5c991f1c5adc90b762a5730adf");
    });
}

#[test]
fn debug_protocol_gives_each_type() {
    let server = ringer(1, WITH_DEBUG);
    let (mut resp2, mut resp3) = (server.connect(), server.connect());
    resp3.run_all(["HELLO 3"]);
    for (name, old, new) in [
        ("double", r#""3.141""#, ",3.141"),
        ("bignum", r#""1234567999"#, "(1234567999"),
        ("null", "$-1", "_"),
        ("set", "[:0 :1 :2]", "~[:0 :1 :2]"),
        ("map", "[:0 :0 :1 :1 :2 :0]", "{:0=#f :1=#t :2=#f}"),
        ("attrib", "Some real reply", r#"|{"key-popularity"=["key:123" :90]} "Some real"#),
        ("verbatim", r#""This is"#, r#"="txt:This is"#),
        ("TRUE", ":1", "#t"),
        ("push", "RESP2 is not supported", r#">["server-cpu-usage" :42]"#),
    ] {
        check(&mut resp2, &format!("DEBUG PROTOCOL {name}"), old);
        check(&mut resp3, &format!("DEBUG PROTOCOL {name}"), new);
    }
    assert_eq!(resp3.read().text(), "Some real reply following the push reply");
}
