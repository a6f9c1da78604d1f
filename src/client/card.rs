//! What any thread may know of a client, as of its latest turn.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::keyspace::Millis;
use crate::resp::Protocol;

pub type ClientId = u64;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Status: u32 {
        /// Waits for a key, or for a pause to end. Its requests wait with it.
        const BLOCKED = 1 << 0;
        const SUBSCRIBED = 1 << 1;
        const TRACKING = 1 << 2;
        const MONITORING = 1 << 3;
        const IN_HUB = (1 << 4) - 1;

        /// To be closed once its replies are sent. Later requests are dropped.
        const CLOSING = 1 << 4;
        const NO_TOUCH = 1 << 5;
        const NO_EVICT = 1 << 6;
        /// `CLIENT CACHING` has made an exception for the next command.
        const CACHING_EXCEPTION = 1 << 7;

        // The rest is derived for the card, and never in a client's own `status`.
        const RESP3 = 1 << 8;
        const IN_MULTI = 1 << 9;
    }
}

#[derive(Clone, Debug)]
pub enum Endpoints {
    Tcp { peer: SocketAddr, local: SocketAddr },
    Unix(PathBuf),
}

impl Endpoints {
    /// Whether the client is on this host.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Tcp { peer, .. } => peer.ip().to_canonical().is_loopback(),
            Self::Unix(_) => true,
        }
    }

    pub fn peer(&self) -> String {
        match self {
            Self::Tcp { peer, .. } => peer.to_string(),
            Self::Unix(path) => format!("{}:0", path.display()),
        }
    }

    pub fn local(&self) -> String {
        match self {
            Self::Tcp { local, .. } => local.to_string(),
            Self::Unix(_) => self.peer(),
        }
    }
}

/// What a client calls itself. Each is printable ASCII without spaces.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub name: String,
    pub library: String,
    pub library_version: String,
}

/// The counters have one writer, the core that owns the connection.
#[derive(Debug)]
pub struct Card {
    pub id: ClientId,
    pub descriptor: i32,
    pub endpoints: Endpoints,
    pub created: Millis,
    pub labels: Mutex<Labels>,
    /// The core that owns the connection.
    pub core: AtomicUsize,
    pub last_active: AtomicI64,
    status: AtomicU32,
    pub db: AtomicUsize,
    /// A number in the command table, or `usize::MAX`.
    pub last_command: AtomicUsize,
    pub queued_commands: AtomicUsize,
    pub queued_bytes: AtomicUsize,
    pub watched_keys: AtomicUsize,
    /// Bytes received and not yet run.
    pub input_bytes: AtomicUsize,
    /// Bytes of replies not yet sent.
    pub output_bytes: AtomicUsize,
    /// The memory that the connection's buffers hold.
    pub buffer_bytes: AtomicUsize,
    pub total_bytes_in: AtomicU64,
    pub total_bytes_out: AtomicU64,
    pub total_commands: AtomicU64,
}

impl Card {
    pub(super) fn new(id: ClientId, descriptor: i32, endpoints: Endpoints, now: Millis) -> Self {
        Self {
            id,
            descriptor,
            endpoints,
            created: now,
            labels: Mutex::default(),
            core: 0.into(),
            last_active: now.into(),
            status: 0.into(),
            db: 0.into(),
            last_command: usize::MAX.into(),
            queued_commands: 0.into(),
            queued_bytes: 0.into(),
            watched_keys: 0.into(),
            input_bytes: 0.into(),
            output_bytes: 0.into(),
            buffer_bytes: 0.into(),
            total_bytes_in: 0.into(),
            total_bytes_out: 0.into(),
            total_commands: 0.into(),
        }
    }

    #[inline]
    pub fn status(&self) -> Status {
        Status::from_bits_retain(self.status.load(Relaxed))
    }

    #[inline]
    pub(super) fn set_status(&self, status: Status) {
        self.status.store(status.bits(), Relaxed);
    }

    /// The memory held for the client.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.buffer_bytes.load(Relaxed) + self.queued_bytes.load(Relaxed)
    }

    #[inline]
    pub fn protocol(&self) -> Protocol {
        if self.status().contains(Status::RESP3) { Protocol::Resp3 } else { Protocol::Resp2 }
    }
}
