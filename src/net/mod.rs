//! Sockets, and the loop that each core runs over them.
//!
//! Only `uring` reads and writes for a client. A `Connection` is handed bytes and the time.

mod admission;
mod connection;
mod connections;
mod event_loop;
mod listeners;
mod load_report;
mod moderation;
mod open_files;
mod outgoing;
mod placement;
mod uring;

pub use event_loop::EventLoop;
pub use listeners::{ListenError, Listeners};
pub use open_files::OpenFiles;
pub use placement::{Load, Move, Placement};
