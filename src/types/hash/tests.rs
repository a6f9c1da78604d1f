use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<i64>)>;

fn assert_agrees(hash: &Hash, model: &Model) {
    let mut fields: Vec<_> = hash.iter().collect();
    if hash.packed().is_some() {
        assert!(fields.is_sorted_by_key(|field| field.deadline.unwrap_or(NEVER)));
    }
    fields.sort_by_key(|field| field.name);
    let expected =
        model.iter().map(|(name, (value, deadline))| Field { name, value, deadline: *deadline });
    assert!(fields.into_iter().eq(expected));

    let earliest = model.values().filter_map(|(_, deadline)| *deadline).min();
    assert_eq!(hash.earliest_deadline().is_some(), earliest.is_some());
    assert!(hash.earliest_deadline() <= earliest);
}

fn change_a_field(hash: &mut Hash, model: &mut Model, rng: &mut Rng, names: usize, now: i64) {
    let limits = PackLimits { max_entries: 150, max_entry_bytes: [60, 400][names % 2] };
    let name = "n".repeat(rng.usize(..2) * 70 * (names % 2)) + &rng.usize(..names).to_string();
    let name = name.into_bytes();
    let longest = if rng.usize(..100) == 0 { 300 } else { 4 };
    let value = vec![rng.u8(..); rng.usize(..longest)];
    let old = model.get(&name).cloned();
    assert_eq!(hash.get(&name).map(|field| (field.value.to_vec(), field.deadline)), old);

    let later = now + rng.i64(0..300);
    let (change, deadline) = [
        (Deadline::Keep, old.as_ref().and_then(|(_, deadline)| *deadline)),
        (Deadline::Clear, None),
        (Deadline::At(later), Some(later)),
    ][rng.usize(..3)];
    match rng.usize(..5) {
        0 => assert_eq!(hash.slot(&name).remove(), model.remove(&name).is_some()),
        1 => {
            hash.slot(&name).set_deadline(change);
            model.entry(name).and_modify(|field| field.1 = deadline);
        }
        _ => {
            assert_eq!(hash.slot(&name).set(&value, change, limits), old.is_none());
            model.insert(name, (value, deadline));
        }
    }
}

#[test]
fn agrees_with_a_btree_map() {
    for (seed, names) in [3, 4, 30, 31, 71, 140, 1000, 1001].into_iter().enumerate() {
        let (mut hash, mut model) = (Hash::default(), Model::new());
        let mut rng = Rng::with_seed(seed as u64);
        for now in (0..600).step_by(10) {
            let snapshot = (hash.clone(), model.clone());
            (0..60).for_each(|_| change_a_field(&mut hash, &mut model, &mut rng, names, now));
            let effort = [3, usize::MAX][rng.usize(..2)];
            hash.expire(now, effort, |name| assert!(model.remove(name).unwrap().1.unwrap() < now));
            assert!(effort == 3 || !hash.iter().any(|field| field.is_expired(now)));
            assert_agrees(&hash, &model);
            assert_agrees(&snapshot.0, &snapshot.1);
        }
    }
}

#[test]
fn a_packed_field_costs_three_bytes() {
    let limits = PackLimits { max_entries: 512, max_entry_bytes: 64 };
    let mut hash = Hash::default();
    for name in b'a'..=b'l' {
        hash.slot(&[name]).set(b"v", Deadline::Clear, limits);
    }
    assert_eq!(hash.packed().unwrap().len(), 1 + 12 * (2 + 3));
    assert_eq!(hash.encoding(), "listpack");
}
