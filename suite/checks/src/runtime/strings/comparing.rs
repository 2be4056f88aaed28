//! Ordering strings. Only the sign of a result is specified.

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use crate::runtime::buffers::{Edge, buffer};
use crate::runtime::functions::*;

// SAFETY: every string is terminated or given with its size, and an `Edge` only leaks.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("strcmp-puts-a-prefix-first", &strcmp, Spec, |probe| {
            probe.within("ab against abc", strcmp(c"ab".as_ptr(), c"abc".as_ptr()), ..0)?;
            probe.within("abc against ab", strcmp(c"abc".as_ptr(), c"ab".as_ptr()), 1..)?;
            probe.within("b against abc", strcmp(c"b".as_ptr(), c"abc".as_ptr()), 1..)
        }),
        Check::new("strcmp-takes-bytes-as-unsigned", &strcmp, Spec, |probe| {
            probe.within("0xe9 against z", strcmp(c"\xE9".as_ptr(), c"z".as_ptr()), 1..)
        }),
        Check::new("strncmp-stops-at-its-limit", &strncmp, Spec, |probe| {
            let (left, right) = (c"abcx".as_ptr(), c"abcy".as_ptr());
            probe.within("four bytes", strncmp(left, right, 4), ..0)?;
            probe.equal("three bytes", strncmp(left, right, 3), 0)?;
            probe.equal("no bytes", strncmp(c"a".as_ptr(), c"b".as_ptr(), 0), 0)
        }),
        Check::new("strncmp-stops-at-nul", &strncmp, Spec, |probe| {
            let compare = |left: &[u8], right: &[u8]| {
                strncmp(left.as_ptr().cast(), right.as_ptr().cast(), usize::MAX)
            };
            probe.equal("a difference behind the NUL", compare(b"ab\0x", b"ab\0y"), 0)?;
            probe.within("a difference before it", compare(b"ax\0", b"ay\0"), ..0)
        }),
        Check::new("strncmp-takes-unterminated-arrays", &strncmp, Spec, |probe| {
            let mut edge = Edge::new(probe)?;
            let array = edge.place(b"abc");
            probe.equal("abc against abcd", strncmp(array, c"abcd".as_ptr(), 3), 0)?;
            probe.within("abc against abd", strncmp(array, c"abd".as_ptr(), 3), ..0)
        }),
        Check::new("strcasecmp-folds-to-lower-case", &strcasecmp, Spec, |probe| {
            probe.equal(
                "MiXed against mIxED",
                strcasecmp(c"MiXed".as_ptr(), c"mIxED".as_ptr()),
                0,
            )?;
            // The underscore lies between the two alphabets.
            probe.within("_ against A", strcasecmp(c"_".as_ptr(), c"A".as_ptr()), ..0)
        }),
        Check::new("strcasecmp-folds-only-letters", &strcasecmp, Spec, |probe| {
            probe.within("[ against {", strcasecmp(c"[".as_ptr(), c"{".as_ptr()), ..0)?;
            probe.within("@ against `", strcasecmp(c"@".as_ptr(), c"`".as_ptr()), ..0)
        }),
        Check::new("strncasecmp-stops-at-its-limit", &strncasecmp, Spec, |probe| {
            let (left, right) = (c"ABCy".as_ptr(), c"abcX".as_ptr());
            probe.equal("three bytes", strncasecmp(left, right, 3), 0)?;
            probe.within("four bytes", strncasecmp(left, right, 4), 1..)
        }),
        Check::new("strcoll-uses-byte-order", &strcoll, Spec, |probe| {
            probe.within("Z against a", strcoll(c"Z".as_ptr(), c"a".as_ptr()), ..0)?;
            probe.equal("a against a", strcoll(c"a".as_ptr(), c"a".as_ptr()), 0)
        }),
        Check::new("strxfrm-keeps-the-order", &strxfrm, Spec, |probe| {
            let (mut upper, mut lower) = (buffer::<64>(b""), buffer::<64>(b""));
            let length = strxfrm(upper.as_mut_ptr(), c"Zoo".as_ptr(), 64);
            strxfrm(lower.as_mut_ptr(), c"ant".as_ptr(), 64);
            probe.equal("the key's NUL", upper.iter().position(|&byte| byte == 0), Some(length))?;
            probe.equal("the key of Zoo against that of ant", upper.cmp(&lower).is_lt(), true)
        }),
    ]
};
