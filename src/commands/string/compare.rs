//! Acting on a string only if it is as expected, by its value or by a digest of it.

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::commands::prelude::*;
use crate::types::string::StrRef;

pub const COMMANDS: &[Command] = &[
    Command::new("digest", Exactly(2), &[ReadOnly, Fast], digest).keys(first_key::READ).doc(
        "8.4.0",
        "key",
        "Hashes a string with XXH3.",
    ),
    Command::new("delex", AtLeast(2), &[Write, Fast], delex)
        .keys(&[KeySpec::at(1, &[RW, Delete, VariableFlags])])
        .doc(
            "8.4.0",
            "key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]",
            "Removes a key, perhaps only if its string passes a comparison.",
        ),
];

const DIGEST_LEN: usize = 16;
const BAD_DIGEST: Error = Error::fixed("ERR must be exactly 16 hexadecimal characters");
const BAD_CONDITION: Error = Error::fixed("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
const NOT_A_STRING: Error =
    Error::fixed("ERR Key should be of string type if conditions are specified");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Comparison {
    by_digest: bool,
    wants_equal: bool,
}

impl Comparison {
    pub fn named(word: &[u8]) -> Option<Self> {
        let (by_digest, wants_equal) = match word {
            b"ifeq" => (false, true),
            b"ifne" => (false, false),
            b"ifdeq" => (true, true),
            b"ifdne" => (true, false),
            _ => return None,
        };
        Some(Self { by_digest, wants_equal })
    }

    /// A missing key equals nothing, not even a malformed digest.
    pub fn holds(self, string: Option<StrRef<'_>>, operand: &[u8]) -> Result<bool> {
        let Some(string) = string else { return Ok(!self.wants_equal) };
        let is_equal = match self.by_digest {
            true if operand.len() != DIGEST_LEN => return Err(BAD_DIGEST),
            true => digest_of(string).eq_ignore_ascii_case(operand),
            false => string.len() == operand.len() && string.to_bytes() == operand,
        };
        Ok(is_equal == self.wants_equal)
    }
}

fn digest_of(string: StrRef<'_>) -> [u8; DIGEST_LEN] {
    /// A sparse string is spelled out this much at a time.
    const PIECE_LEN: usize = 64 * 1024;
    let hash = string.as_dense().map(xxh3_64).unwrap_or_else(|| {
        let mut hasher = Xxh3Default::new();
        for start in (0..string.len()).step_by(PIECE_LEN) {
            hasher.update(&string.slice(start..string.len().min(start + PIECE_LEN)));
        }
        hasher.digest()
    });
    std::array::from_fn(|digit| b"0123456789abcdef"[(hash >> (60 - 4 * digit)) as usize % 16])
}

/// `DIGEST key`
fn digest(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.bulk_or_null(cx.db.string(args.bytes()?)?.map(digest_of));
    Ok(())
}

/// `DELEX key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]`
fn delex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    if !matches!(args.len(), 0 | 2) {
        return Err(Error::arity("delex"));
    }
    let entry = if args.is_done() { cx.db.entry(key) } else { cx.db.read(key) };
    let allowed = match args.keyword() {
        Some(word) if entry.exists() => {
            let string = entry.string().or(Err(NOT_A_STRING))?;
            Comparison::named(word.lower()).ok_or(BAD_CONDITION)?.holds(string, args.bytes()?)?
        }
        _ => true,
    };
    let removed = allowed && entry.remove();
    if removed {
        cx.db.changed(key, Event::DEL);
    }
    cx.reply.bit(removed);
    Ok(())
}
