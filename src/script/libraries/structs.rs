//! `struct`: numbers and strings to and from the bytes of a C structure.

use crate::resp::until_nul;
use crate::script::host::Host;
use crate::script::lua::{Exit, Item, Native, Outcome, Stack};
use crate::script::values::truncate;

pub const NATIVES: &[(&str, Native)] =
    &[("pack", Native::new(pack)), ("unpack", Native::new(unpack)), ("size", Native::new(size))];

const MAX_INTEGER_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Double,
    Padding,
    /// With a size of zero, the whole string, or as many bytes as the value before it says.
    Characters,
    ZeroTerminated,
    /// Not an option. `size` skips such a letter or digit, where the others fail.
    Unknown(u8),
}

/// A cursor over a format string.
struct Format<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    max_alignment: usize,
}

struct Field {
    kind: Kind,
    size: usize,
    /// Where it starts, once aligned.
    offset: usize,
}

impl<'a> Format<'a> {
    fn new(stack: &mut Stack<'a>) -> Outcome<Self> {
        let rest = until_nul(stack.string_argument(1)?);
        Ok(Self { rest, is_big_endian: cfg!(target_endian = "big"), max_alignment: 1 })
    }

    /// The next field, which comes after `offset` bytes.
    fn next(&mut self, stack: &mut Stack<'_>, offset: usize) -> Outcome<Option<Field>> {
        while let Some(&option) = self.rest.split_off_first() {
            let Some((kind, size)) = self.read_option(stack, option)? else { continue };
            let alignment = if kind == Kind::Characters { 1 } else { size.min(self.max_alignment) };
            let mask = alignment.saturating_sub(1);
            let offset = offset.saturating_add((alignment - (offset & mask)) & mask);
            return Ok(Some(Field { kind, size, offset }));
        }
        Ok(None)
    }

    /// Returns the field's kind and size, unless the option only changes the layout.
    fn read_option(&mut self, stack: &mut Stack<'_>, option: u8) -> Outcome<Option<(Kind, usize)>> {
        let integer = if option.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        Ok(Some(match option {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'l' | b'L' | b'T' => (integer, 8),
            b'i' | b'I' => match self.number(stack, 4)? {
                size @ ..=MAX_INTEGER_BYTES => (integer, size),
                size => {
                    let limit = format!("larger than limit of {MAX_INTEGER_BYTES}");
                    return Err(stack.fail(format!("integral size {size} is {limit}")));
                }
            },
            b'f' => (Kind::Float, 4),
            b'd' => (Kind::Double, 8),
            b'x' => (Kind::Padding, 1),
            b'c' => (Kind::Characters, self.number(stack, 1)?),
            b's' => (Kind::ZeroTerminated, 0),
            b' ' | b'<' | b'>' | b'!' => return self.change_layout(stack, option).map(|()| None),
            _ => (Kind::Unknown(option), 0),
        }))
    }

    fn change_layout(&mut self, stack: &mut Stack<'_>, option: u8) -> Outcome<()> {
        match option {
            b'<' | b'>' => self.is_big_endian = option == b'>',
            b'!' => self.max_alignment = self.number(stack, 8)?,
            _ => {}
        }
        if !self.max_alignment.is_power_of_two() {
            return Err(stack.fail(format!("alignment {} is not a power of 2", self.max_alignment)));
        }
        Ok(())
    }

    fn number(&mut self, stack: &mut Stack<'_>, default: usize) -> Outcome<usize> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let Some(digits @ [_, ..]) = self.rest.split_off(..count) else { return Ok(default) };
        let append =
            |number: i32, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
        let number = digits.iter().try_fold(0, append);
        number.map(|number| number as usize).ok_or_else(|| stack.fail("integral size overflow"))
    }

    fn write(&self, output: &mut Vec<u8>, bits: u64, size: usize) {
        let start = output.len();
        output.extend(bits.to_le_bytes());
        output.resize(start + size, 0);
        if self.is_big_endian {
            output[start..].reverse();
        }
    }

    /// The low 64 bits of a number.
    fn read(&self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }
}

fn unknown_option<T>(stack: &mut Stack<'_>, option: u8) -> Outcome<T> {
    Err(stack.bad_argument(1, &format!("invalid format option '{}'", char::from(option))))
}

