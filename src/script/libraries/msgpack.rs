//! `cmsgpack`: MessagePack without its binary and extension types.

use rmp::encode::ByteBuf;
use rmp::{Marker, encode};

use crate::script::host::Host;
use crate::script::lua::{Exit, Item, Native, Outcome, Slot, Stack, Value};
use crate::script::values::exact_integer;

/// A table this deep is packed as nil, which is what ends a cycle.
const MAX_NESTING: usize = 16;

/// The most elements that room is made for on the input's word alone.
const MAX_ELEMENTS_AHEAD: usize = 256;

const NATIVES: &[(&str, Native)] = &[
    ("pack", Native::new(pack)),
    ("unpack", Native::new(|stack, _| unpack(stack, 0, 0))),
    ("unpack_one", Native::new(unpack_one)),
    ("unpack_limit", Native::new(unpack_limit)),
];

pub fn push_library(stack: &mut Stack<'_>) {
    let library = stack.push(Item::Table(0, 0));
    stack.put_natives(library, NATIVES);
    stack.put(library, "_NAME", "cmsgpack");
    stack.put(library, "_VERSION", "lua-cmsgpack 0.4.0");
}

/// `pack(value...)`
fn pack(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let count = stack.top();
    stack.require(count > 0, 0, "MessagePack pack needs input.")?;
    let has_room = stack.reserve(count);
    stack.require(has_room, 0, "Too many arguments for MessagePack pack.")?;
    host.text.clear();
    let mut output = ByteBuf::from_vec(std::mem::take(host.text));
    let packed = (1..=count).try_for_each(|slot| pack_value(stack, slot, &mut output, 0));
    *host.text = output.into_vec();
    packed?;
    stack.give(&host.text[..])
}

/// Writing to memory cannot fail, so the writers' results say nothing.
fn pack_value(
    stack: &mut Stack<'_>,
    slot: Slot,
    output: &mut ByteBuf,
    depth: usize,
) -> Outcome<()> {
    stack.require_fit(output.as_slice())?;
    match stack.get(slot) {
        Value::String(text) => {
            encode::write_str_len(output, text.len() as u32).ok();
            output.as_mut_vec().extend_from_slice(text);
        }
        Value::Number(number) => match exact_integer(number) {
            Some(integer) => _ = encode::write_sint(output, integer),
            None if f64::from(number as f32) == number => {
                _ = encode::write_f32(output, number as f32)
            }
            None => _ = encode::write_f64(output, number),
        },
        Value::Boolean(value) => _ = encode::write_bool(output, value),
        Value::Table if depth < MAX_NESTING => pack_table(stack, slot, output, depth + 1)?,
        _ => _ = encode::write_nil(output),
    }
    Ok(())
}

/// A table is an array if its keys are just 1 to n.
fn pack_table(
    stack: &mut Stack<'_>,
    table: Slot,
    output: &mut ByteBuf,
    depth: usize,
) -> Outcome<()> {
    stack.require_room(3, "in function table_is_an_array")?;
    let (key, mut count, mut last) = (stack.push(Item::Nil), 0, Some(0));
    while stack.next(table) {
        count += 1;
        last = last.and_then(|last: i64| match stack.get(key) {
            Value::Number(index @ 1.0..) => Some(last.max(exact_integer(index)?)),
            _ => None,
        });
        stack.truncate(key);
    }
    if last == Some(count) {
        encode::write_array_len(output, count as u32).ok();
        for index in 1..=count {
            let element = stack.element(table, index as i32);
            pack_value(stack, element, output, depth)?;
            stack.pop();
        }
        return Ok(());
    }
    encode::write_map_len(output, count as u32).ok();
    stack.push(Item::Nil);
    while stack.next(table) {
        pack_value(stack, key, output, depth)?;
        pack_value(stack, key + 1, output, depth)?;
        stack.truncate(key);
    }
    Ok(())
}

/// `unpack_one(data [, offset])`
fn unpack_one(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let offset = stack.optional_integer(2, 0)?;
    unpack(stack, 1, offset)
}

/// `unpack_limit(data, limit [, offset])`
fn unpack_limit(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let (limit, offset) = (stack.integer_argument(2)?, stack.optional_integer(3, 0)?);
    unpack(stack, limit, offset)
}

