//! What holds while the data grows, shrinks and expires.

use std::collections::HashSet;
use std::ops::Range;

use crate::support::{Client, eventually, on_each_shard_count};

/// How to scan one kind of table, and to add and remove the element `NAME`.
struct Table {
    scan: &'static str,
    add: &'static str,
    remove: &'static str,
}

const TABLES: [Table; 4] = [
    Table { scan: "SCAN", add: "SET NAME 1", remove: "DEL NAME" },
    Table { scan: "HSCAN hash", add: "HSET hash NAME 1", remove: "HDEL hash NAME" },
    Table { scan: "SSCAN set", add: "SADD set NAME", remove: "SREM set NAME" },
    Table { scan: "ZSCAN zset", add: "ZADD zset 1 NAME", remove: "ZREM zset NAME" },
];

const LASTING: usize = 600;
const CHURN_PER_STEP: usize = 1000;
const CHURN_STEPS: usize = 8;

fn for_each_name(client: &mut Client, command: &str, prefix: &str, numbers: Range<usize>) {
    client.run_all(numbers.map(|n| command.replace("NAME", &format!("{prefix}:{n}"))));
}

/// Scans to the end, and between the first steps runs `churn` on batches of other elements.
fn assert_scan_finds_the_lasting(client: &mut Client, scan: &str, churn: &str) {
    let (mut cursor, mut seen) = ("0".to_owned(), HashSet::new());
    for step in 0.. {
        assert!(step < 100_000, "{scan} does not end");
        let reply = client.call(&format!("{scan} {cursor} COUNT 20"));
        seen.extend(reply.items()[1].items().iter().map(|name| name.text().to_owned()));
        cursor = reply.items()[0].text().to_owned();
        if cursor == "0" {
            assert!(step >= CHURN_STEPS, "{scan} ended before the table had changed");
            break;
        }
        if step < CHURN_STEPS {
            let batch = step * CHURN_PER_STEP..(step + 1) * CHURN_PER_STEP;
            for_each_name(client, churn, "passing", batch);
        }
    }
    let missed = (0..LASTING).find(|n| !seen.contains(&format!("lasting:{n}")));
    assert_eq!(missed, None, "{scan} during {churn}");
}

#[test]
fn a_scan_finds_every_lasting_element_while_the_table_grows_and_shrinks() {
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        for table in TABLES {
            for_each_name(&mut client, table.add, "lasting", 0..LASTING);
            assert_scan_finds_the_lasting(&mut client, table.scan, table.add);
            assert_scan_finds_the_lasting(&mut client, table.scan, table.remove);
        }
    });
}

#[test]
fn keys_expire_without_being_touched() {
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        for database in [0, 9] {
            client.run_all([format!("SELECT {database}")]);
            for_each_name(&mut client, "SET NAME v PX 50", "brief", 0..3000);
            for_each_name(&mut client, "SET NAME v EX 10000", "long", 0..5);
            client.run_all(["MULTI", "SET spared v PX 50", "PERSIST spared", "EXEC"]);
        }
        for database in [0, 9] {
            client.run_all([format!("SELECT {database}")]);
            eventually("only the lasting keys are left", || client.call("DBSIZE") == ":6");
        }
        assert_eq!(client.info("expired_keys"), "6000");
    });
}

#[test]
fn sparse_bitmaps_are_never_inflated() {
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        let before = server.resident_bytes();
        for (command, reply) in [
            ("SETBIT oak 4294967295 1", ":0"),
            ("SETBIT elm 4294967295 1", ":0"),
            ("SETBIT elm 2000000000 1", ":0"),
            ("STRLEN oak", ":536870912"),
            ("BITCOUNT elm", ":2"),
            ("BITCOUNT elm 0 -2", ":1"),
            ("BITPOS elm 1", ":2000000000"),
            ("GETRANGE oak -2 -1", r#""\x00\x01""#),
            ("BITOP XOR fir oak elm", ":536870912"),
            ("BITPOS fir 1", ":2000000000"),
            ("BITOP AND yew oak elm", ":536870912"),
            ("BITCOUNT yew", ":1"),
            ("COPY yew ash", ":1"),
            ("GETBIT ash 4294967295", ":1"),
        ] {
            assert_eq!(client.call(command), reply, "{command}");
            // An eighth of one dense bitmap, which leaves room for each shard's first huge pages.
            let growth = server.resident_bytes().saturating_sub(before);
            assert!(growth < 64 << 20, "the server has grown by {growth} bytes after {command}");
        }
        let usage: u64 = client.info("used_memory").parse().unwrap();
        assert!(usage < 128 << 20, "used_memory is {usage}");
    });
}
