//! The libraries that Redis adds to Lua, and the parts of `math` and `os` that it changes.

mod bit;
mod json;
mod msgpack;
mod random;
mod structs;

use rustix::time::{ClockId, clock_gettime};

pub use self::random::Random;
use super::host::Host;
use super::lua::{Item, Native, Outcome, Slot, Stack};

const OS: &[(&str, Native)] = &[("clock", Native::new(clock))];

pub fn install(stack: &mut Stack<'_>, globals: Slot) {
    for (name, natives) in [("bit", bit::NATIVES), ("struct", structs::NATIVES), ("os", OS)] {
        let library = stack.push(Item::Table(0, natives.len()));
        stack.put_natives(library, natives);
        stack.pop_into(globals, name);
    }
    msgpack::push_library(stack);
    stack.pop_into(globals, "cmsgpack");
    json::keep_array_metatable(stack);
    json::push_library(stack);
    stack.pop_into(globals, "cjson");
    stack.field(globals, "math");
    stack.put_natives(stack.top(), random::NATIVES);
    stack.pop();
}

/// The process's CPU time in seconds, to the microsecond.
fn clock(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    stack.give(time.tv_sec as f64 + (time.tv_nsec / 1000) as f64 / 1e6)
}
