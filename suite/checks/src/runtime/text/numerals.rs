//! Generators of numbers, as values and as text. Each takes a `size` from 0 to [`LARGEST`], so that
//! a check can try the simplest first.

use core::iter::repeat_n;

use fastrand::Rng;
use heapless::VecView;

use super::decimal::Decimal;
use super::float::{Float, Format};
use super::rounding::Rounding;
use super::{one_in, pick, put, reading};

pub const LARGEST: usize = 20;

/// Room for more digits than any library's buffer holds.
pub type Numeral = heapless::Vec<u8, 24_000>;

/// The size for each of so many cases, rising evenly.
pub fn sizes(cases: usize) -> impl Iterator<Item = usize> {
    (0..cases).map(move |case| case * (LARGEST + 1) / cases)
}

/// A magnitude of up to about 70 bits, often next to the limit of an integer type.
pub fn magnitude(rng: &mut Rng, size: usize, base: u32) -> u128 {
    let (base, any) =
        (u128::from(base), rng.u128(..) >> (128 - rng.usize(1..=4 + size * 66 / LARGEST)));
    let limit = 1 << pick(rng, &[7, 8, 15, 16, 31, 32, 32, 63, 63, 63, 64, 64, 64]);
    match rng.u8(..8) {
        0 => rng.u128(..3),
        _ if size < LARGEST / 4 => any,
        1 | 2 => limit + rng.u128(..5) - 2,
        3 => limit + rng.u128(..4 * base) - 2 * base.min(64),
        // A digit more than a number near a limit has.
        4 => (limit + rng.u128(..5) - 3) * base + rng.u128(..base),
        _ => any,
    }
}

fn either_case(rng: &mut Rng, letters: &[u8], text: &mut VecView<u8>) {
    let cased = |letter: &u8| if rng.bool() { letter.to_ascii_uppercase() } else { *letter };
    text.extend(letters.iter().map(cased));
}

fn digits_in(rng: &mut Rng, value: u128, base: u32, text: &mut VecView<u8>) {
    if value >= base.into() {
        digits_in(rng, value / u128::from(base), base, text);
    }
    let digit = (value % u128::from(base)) as usize;
    either_case(rng, &b"0123456789abcdefghijklmnopqrstuvwxyz"[digit..=digit], text);
}

fn sign(rng: &mut Rng, text: &mut VecView<u8>) {
    text.extend(pick(rng, &["", "", "-", "-", "+"]).bytes());
}

/// Mostly none, and else a few of this byte.
fn padding(rng: &mut Rng, byte: u8, most: usize, text: &mut VecView<u8>) {
    if one_in(rng, 4) {
        text.extend(repeat_n(byte, rng.usize(..=most)));
    }
}

/// Mostly none.
pub fn spaces(rng: &mut Rng, text: &mut VecView<u8>) {
    while one_in(rng, 3) {
        text.extend([pick(rng, reading::SPACES)]);
    }
}

/// An integer for `strtol` with this base, which may be 0.
pub fn integer(rng: &mut Rng, base: u32, size: usize, text: &mut VecView<u8>) {
    let written = if base == 0 { pick(rng, &[8, 10, 16]) } else { base };
    sign(rng, text);
    match (base, written) {
        (0, 8) => text.extend(*b"0"),
        (0, 16) => either_case(rng, b"0x", text),
        (16, _) if rng.bool() => either_case(rng, b"0x", text),
        _ => {}
    }
    if (base, written) != (0, 10) {
        padding(rng, b'0', size, text);
    }
    let value = magnitude(rng, size, written);
    digits_in(rng, value, written, text);
}

