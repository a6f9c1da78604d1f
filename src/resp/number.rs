//! Integers and doubles as Redis reads and prints them.

use std::io::Write;

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

/// Reads a 64-bit integer in its one canonical spelling: no `+`, spaces or leading zeros.
#[inline]
pub fn parse_int(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        _ => (false, text),
    };
    // Nineteen digits always fit in a `u64`.
    if digits.len() > 19 || !matches!(digits.first(), Some(b'1'..=b'9')) {
        return None;
    }
    let mut magnitude = 0u64;
    for byte in digits {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit);
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// An unsigned number, as in a cursor or a stream id. Beyond plain integers, which must not be
/// negative, it takes what C's `strtoull` does: leading spaces and zeros, and a sign that wraps.
#[inline]
pub fn parse_unsigned(text: &[u8]) -> Option<u64> {
    if let Some(number) = parse_int(text) {
        return number.try_into().ok();
    }
    let text = str::from_utf8(text.trim_ascii_start()).ok()?;
    match text.strip_prefix('-') {
        Some(digits) if !digits.starts_with('+') => digits.parse().ok().map(u64::wrapping_neg),
        _ => text.parse().ok(),
    }
}

/// Reads a double. NaN is refused, and so is a finite number that rounds to zero or infinity.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    match parse_int(text) {
        Some(integer) => Some(integer as f64),
        None => parse_fraction(std::str::from_utf8(text).ok()?),
    }
}

/// Reads a double as C's `strtod` reads a whole C string: it may be empty, start with spaces, or
/// round to zero or infinity. NaN is still refused.
#[inline]
pub fn parse_double_loosely(text: &[u8]) -> Option<f64> {
    parse_double(text).or_else(|| match text.split(|&byte| byte == 0).next()? {
        [] => Some(0.0),
        text => {
            let text = std::str::from_utf8(text.trim_ascii_start()).ok()?;
            text.parse().ok().filter(|value: &f64| !value.is_nan()).or(parse_hexadecimal(text))
        }
    })
}

fn parse_fraction(text: &str) -> Option<f64> {
    let Ok(value) = text.parse::<f64>() else { return parse_hexadecimal(text) };
    let mantissa = || text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    let out_of_range =
        (value == 0.0 || value.is_infinite()) && mantissa().any(|byte| matches!(byte, b'1'..=b'9'));
    (!value.is_nan() && !out_of_range).then_some(value)
}

/// C's `0x1.8p3`, in which the exponent is optional.
#[cold]
fn parse_hexadecimal(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))?;
    let exponent = if text.contains(['p', 'P']) { "" } else { "p0" };
    let parsed = Double::from_str_r(&format!("{text}{exponent}"), Round::NearestTiesToEven).ok()?;
    let out_of_range =
        parsed.value.is_infinite() || parsed.value.is_zero() && !parsed.status.is_empty();
    (!out_of_range).then(|| f64::from_bits(parsed.value.to_bits() as u64))
}

/// Room to print one double: its shortest exact digits, in Redis's layout.
#[derive(Default)]
pub struct DoubleBuffer {
    integer: itoa::Buffer,
    text: [u8; 32],
}

impl DoubleBuffer {
    #[inline]
    pub fn format(&mut self, value: f64) -> &[u8] {
        const LARGEST_PRINTED_WHOLE: f64 = (1u64 << 62) as f64;
        if value != 0.0 && value.abs() <= LARGEST_PRINTED_WHOLE && (value as i64) as f64 == value {
            return self.integer.format(value as i64).as_bytes();
        }
        self.format_shortest(value)
    }

    /// As `format`, but a whole number is no exception: a hundred million is `1e+8`.
    pub fn format_shortest(&mut self, value: f64) -> &[u8] {
        match value {
            0.0 if value.is_sign_negative() => b"-0",
            0.0 => b"0",
            f64::INFINITY => b"inf",
            f64::NEG_INFINITY => b"-inf",
            _ if value.is_nan() => b"nan",
            _ => self.format_finite(value),
        }
    }

    /// Prints as C's `%.17g`: 17 digits, whether or not fewer would do.
    pub fn format_in_full(&mut self, value: f64) -> &[u8] {
        const DIGITS: i32 = 17;
        if !value.is_finite() || value.fract() == 0.0 && value.abs() < 1e17 {
            return self.format(value);
        }
        let scientific = format!("{value:.*e}", DIGITS as usize - 1);
        let (mantissa, power) = scientific.split_once('e').expect("the format has an exponent");
        let power: i32 = power.parse().expect("an exponent is an integer");
        let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
        let text = if (-4..DIGITS).contains(&power) {
            trim(&format!("{value:.*}", (DIGITS - 1 - power) as usize))
        } else {
            format!("{}e{power:+03}", trim(mantissa))
        };
        self.text[..text.len()].copy_from_slice(text.as_bytes());
        &self.text[..text.len()]
    }

