//! Finds requests in a buffer, copying nothing and allocating only for what has arrived.

use super::{Error, Span, parse_int, words};

/// The longest inline command, and the longest line that may announce a length.
const MAX_LINE: usize = 64 * 1024;

/// An unfinished request with fewer arguments than this is simply parsed again.
const WORTH_RESUMING: usize = 32;

/// Input that is not RESP. The connection cannot go on after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolError {
    InlineTooLong,
    UnbalancedQuotes,
    CountTooLong,
    InvalidCount,
    LengthTooLong,
    InvalidLength,
    ExpectedBulk(u8),
}

impl From<ProtocolError> for Error {
    fn from(error: ProtocolError) -> Self {
        let cause: &[u8] = match error {
            ProtocolError::InlineTooLong => b"too big inline request",
            ProtocolError::UnbalancedQuotes => b"unbalanced quotes in request",
            ProtocolError::CountTooLong => b"too big mbulk count string",
            ProtocolError::InvalidCount => b"invalid multibulk length",
            ProtocolError::LengthTooLong => b"too big bulk count string",
            ProtocolError::InvalidLength => b"invalid bulk length",
            ProtocolError::ExpectedBulk(got) => {
                &[b"expected '$', got '", &[got][..], b"'"].concat()
            }
        };
        Self::new([b"ERR Protocol error: ", cause].concat())
    }
}

type Parsed<T> = Result<Option<T>, ProtocolError>;

/// Parses one connection's requests. It remembers how far it got in a request of many arguments,
/// so that the work stays linear however the request is cut into packets.
#[derive(Default)]
pub struct Parser {
    unfinished: Option<Box<Unfinished>>,
}

/// Offsets here count from the request's first byte, since the buffer may be shifted.
struct Unfinished {
    spans: Vec<Span>,
    next: usize,
    missing: usize,
}

impl Parser {
    /// Parses the request at `start`, appends its arguments to `spans`, and returns where it ends.
    /// Returns `None` if more input is needed. An empty request appends nothing.
    ///
    /// An inline command is unquoted in place, so it can be parsed only once.
    #[inline]
    pub fn parse(
        &mut self,
        input: &mut [u8],
        start: usize,
        spans: &mut Vec<Span>,
        max_bulk: usize,
    ) -> Parsed<usize> {
        let first = spans.len();
        let end = match input.get(start) {
            None => Ok(None),
            Some(b'*') if self.unfinished.is_some() => self.resume(input, start, spans, max_bulk),
            Some(b'*') => self.parse_array(input, start, spans, max_bulk),
            Some(_) => parse_inline(input, start, spans),
        };
        if !matches!(end, Ok(Some(_))) {
            spans.truncate(first);
        }
        end
    }

    #[inline]
    fn parse_array(
        &mut self,
        input: &[u8],
        start: usize,
        spans: &mut Vec<Span>,
        max_bulk: usize,
    ) -> Parsed<usize> {
        let line = &input[start..];
        let count =
            short_number_line(line, b'*').map_or_else(|| long_count_line(line), |it| Ok(Some(it)));
        let Some((count, rest)) = count? else { return Ok(None) };
        let mut next = input.len() - rest.len();
        let missing = parse_bulks(input, &mut next, count, spans, max_bulk)?;
        if missing == 0 {
            return Ok(Some(next));
        }
        if count - missing >= WORTH_RESUMING {
            let found = &spans[spans.len() - (count - missing)..];
            let rebase = |span: &Span| Span { start: span.start - start as u32, ..*span };
            let spans = found.iter().map(rebase).collect();
            self.unfinished = Some(Box::new(Unfinished { spans, next: next - start, missing }));
        }
        Ok(None)
    }

    #[cold]
    fn resume(
        &mut self,
        input: &[u8],
        start: usize,
        spans: &mut Vec<Span>,
        max_bulk: usize,
    ) -> Parsed<usize> {
        let mut state = self.unfinished.take().expect("the caller checked");
        let Unfinished { spans: found, next, missing } = &mut *state;
        *missing = parse_bulks(&input[start..], next, *missing, found, max_bulk)?;
        if *missing > 0 {
            self.unfinished = Some(state);
            return Ok(None);
        }
        spans.extend(found.iter().map(|span| Span { start: span.start + start as u32, ..*span }));
        Ok(Some(start + *next))
    }
}

/// Parses up to `count` bulk strings from `next` on, and returns how many have yet to arrive.
#[inline(always)]
fn parse_bulks(
    input: &[u8],
    next: &mut usize,
    count: usize,
    spans: &mut Vec<Span>,
    max_bulk: usize,
) -> Result<usize, ProtocolError> {
    let (mut rest, mut missing) = (&input[*next..], count);
    while missing > 0 {
        let (len, body) = match short_number_line(rest, b'$') {
            Some(found) => found,
            None => match long_length_line(rest)? {
                Some(found) => found,
                None => break,
            },
        };
        if len > max_bulk {
            return Err(ProtocolError::InvalidLength);
        }
        let Some(after) = body.get(len + 2..) else { break };
        spans.push(Span { start: (input.len() - body.len()) as u32, len: len as u32 });
        (rest, missing) = (after, missing - 1);
    }
    *next = input.len() - rest.len();
    Ok(missing)
}

