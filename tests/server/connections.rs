//! Who can connect, by which ways, and how many at once.

use std::fs;
use std::net::{Ipv6Addr, SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;

use nix::ifaddrs::getifaddrs;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

use crate::support::{Client, PATIENCE, Reply, Server, Stream, eventually, on_each_shard_count};

/// Descriptors left for the server's own files, and for the tests that run alongside.
const SPARE_DESCRIPTORS: u64 = 500;

#[test]
fn ten_thousand_clients_are_served_at_once() {
    let limit = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: limit, maximum: limit }).unwrap();
    let count = limit.map_or(10_000, |limit| (limit - SPARE_DESCRIPTORS).min(10_000));
    on_each_shard_count(&["--maxclients", "10010"], |server| {
        let connect = |n| {
            let mut client = server.connect();
            client.queue(&format!("SET key:{n} {n}")).flush();
            // A pause now and then keeps the queue of unaccepted connections from overflowing.
            if n % 200 == 0 {
                assert_eq!(client.poll(PATIENCE).unwrap(), Stream::Readable);
            }
            client
        };
        let mut clients: Vec<_> = (0..count).map(connect).collect();
        for (n, client) in clients.iter_mut().enumerate() {
            client.queue(&format!("INCR key:{n}")).flush();
        }
        for (n, client) in (0..).zip(&mut clients) {
            assert_eq!(client.read(), "+OK");
            assert_eq!(client.read().integer(), n + 1);
        }
        assert_eq!(clients[0].info("connected_clients"), count.to_string());
        clients.truncate(1);
        eventually("the others are gone", || clients[0].info("connected_clients") == "1");
    });
}

#[test]
fn clients_beyond_maxclients_are_turned_away() {
    on_each_shard_count(&["--maxclients", "3"], |server| {
        let mut first = server.connect();
        eventually("no other client is left", || first.info("connected_clients") == "1");
        let mut others = vec![server.connect(), server.connect()];
        others.iter_mut().for_each(|client| assert_eq!(client.call("PING"), "+PONG"));

        let mut extra = server.connect();
        assert_eq!(extra.read(), r#"-"ERR max number of clients reached""#);
        extra.assert_closed();
        assert_eq!(first.info("rejected_connections"), "1");

        others.pop();
        eventually("there is room again", || first.info("connected_clients") == "2");
        assert_eq!(server.connect().call("PING"), "+PONG");
    });
}

#[test]
fn an_idle_client_is_closed_but_a_blocked_one_is_not() {
    on_each_shard_count(&["--timeout", "1"], |server| {
        let mut blocked = server.connect();
        blocked.queue("BLPOP queue 0").flush();
        server.connect().assert_closed();
        server.connect().run_all(["RPUSH queue job"]);
        assert_eq!(blocked.read(), r#"["queue" "job"]"#);
    });
}

#[test]
fn a_client_that_stays_busy_gives_back_the_room_for_one_big_request() {
    on_each_shard_count(&[], |server| {
        let mut client = server.connect();
        assert_eq!(client.call_words(&["ECHO", &"x".repeat(8 << 20)]).bytes().len(), 8 << 20);
        eventually("its buffers shrink", || {
            let info = client.call("CLIENT INFO");
            let memory = info.text().split(' ').find_map(|field| field.strip_prefix("tot-mem="));
            memory.unwrap().parse::<usize>().unwrap() < 1 << 20
        });
    });
}

#[test]
fn a_killed_client_is_closed_although_its_socket_is_full() {
    on_each_shard_count(&[], |server| {
        let (mut operator, mut stalled) = (server.connect(), server.connect());
        let descriptors = || fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap().count();
        let id = stalled.call("CLIENT ID").integer();
        operator.call_words(&["SET", "big", &"x".repeat(32 << 20)]);
        assert_eq!(stalled.queue("GET big").poll(PATIENCE).unwrap(), Stream::Readable);
        eventually("no other client is left", || operator.info("connected_clients") == "2");
        let before = descriptors();
        assert_eq!(operator.call(&format!("CLIENT KILL ID {id}")), ":1");
        eventually("its socket is closed", || descriptors() < before);
    });
}

#[test]
fn a_unix_socket_reaches_the_same_data() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("ringer.sock");
    // The second server also has to replace the socket file that the first, being killed, leaves.
    let settings = ["--unixsocket", path.to_str().unwrap(), "--unixsocketperm", "600"];
    on_each_shard_count(&settings, |server| {
        assert_eq!(Client::connect_unix(&path).unwrap().call("SET key local"), "+OK");
        assert_eq!(server.connect().call("GET key"), r#""local""#);
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    });
}

#[test]
fn ipv6_is_served_where_the_host_has_it_and_skipped_where_not() {
    let host_has_ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
    on_each_shard_count(&["--bind", "127.0.0.1", "-::1"], |server| {
        assert_eq!(server.connect().call("SET key four"), "+OK");
        let over_ipv6 = Client::connect((Ipv6Addr::LOCALHOST, server.address().port()).into());
        let reply = over_ipv6.ok().map(|mut client| client.call("GET key"));
        assert_eq!(reply, host_has_ipv6.then(|| Reply::Bulk("four".into())));
    });
}

/// Reaches the server's loopback port from another of this host's own addresses, if it has one.
fn connect_as_outsider(server: &Server) -> Option<Client> {
    let mut own =
        getifaddrs().ok()?.filter_map(|entry| Some(entry.address?.as_sockaddr_in()?.ip()));
    let source = SocketAddr::from((own.find(|address| !address.is_loopback())?, 0));
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&source.into()).unwrap();
    Some(Client::over(socket, &server.address().into()).unwrap())
}

#[test]
fn protected_mode_admits_only_loopback() {
    on_each_shard_count(&[], |server| {
        let mut local = server.connect();
        assert_eq!(local.call("CONFIG GET protected-mode"), r#"["protected-mode" "yes"]"#);
        let Some(mut outsider) = connect_as_outsider(server) else {
            return println!("this host has only loopback addresses, so no client can be refused");
        };
        let refusal = outsider.read().to_string();
        assert!(refusal.starts_with(r#"-"DENIED "#), "{refusal}");
        outsider.assert_closed();

        local.run_all(["CONFIG SET protected-mode no"]);
        assert_eq!(connect_as_outsider(server).unwrap().call("PING"), "+PONG");
    });
}
