//! One shard's data: its slice of every database, with those keys' deadlines and watchers.
//! Commands see it through [`Db`]. Nothing here knows of clients, threads or sockets.

mod clock;
mod db;
pub mod dispose;
mod entry;
mod fields;
mod journal;
mod pool;
mod prefetch;
mod record;
mod shard;
mod slabs;
mod table;
#[cfg(test)]
mod tests;
mod value;
mod watch;
mod whole;

pub use clock::{Millis, time_after, wall_clock};
pub use db::Db;
pub use dispose::{background_frees, trim_soon};
pub use entry::{Entry, Item};
pub use journal::{Event, Journal, Note, Subkeys};
pub use prefetch::PREFETCH_BATCH;
pub use shard::{Counters, Shard};
pub use value::{Typed, Value, ValueType};
pub use watch::WatchFlag;
pub use whole::{KeyView, Totals};
