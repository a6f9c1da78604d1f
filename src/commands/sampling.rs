//! Fair random picks from a collection, as SRANDMEMBER, HRANDFIELD and ZRANDMEMBER make them.

use fastrand::Rng;
use foldhash::{HashSet, HashSetExt};

use crate::resp::{Args, Error, Replies, Result};

/// Repeated picks are refused when their reply would be longer than this.
const MAX_REPLY_BYTES: usize = 1 << 30;
/// Distinct picks are made in one walk once they are more than this fraction of the collection.
const WALK_FRACTION: usize = 8;
const OUT_OF_RANGE: Error = Error::fixed("ERR value is out of range");

/// A collection, never empty, to pick from. Implement it for a reference.
pub trait Population: Copy {
    type Item;

    fn size(self) -> usize;

    /// Every item, in the order that a sample of all of them has.
    fn items(self) -> impl Iterator<Item = Self::Item>;

    /// Picks an item fairly, with a number that no other item has.
    fn pick(self, rng: &mut Rng) -> Option<(usize, Self::Item)>;

    /// Writes the item's name, followed by its value or score if `with_value`.
    fn write(item: Self::Item, with_value: bool, reply: &mut Replies);
}

/// The request `[count [WITHVALUES]]`. A negative count allows repeats.
#[derive(Clone, Copy)]
pub struct Sample {
    count: Option<i64>,
    with_values: bool,
}

impl Sample {
    /// Parses the rest of the arguments. `option` is the word that asks for values too.
    pub fn parse(args: &mut Args<'_>, option: Option<&str>) -> Result<Self> {
        if args.peek().is_none() {
            return Ok(Self { count: None, with_values: false });
        }
        let count = args.int_in(-i64::MAX..=i64::MAX)?;
        let with_values = option.is_some_and(|option| args.flag(option));
        args.finish()?;
        if with_values && count.abs() > i64::MAX / 2 {
            return Err(OUT_OF_RANGE);
        }
        Ok(Self { count: Some(count), with_values })
    }

    /// Writes the whole reply. `from` is `None` for a missing key.
    pub fn reply<P: Population>(self, from: Option<P>, reply: &mut Replies) -> Result<()> {
        let rng = &mut Rng::new();
        match (from, self.count) {
            (None, None) => reply.null(),
            (None, Some(_)) => reply.array(0),
            (Some(from), None) => self.write_picks(from, 1, rng, reply),
            (Some(from), Some(count @ 0..)) => self.distinct(from, count as usize, rng, reply),
            (Some(from), Some(count)) => self.repeated(from, -count as usize, rng, reply)?,
        }
        Ok(())
    }

    fn write<P: Population>(self, item: P::Item, reply: &mut Replies) {
        if self.with_values && reply.is_resp3() {
            reply.array(2);
        }
        P::write(item, self.with_values, reply);
    }

    fn write_header(self, count: usize, reply: &mut Replies) {
        reply.array(if self.with_values && !reply.is_resp3() { 2 * count } else { count });
    }

    fn write_picks<P: Population>(self, from: P, count: usize, rng: &mut Rng, reply: &mut Replies) {
        picks(from, rng).take(count).for_each(|(_, item)| self.write::<P>(item, reply));
    }

    fn distinct<P: Population>(self, from: P, count: usize, rng: &mut Rng, reply: &mut Replies) {
        let (mut left, mut wanted) = (from.size(), count.min(from.size()));
        self.write_header(wanted, reply);
        if wanted <= left / WALK_FRACTION {
            let mut seen = HashSet::with_capacity(wanted);
            let fresh = picks(from, rng).filter(|&(id, _)| seen.insert(id));
            return fresh.take(wanted).for_each(|(_, item)| self.write::<P>(item, reply));
        }
        // Taking each item with the chance `wanted / left` makes every subset equally likely.
        for item in from.items() {
            if rng.usize(..left) < wanted {
                self.write::<P>(item, reply);
                wanted -= 1;
            }
            left -= 1;
        }
    }

    fn repeated<P: Population>(
        self,
        from: P,
        count: usize,
        rng: &mut Rng,
        reply: &mut Replies,
    ) -> Result<()> {
        if count <= from.size() {
            self.write_header(count, reply);
            self.write_picks(from, count, rng, reply);
            return Ok(());
        }
        // Encoding each item once saves time, and tells beforehand how long the reply will be.
        let (mut encoded, mut marks) = (Replies::new(reply.protocol), vec![0]);
        for item in from.items() {
            self.write::<P>(item, &mut encoded);
            marks.push(encoded.mark());
        }
        if count.saturating_mul(encoded.len() / from.size()) > MAX_REPLY_BYTES {
            return Err(OUT_OF_RANGE);
        }
        self.write_header(count, reply);
        for rank in std::iter::repeat_with(|| rng.usize(..from.size())).take(count) {
            reply.extend_from(&encoded, marks[rank]..marks[rank + 1]);
        }
        Ok(())
    }
}

fn picks<P: Population>(from: P, rng: &mut Rng) -> impl Iterator<Item = (usize, P::Item)> {
    std::iter::from_fn(move || from.pick(rng))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The letters from `A` on.
    #[derive(Clone, Copy)]
    struct Letters(u8);

    impl Population for Letters {
        type Item = u8;

        fn size(self) -> usize {
            self.0.into()
        }

        fn items(self) -> impl Iterator<Item = u8> {
            0..self.0
        }

        fn pick(self, rng: &mut Rng) -> Option<(usize, u8)> {
            rng.choice(0..self.0).map(|item| (item.into(), item))
        }

        fn write(item: u8, _: bool, reply: &mut Replies) {
            reply.bulk([b'A' + item]);
        }
    }

    #[test]
    fn every_strategy_is_fair() {
        fastrand::seed(1);
        for count in [2, 9, 24, 30, -5, -40] {
            let (mut times, rounds) = ([0usize; 24], 2000);
            let size = if count > 0 { count.min(24) } else { -count } as usize;
            for _ in 0..rounds {
                let mut reply = Replies::default();
                let sample = Sample { count: Some(count), with_values: false };
                sample.reply(Some(Letters(24)), &mut reply).unwrap();
                let bytes = reply.contiguous().unwrap();
                let picked: Vec<_> =
                    bytes.iter().filter(|byte| byte.is_ascii_uppercase()).collect();
                assert_eq!(picked.len(), size);
                assert!(count < 0 || picked.iter().collect::<HashSet<_>>().len() == size);
                picked.iter().for_each(|&letter| times[usize::from(letter - b'A')] += 1);
            }
            let expected = rounds * size / 24;
            assert!(times.iter().all(|times| times.abs_diff(expected) < 4 * expected.isqrt()));
        }
    }
}
