//! Members ordered by score, then by their bytes: packed while small, a tree and an index after.
//! Every range is first turned into ranks, which are all that reading and removing it need.

pub mod algebra;
mod bounds;
mod large;
mod packed;
#[cfg(test)]
mod tests;
mod tree;

use std::cmp::Ordering;
use std::ops::Range;

pub use bounds::{Bounds, Direction, MemberBound, ScoreBound};
use either::Either;
use large::Large;
use packed::Packed;

use super::index::Cursor;
use super::{PackLimits, Stored};

/// How many look-ups `prefetch` prepares.
pub const BATCH: usize = 16;

/// What the packed form can express, whatever the settings allow.
const PACKABLE: PackLimits =
    PackLimits { max_entries: packed::MAX_ENTRIES, max_entry_bytes: packed::MAX_MEMBER_BYTES };

/// A member and its score, which is never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry<'a> {
    pub member: &'a [u8],
    pub score: f64,
}

impl Entry<'_> {
    /// The order of a sorted set, in which -0 and 0 are one score.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        let by_score = self.score.partial_cmp(&other.score).unwrap_or(Ordering::Equal);
        by_score.then_with(|| self.member.cmp(other.member))
    }
}

/// A range of entries, from either end.
pub type Iter<'a> = Either<packed::Columns<'a>, large::Iter<'a>>;

/// Stands for a member that has not been read, until the set next changes.
#[derive(Clone, Copy, Debug)]
pub struct MemberId(u32);

#[derive(Clone)]
pub struct SortedSet(Form);

#[derive(Clone)]
enum Form {
    Packed(Packed),
    Large {
        set: Box<Large>,
        /// The settings still count the set as small, though it is beyond `PACKABLE`.
        within_limits: bool,
    },
}

impl Default for SortedSet {
    fn default() -> Self {
        Self(Form::Packed(Packed::default()))
    }
}

fn fits(limits: PackLimits, entries: usize, member_bytes: usize) -> bool {
    entries <= limits.max_entries && member_bytes <= limits.max_entry_bytes
}