/// With no limit and no offset, returns every value. Otherwise the values follow the offset at
/// which to go on, which is -1 at the end.
fn unpack(stack: &mut Stack<'_>, limit: i64, offset: i64) -> Outcome {
    let data = stack.string_argument(1)?;
    let (start, length) = (offset as i32, data.len());
    if offset < 0 || limit < 0 {
        let request = format!("offset of {start} and limit of {length}");
        return Err(stack.fail(format!("Invalid request to unpack with {request}.")));
    }
    let Some(rest) = data.get(offset as usize..) else {
        return Err(stack.fail(format!("Start offset {start} greater than input length {length}.")));
    };
    let wants_all = limit == 0 && offset == 0;
    let may_have_nil = !wants_all || memchr::memchr(Marker::Null.to_u8(), rest).is_some();
    let mut reader = Reader { rest, may_have_nil };
    stack.truncate(1);
    while !reader.rest.is_empty() && (wants_all || stack.top() as i64 <= limit) {
        reader.value(stack)?;
    }
    if !wants_all {
        stack.require_room(1, "in function mp_unpack_full")?;
        stack.push(if reader.rest.is_empty() { -1.0 } else { (length - reader.rest.len()) as f64 });
        stack.insert(2);
    }
    Ok(Exit::Return(stack.top() - 1))
}

struct Reader<'a> {
    rest: &'a [u8],
    /// Where an array has holes, `#` depends on how the table grew, so it must grow as in Redis.
    may_have_nil: bool,
}

impl<'a> Reader<'a> {
    fn value(&mut self, stack: &mut Stack<'_>) -> Outcome<()> {
        const TOO_MANY: &str =
            "too many return values at once; use unpack_one or unpack_limit instead.";
        let marker = Marker::from_u8(self.bytes(stack, 1)?[0]);
        stack.require_room(1, TOO_MANY)?;
        let operand = self.operand(stack, marker)?;
        match marker {
            Marker::Null => stack.push(Item::Nil),
            Marker::True | Marker::False => stack.push(marker == Marker::True),
            Marker::FixNeg(_) | Marker::I8 => stack.push(i32::from(operand as i8)),
            Marker::I16 => stack.push(i32::from(operand as i16)),
            Marker::I32 => stack.push(operand as i32),
            // Redis reads an unsigned number of 64 bits as a signed one.
            Marker::FixPos(_)
            | Marker::U8
            | Marker::U16
            | Marker::U32
            | Marker::U64
            | Marker::I64 => stack.push(operand as i64 as f64),
            Marker::F32 => stack.push(f64::from(f32::from_bits(operand as u32))),
            Marker::F64 => stack.push(f64::from_bits(operand)),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let text = self.bytes(stack, operand as usize)?;
                stack.push(text)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                self.array(stack, operand as usize)?
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                self.map(stack, operand as usize)?
            }
            _ => return Err(stack.fail("Bad data format in input.")),
        };
        Ok(())
    }

    /// The number or the length that is in the marker, or follows it.
    #[inline]
    fn operand(&mut self, stack: &mut Stack<'_>, marker: Marker) -> Outcome<u64> {
        use Marker::*;
        let width = match marker {
            FixPos(small) | FixStr(small) | FixArray(small) | FixMap(small) => {
                return Ok(small.into());
            }
            FixNeg(small) => return Ok(small as u64),
            U8 | I8 | Str8 => 1,
            U16 | I16 | Str16 | Array16 | Map16 => 2,
            U32 | I32 | F32 | Str32 | Array32 | Map32 => 4,
            U64 | I64 | F64 => 8,
            _ => 0,
        };
        Ok(self.bytes(stack, width)?.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn array(&mut self, stack: &mut Stack<'_>, length: usize) -> Outcome<Slot> {
        let room = if self.may_have_nil { 0 } else { length.min(MAX_ELEMENTS_AHEAD) };
        let array = stack.push(Item::Table(room, 0));
        for index in 1..=length {
            self.value(stack)?;
            stack.set_element(array, index);
        }
        Ok(array)
    }

    fn map(&mut self, stack: &mut Stack<'_>, length: usize) -> Outcome<Slot> {
        let map = stack.push(Item::Table(0, 0));
        for _ in 0..length {
            self.value(stack)?;
            self.value(stack)?;
            match stack.get(map + 1) {
                Value::Nil => return Err(stack.raise("table index is nil")),
                Value::Number(key) if key.is_nan() => return Err(stack.raise("table index is NaN")),
                _ => stack.set(map),
            }
        }
        Ok(map)
    }

    #[inline]
    fn bytes(&mut self, stack: &mut Stack<'_>, count: usize) -> Outcome<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| stack.fail("Missing bytes in input."))
    }
}
