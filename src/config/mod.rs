//! One table of settings behind redis.conf, the command line and CONFIG.

mod events;
mod settings;

pub use events::EventClasses;
pub use settings::{Access, LogLevel, OutputLimit, OutputLimits, Settings};
