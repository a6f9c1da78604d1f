//! `cjson.decode`. It is as lenient as Redis's, and its errors name the same tokens and places.

use super::{Setting, Settings};
use crate::resp::{parse_double, until_nul};
use crate::script::host::Host;
use crate::script::kept;
use crate::script::lua::{Exit, Item, Outcome, Raised, Stack};

pub fn decode(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    stack.require(stack.top() == 1, 1, "expected 1 argument")?;
    let input = stack.string_argument(1)?;
    if let [0, _, ..] | [_, 0, ..] = input {
        return Err(stack.fail("JSON parser does not support UTF-16 or UTF-32"));
    }
    let settings = Settings(stack.words());
    let mut parser =
        Parser { input: until_nul(input), next: 0, start: 0, text: host.text, settings };
    let first = parser.token(stack);
    parser.value(stack, first, 0)?;
    match parser.token(stack) {
        Token::End => Ok(Exit::Return(1)),
        other => Err(parser.unexpected(stack, "the end", other)),
    }
}

/// The lexer has pushed the value of a string, number, boolean or null.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    String,
    Number,
    Boolean,
    Null,
    Punctuation(u8),
    End,
    Invalid(Flaw),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flaw {
    Token,
    Number,
    Escape,
    UnicodeEscape,
    OpenString,
}

impl Token {
    fn name(self) -> &'static str {
        match self {
            Self::String => "T_STRING",
            Self::Number => "T_NUMBER",
            Self::Boolean => "T_BOOLEAN",
            Self::Null => "T_NULL",
            Self::Punctuation(b'{') => "T_OBJ_BEGIN",
            Self::Punctuation(b'}') => "T_OBJ_END",
            Self::Punctuation(b'[') => "T_ARR_BEGIN",
            Self::Punctuation(b']') => "T_ARR_END",
            Self::Punctuation(b':') => "T_COLON",
            Self::Punctuation(_) => "T_COMMA",
            Self::End => "T_END",
            Self::Invalid(Flaw::Token) => "invalid token",
            Self::Invalid(Flaw::Number) => "invalid number",
            Self::Invalid(Flaw::Escape) => "invalid escape code",
            Self::Invalid(Flaw::UnicodeEscape) => "invalid unicode escape code",
            Self::Invalid(Flaw::OpenString) => "unexpected end of string",
        }
    }
}

struct Parser<'a> {
    input: &'a [u8],
    next: usize,
    /// Where the last token began.
    start: usize,
    /// For a string with escapes.
    text: &'a mut Vec<u8>,
    settings: Settings<'a>,
}

impl Parser<'_> {
    /// Leaves on the stack the value that begins with `first`.
    #[inline]
    fn value(&mut self, stack: &mut Stack<'_>, first: Token, depth: i32) -> Outcome<()> {
        match first {
            Token::String | Token::Number | Token::Boolean | Token::Null => Ok(()),
            Token::Punctuation(b'{') => self.object(stack, depth + 1),
            Token::Punctuation(b'[') => self.array(stack, depth + 1),
            other => Err(self.unexpected(stack, "value", other)),
        }
    }

    fn object(&mut self, stack: &mut Stack<'_>, depth: i32) -> Outcome<()> {
        self.check_depth(stack, depth)?;
        // The order of its fields depends on how a table grew, so it grows as in Redis.
        let object = stack.push(Item::Table(0, 0));
        let mut token = self.token(stack);
        if token == Token::Punctuation(b'}') {
            return Ok(());
        }
        loop {
            if token != Token::String {
                return Err(self.unexpected(stack, "object key string", token));
            }
            match self.token(stack) {
                Token::Punctuation(b':') => token = self.token(stack),
                other => return Err(self.unexpected(stack, "colon", other)),
            }
            self.value(stack, token, depth)?;
            stack.set(object);
            match self.token(stack) {
                Token::Punctuation(b'}') => return Ok(()),
                Token::Punctuation(b',') => token = self.token(stack),
                other => return Err(self.unexpected(stack, "comma or object end", other)),
            }
        }
    }

    fn array(&mut self, stack: &mut Stack<'_>, depth: i32) -> Outcome<()> {
        self.check_depth(stack, depth)?;
        let array = stack.push(Item::Table(0, 0));
        if self.settings.get(Setting::MarkArrays) != 0 {
            stack.push(kept::JSON_ARRAY_METATABLE);
            stack.set_metatable(array);
        }
        let (mut token, mut length) = (self.token(stack), 0);
        if token == Token::Punctuation(b']') {
            return Ok(());
        }
        loop {
            self.value(stack, token, depth)?;
            length += 1;
            stack.set_element(array, length);
            match self.token(stack) {
                Token::Punctuation(b']') => return Ok(()),
                Token::Punctuation(b',') => token = self.token(stack),
                other => return Err(self.unexpected(stack, "comma or array end", other)),
            }
        }
    }

    fn check_depth(&self, stack: &mut Stack<'_>, depth: i32) -> Outcome<()> {
        if depth <= self.settings.get(Setting::DecodeMaxDepth) && stack.reserve(3) {
            return Ok(());
        }
        let place = format!("({depth}) at character {}", self.next);
        Err(stack.fail(format!("Found too many nested data structures {place}")))
    }

    #[cold]
    fn unexpected(&self, stack: &mut Stack<'_>, expected: &str, found: Token) -> Raised {
        let place = 1 + if let Token::Invalid(_) = found { self.next } else { self.start };
        stack.fail(format!("Expected {expected} but found {} at character {place}", found.name()))
    }

    #[inline]
    fn token(&mut self, stack: &mut Stack<'_>) -> Token {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.input.get(self.next) {
            self.next += 1;
        }
        self.start = self.next;
        match self.input.get(self.next) {
            Some(&mark @ (b'{' | b'}' | b'[' | b']' | b':' | b',')) => {
                self.next += 1;
                Token::Punctuation(mark)
            }
            Some(b'"') => self.string(stack).map_or_else(Token::Invalid, |()| Token::String),
            Some(_) => self.word(stack),
            None => Token::End,
        }
    }

    fn word(&mut self, stack: &mut Stack<'_>) -> Token {
        let rest = &self.input[self.next..];
        let (token, item, length) = match rest {
            [b't', b'r', b'u', b'e', ..] => (Token::Boolean, Item::Boolean(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Token::Boolean, Item::Boolean(false), 5),
            [b'n', b'u', b'l', b'l', ..] => (Token::Null, Item::Null, 4),
            _ => match read_number(rest, self.settings.get(Setting::DecodeInvalidNumbers) != 0) {
                Ok((number, length)) => (Token::Number, Item::Number(number), length),
                Err(flaw) => return Token::Invalid(flaw),
            },
        };
        stack.push(item);
        self.next += length;
        token
    }

    fn string(&mut self, stack: &mut Stack<'_>) -> Result<(), Flaw> {
        self.next += 1;
        self.text.clear();
        loop {
            let rest = &self.input[self.next..];
            let plain = &rest[..memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len())];
            self.next += plain.len();
            match rest.get(plain.len()).ok_or(Flaw::OpenString)? {
                b'"' if self.text.is_empty() => stack.push(plain),
                b'"' => {
                    self.text.extend_from_slice(plain);
                    stack.push(&self.text[..])
                }
                _ => {
                    self.text.extend_from_slice(plain);
                    self.next += unescape(&rest[plain.len()..], self.text)?;
                    continue;
                }
            };
            self.next += 1;
            return Ok(());
        }
    }
}

