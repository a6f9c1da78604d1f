//! A string seen as bits. Ranges of them must lie within it.

use std::ops::Range;

use super::{Str, StrRef};
use crate::types::simd::Simd;

/// The byte that holds a bit, and the bit's mask within it.
fn locate(bit: u64) -> (usize, u8) {
    ((bit / 8) as usize, 0x80 >> (bit % 8))
}

/// Nine bytes hold any field of up to 64 bits.
type Window = [u8; 9];

fn widen(window: Window) -> u128 {
    window.iter().fold(0, |wide, &byte| wide << 8 | u128::from(byte))
}

/// The mask of a field within its widened window, and how far that is shifted.
fn field_mask(first_bit: u64, width: u32) -> (u128, u32) {
    let shift = 8 * size_of::<Window>() as u32 - (first_bit % 8) as u32 - width;
    (((1 << width) - 1) << shift, shift)
}

impl Str {
    /// Grows the string to hold the bit if need be. Returns the bit's former value.
    pub fn set_bit(&mut self, bit: u64, value: bool) -> bool {
        let (at, mask) = locate(bit);
        let [old] = self.view().read(at);
        self.write(at, &[if value { old | mask } else { old & !mask }]);
        old & mask != 0
    }

    /// Writes the lowest `width` bits of `value`, 1 to 64 of them, growing the string if need be.
    pub fn set_field(&mut self, first_bit: u64, width: u32, value: u64) {
        let (at, _) = locate(first_bit);
        let (mask, shift) = field_mask(first_bit, width);
        let wide = widen(self.view().read(at)) & !mask | u128::from(value) << shift & mask;
        let window = &wide.to_be_bytes()[size_of::<u128>() - size_of::<Window>()..];
        self.write(at, &window[..window.len() - shift as usize / 8]);
    }
}

impl StrRef<'_> {
    /// Bits past the end are zeros.
    pub fn bit(self, bit: u64) -> bool {
        let (at, mask) = locate(bit);
        self.read::<1>(at)[0] & mask != 0
    }

    /// Reads 1 to 64 bits as a number. Bits past the end are zeros.
    pub fn field(self, first_bit: u64, width: u32) -> u64 {
        let (mask, shift) = field_mask(first_bit, width);
        ((widen(self.read(locate(first_bit).0)) & mask) >> shift) as u64
    }

    pub fn count_ones(self, bits: Range<u64>) -> u64 {
        let (head, whole, tail) = split_at_bytes(bits.clone());
        let in_whole_bytes = match self {
            Self::Plain(bytes) => Simd::best().count_ones(&bytes[whole]),
            Self::Shared(shared) => shared.count_ones(whole),
            Self::Sparse(sparse) => return sparse.count_ones(bits),
        };
        in_whole_bytes + head.chain(tail).filter(|&bit| self.bit(bit)).count() as u64
    }

    /// The position of the first of `bits` that has the wanted value.
    pub fn find_bit(self, wanted: bool, bits: Range<u64>) -> Option<u64> {
        let (head, whole, tail) = split_at_bytes(bits.clone());
        let filler = if wanted { 0 } else { 0xff };
        let byte = match self {
            Self::Plain(bytes) => Simd::best()
                .find_other_than(filler, &bytes[whole.clone()])
                .map(|found| whole.start + found),
            Self::Shared(shared) => shared.find_other_than(filler, whole),
            Self::Sparse(sparse) => return sparse.find_bit(wanted, bits),
        };
        let rest = byte.map_or(tail, |byte| byte as u64 * 8..(byte as u64 + 1) * 8);
        head.chain(rest).find(|&bit| self.bit(bit) == wanted)
    }
}

/// Cuts a range into the bits before its whole bytes, those bytes, and the bits after them.
fn split_at_bytes(bits: Range<u64>) -> (Range<u64>, Range<usize>, Range<u64>) {
    let (start, end) = (bits.start.div_ceil(8), bits.end / 8);
    if start >= end {
        return (bits, 0..0, 0..0);
    }
    (bits.start..start * 8, start as usize..end as usize, end * 8..bits.end)
}
