//! Intersection, union and difference, each either streamed or built into a new set.
//!
//! Wherever Redis's result has a fixed order or encoding, so has this one.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use super::integers::Integers;
use super::{Form, Member, Set, SetLimits};
use crate::types::dict::{BATCH, Label};

/// Up to this many sets, testing each member against the earlier sets beats building their union.
const MAX_SETS_TO_PROBE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Intersection,
    Union,
    /// The first set without the members of the others.
    Difference,
}

impl Operation {
    /// Shows each member of the result to `visit`, once. `sets` is reordered, and not empty.
    pub fn stream(self, sets: &mut [&Set], limits: SetLimits, mut visit: impl FnMut(Member<'_>)) {
        let mut visit_all = |member: Member<'_>| {
            visit(member);
            ControlFlow::Continue(())
        };
        match self {
            Self::Intersection => intersect(sets, visit_all),
            Self::Difference if probing_is_cheaper(sets) => subtract(sets, visit_all),
            Self::Union if sets.len() <= MAX_SETS_TO_PROBE && all_integers(sets).is_none() => {
                sets.sort_by_key(|set| Reverse(set.len()));
                for (earlier, set) in sets.iter().enumerate() {
                    filter(set, &sets[..earlier], false, &mut visit_all);
                }
            }
            _ => self.build(sets, limits).iter().for_each(visit),
        }
    }

    /// The result as a set. `sets` is reordered, and not empty.
    pub fn build(self, sets: &mut [&Set], limits: SetLimits) -> Set {
        match self {
            Self::Intersection => build_intersection(sets, limits),
            Self::Union => build_union(sets, limits),
            Self::Difference => build_difference(sets, limits),
        }
    }
}

/// The size of the intersection, counting no further than `limit`.
pub fn count_intersection(sets: &mut [&Set], limit: usize) -> usize {
    let mut count = 0;
    intersect(sets, |_| {
        count += 1;
        if count < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    count
}

fn intersect<'a>(sets: &mut [&'a Set], visit: impl FnMut(Member<'a>) -> ControlFlow<()>) {
    sets.sort_by_key(|set| set.len());
    filter(sets[0], &sets[1..], true, visit);
}

fn subtract<'a>(sets: &mut [&'a Set], visit: impl FnMut(Member<'a>) -> ControlFlow<()>) {
    // The largest is the likeliest to rule a member out.
    sets[1..].sort_by_key(|set| Reverse(set.len()));
    let with_members = sets[1..].partition_point(|set| !set.is_empty());
    filter(sets[0], &sets[1..=with_members], false, visit);
}

/// Visits, in order, the members of `source` whose presence in each of `others` is `wanted`.
fn filter<'a>(
    source: &'a Set,
    others: &[&Set],
    wanted: bool,
    mut visit: impl FnMut(Member<'a>) -> ControlFlow<()>,
) {
    if let (Form::Integers(source), Some(others)) = (&source.0, all_integers(others)) {
        let mut values: Vec<i64> = source.iter().collect();
        others.for_each(|other| other.filter(&mut values, wanted));
        _ = values.into_iter().map(Member::Int).try_for_each(visit);
        return;
    }
    // Members go in batches, so that the cache misses of their lookups overlap.
    let (mut members, mut batch) = (source.iter().peekable(), Vec::with_capacity(BATCH));
    while members.peek().is_some() {
        batch.extend(members.by_ref().take(BATCH));
        for other in others {
            other.prefetch(batch.iter().filter_map(|member| match *member {
                Member::Bytes(bytes) => Some(bytes),
                Member::Int(_) => None,
            }));
            batch.retain(|&member| other.contains(member) == wanted);
            if batch.is_empty() {
                break;
            }
        }
        if batch.drain(..).try_for_each(&mut visit).is_break() {
            return;
        }
    }
}

fn all_integers<'a>(sets: &[&'a Set]) -> Option<impl Iterator<Item = &'a Integers>> {
    let each = sets.iter().map(|set| match &set.0 {
        Form::Integers(integers) => Some(integers),
        Form::Strings(_) => None,
    });
    each.clone().all(|integers| integers.is_some()).then(|| each.flatten())
}

fn total_len(sets: &[&Set]) -> usize {
    sets.iter().map(|set| set.len()).sum()
}

/// Whether to test the first set's members against the others, rather than copy it and take theirs
/// out. A test stops at its first hit, on average halfway.
fn probing_is_cheaper(sets: &[&Set]) -> bool {
    let with_members = sets.iter().filter(|set| !set.is_empty()).count();
    sets[0].len().saturating_mul(with_members) / 2 <= total_len(sets)
}

/// Whether a set of `len` members is a table whatever they are.
fn is_large(len: usize, limits: SetLimits) -> bool {
    len > limits.max_integers.max(limits.packed.max_entries)
}

fn insert_all(into: &mut Set, from: &Set, limits: SetLimits) {
    from.iter().for_each(|member| _ = into.insert(member, limits));
}

fn from_integers(mut values: Vec<i64>, limits: SetLimits) -> Set {
    // The stable sort finds runs that are sorted already, and merges them.
    values.sort();
    values.dedup();
    let mut set = Set(Form::Integers(Integers::from_sorted(&values)));
    if values.len() > limits.max_integers {
        set.become_strings(Label::Hashtable, limits);
    }
    set
}

fn build_intersection(sets: &mut [&Set], limits: SetLimits) -> Set {
    let mut members = Vec::new();
    intersect(sets, |member| {
        members.push(member);
        ControlFlow::Continue(())
    });
    if members.len() <= limits.max_integers
        && let Some(values) = members.iter().map(|member| member.int()).collect()
    {
        return from_integers(values, limits);
    }
    let mut set = Set::default();
    let fits = members.len() <= limits.packed.max_entries;
    set.become_strings(if fits { Label::Listpack } else { Label::Hashtable }, limits);
    members.into_iter().for_each(|member| _ = set.insert(member, limits));
    set
}

fn build_union(sets: &mut [&Set], limits: SetLimits) -> Set {
    // Sorting holds every repeat at once, so it is for a moderate total only.
    const MAX_INTEGERS_TO_SORT: usize = 1 << 20;
    if let Some(sets) = all_integers(sets).filter(|_| total_len(sets) <= MAX_INTEGERS_TO_SORT) {
        return from_integers(sets.flat_map(Integers::iter).collect(), limits);
    }
    let (mut union, mut rest) = (Set::default(), &*sets);
    if sets.iter().any(|set| is_large(set.len(), limits)) {
        sets.sort_by_key(|set| Reverse(set.len()));
        (union, rest) = (sets[0].clone(), &sets[1..]);
    }
    rest.iter().for_each(|set| insert_all(&mut union, set, limits));
    union
}

fn build_difference(sets: &mut [&Set], limits: SetLimits) -> Set {
    let (first, to_remove) = (sets[0], total_len(&sets[1..]));
    let mut difference = Set::default();
    // A clone of a table takes references, so few removals from one beat many insertions.
    let mostly_stays = to_remove < first.len() / 2 && is_large(first.len() - to_remove, limits);
    if !mostly_stays && probing_is_cheaper(sets) {
        subtract(sets, |member| {
            difference.insert(member, limits);
            ControlFlow::Continue(())
        });
        return difference;
    }
    if is_large(first.len(), limits) {
        difference = first.clone();
    } else {
        insert_all(&mut difference, first, limits);
    }
    sets[1..].iter().flat_map(|set| set.iter()).for_each(|member| _ = difference.remove(member));
    difference
}
