//! The sockets that clients connect to.

use std::fs::Permissions;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;

use socket2::{Domain, SockAddr, Socket, Type};

use crate::config::Settings;

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("cannot listen on {0}: {1}")]
    Address(String, io::Error),
    #[error("there is nothing to listen on: set a port and a bind address, or a unixsocket")]
    Nowhere,
}

#[derive(Default)]
pub struct Listeners {
    sockets: Vec<Socket>,
    pub addresses: Vec<String>,
}

impl Listeners {
    pub fn open(settings: &Settings) -> Result<Self, ListenError> {
        let mut listeners = Self::default();
        for name in settings.bind.iter().filter(|_| settings.port != 0) {
            let host = name.trim_start_matches('-');
            let opened = resolve(host, settings.port)
                .and_then(|address| Ok((listen_on_tcp(address, settings)?, address.to_string())));
            match opened {
                Ok((socket, address)) => listeners.add(socket, address),
                Err(error) if host != name && is_unavailable(&error) => {}
                Err(error) => {
                    return Err(ListenError::Address(format!("{host}:{}", settings.port), error));
                }
            }
        }
        if let Some(path) = &settings.unixsocket {
            let address = path.display().to_string();
            match listen_on_unix(path, settings) {
                Ok(socket) => listeners.add(socket, address),
                Err(error) => return Err(ListenError::Address(address, error)),
            }
        }
        if listeners.sockets.is_empty() { Err(ListenError::Nowhere) } else { Ok(listeners) }
    }

    pub fn descriptors(&self) -> Vec<RawFd> {
        self.sockets.iter().map(Socket::as_raw_fd).collect()
    }

    /// Frees the ports at once. A ring would keep them for a moment after the process has ended.
    pub fn close(&self) {
        for socket in &self.sockets {
            socket.shutdown(std::net::Shutdown::Both).ok();
        }
    }

    fn add(&mut self, socket: Socket, address: String) {
        self.sockets.push(socket);
        self.addresses.push(address);
    }
}

fn resolve(host: &str, port: u16) -> io::Result<SocketAddr> {
    match host {
        "*" => Ok((Ipv4Addr::UNSPECIFIED, port).into()),
        "::*" => Ok((Ipv6Addr::UNSPECIFIED, port).into()),
        _ => {
            let addresses = (host, port).to_socket_addrs()?;
            addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable.into())
        }
    }
}

/// Whether this host lacks the address or its whole family.
fn is_unavailable(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::AddrNotAvailable
        || matches!(error.raw_os_error(), Some(libc::EAFNOSUPPORT | libc::EPROTONOSUPPORT))
}

fn listen_on_tcp(address: SocketAddr, settings: &Settings) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    // Accepted sockets inherit it.
    socket.set_tcp_nodelay(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.bind(&address.into())?;
    socket.listen(settings.tcp_backlog)?;
    Ok(socket)
}

fn listen_on_unix(path: &Path, settings: &Settings) -> io::Result<Socket> {
    // A socket left by an earlier run is replaced; any other file is not ours to remove.
    if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
        std::fs::remove_file(path)?;
    }
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&SockAddr::unix(path)?)?;
    if settings.unixsocketperm != 0 {
        std::fs::set_permissions(path, Permissions::from_mode(settings.unixsocketperm))?;
    }
    socket.listen(settings.tcp_backlog)?;
    Ok(socket)
}
