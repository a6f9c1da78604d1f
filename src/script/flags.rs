//! What a script declares about itself, and the `#!` line in which it does so.

use bitflags::bitflags;

use crate::resp::{Error, Result, words};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        const NO_WRITES = 1;
        const ALLOW_OOM = 1 << 1;
        const ALLOW_STALE = 1 << 2;
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

const NAMES: [(&str, Flags); 5] = [
    ("no-writes", Flags::NO_WRITES),
    ("allow-oom", Flags::ALLOW_OOM),
    ("allow-stale", Flags::ALLOW_STALE),
    ("no-cluster", Flags::NO_CLUSTER),
    ("allow-cross-slot-keys", Flags::ALLOW_CROSS_SLOT_KEYS),
];

impl Flags {
    pub fn named(name: &[u8]) -> Option<Self> {
        NAMES.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, flag)| flag)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().filter(move |&(_, flag)| self.contains(flag)).map(|(name, _)| name)
    }
}

/// Splits off the first line. The rest keeps the line's end, so that line numbers stay right.
fn split_first_line(source: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr2(b'\n', 0, source).filter(|&end| source[end] == b'\n')?;
    Some(source.split_at(end))
}

/// Reads `#!lua [flags=a,b]`. Returns the flags, if there is such a line, and the code.
pub fn read_script_header(source: &[u8]) -> Result<(Option<Flags>, &[u8])> {
    if !source.starts_with(b"#!") {
        return Ok((None, source));
    }
    let (line, code) =
        split_first_line(source).ok_or(Error::fixed("ERR Invalid script shebang"))?;
    let words = words::split(line).ok_or(Error::fixed("ERR Invalid engine in script shebang"))?;
    if words[0] != b"#!lua" {
        return Err(Error::quoting("ERR Unexpected engine in script shebang: ", &words[0], ""));
    }
    let mut flags = Flags::empty();
    for option in &words[1..] {
        let unknown = || Error::quoting("ERR Unknown lua shebang option: ", option, "");
        let list = option.strip_prefix(b"flags=").ok_or_else(unknown)?;
        for name in list.split(|&byte| byte == b',').filter(|_| !list.is_empty()) {
            let unknown = || Error::quoting("ERR Unexpected flag in script shebang: ", name, "");
            flags |= Flags::named(name).ok_or_else(unknown)?;
        }
    }
    Ok((Some(flags), code))
}

/// Reads `#!lua name=library`. Returns the name and the code.
pub fn read_library_header(source: &[u8]) -> Result<(Vec<u8>, &[u8])> {
    const INVALID: Error = Error::fixed("ERR Invalid library metadata");
    if !source.starts_with(b"#!") {
        return Err(Error::fixed("ERR Missing library metadata"));
    }
    let (line, code) = split_first_line(source).ok_or(INVALID)?;
    let (words, mut name) = (words::split(line).ok_or(INVALID)?, None);
    for option in &words[1..] {
        let value =
            option.split_at_checked(5).filter(|(key, _)| key.eq_ignore_ascii_case(b"name="));
        let (_, value) = value
            .ok_or_else(|| Error::quoting("ERR Invalid metadata value given: ", option, ""))?;
        if name.replace(value).is_some() {
            let twice = "ERR Invalid metadata value, name argument was given multiple times";
            return Err(Error::fixed(twice));
        }
    }
    let name = name.ok_or(Error::fixed("ERR Library name was not given"))?;
    check_name(name).map_err(|problem| Error::new(format!("ERR {problem}")))?;
    let engine = &words[0][2..];
    if !engine.eq_ignore_ascii_case(b"lua") {
        return Err(Error::quoting("ERR Engine '", engine, "' not found"));
    }
    Ok((name.into(), code))
}

/// For the name of a library or of a function.
pub fn check_name(name: &[u8]) -> Result<(), &'static str> {
    if name.is_empty() || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err("Library names can only contain letters, numbers, or underscores(_) and must \
                    be at least one character long");
    }
    Ok(())
}