/// Reads a line of one or two digits, such as `$12`. Returns its number and what follows it.
#[inline(always)]
fn short_number_line(input: &[u8], kind: u8) -> Option<(usize, &[u8])> {
    let value = |digit: &u8| usize::from(digit - b'0');
    match input {
        [first, ..] if *first != kind => None,
        [_, ones @ b'0'..=b'9', b'\r', _, rest @ ..] => Some((value(ones), rest)),
        [_, tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r', _, rest @ ..] => {
            Some((value(tens) * 10 + value(ones), rest))
        }
        _ => None,
    }
}

fn long_count_line(input: &[u8]) -> Parsed<(usize, &[u8])> {
    let Some((count, rest)) = number_line(input, ProtocolError::CountTooLong)? else {
        return Ok(None);
    };
    let count =
        count.filter(|&count| count <= i32::MAX.into()).ok_or(ProtocolError::InvalidCount)?;
    Ok(Some((count.max(0) as usize, rest)))
}

fn long_length_line(input: &[u8]) -> Parsed<(usize, &[u8])> {
    let Some((len, rest)) = number_line(input, ProtocolError::LengthTooLong)? else {
        return Ok(None);
    };
    if input[0] != b'$' {
        return Err(ProtocolError::ExpectedBulk(input[0]));
    }
    let len = len.and_then(|len| usize::try_from(len).ok()).ok_or(ProtocolError::InvalidLength)?;
    Ok(Some((len, rest)))
}

/// Returns the number after the line's first byte, if it is one, and what follows the line.
fn number_line(input: &[u8], too_long: ProtocolError) -> Parsed<(Option<i64>, &[u8])> {
    match memchr::memchr(b'\r', input) {
        Some(end) => {
            Ok(input.get(end + 2..).map(|rest| (input.get(1..end).and_then(parse_int), rest)))
        }
        None if input.len() > MAX_LINE => Err(too_long),
        None => Ok(None),
    }
}

fn parse_inline(input: &mut [u8], start: usize, spans: &mut Vec<Span>) -> Parsed<usize> {
    let rest = &input[start..];
    let Some(len) = memchr::memchr(b'\n', &rest[..rest.len().min(MAX_LINE + 2)]) else {
        return if rest.len() > MAX_LINE { Err(ProtocolError::InlineTooLong) } else { Ok(None) };
    };
    let line = &rest[..len];
    let words = words::split(line.strip_suffix(b"\r").unwrap_or(line));
    let mut next = start;
    for word in words.ok_or(ProtocolError::UnbalancedQuotes)? {
        input[next..next + word.len()].copy_from_slice(&word);
        spans.push(Span { start: next as u32, len: word.len() as u32 });
        next += word.len();
    }
    Ok(Some(start + len + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Request = Vec<Vec<u8>>;

    /// Feeds `wire` in packets of `packet` bytes, dropping parsed input as a connection does.
    fn parse_all(wire: &[u8], packet: usize) -> Result<Vec<Request>, ProtocolError> {
        let (mut parser, mut input, mut requests) = (Parser::default(), Vec::new(), Vec::new());
        for bytes in wire.chunks(packet) {
            input.extend_from_slice(bytes);
            let (mut start, mut spans) = (0, Vec::new());
            while let Some(end) = parser.parse(&mut input, start, &mut spans, 1000)? {
                requests.push(spans.drain(..).map(|span| span.of(&input).to_vec()).collect());
                start = end;
            }
            assert_eq!(spans, []);
            input.drain(..start);
        }
        Ok(requests)
    }

    #[test]
    fn packet_boundaries_do_not_matter() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut wire, mut expected) = (Vec::new(), Vec::<Request>::new());
        for count in [1, 3, 0, 100, 2, 40] {
            let request: Request = (0..count).map(|_| vec![b'\r'; random.usize(..120)]).collect();
            wire.extend(format!("*{count}\r\n").bytes());
            for argument in &request {
                wire.extend(
                    [format!("${}\r\n", argument.len()).as_bytes(), argument, b"\r\n"].concat(),
                );
            }
            wire.extend(b"get 'a b'\r\n");
            expected.extend([request, vec![b"get".to_vec(), b"a b".to_vec()]]);
        }
        for packet in [1, 2, 7, 100, 3000, wire.len()] {
            assert_eq!(parse_all(&wire, packet).as_ref(), Ok(&expected));
        }
    }

    #[test]
    fn bad_input_is_named() {
        let endless = |start: &str| format!("{start}{}", "1".repeat(MAX_LINE + 1));
        for (wire, error) in [
            ("*x\r\n".into(), ProtocolError::InvalidCount),
            ("*2147483648\r\n".into(), ProtocolError::InvalidCount),
            ("*1\r\n$-1\r\n".into(), ProtocolError::InvalidLength),
            ("*1\r\n$1001\r\n".into(), ProtocolError::InvalidLength),
            ("*1\r\n\r\n".into(), ProtocolError::ExpectedBulk(b'\r')),
            ("*1\r\n*1\r\n".into(), ProtocolError::ExpectedBulk(b'*')),
            ("a \"b\n".into(), ProtocolError::UnbalancedQuotes),
            (endless(""), ProtocolError::InlineTooLong),
            (endless("*"), ProtocolError::CountTooLong),
            (endless("*1\r\n$"), ProtocolError::LengthTooLong),
        ] {
            assert_eq!(parse_all(wire.as_bytes(), 4096), Err(error));
        }
    }
}
