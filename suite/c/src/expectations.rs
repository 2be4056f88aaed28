//! The functions behind `EXPECT` and `ASSERT`. Each gives 1 if its expectation holds.
//!
//! They compare with no help from the C library, which may be under test.

use core::ffi::{CStr, c_char, c_int, c_uint, c_void};
use core::fmt::{self, Debug, Display};
use core::slice;

use faultpad_core::Bytes;

use crate::registry::Literal;
use crate::running::with_probe;

/// An expectation's file, line and expression, as in `tests.c:12: count("")`.
#[derive(Clone, Copy)]
pub struct Site(pub Literal);

impl Display for Site {
    /// A long one loses its start and its end, so that the line and the values fit in a detail.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_PART: usize = 110;
        let text = self.0.text();
        let (place, expression) = text.split_at(text.find(": ").unwrap_or(text.len()));
        let start = place.ceil_char_boundary(place.len().saturating_sub(LONGEST_PART));
        let end = expression.floor_char_boundary(LONGEST_PART);
        let (before, after) = (dots(start > 0), dots(end < expression.len()));
        write!(out, "{before}{}{}{after}", &place[start..], &expression[..end])
    }
}

fn dots(is_cut: bool) -> &'static str {
    if is_cut { "..." } else { "" }
}

impl Site {
    #[cold]
    pub fn fail(self, problem: impl Display) -> c_int {
        let failure = format_args!("{self}: {problem}");
        with_probe(&failure, |probe| probe.add_failure(failure));
        0
    }

    #[inline]
    fn compare(
        self,
        wants_equal: c_int,
        is_equal: bool,
        wanted: impl Debug,
        seen: impl Debug,
    ) -> c_int {
        match (wants_equal != 0, is_equal) {
            (true, false) => self.fail(format_args!("wanted {wanted:?}, saw {seen:?}")),
            (false, true) => {
                self.fail(format_args!("wanted anything but {wanted:?}, saw {seen:?}"))
            }
            _ => 1,
        }
    }
}

macro_rules! comparisons {
    ($($name:ident: $type:ty),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(site: Literal, wants_equal: c_int, wanted: $type, seen: $type) -> c_int {
            Site(site).compare(wants_equal, wanted == seen, wanted, seen)
        }
    )*};
}

comparisons! {
    faultpad_test_signed: i64,
    faultpad_test_unsigned_int: c_uint,
    faultpad_test_unsigned: u64,
    faultpad_test_double: f64,
    faultpad_test_pointer: *const c_void
}

