//! Generated formats for the `printf` family, judged by a reference of our own.

pub mod cases;
pub mod conversion;
pub mod corners;

use core::ffi::c_int;
use core::fmt::{self, Display};

use fastrand::Rng;
use faultpad_core::{Outcome, Probe};

use crate::runtime::buffers::UNTOUCHED;
use crate::runtime::functions::free;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, input, out};
use crate::runtime::text::rounding::Rounding;
use crate::runtime::text::variadic::{Argument, Passing};
use crate::runtime::text::{console_note, numerals, one_in, pick, put, quoted, seeded};
use cases::Formats;
use conversion::{Accuracy, Conversion, Output, Value, Word, integer_size};

const MOST_CONVERSIONS: usize = 14;

/// POSIX's least `NL_ARGMAX`.
const MOST_NUMBERED: usize = 9;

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

/// A format, and what it prints.
#[derive(Default)]
struct Case {
    format: Word,
    /// Each conversion, after the literal text before it.
    pieces: heapless::Vec<(&'static str, Conversion), MOST_CONVERSIONS>,
    /// A `*`'s argument, or the index of the piece whose value it is.
    arguments: heapless::Vec<Result<i32, usize>, { 3 * MOST_CONVERSIONS }>,
}

impl Case {
    /// Writes a format for the conversions. `numbers` are the positions to give to its arguments.
    fn spell(&mut self, rng: &mut Rng, numbers: Option<&[usize]>) {
        let (format, arguments) = (&mut self.format, &mut self.arguments);
        let mut refer = |format: &mut Word, argument| match numbers {
            Some(numbers) => {
                put!(format, "{}$", numbers[arguments.len()] + 1);
                arguments.extend([argument]);
            }
            None => arguments.extend([argument]),
        };
        for (index, (literal, conversion)) in self.pieces.iter().enumerate() {
            let Conversion { flags, width, precision, length, specifier, .. } = conversion;
            format.extend(
                literal.bytes().flat_map(|it| [it, it].into_iter().take(1 + (it == b'%') as usize)),
            );
            format.extend(*b"%");
            if numbers.is_some() {
                refer(format, Err(index));
            }
            format.extend(flags.iter().copied());
            // Numbered arguments are few, so they have a `*` only where nothing else will do.
            let mut is_starred = || numbers.is_none() && one_in(rng, 5);
            if *width < 0 || (*specifier != b'n' && is_starred()) {
                format.extend(*b"*");
                refer(format, Ok(*width));
            } else if *width > 0 {
                put!(format, "{width}");
            }
            if *precision < -1 || (!b"cn".contains(specifier) && is_starred()) {
                format.extend(*b".*");
                refer(format, Ok(*precision));
            } else if *precision >= 0 {
                // A lone point means 0, and a leading zero is no flag here.
                let digits = pick(rng, &[0, 1, 1, 2]);
                format.extend(*b".");
                if (*precision, digits) != (0, 0) {
                    put!(format, "{precision:0digits$}");
                }
            }
            put!(format, "{length}{}", char::from(*specifier));
            if numbers.is_none() {
                refer(format, Err(index));
            }
        }
        if let Some(numbers) = numbers {
            let written = arguments.clone();
            written
                .iter()
                .zip(numbers)
                .for_each(|(&argument, &number)| arguments[number] = argument);
        }
    }

    fn generate(rng: &mut Rng, formats: Formats, size: usize, most_numbered: usize) -> Self {
        let mut case = Self::default();
        let most = if formats.has_many_conversions() { 1 + size * 2 / 3 } else { 1 };
        let mut needed = 0;
        while case.pieces.len() < most {
            let mut conversion = formats.conversion(rng, size);
            if formats == Formats::Numbered
                && one_in(rng, 4)
                && !b"cn".contains(&conversion.specifier)
            {
                conversion.precision = -2;
            }
            // With numbered arguments glibc lets a `0` flag beat a negative width.
            if formats == Formats::Numbered && conversion.width < 0 {
                conversion.flags.retain(|&flag| flag != b'0');
            }
            let takes =
                1 + usize::from(conversion.width < 0) + usize::from(conversion.precision < -1);
            if formats == Formats::Numbered && needed + takes > most_numbered {
                break;
            }
            needed += takes;
            let literal =
                if most > 1 { pick(rng, &["", "", " ", "|", "%", "d%%1", "text "]) } else { "" };
            case.pieces.extend([(literal, conversion)]);
        }
        let mut numbers: [usize; MOST_NUMBERED] = core::array::from_fn(|index| index);
        if formats == Formats::Numbered {
            rng.shuffle(&mut numbers[..needed]);
        }
        case.spell(rng, (formats == Formats::Numbered).then_some(&numbers));
        case
    }

    /// The right text, and its length after each conversion.
    fn print(
        &self,
        rounding: Rounding,
        seen: &[u8],
    ) -> (Output, [usize; MOST_CONVERSIONS], Accuracy) {
        let (mut text, mut ends, mut all) = (Output::new(), [0; _], Accuracy::default());
        for ((literal, conversion), end) in self.pieces.iter().zip(&mut ends) {
            text.extend(literal.bytes());
            let Accuracy { is_tie, is_long, carries_into_exponent } =
                conversion.print(rounding, seen, &mut text);
            all.is_tie |= is_tie;
            all.is_long |= is_long;
            all.carries_into_exponent |= carries_into_exponent;
            *end = text.len();
        }
        (text, ends, all)
    }

    /// Whether the right text depends on a choice of the library.
    fn has_choices(&self) -> bool {
        self.pieces.iter().any(|(_, conversion)| match conversion.value {
            Value::Float(value) => !value.is_finite() || conversion.specifier | 0x20 == b'a',
            _ => false,
        })
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        quoted(&self.format).fmt(out)?;
        // The detail must keep room for what was wanted and seen.
        const SHOWN: usize = 6;
        for argument in self.arguments.iter().take(SHOWN) {
            match argument.map_err(|index| &self.pieces[index].1.value) {
                Ok(star) => write!(out, ", {star}"),
                Err(Value::Integer(bits)) => write!(out, ", {bits:#x}"),
                Err(Value::Float(value)) => write!(out, ", {value}"),
                Err(Value::String(text)) => {
                    write!(out, ", {}", quoted(&text[..text.len().min(24)]))
                }
                Err(Value::Count) => out.write_str(", &count"),
            }?;
        }
        if self.arguments.len() > SHOWN { out.write_str(", ...") } else { Ok(()) }
    }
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
        if accuracy.is_tie && !has_ties && faultpad_core::ABI.is_console {
            return Ok(());
        }
        if accuracy.carries_into_exponent && crate::platforms::is_glibc() {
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
