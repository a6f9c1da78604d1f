//! `cjson.encode`

use std::io::Write;

use arrayvec::ArrayVec;

use super::{Setting, Settings};
use crate::resp::parse_int;
use crate::script::host::Host;
use crate::script::lua::{Item, Outcome, Raised, Slot, Stack, Value};
use crate::script::values::exact_integer;
use crate::script::{kept, sandbox};

pub fn encode(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    stack.require(stack.top() == 1, 1, "expected 1 argument")?;
    let settings = Settings(stack.words());
    host.text.clear();
    Encoder { output: host.text, settings }.value(stack, 1, 0)?;
    let exit = stack.give(&host.text[..]);
    if settings.get(Setting::KeepBuffer) == 0 {
        *host.text = Vec::new();
    }
    exit
}

struct Encoder<'a> {
    output: &'a mut Vec<u8>,
    settings: Settings<'a>,
}

impl Encoder<'_> {
    fn value(&mut self, stack: &mut Stack<'_>, slot: Slot, depth: i32) -> Outcome<()> {
        stack.require_fit(self.output)?;
        match stack.get(slot) {
            Value::String(text) => write_string(self.output, text),
            Value::Number(number) => self.number(stack, number)?,
            Value::Boolean(true) => self.output.extend_from_slice(b"true"),
            Value::Boolean(false) => self.output.extend_from_slice(b"false"),
            Value::Nil | Value::Null => self.output.extend_from_slice(b"null"),
            Value::Table => self.table(stack, slot, depth + 1)?,
            other => return Err(refuse(other.type_name(), stack, "type not supported")),
        }
        Ok(())
    }

    fn number(&mut self, stack: &mut Stack<'_>, number: f64) -> Outcome<()> {
        if number.is_finite() {
            write_number(self.output, number, self.settings.get(Setting::Precision));
            return Ok(());
        }
        self.output.extend_from_slice(match self.settings.get(Setting::EncodeInvalidNumbers) {
            0 => return Err(refuse("number", stack, "must not be NaN or Inf")),
            1 if number.is_nan() => b"nan",
            1 if number > 0.0 => b"inf",
            1 => b"-inf",
            _ => b"null",
        });
        Ok(())
    }

    fn table(&mut self, stack: &mut Stack<'_>, table: Slot, depth: i32) -> Outcome<()> {
        if depth > self.settings.get(Setting::EncodeMaxDepth) || !stack.reserve(4) {
            return Err(stack.fail(format!("Cannot serialise, excessive nesting ({depth})")));
        }
        let Some(length) = self.array_length(stack, table)? else {
            return self.object(stack, table, depth);
        };
        self.output.push(b'[');
        for index in 1..=length {
            if index > 1 {
                self.output.push(b',');
            }
            let element = stack.element(table, index);
            self.value(stack, element, depth)?;
            stack.pop();
        }
        self.output.push(b']');
        Ok(())
    }

    /// The last index, if the table is marked as an array or has only positive integers for keys.
    fn array_length(&self, stack: &mut Stack<'_>, table: Slot) -> Outcome<Option<i32>> {
        if is_marked_as_array(stack, table) {
            return Ok(Some(stack.length(table) as i32));
        }
        let (key, mut count, mut last) = (stack.push(Item::Nil), 0, 0);
        while stack.next(table) {
            match stack.get(key) {
                Value::Number(index @ 1.0..) if index.floor() == index => {
                    last = last.max(index as i32)
                }
                _ => {
                    stack.truncate(key - 1);
                    return Ok(None);
                }
            }
            count += 1;
            stack.truncate(key);
        }
        let ratio = i64::from(self.settings.get(Setting::SparseRatio));
        let is_too_sparse = ratio > 0
            && i64::from(last) > count * ratio
            && last > self.settings.get(Setting::SparseSafe);
        if is_too_sparse && self.settings.get(Setting::SparseConvert) == 0 {
            return Err(refuse("table", stack, "excessively sparse array"));
        }
        Ok((last > 0 && !is_too_sparse).then_some(last))
    }

    fn object(&mut self, stack: &mut Stack<'_>, table: Slot, depth: i32) -> Outcome<()> {
        self.output.push(b'{');
        let (start, key) = (self.output.len(), stack.push(Item::Nil));
        while stack.next(table) {
            if self.output.len() > start {
                self.output.push(b',');
            }
            match stack.get(key) {
                Value::String(name) => write_string(self.output, name),
                Value::Number(number) => {
                    self.output.push(b'"');
                    self.number(stack, number)?;
                    self.output.push(b'"');
                }
                other => {
                    let reason = "table key must be a number or string";
                    return Err(refuse(other.type_name(), stack, reason));
                }
            }
            self.output.push(b':');
            self.value(stack, key + 1, depth)?;
            stack.truncate(key);
        }
        self.output.push(b'}');
        Ok(())
    }
}

