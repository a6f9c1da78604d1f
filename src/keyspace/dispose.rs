//! Frees big things on a thread of their own, so that no client waits for it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};

use super::Value;

/// Freeing less than this takes about as long as handing it over.
const WORTH_HANDING_OVER: usize = 1 << 20;

static PENDING: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

static JANITOR: LazyLock<Sender<Box<dyn Send>>> = LazyLock::new(|| {
    let (sender, garbage) = channel();
    let thread = std::thread::Builder::new().name("janitor".into());
    thread.spawn(|| garbage.into_iter().for_each(free)).expect("a thread can be started");
    sender
});

fn free(garbage: Box<dyn Send>) {
    drop(garbage);
    FREED.fetch_add(1, Relaxed);
    PENDING.fetch_sub(1, Relaxed);
}

/// How many values and tables wait to be freed, and how many have been.
pub fn background_frees() -> (usize, usize) {
    (PENDING.load(Relaxed), FREED.load(Relaxed))
}

pub(super) fn reset_count() {
    FREED.store(0, Relaxed);
}

/// Starts the thread now, so that it does not inherit the CPU of a pinned loop.
pub fn start() {
    LazyLock::force(&JANITOR);
}

pub fn value(value: Value) {
    sized(value.heap_bytes(), value);
}

pub fn sized(bytes: usize, garbage: impl Send + 'static) {
    if bytes >= WORTH_HANDING_OVER {
        PENDING.fetch_add(1, Relaxed);
        JANITOR.send(Box::new(garbage)).expect("the janitor never stops");
    }
}
