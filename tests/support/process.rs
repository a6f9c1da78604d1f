//! A server process on a loopback port of its own, for the tests and the benchmark.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

/// How long to wait for something that should happen at once. Only a fault takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

const LOG: &str = "output.log";

/// ringer, Redis or Valkey. Dropping it kills the process, and panics if that had already died.
pub struct Server {
    child: Child,
    address: SocketAddr,
    dir: TempDir,
    may_exit: bool,
    _reservation: Socket,
}

impl Server {
    /// Starts `binary` with saving off and waits until it answers. `settings` are command-line
    /// arguments; they come last, so they override the defaults.
    pub fn start(binary: &Path, settings: &[&str]) -> Self {
        let (reservation, address) = reserve_port();
        let dir = TempDir::new().expect("a temporary folder");
        let log = File::create(dir.path().join(LOG)).expect("a log file");
        let child = Command::new(binary)
            .args(["--port", &address.port().to_string(), "--bind", "127.0.0.1", "--save", ""])
            .arg("--dir")
            .arg(dir.path())
            .args(settings)
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("a second handle to the log"))
            .stderr(log)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", binary.display()));
        let mut server = Self { child, address, dir, may_exit: false, _reservation: reservation };
        eventually("the server answers", || {
            server.assert_running();
            answers(address)
        });
        server
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn resident_bytes(&self) -> u64 {
        // Unlike `status`, this file is counted from the page tables and so is exact.
        let text = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid()));
        let kilobytes = text.ok().and_then(|text| {
            text.split_once("Rss:")?.1.split_whitespace().next()?.parse::<u64>().ok()
        });
        kilobytes.expect("a running server has a resident size") * 1024
    }

    /// Waits for a server that has been told to stop.
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.may_exit = true;
        eventually("the server exits", || self.exit_status().is_some());
        self.exit_status().expect("it has exited")
    }

    /// Gives up on a server that is known to have failed, and returns what it printed.
    pub fn discard(mut self) -> String {
        self.may_exit = true;
        self.output()
    }

    fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join(LOG)).unwrap_or_default())
            .into_owned()
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the server is our child")
    }

    fn assert_running(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("the server died ({status})");
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let death = self.exit_status().filter(|_| !self.may_exit);
        // These fail only if the process is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if death.is_some() || thread::panicking() {
            eprintln!("Output of the server at {}:\n{}", self.address, self.output());
        }
        if let Some(status) = death.filter(|_| !thread::panicking()) {
            panic!("the server died ({status})");
        }
    }
}

/// Polls until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// While this socket is bound the kernel offers its port to nobody else. As it does not listen, a
/// server that names the port and sets `SO_REUSEADDR` can still take it.
fn reserve_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).expect("a socket");
    socket.set_reuse_address(true).expect("SO_REUSEADDR");
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).expect("a free port");
    let address = socket.local_addr().ok().and_then(|address| address.as_socket());
    (socket, address.expect("a bound socket has an address"))
}

fn answers(address: SocketAddr) -> bool {
    // Waiting for the server to hang up keeps this client out of every test's counts.
    let ask = || {
        let (mut stream, mut replies) = (TcpStream::connect(address)?, String::new());
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(b"PING\r\nQUIT\r\n")?;
        stream.read_to_string(&mut replies).map(|_| replies)
    };
    ask().is_ok_and(|replies| replies == "+PONG\r\n+OK\r\n")
}
