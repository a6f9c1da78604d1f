//! The grid that turns a point into a score.
//!
//! ```text
//! code = c25 r25 c24 r24 … c0 r0      the bits of a column and a row, interleaved
//! ```
//!
//! At level `n` each axis has 2^n cells, and a cell is all the codes with one prefix of 2n bits.
//! As in Redis, a point on the very top or right edge falls in one more row or column.

use std::ops::Range;

pub const FINEST_LEVEL: u32 = 26;
pub const LONGITUDE: Axis = Axis { limit: 180.0 };
pub const LATITUDE: Axis = Axis { limit: 85.051_128_78 };
const ROW_BITS: u64 = 0x5555_5555_5555_5555;

/// The degrees from `-limit` to `limit`.
#[derive(Clone, Copy)]
pub struct Axis {
    pub limit: f64,
}

impl Axis {
    pub fn contains(self, degrees: f64) -> bool {
        degrees.abs() <= self.limit
    }

    /// How many cells lie below `degrees`.
    pub fn position(self, degrees: f64, level: u32) -> f64 {
        (degrees + self.limit) / (2.0 * self.limit) * f64::from(1 << level)
    }

    pub fn index(self, degrees: f64, level: u32) -> u32 {
        self.position(degrees, level) as u32
    }

    /// Where a cell starts.
    #[inline]
    pub fn edge(self, index: u32, level: u32) -> f64 {
        f64::from(index) / f64::from(1 << level) * (2.0 * self.limit) - self.limit
    }

    #[inline]
    pub fn middle(self, index: u32) -> f64 {
        let [start, end] = [index, index.wrapping_add(1)].map(|at| self.edge(at, FINEST_LEVEL));
        ((start + end) / 2.0).clamp(-self.limit, self.limit)
    }
}

/// Out of range, this is what Redis's conversion gives on x86-64.
#[inline]
pub fn code_of(score: f64) -> u64 {
    match score {
        ..0.0 => score as i64 as u64,
        _ if score < u64::MAX as f64 => score as u64,
        _ => 0,
    }
}

/// Masks for runs of 32, 16, 8, 4, 2 and 1 bits, with as many clear bits between.
const RUNS: [u64; 6] = [
    0x0000_0000_ffff_ffff,
    0x0000_ffff_0000_ffff,
    0x00ff_00ff_00ff_00ff,
    0x0f0f_0f0f_0f0f_0f0f,
    0x3333_3333_3333_3333,
    ROW_BITS,
];

#[inline]
pub fn interleave([column, row]: [u32; 2]) -> u64 {
    let spread = |index: u32| {
        (1..RUNS.len()).fold(u64::from(index), |bits, n| (bits | bits << (32 >> n)) & RUNS[n])
    };
    spread(column) << 1 | spread(row)
}

#[inline]
pub fn deinterleave(code: u64) -> [u32; 2] {
    let gather = |bits: u64| {
        let halvings = (1..RUNS.len()).rev();
        halvings.fold(bits & ROW_BITS, |bits, n| (bits | bits >> (32 >> n)) & RUNS[n - 1]) as u32
    };
    [gather(code >> 1), gather(code)]
}

/// A rectangle of the finest cells, held as the codes of its first and last corner. Every code
/// inside it lies between those two.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    first: u64,
    last: u64,
}

impl Patch {
    /// The ranges must not be empty.
    pub fn new(columns: Range<u32>, rows: Range<u32>) -> Self {
        let first = interleave([columns.start, rows.start]);
        Self { first, last: interleave([columns.end - 1, rows.end - 1]) }
    }

    pub fn codes(self) -> Range<u64> {
        self.first..self.last + 1
    }

    #[inline]
    pub fn contains(self, code: u64) -> bool {
        let within = |bits: u64| (code & bits).wrapping_sub(self.first & bits) <= self.extent(bits);
        within(ROW_BITS) & within(!ROW_BITS)
    }

    /// Cuts out the longest stretch of `codes` that lies outside, unless most of them lie inside.
    pub fn split(self) -> Option<[Self; 2]> {
        let ([left, bottom], [right, top]) = (deinterleave(self.first), deinterleave(self.last));
        let inside = u64::from(right - left + 1) * u64::from(top - bottom + 1);
        if 2 * inside > self.last - self.first {
            return None;
        }
        let bit = (self.first ^ self.last).ilog2();
        let (cut, lower_bits) = (1 << bit, ROW_BITS << (bit % 2) & ((1 << bit) - 1));
        let low = Self { last: self.last & !cut | lower_bits, ..self };
        Some([low, Self { first: (self.first | cut) & !lower_bits, ..self }])
    }

    #[inline]
    fn extent(self, bits: u64) -> u64 {
        (self.last & bits) - (self.first & bits)
    }
}
