//! The parts of a [`Run`].

use std::ops::Range;

use super::Evidence;
#[cfg(doc)]
use super::Run;
use crate::CheckOutcome;
use crate::id::CheckKind;

/// A section, which holds the checks that follow its record, whatever their ids.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// Its id. It is empty for checks that come before any `section` record.
    pub id: String,
    /// Its title.
    pub title: String,
    /// What it is for.
    pub purpose: String,
    /// The positions of its checks, for [`Run::check`].
    pub checks: Range<usize>,
}

impl Section {
    /// Its id, or words that say that it has none.
    pub fn name(&self) -> &str {
        if self.id.is_empty() { "(no section)" } else { &self.id }
    }
}

/// How a check went before it went differently in a fresh process.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "views", derive(serde::Serialize))]
pub struct Retry {
    /// The first outcome.
    pub first: String,
    /// The first value.
    pub value: String,
    /// The first detail.
    pub detail: String,
    /// The fields above are the fresh outcome, and the check's result is the first.
    #[cfg_attr(feature = "views", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub later: bool,
    /// The backtrace, log lines and output.
    #[cfg_attr(feature = "views", serde(flatten))]
    pub evidence: Evidence,
}

impl Retry {
    /// The outcome that this record holds.
    pub fn outcome(&self) -> CheckOutcome {
        CheckOutcome::from_word(&self.first).unwrap_or(CheckOutcome::Unknown)
    }
}

/// A number with no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "views", derive(serde::Serialize))]
pub struct Measure<'a> {
    /// Usually the id of the check that took it.
    pub id: &'a str,
    /// The function that it is about.
    pub symbol: &'a str,
    /// What was measured.
    pub quantity: &'a str,
    /// The number, in hexadecimal.
    pub value: &'a str,
    /// Its unit.
    pub unit: &'a str,
}

/// One check of a [`Run`]. Text that the report does not give is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check<'a> {
    /// Its id.
    pub id: &'a str,
    /// The library that its `try` names.
    pub library: &'a str,
    /// The function that its `try` names.
    pub symbol: &'a str,
    /// What became of it.
    pub outcome: CheckOutcome,
    /// The outcome's name, or the report's own word for an unknown status.
    pub status: &'a str,
    /// Why it was lost: `timeout`, `signal` or `exit`.
    pub cause: &'a str,
    /// The observed value.
    pub value: &'a str,
    /// The explanation.
    pub detail: &'a str,
    /// Where its expectation comes from.
    pub provenance: &'a str,
    /// The line of its last record.
    pub line: u64,
    /// Whether an earlier check had crashed in the same process.
    pub after_crash: bool,
    /// Its backtrace, log lines, output and time, and the function that it missed.
    pub evidence: &'a Evidence,
}

impl Check<'_> {
    /// Whether this is a crash of the self-test or any outcome of a sweep case, which are no bad news.
    pub fn is_expected(&self) -> bool {
        match CheckKind::of(self.id) {
            CheckKind::Ordinary => false,
            CheckKind::SelfTest { .. } => self.outcome == CheckOutcome::Crash,
            CheckKind::Sweep { .. } => self.outcome != CheckOutcome::Dangling,
        }
    }

    /// Whether this is a bad result that an earlier crash in its process may have caused.
    pub fn is_suspect(&self) -> bool {
        use CheckOutcome::{Crash, Dangling, Fail, Lost, Partial};
        self.after_crash
            && matches!(self.outcome, Partial | Fail | Crash | Lost | Dangling)
            && !self.is_expected()
    }
}
