//! Transcendental functions, at the arguments for which Annex F gives the result.

use core::f64::consts::{FRAC_PI_2, PI};

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use super::functions::*;
use super::{INFINITY, NAN, exactly};

faultpad_core::functions! {
    import "libSceLibcInternal" {
        fn isnan(value: f64) -> i32;
        fn isinf(value: f64) -> i32;
    }
}

// SAFETY: the bodies own nothing, and the functions take any number.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "isnan-knows-only-nan",
            &isnan,
            Spec,
            |probe| exactly!(probe, [NAN, -NAN, INFINITY, 0.0].map(|x| isnan(x) != 0) => [true, true, false, false]),
        ),
        Check::new(
            "isinf-knows-both-infinities",
            &isinf,
            Spec,
            |probe| exactly!(probe, [INFINITY, -INFINITY, NAN, f64::MAX].map(|x| isinf(x) != 0) => [true, true, false, false]),
        ),
        Check::new(
            "pow-is-one-even-with-nan",
            &pow,
            Spec,
            |probe| exactly!(probe, pow(NAN, 0.0) => 1.0, pow(1.0, NAN) => 1.0, pow(-1.0, INFINITY) => 1.0),
        ),
        Check::new("pow-keeps-the-sign-for-odd-powers", &pow, Spec, |probe| {
            exactly!(probe,
                pow(-0.0, -3.0) => -INFINITY,
                pow(-0.0, -2.0) => INFINITY,
                pow(-INFINITY, -3.0) => -0.0,
            )
        }),
        Check::new("pow-of-a-half-is-not-sqrt", &pow, Spec, |probe| {
            exactly!(probe,
                pow(-INFINITY, 0.5) => INFINITY,
                pow(-0.0, 0.5) => 0.0,
                pow(-4.0, 0.5) => NAN,
            )
        }),
        Check::new("powf-at-an-infinite-power", &powf, Spec, |probe| {
            exactly!(probe,
                powf(-0.5, f32::NEG_INFINITY) => f32::INFINITY,
                powf(-2.0, f32::NEG_INFINITY) => 0.0,
            )
        }),
        Check::new(
            "exp-at-zero-and-the-infinities",
            &exp,
            Spec,
            |probe| exactly!(probe, exp(-0.0) => 1.0, exp(-INFINITY) => 0.0, exp(INFINITY) => INFINITY),
        ),
        Check::new(
            "expm1-keeps-the-sign-of-zero",
            &expm1,
            Spec,
            |probe| exactly!(probe, expm1(-0.0) => -0.0, expm1(-INFINITY) => -1.0),
        ),
        Check::new(
            "log-has-a-pole-at-zero",
            &log,
            Spec,
            |probe| exactly!(probe, log(1.0) => 0.0, log(-0.0) => -INFINITY, log(-1.0) => NAN),
        ),
        Check::new(
            "log2-has-a-pole-at-zero",
            &log2,
            Spec,
            |probe| exactly!(probe, log2(1.0) => 0.0, log2(0.0) => -INFINITY, log2(INFINITY) => INFINITY),
        ),
        Check::new(
            "log10-of-a-negative-is-nan",
            &log10,
            Spec,
            |probe| exactly!(probe, log10(1.0) => 0.0, log10(-10.0) => NAN),
        ),
        Check::new(
            "log1p-has-a-pole-at-minus-one",
            &log1p,
            Spec,
            |probe| exactly!(probe, log1p(-0.0) => -0.0, log1p(-1.0) => -INFINITY, log1p(-2.0) => NAN),
        ),
        Check::new(
            "sin-keeps-the-sign-of-zero",
            &sin,
            Spec,
            |probe| exactly!(probe, sin(-0.0) => -0.0, sin(INFINITY) => NAN),
        ),
        Check::new(
            "cos-of-infinity-is-nan",
            &cos,
            Spec,
            |probe| exactly!(probe, cos(-0.0) => 1.0, cos(-INFINITY) => NAN),
        ),
        Check::new(
            "tan-keeps-the-sign-of-zero",
            &tan,
            Spec,
            |probe| exactly!(probe, tan(-0.0) => -0.0, tan(INFINITY) => NAN),
        ),
        Check::new(
            "asin-does-not-clamp",
            &asin,
            Spec,
            |probe| exactly!(probe, asin(-0.0) => -0.0, asin(1.0_f64.next_up()) => NAN),
        ),
        Check::new(
            "acos-does-not-clamp",
            &acos,
            Spec,
            |probe| exactly!(probe, acos(1.0) => 0.0, acos((-1.0_f64).next_down()) => NAN),
        ),
        Check::new(
            "atan-reaches-a-right-angle",
            &atan,
            Spec,
            |probe| exactly!(probe, atan(-INFINITY) => -FRAC_PI_2, atan(-0.0) => -0.0),
        ),
        Check::new("atan2-reads-the-signs-of-zeros", &atan2, Spec, |probe| {
            exactly!(probe,
                atan2(0.0, -0.0) => PI,
                atan2(-0.0, -1.0) => -PI,
                atan2(-0.0, 0.0) => -0.0,
                atan2(1.0, 0.0) => FRAC_PI_2,
            )
        }),
        Check::new(
            "tanh-reaches-one",
            &tanh,
            Spec,
            |probe| exactly!(probe, tanh(INFINITY) => 1.0, tanh(-INFINITY) => -1.0, tanh(-0.0) => -0.0),
        ),
        Check::new(
            "cbrt-keeps-the-sign",
            &cbrt,
            Spec,
            |probe| exactly!(probe, cbrt(-0.0) => -0.0, cbrt(-INFINITY) => -INFINITY),
        ),
        Check::new(
            "hypot-puts-infinity-before-nan",
            &hypot,
            Spec,
            |probe| exactly!(probe, hypot(NAN, -INFINITY) => INFINITY, hypot(-1e300, 0.0) => 1e300),
        ),
    ]
};