    fn format_finite(&mut self, value: f64) -> &[u8] {
        const ZEROS: &[u8] = b"0000000";
        let mut room = [0; 32];
        let (digits, scale) = shortest_digits(value.abs(), &mut room);
        let count = digits.len() as i32;
        let exponent = scale + count - 1;
        let sign: &[u8] = if value < 0.0 { b"-" } else { b"" };
        let pieces: [&[u8]; 4] = if (0..8).contains(&scale) {
            [digits, &ZEROS[..scale as usize], b"", b""]
        } else if scale < 0 && (scale > -7 || exponent.abs() < 4) {
            match usize::try_from(exponent) {
                Ok(last_whole) => [&digits[..=last_whole], b".", &digits[last_whole + 1..], b""],
                Err(_) => [b"0.", &ZEROS[..(-exponent - 1) as usize], digits, b""],
            }
        } else {
            let point: &[u8] = if count > 1 { b"." } else { b"" };
            [&digits[..1], point, &digits[1..], if exponent < 0 { b"e-" } else { b"e+" }]
        };
        let power = self.integer.format(exponent.abs()).as_bytes();
        let power = if pieces[3].is_empty() { b"" } else { power };
        let mut free = &mut self.text[..];
        for piece in [sign].iter().chain(&pieces).chain([&power]) {
            free.write_all(piece).expect("a double has at most 17 digits");
        }
        let unused = free.len();
        &self.text[..self.text.len() - unused]
    }
}

/// Returns `(digits, scale)` such that the positive `value` is `digits * 10^scale`, with no zero
/// at either end of the digits.
fn shortest_digits(value: f64, room: &mut [u8; 32]) -> (&[u8], i32) {
    let mut shortest = zmij::Buffer::new();
    let text = shortest.format_finite(value);
    let (mantissa, power) = text.split_once('e').unwrap_or((text, "0"));
    let mut scale: i32 = power.parse().expect("an exponent is an integer");
    let (mut len, mut in_fraction) = (0, false);
    for byte in mantissa.bytes() {
        scale -= i32::from(in_fraction);
        match byte {
            b'.' => in_fraction = true,
            b'0' if len == 0 => {}
            digit => (room[len], len) = (digit, len + 1),
        }
    }
    while room[len - 1] == b'0' {
        (len, scale) = (len - 1, scale + 1);
    }
    (&room[..len], scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_one_spelling() {
        for value in [0, 1, -1, 10, i64::MAX, i64::MIN] {
            assert_eq!(parse_int(value.to_string().as_bytes()), Some(value));
        }
        for text in ["", "-", "-0", "+1", "01", " 1", "1 ", "9223372036854775808", "1e3"] {
            assert_eq!(parse_int(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn doubles_out_of_range_are_refused() {
        for text in
            ["", " 1", "1 ", "nan", "1e400", "1e-400", "1e", ".", "0x", "0x1p99999999999", "0x.p1"]
        {
            assert_eq!(parse_double(text.as_bytes()), None, "{text:?}");
        }
        assert_eq!(parse_double(b"-Infinity"), Some(f64::NEG_INFINITY));
        assert_eq!(parse_double(b"0e10"), Some(0.0));
        assert_eq!(parse_double(b"-0x1.8"), Some(-1.5));
    }

    #[test]
    fn doubles_print_in_redis_layout() {
        let texts = ["-0", "0.00001", "1e-7", "1e+21", "-1.5", "1700000000.123456", "1.25e+100"];
        for text in texts.into_iter().chain(["100000000000000000", "0.30000000000000004"]) {
            assert_eq!(DoubleBuffer::default().format(text.parse().unwrap()), text.as_bytes());
        }
    }

    #[test]
    fn every_double_reads_back_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..50_000 {
            let everyday = random.f64() * 10f64.powi(random.i32(-12..28));
            let value = if round % 2 == 0 { f64::from_bits(random.u64(..)) } else { everyday };
            let read = parse_double(DoubleBuffer::default().format(value));
            assert_eq!(read, Some(value).filter(|value| !value.is_nan()));
        }
    }

    #[test]
    fn doubles_print_in_full_as_in_c() {
        for (value, text) in [
            (1.1, "1.1000000000000001"),
            (-0.5, "-0.5"),
            (100.0, "100"),
            (1e17, "1e+17"),
            (0.0001, "0.0001"),
            (-1e-5, "-1.0000000000000001e-05"),
        ] {
            assert_eq!(DoubleBuffer::default().format_in_full(value), text.as_bytes());
        }
    }
}
