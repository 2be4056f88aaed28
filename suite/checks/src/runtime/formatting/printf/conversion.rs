//! A reference for one conversion of `printf`, from ISO C 7.21.6.1.

use core::iter::repeat_n;

use crate::runtime::text::decimal::Decimal;
use crate::runtime::text::float::{Float, Format};
use crate::runtime::text::put;
use crate::runtime::text::rounding::Rounding;

/// Room for every digit of the greatest `long double`.
pub type Output = heapless::Vec<u8, 5400>;

pub type Word = heapless::Vec<u8, 320>;

#[derive(Clone)]
#[allow(clippy::large_enum_variant)] // there is no allocator to box the string
pub enum Value {
    /// The whole register. The conversion uses only the bits of its type.
    Integer(usize),
    Float(Float),
    String(Word),
    /// The place for `%n`.
    Count,
}

/// A conversion, with any `*` already replaced by its argument.
#[derive(Clone)]
pub struct Conversion {
    pub flags: heapless::Vec<u8, 12>,
    /// A negative one, which only a `*` can give, is a `-` flag.
    pub width: i32,
    /// A negative one is as none.
    pub precision: i32,
    pub length: &'static str,
    pub specifier: u8,
    pub value: Value,
}

/// What decides how to judge a float that was printed differently.
#[derive(Clone, Copy, Default)]
pub struct Accuracy {
    pub is_tie: bool,
    /// It has more digits than Annex F wants correctly rounded.
    pub is_long: bool,
    /// Rounding has made `%#g` change its style. glibc then drops the zeros, as in `1.e+06`.
    pub carries_into_exponent: bool,
}

/// The bytes of the integer type that a length modifier names.
pub fn integer_size(length: &str) -> usize {
    match length {
        "hh" => 1,
        "h" => 2,
        "" => 4,
        _ => 8,
    }
}

impl Conversion {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn precision(&self) -> Option<usize> {
        self.precision.try_into().ok()
    }

    fn sign(&self, is_negative: bool, prefix: &mut Word) {
        let for_others = [b'+', b' '].into_iter().find(|&flag| self.has(flag));
        prefix.extend(if is_negative { Some(b'-') } else { for_others });
    }

    /// Appends the right text. Where ISO C lets a library choose, the choice is read from `seen`,
    /// which must then be the text of this conversion alone.
    pub fn print(&self, rounding: Rounding, seen: &[u8], output: &mut Output) -> Accuracy {
        let (mut prefix, mut body, mut accuracy) =
            (Word::new(), Output::new(), Accuracy::default());
        let mut may_pad_with_zeros = false;
        match &self.value {
            Value::Count => {}
            Value::String(text) => {
                body.extend(text.iter().copied().take(self.precision().unwrap_or(usize::MAX)))
            }
            &Value::Integer(bits) if self.specifier == b'c' => body.extend([bits as u8]),
            &Value::Integer(bits) => {
                self.integer(bits, &mut prefix, &mut body);
                may_pad_with_zeros = self.precision().is_none();
            }
            &Value::Float(value) => {
                self.sign(value.is_negative, &mut prefix);
                may_pad_with_zeros = value.is_finite();
                if !value.is_finite() {
                    non_finite(value, seen, &mut body);
                } else if self.specifier | 0x20 == b'a' {
                    prefix.extend(*b"0x");
                    self.hexadecimal(value, rounding, seen, &mut body);
                } else {
                    accuracy = self.decimal(value, rounding, &mut body);
                }
            }
        }
        if self.specifier.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        let padding =
            (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len());
        let [before, zeros, after] = match () {
            _ if self.has(b'-') || self.width < 0 => [0, 0, padding],
            _ if self.has(b'0') && may_pad_with_zeros => [0, padding, 0],
            _ => [padding, 0, 0],
        };
        output.extend(repeat_n(b' ', before).chain(prefix).chain(repeat_n(b'0', zeros)));
        output.extend_from_slice(&body).expect("every case fits");
        output.extend(repeat_n(b' ', after));
        accuracy
    }

    fn integer(&self, bits: usize, prefix: &mut Word, body: &mut Output) {
        let unused = 64 - 8 * integer_size(self.length);
        let mut magnitude = bits << unused >> unused;
        if matches!(self.specifier, b'd' | b'i') {
            let value = (bits << unused).cast_signed() >> unused;
            self.sign(value < 0, prefix);
            magnitude = value.unsigned_abs();
        }
        let digits = self.precision().unwrap_or(1);
        match self.specifier {
            _ if magnitude == 0 && digits == 0 => {}
            b'o' => put!(body, "{magnitude:0digits$o}"),
            b'x' | b'X' => put!(body, "{magnitude:0digits$x}"),
            _ => put!(body, "{magnitude:0digits$}"),
        }
        match self.specifier {
            b'o' if self.has(b'#') && body.first() != Some(&b'0') => prefix.extend(*b"0"),
            b'x' | b'X' if self.has(b'#') && magnitude != 0 => prefix.extend(*b"0x"),
            _ => {}
        }
    }

