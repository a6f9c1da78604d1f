//! The numbers of INCRBYFLOAT and HINCRBYFLOAT.
//!
//! Redis computes these in C's `long double`, which has 64 significant bits on x86-64, and prints
//! 17 decimals. Both show in the answers: 300 + 0.1 is `300.10000000000000001`. The arithmetic is
//! done in software here, so that every CPU gives those same answers.

use std::fmt;
use std::ops::Neg;

use rustc_apfloat::ieee::X87DoubleExtended as Extended;
use rustc_apfloat::{Float, Round, Status};

const MAX_TEXT_LEN: usize = 5 * 1024 - 1;
const DECIMALS: usize = 17;
const DECIMAL_SCALE: u128 = 10u128.pow(DECIMALS as u32);

/// An 80-bit float that is never NaN.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct LongDouble(Extended);

impl LongDouble {
    pub const ZERO: Self = Self(Extended::ZERO);

    /// The largest that is finite.
    pub fn largest() -> Self {
        Self(Extended::largest())
    }

    /// Reads what C's `strtold` would read whole: decimal, hexadecimal or an infinity. NaN is
    /// refused, and so is a number that overflows, or underflows all the way to zero.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.len() > MAX_TEXT_LEN {
            return None;
        }
        let (negative, unsigned) = match text {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            _ => (false, text),
        };
        let magnitude = parse_short_decimal(unsigned).or_else(|| parse_any(unsigned))?;
        Some(Self(if negative { -magnitude } else { magnitude }))
    }

    /// The sum, if it is finite.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Some(Self((self.0 + other.0).value)).filter(|sum| sum.is_finite())
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }
}

impl Neg for LongDouble {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// The quick way for everyday numbers: no exponent, and at most 38 digits, 18 of them decimals.
fn parse_short_decimal(text: &[u8]) -> Option<Extended> {
    let (whole, decimals) = match text.iter().position(|&byte| byte == b'.') {
        Some(point) => (&text[..point], &text[point + 1..]),
        None => (text, &[][..]),
    };
    if decimals.len() > 18 || !(1..=38).contains(&(whole.len() + decimals.len())) {
        return None;
    }
    let digits = whole.iter().chain(decimals).try_fold(0u128, |number, &byte| {
        byte.is_ascii_digit().then(|| number * 10 + u128::from(byte - b'0'))
    })?;
    if digits == 0 || decimals.is_empty() {
        return Some(Extended::from_u128(digits).value);
    }
    // 128 bits over at most 60 leave more than 66. With the lowest standing in for the remainder,
    // they round to 64 as the exact quotient would.
    let shift = digits.leading_zeros();
    let (dividend, divisor) = (digits << shift, 10u128.pow(decimals.len() as u32));
    let quotient = (dividend / divisor) | u128::from(dividend % divisor != 0);
    Some(Extended::from_u128(quotient).value.scalbn(-(shift as i32)))
}

fn parse_any(text: &[u8]) -> Option<Extended> {
    let mut text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    if text == "inf" || text == "infinity" {
        return Some(Extended::INFINITY);
    }
    // The library's grammar differs from C's at the edges: it takes a second sign, NaN, and an
    // exponent with no digits, and it wants an exponent on every hexadecimal number.
    let is_hex = text.starts_with("0x");
    let starts_well = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    if !starts_well || (!is_hex && text.ends_with(['e', '+', '-'])) {
        return None;
    }
    if is_hex && !text.contains('p') {
        text.push_str("p0");
    }
    let parsed = Extended::from_str_r(&text, Round::NearestTiesToEven).ok()?;
    let vanished = parsed.value.is_zero() && parsed.status != Status::OK;
    (parsed.value.is_finite() && !vanished).then_some(parsed.value)
}

/// Rounds to 17 decimals and drops trailing zeros. There is never an exponent, nor a negative zero.
impl fmt::Display for LongDouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0.is_negative() { "-" } else { "" };
        if !self.is_finite() {
            return write!(f, "{sign}inf");
        }
        let bits = self.0.abs().to_bits();
        let (significand, exponent) = (bits as u64, (bits >> 64) as i32 - 16383 - 63);
        if exponent > 0 {
            // A whole number. The width and precision allow all its digits to be spelled out.
            return write!(f, "{:MAX_TEXT_LEN$.MAX_TEXT_LEN$}", self.0);
        }
        let scaled = shift_to_nearest_even(u128::from(significand) * DECIMAL_SCALE, -exponent);
        if scaled == 0 {
            return f.write_str("0");
        }
        write!(f, "{sign}{}", (scaled / DECIMAL_SCALE) as u64)?;
        // The leading 1 keeps the decimals' leading zeros.
        let mut buffer = itoa::Buffer::new();
        let decimals = buffer.format((scaled % DECIMAL_SCALE + DECIMAL_SCALE) as u64);
        match decimals[1..].trim_end_matches('0') {
            "" => Ok(()),
            decimals => write!(f, ".{decimals}"),
        }
    }
}

