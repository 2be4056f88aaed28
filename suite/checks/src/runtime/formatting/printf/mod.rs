//! Generated formats for the `printf` family, judged by a reference of our own.

pub mod cases;
pub mod conversion;
pub mod corners;
mod format;

use core::ffi::c_int;
use core::fmt::{self, Display};

use fastrand::Rng;
use faultpad_core::{ABI, Outcome, Probe};

use crate::platforms::may_be_glibc;
use crate::runtime::buffers::UNTOUCHED;
use crate::runtime::functions::free;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, input, out};
use crate::runtime::text::rounding::Rounding;
use crate::runtime::text::variadic::{Argument, Passing};
use crate::runtime::text::{console_note, numerals, pick, quoted, seeded};
use cases::Formats;
use conversion::{Accuracy, Conversion, Output, Value, Word, integer_size};
use format::{Case, MOST_CONVERSIONS, MOST_NUMBERED};

/// Room for any choice that ISO C leaves to the library.
const SPARE: usize = 64;

/// Where a function puts its text, and what it does with one that is too long.
#[derive(Clone, Copy, PartialEq)]
pub enum Like {
    Sprintf,
    Asprintf,
    /// It cuts the text, and returns the whole length.
    Snprintf,
    /// It returns a negative number.
    Swprintf,
    /// That is a constraint violation, so every text fits.
    SprintfS,
}

/// A function of the family, with memory for its arguments.
pub struct Printer<'a> {
    probe: &'a Probe,
    callee: &'a Callee,
    like: Like,
    passing: Passing,
    format: Area,
    strings: Area,
    output: Area,
}

impl<'a> Printer<'a> {
    pub fn new(
        probe: &'a Probe,
        callee: &'a Callee,
        like: Like,
        passing: Passing,
    ) -> Outcome<Self> {
        let most = Output::new().capacity();
        let format = Area::new(probe, callee.characters, 400, 1)?;
        let strings = Area::new(probe, Characters::Narrow, 400, 2)?;
        let output = Area::new(probe, callee.characters, most + SPARE, 3)?;
        Ok(Self { probe, callee, like, passing, format, strings, output })
    }

    /// Prints into so many characters. It gives the result, and the characters up to the last NUL.
    ///
    /// # Safety
    ///
    /// The arguments suit the format.
    pub unsafe fn call(
        &mut self,
        size: usize,
        format: &[u8],
        arguments: &[Argument],
    ) -> (c_int, Output) {
        let (to, format) = (self.output.reserve(size), self.format.place_string(format));
        let mut block = 0_usize;
        let fixed = match self.like {
            Like::Sprintf => &[to, format][..],
            Like::Asprintf => &[out(&mut block), format],
            _ => &[to, size, format],
        };
        fill_the_free_stack();
        // SAFETY: the format is terminated, and a text that outgrows its buffer meets a fence.
        let result = unsafe { self.callee.call_variadic(self.passing, fixed, arguments) };
        if block != 0 && (0..size as c_int).contains(&result) {
            let length = result as usize + 1;
            // SAFETY: `asprintf` gave a block for the text and its NUL, which is ours to free.
            unsafe {
                let text = core::slice::from_raw_parts(block as *const u8, length);
                self.output.bytes_mut()[..length].copy_from_slice(text);
                if free.is_callable() {
                    free(block as *mut u8);
                }
            }
        }
        let untouched = self.output.untouched();
        let written = (0..size).rfind(|&index| self.output.get(index) != untouched);
        let unit = |index| u8::try_from(self.output.get(index)).unwrap_or(u8::MAX);
        (
            result,
            (0..written.map_or(0, |last| last + 1))
                .take(Output::new().capacity())
                .map(unit)
                .collect(),
        )
    }

