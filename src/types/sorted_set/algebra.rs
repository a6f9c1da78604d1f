//! Union, intersection and difference of sorted and plain sets. A result is a sorted list of
//! entries that borrow their members, to be replied or built into a set in one pass.
//!
//! Floating-point sums depend on their order, so scores are combined as in Redis: from the
//! smallest source to the largest.

use std::cell::OnceCell;

use arrayvec::{ArrayString, ArrayVec};
use either::Either;
use foldhash::{HashMap, HashMapExt, HashSet};

use super::{BATCH, Entry, SortedSet};
use crate::types::set::{Member, Set};

/// One input, and the factor for its scores.
pub struct Source<'a> {
    members: Members<'a>,
    pub weight: f64,
}

enum Members<'a> {
    None,
    Sorted(&'a SortedSet),
    /// Every score is 1. A set that stores integers has them printed once, if it is iterated.
    Plain(&'a Set, OnceCell<Vec<Numeral>>),
}

/// Has room for any `i64`.
type Numeral = ArrayString<20>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
    /// Sums the weights, whatever the scores.
    Count,
}

impl<'a> From<&'a SortedSet> for Source<'a> {
    fn from(set: &'a SortedSet) -> Self {
        Self { members: Members::Sorted(set), weight: 1.0 }
    }
}

impl<'a> From<&'a Set> for Source<'a> {
    fn from(set: &'a Set) -> Self {
        Self { members: Members::Plain(set, OnceCell::new()), weight: 1.0 }
    }
}

impl Source<'_> {
    pub fn empty() -> Self {
        Self { members: Members::None, weight: 1.0 }
    }

    fn len(&self) -> usize {
        match self.members {
            Members::None => 0,
            Members::Sorted(set) => set.len(),
            Members::Plain(set, _) => set.len(),
        }
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        match &self.members {
            Members::None => Either::Left(Either::Left(Default::default())),
            Members::Sorted(set) => Either::Left(set.iter()),
            Members::Plain(set, numerals) => {
                Either::Right(set.iter().enumerate().map(|(number, member)| {
                    let member = match member {
                        Member::Bytes(bytes) => bytes,
                        Member::Int(_) => numerals.get_or_init(|| print(set))[number].as_bytes(),
                    };
                    Entry { member, score: 1.0 }
                }))
            }
        }
    }

    /// Keeps the entries that `keep` accepts, given their score in this source.
    fn sift(&self, batch: &mut Batch<'_>, keep: impl Fn(&mut Entry<'_>, Option<f64>) -> bool) {
        let members = batch.iter().map(|entry| entry.member);
        match self.members {
            Members::None => batch.retain(|entry| keep(entry, None)),
            Members::Sorted(set) => {
                set.prefetch(members);
                batch.retain(|entry| keep(entry, set.score(entry.member)));
            }
            Members::Plain(set, _) => {
                set.prefetch(members);
                batch.retain(|entry| keep(entry, set.contains(entry.member).then_some(1.0)));
            }
        }
    }

    fn batches(&self) -> impl Iterator<Item = Batch<'_>> {
        let mut entries = self.entries();
        std::iter::repeat_with(move || entries.by_ref().take(BATCH).collect::<Batch<'_>>())
            .take_while(|batch| !batch.is_empty())
    }
}

/// Entries that are looked up together, so that their cache misses overlap.
type Batch<'a> = ArrayVec<Entry<'a>, BATCH>;

fn print(set: &Set) -> Vec<Numeral> {
    let numeral = |member| match member {
        Member::Int(value) => Numeral::from(itoa::Buffer::new().format(value)).unwrap_or_default(),
        Member::Bytes(_) => Numeral::new(),
    };
    set.iter().map(numeral).collect()
}

fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

impl Aggregate {
    fn weigh(self, score: f64, source: &Source<'_>) -> f64 {
        if self == Self::Count { source.weight } else { score * source.weight }
    }

    fn combine(self, total: &mut f64, score: f64) {
        match self {
            Self::Sum | Self::Count => *total = zero_if_nan(*total + score),
            Self::Min if score < *total => *total = score,
            Self::Max if score > *total => *total = score,
            Self::Min | Self::Max => {}
        }
    }
}

/// The sort is the stable one for its speed on runs: a result often keeps its sources' order.
fn sorted(mut entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    entries.sort_by(Entry::order);
    entries
}

pub fn union<'a>(sources: &'a mut [Source<'_>], aggregate: Aggregate) -> Vec<Entry<'a>> {
    sources.sort_by_key(Source::len);
    let Some((largest, others)) = sources.split_last() else { return Vec::new() };
    let next_largest = others.last().map_or(0, Source::len);
    let mut result: Vec<Entry<'_>> = Vec::with_capacity(largest.len() + next_largest);
    let mut places = HashMap::with_capacity(next_largest);
    for source in sources.iter() {
        // Nothing comes after the largest, so its own members need not be remembered.
        let is_last = std::ptr::eq(source, largest);
        for Entry { member, score } in source.entries() {
            let (score, end) = (zero_if_nan(aggregate.weigh(score, source)), result.len());
            let place = match is_last {
                true => places.get(member).copied().unwrap_or(end),
                false => *places.entry(member).or_insert(end),
            };
            match result.get_mut(place) {
                Some(entry) => aggregate.combine(&mut entry.score, score),
                None => result.push(Entry { member, score }),
            }
        }
    }
    sorted(result)
}

pub fn intersection<'a>(sources: &'a mut [Source<'_>], aggregate: Aggregate) -> Vec<Entry<'a>> {
    sorted(intersect(sources, aggregate).collect())
}

/// The size of the intersection, counting no further than `limit`.
pub fn count_intersection(sources: &mut [Source<'_>], limit: usize) -> usize {
    intersect(sources, Aggregate::Count).take(limit).count()
}

fn intersect<'a>(
    sources: &'a mut [Source<'_>],
    aggregate: Aggregate,
) -> impl Iterator<Item = Entry<'a>> {
    sources.sort_by_key(Source::len);
    let (smallest, others) = sources.split_first().expect("there is a source");
    smallest.batches().flat_map(move |mut batch| {
        for entry in &mut batch {
            entry.score = zero_if_nan(aggregate.weigh(entry.score, smallest));
        }
        for source in others {
            source.sift(&mut batch, |entry, score| {
                let score = score.map(|score| aggregate.weigh(score, source));
                score.inspect(|&score| aggregate.combine(&mut entry.score, score)).is_some()
            });
        }
        batch
    })
}

/// The entries of the first source whose members are in no other. Weights play no part.
pub fn difference<'a>(sources: &'a [Source<'_>]) -> Vec<Entry<'a>> {
    let (first, others) = sources.split_first().expect("there is a source");
    // A source is either asked about every candidate or read whole, whichever is less work.
    let (larger, smaller): (Vec<_>, Vec<_>) =
        others.iter().partition(|source| source.len() > first.len() / 2);
    let smaller = smaller.into_iter().flat_map(Source::entries);
    let excluded: HashSet<&[u8]> = smaller.map(|entry| entry.member).collect();
    let kept = first.batches().flat_map(|mut batch| {
        batch.retain(|entry| !excluded.contains(entry.member));
        larger.iter().for_each(|source| source.sift(&mut batch, |_, score| score.is_none()));
        batch
    });
    sorted(kept.collect())
}
