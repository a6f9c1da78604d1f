//! Places, which are the members of a sorted set whose scores encode where they are.

mod places;
mod query;
mod search;

use super::prelude::*;
use crate::types::geo::Point;

pub const FAMILY: Family = Family(Group::Geo, &[places::COMMANDS, search::COMMANDS]);

/// `longitude latitude`
fn parse_point(args: &mut Args<'_>) -> Result<Point> {
    let (longitude, latitude) = (args.float()?, args.float()?);
    Point::new(longitude, latitude).ok_or_else(|| {
        Error::new(format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}"))
    })
}

/// Returns the metres in the unit.
fn parse_unit(args: &mut Args<'_>) -> Result<f64> {
    match args.keyword().ok_or(Error::SYNTAX)?.lower() {
        b"m" => Ok(1.0),
        b"km" => Ok(1000.0),
        b"ft" => Ok(0.3048),
        b"mi" => Ok(1609.34),
        _ => Err(Error::fixed("ERR unsupported unit provided. please use M, KM, FT, MI")),
    }
}

fn reply_point(point: Point, reply: &mut Replies) {
    reply.array(2);
    reply.double(point.longitude);
    reply.double(point.latitude);
}

/// A string with four decimals, in both protocols.
fn reply_distance(distance: f64, reply: &mut Replies) {
    const DECIMALS: usize = 4;
    let mut left = (distance * 1e4).round_ties_even() as u64;
    let mut text = [b'.'; 24];
    let (point, mut start) = (text.len() - 1 - DECIMALS, text.len());
    while left > 0 || start >= point {
        start -= 1;
        if start != point {
            (text[start], left) = (b'0' + (left % 10) as u8, left / 10);
        }
    }
    reply.bulk(&text[start..]);
}
