//! One table of settings behind redis.conf, the command line and CONFIG.
//!
//! `settings` declares those that the server acts on, one row each, and `inert` the rest of Redis's.
//! `table` joins the two; `file` and `command_line` fill a [`Settings`] through it.

mod command_line;
mod events;
mod file;
mod inert;
mod kinds;
mod output_limits;
mod settings;
mod table;

pub use command_line::from_command_line;
pub use events::EventClasses;
pub use file::LoadError;
pub use inert::Feature;
pub use kinds::Invalid;
pub use output_limits::{OutputLimit, OutputLimits};
pub use settings::{Access, LogLevel, Settings};
pub use table::{Change, Effect, Setting};
