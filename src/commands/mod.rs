//! The command table and the data handlers. A handler is a plain function over a [`Context`]:
//! direct calls, MULTI and scripts all run that same function, and it knows nothing of shards.

pub mod blocking;
mod call;
mod context;
pub mod expiry;
pub mod first_key;
mod key_spec;
pub mod multi_pop;
mod positions;
mod row;
pub mod sampling;
pub mod scan;
mod script_status;
mod secrets;
mod serve;
mod server;
pub mod stats;
mod table;
pub mod timing;
pub mod tip;
pub mod unsupported;

mod bitmap;
mod connection;
mod geo;
mod hash;
mod hyperloglog;
mod keys;
mod list;
mod monitor;
mod pubsub;
mod set;
mod sort;
mod sorted_set;
mod stream;
mod string;
mod tracking;
mod transaction;

pub use call::{call, call_piece};
pub use connection::parse_client_name;
pub use context::{Caller, Context, Nesting};
pub use key_spec::{Begin, Find, KeyFlag, KeyFlags, KeySpec};
pub use keys::encoding_of;
pub use monitor::show_to_monitors;
pub use row::{Arity, Category, Command, Family, Flag, Fold, Group, Handler, Reach, write_help};
pub use script_status::{BusyScript, ScriptKind, ScriptStatus, ScriptUsage};
pub use secrets::redacted;
pub use serve::{OUT_OF_ROOM, Served, serve};
pub use server::{Notice, REDIS_VERSION, Server};
pub use table::CommandTable;

/// What a file of commands needs.
pub mod prelude {
    pub use super::Arity::{AtLeast, Exactly};
    pub use super::Flag::*;
    pub use super::KeyFlag::*;
    pub use super::{
        Category, Command, Context, Family, Fold, Group, KeySpec, Reach, first_key, tip,
    };
    pub use crate::keyspace::Event;
    pub use crate::resp::{Args, Error, Replies, Result};
}

pub const FAMILIES: &[Family] = &[
    connection::FAMILY,
    keys::FAMILY,
    keys::DATABASES,
    hash::FAMILY,
    set::FAMILY,
    list::FAMILY,
    sort::FAMILY,
    stream::FAMILY,
    string::FAMILY,
    sorted_set::FAMILY,
    geo::FAMILY,
    bitmap::FAMILY,
    hyperloglog::FAMILY,
    transaction::FAMILY,
    pubsub::FAMILY,
    tracking::FAMILY,
    monitor::FAMILY,
];
