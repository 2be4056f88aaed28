//! `math.h` and `fenv.h`.
//!
//! A platform may start its threads with subnormal numbers flushed to zero. The examples therefore
//! use none, and the tables turn them on first.

mod arithmetic;
mod bsd;
mod call;
mod environment;
mod functions;
mod number;
mod rounding;
mod special;
mod tables;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "037-math",
    "Floating-point maths",
    "Exact results, accuracy and the floating-point environment",
    &joined!(
        rounding::CHECKS,
        arithmetic::CHECKS,
        special::CHECKS,
        tables::CHECKS,
        environment::CHECKS,
        bsd::DOUBLE_CHECKS,
        bsd::FLOAT_CHECKS
    ),
);

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Fails unless each call gives exactly its result, and quotes the call if not.
macro_rules! exactly {
    ($probe:ident, $($call:expr => $wanted:expr),+ $(,)?) => {{
        $($probe.equal(stringify!($call), $call, $wanted)?;)+
        Ok(())
    }};
}
use exactly;
