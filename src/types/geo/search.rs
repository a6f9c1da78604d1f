//! Finds the members within an area. Most of those that Redis would measure are never read, and
//! most of the rest are turned down on the bits of their score, with no trigonometry.

use super::grid::{self, Patch};
use super::{Area, Point, cover};
use crate::types::sorted_set::{MemberId, SortedSet};

/// Sifting this many scores costs about as much as the two seeks that a split adds.
const WORTH_SPLITTING: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub member: MemberId,
    pub score: f64,
    /// From the area's centre, in metres.
    pub distance: f64,
}

/// The first `limit` members in the area, in the order that Redis finds them.
pub fn search(set: &SortedSet, area: &Area, limit: usize) -> Vec<Hit> {
    let mut search = Search { set, measure: area.measure(), limit, hits: Vec::new() };
    cover::patches(area).into_iter().for_each(|patch| search.read(patch));
    search.hits
}

struct Search<'a, M> {
    set: &'a SortedSet,
    measure: M,
    limit: usize,
    hits: Vec<Hit>,
}

impl<M: Fn(Point) -> Option<f64>> Search<'_, M> {
    fn read(&mut self, patch: Patch) {
        if self.hits.len() == self.limit {
            return;
        }
        let rank = |code: u64| self.set.count_below(code as f64, false);
        let ranks = rank(patch.codes().start)..rank(patch.codes().end);
        if ranks.len() > WORTH_SPLITTING
            && let Some(halves) = patch.split()
        {
            return halves.into_iter().for_each(|half| self.read(half));
        }
        let near =
            self.set.scores(ranks).filter(|&(score, _)| patch.contains(grid::code_of(score)));
        let hits = near.filter_map(|(score, member)| {
            Some(Hit { member, score, distance: (self.measure)(Point::from_score(score))? })
        });
        let wanted = self.limit - self.hits.len();
        self.hits.extend(hits.take(wanted));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::PackLimits;
    use crate::types::geo::Shape;

    #[test]
    fn finds_what_measuring_every_member_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        let limits = PackLimits { max_entries: 128, max_entry_bytes: 64 };
        for (longitude, latitude, spread) in
            [(13.0, 52.0, 0.001), (0.0, 0.0, 1.0), (180.0, -20.0, 5.0), (-70.0, 70.0, 8.0)]
        {
            let mut any_point = || {
                let [east, north] = [(); 2].map(|_| (rng.f64() * 2.0 - 1.0) * spread);
                Point::new((longitude + east + 180.0) % 360.0 - 180.0, latitude + north).unwrap()
            };
            let mut set = SortedSet::default();
            for member in 0..3000u16 {
                set.update(&member.to_le_bytes(), limits, |_| Some(any_point().score()));
            }
            for step in 1..30 {
                let size = spread * f64::from(step);
                let shapes = [
                    Shape::Circle { radius: size },
                    Shape::Box { width: 3.0 * size, height: size },
                ];
                let area =
                    Area { centre: any_point(), shape: shapes[step as usize % 2], unit: 2e3 };
                let measure = area.measure();
                let inside = set.iter().filter(|e| measure(Point::from_score(e.score)).is_some());
                let mut hits = search(&set, &area, usize::MAX);
                assert_eq!(search(&set, &area, 3).len(), hits.len().min(3));
                hits.sort_by(|a, b| a.score.total_cmp(&b.score));
                assert!(hits.iter().map(|hit| set.member(hit.member)).eq(inside.map(|e| e.member)));
            }
        }
    }
}
