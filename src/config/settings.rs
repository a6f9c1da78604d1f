//! The settings that the server acts on. A row's comment is also its text in `--help` and in
//! `docs/configuration.md`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::inert::InertValues;
use super::kinds::*;
use super::output_limits::LimitsByClass;
use super::table::{Change, Field, Setting};
use super::{EventClasses, OutputLimits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Verbose,
    Notice,
    Warning,
    Nothing,
}

const LOG_LEVEL: Choice<LogLevel> = Choice(&[
    ("debug", LogLevel::Debug),
    ("verbose", LogLevel::Verbose),
    ("notice", LogLevel::Notice),
    ("warning", LogLevel::Warning),
    ("nothing", LogLevel::Nothing),
]);

/// Who may use a guarded feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    No,
    Yes,
    /// Only connections over loopback or a Unix socket.
    Local,
}

impl Access {
    pub fn allows(self, local_connection: bool) -> bool {
        self == Self::Yes || (self == Self::Local && local_connection)
    }
}

const ACCESS: Choice<Access> =
    Choice(&[("no", Access::No), ("yes", Access::Yes), ("local", Access::Local)]);

/// Makes the struct, its defaults and its part of the table from rows of the form
/// `field: Type = default, kind, when it may change [, alias "old-name"];`.
macro_rules! settings {
    ($(
        $(#[doc = $doc:literal])+
        $field:ident: $type:ty = $default:expr, $kind:expr, $change:ident $(, alias $alias:literal)?;
    )+) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $($(#[doc = $doc])+ pub $field: $type,)+
            /// The file named on the command line.
            pub config_file: Option<PathBuf>,
            pub inert: InertValues,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)+ config_file: None, inert: InertValues::default() }
            }
        }

        pub(super) fn rows() -> Vec<Setting> {
            vec![$(Setting::field(
                stringify!($field).replace('_', "-"),
                None$(.or(Some($alias)))?,
                Change::$change,
                Field {
                    summary: concat!($($doc),+).trim(),
                    is_list: is_list::<$type, _>(&$kind),
                    get: |settings| $kind.show(&settings.$field),
                    set: |settings, text| $kind.set(&mut settings.$field, text),
                },
            )),+]
        }
    };
}