/// A finite float that is not negative, often at an edge of its format or of its binade.
pub fn float(rng: &mut Rng, format: Format, size: usize) -> Float {
    let (bias, bits) = (format.greatest_exponent(), format.fraction_bits);
    // The far ends of `long double` take milliseconds each, so only a few cases go there.
    let reach = if size < LARGEST * 3 / 4 { 2 + 5 * size as i32 } else { 1100 }.min(bias);
    let field = match rng.u8(..8) {
        0 | 1 if size >= LARGEST / 2 && bias < 1100 => {
            pick(rng, &[0, 0, 1, 2, 2 * bias - 1, 2 * bias])
        }
        _ => bias + rng.i32(-reach..=reach),
    };
    let (any, full) = (rng.u128(..format.least_normal()), format.least_normal() - 1);
    let fraction = match rng.u8(..8) {
        0 => rng.u128(..3),
        1 => full - rng.u128(..3),
        2 | 3 => any & (full << rng.u32(..=bits)),
        4 => any >> rng.u32(..=bits),
        _ => any,
    };
    Float { format, is_negative: false, ordinal: ((field as u128) << bits) | fraction }
}

/// The float nearest to a few decimal digits, which makes for long carries when it is printed.
pub fn nearly_decimal(rng: &mut Rng, format: Format, size: usize) -> Float {
    let mut digits = heapless::Vec::<u8, 64>::new();
    let top = rng.i32(-2 - size as i32..=2 + size as i32);
    significant_digits(rng, size.min(17), &mut digits);
    Decimal::round_digits(&digits, top, format, Rounding::ToNearest, false).float
}

/// Up to `size + 1` digits, often with a run of nines or zeros. The first is not 0.
fn significant_digits(rng: &mut Rng, size: usize, digits: &mut VecView<u8>) {
    let run = pick(rng, &[None, None, Some(b'9'), Some(b'0')]);
    digits.extend([if rng.bool() { run.unwrap_or(b'1').max(b'1') } else { rng.u8(b'1'..=b'9') }]);
    for left in (0..rng.usize(..=size)).rev() {
        let is_free = one_in(rng, if left < 2 { 2 } else { 16 });
        let free = if one_in(rng, 4) { b'5' } else { rng.u8(b'0'..=b'9') };
        digits.extend([run.filter(|_| !is_free).unwrap_or(free)]);
    }
}

/// Writes digits whose first has the place `top`, with the point anywhere and an exponent to suit.
/// `marker` and `step` are `e` and 1, or `p` and the 4 bits of a hexadecimal digit.
fn spell(
    rng: &mut Rng,
    digits: &[u8],
    top: i32,
    (marker, step): (u8, i32),
    text: &mut VecView<u8>,
) {
    let count = digits.len() as i32;
    let before_point = match rng.u8(..4) {
        0 if top.abs() < 30 => top / step + 1,
        0 | 1 => 1,
        2 => count,
        _ => rng.i32(-12..=count + 12),
    };
    padding(rng, b'0', 12, text);
    let (whole, fraction) = digits.split_at(before_point.clamp(0, count) as usize);
    text.extend_from_slice(whole).expect("the text has room");
    text.extend(repeat_n(b'0', (before_point - count).max(0) as usize));
    if !fraction.is_empty() || one_in(rng, 4) {
        text.extend(*b".");
        text.extend(repeat_n(b'0', (-before_point).max(0) as usize));
        text.extend_from_slice(fraction).expect("the text has room");
        padding(rng, b'0', 30, text);
    }
    let exponent = top - (before_point - 1) * step;
    if exponent != 0 || one_in(rng, 8) {
        either_case(rng, &[marker], text);
        text.extend(if exponent < 0 { "-" } else { pick(rng, &["", "+"]) }.bytes());
        padding(rng, b'0', 12, text);
        put!(text, "{}", exponent.abs());
    }
}

/// A decimal float with few enough digits that Annex F has it correctly rounded.
pub fn short_decimal(rng: &mut Rng, format: Format, size: usize, text: &mut VecView<u8>) {
    let mut digits = heapless::Vec::<u8, 64>::new();
    let top = if rng.bool() {
        significant_digits(rng, size, &mut digits);
        rng.i32(-2 - size as i32..=4 + size as i32)
    } else {
        let (significand, exponent) = float(rng, format, size).parts();
        let tie = Decimal::of((2 * significand + 1, exponent - 1));
        digits.extend((0..=size as i32).map(|index| b'0' + tie.digit(tie.top() - index)));
        // Cut short it lies below the tie, and this mostly puts it above.
        if let Some(last @ b'0'..=b'8') = digits.last_mut().filter(|_| rng.bool()) {
            *last += 1;
        }
        tie.top() + if one_in(rng, 8) { rng.i32(-2..=2) } else { 0 }
    };
    sign(rng, text);
    spell(rng, &digits, top, (b'e', 1), text);
}