/// Divides a number below 2^126 by 2^`shift`.
fn shift_to_nearest_even(number: u128, shift: i32) -> u128 {
    match shift {
        0 => number,
        1..128 => (number + (1 << (shift - 1)) - 1 + (number >> shift & 1)) >> shift,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(a: &str, b: &str) -> Option<String> {
        let (a, b) = (LongDouble::parse(a.as_bytes())?, LongDouble::parse(b.as_bytes())?);
        Some(a.checked_add(b)?.to_string())
    }

    #[test]
    fn sums_print_as_in_redis() {
        for (a, b, expected) in [
            ("300", "0.1", "300.10000000000000001"),
            ("10.5", "0.1", "10.6"),
            ("5.0e3", "2.0E2", "5200"),
            ("-.5", "+0.", "-0.5"),
            ("0x10", "0X1.8P-1", "16.75"),
            ("0x1e", "0e99999999999", "30"),
            ("-0", "-4e-18", "0"),
            ("1e-17", "1e-4940", "0.00000000000000001"),
            ("0x1p-18", "0", "0.00000381469726562"),
            ("0x3p-18", "0", "0.00001144409179688"),
            ("18446744073709551615", "0", "18446744073709551615"),
            ("-1e25", "0", "-10000000000000000000000000"),
            ("0x1p100", "1", "1267650600228229401496703205376"),
        ] {
            assert_eq!(sum(a, b).as_deref(), Some(expected), "{a} + {b}");
        }
        let huge = sum("1e4932", "0").unwrap();
        assert_eq!(huge.len(), 4933);
        assert!(huge.starts_with("100000000000000000000601894938796389132383777425453311477378"));
    }

    #[test]
    fn malformed_and_unrepresentable_numbers_are_refused() {
        let texts = "|.|+|--1|-+1| 1|1 |1e|1e+|e5|1.2.3|0x|0x1p|nan|infin|1\0|1.2e4932|1e-4951\
                     |0x1p-16446|1e99999999999999999999|0x1p99999999999|0x1p-99999999999";
        for text in texts.split('|') {
            assert_eq!(LongDouble::parse(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn infinities_parse_but_never_add() {
        assert!(!LongDouble::parse(b"-Infinity").unwrap().is_finite());
        assert_eq!(sum("inf", "1"), None);
        assert_eq!(sum("inf", "-inf"), None);
        assert_eq!(sum("1e4932", "1e4932"), None);
    }

    #[test]
    fn the_quick_parser_agrees_with_the_general_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let (whole, decimals) = (rng.usize(1..=20), rng.usize(0..=18));
            let mut text: Vec<u8> = (0..whole + decimals).map(|_| rng.u8(b'0'..=b'9')).collect();
            text.insert(whole, b'.');
            assert_eq!(parse_short_decimal(&text), parse_any(&text), "{}", text.escape_ascii());
        }
    }
}
