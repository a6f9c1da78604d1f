//! Lua's memory: taken from the process's allocator, counted, and bounded.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr;

/// Lua stores nothing wider than a double or a pointer.
const ALIGNMENT: usize = 8;

pub struct Heap {
    used: Cell<usize>,
    /// Half of the machine's memory, so that a runaway script fails before the server does.
    limit: usize,
    enforces_limit: Cell<bool>,
}

impl Heap {
    pub fn new() -> Self {
        let system = rustix::system::sysinfo();
        let limit = system.totalram as usize * system.mem_unit as usize / 2;
        Self { used: Cell::new(0), limit, enforces_limit: Cell::new(false) }
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used.get()
    }

    #[inline]
    pub fn enforce_limit(&self, enforces: bool) {
        self.enforces_limit.set(enforces);
    }

    /// Allocates, resizes or frees, as `lua_Alloc` does. Returns null if the limit forbids it.
    ///
    /// # Safety
    /// `block` came from this heap with `old_size` bytes, or is null with `old_size` zero.
    #[inline]
    pub unsafe fn resize(&self, block: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
        // SAFETY: the alignment is a power of two. A size is that of a live block, is within the
        // limit, or is that of data which a native holds in memory.
        let layout = |size| unsafe { Layout::from_size_align_unchecked(size, ALIGNMENT) };
        let used = (self.used() - old_size).saturating_add(new_size);
        if used > self.limit && new_size > old_size && self.enforces_limit.get() {
            return ptr::null_mut();
        }
        self.used.set(used);
        // SAFETY: a block is given back with the layout that it was made with, and no size is zero.
        let resized = unsafe {
            match (old_size, new_size) {
                (0, 0) => return ptr::null_mut(),
                (_, 0) => {
                    alloc::dealloc(block, layout(old_size));
                    return ptr::null_mut();
                }
                (0, _) => alloc::alloc(layout(new_size)),
                _ => alloc::realloc(block, layout(old_size), new_size),
            }
        };
        if resized.is_null() {
            alloc::handle_alloc_error(layout(new_size));
        }
        resized
    }
}
