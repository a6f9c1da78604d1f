//! The Lua 5.1 machine behind a safe, thin interface. `mlua`'s own handles take a lock, a registry
//! slot and a protected call for each value, which is more than a small script's whole work.
//!
//! Lua raises errors with `longjmp`, which must not pass a Rust frame that owns anything. So:
//! - a [`Native`] raises by returning, and its trampoline jumps once the native's frames are gone;
//! - [`Stack`] offers only raw operations, which run no metamethod, and protected calls;
//! - the heap refuses memory only while Lua's own code is running.
//!
//! That leaves Lua's refusal to grow a table past 2^27 entries. The natives that fill tables keep
//! their buffers in the [`Host`], so that this jump finds nothing to drop.

#![allow(unsafe_code)]

mod heap;
mod stack;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

use mlua::ffi::{self, lua_State};

pub use self::stack::{Item, Key, Slot, Stack, Value};
use super::host::Host;
use heap::Heap;

/// Lua instructions between two looks at the clock.
const INSTRUCTIONS_PER_TICK: c_int = 1000;

/// The collector starts a cycle when the heap has doubled. An untouched block keeps it from going
/// over the whole standard library after every few small scripts.
const BALLAST_BYTES: usize = 256 << 10;

/// Garbage that may be left lying between scripts.
const IDLE_GARBAGE_BYTES: usize = 8 << 20;

/// How a native ends.
pub enum Exit {
    /// With this many values from the top of the stack.
    Return(usize),
    /// By handing its stack to the standard function that it stands in front of.
    Original,
}

/// An error, whose value is on top of the stack.
#[must_use]
pub struct Raised;

pub type Outcome<T = Exit> = Result<T, Raised>;

/// A Rust function that Lua can call.
#[derive(Clone, Copy)]
pub struct Native(ffi::lua_CFunction);

pub trait NativeFn: Fn(&mut Stack<'_>, &mut Host<'_>) -> Outcome + Copy {}
impl<F: Fn(&mut Stack<'_>, &mut Host<'_>) -> Outcome + Copy> NativeFn for F {}

impl Native {
    /// `function` may capture nothing: each gets a trampoline of its own, and is inlined there.
    pub const fn new<F: Fn(&mut Stack<'_>, &mut Host<'_>) -> Outcome + Copy>(_function: F) -> Self {
        const { assert!(size_of::<F>() == 0) };
        Self(trampoline::<F>)
    }
}

/// What every coroutine of one machine reaches through its allocator's pointer.
struct Shared {
    heap: Heap,
    /// The `Host` lent to the innermost `Stack::call`. Lua code runs only within such a call.
    host: Cell<*mut c_void>,
}

pub struct Lua {
    state: NonNull<lua_State>,
    /// From `Box::leak`, and freed after the state.
    shared: NonNull<Shared>,
    live_after_collection: usize,
}

// SAFETY: a Lua state has no tie to a thread, and `Lua` is the only way to it and to `shared`.
unsafe impl Send for Lua {}

impl Lua {
    /// A machine with the base, table, string and math libraries as Lua ships them.
    pub fn new() -> Self {
        let shared = Shared { heap: Heap::new(), host: Cell::new(ptr::null_mut()) };
        let shared = NonNull::from(Box::leak(Box::new(shared)));
        // SAFETY: `allocate` is given the `Shared` that it expects, which outlives the state. The
        // heap refuses nothing yet, and opening a library can fail in no other way.
        let state = unsafe {
            let state = ffi::lua_newstate(allocate, shared.as_ptr().cast());
            for open in
                [ffi::luaopen_base, ffi::luaopen_table, ffi::luaopen_string, ffi::luaopen_math]
            {
                ffi::lua_pushcclosure(state, open, 0);
                ffi::lua_call(state, 0, 0);
            }
            for key in 1..=Key::FIXED {
                ffi::lua_pushboolean(state, 0);
                ffi::lua_rawseti_(state, ffi::LUA_REGISTRYINDEX, key);
            }
            ffi::lua_newuserdata(state, BALLAST_BYTES);
            ffi::luaL_ref(state, ffi::LUA_REGISTRYINDEX);
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, INSTRUCTIONS_PER_TICK);
            NonNull::new_unchecked(state)
        };
        Self { state, shared, live_after_collection: 0 }
    }

    /// Lends an empty stack to `work`.
    #[inline]
    pub fn enter<T>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> T) -> T {
        let state = self.state.as_ptr();
        // SAFETY: the machine is idle and borrowed for the duration, and its base frame has
        // `LUA_MINSTACK` free slots. Nothing that `work` returns can borrow from the stack.
        let result = unsafe {
            let result = work(&mut Stack::new(state, self.shared.as_ref()));
            ffi::lua_settop(state, 0);
            result
        };
        if self.heap_bytes() > 2 * self.live_after_collection + IDLE_GARBAGE_BYTES {
            self.collect();
        }
        result
    }

    /// A cycle only halves Lua's own buffers, so this goes on for as long as it pays.
    #[cold]
    fn collect(&mut self) {
        loop {
            let before = self.heap_bytes();
            // SAFETY: no value has a finaliser, so a collection runs no code and raises nothing.
            unsafe { ffi::lua_gc(self.state.as_ptr(), ffi::LUA_GCCOLLECT, 0) };
            self.live_after_collection = self.heap_bytes();
            if self.live_after_collection > before / 4 * 3 {
                return;
            }
        }
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        // SAFETY: `shared` lives as long as `self`.
        unsafe { self.shared.as_ref() }.heap.used() - BALLAST_BYTES
    }
}

