//! The sweep cases of a section, summed up per function.

use std::collections::HashMap;
use std::io::{self, Write};

use crate::CheckOutcome;
use crate::read::{Check, Counts};
use crate::text::{Colour, DIM, Plain};

/// Longer names do not widen the column.
const WIDEST_NAME: usize = 32;

#[derive(Default)]
pub(super) struct Sweeps(HashMap<String, Sweep>);

struct Sweep {
    /// Its place in the order of appearance.
    place: usize,
    counts: Counts,
    /// Why the first skipped case was skipped.
    skip_reason: String,
}

impl Sweeps {
    pub(super) fn add(&mut self, function: &str, case: &Check<'_>) {
        let place = self.0.len();
        let sweep = match self.0.get_mut(function) {
            Some(sweep) => sweep,
            None => self.0.entry(function.to_owned()).or_insert(Sweep {
                place,
                counts: Counts::default(),
                skip_reason: String::new(),
            }),
        };
        sweep.counts.record(case.outcome);
        if case.outcome == CheckOutcome::Skip && sweep.skip_reason.is_empty() {
            case.detail.clone_into(&mut sweep.skip_reason);
        }
    }

    pub(super) fn write(self, out: &mut impl Write, colour: Colour) -> io::Result<()> {
        let mut sweeps = Vec::from_iter(self.0);
        sweeps.sort_by_key(|(_, sweep)| sweep.place);
        let names = sweeps.iter().map(|(function, _)| Plain(function).to_str().chars().count());
        let name_width = names.filter(|&width| width <= WIDEST_NAME).max().unwrap_or(0);
        let most = sweeps.iter().map(|(_, sweep)| sweep.counts.total()).max().unwrap_or(0);
        let digits = most.to_string().len();
        for (function, Sweep { counts, skip_reason, .. }) in &sweeps {
            let (label, name, total) =
                (colour.paint(DIM, "sweep"), Plain(function), counts.total());
            let cases = if total == 1 { "case" } else { "cases" };
            write!(out, "  {label:8} {name:name_width$}  {total:digits$} {cases}")?;
            for (position, (outcome, count)) in counts.occurred().enumerate() {
                let word = match outcome {
                    CheckOutcome::Pass => "returned",
                    CheckOutcome::Crash => "faulted",
                    CheckOutcome::Skip => "skipped",
                    other => other.as_str(),
                };
                write!(out, "{} {count:digits$} {word}", if position == 0 { ':' } else { ',' })?;
                if outcome == CheckOutcome::Skip && !skip_reason.is_empty() {
                    write!(out, " ({})", Plain(skip_reason))?;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
