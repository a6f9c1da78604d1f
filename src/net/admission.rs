//! Decides whether a new socket becomes a client.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

use crate::client::{Client, Endpoints};
use crate::commands::Server;
use crate::commands::stats::{CoreStats, Traffic};
use crate::config::Settings;
use crate::engine::Session;
use crate::keyspace::Millis;

const TOO_MANY_CLIENTS: &str = "-ERR max number of clients reached\r\n";

const PROTECTED: &str = "-DENIED Redis is running in protected mode because protected mode is \
    enabled and no password is set for the default user. Only connections from this host are \
    accepted. If the network is trusted, start the server with '--protected-mode no', or send \
    'CONFIG SET protected-mode no' from this host.\r\n";

/// Returns the new client's session, or tells the socket why not.
pub fn admit(
    socket: &OwnedFd,
    (server, stats): (&Server, &CoreStats),
    settings: &Settings,
    now: Millis,
) -> Option<Box<Session>> {
    let socket = SockRef::from(socket);
    // This fails only if the peer has gone already.
    let endpoints = prepare(&socket, settings).ok()?;
    let card = if settings.protected_mode && !endpoints.is_local() {
        Err(PROTECTED)
    } else {
        let card = server.clients.admit(socket.as_raw_fd(), endpoints, now, settings.maxclients);
        card.ok_or(TOO_MANY_CLIENTS)
    };
    match card {
        Ok(card) => {
            stats.count(Traffic::ConnectionsReceived, 1);
            Some(Box::new(Session::new(Client::new(card))))
        }
        Err(refusal) => {
            stats.count(Traffic::ConnectionsRejected, 1);
            socket
                .send_with_flags(refusal.as_bytes(), libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL)
                .ok();
            None
        }
    }
}

fn prepare(socket: &SockRef<'_>, settings: &Settings) -> io::Result<Endpoints> {
    let Some((peer, local)) = socket.peer_addr()?.as_socket().zip(socket.local_addr()?.as_socket())
    else {
        return Ok(Endpoints::Unix(settings.unixsocket.clone().unwrap_or_default()));
    };
    if settings.tcp_keepalive > 0 {
        // The most that Linux takes.
        let seconds = settings.tcp_keepalive.min(i16::MAX as u64);
        let probes = TcpKeepalive::new()
            .with_time(Duration::from_secs(seconds))
            .with_interval(Duration::from_secs((seconds / 3).max(1)))
            .with_retries(3);
        socket.set_tcp_keepalive(&probes)?;
    }
    Ok(Endpoints::Tcp { peer, local })
}
