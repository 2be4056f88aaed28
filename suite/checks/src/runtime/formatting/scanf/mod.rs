//! Generated formats and inputs for the `scanf` family, judged by a reference of our own.

pub mod cases;
mod directive;

use core::fmt::Display;

use faultpad_core::{Outcome, Probe};

use crate::runtime::buffers::UNTOUCHED;
use crate::runtime::functions::free;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, out};
use crate::runtime::text::float::Float;
use crate::runtime::text::variadic::{Argument, Passing};
use crate::runtime::text::{numerals, quoted, seeded};
use cases::{Case, Formats, Line};
use directive::{Failure, MOST_DIRECTIVES, Scanned, Stored};

const EOF: i32 = -1;

/// Room for any conversion's result, aligned for any type.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
struct Place([u8; 640]);

impl Place {
    const NEW: Self = Self([UNTOUCHED; _]);

    fn holds(&self, probe: &Probe, what: impl Display, stored: Option<Stored>) -> Outcome {
        let Self(mut wanted) = Self::NEW;
        match stored {
            None => {}
            Some(Stored::Anything) => return Ok(()),
            Some(Stored::Integer { value, size }) => {
                wanted[..size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
            Some(Stored::Characters { text, is_terminated }) => {
                wanted[..text.len()].copy_from_slice(text);
                wanted[text.len()] = if is_terminated { 0 } else { UNTOUCHED };
            }
            Some(Stored::Float(float @ Float { format, .. })) => {
                let bits =
                    u128::from_le_bytes(*self.0.first_chunk().expect("a place has 16 bytes"));
                probe.equal(&what, Float::from_bits(format, bits), float)?;
                // The bits of a NaN, and the padding of a `long double`, are the library's choice.
                wanted[..format.size()].copy_from_slice(&self.0[..format.size()]);
            }
        }
        if self.0 == wanted {
            return Ok(());
        }
        let written = |bytes: &[u8]| bytes.iter().rposition(|&it| it != UNTOUCHED).unwrap_or(0);
        let shown = wanted.len().min(written(&wanted).max(written(&self.0)) + 2);
        probe.holds(what, &self.0[..shown], &wanted[..shown])
    }
}

pub fn scans(
    probe: &Probe,
    callee: &Callee,
    passing: Passing,
    cases: usize,
    formats: Formats,
) -> Outcome {
    let area = |seed| Area::new(probe, callee.characters, Line::new().capacity() + 1, seed);
    let (rng, mut text, mut format) = (&mut seeded(), area(1)?, area(2)?);
    for size in numerals::sizes(cases) {
        let case = Case::generate(rng, formats, size);
        let wanted = Scanned::new(&case.directives, &case.text);
        let is_unfinished = wanted.failure == Some(Failure::Unfinished);
        if wanted.failure == Some(Failure::Undefined)
            || (is_unfinished && formats != Formats::Unfinished)
        {
            continue;
        }
        let mut places = [Place::NEW; MOST_DIRECTIVES];
        let arguments = places.each_mut().map(|place| Argument::Integer(out(place)));
        let fixed = [text.place_string(&case.text), format.place_string(&case.format)];
        // SAFETY: both strings are terminated, and each place has room for any field of the input.
        let result =
            unsafe { callee.call_variadic(passing, &fixed, &arguments[..case.positions.len()]) };

        let what = format_args!("{} on {}", quoted(&case.format), quoted(&case.text));
        if is_unfinished {
            if result == 1 {
                let _ = probe.partial::<()>(format_args!(
                    "{what}: wanted 0, saw 1. ISO C has an unfinished field fail; glibc takes its start"
                ));
            } else if result != EOF {
                probe.equal(format_args!("the result of {what}"), result, 0)?;
            }
            continue;
        }
        let ran_out = wanted.failure == Some(Failure::Input) && wanted.assigned == 0;
        // Libraries differ on whether a suppressed conversion counts as the first one.
        if !(ran_out && wanted.has_skipped && result == 0) {
            let wanted = if ran_out { EOF } else { wanted.assigned };
            probe.equal(format_args!("the result of {what}"), result, wanted)?;
        }
        for (index, &position) in case.positions.iter().enumerate() {
            let what = format_args!("argument {} of {what}", position + 1);
            places[position].holds(probe, what, wanted.stored.get(index).copied())?;
        }
    }
    Ok(())
}

/// POSIX's `%m`, which a console's library is too old to have.
pub fn allocates(probe: &Probe, callee: &Callee) -> Outcome {
    let area = |seed| Area::new(probe, callee.characters, 400, seed);
    let (mut text, mut format) = (area(1)?, area(2)?);
    // The lengths at which a block that doubles has to grow.
    for length in [1, 30, 31, 32, 62, 63, 64, 99, 100, 101, 300] {
        let letters: Line = (b'a'..=b'z').cycle().take(length).collect();
        for written in ["%ms", "%m[^ ]", "%mls", "%ml[^ ]", "%mc", "%mlc"] {
            let kind = if written.contains('l') { Characters::Wide } else { Characters::Narrow };
            let wanted: Line = match written.ends_with('c') {
                true => letters[..1].iter().copied().collect(),
                false => letters.iter().copied().chain([0]).collect(),
            };
            let (fixed, mut block) =
                ([text.place_string(&letters), format.place_string(written.as_bytes())], 0_usize);
            // SAFETY: both strings are terminated, and the argument is a place for a pointer.
            let result = unsafe {
                callee.call_variadic(
                    Passing::Directly,
                    &fixed,
                    &[Argument::Integer(out(&mut block))],
                )
            };
            let what = format_args!("{written:?} on {length} letters");
            probe.equal(
                format_args!("{what}: the result, and whether there is a block"),
                (result, block != 0),
                (1, true),
            )?;
            // SAFETY: the block holds the field, and is ours to free once that has been copied.
            let seen: Line = unsafe {
                let bytes =
                    core::slice::from_raw_parts(block as *const u8, wanted.len() * kind.size());
                let seen = bytes.iter().step_by(kind.size()).copied().collect();
                free(block as *mut u8);
                seen
            };
            probe.holds(what, &seen, &wanted)?;
        }
    }
    Ok(())
}
