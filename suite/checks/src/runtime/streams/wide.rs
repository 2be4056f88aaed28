//! Wide streams, judged by `core`'s UTF-8.

use core::ffi::c_int;

use faultpad_core::Provenance::{Implementations, Spec};
use faultpad_core::{ABI, Check, Function, Outcome, Probe, Rows, functions, must};

use super::buffering::Buffering;
use super::locking::{is_free, start_locking};
use super::stream::*;
use super::*;
use crate::kernel::scratch::Scratch;
use crate::platforms::{HOST, is_glibc};
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::Characters::Wide;
use crate::runtime::text::locale::{LOCALES, Locale};
use crate::runtime::text::{one_in, pick, seeded};

functions! {
    import "libSceLibcInternal" {
        pub fn fgetwc(file: File) -> u32;
        fn getwc(file: File) -> u32;
        fn fgetws(to: usize, size: c_int, file: File) -> usize;
        fn ungetwc(character: u32, file: File) -> u32;
        fn fputwc(character: u32, file: File) -> u32;
        fn putwc(character: u32, file: File) -> u32;
        fn fputws(text: usize, file: File) -> c_int;
    }
}

const WEOF: u32 = u32::MAX;
const GETS_WIDE: &str = "065-stream/fgetwc-decodes-the-file/c-locale";

/// The last is longer than the buffers of glibc and musl, so that characters straddle their ends.
const LENGTHS: [usize; 5] = [1, 3, 20, 100, 2100];

/// A returned `wint_t`, of which only the bits of a `wchar_t` are sure to count.
pub fn character(result: u32) -> Option<u32> {
    Some(Wide.truncate(result as usize)).filter(|&it| it != Wide.truncate(WEOF as usize))
}

/// Runs `body` on a stream for each of several texts. The file holds the text before it if the
/// stream reads, and must hold it afterwards.
fn for_each_text(
    probe: &Probe,
    locale: Locale,
    writes: bool,
    body: &mut dyn FnMut(File, &[u32]) -> Outcome,
) -> Outcome {
    locale.enter(probe)?;
    let (path, rng) = (Scratch::new(probe)?.path("file")?, &mut seeded());
    for length in LENGTHS {
        let (mut text, mut bytes) =
            (heapless::Vec::<u32, 2100>::new(), heapless::Vec::<u8, 8400>::new());
        for _ in 0..length {
            let next = if one_in(rng, 20) { '\n' } else { locale.character(rng) };
            let next = if character(next.into()).is_some() && next != '~' { next } else { '?' };
            text.extend([u32::from(next)]);
            bytes.extend(next.encode_utf8(&mut [0; 4]).bytes());
        }
        replace(probe, path, if writes { b"" } else { &bytes })?;
        let stream = Stream::open(probe, path, if writes { c"a" } else { c"r" })?;
        if length == 20 {
            Buffering::Unbuffered.set(probe, stream.file, &mut [])?;
        }
        let locks = length == 3 && !ABI.is_console;
        if locks {
            start_locking(stream.file)?;
        }
        body(stream.file, &text)?;
        // SAFETY: the stream is open.
        probe.within("the orientation", unsafe { fwide(stream.file, 0) }, 1..)?;
        if locks {
            is_free(probe, "afterwards", stream.file, true)?;
        }
        stream.close()?;
        file_is(probe, format_args!("{length} characters"), path, &bytes)?;
    }
    Ok(())
}

fn decodes(probe: &Probe, locale: Locale, get: unsafe extern "C" fn(File) -> u32) -> Outcome {
    for_each_text(probe, locale, false, &mut |file, text| {
        (0..=text.len()).try_for_each(|index| {
            let what = format_args!("character {index} of {}", text.len());
            // SAFETY: the stream is open.
            probe.equal(what, character(unsafe { get(file) }), text.get(index).copied())
        })
    })
}

type Put = Function<unsafe extern "C" fn(u32, File) -> u32>;

