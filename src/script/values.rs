//! Conveniences over the stack: Rust values in, checked arguments out, and errors worded as Lua's
//! own libraries word them.

use super::lua::{Exit, Item, Key, Native, Outcome, Raised, Slot, Stack, Value};

/// The size at which a script's reply, or a text that a library is building, is given up. Tables
/// that share their parts can stand for far more than any memory holds.
pub const MAX_OUTPUT_BYTES: usize = 1 << 30;

macro_rules! items {
    ($($type:ty => $make:expr,)+) => {$(
        impl<'a> From<$type> for Item<'a> {
            #[inline(always)]
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )+};
}

items! {
    bool => Item::Boolean,
    f64 => Item::Number,
    i32 => |value: i32| Item::Number(value.into()),
    &'a [u8] => Item::String,
    &'a str => |text: &'a str| Item::String(text.as_bytes()),
    Native => Item::Native,
    Key => Item::Kept,
}

/// C's conversion as x86-64 makes it, which scripts can see: what does not fit is the least value.
#[inline]
pub fn truncate(number: f64) -> i64 {
    if number < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

/// The integer that `number` is, if any.
#[inline]
pub fn exact_integer(number: f64) -> Option<i64> {
    Some(truncate(number)).filter(|&integer| integer as f64 == number)
}

impl Value<'_> {
    #[inline]
    pub fn is_nil(self) -> bool {
        matches!(self, Self::Absent | Self::Nil)
    }

    pub fn is_true(self) -> bool {
        !self.is_nil() && self != Self::Boolean(false)
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Absent => "no value",
            Self::Nil => "nil",
            Self::Null => "userdata",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Table => "table",
            Self::Function => "function",
            Self::Coroutine => "thread",
        }
    }
}

impl<'f> Stack<'f> {
    /// Returns one value from a native.
    #[inline(always)]
    pub fn give<'a>(&mut self, item: impl Into<Item<'a>>) -> Outcome {
        self.push(item);
        Ok(Exit::Return(1))
    }

    /// `table[key] = value`
    #[inline(always)]
    pub fn put<'a>(&mut self, table: Slot, key: impl Into<Item<'a>>, value: impl Into<Item<'a>>) {
        self.push(key);
        self.push(value);
        self.set(table);
    }

    pub fn put_natives(&mut self, table: Slot, natives: &[(&str, Native)]) {
        natives.iter().for_each(|&(name, native)| self.put(table, name, native));
    }

    /// Pops a value into `table[key]`.
    #[inline]
    pub fn pop_into<'a>(&mut self, table: Slot, key: impl Into<Item<'a>>) {
        let value = self.push(key) - 1;
        self.insert(value);
        self.set(table);
    }

    /// Pushes a table of one field.
    #[inline(always)]
    pub fn push_record<'a>(&mut self, key: Key, value: impl Into<Item<'a>>) -> Slot {
        let table = self.push(Item::Table(0, 1));
        self.put(table, key, value);
        table
    }

    /// A string, or a number made into one in its place.
    pub fn text(&mut self, slot: Slot) -> Option<&[u8]> {
        self.coerce_to_string(slot);
        if let Value::String(text) = self.get(slot) { Some(text) } else { None }
    }

    /// Raises `message` as it is.
    #[cold]
    pub fn raise(&mut self, message: impl AsRef<[u8]>) -> Raised {
        self.truncate(0);
        self.push(message.as_ref());
        Raised
    }

    /// Raises `message` after the caller's position.
    #[cold]
    pub fn fail(&mut self, message: impl AsRef<[u8]>) -> Raised {
        let position = self.inspect(1, |caller| {
            let line = format!(":{}: ", caller.line);
            (caller.line > 0).then(|| [caller.short_source, line.as_bytes()].concat())
        });
        self.raise([&position.flatten().unwrap_or_default(), message.as_ref()].concat())
    }

    #[cold]
    pub fn bad_argument(&mut self, slot: Slot, problem: &str) -> Raised {
        let message = self.inspect(0, |function| {
            let name = String::from_utf8_lossy(function.name.unwrap_or(b"?"));
            match slot as isize - isize::from(function.is_method) {
                0 if function.is_method => format!("calling '{name}' on bad self ({problem})"),
                number => format!("bad argument #{number} to '{name}' ({problem})"),
            }
        });
        self.fail(message.unwrap_or_default())
    }

    #[cold]
    pub fn wrong_type(&mut self, slot: Slot, expected: &str) -> Raised {
        let found = self.get(slot).type_name();
        self.bad_argument(slot, &format!("{expected} expected, got {found}"))
    }

    #[inline]
    pub fn require(&mut self, holds: bool, slot: Slot, problem: &str) -> Outcome<()> {
        if holds { Ok(()) } else { Err(self.bad_argument(slot, problem)) }
    }

    /// Makes space for `count` values, or fails saying what for.
    #[inline]
    pub fn require_room(&mut self, count: usize, purpose: &str) -> Outcome<()> {
        if self.reserve(count) {
            Ok(())
        } else {
            Err(self.fail(format!("stack overflow ({purpose})")))
        }
    }

    /// Fails if a text under construction has grown too long.
    #[inline]
    pub fn require_fit(&mut self, text: &[u8]) -> Outcome<()> {
        if text.len() < MAX_OUTPUT_BYTES { Ok(()) } else { Err(self.raise("not enough memory")) }
    }

    #[inline]
    pub fn table_argument(&mut self, slot: Slot) -> Outcome<Slot> {
        if self.get(slot) == Value::Table { Ok(slot) } else { Err(self.wrong_type(slot, "table")) }
    }

    #[inline]
    pub fn string_argument(&mut self, slot: Slot) -> Outcome<&'f [u8]> {
        self.coerce_to_string(slot);
        match self.lend(slot) {
            Value::String(text) => Ok(text),
            _ => Err(self.wrong_type(slot, "string")),
        }
    }

    #[inline]
    pub fn number_argument(&mut self, slot: Slot) -> Outcome<f64> {
        self.to_number(slot).ok_or_else(|| self.wrong_type(slot, "number"))
    }

    #[inline]
    pub fn integer_argument(&mut self, slot: Slot) -> Outcome<i64> {
        self.number_argument(slot).map(truncate)
    }

    pub fn optional_integer(&mut self, slot: Slot, default: i64) -> Outcome<i64> {
        if self.get(slot).is_nil() { Ok(default) } else { self.integer_argument(slot) }
    }
}
