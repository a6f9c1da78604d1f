//! Places on the earth, kept as the scores of a sorted set, and searches among them.
//!
//! Clients compare scores, coordinates and distances with Redis's to the last digit, so the order
//! of the floating-point operations that yield them is part of the format.

mod cover;
mod grid;
mod search;
mod shape;

pub use search::{Hit, search};
pub use shape::{Area, Shape};

use grid::{Axis, FINEST_LEVEL, LATITUDE, LONGITUDE};

/// In metres.
const EARTH_RADIUS: f64 = 6_372_797.560_856;
const RADIANS_PER_DEGREE: f64 = std::f64::consts::PI / 180.0;

/// In degrees, within the square of the Mercator projection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    pub fn new(longitude: f64, latitude: f64) -> Option<Self> {
        (LONGITUDE.contains(longitude) && LATITUDE.contains(latitude))
            .then_some(Self { longitude, latitude })
    }

    /// The middle of the cell that a score names. Any score names one, though not a sensible one.
    #[inline]
    pub fn from_score(score: f64) -> Self {
        let [column, row] = grid::deinterleave(grid::code_of(score));
        Self { longitude: LONGITUDE.middle(column), latitude: LATITUDE.middle(row) }
    }

    pub fn score(self) -> f64 {
        self.code(LATITUDE) as f64
    }

    /// The standard geohash, whose grid reaches the poles. Its last letter is beyond our precision.
    pub fn geohash(self) -> [u8; 11] {
        const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let code = self.code(Axis { limit: 90.0 });
        let mut text = [ALPHABET[0]; 11];
        for (place, letter) in text[..10].iter_mut().rev().enumerate() {
            *letter = ALPHABET[(code >> (2 + 5 * place)) as usize % ALPHABET.len()];
        }
        text
    }

    /// The length in metres of the shortest way over a sphere.
    pub fn distance_to(self, other: Self) -> f64 {
        Origin::new(self).distance_to(other)
    }

    fn code(self, latitudes: Axis) -> u64 {
        let column = LONGITUDE.index(self.longitude, FINEST_LEVEL);
        grid::interleave([column, latitudes.index(self.latitude, FINEST_LEVEL)])
    }
}

/// A point in radians, made ready for measuring many distances from it.
#[derive(Clone, Copy)]
struct Origin {
    longitude: f64,
    latitude: f64,
    cos_latitude: f64,
}

impl Origin {
    #[inline]
    fn new(point: Point) -> Self {
        let latitude = point.latitude * RADIANS_PER_DEGREE;
        let longitude = point.longitude * RADIANS_PER_DEGREE;
        Self { longitude, latitude, cos_latitude: latitude.cos() }
    }

    #[inline]
    fn distance_to(self, point: Point) -> f64 {
        let point = Self::new(point);
        self.haversine(point, self.half_sine_east(point))
    }

    #[inline]
    fn half_sine_east(self, other: Self) -> f64 {
        ((other.longitude - self.longitude) / 2.0).sin()
    }

    #[inline]
    fn distance_north(self, other: Self) -> f64 {
        EARTH_RADIUS * (other.latitude - self.latitude).abs()
    }

    #[inline]
    fn haversine(self, other: Self, east: f64) -> f64 {
        if east == 0.0 {
            return self.distance_north(other);
        }
        let north = ((other.latitude - self.latitude) / 2.0).sin();
        let square = north * north + self.cos_latitude * other.cos_latitude * east * east;
        2.0 * EARTH_RADIUS * square.sqrt().asin()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_names_the_cell_of_its_point() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let point = Point::new(rng.f64() * 360.0 - 180.0, rng.f64() * 170.0 - 85.0).unwrap();
            let middle = Point::from_score(point.score());
            assert_eq!(middle.score(), point.score());
            assert!(point.distance_to(middle) < 0.34);
        }
    }

    #[test]
    fn geohashes_are_the_standard_ones() {
        assert_eq!(&Point::new(10.40744, 57.64911).unwrap().geohash(), b"u4pruydqqv0");
    }
}
