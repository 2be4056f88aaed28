//! The rule for a run with no baseline: what fails it, and its exit status.
//!
//! ```
//! use faultpad_report::{Status, gate::{Score, Verdict}};
//!
//! let mut score = Score::default();
//! score.attempt();
//! score.result("035-libc/strlen", Status::Pass);
//! assert_eq!(score.verdict(), Verdict::Unfinished);
//! score.end();
//! assert_eq!(score.verdict(), Verdict::Passed);
//! score.incident(None);
//! assert_eq!(score.verdict().exit_status(), 1);
//! ```

use crate::id::CheckKind;
use crate::{CheckOutcome, Tally};

/// Whether a check with this outcome fails a run.
///
/// The self-test is meant to crash, and a sweep case only observes.
#[inline]
pub fn outcome_fails(id: &str, outcome: impl Into<CheckOutcome>) -> bool {
    use CheckOutcome::*;
    match outcome.into() {
        Pass | Partial | Skip | Pending => false,
        Dangling => true,
        Crash => CheckKind::of(id) == CheckKind::Ordinary,
        Fail | Lost | Unknown => !is_sweep(id),
    }
}

/// Whether a `retry` record for this check fails a run, whatever the fresh outcome is.
pub fn retry_fails(id: &str) -> bool {
    !is_sweep(id)
}

/// Whether an `incident` fails a run. `None` is one that is charged to the run itself.
pub fn incident_fails(id: Option<&str>) -> bool {
    !id.is_some_and(is_sweep)
}

fn is_sweep(id: &str) -> bool {
    matches!(CheckKind::of(id), CheckKind::Sweep { .. })
}

/// What a run came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It finished, and nothing in it fails a run.
    Passed,
    /// Something in it fails a run.
    Failed,
    /// Nothing failed, but it did not reach its end.
    Unfinished,
    /// It finished, but every check was skipped before it started.
    NothingAttempted,
}

impl Verdict {
    /// 0 for a pass, 1 for a failed or unfinished run, and 2 for one that tested nothing.
    pub const fn exit_status(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed | Self::Unfinished => 1,
            Self::NothingAttempted => 2,
        }
    }
}

/// A run's tallies and verdict so far. Call the method of each record that enters the report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    closed_sections: Tally,
    open_section: Tally,
    attempts: u64,
    checks: u64,
    failures: u64,
    has_ended: bool,
}

impl Score {
    /// Counts a `try`.
    #[inline]
    pub fn attempt(&mut self) {
        self.attempts += 1;
    }

    /// Counts a `res` by its [`Status`](crate::Status), or a `lost` as [`CheckOutcome::Lost`].
    #[inline]
    pub fn result(&mut self, id: &str, outcome: impl Into<CheckOutcome>) {
        let outcome = outcome.into();
        self.open_section.record(outcome);
        self.checks += 1;
        self.failures += u64::from(outcome_fails(id, outcome));
    }

    /// Counts a `retry`.
    pub fn retry(&mut self, id: &str) {
        self.failures += u64::from(retry_fails(id));
    }

    /// Counts an `incident` that is charged to this check, or with `None` to the run.
    pub fn incident(&mut self, id: Option<&str>) {
        self.failures += u64::from(incident_fails(id));
    }

    /// Closes a section, and gives the counts for its `sectiontally`.
    pub fn close_section(&mut self) -> Tally {
        self.closed_sections += self.open_section;
        core::mem::take(&mut self.open_section)
    }

    /// Counts the `end`.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// The counts for the `tally` record.
    pub fn tally(&self) -> Tally {
        let mut tally = self.closed_sections;
        tally += self.open_section;
        tally
    }

    /// How many checks have a `try`.
    pub const fn attempts(&self) -> u64 {
        self.attempts
    }

    /// How many checks have a `res` or a `lost`.
    pub const fn checks(&self) -> u64 {
        self.checks
    }

    /// How many outcomes, retries and incidents fail the run.
    pub const fn failures(&self) -> u64 {
        self.failures
    }

    /// What the run has come to.
    pub const fn verdict(&self) -> Verdict {
        match self {
            Self { failures: 1.., .. } => Verdict::Failed,
            Self { has_ended: false, .. } => Verdict::Unfinished,
            Self { attempts: 0, .. } => Verdict::NothingAttempted,
            _ => Verdict::Passed,
        }
    }
}
