//! The kinds of value that settings take, and how each is read and shown.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::{EventClasses, Feature};
use crate::resp::{parse_double, parse_int};

/// Why a value was refused, in Redis's words where Redis refuses it too.
#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("argument must be 'yes' or 'no'")]
    NotYesOrNo,
    #[error("argument couldn't be parsed into an integer")]
    NotAnInteger,
    #[error("argument must be a memory value")]
    NotASize,
    #[error("argument must be between {0} and {1} inclusive")]
    OutOfRange(i64, i64),
    #[error("argument(s) must be one of the following: {0}")]
    NotAChoice(String),
    #[error("ringer does not support {feature}; the only value it takes is '{only}'")]
    Unsupported { feature: Feature, only: &'static str },
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Other(&'static str),
}

pub(super) type Result<T = ()> = std::result::Result<T, Invalid>;

/// A way to spell values of type `T`.
pub(super) trait Kind<T> {
    /// Whether a line of redis.conf may give several words.
    const LIST: bool = false;

    /// Takes the old value because some kinds change only a part of it.
    fn set(&self, value: &mut T, text: &str) -> Result;
    fn show(&self, value: &T) -> String;
}

pub(super) struct YesNo;

impl Kind<bool> for YesNo {
    fn set(&self, value: &mut bool, text: &str) -> Result {
        Choice(&[("yes", true), ("no", false)]).set(value, text).map_err(|_| Invalid::NotYesOrNo)
    }

    fn show(&self, value: &bool) -> String {
        if *value { "yes" } else { "no" }.into()
    }
}

/// One of a few names, in any case.
pub(super) struct Choice<'a, T>(pub &'a [(&'a str, T)]);

impl<T: Copy + PartialEq> Kind<T> for Choice<'_, T> {
    fn set(&self, value: &mut T, text: &str) -> Result {
        let names = self.0.iter().map(|choice| choice.0);
        *value = self.0[position(names, text)?].1;
        Ok(())
    }

    fn show(&self, value: &T) -> String {
        self.0.iter().filter(|choice| choice.1 == *value).map(|choice| choice.0).collect()
    }
}

pub(super) fn position<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    text: &str,
) -> Result<usize> {
    let found = names.clone().position(|name| name.eq_ignore_ascii_case(text));
    found.ok_or_else(|| Invalid::NotAChoice(names.collect::<Vec<_>>().join(", ")))
}

/// The bounds that Redis's settings have most often.
pub(super) const INT: i64 = i32::MAX as i64;
pub(super) const LONG: i64 = i64::MAX;

fn within<T: TryFrom<i64>>(number: impl TryInto<i64>, min: i64, max: i64) -> Result<T> {
    let number = number.try_into().ok().filter(|number| (min..=max).contains(number));
    number.and_then(|number| number.try_into().ok()).ok_or(Invalid::OutOfRange(min, max))
}

/// A decimal integer from `.0` to `.1`.
pub(super) struct Integer(pub i64, pub i64);

impl<T: TryFrom<i64> + Display> Kind<T> for Integer {
    fn set(&self, value: &mut T, text: &str) -> Result {
        *value = within(parse_int(text.as_bytes()).ok_or(Invalid::NotAnInteger)?, self.0, self.1)?;
        Ok(())
    }

    fn show(&self, value: &T) -> String {
        value.to_string()
    }
}

/// Any count, moved into the range from `.0` to `.1`.
pub(super) struct Clamped(pub u32, pub u32);

impl Kind<u32> for Clamped {
    fn set(&self, value: &mut u32, text: &str) -> Result {
        Integer(0, INT).set(value, text)?;
        *value = (*value).clamp(self.0, self.1);
        Ok(())
    }

    fn show(&self, value: &u32) -> String {
        value.to_string()
    }
}

/// `auto`, or a count up to `.0`.
pub(super) struct AutoOr(pub i64);

impl Kind<Option<NonZeroUsize>> for AutoOr {
    fn set(&self, value: &mut Option<NonZeroUsize>, text: &str) -> Result {
        let mut count = 0;
        if !text.eq_ignore_ascii_case("auto") {
            Integer(1, self.0).set(&mut count, text)?;
        }
        *value = NonZeroUsize::new(count);
        Ok(())
    }

    fn show(&self, value: &Option<NonZeroUsize>) -> String {
        value.map_or_else(|| "auto".into(), |count| count.to_string())
    }
}

/// A number of bytes, at least `.0`, with an optional unit.
pub(super) struct Size(pub i64);

impl Kind<usize> for Size {
    fn set(&self, value: &mut usize, text: &str) -> Result {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let scale: u64 = match unit.to_ascii_lowercase().as_str() {
            "" | "b" => 1,
            "k" => 1000,
            "kb" => 1 << 10,
            "m" => 1_000_000,
            "mb" => 1 << 20,
            "g" => 1_000_000_000,
            "gb" => 1 << 30,
            _ => return Err(Invalid::NotASize),
        };
        let digits = text.bytes().take(text.len() - unit.len());
        let count = digits.fold(0, |count: u64, digit| {
            count.saturating_mul(10).saturating_add((digit - b'0').into())
        });
        *value = within(count.saturating_mul(scale), self.0, LONG)?;
        Ok(())
    }

    fn show(&self, value: &usize) -> String {
        value.to_string()
    }
}

/// File permissions, in octal.
pub(super) struct Mode;

impl Kind<u32> for Mode {
    fn set(&self, value: &mut u32, text: &str) -> Result {
        let mode = u32::from_str_radix(text, 8)
            .map_err(|_| Invalid::Other("argument couldn't be parsed as an octal number"))?;
        if mode > 0o777 {
            return Err(Invalid::Other("argument must be between 0 and 777 inclusive"));
        }
        *value = mode;
        Ok(())
    }

    fn show(&self, value: &u32) -> String {
        format!("{value:o}")
    }
}

/// The path of a file, or `""` for none.
pub(super) struct File;

impl Kind<Option<PathBuf>> for File {
    fn set(&self, value: &mut Option<PathBuf>, text: &str) -> Result {
        *value = (!text.is_empty()).then(|| text.into());
        Ok(())
    }

    fn show(&self, value: &Option<PathBuf>) -> String {
        value.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
    }
}

/// A directory that exists. As with `cd`, a relative path starts from the old value.
pub(super) struct Directory;

impl Kind<PathBuf> for Directory {
    fn set(&self, value: &mut PathBuf, text: &str) -> Result {
        // The trailing dot makes the system refuse anything but a directory.
        *value = value.join(text).join(".").canonicalize()?;
        Ok(())
    }

    fn show(&self, value: &PathBuf) -> String {
        value.display().to_string()
    }
}

pub(super) struct Addresses;

impl Kind<Vec<String>> for Addresses {
    const LIST: bool = true;

    fn set(&self, value: &mut Vec<String>, text: &str) -> Result {
        *value = text.split_ascii_whitespace().map(String::from).collect();
        Ok(())
    }

    fn show(&self, value: &Vec<String>) -> String {
        value.join(" ")
    }
}

pub(super) struct Percentiles;

impl Kind<Vec<f64>> for Percentiles {
    const LIST: bool = true;

    fn set(&self, value: &mut Vec<f64>, text: &str) -> Result {
        let percentile = |word: &str| match parse_double(word.as_bytes()) {
            Some(number @ 0.0..=100.0) => Ok((number * 1e6).round() / 1e6),
            Some(_) => Err(Invalid::Other(
                "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]",
            )),
            None => Err(Invalid::Other("Invalid latency-tracking-info-percentiles parameters")),
        };
        *value = text.split_ascii_whitespace().map(percentile).collect::<Result<_>>()?;
        Ok(())
    }

    fn show(&self, value: &Vec<f64>) -> String {
        value.iter().map(f64::to_string).collect::<Vec<_>>().join(" ")
    }
}

pub(super) struct EventLetters;

impl Kind<EventClasses> for EventLetters {
    fn set(&self, value: &mut EventClasses, text: &str) -> Result {
        *value = text.parse().map_err(Invalid::Other)?;
        Ok(())
    }

    fn show(&self, value: &EventClasses) -> String {
        value.to_string()
    }
}

/// Checks `text` and returns it as CONFIG GET shows it.
pub(super) fn normalise<T: Default>(kind: &impl Kind<T>, text: &str) -> Result<String> {
    let mut value = T::default();
    kind.set(&mut value, text)?;
    Ok(kind.show(&value))
}

pub(super) const fn is_list<T, K: Kind<T>>(_: &K) -> bool {
    K::LIST
}
