//! Words and quotes as redis-cli writes them, which inline commands and redis.conf share.

use super::until_nul;

use std::fmt::Write;

/// Splits `line` at white space. Returns `None` if a quote is left open or runs into other text.
pub fn split(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut rest = until_nul(line);
    let mut words = Vec::new();
    while let Some(start) = rest.iter().position(|&byte| !is_space(byte)) {
        let mut word = Vec::new();
        rest = take_word(&rest[start..], &mut word)?;
        words.push(word);
    }
    Some(words)
}

/// Writes `word` in double quotes, escaped so that it is printable and `split` reads it back.
pub fn quote(word: &[u8]) -> String {
    let mut quoted = String::from('"');
    for &byte in word {
        match ESCAPES.iter().find(|(_, meaning)| *meaning == byte) {
            Some(&(letter, _)) => quoted.extend(['\\', letter.into()]),
            None if matches!(byte, b' '..=b'~') => quoted.push(byte.into()),
            None => write!(quoted, "\\x{byte:02x}").expect("a string takes any text"),
        }
    }
    quoted + "\""
}

const ESCAPES: [(u8, u8); 7] = [
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'b', 8),
    (b'a', 7),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn take_word<'a>(mut rest: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        match rest {
            [] | [b' ' | b'\n' | b'\r' | b'\t', ..] => return Some(rest),
            [quote @ (b'"' | b'\''), tail @ ..] => {
                let rest = take_quoted(*quote, tail, word)?;
                return rest.first().is_none_or(|&byte| is_space(byte)).then_some(rest);
            }
            [byte, tail @ ..] => {
                word.push(*byte);
                rest = tail;
            }
        }
    }
}

fn take_quoted<'a>(quote: u8, mut rest: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
    loop {
        let (byte, tail) = match (quote, rest) {
            (_, []) => return None,
            (b'"', [b'\\', b'x', high, low, tail @ ..]) if hex(high).and(hex(low)).is_some() => {
                (hex(high)? << 4 | hex(low)?, tail)
            }
            (b'"', [b'\\', letter, tail @ ..]) => {
                let escape = ESCAPES.iter().find(|(known, _)| known == letter);
                (escape.map_or(*letter, |(_, meaning)| *meaning), tail)
            }
            (b'\'', [b'\\', b'\'', tail @ ..]) => (b'\'', tail),
            (_, [byte, tail @ ..]) if *byte == quote => return Some(tail),
            (_, [byte, tail @ ..]) => (*byte, tail),
        };
        word.push(byte);
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_escape() {
        let words = split(br#" set  "a b\x21\n" 'it\'s' x"y z" "" "#).unwrap();
        assert_eq!(words, [&b"set"[..], b"a b!\n", b"it's", b"xy z", b""]);
        assert_eq!(split(br#"a "open"#), None);
        assert_eq!(split(br#""a"b"#), None);
    }

    #[test]
    fn every_byte_survives_quoting() {
        let word: Vec<u8> = (0..=255).collect();
        assert_eq!(split(quote(&word).as_bytes()), Some(vec![word]));
    }
}
