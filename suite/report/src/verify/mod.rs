//! Judges the form of a report, not its results.

mod hashes;
mod rules;

use std::io::{self, Read, Write};
use std::num::NonZeroUsize;

use rules::Verifier;

use crate::read::{Counts, Error, collect};
use crate::text::{BAD, Colour, Count, GOOD, Plain};

/// Something to say about a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The line it is about. For a missing record, that of the run's first or last record.
    pub line: Option<u64>,
    /// What was found, safe to print.
    pub message: String,
}

/// The verdict on the form of one run.
#[derive(Debug, Default)]
pub struct Verification {
    /// What makes it unsound, by line.
    pub problems: Vec<Finding>,
    /// What is worth knowing and no fault of form.
    pub notes: Vec<Finding>,
    /// How its checks went.
    pub counts: Counts,
    /// How many `retry` records it has.
    pub retries: usize,
}

/// Verifies the `wanted` run of a log, or its last. It keeps only a hash of each check.
pub fn verify(log: impl Read, wanted: Option<NonZeroUsize>) -> Result<Verification, Error> {
    let unplaced = |message| Finding { line: None, message };
    match collect::<Verifier>(log, wanted) {
        Ok((verifier, origin)) => {
            let mut verification = verifier.finish();
            verification.notes.splice(..0, origin.note().map(unplaced));
            Ok(verification)
        }
        Err(error @ (Error::NoReport | Error::OnlyDamage(..) | Error::OnlyQuoted(..))) => {
            Ok(Verification {
                problems: vec![unplaced(error.to_string())],
                ..Verification::default()
            })
        }
        Err(error) => Err(error),
    }
}

impl Verification {
    /// Whether there is no problem.
    pub fn is_sound(&self) -> bool {
        self.problems.is_empty()
    }

    /// Lists each finding as `name:line: …`, then sums up.
    pub fn write(&self, mut out: impl Write, name: &str, colour: Colour) -> io::Result<()> {
        let name = Plain(name);
        for (label, findings) in [("note: ", &self.notes), ("", &self.problems)] {
            for Finding { line, message } in findings {
                match line {
                    Some(line) => writeln!(out, "{name}:{line}: {label}{message}")?,
                    None => writeln!(out, "{name}: {label}{message}")?,
                }
            }
        }
        match self.problems.len() {
            0 => write!(out, "{name}: {}", colour.paint(GOOD, "sound"))?,
            problems => write!(
                out,
                "{name}: {}, {}",
                colour.paint(BAD, "not sound"),
                Count(problems, "problem")
            )?,
        }
        write!(out, ". {}: {}", Count(self.counts.total(), "check"), self.counts)?;
        if self.retries > 0 {
            write!(out, "; {} retried", self.retries)?;
        }
        writeln!(out)
    }
}
