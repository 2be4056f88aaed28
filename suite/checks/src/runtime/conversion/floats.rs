//! Text to floating point. Annex F has up to `DECIMAL_DIG` digits correctly rounded.

use core::ffi::CStr;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, Probe};

use super::Parsed;
use crate::runtime::functions::*;

fn double<'a>(probe: &'a Probe, text: &'a CStr) -> Parsed<'a, f64> {
    // SAFETY: `Parsed` passes a C string and a place for a pointer.
    Parsed::by(probe, text, |text, end| unsafe { strtod(text, end) })
}

fn float<'a>(probe: &'a Probe, text: &'a CStr) -> Parsed<'a, f32> {
    // SAFETY: as in `double`.
    Parsed::by(probe, text, |text, end| unsafe { strtof(text, end) })
}

// SAFETY: the bodies own nothing, and pass C strings.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("atof-reads-an-exponent", &atof, Spec, |probe| {
            probe.equal("the number", atof(c" -1.5E+3x".as_ptr()), -1500.0)
        }),
        Check::new("strtod-rounds-correctly", &strtod, Spec, |probe| {
            // Multiplying by powers of ten gets each of these wrong in the last bit.
            double(probe, c"0.3").gives(0.3)?;
            double(probe, c"1e23").gives(1e23)?;
            double(probe, c"8.41e21").gives(8.41e21)
        }),
        Check::new("strtod-rounds-a-tie-to-even", &strtod, Spec, |probe| {
            double(probe, c"9007199254740993").gives(9_007_199_254_740_992.0)?;
            double(probe, c"9007199254740995").gives(9_007_199_254_740_996.0)
        }),
        Check::new("strtod-reaches-both-ends-of-the-range", &strtod, Spec, |probe| {
            double(probe, c"1.7976931348623157e308").gives(f64::MAX)?;
            double(probe, c"2.2250738585072014e-308").gives(f64::MIN_POSITIVE)
        }),
        Check::new("strtod-overflows-with-erange", &strtod, Spec, |probe| {
            double(probe, c"-1e309").gives_with_errno(f64::NEG_INFINITY, ABI.ERANGE)?;
            // The exponent's low 32 bits are 1.
            double(probe, c"1e4294967297").gives_with_errno(f64::INFINITY, ABI.ERANGE)
        }),
        Check::new("strtod-underflows-with-erange", &strtod, Spec, |probe| {
            // ISO C leaves the error open, and only POSIX asks for it.
            let parsed = double(probe, c"1e-400");
            let wanted = if ABI.is_console && probe.errno() == 0 { 0 } else { ABI.ERANGE };
            parsed.gives_with_errno(0.0, wanted)
        }),
        Check::new("strtod-keeps-the-sign-of-zero", &strtod, Spec, |probe| {
            double(probe, c"-0.0").gives(-0.0)
        }),
        Check::new("strtod-reads-hexadecimal", &strtod, Spec, |probe| {
            double(probe, c"0x1.8p-1").gives(0.75)?;
            double(probe, c"0X.Ce").gives(206.0 / 256.0)
        }),
        Check::new("strtod-reads-infinity-and-nan", &strtod, Spec, |probe| {
            double(probe, c"-InFiNiTy").gives(f64::NEG_INFINITY)?;
            double(probe, c"infinite").stops(f64::INFINITY, 3)?;
            double(probe, c"nan(1)").gives(f64::NAN)
        }),
        Check::new("strtod-leaves-an-unfinished-exponent", &strtod, Spec, |probe| {
            double(probe, c"2.5e+x").stops(2.5, 3)?;
            double(probe, c"2.").gives(2.0)?;
            double(probe, c".e1").stops(0.0, 0)
        }),
        Check::new("strtof-rounds-only-once", &strtof, Spec, |probe| {
            // Just above a tie, on which the nearest `double` lies.
            float(probe, c"16777217.0000000001").gives(16_777_218.0)
        }),
        Check::new("strtof-overflows-at-its-own-limit", &strtof, Spec, |probe| {
            float(probe, c"1e39").gives_with_errno(f32::INFINITY, ABI.ERANGE)
        }),
    ]
};
