//! The operations that IEEE 754 defines as exact, or as correctly rounded.

use core::f64::consts::SQRT_2;

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use super::functions::*;
use super::{INFINITY, NAN, exactly};

const EPSILON: f64 = f64::EPSILON;

// SAFETY: the bodies own nothing, and the functions take any number.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "fabs-clears-the-sign-of-zero",
            &fabs,
            Spec,
            |probe| exactly!(probe, fabs(-1.5) => 1.5, fabs(-0.0) => 0.0, fabs(-INFINITY) => INFINITY),
        ),
        Check::new(
            "copysign-reads-the-sign-of-zero",
            &copysign,
            Spec,
            |probe| exactly!(probe, copysign(3.0, -0.0) => -3.0, copysign(-3.0, 0.0) => 3.0),
        ),
        Check::new("sqrt-is-correctly-rounded", &sqrt, Spec, |probe| {
            exactly!(probe,
                sqrt(2.0) => SQRT_2,
                sqrt(1.0 + EPSILON) => 1.0,
                sqrt(4.0_f64.next_down()) => 2.0_f64.next_down(),
            )
        }),
        Check::new(
            "sqrt-of-a-negative-is-nan",
            &sqrt,
            Spec,
            |probe| exactly!(probe, sqrt(-1.0) => NAN, sqrt(-0.0) => -0.0, sqrt(INFINITY) => INFINITY),
        ),
        Check::new(
            "sqrtf-is-no-estimate",
            &sqrtf,
            Spec,
            |probe| exactly!(probe, sqrtf(2.0) => core::f32::consts::SQRT_2, sqrtf(16_769_025.0) => 4095.0),
        ),
        Check::new(
            "fmod-takes-the-dividends-sign",
            &fmod,
            Spec,
            |probe| exactly!(probe, fmod(-7.5, 2.0) => -1.5, fmod(7.5, -2.0) => 1.5, fmod(-4.0, 2.0) => -0.0),
        ),
        Check::new(
            "fmod-is-exact-for-a-huge-quotient",
            &fmod,
            Spec,
            |probe| exactly!(probe, fmod(1e22, 7.0) => 4.0, fmod(f64::MAX, 11.0) => 3.0),
        ),
        Check::new("fmod-by-zero-is-nan", &fmod, Spec, |probe| {
            exactly!(probe,
                fmod(1.0, 0.0) => NAN,
                fmod(INFINITY, 2.0) => NAN,
                fmod(3.0, INFINITY) => 3.0,
            )
        }),
        Check::new(
            "fmodf-is-exact-for-a-huge-quotient",
            &fmodf,
            Spec,
            |probe| exactly!(probe, fmodf(1e10, 7.0) => 4.0),
        ),
        Check::new(
            "remainder-takes-the-even-quotient",
            &remainder,
            Spec,
            |probe| exactly!(probe, remainder(5.0, 2.0) => 1.0, remainder(7.0, 2.0) => -1.0),
        ),
        Check::new("remquo-gives-three-bits-of-the-quotient", &remquo, Spec, |probe| {
            let mut quotient = 0;
            exactly!(probe, remquo(-41.0, 3.0, &mut quotient) => 1.0, quotient % 8 => -6)
        }),
        Check::new(
            "fma-rounds-only-once",
            &fma,
            Spec,
            |probe| exactly!(probe, fma(1.0 + EPSILON, 1.0 - EPSILON, -1.0) => -EPSILON * EPSILON),
        ),
        Check::new(
            "fma-does-not-overflow-midway",
            &fma,
            Spec,
            |probe| exactly!(probe, fma(f64::MAX, 2.0, -f64::MAX) => f64::MAX),
        ),
        Check::new("fmaf-does-not-round-through-double", &fmaf, Spec, |probe| {
            // The product is a tie between two floats, and a `double` cannot hold what breaks it.
            exactly!(probe, fmaf(4097.0, 4097.0, 1e-20) => 16_785_410.0)
        }),
        Check::new(
            "fmin-ignores-nan",
            &fmin,
            Spec,
            |probe| exactly!(probe, fmin(NAN, 2.0) => 2.0, fmin(2.0, NAN) => 2.0, fmin(2.0, -3.0) => -3.0),
        ),
        Check::new(
            "fmax-ignores-nan",
            &fmax,
            Spec,
            |probe| exactly!(probe, fmax(NAN, 2.0) => 2.0, fmax(2.0, NAN) => 2.0, fmax(-3.0, 2.0) => 2.0),
        ),
        Check::new(
            "fdim-stops-at-zero",
            &fdim,
            Spec,
            |probe| exactly!(probe, fdim(5.0, 3.0) => 2.0, fdim(3.0, 5.0) => 0.0, fdim(NAN, 1.0) => NAN),
        ),
        Check::new("frexp-gives-a-fraction-from-a-half", &frexp, Spec, |probe| {
            let mut exponent = 0;
            exactly!(probe,
                frexp(-8.0, &mut exponent) => -0.5, exponent => 4,
                frexp(0.0, &mut exponent) => 0.0, exponent => 0,
            )
        }),
        Check::new("ldexp-spans-the-whole-range", &ldexp, Spec, |probe| {
            // No `double` holds this power of two itself.
            exactly!(probe,
                ldexp(f64::MIN_POSITIVE, 1025) => 8.0,
                ldexp(-1.0, 1024) => -INFINITY,
                ldexp(2.0, i32::MAX) => INFINITY,
            )
        }),
        Check::new(
            "ilogb-rounds-the-exponent-down",
            &ilogb,
            Spec,
            |probe| exactly!(probe, ilogb(1024_f64.next_down()) => 9, ilogb(-0.75) => -1),
        ),
        Check::new(
            "logb-of-zero-is-minus-infinity",
            &logb,
            Spec,
            |probe| exactly!(probe, logb(0.0) => -INFINITY, logb(-INFINITY) => INFINITY, logb(12.0) => 3.0),
        ),
        Check::new("nextafter-steps-by-one-bit", &nextafter, Spec, |probe| {
            exactly!(probe,
                nextafter(1.0, 2.0) => 1.0 + EPSILON,
                nextafter(-1.0, 0.0) => -1.0 + EPSILON / 2.0,
                nextafter(f64::MAX, INFINITY) => INFINITY,
                nextafter(0.0, -0.0) => -0.0,
            )
        }),
    ]
};
