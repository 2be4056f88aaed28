//! Results that IEEE 754 or ISO C's Annex F fixes to the last bit.
//!
//! No argument or result is subnormal, since a platform may start its threads with those flushed.

mod arithmetic;
mod functions;
mod rounding;
mod special;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "037-math",
    "Floating-point maths",
    "Results that are fixed to the last bit",
    &joined!(rounding::CHECKS, arithmetic::CHECKS, special::CHECKS),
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
