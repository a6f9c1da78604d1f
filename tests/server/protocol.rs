//! Framing, its limits, and clients that write in awkward ways.

use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::support::{Reply, Stream, encode, on_each_shard_count};

#[test]
fn a_protocol_error_closes_only_that_connection() {
    let endless = "1".repeat(66 * 1024);
    let cases = [
        ("*x\r\n", "invalid multibulk length"),
        ("*2147483648\r\n", "invalid multibulk length"),
        ("*1\r\n$x\r\n", "invalid bulk length"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$536870913\r\n", "invalid bulk length"),
        ("*1\r\n:1\r\n", "expected '$', got ':'"),
        ("GET \"open\r\n", "unbalanced quotes in request"),
        (&endless, "too big inline request"),
        (&format!("*{endless}"), "too big mbulk count string"),
        (&format!("*1\r\n${endless}"), "too big bulk count string"),
    ];
    on_each_shard_count(&[], |server| {
        let mut bystander = server.connect();
        for (count, (input, cause)) in (1..).zip(cases) {
            let mut client = server.connect();
            client.queue("INCR before").queue_raw(input.as_bytes());
            assert_eq!(client.read().integer(), count);
            assert_eq!(client.read(), Reply::Error(format!("ERR Protocol error: {cause}").into()));
            client.assert_closed();
            assert_eq!(bystander.call("GET before").integer(), count);
        }
    });
}

#[test]
fn the_body_of_an_http_request_never_runs() {
    on_each_shard_count(&[], |server| {
        for start in ["POST / HTTP/1.1", "PUT / HTTP/1.1\r\nHost: localhost"] {
            let mut client = server.connect();
            client.queue_raw(format!("{start}\r\n\r\nSET key 1\r\n").as_bytes()).finish_sending();
            while client.try_read().is_ok() {}
            assert_eq!(server.connect().call("EXISTS key"), ":0");
        }
    });
}

#[test]
fn a_claimed_length_allocates_nothing() {
    on_each_shard_count(&[], |server| {
        let before = server.resident_bytes();
        let claims = ["*2147483647\r\n$1\r\na\r\n", "*2\r\n$4\r\nECHO\r\n$536870912\r\nabc"];
        let make_claim = |claim: &str| {
            let mut client = server.connect();
            assert_eq!(client.queue("PING").queue_raw(claim.as_bytes()).read(), "+PONG");
            client
        };
        let mut clients: Vec<_> = claims.repeat(10).into_iter().map(make_claim).collect();
        for client in &mut clients {
            assert_eq!(client.poll(Duration::from_millis(1)).unwrap(), Stream::Silent);
        }
        assert!(server.resident_bytes() < before + (64 << 20));
    });
}

#[test]
fn the_bulk_limit_bounds_arguments_and_strings() {
    on_each_shard_count(&["--proto-max-bulk-len", "1mb"], |server| {
        let mut client = server.connect();
        assert_eq!(client.call_words(&["SET", "key", &"x".repeat(1 << 20)]), "+OK");
        let too_long = r#"-"ERR string exceeds maximum allowed size (proto-max-bulk-len)""#;
        assert_eq!(client.call("APPEND key x"), too_long);
        let invalid = r#"-"ERR Protocol error: invalid bulk length""#;
        assert_eq!(client.queue_raw(b"*2\r\n$4\r\nECHO\r\n$1048577\r\n").read(), invalid);
    });
}

#[test]
fn a_client_that_overfills_its_query_buffer_is_dropped() {
    on_each_shard_count(&["--client-query-buffer-limit", "1mb"], |server| {
        let request = encode(&["SET", "key", &"x".repeat(8 << 20)]);
        let outcome = server.connect().queue_raw(&request).try_read();
        assert!(outcome.is_err(), "a request over the limit was answered: {outcome:?}");
        assert_eq!(server.connect().call("EXISTS key"), ":0");
    });
}

#[test]
fn the_query_limit_spares_a_pipeline_that_can_run() {
    on_each_shard_count(&["--client-query-buffer-limit", "1mb"], |server| {
        let (mut client, request) = (server.connect(), encode(&["SET", "key", &"x".repeat(500)]));
        client.queue_raw(&request.repeat(20_000));
        (0..20_000).for_each(|_| assert_eq!(client.read(), "+OK"));
        let behind_a_wait = client.queue("BLPOP queue 0").queue_raw(&request.repeat(20_000));
        assert!(behind_a_wait.try_read().is_err());
    });
}

#[test]
fn requests_may_be_split_at_any_byte() {
    let input = [
        &encode(&["MSET", "oak", "a\r\nb", "elm", ""])[..],
        b"\r\n*0\r\nMGET  oak \"elm\"\r\nECHO 'x y'\n",
        &encode(&["DEL", "oak", "elm"]),
    ]
    .concat();
    let replies = ["+OK", r#"["a\r\nb" ""]"#, r#""x y""#, ":2"];
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        let in_two = (1..input.len()).map(|cut| vec![&input[..cut], &input[cut..]]);
        for pieces in in_two.chain([input.chunks(1).collect()]) {
            for piece in &pieces {
                client.queue_raw(piece).flush();
                thread::sleep(Duration::from_millis(1));
            }
            assert_eq!(replies.map(|_| client.read()), replies, "cut after {}", pieces[0].len());
        }
    });
}

#[test]
fn big_values_and_long_commands_arrive_intact() {
    let mut value = vec![0; 24 << 20];
    Rng::with_seed(1).fill(&mut value);
    let elements: Vec<_> = (0..100_000).map(|n| n.to_string()).collect();
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        for length in [4095, 4096, 16 << 10, (64 << 10) + 1, 1 << 20, value.len()] {
            let value = &value[..length];
            client.queue_raw(&encode(&[b"SET", &b"big"[..], value]));
            // The reply must keep the bytes that the key held when it was read.
            client.queue("GET big").queue("SETRANGE big 0 changed").queue("DEL big");
            let [set, get, changed, deleted] = [(); 4].map(|()| client.read());
            assert!(get.bytes() == value, "a value of {length} bytes came back changed");
            assert_eq!([set, changed, deleted], ["+OK", &format!(":{length}"), ":1"]);
        }
        assert_eq!(client.call(&format!("RPUSH list {}", elements.join(" "))), ":100000");
        assert!(client.call("LRANGE list 0 -1").items().iter().map(Reply::text).eq(&elements));
    });
}

/// Both directions carry more than the sockets can buffer, so a server that stopped reading until
/// its replies had drained would deadlock this client.
#[test]
fn a_long_pipeline_may_be_written_before_any_read() {
    const ROUNDS: i64 = 30_000;
    let padding = "p".repeat(1000);
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        for round in 0..ROUNDS {
            client.queue(&format!("INCR counter:{}", round % 10));
            client.queue_raw(&encode(&["ECHO", &padding]));
        }
        for round in 0..ROUNDS {
            assert_eq!(client.read().integer(), round / 10 + 1);
            assert_eq!(client.read().text(), padding);
        }
    });
}

#[test]
fn a_half_closed_client_still_gets_its_replies() {
    let value = "v".repeat(100_000);
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        client.queue_raw(&encode(&["SET", "key", &value]));
        for _ in 0..200 {
            client.queue("GET key");
        }
        client.queue_raw(b"*2\r\n$3\r\nDEL\r\n$3\r\nke").finish_sending();
        assert_eq!(client.read(), "+OK");
        (0..200).for_each(|_| assert_eq!(client.read().bytes().len(), value.len()));
        client.assert_closed();
        assert_eq!(server.connect().call("EXISTS key"), ":1");
    });
}
