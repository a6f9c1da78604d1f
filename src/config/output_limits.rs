//! `client-output-buffer-limit`: how many unsent bytes each class of connection may hold.

use super::kinds::{Integer, Invalid, Kind, LONG, Result, Size};

/// A connection is closed at `hard` bytes, or after `soft_seconds` at `soft`. Zero is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    pub hard: usize,
    pub soft: usize,
    pub soft_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputLimits {
    pub normal: OutputLimit,
    pub replica: OutputLimit,
    pub pubsub: OutputLimit,
}

impl Default for OutputLimits {
    fn default() -> Self {
        Self {
            normal: OutputLimit::default(),
            replica: OutputLimit { hard: 256 << 20, soft: 64 << 20, soft_seconds: 60 },
            pubsub: OutputLimit { hard: 32 << 20, soft: 8 << 20, soft_seconds: 60 },
        }
    }
}

/// Any number of `class hard soft seconds`. A class that is not named keeps its limits.
pub(super) struct LimitsByClass;

const WRONG_COUNT: &str = "Wrong number of arguments in buffer limit configuration.";
const WRONG_CLASS: &str = "Invalid client class specified in buffer limit configuration.";
const WRONG_NUMBER: &str =
    "Error in hard, soft or soft_seconds setting in buffer limit configuration.";

impl Kind<OutputLimits> for LimitsByClass {
    const LIST: bool = true;

    fn set(&self, limits: &mut OutputLimits, text: &str) -> Result {
        let words: Vec<_> = text.split_ascii_whitespace().collect();
        let (groups, []) = words.as_chunks() else {
            return Err(Invalid::Other(WRONG_COUNT));
        };
        for [class, hard, soft, seconds] in groups {
            let limit = match class.to_ascii_lowercase().as_str() {
                "normal" => &mut limits.normal,
                "replica" | "slave" => &mut limits.replica,
                "pubsub" => &mut limits.pubsub,
                _ => return Err(Invalid::Other(WRONG_CLASS)),
            };
            (Size(0).set(&mut limit.hard, hard))
                .and(Size(0).set(&mut limit.soft, soft))
                .and(Integer(0, LONG).set(&mut limit.soft_seconds, seconds))
                .map_err(|_| Invalid::Other(WRONG_NUMBER))?;
        }
        Ok(())
    }

    fn show(&self, limits: &OutputLimits) -> String {
        [("normal", limits.normal), ("slave", limits.replica), ("pubsub", limits.pubsub)]
            .map(|(class, OutputLimit { hard, soft, soft_seconds })| {
                format!("{class} {hard} {soft} {soft_seconds}")
            })
            .join(" ")
    }
}
