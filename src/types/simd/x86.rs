//! The AVX2 and AVX-512 kernels.

use std::arch::x86_64::*;

use super::portable;

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")
}

/// VPOPCNTDQ also marks the CPUs that run 512-bit vectors without dropping their clock much.
pub fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vpopcntdq")
}

#[target_feature(enable = "avx2,popcnt")]
pub fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx512f,avx512bw,avx512vpopcntdq,popcnt")]
pub fn with_avx512<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx512f,avx512vpopcntdq,popcnt")]
pub fn count_ones_avx512(bytes: &[u8]) -> u64 {
    let (vectors, tail) = bytes.as_chunks::<64>();
    let mut totals = _mm512_setzero_si512();
    for vector in vectors {
        // SAFETY: `vector` is 64 readable bytes, and the load needs no alignment.
        let vector = unsafe { _mm512_loadu_si512(vector.as_ptr().cast()) };
        totals = _mm512_add_epi64(totals, _mm512_popcnt_epi64(vector));
    }
    _mm512_reduce_add_epi64(totals) as u64 + portable::count_ones(tail)
}

/// Harley and Seal's method: add the vectors column by column in carry-save adders, so that only
/// the carry out of every eight needs its bits counted.
#[target_feature(enable = "avx2,popcnt")]
pub fn count_ones_avx2(bytes: &[u8]) -> u64 {
    let (groups, tail) = bytes.as_chunks::<256>();
    let [mut ones, mut twos, mut fours, mut total] = [_mm256_setzero_si256(); 4];
    for group in groups {
        let vectors = group.as_chunks().0;
        let mut add_pair = |at: usize| add(&mut ones, load(&vectors[at]), load(&vectors[at + 1]));
        let low = add(&mut twos, add_pair(0), add_pair(2));
        let high = add(&mut twos, add_pair(4), add_pair(6));
        total = _mm256_add_epi64(total, count_per_word(add(&mut fours, low, high)));
    }
    for column in [fours, twos, ones] {
        total = _mm256_add_epi64(_mm256_slli_epi64::<1>(total), count_per_word(column));
    }
    let halves = _mm_add_epi64(_mm256_castsi256_si128(total), _mm256_extracti128_si256::<1>(total));
    (_mm_cvtsi128_si64(halves) + _mm_extract_epi64::<1>(halves)) as u64 + portable::count_ones(tail)
}

/// Adds `a` and `b` into `sum` bit by bit, and returns the carries.
#[inline]
#[target_feature(enable = "avx2")]
fn add(sum: &mut __m256i, a: __m256i, b: __m256i) -> __m256i {
    let either = _mm256_xor_si256(a, b);
    let carries = _mm256_or_si256(_mm256_and_si256(a, b), _mm256_and_si256(either, *sum));
    *sum = _mm256_xor_si256(either, *sum);
    carries
}

/// The number of ones in each 64-bit word, looked up by nibble.
#[inline]
#[target_feature(enable = "avx2")]
fn count_per_word(vector: __m256i) -> __m256i {
    let table = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    let table = _mm256_broadcastsi128_si256(table);
    let look_up = |bytes| _mm256_shuffle_epi8(table, _mm256_and_si256(bytes, _mm256_set1_epi8(15)));
    let per_byte = _mm256_add_epi8(look_up(vector), look_up(_mm256_srli_epi16::<4>(vector)));
    _mm256_sad_epu8(per_byte, _mm256_setzero_si256())
}

#[target_feature(enable = "avx2")]
pub fn raise_to_sixbit(mut maxima: &mut [u8], mut packed: &[u8]) {
    // A shuffle stays within each half of a vector, so first give each half its twelve bytes.
    let to_halves = _mm256_setr_epi32(0, 1, 2, 0, 3, 4, 5, 0);
    let to_words = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    let to_words = _mm256_broadcastsi128_si256(to_words);
    let field = |shifted, byte: i32| _mm256_and_si256(shifted, _mm256_set1_epi32(63 << (8 * byte)));
    while let (Some(source), Some(target)) = (packed.first_chunk(), maxima.first_chunk_mut()) {
        let halves = _mm256_permutevar8x32_epi32(load(source), to_halves);
        let words = _mm256_shuffle_epi8(halves, to_words);
        let low = _mm256_or_si256(field(words, 0), field(_mm256_slli_epi32::<2>(words), 1));
        let high = _mm256_or_si256(
            field(_mm256_slli_epi32::<4>(words), 2),
            field(_mm256_slli_epi32::<6>(words), 3),
        );
        let raised = _mm256_max_epu8(load(target), _mm256_or_si256(low, high));
        // SAFETY: `target` is 32 writable bytes, and the store needs no alignment.
        unsafe { _mm256_storeu_si256(target.as_mut_ptr().cast(), raised) };
        (maxima, packed) = (&mut maxima[32..], &packed[24..]);
    }
    portable::raise_to_sixbit(maxima, packed);
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8; 32]) -> __m256i {
    // SAFETY: `bytes` is 32 readable bytes, and the load needs no alignment.
    unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) }
}
