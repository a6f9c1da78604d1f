use fastrand::Rng;

use super::*;

const MAX_SPARSE_LEN: usize = 3000;

fn registers_of(bytes: &[u8]) -> Result<[u8; REGISTERS], Flaw> {
    let mut union = Union::default();
    union.absorb(&Sketch::new(bytes)?)?;
    Ok(union.registers)
}

/// Crowded registers and few ranks make runs split and join.
fn crowded(writes: usize, rng: &mut Rng) -> (Vec<u8>, [u8; REGISTERS]) {
    let (mut bytes, mut model) = (EMPTY.to_vec(), [0; REGISTERS]);
    let mut sketch = Sketch::new(&mut bytes).unwrap();
    for _ in 0..writes {
        let register = rng.choice([0, 5000, REGISTERS - 100]).unwrap() + rng.usize(..100);
        let rank = rng.u8(1..=3);
        let changed = sketch.raise(register, rank, MAX_SPARSE_LEN, &mut Cursor::default());
        assert_eq!(changed, Ok(rank > model[register]));
        model[register] = rank.max(model[register]);
    }
    (bytes, model)
}

#[test]
fn the_self_test_passes_wherever_sketches_turn_dense() {
    for max_sparse_len in [0, MAX_SPARSE_LEN] {
        assert_eq!(self_test(max_sparse_len), Ok(()));
    }
}

#[test]
fn elements_land_where_they_do_in_redis() {
    let mut bytes = EMPTY.to_vec();
    let mut sketch = Sketch::new(&mut bytes).unwrap();
    for element in [b"a", b"b", b"c"] {
        assert_eq!(sketch.add(element, MAX_SPARSE_LEN), Ok(true));
    }
    assert_eq!(sketch.describe_runs().unwrap(), "Z:8436 v:1,1 Z:4274 v:2,1 Z:3068 v:1,1 Z:603");
    assert_eq!((sketch.cached_count(), sketch.count()), (None, Ok(3)));
}

#[test]
fn sparse_writes_agree_with_an_array() {
    let mut rng = Rng::with_seed(1);
    for writes in (0..1000).step_by(37) {
        let (bytes, model) = crowded(writes, &mut rng);
        assert_eq!(registers_of(&bytes), Ok(model));
    }
}

#[test]
fn a_rank_that_no_run_can_hold_makes_the_sketch_dense() {
    let (mut bytes, mut model) = crowded(50, &mut Rng::with_seed(2));
    let mut sketch = Sketch::new(&mut bytes).unwrap();
    assert_eq!(sketch.raise(7, 33, MAX_SPARSE_LEN, &mut Cursor::default()), Ok(true));
    assert!(sketch.is_dense());
    model[7] = 33;
    assert_eq!(registers_of(&bytes), Ok(model));
}

#[test]
fn merging_in_one_pass_spells_what_separate_writes_would() {
    let mut rng = Rng::with_seed(3);
    for max_len in (100..500).step_by(20) {
        let [mut merged, other] = [(); 2].map(|()| crowded(rng.usize(..400), &mut rng).0);
        let mut union = Union::default();
        for bytes in [&merged, &other] {
            union.absorb(&Sketch::new(bytes).unwrap()).unwrap();
        }
        let mut expected = merged.clone();
        let mut sketch = Sketch::new(&mut expected).unwrap();
        for (register, &rank) in union.registers.iter().enumerate().filter(|(_, rank)| **rank > 0) {
            sketch.raise(register, rank, max_len, &mut Cursor::default()).unwrap();
        }
        Sketch::new(&mut merged).unwrap().assign(&union, max_len).unwrap();
        assert_eq!(merged, expected);
    }
}

#[test]
fn damaged_runs_are_refused_or_usable() {
    let mut rng = Rng::with_seed(4);
    let mut refused = 0;
    for _ in 0..300 {
        let (mut bytes, _) = crowded(rng.usize(..30), &mut rng);
        match rng.u8(..3) {
            0 => bytes.truncate(rng.usize(HEADER_LEN..bytes.len())),
            1 => bytes.push(rng.u8(..)),
            _ => *rng.choice(&mut bytes[HEADER_LEN..]).unwrap() = rng.u8(..),
        }
        let mut sketch = Sketch::new(&mut bytes).unwrap();
        let sound = sketch.count().is_ok();
        for _ in 0..20 {
            assert!(sketch.add(&rng.u64(..).to_le_bytes(), MAX_SPARSE_LEN).is_ok() || !sound);
        }
        assert_eq!(sketch.make_dense().is_ok(), sound);
        refused += usize::from(!sound);
    }
    assert!(refused > 200);
}
