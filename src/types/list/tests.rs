use std::collections::VecDeque;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Step {
    Push(End, Vec<Vec<u8>>),
    Discard(End, usize),
    Set(usize, Vec<u8>),
    Insert(Vec<u8>, End, Vec<u8>),
    RemoveEqual(Vec<u8>, End, usize),
    Reload,
}

/// Few distinct values, so that searches hit, of every tag and on both sides of each width.
fn value() -> impl Strategy<Value = Vec<u8>> {
    let integer = (0..64u32, -1..=0i64, any::<bool>()).prop_map(|(bit, nudge, negative)| {
        let value = (1i64 << bit).wrapping_add(nudge);
        (if negative { !value } else { value }).to_string().into_bytes()
    });
    let long = prop::sample::select(&[245, 246, 3000, 65_535, 65_536]);
    prop_oneof![
        12 => vec(b'0'..=b'1', 0..3),
        3 => integer,
        1 => long.prop_map(|len| vec![b'x'; len]),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let end = || prop::sample::select(&[End::Head, End::Tail]);
    prop_oneof![
        4 => (end(), vec(value(), 1..6)).prop_map(|(end, values)| Step::Push(end, values)),
        2 => (end(), 0..9usize).prop_map(|(end, count)| Step::Discard(end, count)),
        2 => (0..1000usize, value()).prop_map(|(index, value)| Step::Set(index, value)),
        3 => (value(), end(), value()).prop_map(|(at, side, new)| Step::Insert(at, side, new)),
        1 => (value(), end(), 1..9usize).prop_map(|(old, end, n)| Step::RemoveEqual(old, end, n)),
        1 => Just(Step::Reload),
    ]
}

fn apply(step: &Step, list: &mut List, model: &mut VecDeque<Vec<u8>>, limit: Limit) {
    let edge = |end, len| if end == End::Head { 0 } else { len };
    match step {
        Step::Push(end, values) => {
            list.push(*end, values.iter().map(Vec::as_slice), limit);
            values.iter().for_each(|value| model.insert(edge(*end, model.len()), value.clone()));
        }
        Step::Discard(end, count) => {
            list.discard(*end, *count, limit);
            (0..model.len().min(*count))
                .for_each(|_| _ = model.remove(edge(*end, model.len() - 1)));
        }
        Step::Set(index, value) => {
            if let Some(index) = index.checked_rem(model.len()) {
                list.set(index, value, limit);
                model[index] = value.clone();
            }
        }
        Step::Insert(pivot, side, value) => {
            let found = model.iter().position(|element| element == pivot);
            assert_eq!(list.insert(pivot, *side, value, limit), found.is_some());
            found.inspect(|index| model.insert(index + edge(*side, 1), value.clone()));
        }
        Step::RemoveEqual(value, end, most) => {
            let found: Vec<_> = (0..model.len()).filter(|&index| model[index] == *value).collect();
            let count = found.len().min(*most);
            assert_eq!(list.remove_equal(value, *end, *most, limit), count);
            let doomed = &found[edge(*end, found.len() - count)..][..count];
            doomed.iter().rev().for_each(|&index| _ = model.remove(index));
        }
        Step::Reload => {
            if let Some(bytes) = list.packed().map(<[u8]>::to_vec) {
                list.push(End::Head, [&b"stale"[..]], limit);
                list.load_packed(&bytes);
            }
        }
    }
}

fn assert_holds(list: &List, model: &VecDeque<Vec<u8>>) {
    let expected = || model.iter().map(|value| Element::new(value));
    assert_eq!(list.len(), model.len());
    assert!(list.iter_from(End::Head).eq(expected()));
    assert!(list.iter_from(End::Tail).eq(expected().rev()));
    let start = model.len() * 2 / 3;
    assert!(list.range(start..start + 5).eq(expected().skip(start).take(5)));
    assert_eq!(list.get(model.len()), None);
    assert_eq!(list.peek(End::Tail), expected().next_back());
    let listpack_bytes = (0..list.chunk_count()).map(|at| list.chunk(at).listpack_bytes());
    assert_eq!(listpack_bytes.sum::<usize>(), expected().map(Element::listpack_size).sum());
    if let Form::Large(chain) = &list.0 {
        chain.assert_invariants();
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_list_and_its_clones_agree_with_a_deque(
        setting in prop::sample::select(&[0, 1, 4, 9, -1, -5]),
        steps in vec(step(), 0..100),
    ) {
        let limit = Limit::from_setting(setting);
        let (mut list, mut model) = (List::default(), VecDeque::new());
        for steps in steps.chunks(10) {
            let earlier = (list.clone(), model.clone());
            for step in steps {
                apply(step, &mut list, &mut model, limit);
                assert_holds(&list, &model);
            }
            assert_holds(&earlier.0, &earlier.1);
        }
    }
}

#[test]
fn neighbours_share_one_link_byte() {
    let mut list = List::default();
    list.push(End::Tail, [&b"ab"[..], b"xyz", b"-2"], Limit::from_setting(-2));
    assert_eq!(list.packed(), Some(&b"\x02ab\x01xyz\xf5\xfe"[..]));
}

#[test]
fn the_form_changes_at_the_limit_and_back_at_half_of_it() {
    let (mut list, limit) = (List::default(), Limit::from_setting(-1));
    let value = [b'x'; 30];
    // A listpack takes 7 bytes, and 32 for each of these.
    (0..127).for_each(|_| list.push(End::Tail, [&value[..]], limit));
    assert_eq!(list.encoding(), "listpack");
    list.push(End::Tail, [&value[..]], limit);
    assert_eq!(list.encoding(), "quicklist");
    list.discard(End::Tail, 64, limit);
    assert_eq!(list.encoding(), "quicklist");
    list.discard(End::Tail, 1, limit);
    assert_eq!(list.encoding(), "listpack");
}

#[test]
fn a_long_list_costs_little_more_than_a_byte_an_element() {
    for end in [End::Head, End::Tail] {
        let (mut list, limit) = (List::default(), Limit::from_setting(-2));
        (0..50_000).for_each(|_| list.push(end, [&[b'x'; 16][..]], limit));
        assert!(list.heap_bytes() < 50_000 * 35 / 2, "{}", list.heap_bytes());
        list.discard(end, 49_990, limit);
        assert!(list.heap_bytes() < 1024, "{}", list.heap_bytes());
    }
}
