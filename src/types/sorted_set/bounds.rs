//! Turns a range of scores or members into a range of ranks.

use std::ops::Range;

use super::{Entry, Form, SortedSet};

#[derive(Clone, Copy, Debug)]
pub struct ScoreBound {
    pub score: f64,
    pub inclusive: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum MemberBound<'a> {
    BeforeAll,
    At { member: &'a [u8], inclusive: bool },
    AfterAll,
}

impl MemberBound<'_> {
    /// Whether a range that starts here leaves out `other`.
    fn starts_after(self, other: &[u8]) -> bool {
        self.exceeds(other, |inclusive| !inclusive)
    }

    /// Whether a range that ends here reaches `other`.
    fn ends_after(self, other: &[u8]) -> bool {
        self.exceeds(other, |inclusive| inclusive)
    }

    fn exceeds(self, other: &[u8], or_equals: impl Fn(bool) -> bool) -> bool {
        match self {
            Self::BeforeAll => false,
            Self::At { member, inclusive } if or_equals(inclusive) => member >= other,
            Self::At { member, .. } => member > other,
            Self::AfterAll => true,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Bounds<'a> {
    Scores {
        min: ScoreBound,
        max: ScoreBound,
    },
    /// Meant for sets whose scores are all equal.
    Members {
        min: MemberBound<'a>,
        max: MemberBound<'a>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

impl Direction {
    /// The first `count` of `ranks` that are met in this direction.
    pub fn take(self, ranks: Range<usize>, count: usize) -> Range<usize> {
        let count = count.min(ranks.len());
        match self {
            Self::Ascending => ranks.start..ranks.start + count,
            Self::Descending => ranks.end - count..ranks.end,
        }
    }

    /// What is left of `ranks` after the first `count` in this direction.
    pub fn skip(self, ranks: Range<usize>, count: usize) -> Range<usize> {
        let skipped = self.take(ranks.clone(), count);
        match self {
            Self::Ascending => skipped.end..ranks.end,
            Self::Descending => ranks.start..skipped.start,
        }
    }
}

impl SortedSet {
    /// The ranks within `bounds`, less the first `offset` that are met in `direction`.
    pub fn ranks(&self, bounds: Bounds<'_>, direction: Direction, offset: usize) -> Range<usize> {
        let (start, end) = match (bounds, &self.0) {
            _ if self.is_empty() => (0, 0),
            (Bounds::Scores { min, max }, _) => (
                self.count_below(min.score, !min.inclusive),
                self.count_below(max.score, max.inclusive),
            ),
            (Bounds::Members { min, max }, Form::Packed(_)) => {
                return self.walk_members(min, max, direction, offset);
            }
            (Bounds::Members { min, max }, Form::Large { set, .. }) => {
                // With unequal scores no answer is promised. This one keeps `- +` the whole set.
                let (lowest, highest) = (set.get(0).score, set.get(set.len() - 1).score);
                (
                    set.count_before(lowest, |member| min.starts_after(member)),
                    set.count_before(highest, |member| max.ends_after(member)),
                )
            }
        };
        direction.skip(start..end.max(start), offset)
    }

    /// How many entries have a lower score, or with `or_equal` no higher one.
    pub fn count_below(&self, score: f64, or_equal: bool) -> usize {
        match &self.0 {
            Form::Packed(set) if or_equal => set.columns().count_scores(|other| other <= score),
            Form::Packed(set) => set.columns().count_scores(|other| other < score),
            Form::Large { set, .. } => set.count_below(score, or_equal),
        }
    }

    /// Walks rather than bisects, so that a small set whose scores differ, and whose members are
    /// therefore out of order, gives the answer that Redis gives.
    fn walk_members(
        &self,
        min: MemberBound<'_>,
        max: MemberBound<'_>,
        direction: Direction,
        offset: usize,
    ) -> Range<usize> {
        let too_low = |entry: &Entry<'_>| min.starts_after(entry.member);
        let too_high = |entry: &Entry<'_>| !max.ends_after(entry.member);
        if too_high(&self.get(0)) || too_low(&self.get(self.len() - 1)) {
            return 0..0;
        }
        let (before, count) = match direction {
            Direction::Ascending => first_run(self.iter(), too_low, too_high, offset),
            Direction::Descending => first_run(self.iter().rev(), too_high, too_low, offset),
        };
        direction.take(direction.skip(0..self.len(), before.saturating_add(offset)), count)
    }
}

/// Counts the entries that come too `early`, and then, past `offset` more, those until one is `late`.
fn first_run<'a>(
    entries: impl Iterator<Item = Entry<'a>>,
    early: impl Fn(&Entry<'a>) -> bool,
    late: impl Fn(&Entry<'a>) -> bool,
    offset: usize,
) -> (usize, usize) {
    let mut entries = entries.peekable();
    let before = std::iter::from_fn(|| entries.next_if(&early)).count();
    if entries.peek().is_none_or(&late) {
        return (before, 0);
    }
    (before, entries.skip(offset).take_while(|entry| !late(entry)).count())
}
