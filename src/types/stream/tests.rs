use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::sorted_deque::SortedDeque;
use super::*;

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

#[derive(Clone, Debug)]
enum Step {
    Append { ms_gap: u64, seq_gap: u64, fields: Pairs },
    Delete { nth: usize },
    Trim { max_len: usize },
    TrimEvenTimes { max_len: usize },
}

fn step() -> impl Strategy<Value = Step> {
    let gap = || prop::sample::select(&[0u64, 0, 1, 200, 1 << 50]);
    let string =
        |long: u32| prop_oneof![40 => vec(b'a'..=b'b', 0..2), long => Just(vec![7; 33_000])];
    prop_oneof![
        12 => (gap(), gap(), vec((string(1), string(2)), 1..3))
            .prop_map(|(ms_gap, seq_gap, fields)| Step::Append { ms_gap, seq_gap, fields }),
        3 => (0..20usize).prop_map(|nth| Step::Delete { nth }),
        1 => (0..20usize).prop_map(|max_len| Step::Trim { max_len }),
        1 => (0..20usize).prop_map(|max_len| Step::TrimEvenTimes { max_len }),
    ]
}

fn borrowed(pairs: &Pairs) -> impl Fields<'_> {
    pairs.iter().map(|(name, value)| (&name[..], &value[..]))
}

fn exactly(max_len: usize) -> Trim {
    Trim { threshold: Threshold::MaxLen(max_len), approximate: false, limit: usize::MAX }
}

fn apply(step: Step, log: &mut Log, model: &mut BTreeMap<Id, Pairs>, limits: BlockLimits) {
    let before = model.len();
    match step {
        Step::Append { ms_gap, seq_gap, fields } => {
            let seq = seq_gap + if ms_gap == 0 { log.last_id.seq + 1 } else { 0 };
            let id = Id { ms: log.last_id.ms + ms_gap, seq };
            log.append(id, borrowed(&fields), limits);
            model.insert(id, fields);
        }
        Step::Delete { nth } => {
            let id = model.keys().nth(nth).copied().unwrap_or(log.max_deleted_id);
            assert_eq!(log.delete(id), model.remove(&id).is_some());
        }
        Step::Trim { max_len } => {
            (max_len..before).for_each(|_| _ = model.pop_first());
            assert_eq!(log.trim(exactly(max_len)), before - model.len());
        }
        Step::TrimEvenTimes { max_len } => {
            let even = |id: Id| id.ms.is_multiple_of(2);
            let removed = log.trim_where(exactly(max_len), Id::MAX, even);
            assert!(removed <= before.saturating_sub(max_len));
            assert_eq!(model.extract_if(.., |id, _| even(*id)).take(removed).count(), removed);
        }
    }
}

