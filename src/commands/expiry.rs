//! The four ways to name a deadline, which EXPIRE, SET and their kin share.

use crate::keyspace::Millis;
use crate::resp::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeForm {
    Seconds,
    Milliseconds,
    UnixSeconds,
    UnixMilliseconds,
}

impl TimeForm {
    /// The form that `EX`, `PX`, `EXAT` or `PXAT` names, given in lower case.
    pub fn of_option(word: &[u8]) -> Option<Self> {
        match word {
            b"ex" => Some(Self::Seconds),
            b"px" => Some(Self::Milliseconds),
            b"exat" => Some(Self::UnixSeconds),
            b"pxat" => Some(Self::UnixMilliseconds),
            _ => None,
        }
    }

    /// The deadline that `amount` stands for, unless that overflows.
    pub fn deadline(self, amount: i64, now: Millis) -> Option<Millis> {
        amount.checked_mul(self.unit())?.checked_add(self.origin(now))
    }

    /// A deadline in this form, to the nearest unit.
    pub fn express(self, deadline: Millis, now: Millis) -> i64 {
        let amount = (deadline - self.origin(now)).max(0);
        amount / self.unit() + i64::from(amount % self.unit() * 2 >= self.unit())
    }

    /// A deadline that has not passed in this form, with any part of a unit counted as a whole.
    pub fn express_rounding_up(self, deadline: Millis, now: Millis) -> i64 {
        (deadline - self.origin(now) + self.unit() - 1) / self.unit()
    }

    fn unit(self) -> Millis {
        if matches!(self, Self::Seconds | Self::UnixSeconds) { 1000 } else { 1 }
    }

    fn origin(self, now: Millis) -> Millis {
        if matches!(self, Self::Seconds | Self::Milliseconds) { now } else { 0 }
    }
}

pub fn invalid_expire_time(command: &[u8]) -> Error {
    Error::quoting("ERR invalid expire time in '", &command.to_ascii_lowercase(), "' command")
}
