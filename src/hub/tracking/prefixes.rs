//! A sorted map that finds the prefixes of a key without trying them all.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use crate::resp::{Error, Result};

pub type Prefix = Arc<[u8]>;
pub type PrefixMap<V> = BTreeMap<Prefix, V>;

/// Those in `map` that `key` starts with, longest first.
pub fn prefixes_of<'a, V>(
    map: &'a PrefixMap<V>,
    key: &'a [u8],
) -> impl Iterator<Item = &'a Prefix> {
    let mut rest = Some(key);
    std::iter::from_fn(move || {
        loop {
            let (nearest, _) = map.range::<[u8], _>((Unbounded, Included(rest?))).next_back()?;
            let common = nearest.iter().zip(key).take_while(|(a, b)| a == b).count();
            if common == nearest.len() {
                rest = common.checked_sub(1).map(|shorter| &key[..shorter]);
                return Some(nearest);
            }
            // A longer prefix of the key would have sorted nearer.
            rest = Some(&key[..common]);
        }
    })
}

/// The first in `map` that starts with `prefix`, or that `prefix` starts with.
fn overlapping<'a, V>(map: &'a PrefixMap<V>, prefix: &'a [u8]) -> Option<&'a Prefix> {
    let next = map.range::<[u8], _>((Included(prefix), Unbounded)).next().map(|(next, _)| next);
    prefixes_of(map, prefix).last().or(next.filter(|next| next.starts_with(prefix)))
}

/// Fails if a client that has the prefixes `held` and adds `new` could hear of a key twice.
pub fn check_apart(held: &PrefixMap<()>, new: &[&[u8]]) -> Result<()> {
    let mut later = PrefixMap::new();
    let mut first_clash = None;
    for &prefix in new.iter().rev() {
        let existing = overlapping(held, prefix).map(|other| ("an existing", other));
        let provided = || overlapping(&later, prefix).map(|other| ("another provided", other));
        if let Some((which, other)) = existing.or_else(provided) {
            first_clash = Some((prefix, which, Arc::clone(other)));
        }
        later.insert(prefix.into(), ());
    }
    let Some((prefix, which, other)) = first_clash else { return Ok(()) };
    let start = Error::quoting("ERR Prefix '", prefix, &format!("' overlaps with {which}"));
    let end =
        Error::quoting(" prefix '", &other, "'. Prefixes for a single client must not overlap.");
    Err(Error::new([start.text(), end.text()].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_trying_every_prefix() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || -> Prefix { (0..random.usize(..6)).map(|_| random.u8(..3)).collect() };
        for size in (0..40).cycle().take(4000) {
            let (map, key): (PrefixMap<()>, _) =
                ((0..size).map(|_| (word(), ())).collect(), word());
            assert!(prefixes_of(&map, &key).eq(map.keys().rev().filter(|it| key.starts_with(it))));
            let overlaps = |it: &&Prefix| key.starts_with(it) || it.starts_with(&key);
            assert_eq!(overlapping(&map, &key), map.keys().find(overlaps));
        }
    }
}
