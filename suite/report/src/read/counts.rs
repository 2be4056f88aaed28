//! Counts of outcomes, including those that no tally has a place for.

use std::fmt;
use std::ops::Index;

use crate::{CheckOutcome, Tally};

/// How many checks had each [`CheckOutcome`]. Index it with one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; CheckOutcome::ALL.len()]);

impl Counts {
    /// Counts one more check.
    pub fn record(&mut self, outcome: CheckOutcome) {
        self.0[outcome as usize] += 1;
    }

    /// The number of checks.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The counts that a `tally` record holds.
    pub fn tally(&self) -> Tally {
        use CheckOutcome::{Crash, Fail, Partial, Pass, Pending, Skip};
        [Pass, Partial, Fail, Skip, Crash, Pending].map(|outcome| self[outcome]).into()
    }

    /// Each outcome that occurred, best first, with its count.
    pub fn occurred(&self) -> impl Iterator<Item = (CheckOutcome, u64)> {
        let all = CheckOutcome::ALL.iter().rev().map(|&outcome| (outcome, self[outcome]));
        all.filter(|&(_, count)| count > 0)
    }
}

impl Index<CheckOutcome> for Counts {
    type Output = u64;

    fn index(&self, outcome: CheckOutcome) -> &u64 {
        &self.0[outcome as usize]
    }
}

impl FromIterator<CheckOutcome> for Counts {
    fn from_iter<I: IntoIterator<Item = CheckOutcome>>(outcomes: I) -> Self {
        let mut counts = Self::default();
        outcomes.into_iter().for_each(|outcome| counts.record(outcome));
        counts
    }
}

/// The five counts of a tally, and any other that is not zero.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.tally())?;
        let mut others = self
            .occurred()
            .filter(|&(outcome, _)| outcome == CheckOutcome::Unknown || !outcome.has_result());
        others.try_for_each(|(outcome, count)| write!(f, ", {count} {outcome}"))
    }
}
