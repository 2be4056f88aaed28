//! Generators of conversions. They make only those whose result ISO C defines.

use fastrand::Rng;

use super::conversion::{Conversion, Value, Word};
use crate::runtime::text::decimal::Decimal;
use crate::runtime::text::float::{Float, Format};
use crate::runtime::text::numerals::{self, LARGEST};
use crate::runtime::text::rounding::Rounding;
use crate::runtime::text::{one_in, pick};

/// What a check's formats are made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Formats {
    /// Many conversions, so that arguments of each type go on the stack.
    Mixed,
    Integers,
    Strings,
    /// `%f`, `%e` and `%g`.
    Decimals,
    Hexadecimals,
    NonFinite,
    LongDoubles,
    Ties,
    Directed,
    /// Mixed, with `%n`.
    Counts,
    /// Mixed, with POSIX's `%1$d`.
    Numbered,
}

pub const FORMATS: &[(&str, Formats)] = &[
    ("mixed", Formats::Mixed),
    ("integers", Formats::Integers),
    ("strings", Formats::Strings),
    ("decimal-floats", Formats::Decimals),
    ("hexadecimal-floats", Formats::Hexadecimals),
    ("infinity-and-nan", Formats::NonFinite),
    ("long-doubles", Formats::LongDoubles),
    ("ties", Formats::Ties),
    ("directed-rounding", Formats::Directed),
    ("counts", Formats::Counts),
    ("numbered-arguments", Formats::Numbered),
];

pub const INTEGER_LENGTHS: &[&str] = &["", "", "", "hh", "h", "l", "ll", "j", "z", "t"];

impl Formats {
    pub fn has_many_conversions(self) -> bool {
        matches!(self, Self::Mixed | Self::Counts | Self::Numbered)
    }

    /// Its part of a function's cases, in sixteenths.
    pub fn share(self) -> usize {
        match self {
            Self::Integers | Self::Decimals => 16,
            Self::Hexadecimals | Self::Ties | Self::LongDoubles | Self::Directed => 5,
            Self::Strings => 3,
            Self::Mixed | Self::NonFinite | Self::Counts | Self::Numbered => 1,
        }
    }

    pub fn conversion(self, rng: &mut Rng, size: usize) -> Conversion {
        let either = pick(rng, &[Format::DOUBLE, Format::DOUBLE, Format::LONG_DOUBLE]);
        match self {
            Self::Integers => integer(rng, size),
            Self::Strings => string(rng, size),
            Self::Decimals => float(rng, Format::DOUBLE, b"feEgG", size),
            Self::LongDoubles => float(rng, Format::LONG_DOUBLE, b"fFeEgG", size),
            Self::Hexadecimals => float(rng, either, b"aaA", size),
            Self::Directed if one_in(rng, 4) => float(rng, either, b"a", size),
            Self::Directed => float(rng, either, b"feg", size),
            Self::Ties => tie(rng, either, size),
            Self::NonFinite => {
                let ordinal = pick(rng, &[either.infinity(), either.nan()]);
                let value =
                    Value::Float(Float { format: either, is_negative: rng.bool(), ordinal });
                Conversion { value, ..float(rng, either, b"fFeEgGaA", size) }
            }
            Self::Counts if rng.bool() => {
                Conversion { length: pick(rng, INTEGER_LENGTHS), ..bare(b'n', Value::Count) }
            }
            Self::Mixed | Self::Counts | Self::Numbered => match rng.u8(..5) {
                0 => string(rng, size / 2),
                1 | 2 => integer(rng, size * 3 / 4),
                _ => Conversion {
                    precision: rng.i32(-1..9),
                    ..float(rng, either, b"fFeEgG", size / 4)
                },
            },
        }
    }
}

pub fn bare(specifier: u8, value: Value) -> Conversion {
    Conversion {
        flags: heapless::Vec::new(),
        width: 0,
        precision: -1,
        length: "",
        specifier,
        value,
    }
}

/// A width or a precision, now and then more than a library's buffer of padding.
fn amount(rng: &mut Rng, size: usize) -> i32 {
    if size >= LARGEST - 2 && one_in(rng, 6) {
        pick(rng, &[255, 256, 257, 512, 530]) + rng.i32(0..2) * rng.i32(0..24)
    } else {
        rng.i32(0..4 + size as i32 * 3 / 2)
    }
}

