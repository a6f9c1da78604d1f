use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

type Model = BTreeMap<Vec<u8>, f64>;

const DEFAULT_LIMITS: PackLimits = PackLimits { max_entries: 128, max_entry_bytes: 64 };
const NEVER_PACKED: PackLimits = PackLimits { max_entries: 0, max_entry_bytes: 0 };

fn in_order(model: &Model) -> Vec<Entry<'_>> {
    let mut entries: Vec<_> =
        model.iter().map(|(member, &score)| Entry { member, score }).collect();
    entries.sort_by(Entry::order);
    entries
}

/// Has many ties, and scores of every packed width.
fn any_score(rng: &mut Rng, widths: usize) -> f64 {
    let scale = [1.0, 100.0, 1e6, 0.3, f64::MAX][rng.usize(..widths)];
    f64::from(rng.i8(-4..5)) * scale
}

fn any_ranks(rng: &mut Rng, len: usize, longest: usize) -> Range<usize> {
    let start = rng.usize(..=len);
    start..len.min(start + rng.usize(..=longest))
}

fn assert_agrees(set: &SortedSet, model: &Model, rng: &mut Rng) {
    if let Form::Large { set, .. } = &set.0 {
        set.assert_invariants();
    }
    let entries = in_order(model);
    assert_eq!(set.iter().collect::<Vec<_>>(), entries);
    for (rank, &entry) in entries.iter().enumerate().step_by(5) {
        assert_eq!((set.get(rank), set.rank(entry.member)), (entry, Some((rank, entry.score))));
    }
    let ranks = any_ranks(rng, set.len(), 50);
    let (mut actual, mut expected) = (set.range(ranks.clone()), entries[ranks].iter().copied());
    while expected.len() > 0 {
        assert_eq!((actual.next(), actual.next_back()), (expected.next(), expected.next_back()));
        assert_eq!(actual.len(), expected.len());
    }
    let [min, max] =
        [(); 2].map(|_| ScoreBound { score: any_score(rng, 5), inclusive: rng.bool() });
    let inside = entries.iter().copied().filter(|&Entry { score, .. }| {
        (score > min.score || min.inclusive && score == min.score)
            && (score < max.score || max.inclusive && score == max.score)
    });
    assert!(set.range(set.ranks(Bounds::Scores { min, max }, Direction::Ascending, 0)).eq(inside));
}

fn churn(limits: PackLimits, members: usize, longest: usize, seed: u64) {
    let (mut set, mut model) = (SortedSet::default(), Model::new());
    let mut rng = Rng::with_seed(seed);
    for round in 0..20 {
        let snapshot = (set.clone(), model.clone());
        for _ in 0..members / 2 {
            let number = rng.usize(..members);
            let member = format!("{number:0width$}", width = number % longest);
            let member = if number == 0 { Vec::new() } else { member.into_bytes() };
            assert_eq!(set.score(&member), model.get(&member).copied());
            if rng.usize(..8) <= round % 8 {
                assert_eq!(set.remove(&member), model.remove(&member).is_some());
            } else {
                let score = any_score(&mut rng, 1 + round / 4);
                set.update(&member.clone(), limits, |old| {
                    assert_eq!(old, model.insert(member, score));
                    Some(score)
                });
            }
        }
        let ranks = any_ranks(&mut rng, set.len(), [1, 30, members][round % 3]);
        set.range(ranks.clone()).for_each(|entry| assert!(model.remove(entry.member).is_some()));
        set.remove_range(ranks);
        assert_agrees(&set, &model, &mut rng);
        assert_agrees(&snapshot.0, &snapshot.1, &mut rng);
    }
    assert_agrees(&SortedSet::from_sorted(set.iter(), limits), &model, &mut rng);
}

#[test]
fn a_packed_set_agrees_with_a_map() {
    (0..10).for_each(|seed| churn(DEFAULT_LIMITS, 12 + 12 * seed as usize % 116, 9, seed));
}

#[test]
fn a_large_set_agrees_with_a_map() {
    churn(DEFAULT_LIMITS, 2000, 60, 1);
    churn(NEVER_PACKED, 10, 9, 2);
}

#[test]
fn limits_beyond_the_packed_form_still_name_the_encoding() {
    let limits = PackLimits { max_entries: 2, max_entry_bytes: 1000 };
    let mut set = SortedSet::default();
    let encodings = [1, 300, 300, 2, 3].map(|len| {
        set.update(&vec![0; len], limits, |_| Some(1.0));
        set.encoding()
    });
    assert_eq!(encodings, ["listpack", "listpack", "listpack", "skiplist", "skiplist"]);
    churn(PackLimits { max_entries: 1000, ..limits }, 300, 300, 3);
}

#[test]
fn member_bounds_agree_with_a_filter() {
    let mut rng = Rng::with_seed(1);
    let members: Vec<_> = (0..100u8).map(|n| [2 * n]).collect();
    for limits in [DEFAULT_LIMITS, NEVER_PACKED] {
        let entries = members.iter().map(|member| Entry { member, score: 1.0 });
        let set = SortedSet::from_sorted(entries, limits);
        for _ in 0..500 {
            let (low, high, inclusive) = ([rng.u8(..)], [rng.u8(..)], rng.bool());
            let [min, max] = [&low, &high].map(|member| MemberBound::At { member, inclusive });
            let mut expected: Vec<_> = (0..members.len()).collect();
            expected.retain(|&rank| match members[rank] {
                member if inclusive => low <= member && member <= high,
                member => low < member && member < high,
            });
            let bounds = Bounds::Members { min, max };
            assert!(set.ranks(bounds, Direction::Ascending, 0).eq(expected.iter().copied()));
            let descending = set.ranks(bounds, Direction::Descending, 3).rev();
            assert!(descending.eq(expected.into_iter().rev().skip(3)));
        }
    }
}

#[test]
fn a_scan_meets_every_entry() {
    let model: Model = (0..3000).map(|n| (n.to_string().into_bytes(), f64::from(n))).collect();
    let set = SortedSet::from_sorted(in_order(&model).into_iter(), DEFAULT_LIMITS);
    let (mut cursor, mut met) = (Some(0), Vec::new());
    while let Some(at) = cursor {
        cursor = set.scan(at, |entry| met.push(entry));
    }
    met.sort_by(Entry::order);
    assert_eq!(met, in_order(&model));
}

#[test]
fn a_large_set_stays_near_its_payload() {
    const MEMBERS: usize = 20_000;
    let (mut set, mut rng) = (SortedSet::default(), Rng::with_seed(1));
    for member in 0..MEMBERS {
        set.update(&member.to_le_bytes(), DEFAULT_LIMITS, |_| Some(rng.f64()));
    }
    // The tiny nodes of tests cost about 5 bytes a member more than real ones.
    let overhead = |set: &SortedSet| set.heap_bytes() / set.len() - 2 * size_of::<u64>();
    assert!(overhead(&set) <= 32, "{}", overhead(&set));
    while set.len() > MEMBERS / 10 {
        set.remove_range(any_ranks(&mut rng, set.len(), 10));
    }
    assert!(overhead(&set) <= 80, "{}", overhead(&set));
}
