//! Messages, events and invalidations under load, and between connections that know of each other.

use std::thread;

use crate::support::{Client, Reply, Server, eventually, on_each_shard_count};

fn client_after(server: &Server, commands: &[&str]) -> Client {
    let mut client = server.connect();
    client.run_all(commands);
    client
}

#[test]
fn all_subscribers_see_concurrent_publishers_in_one_order() {
    const EACH: usize = 500;
    on_each_shard_count(&[], |server| {
        let greetings = ["HELLO 2", "HELLO 3"].iter().cycle().take(6);
        let mut subscribers: Vec<_> =
            greetings.map(|hello| client_after(server, &[hello, "PSUBSCRIBE *"])).collect();
        thread::scope(|scope| {
            for channel in 0..3 {
                let mut publisher = server.connect();
                scope.spawn(move || {
                    (0..EACH).for_each(|n| publisher.run_all([format!("PUBLISH {channel} {n}")]));
                });
            }
        });
        let mut histories = subscribers.iter_mut().map(|subscriber| {
            (0..3 * EACH).map(|_| subscriber.read().items()[2..].to_vec()).collect::<Vec<_>>()
        });
        let first = histories.next().unwrap();
        assert!(histories.all(|history| history == first));
        for channel in ["0", "1", "2"] {
            let messages = first.iter().filter(|it| it[0].text() == channel);
            assert!(messages.map(|it| it[1].text().parse::<usize>().unwrap()).eq(0..EACH));
        }
    });
}

#[test]
fn a_subscriber_that_stops_reading_is_dropped_and_the_others_lose_nothing() {
    const MAX_MESSAGES: usize = 2000;
    on_each_shard_count(&["--client-output-buffer-limit", "pubsub 1mb 0 0"], |server| {
        let mut publisher = server.connect();
        let _stalled = client_after(server, &["SUBSCRIBE news"]);
        let mut reader = client_after(server, &["SUBSCRIBE news"]);
        let is_dropped = (0..MAX_MESSAGES).any(|number| {
            // Messages that are copied and messages that are shared.
            let message = vec![number as u8; [1000, 100_000][number % 2]];
            let receivers = publisher.call_words(&[&b"PUBLISH"[..], b"news", &message]).integer();
            assert!(reader.read().items()[2].bytes() == message);
            receivers == 1
        });
        assert!(is_dropped);
        assert_eq!(publisher.info("client_output_buffer_limit_disconnections"), "1");
    });
}

/// Each round is more than the engine lets wait for delivery, so the publisher is held and let go.
#[test]
fn a_publisher_that_outruns_the_delivery_goes_on_afterwards() {
    let message = "m".repeat(1 << 20);
    on_each_shard_count(&[], |server| {
        let mut subscribers: Vec<_> =
            (0..20).map(|_| client_after(server, &["SUBSCRIBE news"])).collect();
        let mut publisher = server.connect();
        publisher.run_all(vec![format!("PUBLISH news {message}"); 5]);
        for subscriber in &mut subscribers {
            (0..5).for_each(|_| assert!(subscriber.read().items()[2].text() == message));
        }
    });
}

#[test]
fn a_client_that_hangs_up_leaves_nothing_behind() {
    const COUNTS: [&str; 6] = [
        "pubsub_channels",
        "pubsub_patterns",
        "pubsubshard_channels",
        "tracking_total_keys",
        "tracking_total_items",
        "tracking_total_prefixes",
    ];
    on_each_shard_count(&[], |server| {
        let mut observer = server.connect();
        let reader = client_after(server, &["CLIENT TRACKING ON", "GET oak"]);
        let mut listener = client_after(server, &["HELLO 3", "CLIENT TRACKING ON BCAST"]);
        listener.run_all(["SUBSCRIBE oak", "PSUBSCRIBE o*", "SSUBSCRIBE elm"]);
        assert!(listener.call("CLIENT INFO").text().contains("flags=PtB db=0 sub=1 psub=1 ssub=1"));
        assert_eq!(COUNTS.map(|count| observer.info(count)), ["1"; 6]);
        drop((reader, listener));
        eventually("they are forgotten", || COUNTS.iter().all(|count| observer.info(count) == "0"));
    });
}

#[test]
fn invalidations_can_be_redirected() {
    on_each_shard_count(&[], |server| {
        let (mut cache, mut writer) = (client_after(server, &["HELLO 3"]), server.connect());
        for (greeting, heading) in [
            ("SUBSCRIBE __redis__:invalidate", r#"["message" "__redis__:invalidate""#),
            ("HELLO 3", r#">["invalidate""#),
        ] {
            let mut target = server.connect();
            let id = target.call("CLIENT ID").integer();
            target.call(greeting);
            cache.run_all([&format!("CLIENT TRACKING ON REDIRECT {id}"), "MGET oak elm"]);
            assert_eq!(cache.call("CLIENT GETREDIR").integer(), id);
            writer.call("SET oak 1");
            assert_eq!(target.read().to_string(), format!(r#"{heading} ["oak"]]"#));

            assert_eq!(target.call("QUIT"), "+OK");
            writer.call("SET elm 1");
            assert_eq!(cache.read().to_string(), format!(r#">["tracking-redir-broken" :{id}]"#));
            assert!(cache.call("CLIENT TRACKINGINFO").to_string().contains("broken_redirect"));
        }
    });
}

#[test]
fn keys_beyond_the_tracking_limit_are_invalidated_after_the_reply() {
    on_each_shard_count(&["--tracking-table-max-keys", "10"], |server| {
        let mut cache = client_after(server, &["HELLO 3", "CLIENT TRACKING ON"]);
        let keys: Vec<_> = (0..10_000).map(|number| format!("key:{number}")).collect();
        assert_eq!(cache.call(&format!("MGET {}", keys.join(" "))).items().len(), keys.len());
        for _ in 10..keys.len() {
            assert_eq!(cache.read().items()[0].text(), "invalidate");
        }
        assert_eq!(cache.info("tracking_total_keys"), "10");
    });
}

/// If an invalidation overtook its reply, the cache would keep a stale value and wait for ever.
#[test]
fn a_cache_follows_a_busy_writer_to_its_last_value() {
    const LAST: usize = 2000;
    on_each_shard_count(&[], |server| {
        let mut cache = client_after(server, &["HELLO 3", "CLIENT TRACKING ON"]);
        let mut writer = client_after(server, &["SET count 0"]);
        let writing = thread::spawn(move || (0..LAST).for_each(|_| _ = writer.call("INCR count")));
        loop {
            let value = cache.call("GET count");
            assert!(matches!(value, Reply::Bulk(_)), "{value} came before the reply");
            if value.text() == LAST.to_string() {
                break;
            }
            assert_eq!(cache.read(), r#">["invalidate" ["count"]]"#);
        }
        writing.join().unwrap();
    });
}
