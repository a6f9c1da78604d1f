//! Where a search looks. Redis reads the cell of the centre and up to eight neighbours, at a level
//! that suits the area's size. That choice shows, in the order of unsorted results and in which
//! ones `ANY` picks, so the same cells are used here; but only their parts within the area's reach.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::grid::{Axis, FINEST_LEVEL, LATITUDE, LONGITUDE, Patch};
use super::{Area, EARTH_RADIUS, RADIANS_PER_DEGREE, Shape};

/// Steps east and north, in the order of results.
const NEIGHBOURS: [[i32; 2]; 9] =
    [[0, 0], [0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]];
const HALF_THE_EQUATOR: f64 = 20_037_726.37;
const FINEST_CELLS: i64 = 1 << FINEST_LEVEL;

/// One axis of the search.
struct Extent {
    axis: Axis,
    centre: f64,
    /// Degrees either side of the centre by Redis's estimate, which picks the cells.
    estimate: f64,
    /// Degrees either side of the centre that no hit can be beyond.
    reach: f64,
}

pub fn patches(area: &Area) -> ArrayVec<Patch, { NEIGHBOURS.len() }> {
    let [across, up] = extents(area);
    let mut level = first_level(area);
    if level > 1 && (across.outgrows_neighbours(level) || up.outgrows_neighbours(level)) {
        level -= 1;
    }
    let (mut patches, mut previous) = (ArrayVec::new(), None);
    for [east, north] in NEIGHBOURS {
        let cell = (across.neighbour(east, level), up.neighbour(north, level));
        // At level 1, opposite neighbours are one cell.
        if across.needs(east, level)
            && up.needs(north, level)
            && previous.replace(cell) != Some(cell)
            && let Some(columns) = across.part_in_reach(cell.0, level)
            && let Some(rows) = up.part_in_reach(cell.1, level)
        {
            patches.push(Patch::new(columns, rows));
        }
    }
    patches
}

fn extents(area: &Area) -> [Extent; 2] {
    let (centre, [half_width, half_height]) = (area.centre, area.half_size());
    let north = half_height / EARTH_RADIUS / RADIANS_PER_DEGREE;
    let poleward = (centre.latitude.abs() + north) * RADIANS_PER_DEGREE;
    let east = half_width / EARTH_RADIUS / poleward.cos() / RADIANS_PER_DEGREE;
    let reach = area.reach();
    [
        Extent { axis: LONGITUDE, centre: centre.longitude, estimate: east, reach: reach[0] },
        Extent { axis: LATITUDE, centre: centre.latitude, estimate: north, reach: reach[1] },
    ]
}

fn first_level(area: &Area) -> u32 {
    let radius = match area.shape {
        Shape::Circle { radius } => radius,
        Shape::Box { width, height } => ((width / 2.0).powi(2) + (height / 2.0).powi(2)).sqrt(),
    } * area.unit;
    let doublings = (0..32).take_while(|&n| radius * f64::from(1u32 << n) < HALF_THE_EQUATOR);
    // Cells narrow towards the poles.
    let narrowings = [66.0, 80.0].iter().filter(|&&limit| area.centre.latitude.abs() > limit);
    (doublings.count().saturating_sub(1 + narrowings.count()) as u32).clamp(1, FINEST_LEVEL)
}

impl Extent {
    fn neighbour(&self, step: i32, level: u32) -> u32 {
        let index = self.axis.index(self.centre, level);
        if step == 0 { index } else { index.wrapping_add_signed(step) % (1 << level) }
    }

    fn degrees(&self, step: i32, level: u32) -> Range<f64> {
        let index = self.neighbour(step, level);
        self.axis.edge(index, level)..self.axis.edge(index + 1, level)
    }

    fn outgrows_neighbours(&self, level: u32) -> bool {
        self.degrees(1, level).end < self.centre + self.estimate
            || self.degrees(-1, level).start > self.centre - self.estimate
    }

    fn needs(&self, step: i32, level: u32) -> bool {
        let own = self.degrees(0, level);
        let ends_in_own_cell = match step {
            1 => own.end > self.centre + self.estimate,
            -1 => own.start < self.centre - self.estimate,
            _ => false,
        };
        level == 1 || !ends_in_own_cell
    }

    /// The finest cells of the cell `index` that may hold a hit, with reach wrapping around.
    fn part_in_reach(&self, index: u32, level: u32) -> Option<Range<u32>> {
        let position = |degrees| self.axis.position(degrees, FINEST_LEVEL) as i64;
        // Rounded outwards to even, since odd codes above 2^53 are not doubles.
        let start = (position(self.centre - self.reach) - 2) & !1;
        let end = (position(self.centre + self.reach) + 4) & !1;
        let [first, next] = [index, index + 1].map(|at| i64::from(at) << (FINEST_LEVEL - level));
        if first >= FINEST_CELLS {
            // Only a search centred on the very edge looks past it, where all cells are that edge.
            return Some(first as u32..next as u32);
        }
        let laps = [-FINEST_CELLS, 0, FINEST_CELLS].into_iter();
        let parts = laps.map(|lap| (start + lap).max(first)..(end + lap).min(next));
        let hull = parts.filter(|part| !part.is_empty()).reduce(|low, high| low.start..high.end)?;
        Some(hull.start as u32..hull.end as u32)
    }
}
