//! The wire protocol: requests in, replies out, and Redis's ways of writing numbers and patterns.
//! Nothing here does I/O or knows any command.

mod args;
mod burst;
mod error;
pub mod glob;
mod long_double;
mod number;
mod reply;
mod request;
pub mod words;

pub use args::{Args, Keyword, OwnedRequest, Span};
pub use burst::Burst;
pub use error::{Error, Result};
pub use long_double::LongDouble;
pub use number::{DoubleBuffer, parse_double, parse_double_loosely, parse_int, parse_unsigned};
pub use reply::{Mark, Open, Protocol, Replies};
pub use request::{Parser, ProtocolError};

/// What C takes for the string, as Redis does wherever it formats or parses one with C's library.
#[inline]
pub fn until_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}
