//! A [`Diff`] for a terminal: worst first, and short enough to read.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::{Change, Diff, Item};
use crate::CheckOutcome;
use crate::id::CheckKind;
use crate::read::{Check, Evidence};
use crate::text::{AFTER_CRASH, BAD, BOLD, Colour, Count, DIM, Detail, GOOD, Plain};

impl Change {
    pub(crate) fn heading(self) -> &'static str {
        match self {
            Self::StoppedReturning => "Did not return",
            Self::StartedCrashing => "Started crashing",
            Self::NewIncident => "New faults and deaths outside a result",
            Self::NewRetry => "Went wrong, but differently in a fresh process",
            Self::Worse => "Got worse",
            Self::BecameStub => "No longer reacts to its arguments",
            Self::Vanished => "Vanished",
            Self::NeverRun => "Never run",
            Self::SymbolAbsent => "Symbols now absent",
            Self::Allowed => "Worse, but allowed",
            Self::Retried => "Went differently in a fresh process, as the baseline explains",
            Self::Better => "Got better",
            Self::New => "New",
            Self::Different => "Changed, no better or worse",
        }
    }

    /// How many are listed, unless all are asked for.
    fn shown(self) -> usize {
        if self.is_regression() { 20 } else { 5 }
    }
}

impl<'a> Diff<'a> {
    /// Writes each kind of change under a heading, then the verdict. Long lists are cut unless `all` is set.
    pub fn write(&self, mut out: impl Write, colour: Colour, all: bool) -> io::Result<()> {
        for note in &self.notes {
            writeln!(out, "note: {note}")?;
        }
        for obstacle in self.obstacles() {
            writeln!(out, "{}\n", colour.paint(BAD, obstacle))?;
        }
        for (&change, items) in self.changes.iter().filter(|(_, items)| !items.is_empty()) {
            let style = if change.is_regression() { BAD } else { BOLD };
            writeln!(out, "{} ({})", colour.paint(style, change.heading()), items.len())?;
            self.write_items(&mut out, colour, all, change, items)?;
            writeln!(out)?;
        }
        let regressions = self.regressions().count();
        let (style, verdict) = match (&self.shortfall, &self.baseline_flaw) {
            (Some(_), _) => (BAD, "Worse: the run is incomplete;"),
            _ if regressions > 0 => (BAD, "Worse:"),
            (_, Some(_)) => (BAD, "Not passed: the baseline is incomplete;"),
            (None, None) => (GOOD, "Nothing got worse:"),
        };
        let count = |change| self.changes.get(&change).map_or(0, Vec::len);
        writeln!(
            out,
            "{} {}, {} better, {} new, {} unchanged.",
            colour.paint(style, verdict),
            Count(regressions, "regression"),
            count(Change::Better),
            count(Change::New),
            self.unchanged + count(Change::Different),
        )
    }

    fn write_items(
        &self,
        out: &mut impl Write,
        colour: Colour,
        all: bool,
        change: Change,
        items: &[Item<'a>],
    ) -> io::Result<()> {
        if change == Change::NeverRun && !all {
            let first = Plain(self.ids(change).next().unwrap_or_default());
            let checks = Count(items.len(), "check");
            return writeln!(out, "  {checks} of the baseline, from {first} on");
        }
        let shown = if all { items.len() } else { change.shown().min(items.len()) };
        for &item in &items[..shown] {
            writeln!(out, "  {}", self.describe(item, colour))?;
            let evidence = self.evidence(item).filter(|_| change.is_regression());
            for line in evidence.into_iter().flat_map(|it| it.lines(Detail::Brief)) {
                writeln!(out, "      {}", colour.paint(DIM, line))?;
            }
        }
        if shown < items.len() {
            writeln!(out, "  and {} more (`--all` lists them)", items.len() - shown)?;
        }
        Ok(())
    }

    fn evidence(&self, item: Item<'a>) -> Option<&'a Evidence> {
        match item {
            Item::Check { new, .. } => Some(self.after.check(new).evidence),
            Item::Retry { id } => Some(&self.after.retries[id].evidence),
            Item::Incident(incident) => Some(&incident.evidence),
            Item::Absent { .. } | Item::Sweep { .. } | Item::Symbol { .. } => None,
        }
    }

    /// One line about a change, safe to print.
    pub(crate) fn describe(&self, item: Item<'a>, colour: Colour) -> impl Display {
        fmt::from_fn(move |f| match item {
            Item::Check { old, new } => describe_check(
                f,
                old.map(|at| self.before.check(at)),
                self.after.check(new),
                colour,
            ),
            Item::Absent { old } => {
                let old = self.before.check(old);
                write!(f, "{}  {} -> (not in the report)", Plain(old.id), colour.status(&old))
            }
            Item::Retry { id } => write!(f, "{}", self.after.retry_line(id)),
            Item::Incident(incident) => write!(f, "{incident}"),
            Item::Sweep { first, cases, faulted_before } => {
                let id = self.after.check(first).id;
                let CheckKind::Sweep { group, .. } = CheckKind::of(id) else { return Ok(()) };
                write!(f, "{}  ", Plain(group))?;
                let cases = Count(cases, "case");
                match faulted_before {
                    0 => write!(f, "now returns only 0 in {cases}"),
                    faults => write!(f, "{faults} of {cases} faulted, and now none does"),
                }
            }
            Item::Symbol { library, symbol } => {
                write!(f, "{} in {}", Plain(symbol), Plain(library))
            }
        })
    }
}

fn describe_check(
    f: &mut fmt::Formatter<'_>,
    old: Option<Check<'_>>,
    new: Check<'_>,
    colour: Colour,
) -> fmt::Result {
    write!(f, "{}  ", Plain(new.id))?;
    match old {
        Some(old) if old.status == new.status => {
            let [was, is] =
                [old.value, new.value].map(|it| Plain(if it.is_empty() { "none" } else { it }));
            return write!(f, "{} {was} -> {is}", colour.status(&new));
        }
        Some(old) => write!(f, "{} -> {}", colour.status(&old), colour.status(&new))?,
        None => write!(f, "(new) -> {}", colour.status(&new))?,
    }
    if new.outcome == CheckOutcome::Pass {
        return Ok(());
    }
    write!(f, "{}", new.trailer())?;
    if new.is_suspect() {
        write!(f, "  {}", colour.paint(DIM, AFTER_CRASH))?;
    } else if old.is_none() && new.is_expected() {
        f.write_str("  (expected)")?;
    }
    Ok(())
}
