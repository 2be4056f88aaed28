//! Reference readers for the numbers that `strtol`, `strtod` and `scanf` take, from ISO C 7.22.1.

use super::decimal::Decimal;
use super::float::{Float, Format, InRange, Rounded};
use super::rounding::Rounding;

pub const SPACES: &[u8] = b" \t\n\x0B\x0C\r";

/// The number at the start of a text.
pub struct Reading<T> {
    pub value: T,
    /// The length of the longest number, or 0 if there is none.
    pub used: usize,
    /// The text goes on as the start of a longer number would, as in `0x` or `1e+`. There `strtod`
    /// steps back, and `scanf`, which cannot, must fail.
    pub is_unfinished: bool,
}

struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Passes white space and a sign, and says whether that was a minus.
    fn after_sign(text: &'a [u8]) -> (Self, bool) {
        let mut cursor = Self { text, at: 0 };
        cursor.take_while(|byte| SPACES.contains(&byte));
        let is_negative = cursor.sign();
        (cursor, is_negative)
    }

    fn sign(&mut self) -> bool {
        !self.take(b"+") && self.take(b"-")
    }

    /// Passes a word in either case, if it comes next.
    fn take(&mut self, word: &[u8]) -> bool {
        let next = self.text[self.at..].get(..word.len());
        let is_next = next.is_some_and(|next| next.eq_ignore_ascii_case(word));
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.at;
        while self.at < self.text.len() && wanted(self.text[self.at]) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    fn digits(&mut self, base: u32) -> &'a [u8] {
        self.take_while(|byte| digit_value(byte) < base)
    }
}

/// 36 or more for what is no digit in any base.
fn digit_value(byte: u8) -> u32 {
    match byte {
        b'0'..=b'9' => byte as u32 - b'0' as u32,
        b'a'..=b'z' | b'A'..=b'Z' => (byte as u32 & 31) + 9,
        _ => u32::MAX,
    }
}

/// The value of digits, or `most` if it is greater.
fn value_of(digits: &[u8], base: u32, most: i128) -> i128 {
    let next = |value: i128, &digit| value * i128::from(base) + i128::from(digit_value(digit));
    digits.iter().fold(0, |value, digit| next(value, digit).min(most))
}

/// A magnitude that 64 bits cannot hold is given as 2 to the 64.
pub fn integer(text: &[u8], base: u32) -> Reading<i128> {
    let (mut cursor, is_negative) = Cursor::after_sign(text);
    let has_prefix = matches!(base, 0 | 16) && cursor.take(b"0x");
    let base = match base {
        _ if has_prefix => 16,
        0 if text.get(cursor.at) == Some(&b'0') => 8,
        0 => 10,
        _ => base,
    };
    let digits = cursor.digits(base);
    if digits.is_empty() {
        let used = if has_prefix { cursor.at - 1 } else { 0 };
        return Reading { value: 0, used, is_unfinished: has_prefix };
    }
    let magnitude = value_of(digits, base, 1 << 64);
    let value = if is_negative { -magnitude } else { magnitude };
    Reading { value, used: cursor.at, is_unfinished: false }
}

/// A float, and how many significant decimal digits it was written with.
pub fn float(text: &[u8], format: Format, rounding: Rounding) -> Reading<(Rounded, usize)> {
    let (mut cursor, is_negative) = Cursor::after_sign(text);
    let exact = |is_negative, ordinal, used, is_unfinished| {
        let float = Float { format, is_negative, ordinal };
        Reading { value: (Rounded { float, range: InRange::Yes }, 0), used, is_unfinished }
    };
    if cursor.take(b"inf") {
        let (is_long, used) = (cursor.take(b"inity"), cursor.at);
        return exact(is_negative, format.infinity(), used, !is_long && cursor.take(b"i"));
    }
    if cursor.take(b"nan") {
        let (short, is_open) = (cursor.at, cursor.take(b"("));
        cursor.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_closed = is_open && cursor.take(b")");
        let used = if is_closed { cursor.at } else { short };
        return exact(is_negative, format.nan(), used, is_open && !is_closed);
    }

    let is_hexadecimal = cursor.take(b"0x");
    let (base, start) = (if is_hexadecimal { 16 } else { 10 }, cursor.at);
    let whole = cursor.digits(base).len();
    let fraction = if cursor.take(b".") { cursor.digits(base).len() } else { 0 };
    match whole + fraction {
        0 if is_hexadecimal => return exact(is_negative, 0, start - 1, true),
        0 => return exact(false, 0, 0, false),
        _ => {}
    }
    let (written, mut used, mut exponent) = (&text[start..cursor.at], cursor.at, 0);
    if cursor.take(if is_hexadecimal { b"p" } else { b"e" }) {
        let (sign, digits) = (if cursor.sign() { -1 } else { 1 }, cursor.digits(10));
        if !digits.is_empty() {
            // No text here has enough digits to bring a greater exponent back into range.
            (used, exponent) = (cursor.at, sign * value_of(digits, 10, 1 << 20) as i32);
        }
    }
    let is_unfinished = used < cursor.at;
    let Some(first) = written.iter().position(|&digit| digit > b'0') else {
        return exact(is_negative, 0, used, is_unfinished);
    };
    let last = written.iter().rposition(|&digit| digit > b'0').unwrap_or(first);
    let (digits, top) =
        (&written[first..=last], whole as i32 - first as i32 - (first < whole) as i32);
    let value = if is_hexadecimal {
        const KEPT: usize = 30;
        let mut values = digits.iter().filter(|&&digit| digit != b'.').map(|&it| digit_value(it));
        let significand =
            (0..KEPT).fold(0, |high, _| high * 16 + values.next().unwrap_or(0) as u128);
        let parts = (significand, exponent + 4 * (top + 1 - KEPT as i32));
        (format.round(rounding, is_negative, parts, values.next().is_some()), 0)
    } else {
        let count = digits.len() - usize::from((first..last).contains(&whole));
        (Decimal::round_digits(digits, top + exponent, format, rounding, is_negative), count)
    };
    Reading { value, used, is_unfinished }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::text::numerals::{self, Numeral};
    use crate::runtime::text::{quoted, seeded};

    #[test]
    fn decimal_floats_are_read_as_core_reads_them() {
        let (rng, mut text) = (&mut seeded(), Numeral::new());
        for format in [Format::FLOAT, Format::DOUBLE] {
            for case in 0..4000 {
                text.clear();
                match case % 2 {
                    0 => numerals::short_decimal(rng, format, case / 200, &mut text),
                    _ => numerals::near_a_tie(rng, format, case / 200, &mut text),
                }
                let written = str::from_utf8(&text).unwrap();
                let wanted = match format {
                    Format::FLOAT => written.parse::<f32>().unwrap().to_bits().into(),
                    _ => written.parse::<f64>().unwrap().to_bits(),
                };
                let Reading { value: (rounded, _), used, .. } =
                    float(&text, format, Rounding::ToNearest);
                let seen = (rounded.float.to_bits(), used);
                assert_eq!(seen, (wanted.into(), text.len()), "{}", quoted(&text));
            }
        }
    }
}
