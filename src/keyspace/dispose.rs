//! Frees big things on a thread of their own, so that no client waits for it.

use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use super::Value;

/// Freeing less than this takes about as long as handing it over.
const WORTH_HANDING_OVER: usize = 1 << 20;

static JANITOR: LazyLock<Sender<Box<dyn Send>>> = LazyLock::new(|| {
    let (sender, garbage) = channel();
    let thread = std::thread::Builder::new().name("janitor".into());
    thread.spawn(|| garbage.into_iter().for_each(drop)).expect("a thread can be started");
    sender
});

/// Starts the thread now, so that it does not inherit the CPU of a pinned loop.
pub fn start() {
    LazyLock::force(&JANITOR);
}

pub fn value(value: Value) {
    sized(value.heap_bytes(), value);
}

pub fn sized(bytes: usize, garbage: impl Send + 'static) {
    if bytes >= WORTH_HANDING_OVER {
        JANITOR.send(Box::new(garbage)).expect("the janitor never stops");
    }
}
