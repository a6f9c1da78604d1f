//! An error reply. Those that many families give are named here; the rest are constants beside
//! their commands.

use std::borrow::Cow;

use super::{Args, until_nul};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The text of an error reply, starting with its code, as in `ERR syntax error`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cow<'static, [u8]>);

impl Error {
    pub const SYNTAX: Self = Self::fixed("ERR syntax error");
    pub const WRONG_TYPE: Self =
        Self::fixed("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const NOT_AN_INTEGER: Self = Self::fixed("ERR value is not an integer or out of range");
    pub const NOT_A_FLOAT: Self = Self::fixed("ERR value is not a valid float");
    pub const NEGATIVE: Self = Self::fixed("ERR value is out of range, must be positive");
    pub const OVERFLOW: Self = Self::fixed("ERR increment or decrement would overflow");
    pub const NOT_FINITE: Self = Self::fixed("ERR increment would produce NaN or Infinity");
    pub const NO_KEYS: Self = Self::fixed("ERR numkeys should be greater than 0");
    pub const NO_SUCH_KEY: Self = Self::fixed("ERR no such key");

    pub const fn fixed(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        Self(Cow::Owned(text.into()))
    }

    /// An error that repeats a client's bytes, which need not be UTF-8, between two texts.
    pub fn quoting(before: &str, quoted: &[u8], after: &str) -> Self {
        // Redis formats these as C strings.
        let quoted = until_nul(quoted);
        Self::new([before.as_bytes(), quoted, after.as_bytes()].concat())
    }

    pub fn arity(command: &str) -> Self {
        Self::new(format!("ERR wrong number of arguments for '{command}' command"))
    }

    /// For a subcommand whose arguments are wrong in a way that its arity cannot tell.
    pub fn subcommand_syntax(args: &Args<'_>) -> Self {
        let container = String::from_utf8_lossy(args.get(0).unwrap_or_default()).to_uppercase();
        let name = args.get(1).unwrap_or_default();
        Self::quoting(
            "ERR unknown subcommand or wrong number of arguments for '",
            &name[..name.len().min(128)],
            &format!("'. Try {container} HELP."),
        )
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }

    /// The first word, such as `WRONGTYPE`.
    pub fn code(&self) -> &[u8] {
        memchr::memchr(b' ', &self.0).map_or(b"ERR", |end| &self.0[..end])
    }
}
