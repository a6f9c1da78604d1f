//! Every kernel, on every instruction set that this CPU has, against a twin that goes one byte or
//! one bit at a time.

use fastrand::Rng;

use super::{BitOp, Simd};

/// On and around the edges of words, vectors, strips and groups.
const LENGTHS: [usize; 18] =
    [0, 1, 7, 8, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 700, 1031];

impl BitOp {
    pub const ALL: [Self; 8] = [
        Self::And,
        Self::Or,
        Self::Xor,
        Self::Not,
        Self::Diff,
        Self::Diff1,
        Self::AndOr,
        Self::One,
    ];

    /// The operation as its documentation puts it.
    pub fn by_definition(self, sources: &[&[u8]], len: usize) -> Vec<u8> {
        let byte_at = |at: usize| {
            let bytes = || sources.iter().map(|source| source.get(at).copied().unwrap_or(0));
            let first = bytes().next().unwrap();
            let any_other = bytes().skip(1).fold(0, |any, byte| any | byte);
            let only_once = |bit: &u8| bytes().filter(|byte| byte & bit != 0).count() == 1;
            match self {
                Self::And => bytes().fold(0xff, |all, byte| all & byte),
                Self::Or => first | any_other,
                Self::Xor => bytes().fold(0, |odd, byte| odd ^ byte),
                Self::Not => !first,
                Self::Diff => first & !any_other,
                Self::Diff1 => any_other & !first,
                Self::AndOr => first & any_other,
                Self::One if first | any_other == 0 => 0,
                Self::One => (0..8).map(|shift| 1 << shift).filter(only_once).sum(),
            }
        };
        (0..len).map(byte_at).collect()
    }
}

fn for_each_case(mut check: impl FnMut(Simd, usize, &mut Rng)) {
    for simd in Simd::available() {
        let mut rng = Rng::with_seed(1);
        LENGTHS.into_iter().for_each(|len| check(simd, len, &mut rng));
    }
}

fn random_bytes(len: usize, rng: &mut Rng) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..)).collect()
}

#[test]
fn count_ones_agrees_at_any_alignment() {
    for_each_case(|simd, len, rng| {
        for skip in 0..4 {
            let bytes = &random_bytes(skip + len, rng)[skip..];
            let expected: u32 = bytes.iter().map(|byte| byte.count_ones()).sum();
            assert_eq!(simd.count_ones(bytes), expected.into(), "{simd:?}, {len} bytes");
        }
    });
}

#[test]
fn narrow_counters_do_not_overflow() {
    for simd in Simd::available() {
        assert_eq!(simd.count_ones(&vec![0xff; 200_000]), 1_600_000, "{simd:?}");
        assert_eq!(simd.histogram(&vec![63; 100_000])[63], 100_000, "{simd:?}");
    }
}

#[test]
fn find_other_than_finds_the_first() {
    for_each_case(|simd, len, rng| {
        for filler in [0, 0xff] {
            let mut bytes = vec![filler; len];
            assert_eq!(simd.find_other_than(filler, &bytes), None, "{simd:?}");
            for at in (0..len).rev() {
                bytes[at] ^= 1 << rng.u8(..8);
                assert_eq!(simd.find_other_than(filler, &bytes), Some(at), "{simd:?}");
            }
        }
    });
}

#[test]
fn combine_agrees_on_sources_of_any_lengths() {
    for_each_case(|simd, len, rng| {
        for op in BitOp::ALL {
            for count in 1..=4 {
                let lengths = [len, len, rng.usize(..=len), len + 5];
                let sources: Vec<_> =
                    (0..count).map(|_| random_bytes(rng.choice(lengths).unwrap(), rng)).collect();
                let sources: Vec<_> = sources.iter().map(Vec::as_slice).collect();
                let mut out = random_bytes(len, rng);
                simd.combine(op, sources[0], &sources[1..], &mut out);
                assert_eq!(out, op.by_definition(&sources, len), "{simd:?}, {op:?}");
            }
        }
    });
}

#[test]
fn sixbit_fields_are_packed_raised_and_counted() {
    for_each_case(|simd, len, rng| {
        let values: Vec<u8> = (0..len * 4).map(|_| rng.u8(..64)).collect();
        let mut expected = vec![0; len * 3];
        for bit in 0..values.len() * 6 {
            expected[bit / 8] |= (values[bit / 6] >> (bit % 6) & 1) << (bit % 8);
        }
        let mut packed = random_bytes(len * 3, rng);
        simd.pack_sixbit(&values, &mut packed);
        assert_eq!(packed, expected, "{simd:?}");

        let mut maxima: Vec<u8> = (0..len * 4).map(|_| rng.u8(..32)).collect();
        let expected: Vec<u8> = maxima.iter().zip(&values).map(|(a, b)| *a.max(b)).collect();
        simd.raise_to_sixbit(&mut maxima, &packed);
        assert_eq!(maxima, expected, "{simd:?}");

        let mut expected = [0; 64];
        values.iter().for_each(|&value| expected[usize::from(value)] += 1);
        assert_eq!(simd.histogram(&values), expected, "{simd:?}");
    });
}
