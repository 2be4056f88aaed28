//! The header and the sections, printed as far as the run has got.

use std::collections::HashMap;
use std::io::{self, Write};

use super::{Options, summary};
use crate::Outcome;
use crate::id::Kind;
use crate::read::{Check, Counts, Run, Section};
use crate::text::{AFTER_CRASH, BOLD, Colour, Count, DIM, Plain, WARNING, joined};

/// How much of a run has been printed.
#[derive(Default)]
pub(super) struct Listing {
    has_header: bool,
    has_summary: bool,
    /// The current section, and whether its heading is out.
    section: usize,
    has_heading: bool,
    next_check: usize,
    /// The sweeps of the current section, each with its place in the order of appearance.
    sweeps: HashMap<String, (usize, Counts)>,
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
                if check.outcome == Outcome::Dangling && !closed {
                    return Ok(());
                }
                self.add(out, &check, colour)?;
                self.next_check += 1;
            }
            if !closed {
                break;
            }
            self.write_sweeps(out, colour)?;
            (self.section, self.has_heading) = (self.section + 1, false);
        }
        Ok(())
    }

    fn add(&mut self, out: &mut impl Write, check: &Check<'_>, colour: Colour) -> io::Result<()> {
        let Kind::Sweep { function, .. } = Kind::of(check.id) else {
            return write_check(out, check, colour);
        };
        if let Some((_, counts)) = self.sweeps.get_mut(function) {
            counts.record(check.outcome);
        } else {
            self.sweeps.insert(
                function.to_owned(),
                (self.sweeps.len(), Counts::from_iter([check.outcome])),
            );
        }
        Ok(())
    }

    fn write_sweeps(&mut self, out: &mut impl Write, colour: Colour) -> io::Result<()> {
        let mut sweeps = Vec::from_iter(std::mem::take(&mut self.sweeps));
        sweeps.sort_by_key(|&(_, (place, _))| place);
        for (function, (_, counts)) in sweeps {
            write!(
                out,
                "  {:8} {}  {}",
                colour.paint(DIM, "sweep"),
                Plain(&function),
                Count(counts.total(), "case")
            )?;
            for (position, (outcome, count)) in counts.occurred().enumerate() {
                let word = match outcome {
                    Outcome::Pass => "returned",
                    Outcome::Crash => "faulted",
                    other => other.as_str(),
                };
                write!(out, "{} {count} {word}", if position == 0 { ':' } else { ',' })?;
            }
            writeln!(out)?;
        }
        Ok(())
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
        Outcome::Pass | Outcome::Skip => write!(out, "{}", colour.paint(DIM, check.trailer()))?,
        _ if check.is_expected() => {
            write!(out, "{}  (expected)", colour.paint(DIM, check.trailer()))?
        }
        _ => write!(out, "{}", check.trailer())?,
    }
    if matches!(check.outcome, Outcome::Fail | Outcome::Partial) && !check.provenance.is_empty() {
        write!(out, "  [{}]", Plain(check.provenance))?;
    }
    if check.is_suspect() {
        write!(out, "  {}", colour.paint(WARNING, AFTER_CRASH))?;
    }
    out.write_all(b"\n")
}
