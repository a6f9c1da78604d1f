//! A long string that is mostly zeros.

use roaring::RoaringBitmap;

#[derive(Clone, Debug)]
pub struct SparseBitmap {
    ones: RoaringBitmap,
    pub(super) len: usize,
}

impl SparseBitmap {
    pub(super) fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        for bit in &self.ones {
            bytes[bit as usize / 8] |= 0x80 >> (bit % 8);
        }
        bytes
    }
}
