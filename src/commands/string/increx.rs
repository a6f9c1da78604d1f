//! INCREX: a counter with bounds and a deadline, which is a rate limiter in one command.

use super::counter::Number;
use super::lifetime::{Deadline, Lifetime};
use crate::commands::prelude::*;
use crate::resp::LongDouble;

pub const COMMANDS: &[Command] = &[Command::new(
    "increx",
    AtLeast(2),
    &[Write, DenyOom, Fast],
    increx,
)
.keys(first_key::READ_AND_UPDATED)
.doc(
    "8.8.0",
    "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] \
         [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | \
         PERSIST] [ENX]",
    "Adds to a counter within bounds, and changes its deadline.",
)];

const INFINITE_STEP: Error = Error::fixed("ERR BYFLOAT increment cannot be Infinity");
const INFINITE_VALUE: Error = Error::fixed("ERR value cannot be Infinity");
const CROSSED_BOUNDS: Error = Error::fixed("ERR LBOUND can't be greater than UBOUND");
const ENX_ALONE: Error = Error::fixed("ERR ENX flag requires an expiration");

/// What INCREX needs of a number, beyond what the other counters do.
trait Bounded: Number + ToString {
    /// As in "LBOUND is not a valid float".
    const DESCRIPTION: &str;
    const LEAP_TOO_BIG: Error;

    fn limits() -> (Self, Self);
    fn is_finite(self) -> bool;
    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn reply(self, reply: &mut Replies);

    fn parse_option(name: &str, text: &[u8]) -> Result<Self> {
        let malformed = || Error::new(format!("ERR {name} is not {}", Self::DESCRIPTION));
        Self::parse(text).ok_or_else(malformed)
    }
}

impl Bounded for i64 {
    const DESCRIPTION: &str = "an integer or out of range";
    const LEAP_TOO_BIG: Error = Error::fixed("ERR applied increment would overflow");

    fn limits() -> (Self, Self) {
        (Self::MIN, Self::MAX)
    }

    fn is_finite(self) -> bool {
        true
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    fn reply(self, reply: &mut Replies) {
        reply.int(self);
    }
}

impl Bounded for LongDouble {
    const DESCRIPTION: &str = "a valid float";
    const LEAP_TOO_BIG: Error = Error::fixed("ERR applied increment would be Infinity");

    fn limits() -> (Self, Self) {
        (-Self::largest(), Self::largest())
    }

    fn is_finite(self) -> bool {
        self.is_finite()
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_add(-other)
    }

    fn reply(self, reply: &mut Replies) {
        reply.double_text(self.to_string().as_bytes());
    }
}

#[derive(Clone, Copy)]
enum Step {
    Int(i64),
    Float(LongDouble),
}

/// Each may be given once. The bounds stay text until it is known what kind of number they are.
#[derive(Default)]
struct Options<'a> {
    step: Option<Step>,
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    saturate: bool,
    lifetime: Option<Lifetime<'a>>,
    /// ENX: a deadline that the key has already is kept.
    keeps_deadline: bool,
}

impl<'a> Options<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"byint" if options.step.is_none() => {
                    options.step = Some(Step::Int(i64::parse_option("Increment", args.bytes()?)?));
                }
                b"byfloat" if options.step.is_none() => {
                    let step = LongDouble::parse_option("Increment", args.bytes()?)?;
                    if !step.is_finite() {
                        return Err(INFINITE_STEP);
                    }
                    options.step = Some(Step::Float(step));
                }
                b"lbound" if options.lower.is_none() => options.lower = Some(args.bytes()?),
                b"ubound" if options.upper.is_none() => options.upper = Some(args.bytes()?),
                b"saturate" if !options.saturate => options.saturate = true,
                b"enx" if !options.keeps_deadline => options.keeps_deadline = true,
                word if options.lifetime.is_none() => {
                    options.lifetime = Some(Lifetime::parse(word, args, Lifetime::Persist, None)?);
                }
                _ => return Err(Error::SYNTAX),
            }
            if options.keeps_deadline && matches!(options.lifetime, Some(Lifetime::Persist)) {
                return Err(Error::SYNTAX);
            }
        }
        Ok(options)
    }

    fn bounds<N: Bounded>(&self) -> Result<(N, N)> {
        let (least, greatest) = N::limits();
        let lower = self.lower.map_or(Ok(least), |text| N::parse_option("LBOUND", text))?;
        let upper = self.upper.map_or(Ok(greatest), |text| N::parse_option("UBOUND", text))?;
        if lower > upper { Err(CROSSED_BOUNDS) } else { Ok((lower, upper)) }
    }

    /// The new value, unless it is out of bounds and may not stop at them.
    fn advance<N: Bounded>(&self, old: N, step: N, (lower, upper): (N, N)) -> Option<N> {
        let bound = match old.plus(step) {
            Some(sum) if sum < lower => lower,
            Some(sum) if sum > upper => upper,
            Some(sum) => return Some(sum),
            None if step < N::ZERO => lower,
            None => upper,
        };
        self.saturate.then_some(bound)
    }
}

/// `INCREX key [BYFLOAT f | BYINT i] [SATURATE] [LBOUND l] [UBOUND u] [lifetime] [ENX]`
fn increx(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, options) = (args.bytes()?, Options::parse(args)?);
    match options.step.unwrap_or(Step::Int(1)) {
        Step::Int(step) => add(cx, key, step, &options),
        Step::Float(step) => add(cx, key, step, &options),
    }
}

/// Replies with the value and with what was in fact added.
fn add<N: Bounded>(cx: &mut Context<'_>, key: &[u8], step: N, options: &Options<'_>) -> Result<()> {
    let (bounds, now) = (options.bounds()?, cx.db.now);
    if options.keeps_deadline && options.lifetime.is_none() {
        return Err(ENX_ALONE);
    }
    let deadline = options.lifetime.unwrap_or(Lifetime::Keep).resolve(now, "increx")?;
    let entry = cx.db.entry(key);
    let old = Some(N::held_by(&entry)?).filter(|old| old.is_finite()).ok_or(INFINITE_VALUE)?;
    let new = options.advance(old, step, bounds);
    let added = new.unwrap_or(old).minus(old).ok_or(N::LEAP_TOO_BIG)?;
    cx.reply.array(2);
    new.unwrap_or(old).reply(cx.reply);
    added.reply(cx.reply);

    let (Some(new), current) = (new, entry.deadline()) else { return Ok(()) };
    let deadline =
        if options.keeps_deadline && current.is_some() { Deadline::Keep } else { deadline };
    if deadline.has_passed(now) {
        cx.db.delete(key);
        return Ok(());
    }
    entry.write_string(new.to_string().as_bytes(), deadline.applied_to(current));
    cx.db.changed(key, N::EVENT);
    if let Some(event) = deadline.event(current) {
        cx.db.announce(key, event);
    }
    Ok(())
}
