//! Connections move between loops while in use, and no client can tell.

use std::collections::BTreeSet;
use std::thread;

use crate::support::{Client, eventually, ringer};

const MESSAGES: i64 = 3000;

fn loops_in_use(client: &mut Client) -> usize {
    let list = client.call("CLIENT LIST");
    let fields = list.text().split_whitespace();
    fields.filter(|field| field.starts_with("io-thread=")).collect::<BTreeSet<_>>().len()
}

#[test]
fn moving_connections_lose_and_reorder_nothing() {
    let server = ringer(5, &[]);
    let [mut admin, mut producer, mut subscriber, mut consumer] =
        [(); 4].map(|()| server.connect());
    subscriber.run_all(["HELLO 3", "SUBSCRIBE news"]);
    thread::scope(|scope| {
        let clients = [
            scope.spawn(|| {
                for n in 1..=MESSAGES {
                    let commands =
                        [format!("PUBLISH news {n}"), format!("RPUSH jobs {n}"), "INCR n".into()];
                    assert_eq!(producer.pipeline(commands)[2].integer(), n);
                }
            }),
            scope.spawn(|| {
                for n in 1..=MESSAGES {
                    assert_eq!(subscriber.read(), &*format!(r#">["message" "news" "{n}"]"#));
                }
            }),
            scope.spawn(|| {
                for n in 1..=MESSAGES {
                    assert_eq!(consumer.call("BLPOP jobs 0").items()[1].text(), n.to_string());
                }
            }),
        ];
        while !clients.iter().all(|client| client.is_finished()) {
            admin.run_all(["CONFIG SET pack-connections yes"]);
            admin.run_all(["CONFIG SET pack-connections no"]);
        }
    });
}

#[test]
fn light_load_gathers_on_one_loop_unless_told_otherwise() {
    let server = ringer(5, &["--pack-connections", "yes"]);
    let mut clients = [(); 10].map(|()| server.connect());
    clients.iter_mut().for_each(|client| client.run_all(["PING"]));
    assert_eq!(loops_in_use(&mut clients[0]), 1);
    clients[0].run_all(["CONFIG SET pack-connections no"]);
    eventually("every loop has connections", || loops_in_use(&mut clients[0]) == 5);
}
