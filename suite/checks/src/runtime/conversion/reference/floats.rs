//! `strtod` and its relatives.

use core::fmt::Display;
use core::iter::repeat_n;

use fastrand::Rng;
use faultpad_core::{ABI, Outcome, Probe};

use super::{Reports, Trial};
use crate::platforms::may_be_glibc;
use crate::runtime::text::callee::Callee;
use crate::runtime::text::float::{Float, Format, InRange, Rounded};
use crate::runtime::text::numerals::{self, Numeral};
use crate::runtime::text::reading::{self, Reading};
use crate::runtime::text::rounding::Rounding;
use crate::runtime::text::{console_note, one_in, pick, put, quoted};

impl Trial<'_> {
    fn reads_float(&mut self, format: Format, rounding: Rounding) -> Outcome {
        self.judges_float(reading::float(&self.text, format, rounding), rounding)
    }

    fn judges_float(&mut self, reading: Reading<(Rounded, usize)>, rounding: Rounding) -> Outcome {
        let Reading { value: (wanted, digits), used, is_unfinished } = reading;
        let format = wanted.float.format;
        if self.reports == Reports::OnlyTheValue && wanted.range != InRange::Yes {
            return Ok(());
        }
        let callee = self.callee;
        let (seen, end, errno) = self.call(|arguments| {
            // SAFETY: the text is terminated, and the end is null or a place for a pointer.
            rounding.during(|| unsafe { callee.call_for_float(format, arguments) })
        });
        let direction = core::fmt::from_fn(|out| match rounding {
            Rounding::ToNearest => Ok(()),
            _ => write!(out, ", rounding {rounding:?}"),
        });
        let note = console_note(is_unfinished && used > 0 && self.text[used] | 0x20 == b'x');
        let what = format_args!("{}{direction}", quoted(&self.text));
        self.ends_at(format_args!("{what}{note}"), end, used)?;
        let is_out_of_range = matches!(wanted.range, InRange::Overflowed | InRange::Vanished);
        if self.is_at_an_edge
            && is_out_of_range
            && seen.ordinal == wanted.float.ordinal
            && !ABI.is_console
        {
            if (seen, errno) != (wanted.float, ABI.ERANGE) {
                let (wanted, error) =
                    (wanted.float, if errno == ABI.ERANGE { "with" } else { "without" });
                let _ = self.probe.partial::<()>(format_args!(
                    "{what}: wanted {wanted} with ERANGE, saw {seen} {error}"
                ));
            }
            return Ok(());
        }
        if seen != wanted.float {
            return judge_misread(self.probe, what, seen, wanted.float, digits);
        }
        let allowed = match wanted.range {
            InRange::Yes if used == 0 => [ABI.EDOM, ABI.EINVAL],
            InRange::Yes => [ABI.EDOM; 2],
            InRange::Overflowed if !wanted.float.is_finite() => [ABI.ERANGE; 2],
            // POSIX asks for the error where ISO C leaves it open.
            InRange::Vanished if !ABI.is_console => [ABI.ERANGE; 2],
            _ => [ABI.ERANGE, ABI.EDOM],
        };
        self.leaves_errno(what, errno, &allowed)
    }
}

/// A neighbour of the right float is a `partial` where no standard asks for better, and the check
/// then goes on to look for worse.
fn judge_misread(
    probe: &Probe,
    what: impl Display,
    seen: Float,
    wanted: Float,
    digits: usize,
) -> Outcome {
    let is_next = (seen.is_negative == wanted.is_negative || seen.ordinal == 0)
        && seen.ordinal.abs_diff(wanted.ordinal) == 1;
    if is_next && digits > Format::EXACT_DIGITS {
        let _ = probe.partial::<()>(format_args!("{what}: wanted {wanted}, saw {seen}"));
        return Ok(());
    }
    probe.equal(what, seen, wanted)
}

/// The kinds of text for a float, each with the name of its check.
#[derive(Clone, Copy, PartialEq)]
pub enum Texts {
    Decimal,
    Hexadecimal,
    Syntax,
    Ties,
    Extremes,
    Directed,
    /// Ties among the subnormals, which glibc before 2.41 can round twice.
    Subnormals,
}

pub const TEXTS: &[(&str, Texts)] = &[
    ("decimal", Texts::Decimal),
    ("hexadecimal", Texts::Hexadecimal),
    ("syntax", Texts::Syntax),
    ("ties", Texts::Ties),
    ("extremes", Texts::Extremes),
    ("directed-rounding", Texts::Directed),
    ("subnormals", Texts::Subnormals),
];

/// Texts at each turn of the grammar. Every start of each is tried too.
const SYNTAX: &[&str] = &[
    "-infinityx",
    "+INFINITE",
    "nan(aZ_09zA)x",
    "-NaN()",
    "nan(a b)",
    "nan(/)",
    "nan(:)",
    "nan(@)",
    "nan([)",
    "nan(`)",
    "nan({)",
    "-0x1.8p+1x",
    "0X.8P-1",
    "0x.p1",
    "0x0.0.1",
    "0x1..8",
    "0xgp1",
    "+1.5e+10e1",
    "-.5E-1.",
    "00.00e+-1",
    "1..5",
    "0.0.1",
    "+-1",
    "- 1",
    ".e1",
    "1e 1",
    "1,5",
];

