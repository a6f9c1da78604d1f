//! The NEON kernel.

use std::arch::aarch64::*;

use super::portable;

/// A group adds at most 64 to a 16-bit lane.
const GROUPS_PER_BATCH: usize = u16::MAX as usize / 64;

#[target_feature(enable = "neon")]
pub fn count_ones(bytes: &[u8]) -> u64 {
    let (groups, tail) = bytes.as_chunks::<64>();
    let mut total = portable::count_ones(tail);
    for batch in groups.chunks(GROUPS_PER_BATCH) {
        let mut lanes = vdupq_n_u16(0);
        for group in batch {
            // SAFETY: `group` is 64 readable bytes, and the load needs no alignment.
            let uint8x16x4_t(a, b, c, d) = unsafe { vld1q_u8_x4(group.as_ptr()) };
            let low = vaddq_u8(vcntq_u8(a), vcntq_u8(b));
            let high = vaddq_u8(vcntq_u8(c), vcntq_u8(d));
            lanes = vpadalq_u8(lanes, vaddq_u8(low, high));
        }
        total += u64::from(vaddlvq_u16(lanes));
    }
    total
}
