//! Words for each kind of argument. The pools are small, so that commands meet each other's data.

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64;

use super::grammar::{Argument, Kind, Syntax};

/// Each of these has the keys `FAMILY:a` to `FAMILY:c`, which mostly hold its type.
pub const FAMILIES: [&str; 8] =
    ["string", "list", "hash", "set", "sorted-set", "hyperloglog", "stream", "geo"];
pub const KEY_SUFFIXES: [&str; 3] = ["a", "b", "c"];

/// Stream ids start here, so far ahead of the clock that `XADD *` does not depend on it.
pub const FIRST_ID: u64 = 9_000_000_000_000;
/// Absolute deadlines start here, in the year 2100.
pub const FAR_FUTURE: i64 = 4_102_444_800;

const VALUES: &[&str] = &[
    "",
    "a",
    "b",
    "0",
    "1",
    "-1",
    "10",
    "007",
    "3.5",
    "1e3",
    " 1",
    "hello world",
    "ohmytext",
    "\0\r\n\u{ff}",
    "9223372036854775807",
    "-9223372036854775808",
];
const SCORES: &[&str] =
    &["0", "1", "2", "3", "5", "-1", "-0", "1.5", "-2.25", "0.1", "1e3", "1e17", "inf", "-inf"];
const ODD: &[&str] = &[
    "",
    " ",
    "abc",
    "0",
    "-0",
    "1",
    "-1",
    "+1",
    "01",
    " 1",
    "1 ",
    "1.0",
    "1.5",
    ".5",
    "5.",
    "1e2",
    "0x10",
    "nan",
    "inf",
    "-inf",
    "+inf",
    "infinity",
    "1e308",
    "1e400",
    "1e-400",
    "(",
    "(1",
    "[",
    "[a",
    "-",
    "+",
    "*",
    "$",
    ">",
    "#1",
    "1-",
    "1-1",
    "1-*",
    "2147483647",
    "2147483648",
    "-2147483649",
    "4294967295",
    "4294967296",
    "4611686018427387904",
    "9223372036854775807",
    "9223372036854775808",
    "-9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "18446744073709551616",
];

/// How the ends of a range in a sorted set are written.
#[derive(Clone, Copy)]
pub enum Range {
    Rank,
    Score,
    Lex,
}

pub struct Vocabulary {
    pub rng: Rng,
    /// Rises with each entry added to a stream.
    last_id: u64,
}

