//! The area that a search asks for: which points are in it, and how far it can reach.

use std::f64::consts::FRAC_PI_2;

use super::{EARTH_RADIUS, Origin, Point, RADIANS_PER_DEGREE};

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Circle {
        radius: f64,
    },
    /// The width is measured at each point's own latitude.
    Box {
        width: f64,
        height: f64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub centre: Point,
    pub shape: Shape,
    /// The metres in one unit of the shape's lengths.
    pub unit: f64,
}

impl Area {
    /// Half the width and half the height, in metres.
    pub(super) fn half_size(&self) -> [f64; 2] {
        match self.shape {
            Shape::Circle { radius } => [radius * self.unit; 2],
            Shape::Box { width, height } => [width, height].map(|side| side * self.unit / 2.0),
        }
    }

    /// Returns a function that gives a point's distance from the centre, if the point is inside.
    pub(super) fn measure(&self) -> impl Fn(Point) -> Option<f64> {
        let (centre, [half_width, half_height]) = (Origin::new(self.centre), self.half_size());
        move |point| {
            let point = Origin::new(point);
            let east = centre.half_sine_east(point);
            match self.shape {
                Shape::Circle { .. } => {
                    Some(centre.haversine(point, east)).filter(|&distance| distance <= half_width)
                }
                Shape::Box { .. } => (centre.distance_north(point) <= half_height
                    && point.haversine(point, east) <= half_width)
                    .then(|| centre.haversine(point, east)),
            }
        }
    }

    /// Degrees of longitude and of latitude from the centre, beyond which no point is inside.
    pub(super) fn reach(&self) -> [f64; 2] {
        const ALLOWANCE_FOR_ROUNDING: f64 = 1.0 + 1e-6;
        let [across, up] =
            self.half_size().map(|half| half / EARTH_RADIUS * ALLOWANCE_FOR_ROUNDING);
        let latitude = self.centre.latitude.abs() * RADIANS_PER_DEGREE;
        // The angle around the axis that an arc spans, seen from a latitude. Near a quarter turn
        // the formula magnifies rounding, so the whole way round stands in.
        let turn = |arc: f64, latitude: f64| {
            let sine = arc.min(FRAC_PI_2).sin() / latitude.min(FRAC_PI_2).cos();
            if sine < 0.99 { sine.asin() } else { 2.0 * FRAC_PI_2 }
        };
        let east = match self.shape {
            Shape::Circle { .. } => turn(across, latitude),
            Shape::Box { .. } => 2.0 * turn(across / 2.0, latitude + up),
        };
        [east, up].map(|angle| (angle / RADIANS_PER_DEGREE).min(360.0))
    }
}
