//! The texts of error numbers. No standard gives their words.

use core::ffi::{CStr, c_int};

use faultpad_core::Provenance::{Implementations, Spec};
use faultpad_core::{ABI, Bytes, Check, Outcome, Probe, functions};

use crate::runtime::buffers::string;
use crate::runtime::functions::strerror;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::Characters;

functions! {
    import "libSceLibcInternal" {
        fn strerror_r(number: c_int, to: *mut u8, size: usize) -> c_int;
    }
    lookup "libc" {
        /// glibc's name for POSIX's function. Its `strerror_r` is another, which returns a pointer.
        fn __xpg_strerror_r(number: c_int, to: *mut u8, size: usize) -> c_int;
    }
}

pub type Message = heapless::Vec<u8, 256>;

/// A copy, since the next call may overwrite the text.
pub fn message(probe: &Probe, number: c_int) -> Outcome<Message> {
    // SAFETY: it takes any number, and the text is copied at once.
    let text = unsafe { string(strerror(number)) }.map_or(&b""[..], |text| text.0);
    probe.within(format_args!("the length of the text for {number}"), text.len(), 1..256)?;
    Ok(text.iter().copied().collect())
}

/// The oldest errors, and a few that each system numbers in its own way.
fn known_errors() -> impl Iterator<Item = c_int> {
    let classic = (1..=ABI.ERANGE).filter(|&number| ABI.error_name(number).is_some());
    classic.chain([ABI.ENOSYS, ABI.ETIMEDOUT, ABI.EOVERFLOW, ABI.EILSEQ])
}

// SAFETY: the bodies own only mappings, and each buffer has the size that is given with it.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("strerror-uses-the-platforms-numbers", &strerror, Implementations, |probe| {
            // Its number is 66 on FreeBSD and 39 on Linux, so a host's table gives another text.
            let text = message(probe, ABI.ENOTEMPTY)?;
            let is_right = text.eq_ignore_ascii_case(b"directory not empty");
            let wanted = "\"Directory not empty\", in either case";
            probe.expect(is_right, "the text for ENOTEMPTY", wanted, Bytes(&text))
        }),
        Check::new("strerror-has-a-text-for-any-number", &strerror, Spec, |probe| {
            (-2..300)
                .chain([c_int::MIN, c_int::MAX])
                .try_for_each(|it| message(probe, it).map(drop))
        }),
        Check::new("strerror-tells-errors-apart", &strerror, Implementations, |probe| {
            let mut texts = heapless::Vec::<Message, 40>::new();
            texts.extend([message(probe, 9999)?, message(probe, 0)?]);
            for number in known_errors() {
                probe.set_errno(ABI.EDOM);
                let text = message(probe, number)?;
                probe.errno_is(ABI.EDOM)?;
                let (what, is_own) = (format_args!("error {number}"), !texts.contains(&text));
                probe.expect(is_own, what, "a text of its own", Bytes(&text))?;
                texts.extend([text]);
            }
            Ok(())
        }),
        Check::new("strerror_r-keeps-to-its-size", &strerror_r, Spec, |probe| {
            let copy = if __xpg_strerror_r.is_callable() { *__xpg_strerror_r } else { *strerror_r };
            let mut area = Area::new(probe, Characters::Narrow, 300, 1)?;
            for number in [ABI.EDOM, ABI.ERANGE, ABI.EILSEQ] {
                let text = message(probe, number)?;
                for size in 0..text.len() + 3 {
                    let result = copy(number, area.reserve(size) as *mut u8, size);
                    let what = format_args!("error {number} in {size} bytes");
                    area.kept_to_its_bounds(probe, what)?;
                    let seen = CStr::from_bytes_until_nul(area.bytes()).ok().map(CStr::to_bytes);
                    if size > text.len() {
                        probe.status(what, result, 0)?;
                        probe.equal(what, seen.map(Bytes), Some(Bytes(&text)))?;
                        continue;
                    }
                    // POSIX lets it cut the text in silence, or leave the buffer alone.
                    if result != 0 {
                        probe.status(what, result, ABI.ERANGE)?;
                    }
                    if size > 0 && area.get(0) != area.untouched() {
                        probe.equal(what, seen.map(Bytes), Some(Bytes(&text[..size - 1])))?;
                    }
                }
            }
            Ok(())
        })
        .needs(&["035-libc/strerror-has-a-text-for-any-number"]),
    ]
};