settings! {
    /// The TCP port to listen on; 0 for none.
    port: u16 = 6379, Integer(0, 65535), OnRestart;
    /// The addresses to listen on. `*` is every IPv4 address and `::*` every IPv6 one; a leading
    /// `-` skips an address that this machine lacks.
    bind: Vec<String> = vec!["*".into(), "-::*".into()], Addresses, OnRestart;
    /// A Unix socket to listen on as well.
    unixsocket: Option<PathBuf> = None, File, AtStartUp;
    /// The permissions of the Unix socket, in octal; 0 leaves them to the umask.
    unixsocketperm: u32 = 0, Mode, AtStartUp;
    /// Refuse connections from other machines.
    protected_mode: bool = true, YesNo, Anytime;
    /// The working directory.
    dir: PathBuf = ".".into(), Directory, Protected;
    /// How many shards and event loops to run, 1 to 256; `auto` is one for each usable CPU.
    shards: Option<NonZeroUsize> = None, AutoOr(256), OnRestart;
    /// Keep connections on as few event loops as the load needs; `no` deals them out to all.
    pack_connections: bool = true, YesNo, Anytime;
    /// How many databases SELECT can choose from.
    databases: usize = 16, Integer(1, 65536), AtStartUp;
    /// How many connections may be open at once.
    maxclients: usize = 10_000, Integer(1, u32::MAX.into()), Anytime;
    /// How many connections may wait to be accepted.
    tcp_backlog: i32 = 511, Integer(0, INT), AtStartUp;
    /// Seconds of silence before TCP probes a new connection's peer; 0 for never.
    tcp_keepalive: u64 = 300, Integer(0, INT), Anytime;
    /// Seconds after which an idle connection is closed; 0 for never.
    timeout: u64 = 0, Integer(0, INT), Anytime;
    /// How many times a second housekeeping, such as active expiry, runs: 1 to 500.
    hz: u32 = 10, Clamped(1, 500), Anytime;
    /// The size of the largest argument, and of the largest string.
    proto_max_bulk_len: usize = 512 << 20, Size(1 << 20), Anytime;
    /// The size of the unprocessed input at which a connection is closed.
    client_query_buffer_limit: usize = 1 << 30, Size(1 << 20), Anytime;
    /// `class hard soft seconds`: a `normal`, `replica` or `pubsub` connection is closed when its
    /// unsent output reaches the hard size, or stays at the soft size that long; 0 for no limit.
    client_output_buffer_limit: OutputLimits = OutputLimits::default(), LimitsByClass, Anytime;

    /// `debug`, `verbose`, `notice`, `warning` or `nothing`.
    loglevel: LogLevel = LogLevel::Notice, LOG_LEVEL, Anytime;
    /// The file that the log is appended to; `""` for standard output.
    logfile: Option<PathBuf> = None, File, AtStartUp;
    /// A file that holds the process id while the server runs.
    pidfile: Option<PathBuf> = None, File, AtStartUp;

    /// The most fields in a packed hash.
    hash_max_listpack_entries: usize = 512, Integer(0, LONG), Anytime,
        alias "hash-max-ziplist-entries";
    /// The size of the longest field or value in a packed hash.
    hash_max_listpack_value: usize = 64, Size(0), Anytime, alias "hash-max-ziplist-value";
    /// The most members in a packed set.
    set_max_listpack_entries: usize = 128, Integer(0, LONG), Anytime;
    /// The length of the longest member of a packed set.
    set_max_listpack_value: usize = 64, Integer(0, LONG), Anytime;
    /// The most members in a set kept as sorted integers.
    set_max_intset_entries: usize = 512, Integer(0, LONG), Anytime;
    /// The most members in a packed sorted set.
    zset_max_listpack_entries: usize = 128, Integer(0, LONG), Anytime,
        alias "zset-max-ziplist-entries";
    /// The size of the longest member of a packed sorted set.
    zset_max_listpack_value: usize = 64, Size(0), Anytime, alias "zset-max-ziplist-value";
    /// The most items in a packed list or, from -1 to -5, a size of 4, 8, 16, 32 or 64 KB.
    list_max_listpack_size: i64 = -2, Integer(-INT - 1, INT), Anytime,
        alias "list-max-ziplist-size";
    /// The size beyond which a HyperLogLog turns dense.
    hll_sparse_max_bytes: usize = 3000, Size(0), Anytime;
    /// The most entries in one node of a stream; 0 for no limit.
    stream_node_max_entries: usize = 100, Integer(0, LONG), Anytime;
    /// The size of one node of a stream; 0 for no limit.
    stream_node_max_bytes: usize = 4096, Size(0), Anytime;
    /// Seconds for which a new stream remembers an idempotent id.
    stream_idmp_duration: u64 = 100, Integer(1, 86_400), Anytime;
    /// How many idempotent ids a new stream remembers for each producer.
    stream_idmp_maxsize: usize = 100, Integer(1, 10_000), Anytime;

    /// The keyspace notifications to publish, in Redis's letters, such as `KEA`.
    notify_keyspace_events: EventClasses = EventClasses::empty(), EventLetters, Anytime;
    /// The most keys that CLIENT TRACKING remembers; 0 for no limit.
    tracking_table_max_keys: usize = 1_000_000, Integer(0, LONG), Anytime;
    /// Milliseconds that a script may run before other clients are told BUSY; 0 for never.
    busy_reply_threshold: u64 = 5000, Integer(0, LONG), Anytime, alias "lua-time-limit";

    /// Microseconds from which a command enters the SLOWLOG; -1 for never.
    slowlog_log_slower_than: i64 = 10_000, Integer(-1, LONG), Anytime;
    /// How many entries the SLOWLOG keeps.
    slowlog_max_len: usize = 128, Integer(0, LONG), Anytime;
    /// How many arguments a SLOWLOG entry keeps.
    slowlog_entry_max_argc: usize = 32, Integer(2, INT), Anytime;
    /// How many bytes of each argument a SLOWLOG entry keeps.
    slowlog_entry_max_string_len: usize = 128, Integer(1, LONG), Anytime;
    /// Milliseconds from which LATENCY records an event; 0 for never.
    latency_monitor_threshold: u64 = 0, Integer(0, LONG), Anytime;
    /// Keep a histogram of each command's running time.
    latency_tracking: bool = true, YesNo, Anytime;
    /// The percentiles that INFO latencystats shows.
    latency_tracking_info_percentiles: Vec<f64> = vec![50.0, 99.0, 99.9], Percentiles, Anytime;

    /// Who may use DEBUG: `no`, `yes`, or `local` for loopback and Unix-socket connections.
    enable_debug_command: Access = Access::No, ACCESS, AtStartUp;
    /// Who may change protected settings with CONFIG SET: `no`, `yes` or `local`.
    enable_protected_configs: Access = Access::No, ACCESS, AtStartUp;
}