impl Drop for Lua {
    fn drop(&mut self) {
        // SAFETY: both were made in `new`, and closing the state is the last use of `shared`.
        unsafe {
            ffi::lua_close(self.state.as_ptr());
            drop(Box::from_raw(self.shared.as_ptr()));
        }
    }
}

unsafe extern "C" fn allocate(
    shared: *mut c_void,
    block: *mut c_void,
    old_size: usize,
    new_size: usize,
) -> *mut c_void {
    // SAFETY: Lua passes the pointer given to `lua_newstate`, and a block with its present size.
    unsafe { (*shared.cast::<Shared>()).heap.resize(block.cast(), old_size, new_size).cast() }
}

/// Runs Rust code on Lua's behalf.
///
/// # Safety
/// `state` is a coroutine of a `Lua` that has just called a C function or a hook.
#[inline(always)]
unsafe fn serve(state: *mut lua_State, function: impl NativeFn) -> Outcome {
    let mut shared = ptr::null_mut();
    // SAFETY: Lua is running, so a `Stack::call` is under way. It holds the host exclusively and
    // does not touch it meanwhile. `function` takes a host of any lifetime, so it can keep no part.
    let (shared, host) = unsafe {
        ffi::lua_getallocf(state, &raw mut shared);
        let shared = &*shared.cast::<Shared>();
        (shared, &mut *shared.host.get().cast::<Host<'_>>())
    };
    // SAFETY: Lua leaves `LUA_MINSTACK` free slots for a C function or a hook.
    let mut stack = unsafe { Stack::new(state, shared) };
    shared.heap.enforce_limit(false);
    let outcome = function(&mut stack, host);
    shared.heap.enforce_limit(true);
    match outcome {
        Ok(Exit::Return(count)) => assert!(count <= stack.top()),
        Ok(Exit::Original) => {}
        Err(Raised) => assert!(stack.top() > 0),
    }
    outcome
}

unsafe extern "C-unwind" fn trampoline<F: NativeFn>(state: *mut lua_State) -> c_int {
    // SAFETY: `F` has no bytes, and `Native::new` was shown a value of it. This frame owns nothing,
    // so Lua may jump over it. An original is one that `Stack::guard` found to have no upvalues, so
    // it runs as well in this frame as in its own.
    unsafe {
        match serve(state, std::mem::zeroed::<F>()) {
            Ok(Exit::Return(count)) => count as c_int,
            Ok(Exit::Original) => {
                let original = ffi::lua_tocfunction(state, ffi::lua_upvalueindex(1));
                original.expect("the native guards a standard function")(state)
            }
            Err(Raised) => ffi::lua_error(state),
        }
    }
}

/// Once a script is to stop, every instruction raises, so that no `pcall` can keep it going.
unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut ffi::lua_Debug) {
    // SAFETY: Lua calls this as a hook, and the frame owns nothing that a jump would skip.
    unsafe {
        let must_stop = serve(state, super::host::tick).is_err();
        let count = if must_stop { 1 } else { INSTRUCTIONS_PER_TICK };
        ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, count);
        if must_stop {
            ffi::lua_error(state);
        }
    }
}
