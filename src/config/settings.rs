//! The settings that the server acts on.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::EventClasses;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Verbose,
    Notice,
    Warning,
    Nothing,
}

/// Who may use a guarded feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    No,
    Yes,
    /// Only connections over loopback or a Unix socket.
    Local,
}

/// How many unsent bytes a connection may hold. Zero turns a limit off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    pub hard: usize,
    pub soft: usize,
    pub soft_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputLimits {
    pub normal: OutputLimit,
    pub replica: OutputLimit,
    pub pubsub: OutputLimit,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub port: u16,
    /// `*` and `::*` are the wildcards; a leading `-` makes an address optional.
    pub bind: Vec<String>,
    pub unixsocket: Option<PathBuf>,
    pub unixsocketperm: u32,
    pub protected_mode: bool,
    pub dir: PathBuf,
    pub shards: Option<NonZeroUsize>,
    pub databases: usize,
    pub maxclients: usize,
    pub tcp_backlog: i32,
    /// Seconds.
    pub tcp_keepalive: u64,
    /// Seconds.
    pub timeout: u64,
    pub hz: u32,
    pub proto_max_bulk_len: usize,
    pub client_query_buffer_limit: usize,
    pub client_output_buffer_limit: OutputLimits,
    pub loglevel: LogLevel,
    pub logfile: Option<PathBuf>,
    pub pidfile: Option<PathBuf>,
    pub hash_max_listpack_entries: usize,
    pub hash_max_listpack_value: usize,
    pub set_max_listpack_entries: usize,
    pub set_max_listpack_value: usize,
    pub zset_max_listpack_entries: usize,
    pub zset_max_listpack_value: usize,
    pub set_max_intset_entries: usize,
    pub list_max_listpack_size: i64,
    pub hll_sparse_max_bytes: usize,
    pub stream_node_max_entries: usize,
    pub stream_node_max_bytes: usize,
    /// Seconds.
    pub stream_idmp_duration: u64,
    pub stream_idmp_maxsize: usize,
    pub notify_keyspace_events: EventClasses,
    /// Microseconds; negative turns the log off.
    pub slowlog_log_slower_than: i64,
    pub slowlog_max_len: usize,
    /// Milliseconds.
    pub latency_monitor_threshold: u64,
    /// Milliseconds.
    pub busy_reply_threshold: u64,
    pub tracking_table_max_keys: usize,
    pub enable_debug_command: Access,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            port: 6379,
            bind: vec!["*".into(), "-::*".into()],
            unixsocket: None,
            unixsocketperm: 0,
            protected_mode: true,
            dir: ".".into(),
            shards: None,
            databases: 16,
            maxclients: 10_000,
            tcp_backlog: 511,
            tcp_keepalive: 300,
            timeout: 0,
            hz: 10,
            proto_max_bulk_len: 512 << 20,
            client_query_buffer_limit: 1 << 30,
            client_output_buffer_limit: OutputLimits {
                normal: OutputLimit::default(),
                replica: OutputLimit { hard: 256 << 20, soft: 64 << 20, soft_seconds: 60 },
                pubsub: OutputLimit { hard: 32 << 20, soft: 8 << 20, soft_seconds: 60 },
            },
            loglevel: LogLevel::Notice,
            logfile: None,
            pidfile: None,
            hash_max_listpack_entries: 512,
            hash_max_listpack_value: 64,
            set_max_listpack_entries: 128,
            set_max_listpack_value: 64,
            zset_max_listpack_entries: 128,
            zset_max_listpack_value: 64,
            set_max_intset_entries: 512,
            list_max_listpack_size: -2,
            hll_sparse_max_bytes: 3000,
            stream_node_max_entries: 100,
            stream_node_max_bytes: 4096,
            stream_idmp_duration: 100,
            stream_idmp_maxsize: 100,
            notify_keyspace_events: EventClasses::empty(),
            slowlog_log_slower_than: 10_000,
            slowlog_max_len: 128,
            latency_monitor_threshold: 0,
            busy_reply_threshold: 5000,
            tracking_table_max_keys: 1_000_000,
            enable_debug_command: Access::No,
        }
    }
}