fn assert_holds(log: &Log, model: &BTreeMap<Id, Pairs>) {
    let same = |(entry, (id, pairs)): (Entry, (&Id, &Pairs))| {
        entry.id == *id && entry.fields().eq(borrowed(pairs))
    };
    assert_eq!(log.len(), model.len());
    assert_eq!(log.first_id(), model.keys().next().copied().unwrap_or(Id::MIN));
    assert_eq!(log.top_id(), model.keys().next_back().copied());
    let middle = model.keys().nth(model.len() / 2).copied().unwrap_or(Id::MIN);
    for ids in [Id::MIN..=Id::MAX, middle..=Id::MAX, Id::MIN..=log.max_deleted_id] {
        let expected = model.range(ids.clone());
        assert_eq!(log.range(ids.clone()).count(), expected.clone().count());
        assert_eq!(log.range_back(ids.clone()).count(), expected.clone().count());
        assert!(log.range(ids.clone()).zip(expected.clone()).all(same));
        assert!(log.range_back(ids).zip(expected.rev()).all(same));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_log_and_its_clones_agree_with_a_btree_map(
        max_entries in 0..6usize,
        max_bytes in prop::sample::select(&[0, 80, 4096]),
        steps in vec(step(), 0..80),
    ) {
        let (mut log, mut model) = (Log::default(), BTreeMap::new());
        for step in steps {
            let earlier = (log.clone(), model.clone());
            apply(step, &mut log, &mut model, BlockLimits { max_entries, max_bytes });
            assert_holds(&earlier.0, &earlier.1);
        }
        assert_holds(&log, &model);
    }

    #[test]
    fn a_sorted_deque_agrees_with_a_btree_map(
        steps in vec((0..40u8, option::of(any::<u8>()), 0..40u8), 0..300),
    ) {
        let (mut deque, mut model) = (SortedDeque::default(), BTreeMap::new());
        for (key, value, probe) in steps {
            match value {
                Some(value) => prop_assert_eq!(deque.insert(key, value), model.insert(key, value)),
                None => prop_assert_eq!(deque.remove(key), model.remove(&key)),
            }
            prop_assert_eq!(deque.len(), model.len());
            prop_assert_eq!(deque.get(probe), model.get(&probe).copied());
            prop_assert!(deque.iter_from(probe).eq(model.range(probe..).map(|(k, v)| (*k, *v))));
        }
    }

    /// The model lists the pending entries in the order in which they were last set.
    #[test]
    fn the_views_of_a_pending_list_agree(
        steps in vec((0..30u64, option::of((option::of(0..2usize), 0..4u64))), 0..150),
    ) {
        let (mut group, mut model) = (Group::default(), Vec::new());
        let owners = [group.add_consumer(b"a", 0), group.add_consumer(b"b", 0)];
        for (ms, change) in steps {
            let id = Id { ms, seq: 0 };
            let was_pending = model.extract_if(.., |(other, _)| *other == id).count() == 1;
            let Some((owner, at)) = change else {
                prop_assert_eq!(group.acknowledge(id), was_pending);
                continue;
            };
            let released = Pending::released(1);
            let pending = owner.map_or(released, |nth| released.redelivered(owners[nth], at));
            group.set_pending(id, pending);
            model.push((id, pending));
        }
        let of_second = model.extract_if(.., |(_, pending)| pending.owner == Some(owners[1]));
        prop_assert_eq!(group.remove_consumer(owners[1]), of_second.count());
        model.sort_by_key(|(_, pending)| (pending.owner.is_some(), pending.delivered_at));
        prop_assert_eq!(&group.pending_by_age().collect::<Vec<_>>(), &model);
        model.sort_by_key(|(id, _)| *id);
        prop_assert_eq!(&group.pending_from(Id::MIN).collect::<Vec<_>>(), &model);
        let released = model.extract_if(.., |(_, pending)| pending.owner.is_none());
        prop_assert_eq!(group.released_len(), released.count());
        prop_assert_eq!(group.owned_from(owners[0], Id::MIN).collect::<Vec<_>>(), model);
    }
}

#[test]
fn producers_forget_by_age_and_by_count() {
    let mut producers = Producers::default();
    producers.set_retention(Retention { seconds: 5, max_records: 2 });
    for (token, ms) in [(b"a", 1000), (b"b", 2000), (b"c", 3000)] {
        producers.record(b"p", token, Id { ms, seq: 0 }, ms);
    }
    assert_eq!(producers.find(b"p", b"a"), None);
    assert_eq!([6999, 7000, 8000].map(|now| producers.tracked(now)), [(1, 2), (1, 1), (0, 0)]);
    producers.sweep(7000);
    assert_eq!(producers.find(b"p", b"b"), None);
    assert_eq!(producers.find(b"p", b"c"), Some(Id { ms: 3000, seq: 0 }));
    producers.sweep(8000);
    assert_eq!(producers.heap_bytes(), 0);
}

#[test]
fn a_content_token_ignores_only_the_order_of_fields() {
    let token = |pairs: &[(&str, &str)]| {
        content_token(pairs.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())))
    };
    assert_eq!(token(&[("a", "b"), ("c", "d")]), token(&[("c", "d"), ("a", "b")]));
    assert_ne!(token(&[("a", "b")]), token(&[("ab", "")]));
    assert_ne!(token(&[("a", "b"), ("a", "b")]), token(&[("c", "d"), ("c", "d")]));
}

#[test]
fn a_long_log_costs_a_few_bytes_an_entry() {
    let (mut log, fields) = (Log::default(), vec![(b"name".into(), vec![b'x'; 16])]);
    for ms in 1..=20_000 {
        log.append(
            Id { ms, seq: 0 },
            borrowed(&fields),
            BlockLimits { max_entries: 100, max_bytes: 4096 },
        );
    }
    assert!(log.heap_bytes() < 20_000 * (16 + 8), "{}", log.heap_bytes());
    log.trim(exactly(0));
    assert!(log.heap_bytes() < 2048, "{}", log.heap_bytes());
}
