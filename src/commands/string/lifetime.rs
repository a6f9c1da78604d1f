//! The options that say how long a key is to live.

use crate::commands::expiry::{TimeForm, invalid_expire_time};
use crate::commands::prelude::*;
use crate::keyspace::Millis;
use crate::resp::parse_int;

/// An option as it was given. Its amount is judged later, since a syntax error comes first.
#[derive(Clone, Copy)]
pub enum Lifetime<'a> {
    Keep,
    Persist,
    Timed(TimeForm, &'a [u8]),
}

/// What is to become of a key's deadline.
#[derive(Clone, Copy)]
pub enum Deadline {
    Keep,
    Clear,
    At(Millis),
}

impl<'a> Lifetime<'a> {
    /// Reads the option that `word` starts: EX, PX, EXAT, PXAT or the command's own `untimed` one.
    /// An option may repeat an `earlier` one, but not contradict it.
    pub fn parse(
        word: &[u8],
        args: &mut Args<'a>,
        untimed: Self,
        earlier: Option<Self>,
    ) -> Result<Self> {
        let lifetime = match (word, untimed) {
            (b"keepttl", Self::Keep) | (b"persist", Self::Persist) => untimed,
            _ => Self::Timed(TimeForm::of_option(word).ok_or(Error::SYNTAX)?, args.bytes()?),
        };
        if earlier.is_some_and(|earlier| earlier.form() != lifetime.form()) {
            return Err(Error::SYNTAX);
        }
        Ok(lifetime)
    }

    pub fn resolve(self, now: Millis, command: &str) -> Result<Deadline> {
        match self {
            Self::Keep => Ok(Deadline::Keep),
            Self::Persist => Ok(Deadline::Clear),
            Self::Timed(form, amount) => {
                let amount = parse_int(amount).ok_or(Error::NOT_AN_INTEGER)?;
                let deadline = form.deadline(amount, now).filter(|_| amount > 0);
                deadline.map(Deadline::At).ok_or_else(|| invalid_expire_time(command.as_bytes()))
            }
        }
    }

    fn form(self) -> Option<TimeForm> {
        if let Self::Timed(form, _) = self { Some(form) } else { None }
    }
}

impl Deadline {
    pub fn applied_to(self, current: Option<Millis>) -> Option<Millis> {
        match self {
            Self::Keep => current,
            Self::Clear => None,
            Self::At(deadline) => Some(deadline),
        }
    }

    pub fn has_passed(self, now: Millis) -> bool {
        matches!(self, Self::At(deadline) if deadline <= now)
    }

    /// The event for applying it, if that changes anything.
    pub fn event(self, current: Option<Millis>) -> Option<Event> {
        match self {
            Self::Keep => None,
            Self::Clear => current.map(|_| Event::PERSIST),
            Self::At(_) => Some(Event::EXPIRE),
        }
    }
}
