//! What transcripts cannot hold: scripts that run long, pauses, the cache's bound, and the limits
//! at which ringer answers with an error where Redis would hang or crash.

use crate::support::{
    Client, PATIENCE, Reply, SHARD_COUNTS, Server, Stream, eventually, on_each_shard_count, ringer,
};

const SOON_BUSY: &[&str] = &["--busy-reply-threshold", "1"];
const FOREVER: &str = "while true do end";

fn eval(client: &mut Client, script: &str) -> Reply {
    client.call_words(&["EVAL", script, "0"])
}

#[track_caller]
fn assert_has(reply: Reply, expected: &str) {
    assert!(reply.to_string().contains(expected), "got {reply}");
}

/// Sends a request that runs long, and returns its client and one that has been told BUSY.
fn occupy(server: &Server, request: &str) -> (Client, Client) {
    let (mut runner, mut other) = (server.connect(), server.connect());
    runner.queue(request).flush();
    eventually("the server is busy", || other.call("PING").is_error());
    (runner, other)
}

#[test]
fn every_client_is_told_busy_until_the_kill() {
    on_each_shard_count(SOON_BUSY, |server| {
        let mut early: Vec<_> = (0..20).map(|_| server.connect()).collect();
        let (mut runner, mut operator) = occupy(server, &format!("EVAL '{FOREVER}' 0"));
        runner.queue("PING").flush();
        let mut late: Vec<_> = (0..20).map(|_| server.connect()).collect();
        for client in early.iter_mut().chain(&mut late) {
            for reply in client.pipeline(["SET oak 1", "MGET oak elm", "EVAL 'return 1' 0"]) {
                assert_has(reply, "BUSY Redis is busy running a script. You can only call SCRIPT");
            }
        }
        drop(late);
        assert_has(operator.call("FUNCTION KILL"), "BUSY");
        assert_has(operator.call("FUNCTION STATS"), "BUSY");
        assert_has(operator.call("SHUTDOWN"), "BUSY");
        assert_eq!(operator.call("SCRIPT KILL").text(), "OK");
        assert_has(runner.read(), "ERR Script killed by user with SCRIPT KILL... script: ");
        assert_eq!(runner.read().text(), "PONG");
        early.iter_mut().for_each(|client| assert!(client.call("GET oak").is_null()));
        assert_has(operator.call("SCRIPT KILL"), "NOTBUSY");
        assert_eq!(eval(&mut runner, "for i = 1, 10 do end return 1").integer(), 1);
    });
}

#[test]
fn a_kill_that_is_sent_along_with_the_script_gets_through() {
    on_each_shard_count(
        &["--busy-reply-threshold", "1", "--enable-debug-command", "yes"],
        |server| {
            let [mut sleeper, mut runner, mut operator] = [(); 3].map(|()| server.connect());
            for _ in 0..10 {
                // Requests gather during the sleep, so they tend to share a turn.
                sleeper.queue("DEBUG SLEEP 0.01").flush();
                runner.queue(&format!("EVAL '{FOREVER}' 0")).flush();
                eventually("the kill is taken", || !operator.call("SCRIPT KILL").is_error());
                assert_has(runner.read(), "killed");
                sleeper.read();
            }
        },
    );
}

#[test]
fn no_script_outlasts_a_kill() {
    let scripts = [
        "while true do pcall(function() while true do end end) end",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "local function fork(n) for i = 1, n do coroutine.wrap(fork)(n - 1) end end fork(50)",
        "while true do load(math.random) end",
        "while true do redis.pcall('GET', 'oak') end",
        "coroutine.resume(coroutine.create(function() while true do end end)) redis.call('SET', 'oak', 1)",
    ];
    on_each_shard_count(SOON_BUSY, |server| {
        for script in scripts {
            let (mut runner, mut operator) = occupy(server, &format!("EVAL \"{script}\" 0"));
            assert_eq!(operator.call("SCRIPT KILL").text(), "OK");
            assert_has(runner.read(), "killed");
            assert!(runner.call("GET oak").is_null());
        }
    });
}

