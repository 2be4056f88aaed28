//! Exact decimal numbers. `core` converts `f32` and `f64` exactly, but not `long double`, and only
//! to the nearest.

use super::float::{Format, Rounded};
use super::rounding::{Remainder, Rounding};

const LIMB_DIGITS: usize = 9;
const BASE: u64 = 1_000_000_000;
const POWERS: [u32; LIMB_DIGITS] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// More than any point halfway between two `long double`s has. Later digits can only break a tie.
const MOST_DIGITS: usize = 11_700;

/// A number that is not negative. A digit's place is its power of ten.
pub struct Decimal {
    /// The lowest comes first, and the last is not 0. Scaling can double the digits.
    limbs: heapless::Vec<u32, { 2 * MOST_DIGITS / LIMB_DIGITS + 8 }>,
    /// The place of the first limb's lowest digit.
    exponent: i32,
}

impl Decimal {
    /// `significand` times 2 to the `exponent`.
    pub fn of((significand, exponent): (u128, i32)) -> Self {
        let mut number = Self { limbs: heapless::Vec::new(), exponent: 0 };
        if significand != 0 {
            let zeros = significand.trailing_zeros();
            number.append(significand >> zeros);
            number.scale(exponent + zeros as i32);
        }
        number
    }

    /// The float for ASCII digits, among which a point is ignored. The first digit is not 0 and has
    /// the place `top`.
    pub fn round_digits(
        digits: &[u8],
        top: i32,
        format: Format,
        rounding: Rounding,
        is_negative: bool,
    ) -> Rounded {
        // 10 to the `top + 1` is about 2 to this.
        let magnitude = (i64::from(top + 1) * 3_321_928 / 1_000_000) as i32;
        if !(format.least_exponent() - 8..format.greatest_exponent() + 8).contains(&magnitude) {
            return format.round(rounding, is_negative, (1, magnitude), false);
        }
        let (digits, later) = digits.split_at(digits.len().min(MOST_DIGITS));
        let mut number = Self { limbs: heapless::Vec::new(), exponent: top + 1 };
        let (mut limb, mut filled) = (0, 0);
        for &digit in digits {
            if digit != b'.' {
                limb += u32::from(digit - b'0') * POWERS[LIMB_DIGITS - 1 - filled];
                filled += 1;
            }
            if filled == LIMB_DIGITS {
                number.push(limb);
                (limb, filled) = (0, 0);
            }
        }
        number.push(limb);
        number.limbs.reverse();
        number.exponent -= (number.limbs.len() * LIMB_DIGITS) as i32;

        // This leaves a whole part with a few bits more than the format has.
        let power = format.fraction_bits as i32 + 9 - magnitude;
        number.scale(power);
        let places = (0..=number.top()).rev();
        let whole = places.fold(0, |whole, place| whole * 10 + u128::from(number.digit(place)));
        let has_more = number.bottom() < 0 || later.iter().any(|&digit| digit > b'0');
        format.round(rounding, is_negative, (whole, -power), has_more)
    }

    fn push(&mut self, limb: u32) {
        self.limbs.push(limb).expect("every float's digits fit");
    }

    fn append(&mut self, mut high: u128) {
        while high != 0 {
            self.push((high % u128::from(BASE)) as u32);
            high /= u128::from(BASE);
        }
    }

    /// Multiplies by a power of two. Halving is multiplying by 5 and moving the point.
    fn scale(&mut self, power: i32) {
        // The greatest powers whose product with a limb fits 64 bits.
        let (factor, most) = if power < 0 { (5_u64, 14) } else { (2, 34) };
        self.exponent += power.min(0);
        let mut left = power.unsigned_abs();
        while left > 0 {
            let (multiplier, mut carry) = (factor.pow(left.min(most)), 0);
            let mut limbs = self.limbs.as_mut_slice();
            // A pattern, since an iterator would take several times as long in a debug build.
            while let [limb, higher @ ..] = limbs {
                let product = *limb as u64 * multiplier + carry;
                (*limb, carry, limbs) = ((product % BASE) as u32, product / BASE, higher);
            }
            self.append(carry.into());
            left -= left.min(most);
        }
    }

    pub fn digit(&self, place: i32) -> u8 {
        let Ok(index) = usize::try_from(place - self.exponent) else { return 0 };
        match self.limbs.get(index / LIMB_DIGITS) {
            Some(limb) => (*limb / POWERS[index % LIMB_DIGITS] % 10) as u8,
            None => 0,
        }
    }

    /// The place of the first digit that is not 0, or 0 if there is none.
    pub fn top(&self) -> i32 {
        let Some(last) = self.limbs.last() else { return 0 };
        self.exponent + ((self.limbs.len() - 1) * LIMB_DIGITS) as i32 + last.ilog10() as i32
    }

    /// The place of the last digit that is not 0, or 0 if there is none.
    pub fn bottom(&self) -> i32 {
        let Some(index) = self.limbs.iter().position(|&limb| limb != 0) else { return 0 };
        let zeros = POWERS[1..]
            .iter()
            .take_while(|&&power| self.limbs[index].is_multiple_of(power))
            .count();
        self.exponent + (index * LIMB_DIGITS + zeros) as i32
    }

    /// Rounds to a multiple of 10 to the `place`, and says what was cut off.
    pub fn round(&mut self, place: i32, rounding: Rounding, is_negative: bool) -> Remainder {
        if self.limbs.is_empty() || self.bottom() >= place {
            return None;
        }
        let has_more = self.bottom() < place - 1;
        let remainder = Some((2 * self.digit(place - 1) + u8::from(has_more)).cmp(&10));
        let increments = rounding.increments(is_negative, self.digit(place) % 2 == 1, remainder);
        let cut = (place - self.exponent) as usize;
        let (index, unit) = (cut / LIMB_DIGITS, POWERS[cut % LIMB_DIGITS]);
        while self.limbs.len() <= index {
            self.push(0);
        }
        self.limbs[..index].fill(0);
        self.limbs[index] -= self.limbs[index] % unit;
        let mut carry = if increments { unit } else { 0 };
        for limb in &mut self.limbs[index..] {
            (*limb, carry) = ((*limb + carry) % BASE as u32, (*limb + carry) / BASE as u32);
        }
        self.append(carry.into());
        while self.limbs.last() == Some(&0) {
            self.limbs.pop();
        }
        remainder
    }
}
