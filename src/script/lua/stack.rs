//! One frame of Lua's stack.
//!
//! Invariant: the frame holds `top` values and has space for `room`, and slots up to `lent` are
//! never changed, so the strings in them stay alive. Every method checks its slots, their types and
//! the space against these, and that is the argument for each call into Lua below.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::{ptr, slice};

use mlua::ffi::{self, lua_State};

use super::{Host, Native, Outcome, Raised, Shared};
use crate::resp::until_nul;

/// A place on the stack, from 1. A native finds its arguments in the first ones.
pub type Slot = usize;

/// Names a value that is kept in Lua's registry, out of the reach of scripts.
#[derive(Clone, Copy, Debug)]
pub struct Key(c_int);

impl Key {
    pub(super) const FIXED: c_int = 24;

    /// One of the keys that are the same in every machine.
    pub const fn fixed(number: c_int) -> Self {
        assert!(0 < number && number <= Self::FIXED);
        Self(number)
    }
}

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// The slot is above the top.
    Absent,
    Nil,
    /// `cjson.null`, the only userdata that scripts can come by.
    Null,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    Table,
    Function,
    Coroutine,
}

/// What can be pushed.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Nil,
    Null,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    /// A new table, with space for this many elements and other fields.
    Table(usize, usize),
    Native(Native),
    /// A native that keeps the value in a slot as its upvalue.
    Closure(Native, Slot),
    /// Integers that the closures over them can read and change.
    Words(&'a [i32]),
    CopyOf(Slot),
    Kept(Key),
    Globals,
    Upvalue,
}

/// A function under way.
pub struct Activation<'a> {
    pub is_native: bool,
    pub is_method: bool,
    /// What the caller calls it.
    pub name: Option<&'a [u8]>,
    pub source: &'a [u8],
    pub short_source: &'a [u8],
    pub line: i32,
}

pub struct Stack<'f> {
    state: *mut lua_State,
    shared: &'f Shared,
    top: usize,
    room: usize,
    lent: Cell<Slot>,
}

impl<'f> Stack<'f> {
    /// # Safety
    /// For `'f`, nothing else uses the frame, which has `LUA_MINSTACK` free slots.
    #[inline]
    pub(super) unsafe fn new(state: *mut lua_State, shared: &'f Shared) -> Self {
        // SAFETY: the caller's promise.
        let top = unsafe { ffi::lua_gettop(state) } as usize;
        Self { state, shared, top, room: top + ffi::LUA_MINSTACK as usize, lent: Cell::new(0) }
    }

    #[inline]
    pub fn top(&self) -> Slot {
        self.top
    }

    /// Makes space for `count` more values, unless the frame would pass Lua's 8,000.
    #[inline]
    #[must_use]
    pub fn reserve(&mut self, count: usize) -> bool {
        if count <= self.room - self.top {
            return true;
        }
        let Ok(wanted) = c_int::try_from(count) else { return false };
        // SAFETY: this reports failure, and never raises.
        let has_grown = unsafe { ffi::lua_checkstack(self.state, wanted) } != 0;
        self.room = if has_grown { self.top + count } else { self.room };
        has_grown
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value<'_> {
        // SAFETY: the slot cannot change while `self` is borrowed.
        unsafe { self.read(slot) }
    }