/// `pack(format, value...)`
fn pack(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let (mut format, output, mut slot) = (Format::new(stack)?, &mut *host.text, 2);
    // So that a missing value is reported as nil, as in Redis.
    stack.push(Item::Nil);
    output.clear();
    while let Some(Field { kind, size, offset }) = format.next(stack, output.len())? {
        stack.require_fit(output)?;
        output.resize(offset, 0);
        match kind {
            Kind::Signed | Kind::Unsigned => {
                format.write(output, integer_bits(stack.number_argument(slot)?), size);
            }
            Kind::Float => {
                format.write(output, (stack.number_argument(slot)? as f32).to_bits().into(), size);
            }
            Kind::Double => format.write(output, stack.number_argument(slot)?.to_bits(), size),
            Kind::Characters | Kind::ZeroTerminated => {
                let text = stack.string_argument(slot)?;
                stack.require(text.len() >= size, slot + 1, "string too short")?;
                output.extend_from_slice(if size == 0 { text } else { &text[..size] });
                output.extend((kind == Kind::ZeroTerminated).then_some(0));
            }
            Kind::Padding => output.push(0),
            Kind::Unknown(option) => return unknown_option(stack, option),
        }
        slot += usize::from(kind != Kind::Padding);
    }
    stack.give(&output[..])
}

/// C's conversion to 64 unsigned bits, as x86-64 makes it.
fn integer_bits(number: f64) -> u64 {
    const SIGN: u64 = 1 << 63;
    if number >= SIGN as f64 {
        truncate(number - SIGN as f64) as u64 ^ SIGN
    } else {
        truncate(number) as u64
    }
}

/// `unpack(format, data [, position])` returns the values, and then the position after them.
fn unpack(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let (mut format, data) = (Format::new(stack)?, stack.string_argument(2)?);
    let position = stack.optional_integer(3, 1)? as usize;
    stack.require(position != 0, 3, "offset must be 1 or greater")?;
    let (mut end, arguments) = (position - 1, stack.top());
    while let Some(Field { kind, mut size, offset }) = format.next(stack, end)? {
        let take = |stack: &mut Stack<'_>, size| {
            let bytes = data.get(offset..).and_then(|rest| rest.get(..size));
            bytes.ok_or_else(|| stack.bad_argument(2, "data string too short"))
        };
        let bytes = take(stack, size)?;
        stack.require_room(2, "too many results")?;
        match kind {
            Kind::Signed => {
                let unused = 64_u32.wrapping_sub(8 * size as u32) % 64;
                stack.push(((format.read(bytes) << unused) as i64 >> unused) as f64)
            }
            Kind::Unsigned => stack.push(format.read(bytes) as f64),
            Kind::Float => stack.push(f64::from(f32::from_bits(format.read(bytes) as u32))),
            Kind::Double => stack.push(f64::from_bits(format.read(bytes))),
            Kind::Characters if size == 0 => {
                let previous = stack.to_number(stack.top()).filter(|_| stack.top() > arguments);
                let previous =
                    previous.ok_or_else(|| stack.fail("format 'c0' needs a previous size"))?;
                size = integer_bits(previous) as usize;
                let bytes = take(stack, size)?;
                stack.pop();
                stack.push(bytes)
            }
            Kind::Characters => stack.push(bytes),
            Kind::ZeroTerminated => {
                let length = memchr::memchr(0, &data[offset..]);
                size = length.ok_or_else(|| stack.fail("unfinished string in data"))? + 1;
                stack.push(&data[offset..offset + size - 1])
            }
            Kind::Padding => stack.top(),
            Kind::Unknown(option) => return unknown_option(stack, option),
        };
        end = offset + size;
    }
    Ok(Exit::Return(stack.push(end.wrapping_add(1) as i64 as f64) - arguments))
}

/// `size(format)`
fn size(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let (mut format, mut end) = (Format::new(stack)?, 0);
    while let Some(Field { kind, size, offset }) = format.next(stack, end)? {
        stack.require(kind != Kind::ZeroTerminated, 1, "option 's' has no fixed size")?;
        stack.require(kind != Kind::Characters || size > 0, 1, "option 'c0' has no fixed size")?;
        if let Kind::Unknown(option) = kind
            && !option.is_ascii_alphanumeric()
        {
            return unknown_option(stack, option);
        }
        end = offset + size;
    }
    stack.give(end as f64)
}
