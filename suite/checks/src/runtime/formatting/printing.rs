//! `snprintf` and its kin.

use core::ptr::null_mut;

use faultpad_core::Check;
use faultpad_core::Provenance::{Derived, Spec};

use super::printf::corners;
use crate::runtime::buffers::{Edge, UNTOUCHED, buffer, string};
use crate::runtime::functions::*;
use crate::runtime::text::callee::callee;
use crate::runtime::text::console_note;
use faultpad_core::Bytes;

/// Fails unless `snprintf` gives this text and its length.
macro_rules! prints {
    ($probe:ident, $format:literal $(, $argument:expr)* => $wanted:literal $(, $note:expr)?) => {{
        let mut text = buffer::<128>(b"");
        let length = snprintf(text.as_mut_ptr(), text.len(), $format.as_ptr() $(, $argument)*);
        let seen = text.iter().position(|&byte| byte == 0).map(|end| Bytes(&text[..end]));
        $probe
            .equal(format_args!("{:?}{}", $format, ["" $(, $note)?].last().unwrap_or(&"")), seen, Some(Bytes($wanted.as_bytes())))
            .and($probe.equal("the returned length", length, $wanted.len() as i32))
    }};
}

// SAFETY: the arguments match their formats, results fit, and what is not freed only leaks.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("snprintf-returns-the-uncut-length", &snprintf, Spec, |probe| {
            let mut text = buffer::<6>(b"");
            let length = snprintf(text.as_mut_ptr(), 4, c"%d".as_ptr(), 1_234_567);
            probe.equal("the length", length, 7)
        }),
        Check::new("snprintf-terminates-a-cut", &snprintf, Spec, |probe| {
            let mut text = buffer::<6>(b"");
            snprintf(text.as_mut_ptr(), 4, c"%s".as_ptr(), c"abcd".as_ptr());
            probe.holds("the buffer", &text, b"abc\0##")
        }),
        Check::new("snprintf-measures-with-no-buffer", &snprintf, Spec, |probe| {
            probe.equal("the length", snprintf(null_mut(), 0, c"%5d!".as_ptr(), 1), 6)
        }),
        Check::new("snprintf-counts-a-nul-character", &snprintf, Spec, |probe| {
            let mut text = buffer::<5>(b"");
            probe.equal("the length", snprintf(text.as_mut_ptr(), 5, c"a%cb".as_ptr(), 0), 3)?;
            probe.holds("the buffer", &text, b"a\0b\0#")
        }),
        Check::new("snprintf-has-no-small-inner-buffer", &snprintf, Spec, |probe| {
            let (mut text, mut wanted) = ([UNTOUCHED; 4001], [b'0'; 4001]);
            wanted[3999..].copy_from_slice(b"7\0");
            let length = snprintf(text.as_mut_ptr(), 4001, c"%.4000d".as_ptr(), 7);
            probe.equal("the length", length, 4000)?;
            probe.holds("the buffer", &text, &wanted)
        }),
        Check::new(
            "percent-takes-no-argument",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%d%%%d", 1, 2 => "1%2"),
        ),
        Check::new(
            "integers-reach-their-minimum",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%d %lld", i32::MIN, i64::MIN => "-2147483648 -9223372036854775808"),
        ),
        Check::new(
            "long-is-64-bits-wide",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%ld %lx", -5_000_000_000_i64, 1_u64 << 40 => "-5000000000 10000000000"),
        ),
        Check::new("size-modifiers-z-j-and-t", &snprintf, Spec, |probe| {
            let big = 1_i64 << 32;
            prints!(probe, c"%zu %jd %td", big, -big, big => "4294967296 -4294967296 4294967296")
        }),
        Check::new(
            "size-modifiers-h-and-hh-narrow",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%hhd %hhu %hd %hx", 0x1FF, 0x1FF, 0x1_8000, -1 => "-1 255 -32768 ffff"),
        ),
        Check::new(
            "unsigned-int-is-not-sign-extended",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%u %X %o", !0_u32, !0_u32, !0_u32 => "4294967295 FFFFFFFF 37777777777"),
        ),
        Check::new(
            "zeros-pad-behind-the-sign",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%05d %#06x %07.2f", -42, 42, -1.5 => "-0042 0x002a -001.50"),
        ),
        Check::new(
            "zero-flag-yields-to-minus-and-precision",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"[%-05d] [%05.3d]", 42, 42 => "[42   ] [  042]"),
        ),
        Check::new(
            "plus-flag-beats-space",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"[% d] [%+ d] [%+u]", 1, 0, 1 => "[ 1] [+0] [1]"),
        ),
        Check::new(
            "zero-at-precision-zero-is-empty",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"[%.0d] [%3.d] [%#.0o]", 0, 0, 0 => "[] [   ] [0]"),
        ),
        Check::new(
            "alternate-form-leaves-zero-bare",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%#x %#X %#o %#o", 0, 255, 0, 8 => "0 0XFF 0 010"),
        ),
        Check::new(
            "star-takes-negative-arguments",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"[%*d] [%.*f]", -4, 7, -1, 0.5 => "[7   ] [0.500000]"),
        ),
        Check::new("string-precision-bounds-the-read", &snprintf, Spec, |probe| {
            let mut edge = Edge::new(probe)?;
            prints!(probe, c"[%5.3s]", edge.place(b"abc") => "[  abc]")
        }),
        Check::new("integer-arguments-spill-to-the-stack", &snprintf, Spec, |probe| {
            let (format, mut text) = (c"%d%d%d%d%d%d%d%d%d", buffer::<128>(b""));
            let length =
                snprintf(text.as_mut_ptr(), text.len(), format.as_ptr(), 1, 2, 3, 4, 5, 6, 7, 8, 9);
            // The text is not shown, since a function that reads the wrong slot prints garbage.
            let is_right = text.iter().take(10).eq(b"123456789\0");
            probe.equal("nine arguments give \"123456789\"", is_right, true)?;
            probe.equal("the returned length", length, 9)
        }),
        Check::new("mixed-arguments-spill-in-order", &snprintf, Spec, |probe| {
            // Eight doubles fill the vector registers, so the last two lie among integers.
            let format = c"%.f%.f%.f%.f%.f%.f%.f%.f %d%d%d%d%d %.f%d%.f";
            let mut text = buffer::<128>(b"");
            #[rustfmt::skip]
            let length = snprintf(text.as_mut_ptr(), text.len(), format.as_ptr(),
                1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 1, 2, 3, 4, 5, 6.0, 7, 8.0);
            // A function that reads the wrong slot prints garbage, which differs from run to run.
            let (start, rest) = text.split_at(12);
            probe.equal("the arguments in registers", Bytes(start), Bytes(b"12345678 123"))?;
            let is_right = rest.iter().take(7).eq(b"45 678\0");
            probe.equal("the arguments on the stack give \"45 678\"", is_right, true)?;
            probe.equal("the returned length", length, 18)
        }),
        Check::new("fixed-rounds-the-exact-value", &snprintf, Spec, |probe| {
            // In binary the first lies just under a tie, and the second just over one.
            prints!(probe, c"%.2f %.1f %.2f", 2.675, 0.45, 9.999 => "2.67 0.5 10.00")
        }),
        Check::new(
            "fixed-rounds-a-tie-to-even",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%.0f %.0f %.0f %.2f", 0.5, 1.5, 2.5, 0.125 => "0 2 2 0.12", console_note(true)),
        ),
        Check::new(
            "fixed-goes-beyond-64-bits",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%.0f", 1e20 => "100000000000000000000"),
        ),
        Check::new(
            "exponent-has-at-least-two-digits",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%e %.1E %.0e", 1.5, 1e-100, 0.0 => "1.500000e+00 1.0E-100 0e+00"),
        ),
        Check::new("general-switches-style-at-its-limits", &snprintf, Spec, |probe| {
            prints!(probe, c"%g %g %g %g", 1e-4, 1e-5, 999_999.0, 999_999.5
                => "0.0001 1e-05 999999 1e+06")
        }),
        Check::new(
            "general-keeps-zeros-only-when-asked",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%g %#g %#.0f", 2.5, 2.5, 2.0 => "2.5 2.50000 2."),
        ),
        Check::new("seventeen-digits-identify-a-double", &snprintf, Spec, |probe| {
            prints!(probe, c"%.17g %.17g", 0.1, f64::MAX
                => "0.10000000000000001 1.7976931348623157e+308")
        }),
        Check::new(
            "negative-zero-keeps-its-sign",
            &snprintf,
            Spec,
            |probe| prints!(probe, c"%.1f %g %.1f", -0.0, -0.0, -0.01 => "-0.0 -0 -0.0"),
        ),
        Check::new("infinity-and-nan-are-words", &snprintf, Spec, |probe| {
            let values = [(b'f', f64::NEG_INFINITY), (b'E', f64::NAN), (b'G', f64::INFINITY)];
            corners::prints_doubles(probe, &callee!(Narrow snprintf), &values)
        }),
        Check::new("hexadecimal-floats-are-exact", &snprintf, Spec, |probe| {
            corners::prints_doubles(probe, &callee!(Narrow snprintf), &[(b'a', 0.75), (b'A', -0.1)])
        }),
        Check::new("sprintf-writes-one-nul", &sprintf, Spec, |probe| {
            let mut text = buffer::<8>(b"");
            let length = sprintf(text.as_mut_ptr(), c"%s=%c".as_ptr(), c"key".as_ptr(), 0x131);
            probe.equal("the length", length, 5)?;
            probe.holds("the buffer", &text, b"key=1\0##")
        }),
        Check::new("asprintf-allocates-the-text", &asprintf, Derived, |probe| {
            let mut text = null_mut();
            probe.equal("the length", asprintf(&mut text, c"%03d".as_ptr(), 7), 3)?;
            probe.equal("the text", string(text), Some(Bytes(b"007"))).map(|()| free(text))
        }),
    ]
};