#[test]
fn a_long_function_is_described_and_killed() {
    on_each_shard_count(SOON_BUSY, |server| {
        let library =
            format!("#!lua name=a\nredis.register_function('spin', function() {FOREVER} end)");
        server.connect().call_words(&["FUNCTION", "LOAD", &library]);
        let (mut runner, mut operator) = occupy(server, "FCALL spin 1 oak");
        assert_has(
            operator.call("FUNCTION STATS"),
            r#""spin" "command" ["FCALL" "spin" "1" "oak"]"#,
        );
        assert_has(operator.call("SCRIPT KILL"), "You can only call FUNCTION KILL");
        assert_eq!(operator.call("FUNCTION KILL").text(), "OK");
        assert_has(runner.read(), "script: spin, on @user_function:2.");
    });
}

#[test]
fn a_transaction_that_meets_a_busy_server_is_dropped_whole() {
    on_each_shard_count(SOON_BUSY, |server| {
        let mut client = server.connect();
        client.run_all(["MULTI", "SET oak 1"]);
        let (mut runner, mut operator) = occupy(server, &format!("EVAL '{FOREVER}' 0"));
        assert_has(client.call("EXEC"), "EXECABORT Transaction discarded because of: BUSY");
        assert_eq!(client.call("MULTI").text(), "OK");
        assert_has(client.call("SET oak 2"), "BUSY");
        operator.call("SCRIPT KILL");
        runner.read();
        assert_has(client.call("EXEC"), "EXECABORT");
        assert!(client.call("GET oak").is_null());
    });
}

#[test]
fn waiters_and_subscribers_live_through_a_busy_spell() {
    on_each_shard_count(SOON_BUSY, |server| {
        let [mut waiter, mut leaver, mut subscriber] = [(); 3].map(|()| server.connect());
        waiter.queue("BLPOP jobs 0").flush();
        leaver.queue("BLPOP other 0").flush();
        eventually("both block", || subscriber.info("blocked_clients") == "2");
        subscriber.call("SUBSCRIBE news");
        let (runner, mut operator) = occupy(server, &format!("EVAL '{FOREVER}' 0"));
        drop((runner, leaver));
        assert_has(subscriber.call("PING"), "BUSY");
        assert_eq!(operator.call("SCRIPT KILL").text(), "OK");
        eventually("the script ends", || !operator.call("PING").is_error());
        operator.run_all(["RPUSH jobs one", "PUBLISH news two"]);
        assert_has(waiter.read(), "one");
        assert_has(subscriber.read(), "two");
        eventually("nobody waits", || operator.info("blocked_clients") == "0");
    });
}

#[test]
fn only_a_shutdown_ends_a_script_that_has_written() {
    for shards in SHARD_COUNTS {
        let mut server = ringer(shards, SOON_BUSY);
        let request = format!("EVAL \"redis.call('SET', 'oak', 1) {FOREVER}\" 0");
        let (_runner, mut operator) = occupy(&server, &request);
        assert_has(operator.call("SCRIPT KILL"), "UNKILLABLE");
        operator.queue("SHUTDOWN NOSAVE").flush();
        assert!(server.wait_for_exit().success());
    }
}

#[test]
fn a_pause_of_writes_holds_back_only_scripts_that_may_write() {
    on_each_shard_count(&[], |server| {
        let mut operator = server.connect();
        let library = "#!lua name=a\nlocal function one() return 1 end \
            redis.register_function('writer', one) \
            redis.register_function{function_name='reader', callback=one, flags={'no-writes'}}";
        operator.call_words(&["FUNCTION", "LOAD", library]);
        let reader = r##""#!lua flags=no-writes\nreturn 1""##;
        let [reading, writing] = [reader, "'return 1'"]
            .map(|script| operator.call(&format!("SCRIPT LOAD {script}")).text().to_owned());
        operator.run_all(["CLIENT PAUSE 100000 WRITE"]);
        for request in [
            &format!("EVAL {reader} 0"),
            &format!("EVALSHA {reading} 0"),
            "EVAL_RO 'return 1' 0",
            "FCALL reader 0",
        ] {
            assert_eq!(operator.call(request).integer(), 1);
        }
        let held = ["EVAL 'return 1' 0", &format!("EVALSHA {writing} 0"), "FCALL writer 0"].map(
            |request| {
                let mut client = server.connect();
                client.queue(request).flush();
                client
            },
        );
        eventually("all are held", || operator.info("blocked_clients") == "3");
        operator.run_all(["CLIENT UNPAUSE"]);
        held.into_iter().for_each(|mut client| assert_eq!(client.read().integer(), 1));
    });
}

