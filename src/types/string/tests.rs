//! Strings of every form against a plain vector of bytes.

use fastrand::Rng;

use super::*;

const LONGEST: usize = SparseBitmap::MAX_LEN;
const LAST_BIT: u64 = LONGEST as u64 * 8 - 1;

#[derive(Clone, Default)]
struct Pair {
    string: Str,
    model: Vec<u8>,
}

impl Pair {
    fn write(&mut self, offset: usize, data: &[u8]) {
        self.string.write(offset, data);
        self.model.resize(self.model.len().max(offset + data.len()), 0);
        self.model[offset..][..data.len()].copy_from_slice(data);
    }

    fn bit(&self, bit: u64) -> bool {
        self.model.get(bit as usize / 8).is_some_and(|byte| byte & 0x80 >> (bit % 8) != 0)
    }

    fn set_model_bit(&mut self, bit: u64, value: bool) {
        let at = bit as usize / 8;
        self.model.resize(self.model.len().max(at + 1), 0);
        self.model[at] ^= u8::from(self.bit(bit) != value) << (7 - bit % 8);
    }

    fn change(&mut self, reach: usize, rng: &mut Rng) {
        let first_bit = rng.u64(..reach as u64 * 8);
        match rng.u8(..4) {
            0 => {
                let value = rng.bool();
                assert_eq!(self.string.set_bit(first_bit, value), self.bit(first_bit));
                self.set_model_bit(first_bit, value);
            }
            1 => {
                let (width, value) = (rng.u32(1..=64), rng.u64(..));
                self.string.set_field(first_bit, width, value);
                for (bit, shift) in (first_bit..).zip((0..width).rev()) {
                    self.set_model_bit(bit, value >> shift & 1 == 1);
                }
                let stored = self.string.view().field(first_bit, width);
                assert_eq!(stored, value & u64::MAX >> (64 - width));
            }
            2 => self.write(rng.usize(..reach), &noise(rng.usize(..200), rng)),
            _ => {
                let filler = if rng.bool() { 0 } else { 0xff };
                self.write(rng.usize(..reach), &vec![filler; rng.usize(..reach / 5)]);
            }
        }
    }

    fn check(&self, rng: &mut Rng) {
        let (view, simd) = (self.string.view(), crate::types::simd::Simd::best());
        assert!(view.to_bytes() == self.model);
        let all = self.model.len() as u64 * 8;
        assert_eq!(view.count_ones(0..all), simd.count_ones(&self.model));
        let start = rng.u64(..=all);
        let longest = rng.choice([20, 40_000]).unwrap();
        let bits = start..all.min(start + rng.u64(..longest));
        let ones = bits.clone().filter(|&bit| self.bit(bit)).count();
        assert_eq!(view.count_ones(bits.clone()), ones as u64);
        for wanted in [false, true] {
            let expected = bits.clone().find(|&bit| self.bit(bit) == wanted);
            assert_eq!(view.find_bit(wanted, bits.clone()), expected);
        }
        let bytes = bits.start as usize / 8..bits.end as usize / 8;
        assert!(view.slice(bytes.clone()) == &self.model[bytes]);
    }
}

fn noise(len: usize, rng: &mut Rng) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..)).collect()
}

fn views_of(pairs: &[Pair]) -> Vec<StrRef<'_>> {
    pairs.iter().map(|pair| pair.string.view()).collect()
}

fn is_sparse(string: &Str) -> bool {
    matches!(string.view(), StrRef::Sparse(_))
}

fn with_bits(bits: impl IntoIterator<Item = u64>) -> Str {
    let mut string = Str::default();
    bits.into_iter().for_each(|bit| assert!(!string.set_bit(bit, true)));
    string
}

#[test]
fn writes_and_reads_agree_with_the_model() {
    let mut rng = Rng::with_seed(1);
    for (reach, prefilled) in [(40, 0), (20_000, 0), (30_000, 17_000), (70_000, 0), (70_000, 50)] {
        let mut pair = Pair::default();
        pair.write(0, &noise(prefilled, &mut rng));
        for _ in 0..80 {
            let before = rng.bool().then(|| pair.clone());
            pair.change(reach, &mut rng);
            pair.check(&mut rng);
            assert!(before.is_none_or(|before| before.string.view().to_bytes() == before.model));
        }
    }
}

#[test]
fn bitop_agrees_with_its_definition_on_any_mix_of_forms() {
    let mut rng = Rng::with_seed(2);
    let mut pool = vec![Pair::default(); 6];
    pool[1].write(0, &noise(300, &mut rng));
    pool[2].write(0, &noise(17_000, &mut rng));
    for (pair, len) in pool[3..].iter_mut().zip([17_500, 18_000, 20_000]) {
        pair.write(len, b"x");
        pair.write(rng.usize(..200), &noise(20, &mut rng));
        pair.write(8_000, &vec![0xff; (len - 17_500) / 2]);
        assert!(is_sparse(&pair.string));
    }
    let mut recycled = None;
    for op in BitOp::ALL {
        for picks in [&[0][..], &[4], &[3, 2], &[2, 5], &[1, 3], &[3, 4, 0, 5], &[2, 1], &[5, 2]] {
            let picks = if op == BitOp::Not { &picks[..1] } else { picks };
            let views: Vec<_> = picks.iter().map(|&pick| pool[pick].string.view()).collect();
            let models: Vec<_> = picks.iter().map(|&pick| pool[pick].model.as_slice()).collect();
            let len = models.iter().map(|model| model.len()).max().unwrap();
            let string = Str::combine(op, &views, recycled.take());
            let result = Pair { string, model: op.by_definition(&models, len) };
            result.check(&mut rng);
            recycled = Some(result.string);
        }
    }
}

