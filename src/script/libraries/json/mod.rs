//! `cjson`: JSON to and from tables, and the settings that each copy of the library has.

mod decode;
mod encode;

use std::cell::Cell;

use crate::script::lua::{Exit, Item, Native, Outcome, Slot, Stack, Value};
use crate::script::{kept, sandbox};

#[derive(Clone, Copy)]
enum Setting {
    /// Whether an array that is too sparse becomes an object, and not an error.
    SparseConvert,
    /// It is too sparse if its last index is over this many times its number of elements...
    SparseRatio,
    /// ...and also over this.
    SparseSafe,
    EncodeMaxDepth,
    DecodeMaxDepth,
    Precision,
    KeepBuffer,
    /// What NaN and the infinities are encoded as: an error, themselves or null.
    EncodeInvalidNumbers,
    DecodeInvalidNumbers,
    /// Whether decoded arrays are marked, so that an empty one is encoded as an array again.
    MarkArrays,
}

/// In the order of `Setting`.
const DEFAULTS: [i32; 10] = [0, 2, 10, 1000, 1000, 14, 1, 0, 1, 0];

#[derive(Clone, Copy)]
struct Settings<'a>(&'a [Cell<i32>]);

impl Settings<'_> {
    #[inline]
    fn get(self, setting: Setting) -> i32 {
        self.0[setting as usize].get()
    }
}

macro_rules! accessor {
    ($($setting:ident),+) => {
        Native::new(|stack, _| configure(stack, &[$(Setting::$setting),+]))
    };
}

const NATIVES: &[(&str, Native)] = &[
    ("encode", Native::new(encode::encode)),
    ("decode", Native::new(decode::decode)),
    ("decode_array_with_array_mt", accessor!(MarkArrays)),
    ("encode_sparse_array", accessor!(SparseConvert, SparseRatio, SparseSafe)),
    ("encode_max_depth", accessor!(EncodeMaxDepth)),
    ("decode_max_depth", accessor!(DecodeMaxDepth)),
    ("encode_number_precision", accessor!(Precision)),
    ("encode_keep_buffer", accessor!(KeepBuffer)),
    ("encode_invalid_numbers", accessor!(EncodeInvalidNumbers)),
    ("decode_invalid_numbers", accessor!(DecodeInvalidNumbers)),
];

/// Pushes a copy of the library with the default settings.
pub fn push_library(stack: &mut Stack<'_>) {
    let library = stack.push(Item::Table(0, 0));
    let settings = stack.push(Item::Words(&DEFAULTS));
    for &(name, native) in NATIVES {
        stack.put(library, name, Item::Closure(native, settings));
    }
    stack.pop();
    let new = Native::new(|stack, _| {
        push_library(stack);
        Ok(Exit::Return(1))
    });
    stack.put(library, "new", new);
    stack.put(library, "null", Item::Null);
    stack.put(library, "_NAME", "cjson");
    stack.put(library, "_VERSION", "2.1.0");
}

pub fn keep_array_metatable(stack: &mut Stack<'_>) {
    let mark = stack.push_record(kept::IS_JSON_ARRAY, true);
    sandbox::push_view(stack, mark);
    stack.keep_as(kept::JSON_ARRAY_METATABLE);
    stack.pop();
}

/// Changes the settings whose arguments are not nil, and returns them all.
fn configure(stack: &mut Stack<'_>, settings: &[Setting]) -> Outcome {
    let count = settings.len();
    stack.require(stack.top() <= count, count + 1, "found too many arguments")?;
    let given = stack.top();
    for (slot, &setting) in (1..).zip(settings) {
        let value = &stack.words()[setting as usize];
        let range = match setting {
            Setting::SparseRatio | Setting::SparseSafe => Some((0, i32::MAX)),
            Setting::EncodeMaxDepth | Setting::DecodeMaxDepth => Some((1, i32::MAX)),
            Setting::Precision => Some((1, 14)),
            _ => None,
        };
        if slot <= given && !stack.get(slot).is_nil() {
            value.set(match range {
                Some(range) => read_integer(stack, slot, range)?,
                None => read_switch(stack, slot, setting)?,
            });
        }
        stack.push(match (range, value.get()) {
            (Some(_), number) => Item::from(number),
            (None, switch @ (0 | 1)) => Item::from(switch == 1),
            (None, _) => Item::from("null"),
        });
    }
    Ok(Exit::Return(count))
}

fn read_integer(stack: &mut Stack<'_>, slot: Slot, (min, max): (i32, i32)) -> Outcome<i32> {
    let value = stack.integer_argument(slot)? as i32;
    let problem = format!("expected integer between {min} and {max}");
    stack.require((min..=max).contains(&value), 1, &problem).map(|()| value)
}

fn read_switch(stack: &mut Stack<'_>, slot: Slot, setting: Setting) -> Outcome<i32> {
    if let Value::Boolean(is_on) = stack.get(slot) {
        return Ok(is_on.into());
    }
    match stack.string_argument(slot)? {
        b"off" => Ok(0),
        b"on" => Ok(1),
        b"null" if matches!(setting, Setting::EncodeInvalidNumbers) => Ok(2),
        other => {
            let problem = format!("invalid option '{}'", String::from_utf8_lossy(other));
            Err(stack.bad_argument(slot, &problem))
        }
    }
}