#[test]
fn the_cache_keeps_loaded_scripts_and_the_latest_500_others() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    let digests =
        eval(&mut client, "return {redis.sha1hex('return 1'), redis.sha1hex('return 2')}");
    let [used, idle] = [0, 1].map(|place| digests.items()[place].text().to_owned());
    client.run_all(["SCRIPT FLUSH"]);
    let loaded = client.call("SCRIPT LOAD 'return 0'").text().to_owned();
    client.run_all((1..=500).map(|number| format!("EVAL 'return {number}' 0")));
    client.run_all([&format!("EVALSHA {used} 0"), "EVAL 'return 501' 0"]);
    let exists = client.call(&format!("SCRIPT EXISTS {loaded} {used} {idle}"));
    assert_eq!(exists.to_string(), "[:1 :1 :0]");
    assert_eq!(client.info("number_of_cached_scripts"), "501");
    assert_eq!(client.info("evicted_scripts"), "1");
}

#[test]
fn a_commands_error_is_counted_once() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    client.run_all(["SET oak word"]);
    for script in
        ["return redis.call('INCR', 'oak')", "return redis.pcall('INCR', 'oak')", "error()"]
    {
        assert!(eval(&mut client, script).is_error());
    }
    assert_eq!(client.info("total_error_replies"), "3");
    assert_has(client.call("INFO commandstats"), "failed_calls=3");
}

#[test]
fn deep_recursion_ends_in_errors() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    let json = "local json = cjson.new() json.encode_max_depth(1e9) json.decode_max_depth(1e9)";
    for (deepest, error) in [
        ("string.find(('a'):rep(1e6), ('a?'):rep(1e6))", "pattern too complex"),
        ("error(string.find(('a'):rep(2e4), ('a?'):rep(2e4)) .. ' matched')", "1 matched"),
        ("local t = {} t[1] = t json.encode(t)", "excessive nesting"),
        ("json.decode(('['):rep(1e5))", "too many nested data structures"),
        ("cmsgpack.unpack(('\\145'):rep(1e5))", "stack overflow"),
    ] {
        // Each level of `gsub` holds a large buffer on the thread's stack.
        let script = format!(
            "{json} local function down(n) if n == 0 then {deepest} end \
             string.gsub('a', 'a', function() down(n - 1) end) end down(190)"
        );
        assert_has(eval(&mut client, &script), error);
    }
    client.queue("EVAL 'local t = {} t[1] = t t[2] = t return t' 0").flush();
    assert_eq!(client.poll(PATIENCE).unwrap(), Stream::Readable);
    assert_eq!(server.connect().call("PING").text(), "PONG");
}

#[test]
fn a_large_scripts_memory_is_given_back() {
    let server = ringer(1, &[]);
    let mut client = server.connect();
    eval(&mut client, "collectgarbage('stop') return #(('x'):rep(1e4)):rep(5e3)");
    assert!(client.info("used_memory_lua").parse::<usize>().unwrap() < 1 << 20);
}

#[test]
fn a_logged_text_stays_on_one_line() {
    let server = ringer(1, &[]);
    eval(&mut server.connect(), r"redis.log(redis.LOG_WARNING, 'one\ntwo\r\27three')");
    let log = server.discard();
    assert!(log.contains("one two  three\n"), "{log}");
}
