//! Which [reference](super::reference) judges each function, and the arithmetic of `stdlib.h`.

use faultpad_core::{Check, Outcome, Probe};

use super::reference::Reports::{Everything, OnlyTheValue};
use super::reference::floats::{TEXTS, reads_floats};
use super::reference::integers::Integer::{Int, Signed, Unsigned};
use super::reference::integers::{Integer, reads_integers};
use crate::runtime::functions::*;
use crate::runtime::text::callee::{Callee, callees, generated, generated_rows};
use crate::runtime::text::float::Format;
use crate::runtime::text::{numerals, seeded};

callees!(atoll, strtoimax, strtoumax, strtouq, strtold, llabs, imaxabs, lldiv, imaxdiv, flsl);
callees!(wcstol, wcstoll, wcstoimax, wcstoul, wcstoull, wcstoumax, wcstof, wcstod, wcstold);

/// Numbers of a type, whose negations fit it too.
fn operands(kind: Integer) -> impl Iterator<Item = i64> {
    let (mut rng, most) = (seeded(), if kind == Int { i32::MAX.into() } else { i64::MAX });
    numerals::sizes(400).map(move |size| {
        let magnitude = numerals::magnitude(&mut rng, size, 10).min(most as u128) as i64;
        if rng.bool() { -magnitude } else { magnitude }
    })
}

fn drops_signs(probe: &Probe, callee: &Callee, kind: Integer) -> Outcome {
    operands(kind).try_for_each(|value| {
        // SAFETY: it takes an integer.
        let seen = unsafe { callee.call(&[value as usize]) };
        let seen = if kind == Int { (seen as i32).into() } else { seen as i64 };
        probe.equal(format_args!("{callee}({value})"), seen, value.abs())
    })
}

fn divides(probe: &Probe, callee: &Callee, kind: Integer) -> Outcome {
    // Each divisor serves twice, so that they grow more slowly than the dividends.
    let divisors = operands(kind).filter(|&divisor| divisor != 0).flat_map(|divisor| [divisor; 2]);
    operands(kind).zip(divisors).try_for_each(|(dividend, divisor)| {
        let arguments = [dividend as usize, divisor as usize];
        // SAFETY: it takes two integers, and the quotient fits.
        let seen = unsafe {
            if kind == Int {
                let Division::<i32> { quotient, remainder } = callee.call_for(&arguments);
                (quotient.into(), remainder.into())
            } else {
                let Division::<i64> { quotient, remainder } = callee.call_for(&arguments);
                (quotient, remainder)
            }
        };
        // One at a time, since a stub leaves garbage in the remainder's register.
        let call = format_args!("{callee}({dividend}, {divisor})");
        probe.equal(format_args!("the quotient of {call}"), seen.0, dividend / divisor)?;
        probe.equal(format_args!("the remainder of {call}"), seen.1, dividend % divisor)
    })
}

fn finds_last_bits(probe: &Probe, callee: &Callee) -> Outcome {
    operands(Signed).try_for_each(|value| {
        // SAFETY: it takes an integer.
        let seen = unsafe { callee.call(&[value as usize]) } as u32;
        probe.equal(format_args!("{callee}({value:#x})"), seen, 64 - value.leading_zeros())
    })
}

// SAFETY: the bodies own only mappings, which leak if they are not dropped.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        generated!(Narrow atoi, Spec, reads_integers(Int, OnlyTheValue)),
        generated!(Narrow atol, Spec, reads_integers(Signed, OnlyTheValue)),
        generated!(Narrow atoll, Spec, reads_integers(Signed, OnlyTheValue)),
        generated!(Narrow strtol, Spec, reads_integers(Signed, Everything)),
        generated!(Narrow strtoll, Spec, reads_integers(Signed, Everything)),
        generated!(Narrow strtoimax, Spec, reads_integers(Signed, Everything)),
        generated!(Narrow strtoul, Spec, reads_integers(Unsigned, Everything)),
        generated!(Narrow strtoull, Spec, reads_integers(Unsigned, Everything)),
        generated!(Narrow strtoumax, Spec, reads_integers(Unsigned, Everything)),
        generated!(Narrow strtouq, Derived, reads_integers(Unsigned, Everything)),
        generated!(Wide wcstol, Spec, reads_integers(Signed, Everything)),
        generated!(Wide wcstoll, Spec, reads_integers(Signed, Everything)),
        generated!(Wide wcstoimax, Spec, reads_integers(Signed, Everything)),
        generated!(Wide wcstoul, Spec, reads_integers(Unsigned, Everything)),
        generated!(Wide wcstoull, Spec, reads_integers(Unsigned, Everything)),
        generated!(Wide wcstoumax, Spec, reads_integers(Unsigned, Everything)),

        generated_rows!(Narrow atof, Spec, TEXTS.split_at(3).0, reads_floats(Format::DOUBLE, OnlyTheValue, 100)),
        generated_rows!(Narrow strtof, Spec, TEXTS, reads_floats(Format::FLOAT, Everything, 600)),
        generated_rows!(Narrow strtod, Spec, TEXTS, reads_floats(Format::DOUBLE, Everything, 1000)),
        generated_rows!(Narrow strtold, Spec, TEXTS.split_at(6).0, reads_floats(Format::LONG_DOUBLE, Everything, 400)),
        generated_rows!(Wide wcstof, Spec, TEXTS.split_at(4).0, reads_floats(Format::FLOAT, Everything, 100)),
        generated_rows!(Wide wcstod, Spec, TEXTS.split_at(6).0, reads_floats(Format::DOUBLE, Everything, 100)),
        generated_rows!(Wide wcstold, Spec, TEXTS.split_at(4).0, reads_floats(Format::LONG_DOUBLE, Everything, 60)),

        generated!(Narrow abs, Spec, drops_signs(Int)),
        generated!(Narrow labs, Spec, drops_signs(Signed)),
        generated!(Narrow llabs, Spec, drops_signs(Signed)),
        generated!(Narrow imaxabs, Spec, drops_signs(Signed)),
        generated!(Narrow div, Spec, divides(Int)),
        generated!(Narrow ldiv, Spec, divides(Signed)),
        generated!(Narrow lldiv, Spec, divides(Signed)),
        generated!(Narrow imaxdiv, Spec, divides(Signed)),
        generated!(Narrow flsl, Derived, finds_last_bits()),
    ]
};