/// Adds some of these flags, in any order and perhaps twice, with a width and a precision.
fn decorated(rng: &mut Rng, flags: &[u8], size: usize, mut conversion: Conversion) -> Conversion {
    conversion.flags.extend((0..rng.usize(..=(1 + size / 3).min(5))).map(|_| pick(rng, flags)));
    if rng.bool() {
        conversion.width = amount(rng, size) * if one_in(rng, 8) { -1 } else { 1 };
    }
    conversion.precision = match rng.u8(..12) {
        0..4 => -1,
        4 => -rng.i32(2..9),
        5 => 0,
        _ => amount(rng, size),
    };
    conversion
}

fn integer(rng: &mut Rng, size: usize) -> Conversion {
    let (specifier, length) = (pick(rng, b"ddiuoxX"), pick(rng, INTEGER_LENGTHS));
    let magnitude = numerals::magnitude(rng, size, 10) as usize;
    let mut bits = if one_in(rng, 3) { magnitude.wrapping_neg() } else { magnitude };
    if matches!(length, "" | "h" | "hh") && rng.bool() {
        // The ABI leaves the high half of an `int`'s register undefined.
        bits ^= rng.usize(..) << 32;
    }
    let flags: &[u8] = if b"diu".contains(&specifier) { b"-+ 00" } else { b"-+ 00##" };
    decorated(rng, flags, size, Conversion { length, ..bare(specifier, Value::Integer(bits)) })
}

/// Printable ASCII, so that it also suits the wide functions.
pub fn word(rng: &mut Rng, length: usize) -> Word {
    (0..length).map(|_| rng.u8(b' '..=b'~')).collect()
}

fn string(rng: &mut Rng, size: usize) -> Conversion {
    if one_in(rng, 3) {
        let character = bare(b'c', Value::Integer(rng.usize(0x20..0x7F)));
        return Conversion { precision: -1, ..decorated(rng, b"-+ ", size, character) };
    }
    let length = (amount(rng, size) as usize).min(300);
    let text = bare(b's', Value::String(word(rng, length)));
    decorated(rng, b"--+ ", size, text)
}

fn float(rng: &mut Rng, format: Format, specifiers: &[u8], size: usize) -> Conversion {
    let mut value = match rng.u8(..16) {
        0 => Float { format, is_negative: false, ordinal: 0 },
        1..10 if specifiers[0] != b'a' => numerals::nearly_decimal(rng, format, size),
        _ => numerals::float(rng, format, size),
    };
    value.is_negative = one_in(rng, 3);
    let length = if format == Format::DOUBLE { pick(rng, &["", "", "l"]) } else { "L" };
    let plain = Conversion { length, ..bare(pick(rng, specifiers), Value::Float(value)) };
    let mut conversion = decorated(rng, b"-+ 00#", size, plain);
    if specifiers[0] == b'a' && rng.bool() {
        conversion.precision = rng.i32(-1..=format.fraction_bits as i32 / 4 + 1);
    }
    // Up to 1.2.5, musl prints 16 digits for `%.15La`.
    if specifiers[0] == b'a' && format == Format::X87 && conversion.precision == 15 {
        conversion.precision = 14;
    }
    conversion
}

/// A float whose last digit is 5, with the precision that cuts off just that digit.
fn tie(rng: &mut Rng, format: Format, size: usize) -> Conversion {
    let odd = 2 * rng.u128(..2 << size) + 1;
    let parts = match rng.i32(-3 - 2 * size as i32..=size as i32 / 2) {
        power @ ..0 => (odd, power),
        zeros => (odd * 5_u128.pow(zeros as u32 + 1), zeros),
    };
    let mut conversion = float(rng, format, b"feg", size / 2);

    let value = format.round(Rounding::ToNearest, rng.bool(), parts, false).float;
    let number = Decimal::of(value.parts());
    let first_place = if conversion.specifier == b'f' { 0 } else { number.top() };
    conversion.precision = first_place - number.bottom() - i32::from(conversion.specifier != b'g');
    Conversion { value: Value::Float(value), ..conversion }
}
