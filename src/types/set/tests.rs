use std::collections::BTreeSet;

use fastrand::Rng;

use super::algebra::{Operation, count_intersection};
use super::*;

const LIMITS: SetLimits =
    SetLimits { max_integers: 40, packed: PackLimits { max_entries: 20, max_entry_bytes: 30 } };

type Model = BTreeSet<Vec<u8>>;

fn owned(member: Member<'_>) -> Vec<u8> {
    member.bytes(&mut itoa::Buffer::new()).to_vec()
}

fn assert_holds<'a>(members: impl Iterator<Item = Member<'a>>, model: &Model) {
    let mut members: Vec<_> = members.map(owned).collect();
    members.sort();
    assert!(members.iter().eq(model));
}

/// One of `range` members. Higher `kinds` add wider integers, then words, then long words.
fn member(rng: &mut Rng, range: i64, kinds: usize) -> Vec<u8> {
    let number = rng.i64(0..range) - range / 2;
    match rng.usize(..kinds) {
        0 => number.to_string(),
        1 => (number << 14).to_string(),
        2 => (number << 40).to_string(),
        3 => format!("0{number}"),
        _ => format!("{number:x>300}"),
    }
    .into_bytes()
}

fn set_of(members: &[&str]) -> Set {
    let mut set = Set::default();
    members.iter().for_each(|member| _ = set.insert(member.as_bytes(), LIMITS));
    set
}

#[test]
fn agrees_with_a_btree_set() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (range, kinds) = ([4, 12, 300][rng.usize(..3)], rng.usize(1..=5));
        let (mut set, mut model) = (Set::default(), Model::new());
        for _ in 0..600 {
            let member = member(&mut rng, range, kinds);
            assert_eq!(set.contains(&member[..]), model.contains(&member));
            match rng.usize(..8) {
                0 => assert_eq!(set.remove(&member[..]), model.remove(&member)),
                1 => set.pop_random(&mut rng, |member| assert!(model.remove(&owned(member)))),
                _ => assert_eq!(set.insert(&member[..], LIMITS), model.insert(member)),
            }
            if let Some(bytes) = set.packed().map(<[u8]>::to_vec) {
                set = set_of(&[["1", "spare"][rng.usize(..2)]]);
                set.load_packed(&bytes);
            }
            assert_eq!(set.len(), model.len());
        }
        assert_holds(set.iter(), &model);
        let mut scanned = Vec::new();
        let step = |&cursor: &Cursor| set.scan(cursor, |member| scanned.push(member));
        std::iter::successors(Some(0), step).count();
        assert_holds(scanned.into_iter(), &model);
    }
}

#[test]
fn small_forms_keep_the_order_and_names_of_redis() {
    let order = |set: &Set| set.iter().map(owned).collect::<Vec<_>>().join(&b' ');
    let mut set = set_of(&["3", "-70000", "1"]);
    assert_eq!((set.encoding(), &order(&set)[..]), ("intset", &b"-70000 1 3"[..]));
    set.insert(&b"x"[..], LIMITS);
    set.insert(Member::Int(2), LIMITS);
    assert_eq!((set.encoding(), &order(&set)[..]), ("listpack", &b"-70000 1 3 x 2"[..]));
    set.insert(&[b'y'; 31][..], LIMITS);
    assert_eq!((set.encoding(), set.packed().is_some()), ("hashtable", true));
}

#[test]
fn algebra_agrees_with_btree_sets() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (range, most_kinds) = ([10, 60, 200][rng.usize(..3)], rng.usize(1..=4));
        let (mut sets, mut models) = (Vec::new(), Vec::<Model>::new());
        for _ in 0..rng.usize(1..7) {
            let (len, kinds) = ([0, 3, 30, 150][rng.usize(..4)], rng.usize(1..=most_kinds));
            let (mut set, mut model) = (Set::default(), Model::new());
            for member in (0..len).map(|_| member(&mut rng, range, kinds)) {
                set.insert(&member[..], LIMITS);
                model.insert(member);
            }
            sets.push(set);
            models.push(model);
        }
        let operands = || sets.iter().collect::<Vec<_>>();
        let fold = |step: fn(&Model, &Model) -> Model| {
            models[1..].iter().fold(models[0].clone(), |result, next| step(&result, next))
        };
        let common = fold(|a, b| a & b);
        assert_eq!(count_intersection(&mut operands(), 5), common.len().min(5));
        for (operation, expected) in [
            (Operation::Intersection, common),
            (Operation::Union, fold(|a, b| a | b)),
            (Operation::Difference, fold(|a, b| a - b)),
        ] {
            assert_holds(operation.build(&mut operands(), LIMITS).iter(), &expected);
            let mut streamed = Vec::new();
            operation.stream(&mut operands(), LIMITS, |member| streamed.push(owned(member)));
            assert_holds(streamed.iter().map(|member| Member::Bytes(member)), &expected);
        }
    }
}

#[test]
fn a_large_set_spends_about_ten_bytes_on_a_member() {
    let mut set = Set::default();
    (0..50_000).for_each(|n| _ = set.insert(format!("member:{n:09}").as_bytes(), LIMITS));
    assert!(set.heap_bytes() < 50_000 * (16 + 11), "{}", set.heap_bytes());
}
