//! What a transcript cannot show of hashes and sets.

use std::collections::BTreeSet;

use crate::support::{eventually, on_each_shard_count, ringer};

#[test]
fn an_expired_field_is_hidden_before_it_is_swept() {
    on_each_shard_count(&["--enable-debug-command", "local"], |server| {
        let mut client = server.connect();
        client.run_all([
            "DEBUG SET-ACTIVE-EXPIRE 0",
            "HSET h kept 1",
            "HSETEX h PX 1 FIELDS 3 read 5 counted 5 swept 5",
        ]);
        eventually("the fields expire", || client.call("HKEYS h").items().len() == 1);
        assert_eq!(client.call("HLEN h").integer(), 4);
        assert_eq!(client.call("HPERSIST h FIELDS 1 read").items()[0].integer(), -2);
        assert!(client.call("HGET h read").is_null());
        assert_eq!(client.call("HINCRBY h counted 1").integer(), 1);
        assert_eq!(client.info("expired_subkeys"), "2");
        assert!(client.info("db0").ends_with("subexpiry=1"));

        client.run_all(["DEBUG SET-ACTIVE-EXPIRE 1"]);
        eventually("the sweep runs", || client.call("HLEN h").integer() == 2);
        assert_eq!(client.info("expired_subkeys_active"), "1");
        assert!(client.info("db0").ends_with("subexpiry=0"));
    });
}

#[test]
fn a_sample_too_long_to_send_is_refused() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    client.run_all(["SADD s a b".to_owned(), format!("HSET h field {}", "v".repeat(100_000))]);
    for sample in ["SRANDMEMBER s -9223372036854775807", "HRANDFIELD h -20000 WITHVALUES"] {
        assert!(client.call(sample).is_error());
    }
    assert_eq!(client.call("HRANDFIELD h -20000").items().len(), 20_000);
}

#[test]
fn a_scan_meets_every_lasting_member_while_the_set_grows_and_shrinks() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    let members = |prefix: &str, count: usize| -> Vec<_> {
        (0..count).map(|number| format!("{prefix}{number}")).collect()
    };
    let (lasting, passing) = (members("lasting", 300), members("passing", 6000).join(" "));
    client.run_all([format!("SADD s {}", lasting.join(" "))]);
    let (mut cursor, mut met) = ("0".to_owned(), BTreeSet::new());
    for verb in ["SADD", "SREM"].iter().cycle() {
        let reply = client.call(&format!("SSCAN s {cursor} COUNT 80 MATCH lasting*"));
        met.extend(reply.items()[1].items().iter().map(|member| member.text().to_owned()));
        cursor = reply.items()[0].text().to_owned();
        if cursor == "0" {
            break;
        }
        client.run_all([format!("{verb} s {passing}")]);
    }
    assert_eq!(met, lasting.into_iter().collect());
}
