//! The time that tickets carry.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::keyspace::Millis;

/// A clock that is set back further than this is believed, as in Redis: standing still until it
/// caught up would stop every timeout, and running on would expire keys before their time.
const SMALL_STEP_BACK: Millis = 1000;

pub fn wall_clock() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// The time of the ticket after one that was issued at `previous`.
pub fn next_ticket_time(previous: Millis) -> Millis {
    let now = wall_clock();
    if (now..=now + SMALL_STEP_BACK).contains(&previous) { previous } else { now }
}