#[test]
fn a_repeated_bitop_follows_every_kind_of_change() {
    let mut rng = Rng::with_seed(4);
    let mut sources = vec![Pair::default(); 3];
    sources[0].write(0, &noise(20_000, &mut rng));
    sources[1].write(0, &noise(17_000, &mut rng));
    let (mut op, mut result) = (BitOp::Xor, Str::default());
    for _ in 0..300 {
        let (which, data) = (rng.usize(..2), noise(rng.usize(..40), &mut rng));
        match rng.u8(..16) {
            0 => op = rng.choice(BitOp::ALL).unwrap(),
            1 => sources.swap(0, 1),
            2 => result.write(rng.usize(..16_000), &data),
            3 => sources[2] = Pair { string: Str::from_bytes(&data), model: data },
            4..=6 => sources[2] = Pair::default(),
            7 => {
                // The copy takes over, having had as many writes as the original, but other ones.
                let mut copy = sources[which].clone();
                sources[which].write(0, &data);
                result = Str::combine(op, &views_of(&sources), Some(result));
                copy.write(9_000, &data);
                sources[which] = copy;
            }
            _ => sources[which].write(rng.usize(..21_000), &data),
        }
        result = Str::combine(op, &views_of(&sources), Some(result));
        let afresh = Str::combine(op, &views_of(&sources), None);
        assert!(result.view().to_bytes() == afresh.view().to_bytes());
        let bits = 0..afresh.view().len() as u64 * 8;
        assert_eq!(result.view().count_ones(bits.clone()), afresh.view().count_ones(bits));
    }
}

#[test]
fn a_repeated_bitop_redoes_only_what_was_written() {
    let mut source = Str::from(vec![1; 100_000]);
    let result = Str::combine(BitOp::Not, &[source.view()], None);
    let StrRef::Shared(shared) = result.view() else { panic!("not shared") };
    let before = shared.history().version();
    source.write(5 * shared::BLOCK_LEN - 1, b"xy");
    let result = Str::combine(BitOp::Not, &[source.view()], Some(result));
    let StrRef::Shared(shared) = result.view() else { panic!("not shared") };
    assert_eq!(shared.history().written_since(before).unwrap().collect::<Vec<_>>(), [4, 5]);
}

#[test]
fn a_sparse_source_meets_a_dense_one_window_by_window() {
    let mut rng = Rng::with_seed(3);
    let dense = noise(150_000, &mut rng);
    let sparse = with_bits([3_000_000, 7, 1_048_575, 1_048_576]);
    let result = Str::combine(BitOp::Xor, &[sparse.view(), StrRef::Plain(&dense)], None);
    let expected = BitOp::Xor.by_definition(&[&sparse.view().to_bytes(), &dense], 375_001);
    assert!(result.view().to_bytes() == expected);
}

#[test]
fn the_last_possible_bit_costs_next_to_nothing() {
    let mut string = with_bits([LAST_BIT, 9]);
    string.write(LONGEST - 100, &[1; 100]);
    assert!(string.heap_bytes() < 1024);
    let view = string.view();
    assert_eq!((view.len(), view.count_ones(0..LAST_BIT + 1)), (LONGEST, 101));
    assert_eq!(view.find_bit(true, 10..LAST_BIT + 1), Some(LAST_BIT - 99 * 8));
    assert_eq!(view.find_bit(false, LAST_BIT..LAST_BIT + 1), None);
    assert_eq!(view.read(LONGEST - 1), [1, 0, 0]);
}

#[test]
fn complements_stay_sparse_through_every_operation() {
    const LEN: usize = 4 << 20;
    let bits = LEN as u64 * 8;
    let a = with_bits((0..bits).rev().step_by(30_000));
    let b = with_bits((0..bits).rev().step_by(50_000));
    let [not_a, not_b] = [&a, &b].map(|string| Str::combine(BitOp::Not, &[string.view()], None));
    assert_eq!(not_a.view().count_ones(0..bits), bits - bits.div_ceil(30_000));
    for op in BitOp::ALL.into_iter().filter(|&op| op != BitOp::Not) {
        for (left, right) in [(&not_a, &b), (&b, &not_a), (&not_a, &not_b)] {
            let result = Str::combine(op, &[left.view(), right.view()], None);
            assert!(result.heap_bytes() < LEN / 50, "{op:?} takes {}", result.heap_bytes());
        }
    }
}

#[test]
fn the_form_follows_the_density() {
    assert!(is_sparse(&with_bits((0..2_000).map(|step| step * 10_000))));
    assert!(!is_sparse(&with_bits((0..20_000).map(|step| step * 20))));
    assert!(!is_sparse(&with_bits((0..10_000).rev().map(|step| step * 20))));
}

#[test]
fn a_big_string_is_changed_in_place_unless_a_reply_holds_it() {
    let address = |string: &Str| string.view().as_dense().unwrap().as_ptr();
    let mut string = Str::from(vec![1; 100_000]);
    string.write(100_000, b"grown");
    let before = address(&string);
    string.write(100_005, b"again");
    string.set_bit(0, true);
    assert_eq!(address(&string), before);

    let StrRef::Shared(shared) = string.view() else { panic!("not shared") };
    let reply = bytes::Bytes::clone(shared);
    string.write(0, b"x");
    assert_eq!((reply[0], string.view().read(0)), (0x81, *b"x"));
}
