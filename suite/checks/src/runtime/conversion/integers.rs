//! Text to integers.

use core::ffi::{CStr, c_int};
use core::ptr::null_mut;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, Probe};

use super::Parsed;
use crate::runtime::functions::*;
use crate::runtime::text::console_note;

fn signed<'a>(probe: &'a Probe, text: &'a CStr, base: c_int) -> Parsed<'a, i64> {
    // SAFETY: `Parsed` passes a C string and a place for a pointer.
    Parsed::by(probe, text, |text, end| unsafe { strtol(text, end, base) })
}

fn unsigned<'a>(probe: &'a Probe, text: &'a CStr, base: c_int) -> Parsed<'a, u64> {
    // SAFETY: as in `signed`.
    Parsed::by(probe, text, |text, end| unsafe { strtoul(text, end, base) })
}

// SAFETY: the bodies own nothing, and pass C strings.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("atoi-skips-space-and-stops-at-junk", &atoi, Spec, |probe| {
            probe.equal("the number", atoi(c" \t\n\x0B\x0C\r-42x7".as_ptr()), -42)
        }),
        Check::new("atoi-is-always-decimal", &atoi, Spec, |probe| {
            probe.equal("010", atoi(c"010".as_ptr()), 10)?;
            probe.equal("0x10", atoi(c"0x10".as_ptr()), 0)
        }),
        Check::new("atol-is-64-bits-wide", &atol, Spec, |probe| {
            probe.equal("the number", atol(c"-5000000000".as_ptr()), -5_000_000_000)
        }),
        Check::new("strtol-is-64-bits-wide", &strtol, Spec, |probe| {
            signed(probe, c"9223372036854775807", 10).gives_with_errno(i64::MAX, 0)
        }),
        Check::new("strtol-reaches-long-min", &strtol, Spec, |probe| {
            signed(probe, c"-9223372036854775808", 10).gives_with_errno(i64::MIN, 0)
        }),
        Check::new("strtol-clamps-with-erange", &strtol, Spec, |probe| {
            signed(probe, c"9223372036854775808", 10).gives_with_errno(i64::MAX, ABI.ERANGE)?;
            signed(probe, c"-9223372036854775809", 10).gives_with_errno(i64::MIN, ABI.ERANGE)
        }),
        Check::new("strtol-uses-every-digit-after-overflow", &strtol, Spec, |probe| {
            // Its low 64 bits are 1.
            signed(probe, c"0x10000000000000000001;", 16).stops(i64::MAX, 22)
        }),
        Check::new("strtol-takes-its-base-from-the-prefix", &strtol, Spec, |probe| {
            signed(probe, c"-0X1f", 0).gives(-31)?;
            signed(probe, c"+017", 0).gives(15)?;
            signed(probe, c"019", 0).stops(1, 2)
        }),
        Check::new("strtol-takes-the-zero-of-a-bare-0x", &strtol, Spec, |probe| {
            let Parsed { value, used, .. } = signed(probe, c"0xg", 16);
            probe.equal("the value of \"0xg\"", value, 0)?;
            let note = console_note(used == Some(0));
            probe.equal(format_args!("the bytes used of \"0xg\"{note}"), used, Some(1))
        }),
        Check::new("strtol-knows-bases-2-to-36", &strtol, Spec, |probe| {
            signed(probe, c"1012", 2).stops(5, 3)?;
            signed(probe, c"zZ{", 36).stops(36 * 36 - 1, 2)?;
            signed(probe, c"0x1", 36).gives(33 * 36 + 1)
        }),
        Check::new("strtol-uses-nothing-without-a-digit", &strtol, Spec, |probe| {
            [c"  -", c"- 1", c"+-1"]
                .into_iter()
                .try_for_each(|text| signed(probe, text, 10).stops(0, 0))
        }),
        Check::new("strtol-refuses-base-37", &strtol, Spec, |probe| {
            // Valid bases work, so that a function which always gives 0 does not pass.
            signed(probe, c"1", 36).gives(1)?;
            probe.equal("the number", signed(probe, c"1", 37).value, 0)?;
            // Only POSIX asks for the error, and a console's library leaves `errno` alone.
            if ABI.is_console && probe.errno() == 0 { Ok(()) } else { probe.errno_is(ABI.EINVAL) }
        }),
        Check::new("strtol-keeps-errno-on-success", &strtol, Spec, |probe| {
            probe.set_errno(ABI.EDOM);
            probe.equal("the number", strtol(c"7".as_ptr(), null_mut(), 10), 7)?;
            probe.errno_is(ABI.EDOM)
        }),
        Check::new("strtoul-negates-without-error", &strtoul, Spec, |probe| {
            unsigned(probe, c"-1", 10).gives_with_errno(u64::MAX, 0)?;
            unsigned(probe, c"-18446744073709551615", 10).gives_with_errno(1, 0)
        }),
        Check::new("strtoul-clamps-with-erange", &strtoul, Spec, |probe| {
            unsigned(probe, c"18446744073709551616", 10).gives_with_errno(u64::MAX, ABI.ERANGE)?;
            unsigned(probe, c"-18446744073709551616", 10).gives_with_errno(u64::MAX, ABI.ERANGE)
        }),
        Check::new("strtoll-keeps-every-bit", &strtoll, Spec, |probe| {
            // One more than a `double` can hold.
            Parsed::by(probe, c"9007199254740993", |text, end| strtoll(text, end, 10))
                .gives((1 << 53) + 1)
        }),
        Check::new("strtoull-takes-the-top-bit", &strtoull, Spec, |probe| {
            Parsed::by(probe, c"0xFEDCBA9876543210", |text, end| strtoull(text, end, 16))
                .gives_with_errno(0xFEDC_BA98_7654_3210, 0)
        }),
    ]
};
