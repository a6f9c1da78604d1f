//! One element as a one-byte tag and a payload whose size can be found from either of its ends.
//!
//! ```text
//! tag        payload
//! 0..=245    that many bytes of text
//! 246..=253  an integer in 1 to 8 bytes, little-endian two's complement, shortest form
//! 254        len text len      len: 2 bytes, little-endian
//! 255        len text len      len: 8 bytes, little-endian
//! ```

use crate::resp::parse_int;
use crate::types::listpack_size;

const INTEGER: u8 = 246;
const MEDIUM: u8 = 254;
const LONG: u8 = 255;

/// A list element. Text never spells an integer, so equal bytes make equal elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element<'a> {
    Text(&'a [u8]),
    Integer(i64),
}

impl<'a> Element<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        parse_int(bytes).map_or(Self::Text(bytes), Self::Integer)
    }

    /// Shows `read` the bytes that the element was made from.
    #[inline]
    pub fn with_bytes<R>(self, read: impl FnOnce(&[u8]) -> R) -> R {
        match self {
            Self::Text(text) => read(text),
            Self::Integer(value) => read(itoa::Buffer::new().format(value).as_bytes()),
        }
    }

    pub fn to_vec(self) -> Vec<u8> {
        self.with_bytes(<[u8]>::to_vec)
    }

    #[inline]
    pub(super) fn listpack_size(self) -> usize {
        match self {
            Self::Text(text) => listpack_size::of_text(text.len()),
            Self::Integer(value) => listpack_size::of_integer(value),
        }
    }

    /// The element's tag and the size of its payload.
    #[inline]
    pub(super) fn shape(self) -> (u8, usize) {
        match self {
            Self::Text(text) if text.len() < INTEGER.into() => (text.len() as u8, text.len()),
            Self::Text(text) => {
                let tag = if text.len() <= u16::MAX.into() { MEDIUM } else { LONG };
                (tag, text.len() + 2 * len_width(tag))
            }
            Self::Integer(value) => {
                let magnitude_bits = i64::BITS - (value ^ (value >> 63)).leading_zeros();
                let extra_bytes = (magnitude_bits / 8) as u8;
                (INTEGER + extra_bytes, usize::from(extra_bytes) + 1)
            }
        }
    }

    /// Fills `payload`, which has the size that `shape` gave.
    #[inline]
    pub(super) fn write(self, payload: &mut [u8]) {
        match self {
            Self::Text(text) if text.len() == payload.len() => payload.copy_from_slice(text),
            Self::Text(text) => {
                let width = (payload.len() - text.len()) / 2;
                let len = &(text.len() as u64).to_le_bytes()[..width];
                payload[..width].copy_from_slice(len);
                payload[width..][..text.len()].copy_from_slice(text);
                payload[width + text.len()..].copy_from_slice(len);
            }
            Self::Integer(value) => payload.copy_from_slice(&value.to_le_bytes()[..payload.len()]),
        }
    }

    #[inline]
    pub(super) fn read(tag: u8, payload: &'a [u8]) -> Self {
        match tag {
            ..INTEGER => Self::Text(payload),
            INTEGER..MEDIUM => {
                let unused_bits = 64 - 8 * payload.len();
                Self::Integer((little_endian(payload) << unused_bits) as i64 >> unused_bits)
            }
            MEDIUM.. => Self::Text(&payload[len_width(tag)..payload.len() - len_width(tag)]),
        }
    }
}

/// The size of the payload of `tag`. `edge` gives the bytes, as many as asked, at either end of it.
#[inline]
pub(super) fn payload_size<'a>(tag: u8, edge: impl FnOnce(usize) -> &'a [u8]) -> usize {
    match tag {
        ..INTEGER => tag.into(),
        INTEGER..MEDIUM => usize::from(tag - INTEGER) + 1,
        MEDIUM.. => little_endian(edge(len_width(tag))) as usize + 2 * len_width(tag),
    }
}

#[inline]
fn len_width(tag: u8) -> usize {
    if tag == MEDIUM { 2 } else { 8 }
}

#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}
