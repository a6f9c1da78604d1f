//! One cache line of the index, probed with a single vector comparison.
#![allow(unsafe_code)]

use super::Handle;

pub const LANES: usize = 12;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Bucket {
    /// A byte of each entry's hash; 0 in a free lane.
    pub tags: [u8; LANES],
    /// How many entries found this bucket full and lie further on. At 0 a probe ends here.
    pub passed: u32,
    pub handles: [Handle; LANES],
}

/// A set of a bucket's lanes, lowest first.
#[derive(Clone, Copy)]
pub struct Lanes(u32);

impl Lanes {
    const ALL: u32 = (1 << LANES) - 1;
}

impl Iterator for Lanes {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        lane
    }
}

impl Bucket {
    #[inline]
    pub fn tagged(&self, tag: u8) -> Lanes {
        Lanes(self.compare(tag) & Lanes::ALL)
    }

    #[inline]
    pub fn used(&self) -> Lanes {
        Lanes(!self.compare(0) & Lanes::ALL)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline]
    fn compare(&self, tag: u8) -> u32 {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_load_si128, _mm_movemask_epi8, _mm_set1_epi8};
        // SAFETY: every x86-64 CPU has SSE2. A bucket is aligned, and its first 16 bytes are
        // `tags` and `passed`, with no padding.
        unsafe {
            let tags = _mm_load_si128(std::ptr::from_ref(self).cast());
            _mm_movemask_epi8(_mm_cmpeq_epi8(tags, _mm_set1_epi8(tag as i8))) as u32
        }
    }

    #[cfg(target_arch = "aarch64")]
    #[inline]
    fn compare(&self, tag: u8) -> u32 {
        use std::arch::aarch64::{
            vaddv_u8, vandq_u8, vceqq_u8, vdupq_n_u8, vdupq_n_u64, vget_high_u8, vget_low_u8,
            vld1q_u8, vreinterpretq_u8_u64,
        };
        // SAFETY: every aarch64 CPU that runs Linux has NEON. A bucket's first 16 bytes are `tags`
        // and `passed`, with no padding.
        unsafe {
            let equal = vceqq_u8(vld1q_u8(std::ptr::from_ref(self).cast()), vdupq_n_u8(tag));
            let bits = vandq_u8(equal, vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201)));
            u32::from(vaddv_u8(vget_low_u8(bits))) | u32::from(vaddv_u8(vget_high_u8(bits))) << 8
        }
    }
}

/// Starts to load the cache line that holds the first byte of `target`.
#[inline]
pub fn prefetch<T: ?Sized>(target: &T) {
    let address = std::ptr::from_ref(target).cast::<i8>();
    // SAFETY: a prefetch cannot fault and changes nothing that a program can see.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch(address, std::arch::x86_64::_MM_HINT_T0);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_probe_agrees_with_a_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let tags = std::array::from_fn(|_| random.u8(..3));
            let bucket = Bucket { tags, passed: random.u32(..3), ..Bucket::default() };
            prefetch(&bucket);
            for tag in 0..3 {
                assert!(bucket.tagged(tag).eq((0..LANES).filter(|&lane| tags[lane] == tag)));
            }
            assert!(bucket.used().eq((0..LANES).filter(|&lane| tags[lane] != 0)));
        }
    }
}
