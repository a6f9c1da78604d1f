//! Vector kernels for bitmaps and HyperLogLogs, chosen at run time.
//!
//! Most kernels are written once, in `portable`, in a shape that the compiler turns into vector
//! code, and `Simd::run` has them compiled once per instruction set. Those that it cannot work out
//! are written with intrinsics, in `x86` and `neon`.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

/// How BITOP combines its sources. "The others" are all sources but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitOp {
    And,
    Or,
    Xor,
    /// Not set in the first.
    Not,
    /// Set in the first and in none of the others.
    Diff,
    /// Set in any of the others and not in the first.
    Diff1,
    /// Set in the first and in any of the others.
    AndOr,
    /// Set in exactly one.
    One,
}

/// An instruction set that this CPU has.
///
/// Invariant: any but the baseline is made by `available`, after asking the CPU.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    /// What every CPU of the target architecture has.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// Includes AVX2.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Simd {
    pub const BASELINE: Self = Self(Level::Baseline);

    pub fn best() -> Self {
        static BEST: LazyLock<Simd> =
            LazyLock::new(|| Simd::available().last().unwrap_or(Simd::BASELINE));
        *BEST
    }

    /// From the slowest to the fastest.
    fn available() -> impl Iterator<Item = Self> {
        let levels = [
            (Level::Baseline, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, x86::has_avx2()),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, x86::has_avx512()),
            #[cfg(target_arch = "aarch64")]
            (Level::Neon, std::arch::is_aarch64_feature_detected!("neon")),
        ];
        levels.into_iter().filter_map(|(level, present)| present.then_some(Self(level)))
    }

    /// Runs a kernel, compiled for this instruction set. That takes inlining it, so the closure
    /// and all that it calls must be `#[inline(always)]`.
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        match self.0 {
            // SAFETY: the CPU has the level's features, by the invariant.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::with_avx2(kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::with_avx512(kernel) },
            // NEON is part of the aarch64 baseline, so the compiler uses it anyway.
            _ => kernel(),
        }
    }

    pub fn count_ones(self, bytes: &[u8]) -> u64 {
        match self.0 {
            Level::Baseline => portable::count_ones(bytes),
            // SAFETY: the CPU has the level's features, by the invariant.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::count_ones_avx2(bytes) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::count_ones_avx512(bytes) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Level::Neon => unsafe { neon::count_ones(bytes) },
        }
    }

    /// The position of the first byte that is not `filler`.
    pub fn find_other_than(self, filler: u8, bytes: &[u8]) -> Option<usize> {
        self.run(
            #[inline(always)]
            || portable::find_other_than(filler, bytes),
        )
    }

    /// Fills `out` in one pass over the sources, which count as zeros past their ends.
    pub fn combine(self, op: BitOp, first: &[u8], others: &[&[u8]], out: &mut [u8]) {
        self.run(
            #[inline(always)]
            || portable::combine(op, first, others, out),
        );
    }

    /// Raises each of `maxima` to the matching 6-bit field of `packed`, which holds four of them
    /// in every three bytes, lowest bits first.
    pub fn raise_to_sixbit(self, maxima: &mut [u8], packed: &[u8]) {
        match self.0 {
            // SAFETY: both levels include AVX2, which the CPU has by the invariant.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => unsafe { x86::raise_to_sixbit(maxima, packed) },
            _ => portable::raise_to_sixbit(maxima, packed),
        }
    }

    /// The reverse of `raise_to_sixbit`, for values below 64.
    pub fn pack_sixbit(self, values: &[u8], packed: &mut [u8]) {
        self.run(
            #[inline(always)]
            || portable::pack_sixbit(values, packed),
        );
    }

    /// How often each value below 64 occurs.
    pub fn histogram(self, values: &[u8]) -> [u32; 64] {
        self.run(
            #[inline(always)]
            || portable::histogram(values),
        )
    }
}
