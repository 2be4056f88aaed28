//! Measuring, copying and joining strings.

use faultpad_core::Check;
use faultpad_core::Provenance::{Derived, Spec};

use crate::runtime::buffers::{Edge, buffer, offset};
use crate::runtime::functions::*;

// SAFETY: every result fits its buffer, and an `Edge` that is not dropped only leaks.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("strlen-counts-from-each-alignment", &strlen, Spec, |probe| {
            let mut text = [b'x'; 81];
            text[80] = 0;
            (0..=80).try_for_each(|start| {
                let length = strlen(text[start..].as_ptr().cast());
                probe.equal(format_args!("the length from offset {start}"), length, 80 - start)
            })
        }),
        Check::new("strlen-counts-high-bytes", &strlen, Spec, |probe| {
            // The usual word-at-a-time test for a zero byte is also true of these.
            let text = c"\x80\x81\xFF\x80\x01\x80\xFE\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80";
            probe.equal("the length", strlen(text.as_ptr()), 17)
        }),
        Check::new("strlen-stays-inside-the-page", &strlen, Spec, |probe| {
            let mut edge = Edge::new(probe)?;
            probe.equal("the length", strlen(edge.place(b"edges\0")), 5)
        }),
        Check::new("strnlen-stops-at-nul", &strnlen, Spec, |probe| {
            probe.equal("with a limit of 9", strnlen(c"four".as_ptr(), 9), 4)?;
            probe.equal("with a limit of SIZE_MAX", strnlen(c"four".as_ptr(), usize::MAX), 4)
        }),
        Check::new("strnlen-reads-no-further-than-its-limit", &strnlen, Spec, |probe| {
            let mut edge = Edge::new(probe)?;
            probe.equal("the length", strnlen(edge.place(b"abc"), 3), 3)
        }),
        Check::new("strcpy-copies-the-nul-and-no-more", &strcpy, Spec, |probe| {
            let mut to = buffer::<6>(b"");
            let returned = strcpy(to.as_mut_ptr(), c"abc".as_ptr());
            probe.holds("the buffer", &to, b"abc\0##")?;
            probe.equal("the returned offset", offset(returned, &to), Some(0))
        }),
        Check::new("stpcpy-returns-the-nul", &stpcpy, Spec, |probe| {
            let mut to = buffer::<6>(b"");
            let returned = stpcpy(to.as_mut_ptr(), c"abc".as_ptr());
            probe.holds("the buffer", &to, b"abc\0##")?;
            probe.equal("the returned offset", offset(returned, &to), Some(3))
        }),
        Check::new("strncpy-pads-with-nul", &strncpy, Spec, |probe| {
            let mut to = buffer::<8>(b"");
            strncpy(to.as_mut_ptr(), c"ab".as_ptr(), 6);
            probe.holds("the buffer", &to, b"ab\0\0\0\0##")
        }),
        Check::new("strncpy-does-not-terminate-a-cut", &strncpy, Spec, |probe| {
            let mut to = buffer::<5>(b"");
            strncpy(to.as_mut_ptr(), c"abcdef".as_ptr(), 3);
            probe.holds("the buffer", &to, b"abc##")
        }),
        Check::new("strncpy-takes-an-unterminated-source", &strncpy, Spec, |probe| {
            let (mut edge, mut to) = (Edge::new(probe)?, buffer::<4>(b""));
            strncpy(to.as_mut_ptr(), edge.place(b"abc"), 3);
            probe.holds("the buffer", &to, b"abc#")
        }),
        Check::new("strlcpy-terminates-and-gives-the-full-length", &strlcpy, Derived, |probe| {
            let mut to = buffer::<6>(b"");
            probe.equal("the length", strlcpy(to.as_mut_ptr(), c"abcdefg".as_ptr(), 4), 7)?;
            probe.holds("the buffer", &to, b"abc\0##")
        }),
        Check::new("strlcat-counts-the-whole-buffer", &strlcat, Derived, |probe| {
            let mut to = buffer::<7>(b"ab\0");
            probe.equal("the length", strlcat(to.as_mut_ptr(), c"cdefg".as_ptr(), 5), 7)?;
            probe.holds("the buffer", &to, b"abcd\0##")
        }),
        Check::new("strcat-overwrites-the-first-nul", &strcat, Spec, |probe| {
            let mut to = buffer::<7>(b"ab\0x\0");
            let returned = strcat(to.as_mut_ptr(), c"cde".as_ptr());
            probe.holds("the buffer", &to, b"abcde\0#")?;
            probe.equal("the returned offset", offset(returned, &to), Some(0))
        }),
        Check::new("strncat-terminates-past-its-limit", &strncat, Spec, |probe| {
            let mut to = buffer::<7>(b"ab\0");
            strncat(to.as_mut_ptr(), c"cdefg".as_ptr(), 2);
            probe.holds("the buffer", &to, b"abcd\0##")
        }),
        Check::new("strncat-does-not-pad", &strncat, Spec, |probe| {
            let mut to = buffer::<8>(b"ab\0");
            strncat(to.as_mut_ptr(), c"c".as_ptr(), 5);
            probe.holds("the buffer", &to, b"abc\0####")
        }),
    ]
};