/// Every digit of a point at or between two floats, or of a number a hair to either side of that.
pub fn near_a_tie(rng: &mut Rng, format: Format, size: usize, text: &mut VecView<u8>) {
    let (below, distance) = (float(rng, format, size), rng.usize(..=2 * size));
    near_a_tie_above(rng, below, distance, text);
}

/// As [`near_a_tie`], just above this float. The hair is `distance` digits past the last.
pub fn near_a_tie_above(rng: &mut Rng, below: Float, distance: usize, text: &mut VecView<u8>) {
    let (significand, exponent) = below.parts();
    let quarters = (4 * significand + pick(rng, &[0, 1, 2, 2, 2, 2, 2, 3])).max(1);
    let point = Decimal::of((quarters, exponent - 2));
    let mut digits = Numeral::new();
    digits.extend((point.bottom()..=point.top()).rev().map(|place| b'0' + point.digit(place)));
    let (last, length) = (digits.len() - 1, digits.len() + distance);
    match rng.u8(..3) {
        0 => {}
        1 if last > 0 => {
            digits[last] -= 1;
            digits.resize(length + 1, b'9').expect("the text has room");
        }
        _ => {
            digits.resize(length, b'0').expect("the text has room");
            digits.extend([rng.u8(b'1'..=b'9')]);
        }
    }
    sign(rng, text);
    spell(rng, &digits, point.top(), (b'e', 1), text);
}

/// A hexadecimal float, often with more bits than the format holds.
pub fn hexadecimal(rng: &mut Rng, format: Format, size: usize, text: &mut VecView<u8>) {
    let mut value = float(rng, format, size);
    if size > LARGEST / 2 && one_in(rng, 8) {
        value.ordinal = pick(rng, &[0, 1, format.least_normal() - 1, format.infinity() - 1]);
    }
    let ((significand, exponent), shift) = (value.parts(), rng.i32(2..6));
    let quarters = (4 * significand + pick(rng, &[0, 0, 1, 2, 2, 2, 3])).max(1);
    let mut digits = heapless::Vec::<u8, 96>::new();
    digits_in(rng, quarters << (shift - 2), 16, &mut digits);
    let top = exponent - shift + 4 * (digits.len() as i32 - 1);
    match rng.u8(..4) {
        0 => digits.truncate(1 + size / 2),
        1 => digits.extend(repeat_n(b'0', rng.usize(..=size)).chain([pick(rng, b"18f")])),
        _ => {}
    }
    sign(rng, text);
    either_case(rng, b"0x", text);
    let beyond = if size > LARGEST / 2 && one_in(rng, 8) { rng.i32(-4..=4) } else { 0 };
    spell(rng, &digits, top + beyond, (b'p', 4), text);
}

/// A zero, an infinity or a NaN.
pub fn special(rng: &mut Rng, text: &mut VecView<u8>) {
    sign(rng, text);
    let words =
        ["inf", "infinity", "nan", "0", "0.0", ".0e5", "0x0", "0x.0p-3", "0x00.p1", "00e-999"];
    let word = pick(rng, &words);
    either_case(rng, word.as_bytes(), text);
}

/// Cuts a text short, changes a byte or adds one, with a taste for the bytes that numbers have and
/// for their neighbours in ASCII.
pub fn damage(rng: &mut Rng, text: &mut VecView<u8>) {
    let (at, byte) = (rng.usize(..=text.len()), pick(rng, b"0019..++--eEpPxXfFgG/:@`[{ ,_()in"));
    match rng.u8(..4) {
        0 => text.truncate(at),
        1 if at < text.len() => text[at] = byte,
        2 => text.insert(at, byte).expect("the text has room"),
        _ => text.extend([byte]),
    }
}
