//! The bounds-checking functions of ISO C's Annex K, which a console has and Linux lacks.

use core::ffi::c_int;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Bytes, Check, Outcome, Probe, Section, functions};

use super::formatting::printf::cases::FORMATS;
use super::formatting::printf::{self, prints};
use super::sorting::reference::{self as sorting, searches, sorts};
use super::strings::messages::message;
use super::strings::reference::Operand::{Array, Named, Number};
use super::strings::reference::comparing::{Until, measures};
use super::strings::reference::{Trial, Units, lengths, splitting};
use super::text::area::Area;
use super::text::callee::{Callee, Characters, callees, generated, generated_rows};
use super::text::variadic::Passing::{Directly, InList};
use crate::platforms::CONSOLE;

pub static SECTION: Section =
    Section::new("063-bounded", "Bounds-checking functions", "The _s functions of Annex K", CHECKS)
        .listed_on(&CONSOLE);

callees!(memcpy_s, memmove_s, strcpy_s, strncpy_s, strcat_s, strncat_s, strnlen_s, strtok_s);
callees!(wmemcpy_s, wmemmove_s, wcscpy_s, wcsncpy_s, wcscat_s, wcsncat_s, wcsnlen_s, wcstok_s);
callees!(qsort_s, bsearch_s, sprintf_s, vsprintf_s, snprintf_s, vsnprintf_s);

functions! {
    import "libSceLibcInternal" {
        fn set_constraint_handler_s(handler: usize) -> usize;
        fn strerror_s(to: *mut u8, size: usize, number: c_int) -> c_int;
        fn strerrorlen_s(number: c_int) -> usize;
    }
}

static VIOLATIONS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count_violation(_message: usize, _object: usize, _error: c_int) {
    VIOLATIONS.fetch_add(1, Relaxed);
}

/// The default handler may end the process, so no check breaks a constraint without this.
fn count_violations(probe: &Probe) -> usize {
    // SAFETY: both handlers have the signature of a `constraint_handler_t`.
    unsafe {
        let previous = set_constraint_handler_s(count_violation as *const () as usize);
        probe.defer(move || set_constraint_handler_s(previous));
        previous
    }
}

/// Functions that behave alike, by the name of the narrow one without its `_s`.
#[derive(Clone, Copy, PartialEq)]
enum Like {
    Memcpy,
    Strcpy,
    Strncpy,
    Strcat,
    Strncat,
}

#[derive(Clone, Copy, PartialEq)]
enum Arguments {
    Valid,
    TooLong,
    Null,
}

const ARGUMENTS: &[(&str, Arguments)] =
    &[("fits", Arguments::Valid), ("too-long", Arguments::TooLong), ("null", Arguments::Null)];

fn copies(probe: &Probe, callee: &Callee, like: Like, arguments: Arguments) -> Outcome {
    if arguments != Arguments::Valid {
        count_violations(probe);
    }
    let longest = if arguments == Arguments::Valid { 70 } else { 20 };
    Trial::run(
        probe,
        callee,
        lengths(3).filter(|length| (2..longest).contains(length)),
        &|trial, length| {
            let appends = matches!(like, Like::Strcat | Like::Strncat);
            let has_limit = matches!(like, Like::Strncpy | Like::Strncat);
            let start = if appends { trial.position(8) } else { 0 };
            let (old, text) = (trial.text(start), trial.text(length));
            let count = if has_limit { trial.count_near(length).max(2) } else { length };
            let mut wanted: Units = old.iter().chain(text.iter().take(count)).copied().collect();
            wanted.extend((like != Like::Memcpy).then_some(0));
            let size = match arguments {
                Arguments::TooLong => wanted.len() - 1 - trial.position(wanted.len() - start - 2),
                _ => wanted.len() + trial.position(4),
            };
            let from = match arguments {
                Arguments::Null => Named(0, "NULL"),
                _ => Array(trial.place_string(1, &text), &text),
            };
            // The array is longer than it is said to be, so that a copy which ignores the size only fails.
            let area = &mut trial.areas[0];
            let to = area.reserve(size.max(start + length + 1));
            area.write(0, &old);
            area.set(start, if appends { 0 } else { area.untouched() });
            let operands = [Array(to, &old), Number(size), from, Number(count)];
            let before = VIOLATIONS.load(Relaxed);
            // SAFETY: the source is terminated or null, which Annex K defines, and the destination has that size.
            let (result, call) = unsafe {
                trial.call(&operands[..3 + usize::from(has_limit || like == Like::Memcpy)])
            };

            let (area, is_violation) = (&trial.areas[0], arguments != Arguments::Valid);
            probe.equal(
                format_args!("{call} reports an error"),
                result as c_int != 0,
                is_violation,
            )?;
            let handled = VIOLATIONS.load(Relaxed) - before;
            probe.equal(
                format_args!("the handler's calls in {call}"),
                handled,
                is_violation.into(),
            )?;
            if is_violation {
                wanted.clear();
                wanted
                    .resize(if like == Like::Memcpy { size } else { 1 }, 0)
                    .expect("every length fits");
            }
            // What lies between the NUL and the size is left open.
            let open = wanted.len()..size;
            wanted.extend(open.map(|index| area.get(index)));
            area.holds(probe, call, &wanted)
        },
    )
}