/// For a type that only C can compare. It has been rounded for showing.
#[unsafe(no_mangle)]
extern "C" fn faultpad_test_rounded(
    site: Literal,
    wants_equal: c_int,
    is_equal: c_int,
    wanted: f64,
    seen: f64,
) -> c_int {
    Site(site).compare(wants_equal, is_equal != 0, wanted, seen)
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_test_near(site: Literal, wanted: f64, seen: f64, tolerance: f64) -> c_int {
    // The difference of two equal infinities is not a number.
    if wanted == seen || (wanted - seen).abs() <= tolerance {
        return 1;
    }
    Site(site).fail(format_args!("wanted {wanted:?} within {tolerance:?}, saw {seen:?}"))
}

/// The position of the first byte that differs, or that only one of the two has.
fn first_difference(wanted: &[u8], seen: &[u8]) -> Option<usize> {
    let differing = wanted.iter().zip(seen).position(|(wanted, seen)| wanted != seen);
    differing.or((wanted.len() != seen.len()).then_some(wanted.len().min(seen.len())))
}

/// At most `length` bytes from `start`, with dots where more are left out.
fn excerpt(
    bytes: Option<&[u8]>,
    (start, length): (usize, usize),
    show: fn(&[u8], &mut fmt::Formatter<'_>) -> fmt::Result,
) -> impl Debug {
    fmt::from_fn(move |out| {
        let Some(bytes) = bytes else { return out.write_str("NULL") };
        let end = bytes.len().min(start + length);
        out.write_str(dots(start > 0))?;
        show(&bytes[start..end], out)?;
        out.write_str(dots(end < bytes.len()))
    })
}

/// Compares two texts or buffers, and shows `shown` bytes of each around the first difference.
fn compare_bytes(
    site: Site,
    wants_equal: c_int,
    [wanted, seen]: [Option<&[u8]>; 2],
    shown: usize,
    show: fn(&[u8], &mut fmt::Formatter<'_>) -> fmt::Result,
) -> c_int {
    let difference = wanted.zip(seen).and_then(|(wanted, seen)| first_difference(wanted, seen));
    let start = difference.filter(|&at| at >= shown).map_or(0, |at| at - shown / 2);
    let is_equal = difference.is_none() && wanted.is_some() == seen.is_some();
    let seen = fmt::from_fn(|out| {
        excerpt(seen, (start, shown), show).fmt(out)?;
        difference.map_or(Ok(()), |at| write!(out, " (byte {at} differs)"))
    });
    site.compare(wants_equal, is_equal, excerpt(wanted, (start, shown), show), seen)
}

fn compare_text(site: Literal, wants_equal: c_int, texts: [Option<&[u8]>; 2]) -> c_int {
    compare_bytes(Site(site), wants_equal, texts, 40, |bytes, out| Bytes(bytes).fmt(out))
}

/// # Safety
///
/// Each string is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_test_strings(
    site: Literal,
    wants_equal: c_int,
    wanted: *const c_char,
    seen: *const c_char,
) -> c_int {
    // SAFETY: a string that is not null ends with a NUL.
    let bytes =
        |it: *const c_char| (!it.is_null()).then(|| unsafe { CStr::from_ptr(it) }.to_bytes());
    compare_text(site, wants_equal, [wanted, seen].map(bytes))
}

/// # Safety
///
/// `start` is null, or `size` bytes there are readable while the result is used.
unsafe fn bytes_at<'a>(start: *const u8, size: usize) -> Option<&'a [u8]> {
    match size {
        0 => Some(&[]),
        // SAFETY: the pointer is not null, so the bytes are readable.
        _ => (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, size) }),
    }
}

/// For the strings of C++, which may hold a NUL.
///
/// # Safety
///
/// Each text is readable for its size.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_test_texts(
    site: Literal,
    wants_equal: c_int,
    wanted: *const u8,
    wanted_size: usize,
    seen: *const u8,
    seen_size: usize,
) -> c_int {
    // SAFETY: each text is readable for its size.
    let texts = unsafe { [bytes_at(wanted, wanted_size), bytes_at(seen, seen_size)] };
    compare_text(site, wants_equal, texts)
}

/// # Safety
///
/// Each buffer is null, or readable for `size` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_test_memory(
    site: Literal,
    wanted: *const u8,
    seen: *const u8,
    size: usize,
) -> c_int {
    // SAFETY: each buffer is null, or readable for that size.
    match unsafe { [bytes_at(wanted, size), bytes_at(seen, size)] } {
        [None, None] => Site(site).fail(format_args!("wanted {size} bytes, saw two null pointers")),
        buffers => {
            compare_bytes(Site(site), 1, buffers, 16, |bytes, out| write!(out, "{bytes:02x?}"))
        }
    }
}

/// # Safety
///
/// `problem` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_test_fail(site: Literal, problem: *const c_char) -> c_int {
    // SAFETY: it is a C string.
    Site(site).fail(unsafe { readable(problem) })
}

/// # Safety
///
/// `reason` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_test_skip(reason: *const c_char) {
    // SAFETY: it is a C string.
    let reason = unsafe { readable(reason) };
    with_probe(&reason, |probe| _ = probe.skip::<()>(&reason));
}

/// A user's message, with an escape for each byte that is not UTF-8.
///
/// # Safety
///
/// `text` is null, or a C string for as long as the result is used.
unsafe fn readable(text: *const c_char) -> impl Display {
    // SAFETY: a string that is not null ends with a NUL.
    let bytes = if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() };
    fmt::from_fn(move |out| {
        bytes
            .utf8_chunks()
            .try_for_each(|it| write!(out, "{}{}", it.valid(), it.invalid().escape_ascii()))
    })
}