    /// As `get`, but the slot and those below it can then never be popped or replaced.
    #[inline]
    pub fn lend(&self, slot: Slot) -> Value<'f> {
        self.lent.set(self.lent.get().max(slot.min(self.top)));
        // SAFETY: the slot now keeps its value for as long as the frame lasts.
        unsafe { self.read(slot) }
    }

    /// Turns a number into a string in its place, as Lua does for an argument.
    pub fn coerce_to_string(&mut self, slot: Slot) {
        if let Value::Number(_) = self.get(slot) {
            // SAFETY: by the invariant; nothing borrows from a number.
            unsafe { ffi::lua_tolstring(self.state, slot as c_int, ptr::null_mut()) };
        }
    }

    /// A number, or a string that Lua reads as one.
    #[inline]
    pub fn to_number(&self, slot: Slot) -> Option<f64> {
        let index = (1..=self.top).contains(&slot).then_some(slot as c_int)?;
        // SAFETY: by the invariant.
        let number = unsafe { ffi::lua_tonumber(self.state, index) };
        // SAFETY: likewise.
        (number != 0.0 || unsafe { ffi::lua_isnumber(self.state, index) } != 0).then_some(number)
    }

    #[inline(always)]
    pub fn push<'a>(&mut self, item: impl Into<Item<'a>>) -> Slot {
        let (state, size) = (self.state, |count: usize| count.min(1 << 26) as c_int);
        assert!(self.top < self.room);
        // SAFETY: by the invariant. Each arm leaves one more value, and userdata is aligned for
        // any number.
        unsafe {
            match item.into() {
                Item::Nil => ffi::lua_pushnil(state),
                Item::Null => ffi::lua_pushlightuserdata(state, ptr::null_mut()),
                Item::Boolean(value) => ffi::lua_pushboolean(state, value.into()),
                Item::Number(value) => ffi::lua_pushnumber(state, value),
                Item::String(text) => {
                    ffi::lua_pushlstring_(state, text.as_ptr().cast(), text.len())
                }
                Item::Table(elements, fields) => {
                    ffi::lua_createtable(state, size(elements), size(fields));
                }
                Item::Native(native) => ffi::lua_pushcclosure(state, native.0, 0),
                Item::Closure(native, upvalue) => {
                    ffi::lua_pushvalue(state, self.index(upvalue));
                    ffi::lua_pushcclosure(state, native.0, 1);
                }
                Item::Words(words) => {
                    let block = ffi::lua_newuserdata(state, size_of_val(words));
                    block.cast::<i32>().copy_from_nonoverlapping(words.as_ptr(), words.len());
                }
                Item::CopyOf(slot) => ffi::lua_pushvalue(state, self.index(slot)),
                Item::Kept(key) => ffi::lua_rawgeti_(state, ffi::LUA_REGISTRYINDEX, key.0),
                Item::Globals => ffi::lua_pushvalue(state, ffi::LUA_GLOBALSINDEX),
                Item::Upvalue => ffi::lua_pushvalue(state, ffi::lua_upvalueindex(1)),
            }
        }
        self.top += 1;
        self.top
    }

    /// Pops down to `top` values, or to those that are lent.
    #[inline]
    pub fn truncate(&mut self, top: usize) {
        self.top = top.max(self.lent.get()).min(self.top);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_settop(self.state, self.top as c_int) };
    }

    #[inline]
    pub fn pop(&mut self) {
        self.truncate(self.top - 1);
    }

    /// Pops a value into `slot`.
    pub fn replace(&mut self, slot: Slot) {
        let index = self.unlent(slot);
        self.consume(1);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_replace(self.state, index) };
    }

    /// Moves the top value to `slot`, and those from there on up.
    pub fn insert(&mut self, slot: Slot) {
        // SAFETY: by the invariant.
        unsafe { ffi::lua_insert(self.state, self.unlent(slot)) };
    }

    /// Pushes `table[key]`.
    #[inline(always)]
    pub fn field<'a>(&mut self, table: Slot, key: impl Into<Item<'a>>) -> Value<'_> {
        self.push(key);
        // SAFETY: by the invariant; the value takes the key's place.
        unsafe { ffi::lua_rawget_(self.state, self.table(table)) };
        self.get(self.top)
    }

    /// Pushes `table[index]`.
    #[inline]
    pub fn element(&mut self, table: Slot, index: i32) -> Slot {
        assert!(self.top < self.room);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_rawgeti_(self.state, self.table(table), index) };
        self.top += 1;
        self.top
    }

    /// Pops a value and then its key into a table. Lua allows any key but nil and NaN.
    #[inline]
    pub fn set(&mut self, table: Slot) {
        let index = self.table(table);
        self.consume(2);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_rawset(self.state, index) };
    }

    /// Pops a value into `table[index]`.
    #[inline]
    pub fn set_element(&mut self, table: Slot, index: usize) {
        let table = self.table(table);
        self.consume(1);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_rawseti_(self.state, table, index as c_int) };
    }

    /// `#table`
    pub fn length(&self, table: Slot) -> usize {
        // SAFETY: by the invariant.
        unsafe { ffi::lua_objlen(self.state, self.table(table)) }
    }

    /// Pops nil or the key that the last call gave, and pushes the next key and value, if any.
    #[inline]
    pub fn next(&mut self, table: Slot) -> bool {
        let index = self.table(table);
        assert!(self.top < self.room);
        self.consume(1);
        // SAFETY: by the invariant.
        let has_more = unsafe { ffi::lua_next(self.state, index) } != 0;
        self.top += if has_more { 2 } else { 0 };
        has_more
    }

    /// Pushes the value's metatable, if it has one.
    #[inline]
    pub fn metatable(&mut self, slot: Slot) -> Option<Slot> {
        assert!(self.top < self.room);
        // SAFETY: by the invariant.
        let has_one = unsafe { ffi::lua_getmetatable(self.state, self.index(slot)) } != 0;
        self.top += usize::from(has_one);
        has_one.then_some(self.top)
    }

    /// Pops a table, and makes it the metatable of another.
    pub fn set_metatable(&mut self, table: Slot) {
        let (index, _) = (self.table(table), self.table(self.top));
        self.consume(1);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_setmetatable(self.state, index) };
    }

    /// Pops a table, in which the code compiled from now on finds its globals.
    pub fn set_globals(&mut self) {
        self.table(self.top);
        self.consume(1);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_replace(self.state, ffi::LUA_GLOBALSINDEX) };
    }

    /// Pops a value into the registry.
    pub fn keep(&mut self) -> Key {
        assert!(self.top < self.room);
        self.consume(1);
        // SAFETY: by the invariant, with the one spare slot that this uses.
        Key(unsafe { ffi::luaL_ref(self.state, ffi::LUA_REGISTRYINDEX) })
    }

    pub fn keep_as(&mut self, key: Key) {
        self.consume(1);
        // SAFETY: by the invariant.
        unsafe { ffi::lua_rawseti_(self.state, ffi::LUA_REGISTRYINDEX, key.0) };
    }

    /// Lets go of a value that `keep` took.
    pub fn release(&mut self, key: Key) {
        assert!(self.top < self.room);
        // SAFETY: by the invariant, with the one spare slot that this uses.
        unsafe { ffi::luaL_unref(self.state, ffi::LUA_REGISTRYINDEX, key.0) };
    }

    /// Puts `native` in front of the standard function on top, for `Exit::Original` to go on to.
    pub fn guard(&mut self, native: Native) {
        let (state, original) = (self.state, self.unlent(self.top));
        assert!(self.top < self.room);
        // SAFETY: by the invariant; the closure takes the original's place.
        unsafe {
            assert!(ffi::lua_iscfunction(state, original) != 0);
            assert!(ffi::lua_getupvalue(state, original, 1).is_null());
            ffi::lua_pushcclosure(state, native.0, 1);
        }
    }

    /// The `Item::Words` that the running native has as its upvalue.
    #[inline]
    pub fn words(&self) -> &'f [Cell<i32>] {
        let (state, upvalue) = (self.state, ffi::lua_upvalueindex(1));
        // SAFETY: the only userdata that can be pushed is `Item::Words`. The running function keeps
        // it alive, and the collector never moves it.
        unsafe {
            assert!(ffi::lua_type(state, upvalue) == ffi::LUA_TUSERDATA);
            let count = ffi::lua_objlen(state, upvalue) / size_of::<i32>();
            slice::from_raw_parts(ffi::lua_touserdata(state, upvalue).cast(), count)
        }
    }

    /// Pushes `source` as a function. It is always read as text: bytecode can corrupt the machine.
    pub fn compile(&mut self, source: &[u8], name: &[u8]) -> Outcome<()> {
        if source.first() == ffi::LUA_SIGNATURE.first() {
            return self.compile(&[b" ", source].concat(), name);
        }
        // The lexer counts in an `int`.
        if source.len() >= i32::MAX as usize / 2 {
            self.push("chunk is too long");
            return Err(Raised);
        }
        // The parser does not keep the name from the collector, so this slot does.
        let name = self.push(until_nul(name));
        assert!(self.top < self.room);
        self.shared.heap.enforce_limit(true);
        // SAFETY: by the invariant. This catches errors, and pushes the function or a message.
        let status = unsafe {
            let name = ffi::lua_tolstring(self.state, name as c_int, ptr::null_mut());
            ffi::luaL_loadbuffer(self.state, source.as_ptr().cast(), source.len(), name)
        };
        self.shared.heap.enforce_limit(false);
        self.top += 1;
        self.replace(name);
        if status == ffi::LUA_OK { Ok(()) } else { Err(Raised) }
    }

    /// Calls the value in `function` with those above it. They are replaced by all its results,
    /// or by its error as `handler` has made it.
    #[inline]
    pub fn call(
        &mut self,
        host: &mut Host<'_>,
        function: Slot,
        handler: Option<Slot>,
    ) -> Outcome<()> {
        let arguments = self.top as c_int - self.unlent(function);
        let handler = handler.map_or(0, |handler| self.index(handler));
        let outer_host = self.shared.host.replace(ptr::from_mut(host).cast());
        self.shared.heap.enforce_limit(true);
        // SAFETY: by the invariant. This catches errors, and makes space for the results.
        let status = unsafe { ffi::lua_pcall(self.state, arguments, ffi::LUA_MULTRET, handler) };
        self.shared.heap.enforce_limit(false);
        self.shared.host.set(outer_host);
        // SAFETY: the state is valid.
        self.top = unsafe { ffi::lua_gettop(self.state) } as usize;
        self.room = self.room.max(self.top);
        if status == ffi::LUA_OK { Ok(()) } else { Err(Raised) }
    }

    /// Looks at the function `level` calls below the running one.
    pub fn inspect<T>(&self, level: i32, look: impl FnOnce(Activation<'_>) -> T) -> Option<T> {
        // SAFETY: all zeros are a valid record. Lua fills it with C strings or nulls, which stay
        // valid while the function is under way, and pushes nothing for these three options.
        unsafe {
            let mut record: ffi::lua_Debug = std::mem::zeroed();
            if ffi::lua_getstack(self.state, level, &raw mut record) == 0 {
                return None;
            }
            ffi::lua_getinfo(self.state, c"nSl".as_ptr(), &raw mut record);
            let text =
                |text: *const c_char| (!text.is_null()).then(|| CStr::from_ptr(text).to_bytes());
            Some(look(Activation {
                is_native: text(record.what) == Some(b"C"),
                is_method: text(record.namewhat) == Some(b"method"),
                name: text(record.name),
                source: text(record.source)?,
                short_source: text(record.short_src.as_ptr())?,
                line: record.currentline,
            }))
        }
    }

    /// # Safety
    /// The slot keeps its value for `'a`.
    #[inline(always)]
    unsafe fn read<'a>(&self, slot: Slot) -> Value<'a> {
        if !(1..=self.top).contains(&slot) {
            return Value::Absent;
        }
        let (state, index) = (self.state, slot as c_int);
        // SAFETY: by the invariant. A string's bytes never move while a slot holds it.
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TSTRING => {
                    let mut len = 0;
                    let bytes = ffi::lua_tolstring(state, index, &raw mut len);
                    Value::String(slice::from_raw_parts(bytes.cast(), len))
                }
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TNIL => Value::Nil,
                ffi::LUA_TTABLE => Value::Table,
                ffi::LUA_TFUNCTION => Value::Function,
                ffi::LUA_TTHREAD => Value::Coroutine,
                _ => Value::Null,
            }
        }
    }

    #[inline(always)]
    fn index(&self, slot: Slot) -> c_int {
        assert!((1..=self.top).contains(&slot));
        slot as c_int
    }

    #[inline(always)]
    fn unlent(&self, slot: Slot) -> c_int {
        assert!(slot > self.lent.get());
        self.index(slot)
    }

    #[inline(always)]
    fn table(&self, slot: Slot) -> c_int {
        let index = self.index(slot);
        // SAFETY: the slot was just checked.
        assert!(unsafe { ffi::lua_type(self.state, index) } == ffi::LUA_TTABLE);
        index
    }

    /// Accounts for values that the next call into Lua pops.
    #[inline(always)]
    fn consume(&mut self, count: usize) {
        assert!(count <= self.top - self.lent.get());
        self.top -= count;
    }
}
