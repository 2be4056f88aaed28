//! Floats of each C type, held as integers. Rust has no `long double`, and integers do not depend
//! on the processor's rounding direction.

use core::fmt::{self, Display};

use super::rounding::Rounding;

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    /// The bits of the significand after its leading one.
    pub fraction_bits: u32,
    exponent_bits: u32,
}

impl Format {
    pub const FLOAT: Self = Self { fraction_bits: 23, exponent_bits: 8 };
    pub const DOUBLE: Self = Self { fraction_bits: 52, exponent_bits: 11 };
    /// The one format that stores its leading one.
    pub const X87: Self = Self { fraction_bits: 63, exponent_bits: 15 };
    const QUADRUPLE: Self = Self { fraction_bits: 112, exponent_bits: 15 };
    pub const LONG_DOUBLE: Self =
        if cfg!(target_arch = "x86_64") { Self::X87 } else { Self::QUADRUPLE };

    /// C's `DECIMAL_DIG` for x86-64. Annex F asks for correct rounding up to so many digits.
    pub const EXACT_DIGITS: usize = 21;

    /// C's `sizeof`.
    pub fn size(self) -> usize {
        (self.sign_position() as usize / 8 + 1).next_power_of_two()
    }

    /// The power of two of the greatest finite value's leading bit.
    pub fn greatest_exponent(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The power of two of the least subnormal value.
    pub fn least_exponent(self) -> i32 {
        1 - self.greatest_exponent() - self.fraction_bits as i32
    }

    /// The [`Float::ordinal`] of the least normal value.
    pub fn least_normal(self) -> u128 {
        1 << self.fraction_bits
    }

    /// The [`Float::ordinal`] of infinity.
    pub fn infinity(self) -> u128 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The [`Float::ordinal`] of a quiet NaN.
    pub fn nan(self) -> u128 {
        self.infinity() | (self.least_normal() / 2)
    }

    fn exponent_position(self) -> u32 {
        self.fraction_bits + u32::from(self == Self::X87)
    }

    fn sign_position(self) -> u32 {
        self.exponent_position() + self.exponent_bits
    }

    /// Rounds `significand` times 2 to the `exponent`. `has_more` says that the true value is a little
    /// greater, and then the significand must have more bits than the format.
    pub fn round(
        self,
        rounding: Rounding,
        is_negative: bool,
        (significand, exponent): (u128, i32),
        has_more: bool,
    ) -> Rounded {
        let float = |ordinal| Float { format: self, is_negative, ordinal };
        let Some(leading) = significand.checked_ilog2().map(|bit| exponent + bit as i32) else {
            return Rounded { float: float(0), range: InRange::Yes };
        };
        let last_place = (leading - self.fraction_bits as i32).max(self.least_exponent());
        let (kept, is_inexact) = match u32::try_from(last_place - exponent) {
            Ok(bits) => rounding.shift(is_negative, significand, bits, has_more),
            Err(_) => (significand << (exponent - last_place), false),
        };
        // The leading one adds 1 to the exponent's field, and so does a carry out of the fraction.
        let field = (last_place - self.least_exponent()).min(2 * self.greatest_exponent());
        let ordinal = ((field as u128) << self.fraction_bits) + kept;
        if ordinal >= self.infinity() {
            let is_infinite = rounding.increments(is_negative, true, Some(1.cmp(&0)));
            let float = float(self.infinity() - u128::from(!is_infinite));
            return Rounded { float, range: InRange::Overflowed };
        }
        let range = match ordinal {
            0 => InRange::Vanished,
            _ if leading > -self.greatest_exponent() => InRange::Yes,
            _ => InRange::Subnormal { is_inexact },
        };
        Rounded { float: float(ordinal), range }
    }
}

/// How a number fits a format.
#[derive(Clone, Copy, PartialEq)]
pub enum InRange {
    Yes,
    Overflowed,
    Subnormal {
        is_inexact: bool,
    },
    /// It is not zero, and was rounded to zero.
    Vanished,
}

#[derive(Clone, Copy)]
pub struct Rounded {
    pub float: Float,
    pub range: InRange,
}

#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub format: Format,
    pub is_negative: bool,
    /// The magnitude's place among all of the format, so that neighbours differ by 1.
    pub ordinal: u128,
}

impl Float {
    /// Ignores the bits above the sign, which are padding.
    pub fn from_bits(format: Format, bits: u128) -> Self {
        let field = (bits >> format.exponent_position()) & ((1 << format.exponent_bits) - 1);
        let ordinal = (field << format.fraction_bits) | (bits & (format.least_normal() - 1));
        let float =
            Self { format, is_negative: (bits >> format.sign_position()) & 1 == 1, ordinal };
        // An x87 value with the wrong leading bit is no number.
        let is_valid = (float.to_bits() ^ bits) & format.least_normal() == 0;
        if is_valid { float } else { Self { ordinal: format.nan(), ..float } }
    }

    pub fn to_bits(self) -> u128 {
        let Self { format, is_negative, ordinal } = self;
        let field = ordinal >> format.fraction_bits;
        let leading = u128::from(format == Format::X87 && field != 0) << format.fraction_bits;
        let sign = u128::from(is_negative) << format.sign_position();
        sign | (field << format.exponent_position()) | leading | (ordinal % format.least_normal())
    }

    pub fn is_finite(self) -> bool {
        self.ordinal < self.format.infinity()
    }

    pub fn is_nan(self) -> bool {
        self.ordinal > self.format.infinity()
    }

    /// The significand, and the power of two of its last bit.
    pub fn parts(self) -> (u128, i32) {
        let steps = (self.ordinal >> self.format.fraction_bits).saturating_sub(1);
        let significand = self.ordinal - (steps << self.format.fraction_bits);
        (significand, self.format.least_exponent() + steps as i32)
    }
}

/// The two zeros differ, and all NaNs are equal.
impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.to_bits() == other.to_bits() || (self.is_nan() && other.is_nan())
    }
}

/// As a hexadecimal C literal, which is exact in every format.
impl Display for Float {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, (significand, exponent)) = (["", "-"][self.is_negative as usize], self.parts());
        match significand.trailing_zeros() {
            _ if self.is_nan() => out.write_str("nan"),
            _ if !self.is_finite() => write!(out, "{sign}inf"),
            u128::BITS => write!(out, "{sign}0.0"),
            zeros => write!(out, "{sign}{:#x}p{}", significand >> zeros, exponent + zeros as i32),
        }
    }
}

impl faultpad_core::Observed for Float {
    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt(out)
    }
}