fn encodes(probe: &Probe, locale: Locale, put: &Put) -> Outcome {
    for_each_text(probe, locale, true, &mut |file, text| {
        text.iter().try_for_each(|&next| {
            // SAFETY: the stream is open.
            probe.equal("the result", character(unsafe { put(next, file) }), Some(next))
        })
    })
}

fn gets_lines(probe: &Probe, &locale: &Locale) -> Outcome {
    let (rng, mut line) = (&mut seeded(), Area::new(probe, Wide, 100, 1)?);
    for_each_text(probe, locale, false, &mut |file, mut rest| {
        loop {
            let size = pick(rng, &[2, 3, 10, 100]);
            let whole = rest.iter().position(|&it| it == 10).map_or(rest.len(), |at| at + 1);
            let (wanted, to) =
                (rest.split_off(..whole.min(size - 1)).unwrap_or(&[]), line.reserve(size));
            // SAFETY: the area has room for `size` characters.
            let result = unsafe { fgetws(to, size as c_int, file) };
            let what = format_args!("fgetws({size}) with {} characters in the line", whole);
            probe.equal(format_args!("{what} gives null"), result == 0, wanted.is_empty())?;
            if wanted.is_empty() {
                return Ok(());
            }
            probe.equal(format_args!("{what} gives the buffer"), result == to, true)?;
            line.starts_with(probe, what, wanted)?;
            probe.equal(format_args!("the terminator of {what}"), line.get(wanted.len()), 0)?;
            line.kept_to_its_bounds(probe, what)?;
        }
    })
}

fn puts_strings(probe: &Probe, &locale: &Locale) -> Outcome {
    let mut area = Area::new(probe, Wide, 2101, 1)?;
    for_each_text(probe, locale, true, &mut |file, text| {
        let (first, rest) = text.split_at(text.len() / 8);
        [first, rest].into_iter().try_for_each(|part| {
            let string = area.reserve(part.len() + 1);
            area.write(0, part);
            area.set(part.len(), 0);
            // SAFETY: the string is terminated.
            probe.within("the result", unsafe { fputws(string, file) }, 0..)
        })
    })
}

fn pushes_back(probe: &Probe, &locale: &Locale) -> Outcome {
    let rng = &mut seeded();
    // SAFETY: the stream is open, and holds at most one character that was pushed back.
    for_each_text(probe, locale, false, &mut |file, text| unsafe {
        for index in 0..=text.len().min(100) {
            // glibc drops a character that equals the last byte it has read. No text has a tilde.
            let pushed =
                Some(pick(rng, text)).filter(|&it| it > 0xFF || !is_glibc()).unwrap_or(b'~'.into());
            probe.equal("ungetwc(WEOF)", character(ungetwc(WEOF, file)), None)?;
            probe.equal("the result", character(ungetwc(pushed, file)), Some(pushed))?;
            let seen = [character(fgetwc(file)), character(fgetwc(file))];
            let what = format_args!("two fgetwc after ungetwc before character {index}");
            probe.equal(what, seen, [Some(pushed), text.get(index).copied()])?;
        }
        ungetwc(b'~'.into(), file);
        probe.equal("feof after ungetwc", feof(file), 0)
    })
}

macro_rules! in_each_locale {
    ($slug:literal, $function:ident, $body:expr) => {
        Check::family($slug, &$function, Spec, &Rows::new(LOCALES, $body)).needs(&[OPENS])
    };
}

