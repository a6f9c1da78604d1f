//! Kernels in plain Rust. Their inner loops have fixed lengths and no branches, which is what lets
//! the compiler use whichever vectors the calling function allows.

#![deny(unsafe_code)]

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::BitOp;

/// Four AVX2 vectors or eight of NEON's: two strips and a load still fit the registers.
const STRIP_LEN: usize = 128;

#[derive(Clone, Copy)]
struct Strip([u64; STRIP_LEN / 8]);

impl Strip {
    const ZERO: Self = Self([0; _]);

    #[inline(always)]
    fn load(bytes: &[u8; STRIP_LEN]) -> Self {
        let mut strip = Self::ZERO;
        for (word, bytes) in strip.0.iter_mut().zip(bytes.as_chunks().0) {
            *word = u64::from_ne_bytes(*bytes);
        }
        strip
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8; STRIP_LEN]) {
        for (word, bytes) in self.0.iter().zip(bytes.as_chunks_mut().0) {
            *bytes = word.to_ne_bytes();
        }
    }
}

macro_rules! word_by_word {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for Strip {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for (word, other) in self.0.iter_mut().zip(&other.0) {
                    *word = word.$method(other);
                }
                self
            }
        }
    )*};
}

word_by_word!(BitAnd::bitand, BitOr::bitor, BitXor::bitxor);

impl Not for Strip {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self([u64::MAX; _])
    }
}

#[inline(always)]
pub fn count_ones(bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let in_words = words.iter().map(|word| u64::from_ne_bytes(*word).count_ones());
    in_words.chain(tail.iter().map(|byte| byte.count_ones())).map(u64::from).sum()
}

#[inline(always)]
pub fn find_other_than(filler: u8, bytes: &[u8]) -> Option<usize> {
    let mut skipped = 0;
    for strip in bytes.as_chunks::<STRIP_LEN>().0 {
        if strip.iter().fold(0, |differences, byte| differences | (byte ^ filler)) != 0 {
            break;
        }
        skipped += STRIP_LEN;
    }
    Some(skipped + bytes[skipped..].iter().position(|&byte| byte != filler)?)
}

#[inline(always)]
pub fn combine(op: BitOp, first: &[u8], others: &[&[u8]], out: &mut [u8]) {
    let mut pass = Pass { first, others, out };
    // The state starts as (the first source, zero), and takes in each of the others in turn.
    let any_other = |(first, any), next| (first, any | next);
    match op {
        BitOp::And => pass.run(|(all, zero), next| (all & next, zero), |(all, _)| all),
        BitOp::Or => pass.run(|(any, zero), next| (any | next, zero), |(any, _)| any),
        BitOp::Xor => pass.run(|(odd, zero), next| (odd ^ next, zero), |(odd, _)| odd),
        BitOp::Not => pass.run(|state, _| state, |(first, _)| !first),
        BitOp::Diff => pass.run(any_other, |(first, any)| first & !any),
        BitOp::Diff1 => pass.run(any_other, |(first, any)| any & !first),
        BitOp::AndOr => pass.run(any_other, |(first, any)| first & any),
        BitOp::One => pass
            .run(|(any, many), next| (any | next, many | (any & next)), |(any, many)| any & !many),
    }
}

struct Pass<'a> {
    first: &'a [u8],
    others: &'a [&'a [u8]],
    out: &'a mut [u8],
}

impl Pass<'_> {
    /// Folds a strip of every source in registers, so that each byte is read once and written once.
    #[inline(always)]
    fn run(
        &mut self,
        step: impl Fn((Strip, Strip), Strip) -> (Strip, Strip),
        finish: impl Fn((Strip, Strip)) -> Strip,
    ) {
        let (strips, tail) = self.out.as_chunks_mut();
        let mut last = [0; STRIP_LEN];
        let mut padded = [0; STRIP_LEN];
        for index in 0..strips.len() + usize::from(!tail.is_empty()) {
            let at = index * STRIP_LEN;
            let mut state = (Strip::load(strip_at(self.first, at, &mut padded)), Strip::ZERO);
            for source in self.others {
                state = step(state, Strip::load(strip_at(source, at, &mut padded)));
            }
            finish(state).store(strips.get_mut(index).unwrap_or(&mut last));
        }
        tail.copy_from_slice(&last[..tail.len()]);
    }
}

#[inline(always)]
fn strip_at<'a>(
    source: &'a [u8],
    at: usize,
    padded: &'a mut [u8; STRIP_LEN],
) -> &'a [u8; STRIP_LEN] {
    match source.get(at..at + STRIP_LEN).and_then(<[u8]>::as_array) {
        Some(strip) => strip,
        None if at >= source.len() => &[0; STRIP_LEN],
        None => pad(&source[at..], padded),
    }
}

#[cold]
fn pad<'a>(rest: &[u8], padded: &'a mut [u8; STRIP_LEN]) -> &'a [u8; STRIP_LEN] {
    *padded = [0; STRIP_LEN];
    padded[..rest.len()].copy_from_slice(rest);
    padded
}

#[inline(always)]
pub fn raise_to_sixbit(maxima: &mut [u8], packed: &[u8]) {
    for (maxima, &[a, b, c]) in maxima.as_chunks_mut::<4>().0.iter_mut().zip(packed.as_chunks().0) {
        let fields = [a, a >> 6 | b << 2, b >> 4 | c << 4, c >> 2];
        for (maximum, field) in maxima.iter_mut().zip(fields) {
            *maximum = (*maximum).max(field & 63);
        }
    }
}

#[inline(always)]
pub fn pack_sixbit(values: &[u8], packed: &mut [u8]) {
    for (&[a, b, c, d], packed) in values.as_chunks().0.iter().zip(packed.as_chunks_mut().0) {
        *packed = [a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2];
    }
}

/// Counts one value at a time. HyperLogLog registers take some twenty distinct values, and that
/// many vector passes cost a fraction of one pass that increments a counter for each byte.
#[inline(always)]
pub fn histogram(values: &[u8]) -> [u32; 64] {
    let mut histogram = [0; 64];
    let lowest = values.iter().fold(u8::MAX, |lowest, &value| lowest.min(value));
    let highest = values.iter().fold(0, |highest, &value| highest.max(value));
    for value in lowest..=highest.min(63) {
        histogram[usize::from(value)] = count_equal(value, values);
    }
    histogram
}

#[inline(always)]
fn count_equal(wanted: u8, values: &[u8]) -> u32 {
    let (strips, tail) = values.as_chunks::<STRIP_LEN>();
    let mut total = tail.iter().filter(|&&value| value == wanted).count() as u32;
    for batch in strips.chunks(u8::MAX.into()) {
        let mut counts = [0u8; STRIP_LEN];
        for strip in batch {
            for (count, &value) in counts.iter_mut().zip(strip) {
                *count += u8::from(value == wanted);
            }
        }
        total += counts.iter().map(|&count| u32::from(count)).sum::<u32>();
    }
    total
}
