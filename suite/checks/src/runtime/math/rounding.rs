//! Rounding to a whole number, where a cast or an added half goes wrong.

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use super::functions::*;
use super::{INFINITY, NAN, exactly};

/// Odd, and so large that adding a half is a tie.
const TWO_TO_52_AND_1: f64 = 4_503_599_627_370_497.0;

// SAFETY: the bodies own nothing, and the functions take any number.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "floor-goes-down",
            &floor,
            Spec,
            |probe| exactly!(probe, floor(2.5) => 2.0, floor(-2.5) => -3.0, floor(-3.0) => -3.0),
        ),
        Check::new(
            "floor-leaves-what-no-integer-holds",
            &floor,
            Spec,
            |probe| exactly!(probe, floor(-0.0) => -0.0, floor(1e300) => 1e300, floor(NAN) => NAN),
        ),
        Check::new(
            "floorf-goes-down",
            &floorf,
            Spec,
            |probe| exactly!(probe, floorf(-0.25) => -1.0, floorf(8_388_607.5) => 8_388_607.0),
        ),
        Check::new(
            "ceil-goes-up-to-negative-zero",
            &ceil,
            Spec,
            |probe| exactly!(probe, ceil(-0.5) => -0.0, ceil(1e-300) => 1.0, ceil(INFINITY) => INFINITY),
        ),
        Check::new(
            "trunc-goes-towards-zero",
            &trunc,
            Spec,
            |probe| exactly!(probe, trunc(-2.9) => -2.0, trunc(-0.9) => -0.0, trunc(5e9 + 0.5) => 5e9),
        ),
        Check::new(
            "round-takes-ties-away-from-zero",
            &round,
            Spec,
            |probe| exactly!(probe, round(0.5) => 1.0, round(2.5) => 3.0, round(-2.5) => -3.0),
        ),
        Check::new("round-does-not-add-a-half", &round, Spec, |probe| {
            exactly!(probe,
                round(0.5_f64.next_down()) => 0.0,
                round(TWO_TO_52_AND_1) => TWO_TO_52_AND_1,
            )
        }),
        Check::new(
            "roundf-does-not-add-a-half",
            &roundf,
            Spec,
            |probe| exactly!(probe, roundf(0.5_f32.next_down()) => 0.0, roundf(8_388_609.0) => 8_388_609.0),
        ),
        Check::new(
            "rint-takes-ties-to-even",
            &rint,
            Spec,
            |probe| exactly!(probe, rint(2.5) => 2.0, rint(3.5) => 4.0, rint(-0.5) => -0.0),
        ),
        Check::new(
            "nearbyint-leaves-large-odd-numbers",
            &nearbyint,
            Spec,
            |probe| exactly!(probe, nearbyint(-4.5) => -4.0, nearbyint(TWO_TO_52_AND_1) => TWO_TO_52_AND_1),
        ),
        Check::new(
            "lround-is-64-bits-wide",
            &lround,
            Spec,
            |probe| exactly!(probe, lround(-2.5) => -3, lround(5e9 + 0.5) => 5_000_000_001),
        ),
        Check::new(
            "lrint-takes-ties-to-even",
            &lrint,
            Spec,
            |probe| exactly!(probe, lrint(-3.5) => -4, lrint(5e9 + 0.5) => 5_000_000_000),
        ),
        Check::new("modf-gives-both-parts-the-sign", &modf, Spec, |probe| {
            let mut whole = 0.0;
            exactly!(probe,
                modf(-3.25, &mut whole) => -0.25, whole => -3.0,
                modf(-INFINITY, &mut whole) => -0.0, whole => -INFINITY,
            )
        }),
    ]
};
