//! The header and the sections, printed as far as the run has got.

use std::io::{self, Write};

use super::sweeps::Sweeps;
use super::{Options, summary};
use crate::CheckOutcome;
use crate::id::CheckKind;
use crate::read::{Check, Run, Section};
use crate::text::{AFTER_CRASH, BOLD, Colour, DIM, Plain, WARNING, joined};

/// How much of a run has been printed.
#[derive(Default)]
pub(super) struct Listing {
    has_header: bool,
    has_summary: bool,
    /// The current section, and whether its heading is out.
    section: usize,
    has_heading: bool,
    next_check: usize,
    sweeps: Sweeps,
}

impl Listing {
    /// Prints what can no longer change.
    pub(super) fn catch_up(
        &mut self,
        out: &mut impl Write,
        run: &Run,
        options: &Options,
    ) -> io::Result<()> {
        if run.sections().is_empty() {
            Ok(())
        } else {
            self.advance(out, run, options.colour, false)
        }
    }

    /// Prints all the rest, once.
    pub(super) fn finish(
        &mut self,
        out: &mut impl Write,
        run: &Run,
        options: &Options,
    ) -> io::Result<()> {
        if std::mem::replace(&mut self.has_summary, true) {
            return Ok(());
        }
        self.advance(out, run, options.colour, true)?;
        summary::write(out, run, options)
    }

    fn advance(
        &mut self,
        out: &mut impl Write,
        run: &Run,
        colour: Colour,
        over: bool,
    ) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            write_header(out, run, colour)?;
        }
        while let Some(section) = run.sections().get(self.section) {
            if !std::mem::replace(&mut self.has_heading, true) {
                write_heading(out, section, colour)?;
            }
            let closed = over || self.section + 1 < run.sections().len();
            while self.next_check < section.checks.end {
                let check = run.check(self.next_check);
                if check.outcome == CheckOutcome::Dangling && !closed {
                    return Ok(());
                }
                self.add(out, &check, colour)?;
                self.next_check += 1;
            }
            if !closed {
                break;
            }
            std::mem::take(&mut self.sweeps).write(out, colour)?;
            (self.section, self.has_heading) = (self.section + 1, false);
        }
        Ok(())
    }

    fn add(&mut self, out: &mut impl Write, check: &Check<'_>, colour: Colour) -> io::Result<()> {
        if let CheckKind::Sweep { function, .. } = CheckKind::of(check.id) {
            self.sweeps.add(function, check);
            if matches!(
                check.outcome,
                CheckOutcome::Pass | CheckOutcome::Crash | CheckOutcome::Skip
            ) {
                return Ok(());
            }
        }
        write_check(out, check, colour)
    }
}

fn write_header(out: &mut impl Write, run: &Run, colour: Colour) -> io::Result<()> {
    let title = joined(["Report", &run.build, &run.target, &run.context], "  ");
    writeln!(out, "{}", colour.paint(BOLD, title))?;
    match &run.guard {
        Some((true, detail)) => {
            writeln!(out, "{}", colour.paint(DIM, joined(["Guard on", detail], ": ")))
        }
        Some((false, detail)) => {
            writeln!(out, "{}", colour.paint(WARNING, joined(["Guard off", detail], ": ")))
        }
        None => Ok(()),
    }
}

fn write_heading(out: &mut impl Write, section: &Section, colour: Colour) -> io::Result<()> {
    let id = if section.id.is_empty() { "(no section)" } else { &section.id };
    writeln!(out, "\n{}", colour.paint(BOLD, joined([id, &section.title], "  ")))
}

pub(super) fn write_check(
    out: &mut impl Write,
    check: &Check<'_>,
    colour: Colour,
) -> io::Result<()> {
    write!(out, "  {:8} {}", colour.status(check), Plain(check.id))?;
    match check.outcome {
        CheckOutcome::Pass | CheckOutcome::Skip => {
            write!(out, "{}", colour.paint(DIM, check.trailer()))?
        }
        _ if check.is_expected() => {
            write!(out, "{}  (expected)", colour.paint(DIM, check.trailer()))?
        }
        _ => write!(out, "{}", check.trailer())?,
    }
    if matches!(check.outcome, CheckOutcome::Fail | CheckOutcome::Partial)
        && !check.provenance.is_empty()
    {
        write!(out, "  [{}]", Plain(check.provenance))?;
    }
    if check.is_suspect() {
        write!(out, "  {}", colour.paint(WARNING, AFTER_CRASH))?;
    }
    out.write_all(b"\n")
}
