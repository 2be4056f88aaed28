//! Finding things in strings, and splitting them.

use core::ffi::{CStr, c_int};
use core::ptr::null_mut;

use faultpad_core::Check;
use faultpad_core::Provenance::{Derived, Spec};

use crate::runtime::buffers::{offset, string};
use crate::runtime::functions::*;
use faultpad_core::Bytes;

fn first(text: &CStr, byte: impl Into<c_int>) -> Option<usize> {
    // SAFETY: it is a C string.
    offset(unsafe { strchr(text.as_ptr(), byte.into()) }, text.as_ptr())
}

fn last(text: &CStr, byte: u8) -> Option<usize> {
    // SAFETY: it is a C string.
    offset(unsafe { strrchr(text.as_ptr(), byte.into()) }, text.as_ptr())
}

fn find(text: &CStr, part: &CStr) -> Option<usize> {
    // SAFETY: both are C strings.
    offset(unsafe { strstr(text.as_ptr(), part.as_ptr()) }, text.as_ptr())
}

// SAFETY: the bodies own nothing, and pass C strings.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("strchr-finds-the-first", &strchr, Spec, |probe| {
            probe.equal("a in banana", first(c"banana", b'a'), Some(1))?;
            probe.equal("z in banana", first(c"banana", b'z'), None)
        }),
        Check::new("strchr-finds-the-nul", &strchr, Spec, |probe| {
            probe.equal("the offset", first(c"abc", 0), Some(3))
        }),
        Check::new("strchr-converts-to-char", &strchr, Spec, |probe| {
            probe.equal("0xe9", first(c"caf\xE9", 0xE9), Some(3))?;
            probe.equal("0xe9 as a negative char", first(c"caf\xE9", -23), Some(3))?;
            probe.equal("0x100, which is the NUL", first(c"caf\xE9", 0x100), Some(4))
        }),
        Check::new("strrchr-finds-the-last", &strrchr, Spec, |probe| {
            probe.equal("n in banana", last(c"banana", b'n'), Some(4))?;
            probe.equal("b in banana", last(c"banana", b'b'), Some(0))?;
            probe.equal("the NUL", last(c"banana", 0), Some(6))
        }),
        Check::new("strstr-backs-up-after-a-partial-match", &strstr, Spec, |probe| {
            probe.equal("aab in aaab", find(c"aaab", c"aab"), Some(1))?;
            probe.equal("ababc in abababcab", find(c"abababcab", c"ababc"), Some(2))?;
            probe.equal("abcd in xabc", find(c"xabc", c"abcd"), None)
        }),
        Check::new("strstr-finds-an-empty-string-at-once", &strstr, Spec, |probe| {
            probe.equal("in abc", find(c"abc", c""), Some(0))?;
            probe.equal("in an empty string", find(c"", c""), Some(0))
        }),
        Check::new("strspn-measures-a-prefix", &strspn, Spec, |probe| {
            let text = c"ba\xE9ab-a".as_ptr();
            probe.equal("of a, b and 0xe9", strspn(text, c"a\xE9b".as_ptr()), 5)?;
            probe.equal("of nothing", strspn(text, c"".as_ptr()), 0)
        }),
        Check::new("strcspn-stops-at-a-match-or-the-end", &strcspn, Spec, |probe| {
            let text = c"key=1;".as_ptr();
            probe.equal("before ; or =", strcspn(text, c";=".as_ptr()), 3)?;
            probe.equal("before nothing", strcspn(text, c"".as_ptr()), 6)
        }),
        Check::new("strpbrk-does-not-match-the-nul", &strpbrk, Spec, |probe| {
            let text = c"key=1;".as_ptr();
            probe.equal("; or =", offset(strpbrk(text, c";=".as_ptr()), text), Some(3))?;
            probe.equal("x or z", offset(strpbrk(text, c"xz".as_ptr()), text), None)
        }),
        Check::new("strtok-skips-runs-of-delimiters", &strtok, Spec, |probe| {
            let mut text = *b",,a, b,\0";
            let start = text.as_mut_ptr();
            let tokens = [start, null_mut(), null_mut()]
                .map(|text| offset(strtok(text, c", ".as_ptr()), start));
            probe.equal("the tokens' offsets", tokens, [Some(2), Some(5), None])?;
            probe.holds("the buffer", &text, b",,a\0 b\0\0")
        }),
        Check::new("strtok_r-keeps-two-scans-apart", &strtok_r, Spec, |probe| {
            let (mut letters, mut digits) = (*b"a b\0", *b"1 2\0");
            let (mut in_letters, mut in_digits, space) = (null_mut(), null_mut(), c" ".as_ptr());
            strtok_r(letters.as_mut_ptr(), space, &mut in_letters);
            strtok_r(digits.as_mut_ptr(), space, &mut in_digits);
            let letter = string(strtok_r(null_mut(), space, &mut in_letters));
            probe.equal("the second letter", letter, Some(Bytes(b"b")))?;
            let digit = string(strtok_r(null_mut(), space, &mut in_digits));
            probe.equal("the second digit", digit, Some(Bytes(b"2")))
        }),
        Check::new("strsep-gives-empty-fields", &strsep, Derived, |probe| {
            let mut text = *b"a,,b\0";
            let start = text.as_mut_ptr();
            let mut rest = start;
            let fields = [(); 4].map(|()| offset(strsep(&mut rest, c",".as_ptr()), start));
            probe.equal("the fields' offsets", fields, [Some(0), Some(2), Some(3), None])?;
            probe.holds("the buffer", &text, b"a\0\0b\0")
        }),
    ]
};