/// The ends of the range, exponents that overflow a counter, and more digits than a buffer holds.
fn reads_extremes(trial: &mut Trial, format: Format) -> Outcome {
    let mut read = |write: &mut dyn FnMut(&mut Rng, &mut Numeral)| {
        trial.text.clear();
        write(&mut trial.rng, &mut trial.text);
        trial.reads_float(format, Rounding::ToNearest)
    };
    let counters =
        [5000, 17_000, 1 << 16, (1 << 31) - 1, 1 << 31, 1 << 32, 1 << 63, 1 << 64, 1_i128 << 90];
    for exponent in counters.into_iter().flat_map(|it| [it, -it]) {
        for start in ["1e", "-0.01e", "0e", "0x1p", "-0x.01p", "0x0p"] {
            read(&mut |_, text| put!(text, "{start}{exponent}"))?;
        }
    }

    // At these ends, a `long double` takes the reference and the library milliseconds.
    let repeats = if format == Format::LONG_DOUBLE { 1 } else { 12 };
    let float = |ordinal| Float { format, is_negative: false, ordinal };
    for below in [format.infinity() - 1, format.least_normal() - 1].map(float) {
        for distance in 0..repeats {
            read(&mut |rng, text| numerals::near_a_tie_above(rng, below, distance, text))?;
        }
    }
    let tie = 2 * format.least_normal() + 1;
    for zeros in [30, 800, 1200, 19_000] {
        read(&mut |_, text| {
            put!(text, "{tie}.");
            text.extend(repeat_n(b'0', zeros).chain(*b"1"));
        })?;
        read(&mut |_, text| {
            text.extend(b"15".iter().copied().chain(repeat_n(b'0', zeros)));
            put!(text, "e-{zeros}");
        })?;
    }
    read(&mut |_, text| put!(text, "0.{:0>6000}e6000", 25))?;

    trial.is_at_an_edge = true;
    for distance in 0..repeats {
        trial.text.clear();
        numerals::near_a_tie_above(&mut trial.rng, float(0), distance, &mut trial.text);
        trial.reads_float(format, Rounding::ToNearest)?;
    }
    let (least, greatest) = (format.least_exponent(), format.greatest_exponent());
    for exponent in (least - 3..least + 2).chain(greatest - 1..greatest + 2) {
        for start in [
            "0x1",
            "-0x1.8",
            "0x1.0000000000000000000000000000001",
            "0x.ffffffffffffffffffffffffffffffff",
        ] {
            trial.text.clear();
            put!(&mut trial.text, "{start}p{exponent}");
            trial.reads_float(format, Rounding::ToNearest)?;
        }
    }
    Ok(())
}

pub fn reads_floats(
    probe: &Probe,
    callee: &Callee,
    format: Format,
    reports: Reports,
    cases: usize,
    texts: Texts,
) -> Outcome {
    let trial = &mut Trial::new(probe, callee, reports)?;
    match texts {
        Texts::Extremes => return reads_extremes(trial, format),
        Texts::Syntax => {
            for start in SYNTAX.iter().flat_map(|text| (0..=text.len()).map(|end| &text[..end])) {
                trial.text = start.bytes().collect();
                trial.reads_float(format, Rounding::ToNearest)?;
            }
        }
        _ => {}
    }
    for size in numerals::sizes(
        cases
            / match texts {
                Texts::Decimal => 1,
                Texts::Subnormals => 8,
                _ => 2,
            },
    ) {
        trial.start_text();
        let Trial { rng, text, .. } = trial;
        let form = match texts {
            Texts::Syntax => pick(rng, &[Texts::Decimal, Texts::Hexadecimal, Texts::Syntax]),
            Texts::Directed => {
                pick(rng, &[Texts::Decimal, Texts::Decimal, Texts::Hexadecimal, Texts::Ties])
            }
            _ => texts,
        };
        let size = if texts == Texts::Syntax { size / 8 } else { size };
        match form {
            Texts::Decimal => numerals::short_decimal(rng, format, size, text),
            Texts::Hexadecimal => numerals::hexadecimal(rng, format, size, text),
            Texts::Ties => numerals::near_a_tie(rng, format, size, text),
            Texts::Subnormals => {
                let ordinal = rng.u128(..format.least_normal())
                    >> (rng.u32(..2) * rng.u32(..format.fraction_bits));
                numerals::near_a_tie_above(
                    rng,
                    Float { format, is_negative: false, ordinal },
                    size,
                    text,
                );
            }
            _ => numerals::special(rng, text),
        }

        let mut rounding = Rounding::ToNearest;
        if texts == Texts::Directed {
            rounding = pick(rng, &Rounding::DIRECTED);
        } else if texts == Texts::Syntax {
            numerals::damage(rng, text);
            // To a wide function this is a character whose low byte is a digit.
            if one_in(rng, 8) {
                text.insert(rng.usize(..=text.len()), b'1' + 0x80).expect("the text has room");
            }
        }
        let wanted = reading::float(text, format, rounding);
        let is_left_out = match wanted.value.0.range {
            InRange::Yes => false,
            // The standards say little of overflow and underflow in the other directions.
            _ if texts == Texts::Directed => true,
            // Other checks have these, so that the known flaws of glibc and musl hide nothing here.
            InRange::Subnormal { is_inexact } if form == Texts::Hexadecimal => {
                is_inexact && may_be_glibc()
            }
            InRange::Subnormal { .. } => texts == Texts::Ties,
            _ => form == Texts::Hexadecimal,
        };
        if !is_left_out {
            trial.judges_float(wanted, rounding)?;
        }
    }
    Ok(())
}
