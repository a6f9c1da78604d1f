//! LCS: what two strings have in common.

use super::max_len;
use crate::commands::prelude::*;
use crate::types::string::lcs::{Match, matches};

pub const COMMANDS: &[Command] = &[Command::new("lcs", AtLeast(3), &[ReadOnly], lcs)
    .keys(&[KeySpec::range(1, 1, 1, &[RO, Access])])
    .doc(
        "7.0.0",
        "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
        "Finds the longest common subsequence of two strings.",
    )];

const NOT_STRINGS: Error = Error::fixed("ERR The specified keys must contain string values");
const LEN_AND_IDX: Error =
    Error::fixed("ERR If you want both the length and indexes, please just use IDX.");
const TOO_BIG: Error =
    Error::fixed("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");

#[derive(Default)]
struct Options {
    len: bool,
    idx: bool,
    min_match_len: i64,
    with_match_len: bool,
}

impl Options {
    fn parse(args: &mut Args<'_>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"len" => options.len = true,
                b"idx" => options.idx = true,
                b"minmatchlen" => options.min_match_len = args.int()?,
                b"withmatchlen" => options.with_match_len = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        if options.len && options.idx { Err(LEN_AND_IDX) } else { Ok(options) }
    }
}

/// `LCS key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]`
fn lcs(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let strings = cx.db.strings(args.several(2)?).or(Err(NOT_STRINGS))?;
    let [a, b] = [0, 1].map(|which| strings[which].unwrap_or_default());
    let options = Options::parse(args)?;
    // The limit is Redis's, whose table takes four bytes a cell. It bounds the time here too.
    if (a.len() + 1).saturating_mul(b.len() + 1) > max_len(cx.settings) / 4 {
        return Err(TOO_BIG);
    }
    let a = a.to_bytes();
    let matches = matches(&a, &b.to_bytes());
    let total = matches.iter().map(|found| found.len).sum();
    if options.idx {
        cx.reply.map(2);
        cx.reply.bulk("matches");
        reply_matches(cx.reply, &matches, &options);
        cx.reply.bulk("len");
        cx.reply.count(total);
    } else if options.len {
        cx.reply.count(total);
    } else {
        let stretches = matches.iter().rev().map(|found| &a[found.a_start..][..found.len]);
        cx.reply.bulk(stretches.collect::<Vec<_>>().concat());
    }
    Ok(())
}

fn reply_matches(reply: &mut Replies, matches: &[Match], options: &Options) {
    let listed = matches.iter().filter(|found| found.len as i64 >= options.min_match_len);
    reply.array(listed.clone().count());
    for &Match { a_start, b_start, len } in listed {
        reply.array(2 + usize::from(options.with_match_len));
        for start in [a_start, b_start] {
            reply.array(2);
            reply.count(start);
            reply.count(start + len - 1);
        }
        if options.with_match_len {
            reply.count(len);
        }
    }
}