    fn check(&mut self, rng: &mut Rng, case: &Case, rounding: Rounding, has_ties: bool) -> Outcome {
        let (mut wanted, ends, accuracy) = case.print(rounding, b"");
        // A console rounds a tie up. One check reports that, so that it hides nothing in the others.
        if accuracy.is_tie && !has_ties && ABI.is_console {
            return Ok(());
        }
        if accuracy.carries_into_exponent && may_be_glibc() {
            return Ok(());
        }
        let has_choices = case.has_choices();
        let size = match rng.u8(..16) {
            _ if has_choices => wanted.len() + SPARE,
            0 if matches!(self.like, Like::Snprintf | Like::Swprintf) => wanted.len(),
            1 | 2 if self.like == Like::Snprintf => rng.usize(..=wanted.len()),
            1 if self.like == Like::Swprintf => rng.usize(..=wanted.len()),
            3..6 => wanted.len() + rng.usize(1..8),
            _ => wanted.len() + 1,
        };

        let mut counts = [[usize::from_le_bytes([UNTOUCHED; 8]); 2]; MOST_CONVERSIONS];
        let mut strings = heapless::Vec::<Word, MOST_CONVERSIONS>::new();
        let mut argument = |index: usize| match &case.pieces[index].1 {
            Conversion { value: Value::Integer(bits), .. } => Argument::Integer(*bits),
            Conversion { value: Value::Float(value), .. } => Argument::Float(*value),
            Conversion { value: Value::Count, .. } => Argument::Integer(out(&mut counts[index])),
            // A precision bounds the read, so the first string ends there with no NUL.
            Conversion { value: Value::String(text), precision, .. } if index == 0 => {
                let readable = text.len().min(*precision as u32 as usize);
                let address = self.strings.place_string(text);
                if readable as i32 != *precision {
                    return Argument::Integer(address);
                }
                let address = self.strings.reserve(readable);
                self.strings.bytes_mut().copy_from_slice(&text[..readable]);
                Argument::Integer(address)
            }
            Conversion { value: Value::String(text), .. } => {
                strings.extend([text.iter().copied().chain([0]).collect::<Word>()]);
                Argument::Integer(input(&strings[strings.len() - 1][..]))
            }
        };
        let star = |value: i32| Argument::Integer(value as u32 as usize);
        let arguments: heapless::Vec<Argument, { 3 * MOST_CONVERSIONS }> =
            case.arguments.iter().map(|it| it.map_or_else(&mut argument, star)).collect();
        // SAFETY: the arguments were made from the conversions that the format spells.
        let (result, seen) =
            rounding.during(|| unsafe { self.call(size, &case.format, &arguments) });

        if has_choices {
            wanted = case.print(rounding, seen.strip_suffix(&[0]).unwrap_or(&seen)).0;
        }
        let (probe, length, is_cut) = (self.probe, wanted.len(), wanted.len() >= size);
        let what = fmt::from_fn(|out| {
            write!(out, "{case}")?;
            if is_cut {
                write!(out, " into {size} characters")?;
            }
            if rounding != Rounding::ToNearest {
                write!(out, ", rounding {rounding:?}")?;
            }
            out.write_str(console_note(accuracy.is_tie))
        });
        self.output.kept_to_its_bounds(probe, &what)?;
        if is_cut && self.like == Like::Swprintf {
            return probe.within(format_args!("the result of {what}"), result, ..0);
        }
        wanted.truncate(size.saturating_sub(1));
        wanted.extend((size > 0).then_some(0));
        // Annex K leaves open what follows the NUL.
        let seen =
            if self.like == Like::SprintfS { &seen[..seen.len().min(wanted.len())] } else { &seen };
        if *seen != *wanted {
            return misprinted(probe, &what, seen, &wanted, accuracy);
        }
        probe.equal(format_args!("the result of {what}"), result, length as c_int)?;
        for (index, (_, conversion)) in case.pieces.iter().enumerate() {
            if let Value::Count = conversion.value {
                let (mut wanted, size) = ([UNTOUCHED; 16], integer_size(conversion.length));
                wanted[..size].copy_from_slice(&ends[index].to_le_bytes()[..size]);
                let what = format_args!("the place for %{}n in {what}", conversion.length);
                probe.holds(what, counts[index].map(usize::to_le_bytes).as_flattened(), &wanted)?;
            }
        }
        Ok(())
    }
}

/// A library that reads a local variable before it sets it then does not find a harmless zero.
#[inline(never)]
fn fill_the_free_stack() {
    core::hint::black_box(&mut [0x11_u8; 12 << 10]);
}

/// Wrong digits are a `partial` beyond those that any standard asks for, and the check goes on.
fn misprinted(
    probe: &Probe,
    what: impl Display,
    seen: &[u8],
    wanted: &[u8],
    accuracy: Accuracy,
) -> Outcome {
    let at = seen.iter().zip(wanted).take_while(|(seen, wanted)| seen == wanted).count();
    let from = if wanted.len() > 64 { at.saturating_sub(16) } else { 0 };
    let (shown_wanted, shown_seen) = (
        quoted(&wanted[from..wanted.len().min(from + 64)]),
        quoted(&seen[from..seen.len().min(from + 64)]),
    );
    let place =
        fmt::from_fn(|out| if from > 0 { write!(out, ", from index {from}") } else { Ok(()) });
    let detail = format_args!("{what}{place}: wanted {shown_wanted}, saw {shown_seen}");
    let digits = wanted[..at].iter().skip_while(|byte| !(b'1'..=b'9').contains(byte));
    let has_enough = digits.filter(|byte| byte.is_ascii_digit()).count() >= 17;
    let is_digit = |text: &[u8]| text.get(at).is_some_and(u8::is_ascii_digit);
    if accuracy.is_long && has_enough && (is_digit(seen) || is_digit(wanted)) {
        let _ = probe.partial::<()>(detail);
        return Ok(());
    }
    probe.fail(detail)
}

/// `cases` is how many the largest share has.
pub fn prints(
    probe: &Probe,
    callee: &Callee,
    like: Like,
    passing: Passing,
    cases: usize,
    formats: Formats,
) -> Outcome {
    let (rng, mut printer) = (&mut seeded(), Printer::new(probe, callee, like, passing)?);
    // Before 1.2.4, musl's wide functions overrun an array with the last numbered argument.
    let most_numbered = MOST_NUMBERED - usize::from(callee.characters == Characters::Wide);
    for size in numerals::sizes(cases * formats.share() / 16) {
        let case = Case::generate(rng, formats, size, most_numbered);
        let is_directed = formats == Formats::Directed;
        let rounding =
            if is_directed { pick(rng, &Rounding::DIRECTED) } else { Rounding::ToNearest };
        printer.check(rng, &case, rounding, formats == Formats::Ties)?;
    }
    Ok(())
}
