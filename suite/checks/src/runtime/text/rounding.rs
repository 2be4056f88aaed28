//! Rounding in each direction of IEEE 754, on integers.

use core::cmp::Ordering;

pub use crate::runtime::float_unit::Rounding;
use crate::runtime::float_unit::reset;

/// What rounding cuts off, against half of the last place that it keeps. `None` is nothing.
pub type Remainder = Option<Ordering>;

impl Rounding {
    pub const DIRECTED: [Self; 3] = [Self::Downwards, Self::Upwards, Self::TowardsZero];

    /// Whether a magnitude goes up by one in its last place, which `is_odd` describes.
    pub fn increments(self, is_negative: bool, is_odd: bool, remainder: Remainder) -> bool {
        remainder.is_some_and(|against_half| match self {
            Self::ToNearest => against_half.is_gt() || (against_half.is_eq() && is_odd),
            Self::Downwards => is_negative,
            Self::Upwards => !is_negative,
            Self::TowardsZero => false,
        })
    }

    /// A magnitude without its lowest `bits`, and whether that is inexact. `has_more` says that the
    /// true magnitude is a little greater than `value`.
    pub fn shift(self, is_negative: bool, value: u128, bits: u32, has_more: bool) -> (u128, bool) {
        // Values have under 127 bits, so any longer shift gives the same.
        let bits = bits.min(127);
        let (kept, cut) = (value >> bits, value & ((1 << bits) - 1));
        let against_half = (2 * cut + u128::from(has_more)).cmp(&(1 << bits));
        let remainder = (cut != 0 || has_more).then_some(against_half);
        let increment = self.increments(is_negative, kept & 1 == 1, remainder);
        (kept + u128::from(increment), remainder.is_some())
    }

    /// Makes a call with the processor set to this direction. It does not use `fesetround`, which is
    /// under test too. The closure must do no floating-point arithmetic of its own.
    pub fn during<T>(self, call: impl FnOnce() -> T) -> T {
        if self == Self::ToNearest {
            return call();
        }
        reset(self);
        let result = call();
        reset(Self::ToNearest);
        result
    }
}
