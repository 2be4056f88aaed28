//! The header and the sections, printed as far as the run has got.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::sweeps::Sweeps;
use super::{Options, summary};
use crate::CheckOutcome;
use crate::id::CheckKind;
use crate::read::{Check, Run, Section};
use crate::text::{AFTER_CRASH, BOLD, Colour, DIM, Detail, Plain, WARNING, joined};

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
        if run.sections().is_empty() || options.summary {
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
        if options.summary {
            write_header(out, run, options.colour)?;
        } else {
            self.advance(out, run, options.colour, true)?;
        }
        // On a terminal, most of a long listing has scrolled out of sight by now.
        let has_scrolled = options.progress && run.len() > summary::SUMMARY_LINES;
        let last_part =
            if options.summary || has_scrolled { summary::summary } else { summary::closing };
        last_part(run, options).iter().try_for_each(|line| writeln!(out, "{line}"))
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
        writeln!(out, "{}", check_line(check, colour))?;
        // A stub's log says only that it is one.
        if check.evidence.missing.is_none() {
            for line in check.evidence.lines(Detail::Full) {
                writeln!(out, "{:11}{line}", "")?;
            }
        }
        Ok(())
    }
}

fn write_header(out: &mut impl Write, run: &Run, colour: Colour) -> io::Result<()> {
    let title = joined(["Report", &run.build, &run.target, &run.context, &run.libc], "  ");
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
    writeln!(out, "\n{}", colour.paint(BOLD, joined([section.name(), &section.title], "  ")))
}

/// A check's status, id and explanation.
pub(super) fn check_line(check: &Check<'_>, colour: Colour) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "  {:8} {}", colour.status(check), Plain(check.id))?;
        let quiet = colour.paint(DIM, check.trailer());
        match check.outcome {
            CheckOutcome::Pass | CheckOutcome::Skip => write!(f, "{quiet}")?,
            _ if check.is_expected() => write!(f, "{quiet}  (expected)")?,
            _ => write!(f, "{}", check.trailer())?,
        }
        if matches!(check.outcome, CheckOutcome::Fail | CheckOutcome::Partial) {
            write!(f, "{}", check.provenance_mark())?;
        }
        if check.is_suspect() {
            write!(f, "  {}", colour.paint(WARNING, AFTER_CRASH))?;
        }
        Ok(())
    })
}
