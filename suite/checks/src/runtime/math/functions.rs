//! The functions of `math.h`.

use core::ffi::{c_int, c_long};

faultpad_core::functions! {
    import "libSceLibcInternal" {
        pub fn fabs(x: f64) -> f64;
        pub fn floor(x: f64) -> f64;
        pub fn ceil(x: f64) -> f64;
        pub fn trunc(x: f64) -> f64;
        pub fn round(x: f64) -> f64;
        pub fn rint(x: f64) -> f64;
        pub fn nearbyint(x: f64) -> f64;
        pub fn sqrt(x: f64) -> f64;
        pub fn logb(x: f64) -> f64;
        pub fn exp(x: f64) -> f64;
        pub fn expm1(x: f64) -> f64;
        pub fn log(x: f64) -> f64;
        pub fn log2(x: f64) -> f64;
        pub fn log10(x: f64) -> f64;
        pub fn log1p(x: f64) -> f64;
        pub fn sin(x: f64) -> f64;
        pub fn cos(x: f64) -> f64;
        pub fn tan(x: f64) -> f64;
        pub fn asin(x: f64) -> f64;
        pub fn acos(x: f64) -> f64;
        pub fn atan(x: f64) -> f64;
        pub fn tanh(x: f64) -> f64;
        pub fn cbrt(x: f64) -> f64;

        pub fn copysign(x: f64, y: f64) -> f64;
        pub fn fmod(x: f64, y: f64) -> f64;
        pub fn remainder(x: f64, y: f64) -> f64;
        pub fn fmin(x: f64, y: f64) -> f64;
        pub fn fmax(x: f64, y: f64) -> f64;
        pub fn fdim(x: f64, y: f64) -> f64;
        pub fn nextafter(x: f64, y: f64) -> f64;
        pub fn pow(x: f64, y: f64) -> f64;
        pub fn atan2(x: f64, y: f64) -> f64;
        pub fn hypot(x: f64, y: f64) -> f64;

        pub fn lround(x: f64) -> c_long;
        pub fn lrint(x: f64) -> c_long;
        pub fn ilogb(x: f64) -> c_int;
        pub fn fma(x: f64, y: f64, z: f64) -> f64;
        pub fn remquo(x: f64, y: f64, quotient: *mut c_int) -> f64;
        pub fn frexp(x: f64, exponent: *mut c_int) -> f64;
        pub fn ldexp(x: f64, exponent: c_int) -> f64;
        pub fn modf(x: f64, whole: *mut f64) -> f64;

        pub fn floorf(x: f32) -> f32;
        pub fn roundf(x: f32) -> f32;
        pub fn sqrtf(x: f32) -> f32;
        pub fn fmodf(x: f32, y: f32) -> f32;
        pub fn powf(x: f32, y: f32) -> f32;
        pub fn fmaf(x: f32, y: f32, z: f32) -> f32;
    }
}
