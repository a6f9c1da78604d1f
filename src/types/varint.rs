//! Unsigned LEB128: seven bits to a byte, lowest first, with the top bit set on all but the last.
//!
//! The readers are for buffers that this module wrote, and panic on a truncated one.

/// The most bytes that a number takes.
pub const MAX_LEN: usize = 10;

const MORE: u8 = 0x80;

/// How many bytes `value` takes.
#[inline]
pub const fn len(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// Reads the number that opens `bytes`. Returns it and how many bytes it took.
#[inline]
pub fn read(bytes: &[u8]) -> (usize, usize) {
    match bytes[0] {
        byte @ ..MORE => (byte.into(), 1),
        _ => read_long(bytes),
    }
}

fn read_long(bytes: &[u8]) -> (usize, usize) {
    let (mut value, mut taken) = (0, 0);
    loop {
        let byte = bytes[taken];
        value |= usize::from(byte & !MORE) << (7 * taken);
        taken += 1;
        if byte < MORE {
            return (value, taken);
        }
    }
}

/// Splits `bytes` into the length-prefixed string that opens it, and the rest.
#[inline]
pub fn split_prefixed(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (len, taken) = read(bytes);
    bytes[taken..].split_at(len)
}

/// Writes `value` at the start of `out`, and returns how many bytes it took.
#[inline]
pub fn write(out: &mut [u8], mut value: usize) -> usize {
    let mut taken = 0;
    while value >= MORE.into() {
        out[taken] = value as u8 | MORE;
        value >>= 7;
        taken += 1;
    }
    out[taken] = value as u8;
    taken + 1
}

/// Appends `value` to `out`.
#[inline]
pub fn push(out: &mut Vec<u8>, value: usize) {
    if value < MORE.into() {
        out.push(value as u8);
    } else {
        out.extend_from_slice(&encode(value));
    }
}

/// The bytes of `value`, on the stack.
#[inline]
pub fn encode(value: usize) -> Encoded {
    let mut bytes = [0; MAX_LEN];
    let len = write(&mut bytes, value);
    Encoded { bytes, len }
}

/// One encoded number, which reads as a byte slice.
#[derive(Clone, Copy)]
pub struct Encoded {
    bytes: [u8; MAX_LEN],
    len: usize,
}

impl std::ops::Deref for Encoded {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_back_on_both_sides_of_every_width() {
        let edges = (0..usize::BITS).flat_map(|bit| [(1 << bit) - 1, 1 << bit]);
        for value in edges.chain([usize::MAX]) {
            let mut bytes = Vec::new();
            push(&mut bytes, value);
            assert_eq!(bytes, *encode(value));
            assert_eq!(bytes.len(), len(value));
            bytes.push(0xff);
            assert_eq!(read(&bytes), (value, len(value)));
        }
    }

    #[test]
    fn the_low_bits_come_first() {
        assert_eq!(*encode(300), [0xac, 0x02]);
        assert_eq!(split_prefixed(b"\x02hp90"), (&b"hp"[..], &b"90"[..]));
    }
}
