//! `bit`: operations on 32-bit integers, with signed results.

use crate::script::host::Host;
use crate::script::lua::{Native, Outcome, Slot, Stack};

pub const NATIVES: &[(&str, Native)] = &[
    ("tobit", Native::new(|stack, _| unary(stack, |bits| bits))),
    ("bnot", Native::new(|stack, _| unary(stack, |bits| !bits))),
    ("bswap", Native::new(|stack, _| unary(stack, u32::swap_bytes))),
    ("band", Native::new(|stack, _| fold(stack, |a, b| a & b))),
    ("bor", Native::new(|stack, _| fold(stack, |a, b| a | b))),
    ("bxor", Native::new(|stack, _| fold(stack, |a, b| a ^ b))),
    ("lshift", Native::new(|stack, _| shift(stack, u32::wrapping_shl))),
    ("rshift", Native::new(|stack, _| shift(stack, u32::wrapping_shr))),
    ("arshift", Native::new(|stack, _| shift(stack, |a, by| (a as i32).wrapping_shr(by) as u32))),
    ("rol", Native::new(|stack, _| shift(stack, u32::rotate_left))),
    ("ror", Native::new(|stack, _| shift(stack, u32::rotate_right))),
    ("tohex", Native::new(tohex)),
];

/// The argument rounded to an integer, modulo 2^32.
#[inline]
fn bits(stack: &mut Stack<'_>, slot: Slot) -> Outcome<u32> {
    // At this magnitude a double's last bit is worth 1, so the sum's low bits are the integer's.
    const ALIGNER: f64 = (3u64 << 51) as f64;
    Ok((stack.number_argument(slot)? + ALIGNER).to_bits() as u32)
}

#[inline]
fn unary(stack: &mut Stack<'_>, operation: impl Fn(u32) -> u32) -> Outcome {
    let result = operation(bits(stack, 1)?);
    stack.give(result as i32)
}

#[inline]
fn fold(stack: &mut Stack<'_>, operation: impl Fn(u32, u32) -> u32) -> Outcome {
    let mut result = bits(stack, 1)?;
    for slot in (2..=stack.top()).rev() {
        result = operation(result, bits(stack, slot)?);
    }
    stack.give(result as i32)
}

#[inline]
fn shift(stack: &mut Stack<'_>, operation: impl Fn(u32, u32) -> u32) -> Outcome {
    let result = operation(bits(stack, 1)?, bits(stack, 2)?);
    stack.give(result as i32)
}

/// `tohex(x [, digits])`, in upper case for a negative count.
fn tohex(stack: &mut Stack<'_>, _: &mut Host<'_>) -> Outcome {
    let mut digits = [0; 8];
    hex::encode_to_slice(bits(stack, 1)?.to_be_bytes(), &mut digits)
        .expect("4 bytes have 8 digits");
    let count = if stack.top() < 2 { 8 } else { bits(stack, 2)? as i32 };
    if count < 0 {
        digits.make_ascii_uppercase();
    }
    stack.give(&digits[8 - count.unsigned_abs().min(8) as usize..])
}