impl SortedSet {
    /// Builds a set in one pass from entries in order, with no member twice.
    pub fn from_sorted<'a>(
        entries: impl ExactSizeIterator<Item = Entry<'a>> + Clone,
        limits: PackLimits,
    ) -> Self {
        let all_fit = |limits| entries.clone().all(|e| fits(limits, entries.len(), e.member.len()));
        let within_limits = all_fit(limits);
        Self(if within_limits && all_fit(PACKABLE) {
            Form::Packed(Packed::from_sorted(entries))
        } else {
            Form::Large { set: Box::new(Large::from_sorted(entries)), within_limits }
        })
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Packed(set) => set.len(),
            Form::Large { set, .. } => set.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the set has never outgrown its limits.
    pub fn is_small(&self) -> bool {
        !matches!(self.0, Form::Large { within_limits: false, .. })
    }

    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<f64> {
        match &self.0 {
            Form::Packed(_) => self.rank(member).map(|(_, score)| score),
            Form::Large { set, .. } => set.score(member),
        }
    }

    /// Starts to load what looking up the first `BATCH` of `members` will read.
    #[inline]
    pub fn prefetch<'m>(&self, members: impl ExactSizeIterator<Item = &'m [u8]>) {
        if let Form::Large { set, .. } = &self.0
            && members.len() > 1
        {
            set.prefetch(members);
        }
    }

    /// How many entries come before the member's, and its score.
    #[inline]
    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        match &self.0 {
            Form::Packed(set) => {
                let columns = set.columns();
                columns.rank(member).map(|rank| (rank, columns.score(rank)))
            }
            Form::Large { set, .. } => set.rank(member),
        }
    }

    /// The entry of this rank, which must be below `len`.
    pub fn get(&self, rank: usize) -> Entry<'_> {
        match &self.0 {
            Form::Packed(set) => set.columns().slice(rank..rank + 1).next().expect("one entry"),
            Form::Large { set, .. } => set.get(rank),
        }
    }

    /// The entries of these ranks, which must be within `0..len`.
    #[inline]
    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        match &self.0 {
            Form::Packed(set) => Either::Left(set.columns().slice(ranks)),
            Form::Large { set, .. } => Either::Right(set.range(ranks)),
        }
    }

    pub fn iter(&self) -> Iter<'_> {
        self.range(0..self.len())
    }

    /// The scores of these ranks. Much cheaper than `range` where few of the members are wanted.
    #[inline]
    pub fn scores(&self, ranks: Range<usize>) -> impl Iterator<Item = (f64, MemberId)> {
        match &self.0 {
            Form::Packed(set) => {
                let columns = set.columns();
                Either::Left(ranks.map(move |rank| (columns.score(rank), MemberId(rank as u32))))
            }
            Form::Large { set, .. } => {
                Either::Right(set.keys(ranks).map(|key| (key.score, MemberId(key.handle))))
            }
        }
    }

    #[inline]
    pub fn member(&self, MemberId(id): MemberId) -> &[u8] {
        match &self.0 {
            Form::Packed(_) => self.get(id as usize).member,
            Form::Large { set, .. } => set.member(id),
        }
    }

    /// Starts to load what `member` will read.
    #[inline]
    pub fn prefetch_member(&self, MemberId(id): MemberId) {
        if let Form::Large { set, .. } = &self.0 {
            set.prefetch_member(id);
        }
    }

    /// Visits a few entries, or all of a small set, and returns where to go on unless that was all.
    pub fn scan<'a>(&'a self, cursor: Cursor, visit: impl FnMut(Entry<'a>)) -> Option<Cursor> {
        match &self.0 {
            Form::Large { set, within_limits: false } => set.scan(cursor, visit),
            _ => {
                self.iter().for_each(visit);
                None
            }
        }
    }

    /// Takes the form that suits this many entries, with a member this long.
    #[inline]
    pub fn reserve(&mut self, entries: usize, member_bytes: usize, limits: PackLimits) {
        let within = fits(limits, entries, member_bytes);
        match &mut self.0 {
            Form::Packed(_) if within && fits(PACKABLE, entries, member_bytes) => {}
            Form::Packed(packed) => {
                let set = Box::new(Large::from_sorted(packed.columns()));
                self.0 = Form::Large { set, within_limits: within };
            }
            Form::Large { within_limits, .. } => *within_limits &= within,
        }
    }

    /// Shows `decide` the member's score, if it has one, and gives it the score returned, if any.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        limits: PackLimits,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        if let Form::Large { set, within_limits: false } = &mut self.0 {
            return set.update(member, decide);
        }
        let old = self.rank(member);
        let Some(score) = decide(old.map(|(_, score)| score)) else { return };
        if old.is_none() {
            self.reserve(self.len() + 1, member.len(), limits);
        }
        match (&mut self.0, old) {
            (Form::Packed(set), Some((rank, _))) => set.rescore(rank, Entry { member, score }),
            (Form::Packed(set), None) => set.insert(Entry { member, score }),
            (Form::Large { set, .. }, _) => set.update(member, |_| Some(score)),
        }
    }

    pub fn remove(&mut self, member: &[u8]) -> bool {
        match &mut self.0 {
            Form::Packed(set) => {
                set.columns().rank(member).inspect(|&rank| set.remove(rank..rank + 1)).is_some()
            }
            Form::Large { set, .. } => set.remove(member),
        }
    }

    /// Removes the entries of these ranks, which must be within `0..len`.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        match &mut self.0 {
            Form::Packed(set) => set.remove(ranks),
            Form::Large { set, .. } => set.remove_range(ranks),
        }
    }
}

impl Stored for SortedSet {
    fn packed(&self) -> Option<&[u8]> {
        match &self.0 {
            Form::Packed(set) => Some(set.as_bytes()),
            Form::Large { .. } => None,
        }
    }

    fn load_packed(&mut self, bytes: &[u8]) {
        if let Form::Large { .. } = self.0 {
            *self = Self::default();
        }
        if let Form::Packed(set) = &mut self.0 {
            set.load(bytes);
        }
    }

    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Packed(set) => set.heap_bytes(),
            Form::Large { set, .. } => size_of::<Large>() + set.heap_bytes(),
        }
    }

    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        if self.is_small() { "listpack" } else { "skiplist" }
    }
}
