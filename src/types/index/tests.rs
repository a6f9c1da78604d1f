use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// In these tests a handle is its own key.
fn hash(handle: Handle) -> HashCode {
    HashCode::of(&handle.to_le_bytes())
}

fn remove(index: &mut Index, handle: Handle) -> bool {
    let found = index.find(hash(handle), |other| other == handle);
    found.inspect(|&found| index.remove(hash(handle), found, &hash)).is_some()
}

#[test]
fn agrees_with_a_set_while_growing_and_shrinking() {
    let (mut index, mut model) = (Index::default(), BTreeSet::new());
    let mut random = fastrand::Rng::with_seed(1);
    for insert_share in [0.9, 0.02, 0.6, 0.0] {
        for _ in 0..50_000 {
            let handle = random.u32(..15_000);
            if random.f64() >= insert_share {
                assert_eq!(remove(&mut index, handle), model.remove(&handle));
            } else if model.insert(handle) {
                index.insert(hash(handle), handle, &hash);
            }
        }
        assert_eq!(index.len(), model.len());
        assert_eq!(index.iter().collect::<BTreeSet<_>>(), model);
        assert!(model.contains(&index.random(&mut random).unwrap()));
        assert!(index.heap_bytes() < 50 * model.len(), "room is given back");
    }
    model.iter().for_each(|&handle| assert!(remove(&mut index, handle)));
    assert_eq!((index.heap_bytes(), index.random(&mut random)), (0, None));
}

#[test]
fn a_scan_meets_each_lasting_entry_once() {
    let mut index = Index::default();
    (0..500).for_each(|handle| index.insert(hash(handle), handle, &hash));
    let (mut cursor, mut met, mut passing) = (Some(0), Vec::new(), 500..500);
    for step in 0.. {
        let Some(at) = cursor else { break };
        cursor = index.scan(at, &hash, |handle| met.extend((handle < 500).then_some(handle)));
        for _ in 0..500 {
            if step % 40 < 20 {
                index.insert(hash(passing.end), passing.end, &hash);
                passing.end += 1;
            } else {
                assert!(remove(&mut index, passing.next().unwrap()));
            }
        }
    }
    met.sort_unstable();
    assert!(met.into_iter().eq(0..500));
}

#[test]
fn a_clone_is_unaffected_by_writes() {
    let mut index = Index::default();
    (0..5000).for_each(|handle| index.insert(hash(handle), handle, &hash));
    let copy = index.clone();
    (0..4000).for_each(|handle| assert!(remove(&mut index, handle)));
    assert!(copy.iter().collect::<BTreeSet<_>>().into_iter().eq(0..5000));
}

#[test]
fn a_sweep_finds_every_due_entry() {
    let (mut index, mut deadlines) = (Index::default(), BTreeMap::new());
    let (mut random, mut next_handle) = (fastrand::Rng::with_seed(1), 0..);
    for now in 0..60 {
        for handle in next_handle.by_ref().take(if now < 20 { 1000 } else { 0 }) {
            index.insert(hash(handle), handle, &hash);
            index.note_due(
                hash(handle),
                *deadlines.entry(handle).or_insert(now + random.i64(0..30)),
            );
        }
        while index.earliest_due() <= now {
            let Some(cursor) = index.take_due(now) else { continue };
            let mut met = Vec::new();
            index.scan(cursor, &hash, |handle| met.push(handle));
            for handle in met {
                if deadlines[&handle] <= now {
                    assert!(remove(&mut index, handle) && deadlines.remove(&handle).is_some());
                } else {
                    index.note_due(hash(handle), deadlines[&handle]);
                }
            }
        }
        assert!(deadlines.values().all(|&deadline| deadline > now));
    }
    assert_eq!((index.len(), index.earliest_due()), (0, NEVER));
}