#[cold]
fn refuse(type_name: &str, stack: &mut Stack<'_>, reason: &str) -> Raised {
    stack.fail(format!("Cannot serialise {type_name}: {reason}"))
}

fn is_marked_as_array(stack: &mut Stack<'_>, table: Slot) -> bool {
    let Some(metatable) = stack.metatable(table) else { return false };
    let fields = sandbox::look_behind(stack, metatable).unwrap_or(metatable);
    let is_marked = stack.field(fields, kept::IS_JSON_ARRAY).is_true();
    stack.truncate(metatable - 1);
    is_marked
}

/// For each byte, what follows the backslash that it needs, or 0 if it needs none.
const ESCAPES: [u8; 256] = {
    let mut escapes = [0; 256];
    let mut control = 0;
    while control < 0x20 {
        escapes[control] = b'u';
        control += 1;
    }
    (escapes[0x08], escapes[0x09], escapes[0x0a]) = (b'b', b't', b'n');
    (escapes[0x0c], escapes[0x0d], escapes[0x7f]) = (b'f', b'r', b'u');
    (escapes[b'"' as usize], escapes[b'/' as usize], escapes[b'\\' as usize]) = (b'"', b'/', b'\\');
    escapes
};

fn write_string(output: &mut Vec<u8>, mut text: &[u8]) {
    output.reserve(text.len() + 2);
    output.push(b'"');
    while let Some(place) = text.iter().position(|&byte| ESCAPES[usize::from(byte)] != 0) {
        let (byte, escape) = (text[place], ESCAPES[usize::from(text[place])]);
        output.extend_from_slice(&text[..place]);
        output.extend_from_slice(&[b'\\', escape]);
        if escape == b'u' {
            let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            output.extend_from_slice(&[b'0', b'0', digit(byte >> 4), digit(byte & 15)]);
        }
        text = &text[place + 1..];
    }
    output.extend_from_slice(text);
    output.push(b'"');
}

/// C's `%.*g`, for a finite number and at most 14 digits.
fn write_number(output: &mut Vec<u8>, number: f64, precision: i32) {
    if number.is_sign_negative() {
        output.push(b'-');
    }
    let magnitude = number.abs();
    if let Some(integer) = exact_integer(magnitude).filter(|&it| it < 10_i64.pow(precision as u32))
    {
        return output.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
    }
    let (digits, exponent) = round(magnitude, precision);
    if !(-4..precision).contains(&exponent) {
        write_with_point(output, &digits, 1);
        write!(output, "e{exponent:+03}").expect("a vector takes any write");
    } else if let Ok(last_whole) = usize::try_from(exponent) {
        write_with_point(output, &digits, last_whole + 1);
    } else {
        output.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
        output.extend_from_slice(without_final_zeros(&digits));
    }
}

/// The first `count` digits of a positive number, and the first one's power of ten.
fn round(number: f64, count: i32) -> (ArrayVec<u8, 32>, i32) {
    let mut text = ArrayVec::new();
    write!(text, "{number:.*e}", count as usize - 1).expect("14 digits and an exponent fit");
    let end = memchr::memchr(b'e', &text).expect("the format has an exponent");
    let exponent = parse_int(&text[end + 1..]).expect("an exponent is an integer");
    text.truncate(end);
    text.retain(|byte| *byte != b'.');
    (text, exponent as i32)
}

/// Writes `whole` digits, and after a point those of the rest that matter.
fn write_with_point(output: &mut Vec<u8>, digits: &[u8], whole: usize) {
    let fraction = without_final_zeros(&digits[whole..]);
    output.extend_from_slice(&digits[..whole]);
    output.extend((!fraction.is_empty()).then_some(b'.'));
    output.extend_from_slice(fraction);
}

fn without_final_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}
