//! A reply that keeps its wire type, and prints in the notation of the transcripts.

use std::fmt;
use std::io::{self, BufRead, ErrorKind, Read};

/// Equal to a `&str` that holds its printed form: `assert_eq!(client.call("INCR n"), ":1")`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reply {
    Simple(Vec<u8>),
    Error(Vec<u8>),
    Integer(i64),
    Bulk(Vec<u8>),
    NullBulk,
    NullArray,
    Null,
    Double(String),
    Boolean(bool),
    BigNumber(String),
    Verbatim(Vec<u8>),
    BulkError(Vec<u8>),
    Array(Vec<Reply>),
    Set(Vec<Reply>),
    Push(Vec<Reply>),
    Map(Vec<(Reply, Reply)>),
    Attributed(Vec<(Reply, Reply)>, Box<Reply>),
}

impl Reply {
    /// Reads one reply, and is strict about its form.
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let [kind, body @ .., b'\r', b'\n'] = line.as_slice() else { return Err(not_resp(&line)) };
        let text = || String::from_utf8_lossy(body).into_owned();
        let integer = || canonical_integer(body).ok_or_else(|| not_resp(&line));
        let length = || usize::try_from(integer()?).map_err(|_| not_resp(&line));
        Ok(match (kind, body) {
            (b'+', _) => Self::Simple(body.to_vec()),
            (b'-', _) => Self::Error(body.to_vec()),
            (b':', _) => Self::Integer(integer()?),
            (b'$', b"-1") => Self::NullBulk,
            (b'*', b"-1") => Self::NullArray,
            (b'_', b"") => Self::Null,
            (b',', _) => Self::Double(text()),
            (b'#', b"t" | b"f") => Self::Boolean(body == b"t"),
            (b'(', _) => Self::BigNumber(text()),
            (b'$', _) => Self::Bulk(read_payload(input, length()?)?),
            (b'=', _) => Self::Verbatim(read_payload(input, length()?)?),
            (b'!', _) => Self::BulkError(read_payload(input, length()?)?),
            (b'*', _) => Self::Array(read_items(input, length()?)?),
            (b'~', _) => Self::Set(read_items(input, length()?)?),
            (b'>', _) => Self::Push(read_items(input, length()?)?),
            (b'%', _) => Self::Map(read_pairs(input, length()?)?),
            (b'|', _) => Self::Attributed(read_pairs(input, length()?)?, Self::read(input)?.into()),
            _ => return Err(not_resp(&line)),
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::NullBulk | Self::NullArray | Self::Null)
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_) | Self::BulkError(_))
    }

    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Simple(bytes) | Self::Bulk(bytes) | Self::Verbatim(bytes) => bytes,
            _ => panic!("expected a string, got {self}"),
        }
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        str::from_utf8(self.bytes()).expect("a reply in UTF-8")
    }

    /// An integer, or a string that holds one.
    #[track_caller]
    pub fn integer(&self) -> i64 {
        let number = match self {
            Self::Integer(number) => Some(*number),
            _ => canonical_integer(self.bytes()),
        };
        let Some(number) = number else { panic!("expected an integer, got {self}") };
        number
    }

    #[track_caller]
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Push(items) => items,
            _ => panic!("expected an array, got {self}"),
        }
    }

    /// The value under `name` in a RESP3 map.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Map(pairs) = self else { return None };
        pairs.iter().find(|(key, _)| key.bytes() == name.as_bytes()).map(|(_, value)| value)
    }
}

fn canonical_integer(digits: &[u8]) -> Option<i64> {
    let text = str::from_utf8(digits).ok()?;
    text.parse::<i64>().ok().filter(|number| number.to_string() == text)
}

fn not_resp(line: &[u8]) -> io::Error {
    let start = &line[..line.len().min(80)];
    io::Error::new(ErrorKind::InvalidData, format!("not RESP: {}", quote(start)))
}

fn read_payload(input: &mut impl BufRead, length: usize) -> io::Result<Vec<u8>> {
    let (mut payload, mut end) = (Vec::new(), [0; 2]);
    input.take(length as u64).read_to_end(&mut payload)?;
    input.read_exact(&mut end)?;
    if &end == b"\r\n" { Ok(payload) } else { Err(not_resp(&end)) }
}

fn read_items(input: &mut impl BufRead, count: usize) -> io::Result<Vec<Reply>> {
    (0..count).map(|_| Reply::read(input)).collect()
}

fn read_pairs(input: &mut impl BufRead, count: usize) -> io::Result<Vec<(Reply, Reply)>> {
    (0..count).map(|_| Ok((Reply::read(input)?, Reply::read(input)?))).collect()
}

/// Double-quotes bytes, in a form that redis-cli reads back.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\'' => text.push('\''),
            _ => text.extend(byte.escape_ascii().map(char::from)),
        }
    }
    text + "\""
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |bytes: &[u8]| {
            let is_plain = !bytes.is_empty() && bytes.iter().all(u8::is_ascii_alphanumeric);
            if is_plain { bytes.escape_ascii().to_string() } else { quote(bytes) }
        };
        let list = |items: &[Self]| items.iter().map(Self::to_string).collect::<Vec<_>>().join(" ");
        let map = |pairs: &[(Self, Self)]| {
            pairs.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
        };
        match self {
            Self::Simple(bytes) => write!(f, "+{}", word(bytes)),
            Self::Error(bytes) => write!(f, "-{}", word(bytes)),
            Self::Integer(number) => write!(f, ":{number}"),
            Self::Bulk(bytes) => f.write_str(&quote(bytes)),
            Self::NullBulk => f.write_str("$-1"),
            Self::NullArray => f.write_str("*-1"),
            Self::Null => f.write_str("_"),
            Self::Double(digits) => write!(f, ",{digits}"),
            Self::Boolean(value) => f.write_str(if *value { "#t" } else { "#f" }),
            Self::BigNumber(digits) => write!(f, "({digits}"),
            Self::Verbatim(bytes) => write!(f, "={}", quote(bytes)),
            Self::BulkError(bytes) => write!(f, "!{}", quote(bytes)),
            Self::Array(items) => write!(f, "[{}]", list(items)),
            Self::Set(items) => write!(f, "~[{}]", list(items)),
            Self::Push(items) => write!(f, ">[{}]", list(items)),
            Self::Map(pairs) => write!(f, "{{{}}}", map(pairs)),
            Self::Attributed(pairs, reply) => write!(f, "|{{{}}} {reply}", map(pairs)),
        }
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq<&str> for Reply {
    fn eq(&self, printed: &&str) -> bool {
        self.to_string().as_str() == *printed
    }
}
