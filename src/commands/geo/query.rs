//! The arguments of the six search commands.

use super::{parse_point, parse_unit};
use crate::commands::prelude::*;
use crate::types::geo::{Area, Point, Shape};
use crate::types::sorted_set::{Direction, SortedSet};

const NO_SUCH_MEMBER: Error = Error::fixed("ERR could not decode requested zset member");

/// Which options a command has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The centre and the radius come first. `STORE` and `STOREDIST` name a key, if it `stores`.
    Radius { by_member: bool, stores: bool },
    /// The centre and the shape are options. If it `stores`, the destination is the first argument.
    Search { stores: bool },
}

#[derive(Clone, Copy)]
enum Centre {
    Given(Point),
    OfMember(Point),
}

#[derive(Default)]
pub struct Query<'a> {
    centre: Option<Centre>,
    /// With the metres in its unit.
    shape: Option<(Shape, f64)>,
    pub order: Option<Direction>,
    pub count: Option<usize>,
    /// The first `count` to be found will do, rather than the nearest or farthest.
    pub any: bool,
    pub with_distance: bool,
    pub with_score: bool,
    pub with_point: bool,
    pub destination: Option<&'a [u8]>,
    pub stores_distance: bool,
}

impl<'a> Query<'a> {
    /// Parses what follows the source's key. `set` is its value, in which a centre may be named.
    pub fn parse(args: &mut Args<'a>, dialect: Dialect, set: Option<&SortedSet>) -> Result<Self> {
        let mut query = Self::default();
        match dialect {
            // With no key there is nothing to find, and Redis does not look at these.
            Dialect::Radius { by_member: true, .. } if set.is_none() => _ = args.several(3)?,
            Dialect::Radius { by_member, .. } => {
                let centre = if by_member { locate(args, set)? } else { parse_point(args)? };
                (query.centre, query.shape) = (Some(Centre::Given(centre)), Some(circle(args)?));
            }
            Dialect::Search { stores } => query.destination = args.get(1).filter(|_| stores),
        }
        while let Some(word) = args.keyword() {
            query.parse_option(word.lower(), args, dialect, set)?;
        }
        query.check(dialect, args.get(0).unwrap_or_default())?;
        if query.count.is_some() && !query.any {
            query.order.get_or_insert(Direction::Ascending);
        }
        Ok(query)
    }

    /// Known whenever the key exists.
    pub fn area(&self) -> Option<Area> {
        let (Centre::Given(centre) | Centre::OfMember(centre)) = self.centre?;
        self.shape.map(|(shape, unit)| Area { centre, shape, unit })
    }

    /// How many things the reply tells of each member besides its name.
    pub fn details(&self) -> usize {
        [self.with_distance, self.with_score, self.with_point].into_iter().map(usize::from).sum()
    }

    fn parse_option(
        &mut self,
        word: &[u8],
        args: &mut Args<'a>,
        dialect: Dialect,
        set: Option<&SortedSet>,
    ) -> Result<()> {
        match (word, dialect) {
            (b"withdist", _) => self.with_distance = true,
            (b"withhash", _) => self.with_score = true,
            (b"withcoord", _) => self.with_point = true,
            (b"any", _) => self.any = true,
            (b"asc", _) => self.order = Some(Direction::Ascending),
            (b"desc", _) => self.order = Some(Direction::Descending),
            (b"count", _) => match usize::try_from(args.int()?) {
                Ok(count @ 1..) => self.count = Some(count),
                _ => return Err(Error::fixed("ERR COUNT must be > 0")),
            },
            (b"store" | b"storedist", Dialect::Radius { stores: true, .. }) => {
                (self.destination, self.stores_distance) = (Some(args.bytes()?), word != b"store");
            }
            (b"storedist", Dialect::Search { stores: true }) => self.stores_distance = true,
            (_, Dialect::Search { .. }) => self.parse_area(word, args, set)?,
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }

    /// A centre or a shape may be given again, but only in the same way.
    fn parse_area(
        &mut self,
        word: &[u8],
        args: &mut Args<'_>,
        set: Option<&SortedSet>,
    ) -> Result<()> {
        match (word, self.centre, self.shape) {
            (b"frommember", None | Some(Centre::OfMember(_)), _) => {
                self.centre = Some(Centre::OfMember(locate(args, set)?));
            }
            (b"fromlonlat", None | Some(Centre::Given(_)), _) => {
                self.centre = Some(Centre::Given(parse_point(&mut args.several(2)?)?));
            }
            (b"byradius", _, None | Some((Shape::Circle { .. }, _))) => {
                self.shape = Some(circle(&mut args.several(2)?)?);
            }
            (b"bybox", _, None | Some((Shape::Box { .. }, _))) => {
                self.shape = Some(rectangle(&mut args.several(3)?)?);
            }
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }

    fn check(&self, dialect: Dialect, name: &[u8]) -> Result<()> {
        let is_search = matches!(dialect, Dialect::Search { .. });
        let missing = |choice: &str| {
            Error::quoting(&format!("ERR exactly one of {choice} can be specified for "), name, "")
        };
        if self.destination.is_some() && self.details() > 0 {
            let storing = if is_search { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            Err(Error::new(format!(
                "ERR {storing} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )))
        } else if is_search && self.centre.is_none() {
            Err(missing("FROMMEMBER or FROMLONLAT"))
        } else if is_search && self.shape.is_none() {
            Err(missing("BYRADIUS and BYBOX"))
        } else if self.any && self.count.is_none() {
            Err(Error::fixed("ERR the ANY argument requires COUNT argument"))
        } else {
            Ok(())
        }
    }
}

/// Takes a member and returns where it is. With no set, any point will do.
fn locate(args: &mut Args<'_>, set: Option<&SortedSet>) -> Result<Point> {
    let member = args.bytes()?;
    let Some(set) = set else { return Ok(Point::default()) };
    set.score(member).map(Point::from_score).ok_or(NO_SUCH_MEMBER)
}

/// `radius unit`
fn circle(args: &mut Args<'_>) -> Result<(Shape, f64)> {
    let radius = args.float_or(Error::fixed("ERR need numeric radius"))?;
    if radius < 0.0 {
        return Err(Error::fixed("ERR radius cannot be negative"));
    }
    Ok((Shape::Circle { radius }, parse_unit(args)?))
}

/// `width height unit`
fn rectangle(args: &mut Args<'_>) -> Result<(Shape, f64)> {
    let width = args.float_or(Error::fixed("ERR need numeric width"))?;
    let height = args.float_or(Error::fixed("ERR need numeric height"))?;
    if width < 0.0 || height < 0.0 {
        return Err(Error::fixed("ERR height or width cannot be negative"));
    }
    Ok((Shape::Box { width, height }, parse_unit(args)?))
}
