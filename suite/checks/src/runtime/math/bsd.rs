//! BSD's older functions, which ISO C has replaced and which a console still exports.

use core::ffi::c_int;

use faultpad_core::Provenance::Derived;
use faultpad_core::{Check, functions};

use super::exactly;

/// Each function's check for `double`, and the same for `float`.
macro_rules! checks {
    ($real:ident: $drem:ident, $finite:ident, $scalb:ident, $significand:ident) => {{
        functions! {
            import "libSceLibcInternal" {
                fn $drem(x: $real, y: $real) -> $real;
                fn $finite(x: $real) -> c_int;
                fn $scalb(x: $real, exponent: $real) -> $real;
                fn $significand(x: $real) -> $real;
            }
        }
        const INFINITY: $real = $real::INFINITY;
        const NAN: $real = $real::NAN;
        const MAX: $real = $real::MAX;

        // SAFETY: the bodies own nothing, and the functions take any number.
        unsafe {
            &[
                Check::new(concat!(stringify!($drem), "-takes-the-even-quotient"), &$drem, Derived, |probe| {
                    exactly!(probe, $drem(5.0, 2.0) => 1.0, $drem(7.0, 2.0) => -1.0, $drem(1.0, 0.0) => NAN)
                }),
                Check::new(concat!(stringify!($finite), "-refuses-infinity-and-nan"), &$finite, Derived, |probe| {
                    [0.0, -1.0, MAX, -MAX, INFINITY, -INFINITY, NAN].into_iter().try_for_each(|x| {
                        probe.equal(format_args!("{x:e} is finite"), $finite(x) != 0, x.is_finite())
                    })
                }),
                Check::new(concat!(stringify!($scalb), "-takes-a-floating-exponent"), &$scalb, Derived, |probe| {
                    exactly!(probe,
                        $scalb(3.0, 2.0) => 12.0,
                        $scalb(-3.0, -1.0) => -1.5,
                        $scalb(-3.0, 1e10) => -INFINITY,
                        $scalb(3.0, -1e10) => 0.0,
                        $scalb(3.0, INFINITY) => INFINITY,
                        $scalb(-3.0, -INFINITY) => -0.0,
                        $scalb(0.0, INFINITY) => NAN,
                        $scalb(INFINITY, -INFINITY) => NAN,
                        $scalb(3.0, 0.5) => NAN,
                        $scalb(3.0, NAN) => NAN,
                        $scalb(NAN, 1.0) => NAN,
                    )
                }),
                Check::new(concat!(stringify!($significand), "-lies-from-one-to-two"), &$significand, Derived, |probe| {
                    exactly!(probe, $significand(12.0) => 1.5, $significand(-0.15625) => -1.25, $significand(1.0) => 1.0)
                }),
            ]
        }
    }};
}

pub const DOUBLE_CHECKS: &[Check] = checks!(f64: drem, finite, scalb, significand);
pub const FLOAT_CHECKS: &[Check] = checks!(f32: dremf, finitef, scalbf, significandf);
