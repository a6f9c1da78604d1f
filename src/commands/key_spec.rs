//! Where a request's keys are, in the terms of Redis's key specifications.

use std::iter::StepBy;
use std::ops::Range;

use super::Command;
use crate::resp::{Args, parse_int};

/// What a command does with a key, in the order in which `COMMAND INFO` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyFlag {
    RO,
    RW,
    OW,
    RM,
    Access,
    Update,
    Insert,
    Delete,
    NotKey,
    Incomplete,
    VariableFlags,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyFlags(u16);

impl KeyFlags {
    pub const fn of(flags: &[KeyFlag]) -> Self {
        match flags {
            [] => Self(0),
            [flag, rest @ ..] => Self(1 << *flag as u16 | Self::of(rest).0),
        }
    }

    pub fn has(self, flag: KeyFlag) -> bool {
        self.0 & 1 << flag as u16 != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Begin {
    Index(usize),
    /// After the first `word` at position `from` or later. Without the word there are no keys.
    Keyword {
        word: &'static str,
        from: usize,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub enum Find {
    /// Up to `last` places further on, or counting from the end if that is negative. With a
    /// `limit` of 2, only within the first half of what is left.
    Range {
        last: isize,
        step: usize,
        limit: usize,
    },
    /// A count of keys, followed by the keys.
    Counted {
        step: usize,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct KeySpec {
    pub begin: Begin,
    pub find: Find,
    pub flags: KeyFlags,
}

impl KeySpec {
    pub const fn new(begin: Begin, find: Find, flags: &[KeyFlag]) -> Self {
        Self { begin, find, flags: KeyFlags::of(flags) }
    }

    /// One key.
    pub const fn at(index: usize, flags: &[KeyFlag]) -> Self {
        Self::range(index, 0, 1, flags)
    }

    /// Keys from `index` to the end.
    pub const fn rest(index: usize, flags: &[KeyFlag]) -> Self {
        Self::range(index, -1, 1, flags)
    }

    pub const fn range(index: usize, last: isize, step: usize, flags: &[KeyFlag]) -> Self {
        Self::new(Begin::Index(index), Find::Range { last, step, limit: 0 }, flags)
    }

    /// A `numkeys` at `index`, and the keys after it.
    pub const fn counted(index: usize, flags: &[KeyFlag]) -> Self {
        Self::new(Begin::Index(index), Find::Counted { step: 1 }, flags)
    }

    /// Keys that only the handler can find. Its `Reach` must make up for that.
    pub const fn unknown(flags: &[KeyFlag]) -> Self {
        Self::new(Begin::Unknown, Find::Unknown, flags)
    }

    /// The positions of this specification's keys, or `None` if the request is malformed.
    #[inline]
    pub fn positions(&self, args: &Args<'_>) -> Option<StepBy<Range<usize>>> {
        let (total, none) = (args.total(), Some((0..0).step_by(1)));
        let first = match self.begin {
            Begin::Index(index) => index,
            Begin::Keyword { word, from } => {
                match args.at(from).position(|it| it.eq_ignore_ascii_case(word.as_bytes())) {
                    Some(offset) => from + offset + 1,
                    None => return none,
                }
            }
            Begin::Unknown => return none,
        };
        let (first, end, step) = match self.find {
            Find::Range { last: last @ 0.., step, .. } => (first, first + last as usize + 1, step),
            Find::Range { last, step, limit } => {
                let end = first + total.checked_sub(first)? / limit.max(1);
                (first, end.checked_add_signed(last + 1)?, step)
            }
            Find::Counted { step } => {
                let count = usize::try_from(parse_int(args.get(first)?)?).ok()?;
                (first + 1, count.checked_mul(step)?.checked_add(first + 1)?, step)
            }
            Find::Unknown => return none,
        };
        (first <= end && end <= total).then(|| (first..end).step_by(step))
    }
}

impl Command {
    /// Where the key is, in a command that always has just one, as most do.
    #[inline]
    pub fn sole_key_position(&self) -> Option<usize> {
        match self.key_specs {
            [KeySpec { begin: Begin::Index(index), find: Find::Range { last: 0, .. }, flags }]
                if !flags.has(KeyFlag::NotKey) =>
            {
                Some(*index)
            }
            _ => None,
        }
    }

    /// Visits the keys that the row can find. Returns false if the request is malformed.
    pub fn for_each_key<'a>(&self, args: &Args<'a>, mut visit: impl FnMut(&'a [u8])) -> bool {
        self.key_specs.iter().filter(|spec| !spec.flags.has(KeyFlag::NotKey)).all(|spec| {
            let keys =
                spec.positions(args).map(|positions| positions.filter_map(|at| args.get(at)));
            keys.map(|keys| keys.for_each(&mut visit)).is_some()
        })
    }
}
