//! Frees big things on a thread of their own, so that no client waits for it, and gives free memory
//! back to the system.

use std::iter;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use super::{Value, ValueType};

/// Freeing less than this takes about as long as handing it over.
const WORTH_HANDING_OVER: usize = 1 << 20;

/// A string is one block however long it is, and the loop may well want that block again.
const STRING_WORTH_HANDING_OVER: usize = 64 << 20;

/// The allocator gives memory back only while it is being used, so it is made to after this long
/// without news.
const QUIET: Duration = Duration::from_secs(1);

/// `None` only tells that memory may have been freed.
type Garbage = Option<Box<dyn Send>>;

static PENDING: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

static JANITOR: LazyLock<Sender<Garbage>> = LazyLock::new(|| {
    let (sender, garbage) = channel();
    let thread = std::thread::Builder::new().name("janitor".into());
    thread.spawn(move || clean_up(&garbage)).expect("a thread can be started");
    sender
});

fn clean_up(garbage: &Receiver<Garbage>) {
    for first in garbage {
        let until_quiet = iter::from_fn(|| garbage.recv_timeout(QUIET).ok());
        iter::once(first).chain(until_quiet).flatten().for_each(free);
        mimalloc::collect(true);
    }
}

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

/// Has free memory given back to the system once the server has fallen quiet.
pub fn trim_soon() {
    JANITOR.send(None).expect("the janitor never stops");
}

pub fn value(value: Value) {
    let bytes = value.heap_bytes();
    if value.value_type() != ValueType::String || bytes >= STRING_WORTH_HANDING_OVER {
        sized(bytes, value);
    }
}

pub fn sized(bytes: usize, garbage: impl Send + 'static) {
    if bytes >= WORTH_HANDING_OVER {
        PENDING.fetch_add(1, Relaxed);
        JANITOR.send(Some(Box::new(garbage))).expect("the janitor never stops");
    }
}
