//! `strtol` and its relatives.

use faultpad_core::{ABI, Outcome, Probe};

use super::{Reports, Trial};
use crate::runtime::text::callee::Callee;
use crate::runtime::text::reading::{self, Reading};
use crate::runtime::text::{numerals, pick, quoted};

impl Trial<'_> {
    fn reads_integer(&mut self, kind: Integer, base: u32) -> Outcome {
        let Reading { value, used, is_unfinished } = reading::integer(&self.text, base);
        let (wanted, fits) = match kind {
            Integer::Unsigned if value.unsigned_abs() > u64::MAX.into() => (u64::MAX.into(), false),
            Integer::Unsigned => (i128::from(value as u64), true),
            Integer::Int => (value, i32::try_from(value).is_ok()),
            Integer::Signed => {
                (value.clamp(i64::MIN.into(), i64::MAX.into()), i64::try_from(value).is_ok())
            }
        };
        // The `ato` functions are undefined out of range.
        if !fits && self.reports == Reports::OnlyTheValue {
            return Ok(());
        }
        let callee = self.callee;
        // SAFETY: the text is terminated, and the end is null or a place for a pointer.
        let (seen, end, errno) =
            self.call(|[text, end]| unsafe { callee.call(&[text, end, base as usize]) });
        let seen = match kind {
            Integer::Unsigned => seen as i128,
            Integer::Int => (seen as i32).into(),
            Integer::Signed => (seen as i64).into(),
        };
        let what = format_args!("{} in base {base}", quoted(&self.text));
        if seen != wanted {
            return self.probe.fail(format_args!("{what}: wanted {wanted}, saw {seen}"));
        }
        // A console uses nothing of a bare `0x`, which `strtol-takes-the-zero-of-a-bare-0x` reports.
        if is_unfinished && ABI.is_console {
            return Ok(());
        }
        self.ends_at(what, end, used)?;
        let allowed = if fits { [ABI.EDOM, ABI.EINVAL] } else { [ABI.ERANGE; 2] };
        self.leaves_errno(what, errno, &allowed[..if used == 0 { 2 } else { 1 }])
    }
}

/// The type of an integer result.
#[derive(Clone, Copy, PartialEq)]
pub enum Integer {
    Int,
    Signed,
    Unsigned,
}

pub fn reads_integers(probe: &Probe, callee: &Callee, kind: Integer, reports: Reports) -> Outcome {
    let trial = &mut Trial::new(probe, callee, reports)?;
    let has_base = reports == Reports::Everything;
    for (text, base) in [("0", 0), ("", 0), ("-0", 0), ("08", 0), ("0x", 0), ("0x", 16), ("0x1", 8)]
    {
        trial.text = text.bytes().collect();
        trial.reads_integer(kind, if has_base { base } else { 10 })?;
    }
    // Each byte as a possible digit and as possible white space.
    for (byte, at) in (1..=u8::MAX).flat_map(|byte| [(byte, 0), (byte, 1)]) {
        trial.text.clear();
        trial.text.extend([[byte, b'1'], [b'1', byte]][at]);
        trial.reads_integer(kind, if has_base { 36 } else { 10 })?;
    }
    for size in numerals::sizes(if has_base { 700 } else { 200 }) {
        let any = trial.rng.u32(2..=36);
        let base = pick(&mut trial.rng, &[0, 0, 8, 10, 10, 16, any, any, any, 2 << (any % 5)]);
        let base = if has_base { base } else { 10 };
        trial.start_text();
        numerals::integer(&mut trial.rng, base, size, &mut trial.text);
        match trial.rng.u8(..8) {
            0 | 1 => numerals::damage(&mut trial.rng, &mut trial.text),
            // The first character that is no digit of the base.
            2 => trial.text.extend(char::from_digit(base, 36).map(|digit| digit as u8)),
            _ => {}
        }
        trial.reads_integer(kind, base)?;
    }
    if has_base && !ABI.is_console {
        for base in [1, 37, -1_i32] {
            trial.text = "10".bytes().collect();
            // SAFETY: as in `reads_integer`. POSIX says what an unsupported base does.
            let (seen, _, errno) =
                trial.call(|[text, end]| unsafe { callee.call(&[text, end, base as usize]) });
            probe.equal(format_args!("\"10\" in base {base}"), seen, 0)?;
            trial.leaves_errno(format_args!("base {base}"), errno, &[ABI.EINVAL])?;
        }
    }
    Ok(())
}