impl Vocabulary {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), last_id: 0 }
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.rng.usize(..chances) == 0
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.rng.usize(..choices.len())]
    }

    fn any(&mut self, words: &[&str]) -> String {
        (*self.pick(words)).to_owned()
    }

    pub fn odd(&mut self) -> String {
        self.any(ODD)
    }

    pub fn key(&mut self, family: &str) -> String {
        format!("{family}:{}", self.any(&KEY_SUFFIXES))
    }

    /// A fitting word for an argument that is neither a flag nor made of others.
    pub fn word(&mut self, syntax: &Syntax, argument: &Argument, range: Range) -> String {
        match (syntax.group.as_str(), argument.name.as_str(), argument.kind) {
            (group, _, Kind::Key) => self.key_for(group, &syntax.name),
            (_, name, Kind::UnixTime) => self.deadline(name),
            (_, name, Kind::Pattern) => self.pattern(name),
            (_, "seconds" | "milliseconds" | "ms" | "ttl", _) => {
                self.any(&["9", "9", "9", "0", "-1"])
            }
            (_, "cursor", _) => "0".to_owned(),
            (_, "type", _) => self.any(&["string", "list", "HASH", "set", "zset", "stream"]),
            (_, name, _) if name.ends_with("digest") => {
                format!("{:016x}", xxh3_64(self.pick(VALUES).as_bytes()))
            }
            (_, name, _) if name.ends_with("db") || syntax.group == "server" => {
                self.any(&["0", "0", "1", "16"])
            }
            ("connection", ..) => self.any(&["0", "0", "1", "16"]),
            ("sorted-set", "min" | "max" | "start" | "stop", _) => self.bound(range),
            ("bitmap", name, _) if let Some(word) = self.bitmap_word(&syntax.name, name) => word,
            ("stream", name, _) if let Some(word) = self.stream_word(&syntax.name, name) => word,
            ("geo", name, Kind::Double) => self.geo_word(name),
            (_, "subcommand", _) => self.any(&["GETREG", "DECODE", "ENCODING", "TODENSE"]),
            (_, "lowerbound" | "upperbound", _) | (.., Kind::Integer) => self.integer(),
            (.., Kind::Double) => self.score(),
            (_, name, _) if name.ends_with("value") => self.value(),
            _ => self.member(),
        }
    }

    fn key_for(&mut self, group: &str, command: &str) -> String {
        let family = match group {
            _ if self.one_in(12) => self.pick(&FAMILIES),
            "bitmap" => "string",
            "generic" if command.starts_with("sort") => self.pick(&["list", "set", "sorted-set"]),
            "generic" => self.pick(&FAMILIES),
            _ => group,
        };
        self.key(family)
    }

    fn integer(&mut self) -> String {
        let range = match self.rng.u8(..20) {
            0 => -600..=600,
            1..=5 => -6..=12,
            _ => 0..=4,
        };
        self.rng.i32(range).to_string()
    }

    pub fn score(&mut self) -> String {
        self.any(SCORES)
    }

    pub fn member(&mut self) -> String {
        match self.rng.u8(..20) {
            0 => self.long_word(),
            1 => self.any(&["", "01", "1.5", "70000", "-5000000000", "nul\0\u{ff}"]),
            2 => format!("m{}", self.rng.u8(..)),
            3..=9 => self.rng.i8(-1..5).to_string(),
            _ => self.any(&["a", "b", "c", "d", "e"]),
        }
    }

    pub fn value(&mut self) -> String {
        if self.one_in(12) { self.long_word() } else { self.any(VALUES) }
    }

    /// Its length is on one side or the other of some encoding's limit.
    fn long_word(&mut self) -> String {
        "w".repeat(*self.pick(&[8, 9, 44, 45, 64, 65, 300, 4100, 8200]))
    }

    fn deadline(&mut self, name: &str) -> String {
        let scale = if name.ends_with("milliseconds") { 1000 } else { 1 };
        let future = FAR_FUTURE * scale + self.rng.i64(0..3) * 700;
        if self.one_in(6) { self.any(&["1", "1000"]) } else { future.to_string() }
    }

    fn pattern(&mut self, name: &str) -> String {
        match name {
            "pattern" => {
                self.any(&["*", "?", "s*", "*:[a-b]", "[^a]", "m1?", r"\a", "*1*", "[", "a"])
            }
            _ => self.any(&["string:*", "hash:*->a", "hash:*->", "list:*", "nosort", "#"]),
        }
    }

    fn bound(&mut self, range: Range) -> String {
        match range {
            Range::Rank => self.integer(),
            Range::Score => self.any(&["", "", "("]) + &self.score(),
            Range::Lex if self.one_in(3) => self.any(&["-", "+"]),
            Range::Lex => self.any(&["[", "("]) + &self.member(),
        }
    }

    fn bitmap_word(&mut self, command: &str, name: &str) -> Option<String> {
        Some(match (command, name) {
            (_, "bit") | ("setbit", "value") => self.any(&["0", "1"]),
            (_, "encoding") => {
                self.any(&["i1", "u1", "i5", "u8", "i16", "u33", "u63", "i64", "u64"])
            }
            // Far enough out to make the bitmap sparse.
            (_, "offset") if self.one_in(15) => self.any(&["70000", "600000", "#3"]),
            (_, "offset") => self.rng.u8(..100).to_string(),
            (_, "value" | "increment") if self.one_in(2) => {
                (self.rng.i64(..) >> self.rng.u8(..64)).to_string()
            }
            _ => return None,
        })
    }

    pub fn geo_word(&mut self, name: &str) -> String {
        let (centre, spread) = match (name, self.one_in(10)) {
            ("longitude", true) => (0.0, 180.0),
            ("latitude", true) => (0.0, 86.0),
            ("longitude", false) => (13.0, 1.0),
            ("latitude", false) => (52.0, 1.0),
            _ => return self.any(&["0", "1", "40", "100.5", "5000", "90000"]),
        };
        format!("{:.6}", centre + spread * (2.0 * self.rng.f64() - 1.0))
    }

    pub fn next_id(&mut self) -> String {
        self.last_id += 1;
        format!("{}-{}", FIRST_ID + self.last_id / 2, self.last_id % 2)
    }

    fn stream_word(&mut self, command: &str, name: &str) -> Option<String> {
        Some(match (command, name) {
            (_, "group") => self.any(&["g", "g", "g", "h"]),
            (_, "consumer" | "pid" | "iid") => self.any(&["x", "y"]),
            (_, "min-idle-time") => self.any(&["0", "0", "9"]),
            (_, "idmp-duration") => self.any(&["0", "5000", "86400", "86401"]),
            ("xadd", "id") if !self.one_in(4) => self.next_id(),
            ("xreadgroup", "id") if !self.one_in(3) => ">".to_owned(),
            ("xread", "id") if self.one_in(2) => self.any(&["0", "$", "+"]),
            (_, "start") if self.one_in(2) => "-".to_owned(),
            (_, "end") if self.one_in(2) => "+".to_owned(),
            (_, "threshold") if self.one_in(2) => self.rng.u8(..8).to_string(),
            (_, "start" | "end") if self.one_in(4) => format!("({}", self.recent_id()),
            (_, "start" | "end" | "threshold") => self.recent_id(),
            (_, name) if name.ends_with("id") => self.recent_id(),
            _ => return None,
        })
    }

    fn recent_id(&mut self) -> String {
        let reach = *self.pick(&[6, 20, self.last_id]);
        let number = self.rng.u64(self.last_id.saturating_sub(reach)..=self.last_id + 1);
        let time = FIRST_ID + number / 2;
        match self.rng.u8(..16) {
            0 => self.any(&["0", "0-1", "18446744073709551615-18446744073709551615"]),
            1 => time.to_string(),
            2 => format!("{time}-*"),
            _ => format!("{time}-{}", number % 2),
        }
    }
}
