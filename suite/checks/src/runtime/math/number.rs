//! A `float`, `double` or `long double` as its bits, so that one body serves all three.

use core::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Float,
    Double,
    /// The x87's, which is `long double` on x86-64.
    Extended,
}

/// The sign, the exponent and the fraction. The x87's explicit leading bit is left out, so that
/// neighbouring numbers differ by one in every format.
#[derive(Clone, Copy)]
pub struct Number {
    pub format: Format,
    pub bits: u128,
}

impl Format {
    /// The bits of the exponent and of the fraction.
    const fn widths(self) -> (u32, u32) {
        match self {
            Self::Float => (8, 23),
            Self::Double => (11, 52),
            Self::Extended => (15, 63),
        }
    }

    fn sign(self) -> u128 {
        1 << (self.widths().0 + self.widths().1)
    }

    fn infinity(self) -> u128 {
        self.sign() - (1 << self.widths().1)
    }

    /// The number in a register or in memory, whose other bits are ignored.
    pub fn load(self, stored: u128) -> Number {
        let bits = match self {
            Self::Extended => (stored >> 64) << 63 | stored & (u128::from(u64::MAX) >> 1),
            _ => stored,
        };
        Number { format: self, bits: bits & (2 * self.sign() - 1) }
    }
}

impl Number {
    pub fn stored(self) -> u128 {
        if self.format != Format::Extended {
            return self.bits;
        }
        let leading_bit = u128::from(self.bits & self.format.infinity() != 0) << 63;
        (self.bits >> 63) << 64 | leading_bit | self.bits & (u128::from(u64::MAX) >> 1)
    }

    fn size(self) -> u128 {
        self.bits & (self.format.sign() - 1)
    }

    pub fn is_nan(self) -> bool {
        self.size() > self.format.infinity()
    }

    pub fn is_finite(self) -> bool {
        self.size() < self.format.infinity()
    }

    pub fn is_same(self, other: Self) -> bool {
        self.bits == other.bits || (self.is_nan() && other.is_nan())
    }

    /// How many steps of one unit in the last place lead to the other. None lead to or from NaN.
    pub fn distance(self, other: Self) -> Option<u128> {
        let same_sign = (self.bits ^ other.bits) & self.format.sign() == 0;
        let steps =
            if same_sign { self.size().abs_diff(other.size()) } else { self.size() + other.size() };
        (!self.is_nan() && !other.is_nan()).then_some(steps)
    }
}

/// A `long double` is written as C writes it in hexadecimal.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.bits & self.format.sign() == 0 { "" } else { "-" };
        let (exponent, digits) = ((self.size() >> 63) as i32, self.stored() as u64);
        match self.format {
            Format::Float => write!(out, "{:e}", f32::from_bits(self.bits as u32)),
            Format::Double => write!(out, "{:e}", f64::from_bits(self.bits as u64)),
            _ if self.is_nan() => out.write_str("NaN"),
            _ if !self.is_finite() => write!(out, "{sign}inf"),
            _ if digits == 0 => write!(out, "{sign}0"),
            _ => write!(out, "{sign}{digits:#x}p{}", exponent.max(1) - 16383 - 63),
        }
    }
}