// SAFETY: the bodies own only mappings, and each buffer has the size that is given with it.
#[rustfmt::skip]
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("set_constraint_handler_s-gives-the-last-handler", &set_constraint_handler_s, Spec, |probe| {
            count_violations(probe);
            let is_ours = count_violations(probe) == count_violation as *const () as usize;
            probe.equal("the second call gives the first one's handler", is_ours, true)
        }),
        generated_rows!(Narrow memcpy_s, Spec, ARGUMENTS, copies(Like::Memcpy)),
        generated_rows!(Narrow memmove_s, Spec, ARGUMENTS, copies(Like::Memcpy)),
        generated_rows!(Narrow strcpy_s, Spec, ARGUMENTS, copies(Like::Strcpy)),
        generated_rows!(Narrow strncpy_s, Spec, ARGUMENTS, copies(Like::Strncpy)),
        generated_rows!(Narrow strcat_s, Spec, ARGUMENTS, copies(Like::Strcat)),
        generated_rows!(Narrow strncat_s, Spec, ARGUMENTS, copies(Like::Strncat)),
        generated_rows!(Wide wmemcpy_s, Spec, ARGUMENTS, copies(Like::Memcpy)),
        generated_rows!(Wide wmemmove_s, Spec, ARGUMENTS, copies(Like::Memcpy)),
        generated_rows!(Wide wcscpy_s, Spec, ARGUMENTS, copies(Like::Strcpy)),
        generated_rows!(Wide wcsncpy_s, Spec, ARGUMENTS, copies(Like::Strncpy)),
        generated_rows!(Wide wcscat_s, Spec, ARGUMENTS, copies(Like::Strcat)),
        generated_rows!(Wide wcsncat_s, Spec, ARGUMENTS, copies(Like::Strncat)),
        generated!(Narrow strnlen_s, Spec, measures(Until::NulOrCount)),
        generated!(Wide wcsnlen_s, Spec, measures(Until::NulOrCount)),
        generated!(Narrow strtok_s, Spec, splitting::splits(splitting::Like::StrtokS)),
        generated!(Wide wcstok_s, Spec, splitting::splits(splitting::Like::StrtokS)),
        generated!(Narrow qsort_s, Spec, sorts(sorting::Like::QsortS)),
        generated!(Narrow bsearch_s, Spec, searches(true)),
        generated_rows!(Narrow sprintf_s, Spec, FORMATS.split_at(1).0, prints(printf::Like::SprintfS, Directly, 500)),
        generated_rows!(Narrow vsprintf_s, Spec, FORMATS.split_at(1).0, prints(printf::Like::SprintfS, InList, 500)),
        generated_rows!(Narrow snprintf_s, Spec, FORMATS.split_at(1).0, prints(printf::Like::SprintfS, Directly, 500)),
        generated_rows!(Narrow vsnprintf_s, Spec, FORMATS.split_at(1).0, prints(printf::Like::SprintfS, InList, 500)),
        Check::new("strerrorlen_s-measures-the-text", &strerrorlen_s, Spec, |probe| {
            probe.equal("the length for EDOM", strerrorlen_s(ABI.EDOM), message(probe, ABI.EDOM)?.len())
        })
        .needs(&["035-libc/strerror-has-a-text-for-any-number"]),
        Check::new("strerror_s-marks-a-cut-with-dots", &strerror_s, Spec, |probe| {
            let (text, mut area) = (message(probe, ABI.EDOM)?, Area::new(probe, Characters::Narrow, 300, 1)?);
            for size in 1..text.len() + 3 {
                let (mut wanted, is_cut) = (text.clone(), size <= text.len());
                wanted.truncate(size - 1);
                wanted.iter_mut().rev().take(3).filter(|_| is_cut && size > 3).for_each(|byte| *byte = b'.');
                wanted.extend([0]);
                let result = strerror_s(area.reserve(size) as *mut u8, size, ABI.EDOM);
                let (what, seen) = (format_args!("EDOM in {size} bytes"), &area.bytes()[..wanted.len()]);
                probe.equal(what, (result != 0, Bytes(seen)), (is_cut, Bytes(&wanted)))?;
                area.kept_to_its_bounds(probe, what)?;
            }
            Ok(())
        })
        .needs(&["035-libc/strerror-has-a-text-for-any-number"]),
    ]
};
