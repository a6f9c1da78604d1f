//! OBJECT: how a key is stored, in Redis's terms.

use crate::commands::Handler;
use crate::commands::prelude::*;
use crate::keyspace::Entry;
use crate::resp::parse_int;
use crate::types::string::StrRef;

pub const COMMANDS: &[Command] =
    &[Command::container("object", SUBCOMMANDS).doc("2.2.3", "", "Tells how a key is stored.")];

const SUBCOMMANDS: &[Command] = &[
    row("encoding", encoding).doc("2.2.3", "key", "Names the encoding that Redis would use."),
    row("freq", freq).doc("4.0.0", "key", "Tells how often a key is used, under an LFU policy."),
    row("idletime", idletime).doc("2.2.3", "key", "Tells the seconds since a key was last used."),
    row("refcount", refcount).doc("2.2.3", "key", "Answers 1: no two keys share a value."),
    Command::help("6.2.0"),
];

const fn row(name: &'static str, handler: Handler) -> Command {
    const KEYS: &[KeySpec] = &[KeySpec::at(2, &[RO])];
    Command::new(name, Exactly(3), &[ReadOnly], handler).keys(KEYS).tips(&[tip::VARIES])
}

/// The answer to `OBJECT ENCODING`.
pub fn encoding_of(entry: Entry<'_>, key: &[u8]) -> Option<&'static str> {
    match entry.string() {
        Ok(Some(StrRef::Plain(bytes))) if !entry.is_raw() && parse_int(bytes).is_some() => {
            Some("int")
        }
        Ok(Some(string)) if !entry.is_raw() && is_embedded(key.len(), string.len()) => {
            Some("embstr")
        }
        Ok(string) => string.map(|_| "raw"),
        Err(_) => entry.into_value().map(|value| value.encoding()),
    }
}

/// Redis embeds a string that fits in one cache line with its key.
fn is_embedded(key_len: usize, len: usize) -> bool {
    key_len + len <= 41
}

/// `OBJECT ENCODING key`
fn encoding(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    cx.reply.bulk_or_null(encoding_of(cx.db.inspect(key), key));
    Ok(())
}

/// `OBJECT FREQ key`
fn freq(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if cx.db.inspect(args.bytes()?).exists() {
        return Err(Error::fixed(
            "ERR An LFU maxmemory policy is not selected, access frequency not tracked. Please \
             note that when switching between policies at runtime LRU and LFU data will take some \
             time to adjust.",
        ));
    }
    cx.reply.null();
    Ok(())
}

/// `OBJECT IDLETIME key`
fn idletime(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    match cx.db.inspect(args.bytes()?).idle_seconds() {
        Some(seconds) => cx.reply.int(seconds.into()),
        None => cx.reply.null(),
    }
    Ok(())
}

/// `OBJECT REFCOUNT key`
fn refcount(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if cx.db.inspect(args.bytes()?).exists() {
        cx.reply.int(1)
    } else {
        cx.reply.null()
    }
    Ok(())
}
