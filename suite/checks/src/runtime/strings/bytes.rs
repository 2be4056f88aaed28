//! The `mem` functions. Fast versions take a different path for each size and alignment.

use core::array;

use faultpad_core::Check;
use faultpad_core::Provenance::{Derived, Spec};

use crate::runtime::buffers::{Edge, UNTOUCHED, buffer, offset, pattern};
use crate::runtime::functions::*;

/// On each side of the widths that vector code works in.
const SIZES: [usize; 16] = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 129, 257];

// SAFETY: every size lies within its buffer, and an `Edge` that is not dropped only leaks.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("memcpy-copies-each-size-and-alignment", &memcpy, Spec, |probe| {
            let from: [u8; 272] = array::from_fn(pattern);
            for (size, start) in SIZES.into_iter().flat_map(|size| [(size, 0), (size, 5)]) {
                let (mut to, mut wanted) = ([UNTOUCHED; 272], [UNTOUCHED; 272]);
                wanted[start..][..size].copy_from_slice(&from[1..][..size]);
                memcpy(to[start..].as_mut_ptr(), from[1..].as_ptr(), size);
                probe.holds(format_args!("{size} bytes copied to offset {start}"), &to, &wanted)?;
            }
            Ok(())
        }),
        Check::new("memcpy-returns-its-destination", &memcpy, Spec, |probe| {
            let mut to = buffer::<4>(b"");
            let returned = memcpy(to.as_mut_ptr(), b"abc".as_ptr(), 0);
            probe.equal("the returned offset", offset(returned, &to), Some(0))?;
            probe.holds("the buffer after copying no bytes", &to, b"####")
        }),
        Check::new("memmove-overlaps-upwards", &memmove, Spec, |probe| {
            for size in SIZES {
                let mut bytes: [u8; 272] = array::from_fn(pattern);
                let (mut wanted, start) = (bytes, bytes.as_mut_ptr());
                wanted.copy_within(..size, 3);
                memmove(start.add(3), start, size);
                probe.holds(format_args!("{size} bytes moved up by 3"), &bytes, &wanted)?;
            }
            Ok(())
        }),
        Check::new("memmove-overlaps-downwards", &memmove, Spec, |probe| {
            for size in SIZES {
                let mut bytes: [u8; 272] = array::from_fn(pattern);
                let (mut wanted, start) = (bytes, bytes.as_mut_ptr());
                wanted.copy_within(1..=size, 0);
                memmove(start, start.add(1), size);
                probe.holds(format_args!("{size} bytes moved down by 1"), &bytes, &wanted)?;
            }
            Ok(())
        }),
        Check::new("memset-fills-exactly-its-range", &memset, Spec, |probe| {
            for size in SIZES {
                let (mut bytes, mut wanted) = ([UNTOUCHED; 272], [UNTOUCHED; 272]);
                wanted[3..][..size].fill(0xA5);
                memset(bytes[3..].as_mut_ptr(), 0xA5, size);
                probe.holds(format_args!("{size} bytes set at offset 3"), &bytes, &wanted)?;
            }
            Ok(())
        }),
        Check::new("memset-uses-the-low-byte", &memset, Spec, |probe| {
            let mut bytes = buffer::<20>(b"");
            memset(bytes.as_mut_ptr(), 0x1234_5641, 19);
            probe.holds("the buffer", &bytes, b"AAAAAAAAAAAAAAAAAAA#")
        }),
        Check::new("memcmp-takes-bytes-as-unsigned", &memcmp, Spec, |probe| {
            let order = memcmp([0x80].as_ptr(), [0x7F].as_ptr(), 1);
            probe.within("0x80 against 0x7f", order, 1..)
        }),
        Check::new("memcmp-orders-by-the-first-difference", &memcmp, Spec, |probe| {
            // Comparing whole little-endian words would let the last byte decide.
            let order = memcmp(b"a......z".as_ptr(), b"b......a".as_ptr(), 8);
            probe.within("\"a......z\" against \"b......a\"", order, ..0)
        }),
        Check::new("memcmp-passes-nul-and-stops-at-its-size", &memcmp, Spec, |probe| {
            let (left, right) = (b"a\0bx".as_ptr(), b"a\0by".as_ptr());
            probe.within("four bytes", memcmp(left, right, 4), ..0)?;
            probe.equal("three bytes", memcmp(left, right, 3), 0)
        }),
        Check::new("memchr-passes-nul-and-stops-at-its-size", &memchr, Spec, |probe| {
            let bytes = b"a\0bcb";
            let find = |byte: u8, size| offset(memchr(bytes.as_ptr(), byte.into(), size), bytes);
            probe.equal("the first b", find(b'b', 5), Some(2))?;
            probe.equal("a c just past the size", find(b'c', 3), None)
        }),
        Check::new("memchr-converts-to-unsigned-char", &memchr, Spec, |probe| {
            let bytes = b"a\xFFb";
            probe.equal("-1", offset(memchr(bytes.as_ptr(), -1, 3), bytes), Some(1))?;
            probe.equal("0x162", offset(memchr(bytes.as_ptr(), 0x162, 3), bytes), Some(2))
        }),
        Check::new("memchr-reads-no-further-than-a-match", &memchr, Spec, |probe| {
            let mut edge = Edge::new(probe)?;
            let bytes = edge.place(b"abc");
            let found = memchr(bytes.cast(), b'c'.into(), 4096);
            probe.equal("the offset", offset(found, bytes), Some(2))
        }),
        Check::new("memrchr-finds-the-last-within-its-size", &memrchr, Derived, |probe| {
            let bytes = b"b\0bab";
            let found = memrchr(bytes.as_ptr(), b'b'.into(), 4);
            probe.equal("the offset", offset(found, bytes), Some(2))
        }),
        Check::new("bcopy-takes-its-source-first", &bcopy, Derived, |probe| {
            let mut bytes = *b"abcdef";
            let start = bytes.as_mut_ptr();
            bcopy(start, start.add(2), 4);
            probe.holds("the buffer", &bytes, b"ababcd")
        }),
        Check::new("bzero-clears-exactly-its-range", &bzero, Derived, |probe| {
            let mut bytes = buffer::<5>(b"");
            bzero(bytes[1..].as_mut_ptr(), 3);
            probe.holds("the buffer", &bytes, b"#\0\0\0#")
        }),
    ]
};
