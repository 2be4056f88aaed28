//! Conversion between multibyte and wide characters, judged by `core`'s UTF-8.

mod characters;
mod formats;
mod strings;

use core::ffi::c_int;
use core::fmt::Display;

use fastrand::Rng;
use faultpad_core::{ABI, Check, Outcome, Probe, Section};

use super::formatting::generated::{swprintf, swscanf};
use super::functions::{mbstowcs, snprintf, sscanf, wcstombs};
use super::text::callee::{callees, generated, generated_rows};
use super::text::locale::LOCALES;
use super::text::pick;
use characters::Unit::{Utf16, Utf32, Wide};
use characters::{decodes, encodes};

pub static SECTION: Section = Section::new(
    "062-multibyte",
    "Multibyte characters",
    "To and from wide characters, in the \"C\" locale and in UTF-8",
    CHECKS,
);

callees!(mblen, mbrlen, mbtowc, mbrtowc, mbrtoc16, mbrtoc32, mbsinit, btowc, wctob);
callees!(wctomb, wcrtomb, c16rtomb, c32rtomb, mbsrtowcs, wcsrtombs);

/// Room for any library's `mbstate_t`, which starts as zeros.
type State = [u64; 16];

/// The results that are no length.
const INVALID: isize = -1;
const INCOMPLETE: isize = -2;

/// Whether a function takes an `mbstate_t`, as `mbrtowc` does and `mbtowc` does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Restartable {
    Yes,
    No,
}

/// Bytes that are no UTF-8 and start none, and that glibc and musl both refuse.
fn malformed(rng: &mut Rng) -> heapless::Vec<u8, 8> {
    let mut bytes = heapless::Vec::new();
    let length = rng.usize(2..=4);
    match rng.u8(..4) {
        0 => bytes.extend([pick(rng, &[0x80, 0xA5, 0xBF, 0xC0, 0xC1, 0xFE, 0xFF]), b'a']),
        1 => {
            // Too long a form of a character, or a surrogate.
            let forms: [&[u8]; 8] = [
                b"\xC0\x80",
                b"\xC1\xBF",
                b"\xE0\x80\x80",
                b"\xE0\x9F\xBF",
                b"\xF0\x80\x80\x80",
                b"\xF0\x8F\xBF\xBF",
                b"\xED\xA0\x80",
                b"\xED\xBF\xBF",
            ];
            bytes.extend(pick(rng, &forms).iter().copied());
        }
        _ => {
            let first = ['\u{80}', '\u{800}', '\u{10000}'][length - 2];
            let last = ['\u{7FF}', '\u{FFFF}', char::MAX][length - 2];
            bytes.extend(rng.char(first..=last).encode_utf8(&mut [0; 4]).bytes());
            bytes[rng.usize(1..length)] = pick(rng, &[0x01, b'a', 0x7F, 0xC0, 0xC2, 0xFF]);
        }
    }
    bytes
}

/// Fails unless a call gave this result, and `EILSEQ` with a result of -1.
fn gave(
    probe: &Probe,
    what: impl Display,
    (seen, errno): (isize, c_int),
    wanted: isize,
) -> Outcome {
    probe.equal(&what, seen, wanted)?;
    if wanted == INVALID {
        probe.status(format_args!("errno after {what}"), errno, ABI.EILSEQ)
    } else {
        Ok(())
    }
}

// SAFETY: the bodies own only mappings, which leak if they are not dropped.
#[rustfmt::skip]
const CHECKS: &[Check] = unsafe {
    use Restartable::{No, Yes};
    &[
        generated_rows!(Wide mblen, Spec, LOCALES, decodes(None, No)),
        generated_rows!(Wide mbrlen, Spec, LOCALES, decodes(None, Yes)),
        generated_rows!(Wide mbtowc, Spec, LOCALES, decodes(Some(Wide), No)),
        generated_rows!(Wide mbrtowc, Spec, LOCALES, decodes(Some(Wide), Yes)),
        generated_rows!(Wide mbrtoc16, Spec, LOCALES, decodes(Some(Utf16), Yes)),
        generated_rows!(Wide mbrtoc32, Spec, LOCALES, decodes(Some(Utf32), Yes)),
        generated_rows!(Wide mbsinit, Spec, LOCALES, characters::knows_the_initial_state()),
        generated_rows!(Wide wctomb, Spec, LOCALES, encodes(Wide, No)),
        generated_rows!(Wide wcrtomb, Spec, LOCALES, encodes(Wide, Yes)),
        generated_rows!(Wide c16rtomb, Spec, LOCALES, encodes(Utf16, Yes)),
        generated_rows!(Wide c32rtomb, Spec, LOCALES, encodes(Utf32, Yes)),
        generated_rows!(Wide btowc, Spec, LOCALES, characters::converts_single_bytes(true)),
        generated_rows!(Wide wctob, Spec, LOCALES, characters::converts_single_bytes(false)),
        generated_rows!(Wide mbstowcs, Spec, LOCALES, strings::widens(No)),
        generated_rows!(Wide mbsrtowcs, Spec, LOCALES, strings::widens(Yes)),
        generated_rows!(Wide wcstombs, Spec, LOCALES, strings::narrows(No)),
        generated_rows!(Wide wcsrtombs, Spec, LOCALES, strings::narrows(Yes)),
        generated!("finishes-a-begun-character", Wide mbsrtowcs, Spec, strings::resumes())
            .needs(&["062-multibyte/mbrtowc-matches-the-reference/utf-8"]),
        generated!("agrees-with-its-kin-on-high-bytes", Wide mbrtowc, Spec, characters::agrees_on_high_bytes()),
        generated!("converts-wide-arguments", Narrow snprintf, Spec, formats::prints()),
        generated!("converts-narrow-arguments", Wide swprintf, Spec, formats::prints()),
        generated!("converts-to-wide-fields", Narrow sscanf, Spec, formats::scans()),
        generated!("converts-to-narrow-fields", Wide swscanf, Spec, formats::scans()),
    ]
};