    fn decimal(&self, value: Float, rounding: Rounding, body: &mut Output) -> Accuracy {
        let (mut number, style) = (Decimal::of(value.parts()), self.specifier | 0x20);
        let mut precision = self.precision().unwrap_or(6) as i32;
        if style == b'g' {
            precision = precision.max(1) - 1;
        }
        let last_place = if style == b'f' { 0 } else { number.top() } - precision;
        let is_long = number.top() - last_place.max(number.bottom()) >= Format::EXACT_DIGITS as i32;
        let remainder = number.round(last_place, rounding, value.is_negative);

        let top = number.top();
        let is_fixed = style == b'f' || (style == b'g' && (-4..=precision).contains(&top));
        let units = if is_fixed { 0 } else { top };
        let mut lowest = if style == b'f' { 0 } else { top } - precision;
        if style == b'g' && !self.has(b'#') {
            lowest = number.bottom().min(units);
        }
        for place in (lowest..=top.max(units)).rev() {
            body.push(b'0' + number.digit(place)).expect("every case fits");
            if place == units && (lowest < units || self.has(b'#')) {
                body.extend(*b".");
            }
        }
        if !is_fixed {
            put!(body, "e{top:+03}");
        }
        let is_tie = remainder.is_some_and(|against_half| against_half.is_eq());
        let carries_into_exponent = style == b'g' && self.has(b'#') && last_place == 0 && !is_fixed;
        Accuracy { is_tie, is_long, carries_into_exponent }
    }

    /// A library chooses the exponent, within the four that leave one digit before the point. With no
    /// precision, it may also add zeros.
    fn hexadecimal(&self, value: Float, rounding: Rounding, seen: &[u8], body: &mut Output) {
        let (significand, exponent) = value.parts();
        let leading = significand.checked_ilog2().map_or(0, |bit| exponent + bit as i32);
        let mut parts = seen.trim_ascii().split(|&byte| byte | 0x20 == b'p');
        let seen_digits = parts.next().and_then(|it| it.split(|&byte| byte == b'.').nth(1));
        let seen_power = parts.next().and_then(|it| str::from_utf8(it).ok()?.parse::<i32>().ok());
        let at_power = |power: i32| {
            let fraction_bits = power - exponent - significand.trailing_zeros() as i32;
            let needed =
                if significand == 0 { 0 } else { (fraction_bits.max(0) as usize).div_ceil(4) };
            let digits = self.precision().unwrap_or(needed.max(seen_digits.map_or(0, <[u8]>::len)));
            let (kept, stripped) =
                (digits.min(needed), significand >> (significand.trailing_zeros() % 128));
            let scaled = match u32::try_from(fraction_bits - 4 * kept as i32) {
                Ok(cut) => rounding.shift(value.is_negative, stripped, cut, false).0,
                Err(_) if significand == 0 => 0,
                Err(_) => stripped << (4 * kept as i32 - fraction_bits),
            };
            (power, scaled, kept, digits)
        };
        // A subnormal may instead keep the exponent of the least normal value, and a leading 0.
        let is_subnormal = value.ordinal < value.format.least_normal();
        let highest = if is_subnormal { 1 - value.format.greatest_exponent() } else { leading + 1 };
        let allowed = |power: &i32| significand != 0 && (leading - 3..=highest).contains(power);
        let has_one_digit = |&(_, scaled, kept, _): &(i32, u128, usize, usize)| {
            (u128::from(!is_subnormal)..16).contains(&(scaled >> (4 * kept)))
        };
        let chosen = seen_power.filter(allowed).map(at_power).filter(has_one_digit);
        let (power, scaled, kept, digits) = chosen.unwrap_or_else(|| at_power(leading));
        put!(body, "{scaled:0width$x}", width = kept + 1);
        body.extend(repeat_n(b'0', digits - kept));
        if digits > 0 || self.has(b'#') {
            body.insert(1, b'.').expect("every case fits");
        }
        put!(body, "p{power:+}");
    }
}

/// A library may write `infinity` in full, and put characters in brackets after `nan`.
fn non_finite(value: Float, seen: &[u8], body: &mut Output) {
    let seen = seen.trim_ascii();
    let brackets = seen.iter().position(|&byte| byte == b'(').filter(|_| seen.ends_with(b")"));
    let (word, more) = match value.is_nan() {
        true => ("nan", brackets.map_or(&b""[..], |at| &seen[at..])),
        false if seen.last().is_some_and(|byte| byte | 0x20 == b'y') => ("infinity", &b""[..]),
        false => ("inf", &b""[..]),
    };
    body.extend(word.bytes().chain(more.iter().copied()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::text::{numerals, seeded};

    #[test]
    fn fixed_notation_is_as_core_prints_it() {
        let rng = &mut seeded();
        for size in numerals::sizes(4000) {
            let (value, precision) = (numerals::float(rng, Format::DOUBLE, size), rng.usize(..60));
            let conversion = Conversion {
                flags: heapless::Vec::new(),
                width: 0,
                precision: precision as i32,
                length: "",
                specifier: b'f',
                value: Value::Float(value),
            };
            let (mut seen, mut wanted) = (Output::new(), Output::new());
            conversion.print(Rounding::ToNearest, b"", &mut seen);
            put!(&mut wanted, "{:.precision$}", f64::from_bits(value.to_bits() as u64));
            assert_eq!(str::from_utf8(&seen), str::from_utf8(&wanted));
        }
    }
}
