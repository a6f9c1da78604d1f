//! From elements to registers, and from registers to a count.
//!
//! The estimator is the improved one in Otmar Ertl's "New cardinality estimation algorithms for
//! HyperLogLog sketches". Floats round differently in a different order, so the order is the
//! paper's, as it is in Redis.

use std::f64::consts::LOG2_E;

use super::REGISTERS;

/// How many registers hold each value.
pub type Histogram = [u32; 64];

const REGISTER_BITS: u32 = REGISTERS.ilog2();
/// The rank of a hash whose bits, other than those that pick the register, are all zero.
const TOP_RANK: usize = 64 - REGISTER_BITS as usize + 1;
const SEED: u64 = 0xadc8_3b19;

/// The register that an element belongs to, and the rank that it raises it to.
pub fn observe(element: &[u8]) -> (usize, u8) {
    let hash = murmur64a(element);
    let rank = (hash >> REGISTER_BITS).trailing_zeros() as u8 + 1;
    (hash as usize % REGISTERS, rank.min(TOP_RANK as u8))
}

/// Austin Appleby's MurmurHash64A.
fn murmur64a(bytes: &[u8]) -> u64 {
    let spread = |word: u64| word.wrapping_mul(0xc6a4_a793_5bd1_e995);
    let fold = |word: u64| word ^ word >> 47;
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(SEED ^ spread(bytes.len() as u64), |hash, word| {
        spread(hash ^ spread(fold(spread(u64::from_le_bytes(*word)))))
    });
    if !tail.is_empty() {
        hash = spread(hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    fold(spread(fold(hash)))
}

/// Registers written by hand can give an estimate past 2^63. It stops there, as it does in Redis.
pub fn estimate(histogram: &Histogram) -> u64 {
    let m = REGISTERS as f64;
    let saturated = m * tau((m - f64::from(histogram[TOP_RANK])) / m);
    let ranked = histogram[1..TOP_RANK].iter().rfold(saturated, |z, &n| (z + f64::from(n)) * 0.5);
    let z = ranked + m * sigma(f64::from(histogram[0]) / m);
    ((LOG2_E / 2.0 * m * m / z).round() as u64).min(1 << 63)
}

/// The correction for a share `x` of empty registers: x + x^2 + 2x^4 + 4x^8 + ...
fn sigma(mut x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    sum_series(
        x,
        (0..).map(|k| {
            x *= x;
            x * 2f64.powi(k)
        }),
    )
}

/// The correction for a share `1 - x` of registers at the top rank.
fn tau(mut x: f64) -> f64 {
    if x == 0.0 || x == 1.0 {
        return 0.0;
    }
    let first = 1.0 - x;
    let terms = (1..).map(|k| {
        x = x.sqrt();
        -((1.0 - x) * (1.0 - x)) * 0.5f64.powi(k)
    });
    sum_series(first, terms) / 3.0
}

/// Adds terms until one is too small to change the sum.
fn sum_series(mut sum: f64, terms: impl Iterator<Item = f64>) -> f64 {
    for term in terms {
        if sum + term == sum {
            break;
        }
        sum += term;
    }
    sum
}
