//! Whole formats: generated conversions, spelled with literal text, stars and numbered arguments.

use core::fmt::{self, Display};

use fastrand::Rng;

use super::cases::Formats;
use super::conversion::{Accuracy, Conversion, Output, Value, Word};
use crate::runtime::text::rounding::Rounding;
use crate::runtime::text::{one_in, pick, put, quoted};

pub const MOST_CONVERSIONS: usize = 14;

/// POSIX's least `NL_ARGMAX`.
pub const MOST_NUMBERED: usize = 9;

/// A format, and what it prints.
#[derive(Default)]
pub struct Case {
    pub format: Word,
    /// Each conversion, after the literal text before it.
    pub pieces: heapless::Vec<(&'static str, Conversion), MOST_CONVERSIONS>,
    /// A `*`'s argument, or the index of the piece whose value it is.
    pub arguments: heapless::Vec<Result<i32, usize>, { 3 * MOST_CONVERSIONS }>,
}

impl Case {
    /// Writes a format for the conversions. `numbers` are the positions to give to its arguments.
    pub fn spell(&mut self, rng: &mut Rng, numbers: Option<&[usize]>) {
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

    pub fn generate(rng: &mut Rng, formats: Formats, size: usize, most_numbered: usize) -> Self {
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
    pub fn print(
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
    pub fn has_choices(&self) -> bool {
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
