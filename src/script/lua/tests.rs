//! Drives the machine in this process, so that AddressSanitizer sees each way in and out of Lua:
//! returns, jumps over natives, coroutines, hooks, collections and closing.

use std::sync::{Arc, mpsc};

use crate::client::{Client, Endpoints};
use crate::commands::{self, Caller, CommandTable, Context, Nesting, Server, call};
use crate::config::Settings;
use crate::hub::Hub;
use crate::keyspace::{Db, Journal, Shard};
use crate::resp::{OwnedRequest, Replies};
use crate::script;

const LIBRARY: &str = "#!lua name=l\nredis.register_function('f', function(k, a) return a end)";

/// Requests, and how each reply starts.
const STEPS: &[(&[&str], &str)] = &[
    (
        &[
            "EVAL",
            "redis.call('SET', KEYS[1], ARGV[1]) return redis.call('GET', 'k')",
            "1",
            "k",
            "v",
        ],
        "$1\r\nv",
    ),
    (&["EVAL", "return redis.call('INCR', 'k')", "0"], "-ERR value is not an integer"),
    (
        &[
            "EVAL",
            "for i = 1, 500 do pcall(cjson.decode, '[[{') pcall(struct.pack, 'c9', 'x') end return 1",
            "0",
        ],
        ":1",
    ),
    (
        &["EVAL", "return cmsgpack.unpack(cmsgpack.pack(cjson.decode('[[1],[2]]')))[2][1]", "0"],
        ":2",
    ),
    (&["EVAL", "local t = {} t[1] = t return cjson.encode(t)", "0"], "-ERR"),
    (
        &[
            "EVAL",
            "return coroutine.wrap(function() coroutine.yield(redis.call('MGET', 1, 2)) end)()",
            "0",
        ],
        "*2",
    ),
    (
        &[
            "EVAL",
            "local t = {} for i = 1, 5000 do t[i] = ('x'):rep(i) end collectgarbage() \
             return redis.call('RPUSH', 'l', unpack(t))",
            "0",
        ],
        ":5000",
    ),
    (&["EVAL", "return #redis.call('LRANGE', 'l', 0, -1)", "0"], ":5000"),
    (&["EVAL", "local function f() return 1 + f() end return f()", "0"], "-ERR"),
    (&["EVAL", "undeclared = 1", "0"], "-ERR"),
    (&["FUNCTION", "LOAD", LIBRARY], "$1\r\nl"),
    (&["FCALL", "f", "0", "a"], "*1\r\n$1\r\na"),
    (&["FUNCTION", "FLUSH"], "+OK"),
    (&["SCRIPT", "FLUSH"], "+OK"),
];

fn run_steps() {
    let table = CommandTable::new(commands::FAMILIES.iter().chain([&script::FAMILY]));
    let (server, settings) = (Server::new(table, 1, mpsc::channel().0), Arc::<Settings>::default());
    let mut hub = Hub::new(Arc::clone(&settings), Arc::default());
    let mut client =
        Client::new(server.clients.admit(0, Endpoints::Unix("".into()), 0, 1).unwrap());
    let (mut shards, mut journal) = ([Some(Box::new(Shard::new(1)))], Journal::default());
    for (request, expected) in STEPS {
        let (owned, mut reply) = (OwnedRequest::from_iter(*request), Replies::default());
        let mut cx = Context {
            db: Db::new(&mut shards, 0, 1, &mut journal, 0),
            reply: &mut reply,
            settings: &settings,
            server: &server,
            stats: &server.stats.cores[0],
            caller: Caller::Exclusive(&mut client),
            hub: Some(&mut hub),
            nesting: Nesting::Direct,
            wait: None,
            stay_responsive: &|_| {},
        };
        call(&mut cx, server.commands.find(&owned.args()).unwrap(), &owned.args());
        let reply = String::from_utf8_lossy(reply.contiguous().unwrap());
        assert!(reply.starts_with(expected), "{request:?} gave {reply:?}");
    }
}

#[test]
fn every_way_out_of_lua_leaves_memory_sound() {
    let thread = std::thread::Builder::new().stack_size(script::STACK_BYTES);
    thread.spawn(run_steps).unwrap().join().unwrap();
}
