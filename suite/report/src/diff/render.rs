//! A [`Diff`] for a terminal: worst first, and short enough to read.

use std::io::{self, Write};

use super::{Change, Diff, Pair};
use crate::CheckOutcome;
use crate::text::{AFTER_CRASH, BAD, BOLD, Colour, Count, DIM, GOOD, Plain};

impl Change {
    fn heading(self) -> &'static str {
        match self {
            Self::StoppedReturning => "Did not return",
            Self::StartedCrashing => "Started crashing",
            Self::Worse => "Got worse",
            Self::Vanished => "Vanished",
            Self::NeverRun => "Never run",
            Self::Allowed => "Worse, but allowed",
            Self::Retried => "Went differently in a fresh process",
            Self::Better => "Got better",
            Self::New => "New",
            Self::Different => "Changed, no better or worse",
        }
    }

    /// How many checks are listed, unless all are asked for.
    fn shown(self) -> usize {
        if self.is_regression() { 20 } else { 5 }
    }
}

impl Diff<'_> {
    /// Writes each kind of change under a heading, then the verdict. Long lists are cut unless `all` is set.
    pub fn write(&self, mut out: impl Write, colour: Colour, all: bool) -> io::Result<()> {
        let out = &mut out;
        for note in &self.notes {
            writeln!(out, "note: {note}")?;
        }
        self.write_ending(out, colour)?;
        let (regressions, others): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|(change, _)| change.is_regression());
        for (&change, pairs) in regressions {
            self.write_group(out, colour, all, change, pairs)?;
        }
        if !self.lost_symbols.is_empty() {
            writeln!(
                out,
                "{} ({})",
                colour.paint(BAD, "Symbols now absent"),
                self.lost_symbols.len()
            )?;
            write_some(out, &self.lost_symbols, all, Change::Worse, |out, (library, symbol)| {
                writeln!(out, "  {} in {}", Plain(symbol), Plain(library))
            })?;
        }
        for (&change, pairs) in others {
            self.write_group(out, colour, all, change, pairs)?;
        }
        let verdict = if self.got_worse() {
            colour.paint(BAD, "Worse")
        } else {
            colour.paint(GOOD, "Nothing got worse")
        };
        let count = |change| self.changes.get(&change).map_or(0, Vec::len);
        writeln!(
            out,
            "{verdict}: {}{}, {} better, {} new, {} unchanged.",
            if self.stopped_early() { "the run did not finish; " } else { "" },
            Count(self.regressions() as u64 + self.unseen_crashes(), "regression"),
            count(Change::Better),
            count(Change::New),
            self.unchanged + count(Change::Different),
        )
    }

    fn write_ending(&self, out: &mut impl Write, colour: Colour) -> io::Result<()> {
        if !self.after.ended {
            let style = if self.stopped_early() { BAD } else { BOLD };
            let ending = match (self.after.died_in(), self.after.checks().next_back()) {
                (Some(check), _) => format!("The run died in {}.", Plain(check.id)),
                (None, Some(last)) => {
                    format!("The report stops after {}, with no end record.", Plain(last.id))
                }
                (None, None) => "The report stops before its first check.".to_owned(),
            };
            writeln!(out, "{}\n", colour.paint(style, ending))?;
        }
        if let unseen @ 1.. = self.unseen_crashes() {
            let message =
                format!("The tally counts {} that the log does not show.", Count(unseen, "crash"));
            writeln!(out, "{}\n", colour.paint(BAD, message))?;
        }
        Ok(())
    }

    fn write_group(
        &self,
        out: &mut impl Write,
        colour: Colour,
        all: bool,
        change: Change,
        pairs: &[Pair],
    ) -> io::Result<()> {
        let style = if change.is_regression() { BAD } else { BOLD };
        writeln!(out, "{} ({})", colour.paint(style, change.heading()), pairs.len())?;
        if change == Change::NeverRun && !all {
            let first = self.ids(change).next().unwrap_or_default();
            return writeln!(
                out,
                "  {} of the baseline, from {} on\n",
                Count(pairs.len(), "check"),
                Plain(first)
            );
        }
        write_some(out, pairs, all, change, |out, &pair| self.write_pair(out, colour, change, pair))
    }

    fn write_pair(
        &self,
        out: &mut impl Write,
        colour: Colour,
        change: Change,
        pair: Pair,
    ) -> io::Result<()> {
        match self.checks(pair) {
            (_, Some(new)) if change == Change::Retried => {
                write!(
                    out,
                    "  {}  {}, but at first {}",
                    Plain(new.id),
                    colour.status(&new),
                    self.after.retries[new.id]
                )?;
            }
            (Some(old), Some(new)) if old.status == new.status => {
                let [old_value, value] = [old.value, new.value]
                    .map(|value| if value.is_empty() { "none" } else { value });
                write!(
                    out,
                    "  {}  {} {} -> {}",
                    Plain(new.id),
                    colour.status(&new),
                    Plain(old_value),
                    Plain(value)
                )?;
            }
            (old, Some(new)) => {
                match old {
                    Some(old) => write!(out, "  {}  {}", Plain(new.id), colour.status(&old))?,
                    None => write!(out, "  {}  (new)", Plain(new.id))?,
                }
                write!(out, " -> {}", colour.status(&new))?;
                if new.outcome != CheckOutcome::Pass {
                    write!(out, "{}", new.trailer())?;
                }
                if new.is_suspect() {
                    write!(out, "  {}", colour.paint(DIM, AFTER_CRASH))?;
                } else if change == Change::New
                    && new.outcome != CheckOutcome::Pass
                    && new.is_expected()
                {
                    write!(out, "  (expected)")?;
                }
            }
            (Some(old), None) => {
                write!(out, "  {}  {} -> (not in the report)", Plain(old.id), colour.status(&old))?
            }
            (None, None) => {}
        }
        writeln!(out)
    }
}

fn write_some<W: Write, T>(
    out: &mut W,
    items: &[T],
    all: bool,
    change: Change,
    mut write_item: impl FnMut(&mut W, &T) -> io::Result<()>,
) -> io::Result<()> {
    let shown = if all { items.len() } else { change.shown().min(items.len()) };
    items[..shown].iter().try_for_each(|item| write_item(out, item))?;
    if shown < items.len() {
        writeln!(out, "  and {} more (`faultpad diff --all` lists them)", items.len() - shown)?;
    }
    writeln!(out)
}