/// Appends what the escape at the start of `input` stands for, and returns its length.
fn unescape(input: &[u8], output: &mut Vec<u8>) -> Result<usize, Flaw> {
    output.push(match input.get(1) {
        Some(&same @ (b'"' | b'\\' | b'/')) => same,
        Some(b'b') => 0x08,
        Some(b'f') => 0x0c,
        Some(b'n') => b'\n',
        Some(b'r') => b'\r',
        Some(b't') => b'\t',
        Some(b'u') => {
            let units = input.chunks_exact(6).map_while(|escape| {
                let mut unit = [0; 2];
                hex::decode_to_slice(escape.strip_prefix(b"\\u")?, &mut unit).ok()?;
                Some(u16::from_be_bytes(unit))
            });
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            let character = character.ok_or(Flaw::UnicodeEscape)?;
            output.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Ok(6 * character.len_utf16());
        }
        _ => return Err(Flaw::Escape),
    });
    Ok(2)
}

/// Reads as much as C's `strtod` would, and returns the number and its length. Unless `is_lenient`,
/// the forms that JSON lacks most plainly are refused.
fn read_number(input: &[u8], is_lenient: bool) -> Result<(f64, usize), Flaw> {
    let sign = usize::from(matches!(input[0], b'+' | b'-'));
    let unsigned = &input[sign..];
    let is_next = |word: &&str| {
        unsigned.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()))
    };
    let starts_with_digit = unsigned.first().is_some_and(u8::is_ascii_digit);
    let word = ["infinity", "inf", "nan"].into_iter().filter(|_| !starts_with_digit).find(is_next);
    let is_hexadecimal = matches!(unsigned, [b'0', b'x' | b'X', ..]);
    let is_odd = input[0] == b'+'
        || word.is_some()
        || is_hexadecimal
        || matches!(unsigned, [b'0', b'0'..=b'9', ..]);
    let is_number = matches!(input[0], b'-' | b'0'..=b'9') || is_odd && is_lenient;
    if !is_number {
        return Err(Flaw::Token);
    }
    if is_odd && !is_lenient {
        return Err(Flaw::Number);
    }
    if is_hexadecimal
        && let digits @ 1.. = numeral_length(&unsigned[2..], u8::is_ascii_hexdigit, b'p')
    {
        let length = sign + 2 + digits;
        return Ok((parse_double(&input[..length]).ok_or(Flaw::Number)?, length));
    }
    let length =
        sign + word.map_or_else(|| numeral_length(unsigned, u8::is_ascii_digit, b'e'), str::len);
    let number = std::str::from_utf8(&input[..length]).ok().and_then(|text| text.parse().ok());
    Ok((number.ok_or(Flaw::Number)?, length))
}

/// The length of the `digits [. digits] [exponent]` at the start of `input`, or 0 with no digit.
#[inline]
fn numeral_length(input: &[u8], is_digit: impl Fn(&u8) -> bool, exponent_mark: u8) -> usize {
    let digits_from =
        |start: usize| input[start..].iter().take_while(|byte| is_digit(byte)).count();
    let mut end = digits_from(0);
    if input.get(end) == Some(&b'.') && (end > 0 || digits_from(1) > 0) {
        end += 1 + digits_from(end + 1);
    }
    if end == 0 || input.get(end).map(u8::to_ascii_lowercase) != Some(exponent_mark) {
        return end;
    }
    let power = end + 1 + usize::from(matches!(input.get(end + 1), Some(b'+' | b'-')));
    match input[power..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => end,
        count => power + count,
    }
}
