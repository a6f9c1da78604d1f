use std::collections::BTreeMap;

use super::*;
use crate::types::string::Str;

const SHARDS: usize = 3;

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<Millis>)>;

fn shards() -> Vec<Option<Box<Shard>>> {
    (0..SHARDS).map(|_| Some(Box::new(Shard::new(2)))).collect()
}

/// Lengths on both sides of each limit on what a record holds in line.
fn random_step(db: &mut Db<'_>, model: &mut Model, random: &mut fastrand::Rng) {
    let number = random.u16(..600);
    let key = format!("{number:0width$}", width = [3, 254, 255, 900][usize::from(number % 4)]);
    let key = key.as_bytes();
    let longest = [4, 60, 1500][random.usize(..3)];
    let value = vec![random.u8(..); random.usize(..longest)];
    let deadline = random.bool().then(|| db.now + random.i64(0..40));
    let held = db.string(key).unwrap().map(|string| string.to_bytes().to_vec());
    assert_eq!(held.map(|held| (held, db.entry(key).deadline())).as_ref(), model.get(key));
    match random.u8(..5) {
        0 => {
            db.entry(key).set_string(&value, deadline);
            model.insert(key.into(), (value, deadline));
        }
        1 => {
            *db.get_or_create(key).unwrap() = Str::from_bytes(&value);
            model.entry(key.into()).or_default().0 = value;
        }
        2 => {
            db.entry(key).set_deadline(deadline);
            model.entry(key.into()).and_modify(|held| held.1 = deadline);
        }
        3 => db.entry(key).take().map_or((), |item| db.entry(key).put(item)),
        _ => assert_eq!(db.delete(key), model.remove(key).is_some()),
    }
}

#[test]
fn agrees_with_a_map_and_counts_its_memory() {
    let (mut shards, mut journal, mut model) = (shards(), Journal::default(), Model::new());
    let mut random = fastrand::Rng::with_seed(1);
    for now in 1..200 {
        model.retain(|_, (_, deadline)| deadline.is_none_or(|deadline| deadline >= now));
        let mut db = Db::new(&mut shards, 0, SHARDS, &mut journal, now);
        (0..100).for_each(|_| random_step(&mut db, &mut model, &mut random));
        db.settle();
        if now % 10 == 0 {
            shards
                .iter_mut()
                .flatten()
                .for_each(|shard| while !shard.sweep(now, 3, &mut journal) {});
            let totals = Db::new(&mut shards, 0, SHARDS, &mut journal, now).totals(0);
            assert_eq!(totals.keys, model.len());
            assert_eq!(totals.keys_with_deadline, model.values().flat_map(|held| held.1).count());
        }
    }
    let mut db = Db::new(&mut shards, 0, SHARDS, &mut journal, 199);
    let (mut cursor, mut met) = (None, Vec::new());
    while cursor != Some(0) {
        cursor = Some(db.scan(cursor.unwrap_or(0), 10, |view| met.push(view.key.to_vec())));
    }
    met.sort();
    assert!(met.iter().eq(model.keys()));
    met.iter().for_each(|key| assert!(db.delete(key)));
    assert_eq!(db.totals(0).heap_bytes, 0);
}

#[test]
fn a_watch_sees_only_its_own_database() {
    let (mut shards, mut journal) = (shards(), Journal::default());
    let (mut db, flag) = (Db::new(&mut shards, 0, SHARDS, &mut journal, 1), WatchFlag::default());
    db.watch(b"k", &flag);
    db.selected = 1;
    db.store(b"k", Str::from_bytes(b"v"), Event::string("set"));
    assert!(!flag.is_raised());
    db.swap(0, 1);
    assert!(flag.is_raised());
    drop(flag);
    assert_eq!(db.watched_keys(), 0);
}