// SAFETY: the bodies own only streams and mappings.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("fwide-sets-the-orientation-once", &fwide, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"text")?;
            for first in [7, -7] {
                let file = Stream::open(probe, path, c"r")?.file;
                let seen = [0, first, -first, 0].map(|wanted| fwide(file, wanted).signum());
                let what = format_args!("the signs for 0, {first}, {} and 0", -first);
                probe.equal(what, seen, [0, first, first, first].map(c_int::signum))?;
            }
            Ok(())
        })
        .needs(&[OPENS]),
        Check::new("fwide-sees-the-first-byte-call", &fwide, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"text")?;
            let calls: [(&str, super::failures::Attempt); 6] = [
                ("fgetc", |file| fgetc(file) > 0),
                ("fread", |file| fread(&mut 0, 1, 1, file) == 1),
                ("fgets", |file| !fgets([0; 2].as_mut_ptr(), 2, file).is_null()),
                ("fputc", |file| fputc(1, file) == 1),
                ("fwrite", |file| fwrite(&1, 1, 1, file) == 1),
                ("fprintf", |file| fprintf(file, c"a".as_ptr()) == 1),
            ];
            calls.into_iter().try_for_each(|(name, call)| {
                let file = Stream::open(probe, path, c"r+")?.file;
                probe.equal(format_args!("{name} succeeds"), call(file), true)?;
                probe.within(format_args!("the orientation after {name}"), fwide(file, 1), ..0)
            })
        })
        .needs(BASICS),
        in_each_locale!("fgetwc-decodes-the-file", fgetwc, |probe, &it| decodes(
            probe, it, *fgetwc
        )),
        in_each_locale!("getwc-decodes-the-file", getwc, |probe, &it| decodes(probe, it, *getwc)),
        in_each_locale!("fgetws-stops-at-a-line-or-its-size", fgetws, gets_lines),
        in_each_locale!("ungetwc-comes-back-first", ungetwc, pushes_back).needs(&[GETS_WIDE]),
        in_each_locale!("fputwc-encodes-each-character", fputwc, |probe, &it| encodes(
            probe, it, &fputwc
        )),
        in_each_locale!("putwc-encodes-each-character", putwc, |probe, &it| encodes(
            probe, it, &putwc
        )),
        in_each_locale!("fputws-encodes-a-string", fputws, puts_strings),
        Check::new("fgetwc-reads-a-nul-and-keeps-its-place", &fgetwc, Spec, |probe| {
            let ((stream, _), saved) = (Stream::on(probe, b"a\0bc", c"r")?, probe.opaque());
            let next = || character(fgetwc(stream.file));
            probe.equal("two characters", [next(), next()], [Some(0x61), Some(0)])?;
            must!(probe, fgetpos(stream.file, saved));
            probe.equal("the rest", [next(), next(), next()], [Some(0x62), Some(0x63), None])?;
            stream.indicates("the end", true, false)?;
            must!(probe, fsetpos(stream.file, saved));
            probe.equal("the character after fsetpos", next(), Some(0x62))
        })
        .needs(BASICS),
        Check::new("fgetwc-refuses-what-is-no-character", &fgetwc, Spec, |probe| {
            Locale::Utf8.enter(probe)?;
            let (stream, _) = Stream::on(probe, b"a\xE2\x82z", c"r")?;
            probe.equal("the first character", character(fgetwc(stream.file)), Some(0x61))?;
            probe.set_errno(0);
            probe.equal("the result for E2 82 7A", character(fgetwc(stream.file)), None)?;
            probe.errno_is(ABI.EILSEQ)?;
            probe.equal("ferror", ferror(stream.file) != 0, true)
        })
        .needs(&[GETS_WIDE]),
        Check::new(
            "wide-output-fails-on-a-stream-for-reading",
            &fputwc,
            Implementations,
            |probe| {
                Locale::Utf8.enter(probe)?;
                let (stream, _) = Stream::on(probe, b"text", c"r")?;
                let (file, text) = (stream.file, [0xE9_u32, 0]);
                probe.equal(
                    "fputwc of 'a' and U+00E9",
                    [fputwc(0x61, file), fputwc(0xE9, file)],
                    [WEOF; 2],
                )?;
                probe.equal("fputws", fputws(text.as_ptr().expose_provenance(), file), -1)?;
                stream.indicates("the failures", false, true)
            },
        )
        .needs(BASICS)
        .listed_on(&HOST),
    ]
};
