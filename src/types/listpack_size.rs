//! How many bytes Redis's listpack format takes for a value.
//!
//! Nothing is stored in that format, but the limits on lists and stream blocks are stated in it.

use super::varint;

/// An empty listpack.
pub const EMPTY: usize = 7;

#[inline]
pub fn of_integer(value: i64) -> usize {
    match value {
        0..128 => 2,
        -4096..4096 => 3,
        -0x8000..0x8000 => 4,
        -0x80_0000..0x80_0000 => 5,
        -0x8000_0000..0x8000_0000 => 6,
        _ => 10,
    }
}

/// For `len` bytes that do not spell an integer.
#[inline]
pub fn of_text(len: usize) -> usize {
    let body = match len {
        ..64 => 1 + len,
        64..4096 => 2 + len,
        _ => 5 + len,
    };
    body + varint::len(body)
}
