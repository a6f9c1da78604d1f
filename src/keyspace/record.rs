//! One key, its deadline and, if it is small, its value, in a single slot.
//!
//! ```text
//! record = flags used:3 key_len slack key [deadline:8] value padding
//!
//! SET ab xyz  is  00 | 4f 1a 03 | 02 | 05 | 61 62 | 78 79 7a | 5 bytes of padding
//! ```
//!
//! `flags` holds the type in its low three bits; two bits are free. `used` is the second of the last
//! access, and wraps. `slack` is the length of the padding, which gives that of the value. A key of
//! 255 bytes or more, and a value that is not in line, are each a 4-byte number in a pool.

use super::slabs::{MAX_SLOT, slot_size};
use super::{Millis, ValueType};

const HEADER: usize = 6;
const DEADLINE: usize = size_of::<Millis>();
const POOLED_KEY: u8 = u8::MAX;

const TYPE_MASK: u8 = 0b111;
const POOLED_VALUE: u8 = 1 << 3;
const HAS_DEADLINE: u8 = 1 << 4;
const RAW: u8 = 1 << 5;

/// The longest value that fits in line beside any key and a deadline.
pub const MAX_INLINE_VALUE: usize = MAX_SLOT - HEADER - MAX_INLINE_KEY - DEADLINE;
pub const MAX_INLINE_KEY: usize = POOLED_KEY as usize - 1;

/// A key or a value: its bytes, or its number in a pool.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Inline(&'a [u8]),
    Pooled(u32),
}

impl Part<'_> {
    #[inline]
    fn len(self) -> usize {
        match self {
            Self::Inline(bytes) => bytes.len(),
            Self::Pooled(_) => size_of::<u32>(),
        }
    }

    #[inline]
    fn write(self, room: &mut [u8]) {
        match self {
            Self::Inline(bytes) => room.copy_from_slice(bytes),
            Self::Pooled(number) => room.copy_from_slice(&number.to_le_bytes()),
        }
    }
}

/// All of a record that follows its key.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub value_type: ValueType,
    /// A string that was edited in place, which `OBJECT ENCODING` calls raw at any length.
    pub raw: bool,
    pub deadline: Option<Millis>,
    pub value: Part<'a>,
}

impl Body<'_> {
    /// The size of slot needed after a head of `head_len` bytes.
    #[inline]
    pub fn slot_size(&self, head_len: usize) -> usize {
        slot_size(head_len + self.deadline.map_or(0, |_| DEADLINE) + self.value.len())
    }

    /// Completes a slot of the right size, whose head is written.
    #[inline]
    pub fn write(&self, slot: &mut [u8]) {
        let mut start = Record(slot).head_len();
        if let Some(deadline) = self.deadline {
            slot[start..start + DEADLINE].copy_from_slice(&deadline.to_le_bytes());
            start += DEADLINE;
        }
        let end = start + self.value.len();
        self.value.write(&mut slot[start..end]);
        let flag = |flag, set: bool| if set { flag } else { 0 };
        slot[0] = self.value_type as u8
            | flag(POOLED_VALUE, matches!(self.value, Part::Pooled(_)))
            | flag(HAS_DEADLINE, self.deadline.is_some())
            | flag(RAW, self.raw);
        slot[5] = (slot.len() - end) as u8;
    }
}

#[inline]
pub fn head_len(key: Part<'_>) -> usize {
    HEADER + key.len()
}

/// Writes the header and key of a new record.
#[inline]
pub fn write_head(slot: &mut [u8], key: Part<'_>, now: Millis) {
    slot[1..4].copy_from_slice(&access_clock(now).to_le_bytes()[..3]);
    slot[4] = if let Part::Inline(bytes) = key { bytes.len() as u8 } else { POOLED_KEY };
    key.write(&mut slot[HEADER..head_len(key)]);
}

#[inline]
pub fn touch(slot: &mut [u8], now: Millis) {
    // Most reads then leave the cache line clean.
    let Some(word) = slot.first_chunk_mut() else { return };
    let old = u32::from_le_bytes(*word);
    let new = old & 0xff | access_clock(now) << 8;
    if new != old {
        *word = new.to_le_bytes();
    }
}

#[inline]
fn access_clock(now: Millis) -> u32 {
    (now as u64 / 1000) as u32
}

#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [u8]);

impl<'a> Record<'a> {
    /// The header and the key.
    #[inline]
    pub fn head(self) -> &'a [u8] {
        &self.0[..self.head_len()]
    }

    #[inline]
    fn head_len(self) -> usize {
        HEADER + if self.0[4] == POOLED_KEY { size_of::<u32>() } else { self.0[4].into() }
    }

    #[inline]
    pub fn key(self) -> Part<'a> {
        let ([.., len, _], rest) =
            self.0.split_first_chunk::<HEADER>().expect("a slot holds a header");
        if *len == POOLED_KEY { part(rest, true) } else { Part::Inline(&rest[..usize::from(*len)]) }
    }

    #[inline]
    pub fn value_type(self) -> ValueType {
        ValueType::ALL[usize::from(self.0[0] & TYPE_MASK)]
    }

    #[inline]
    pub fn is_of(self, value_type: ValueType) -> bool {
        self.0[0] & TYPE_MASK == value_type as u8
    }

    #[inline]
    pub fn is_raw(self) -> bool {
        self.0[0] & RAW != 0
    }

    #[inline]
    pub fn deadline(self) -> Option<Millis> {
        if self.0[0] & HAS_DEADLINE == 0 {
            return None;
        }
        self.0[self.head_len()..].first_chunk().copied().map(Millis::from_le_bytes)
    }

    #[inline]
    pub fn value(self) -> Part<'a> {
        let start = self.head_len() + if self.0[0] & HAS_DEADLINE == 0 { 0 } else { DEADLINE };
        part(&self.0[start..self.0.len() - usize::from(self.0[5])], self.0[0] & POOLED_VALUE != 0)
    }

    /// The value's number, unless it is in line.
    #[inline]
    pub fn pooled_value(self) -> Option<u32> {
        match (self.0[0] & POOLED_VALUE != 0).then(|| self.value()) {
            Some(Part::Pooled(number)) => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub fn body(self) -> Body<'a> {
        let (value_type, raw) = (self.value_type(), self.is_raw());
        Body { value_type, raw, deadline: self.deadline(), value: self.value() }
    }

    pub fn idle_seconds(self, now: Millis) -> u32 {
        let used = u32::from_le_bytes([self.0[1], self.0[2], self.0[3], 0]);
        access_clock(now).wrapping_sub(used) % (1 << 24)
    }
}

#[inline]
fn part(bytes: &[u8], pooled: bool) -> Part<'_> {
    match bytes.first_chunk() {
        Some(number) if pooled => Part::Pooled(u32::from_le_bytes(*number)),
        _ => Part::Inline(bytes),
    }
}
