//! The time that commands see.

use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// A clock that is set back further than this is believed, as in Redis: standing still until it
/// caught up would stop every timeout, and running on would expire keys before their time.
const SMALL_STEP_BACK: Millis = 1000;

pub fn wall_clock() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// The time for what comes next in the one order, after something that ran at `previous`.
pub fn time_after(previous: Millis) -> Millis {
    let now = wall_clock();
    if (now..=now + SMALL_STEP_BACK).contains(&previous) { previous } else { now }
}
