//! Hashes.
//!
//! As in Redis, a field past its deadline is removed when a command asks for its value. Commands
//! that list fields pass over it, and the rest see it until then.

mod deadlines;
mod options;
mod reading;
mod writing;

use super::prelude::*;
use crate::config::Settings;
use crate::types::PackLimits;

pub const FAMILY: Family =
    Family(Group::Hash, &[reading::COMMANDS, writing::COMMANDS, deadlines::COMMANDS]);

const HSET: Event = Event::hash("hset");
const HDEL: Event = Event::hash("hdel");

fn limits(settings: &Settings) -> PackLimits {
    PackLimits {
        max_entries: settings.hash_max_listpack_entries,
        max_entry_bytes: settings.hash_max_listpack_value,
    }
}
