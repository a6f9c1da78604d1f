//! The registers of a young sketch, as runs of equal values.
//!
//! ```text
//! 00llllll             1 to 64 zeros                  lengths and values are stored less one
//! 01llllll llllllll    1 to 16,384 zeros
//! 1vvvvvll             1 to 4 times a value from 1 to 32
//!
//! register 100 at 3, and the rest at 0:   40 63 | 88 | 7f 9a
//! ```
//!
//! The same registers can be spelled in many ways, and GET shows which. To match Redis, a write
//! splits only the run that it lands in, and joins only runs close by.

use std::ops::Range;

use super::{Flaw, HEADER_LEN, REGISTERS};

const MAX_VALUE: u8 = 32;
const MAX_VALUE_RUN: usize = 4;
const MAX_SHORT_ZERO_RUN: usize = 64;
/// After a write, this many steps are taken to join runs, from the run before the one written.
const JOIN_STEPS: usize = 5;

#[derive(Clone, Copy)]
struct Run {
    value: u8,
    len: usize,
    /// The bytes that it takes.
    size: usize,
}

impl Run {
    fn new(value: u8, len: usize) -> Self {
        Self { value, len, size: if len > MAX_SHORT_ZERO_RUN { 2 } else { 1 } }
    }

    fn read(body: &[u8], at: usize) -> Option<Self> {
        let byte = *body.get(at)?;
        Some(match byte >> 6 {
            0 => Self::new(0, usize::from(byte) + 1),
            1 => {
                let low = body.get(at + 1).copied().unwrap_or(0);
                let len = usize::from(u16::from_be_bytes([byte & 0x3f, low])) + 1;
                Self { value: 0, len, size: 2 }
            }
            _ => Self::new((byte >> 2 & 0x1f) + 1, usize::from(byte & 3) + 1),
        })
    }

    fn bytes(self) -> impl Iterator<Item = u8> {
        let [high, low] = (self.len as u16 - 1).to_be_bytes();
        let first = match (self.value, self.size) {
            (0, 1) => low,
            (0, _) => 0x40 | high,
            (value, _) => 0x80 | (value - 1) << 2 | low,
        };
        [first, low].into_iter().take(self.size)
    }
}

fn runs(body: &[u8]) -> impl Iterator<Item = Run> {
    let mut at = 0;
    std::iter::from_fn(move || Run::read(body, at).inspect(|run| at += run.size))
}

/// Visits the registers and the value of each run.
pub fn walk(body: &[u8], mut visit: impl FnMut(Range<usize>, u8)) -> Result<(), Flaw> {
    let mut next = 0;
    for run in runs(body) {
        let span = next..next + run.len;
        next = span.end;
        if next > REGISTERS {
            break;
        }
        visit(span, run.value);
    }
    if next == REGISTERS { Ok(()) } else { Err(Flaw::Corrupt) }
}

pub fn describe(body: &[u8]) -> String {
    let mut text = String::new();
    text.extend(runs(body).map(|Run { value, len, size }| match (value, size) {
        (0, 1) => format!("z:{len} "),
        (0, _) => format!("Z:{len} "),
        _ => format!("v:{value},{len} "),
    }));
    text.pop();
    text
}

/// The start of a run: where it is in the body, and its first register.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    at: usize,
    register: usize,
}

/// Finds the run that holds a register. It moves `previous` from the start of any run to that of
/// the one before the run found, if there is one, so rising registers are found in a single pass.
fn seek(body: &[u8], register: usize, previous: &mut Cursor) -> Option<(Cursor, Run)> {
    if register < previous.register + Run::read(body, previous.at)?.len {
        *previous = Cursor::default();
    }
    let mut here = *previous;
    loop {
        while let Some((len, last_len)) = eight_short_runs(body, here.at)
            && here.register + len <= register
        {
            *previous = Cursor { at: here.at + 7, register: here.register + len - last_len };
            here = Cursor { at: here.at + 8, register: here.register + len };
        }
        let run = Run::read(body, here.at)?;
        if register < here.register + run.len {
            return Some((here, run));
        }
        *previous = here;
        here = Cursor { at: here.at + run.size, register: here.register + run.len };
    }
}

/// If the next eight runs take a byte each: their length together, and that of the last.
fn eight_short_runs(body: &[u8], at: usize) -> Option<(usize, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    const EACH_PAIR: u64 = 0x0001_0001_0001_0001;
    let word = u64::from_le_bytes(*body.get(at..)?.first_chunk()?);
    let is_value = word >> 7 & EACH;
    if word >> 6 & EACH & !is_value != 0 {
        return None;
    }
    let lens = (word & (EACH * 0x3f - is_value * 0x3c)) + EACH;
    let pairs = (lens + (lens >> 8)) & (EACH_PAIR * 0xff);
    Some(((pairs.wrapping_mul(EACH_PAIR) >> 48) as usize, (lens >> 56) as usize))
}

/// Raises a register of a whole sketch to `rank`. Returns whether it was lower, or `None` if the
/// result cannot be sparse.
pub fn raise(
    sketch: &mut Vec<u8>,
    register: usize,
    rank: u8,
    max_len: usize,
    cursor: &mut Cursor,
) -> Result<Option<bool>, Flaw> {
    if rank > MAX_VALUE {
        return Ok(None);
    }
    let (start, run) = seek(&sketch[HEADER_LEN..], register, cursor).ok_or(Flaw::Corrupt)?;
    if run.value >= rank {
        return Ok(Some(false));
    }
    let before = register - start.register;
    let pieces = [(run.value, before), (rank, 1), (run.value, run.len - before - 1)];
    let pieces = pieces.into_iter().filter(|&(_, len)| len > 0);
    let pieces = pieces.map(|(value, len)| Run::new(value, len));
    let size: usize = pieces.clone().map(|piece| piece.size).sum();
    if size > run.size && sketch.len() + size - run.size > max_len {
        return Ok(None);
    }
    // With a known length, a splice moves the tail once and allocates nothing on the side.
    let at = HEADER_LEN + start.at;
    sketch.splice(at..sketch.len().min(at + run.size), std::iter::repeat_n(0, size));
    sketch[at..].iter_mut().zip(pieces.flat_map(Run::bytes)).for_each(|(to, byte)| *to = byte);
    join_runs(sketch, HEADER_LEN + cursor.at);
    Ok(Some(true))
}

fn join_runs(sketch: &mut Vec<u8>, mut at: usize) {
    for _ in 0..JOIN_STEPS {
        let Some(run) = Run::read(sketch, at) else { return };
        let joins = |next: &Run| {
            run.value > 0 && next.value == run.value && run.len + next.len <= MAX_VALUE_RUN
        };
        match Run::read(sketch, at + run.size).filter(joins) {
            Some(next) => {
                sketch.remove(at + 1);
                sketch[at] += next.len as u8;
            }
            None => at += run.size,
        }
    }
}
