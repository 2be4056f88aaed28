//! Counts of outcomes, including those that no tally has a place for.

use std::fmt;
use std::ops::Index;

use crate::{Outcome, Tally};

/// How many checks had each [`Outcome`]. Index it with one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; Outcome::ALL.len()]);

impl Counts {
    /// Counts one more check.
    pub fn record(&mut self, outcome: Outcome) {
        self.0[outcome as usize] += 1;
    }

    /// The number of checks.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The counts that a `tally` record holds.
    pub fn tally(&self) -> Tally {
        use Outcome::{Crash, Fail, Partial, Pass, Pending, Skip};
        [Pass, Partial, Fail, Skip, Crash, Pending].map(|outcome| self[outcome]).into()
    }

    /// Each outcome that occurred, best first, with its count.
    pub fn occurred(&self) -> impl Iterator<Item = (Outcome, u64)> {
        let all = Outcome::ALL.iter().rev().map(|&outcome| (outcome, self[outcome]));
        all.filter(|&(_, count)| count > 0)
    }
}

impl Index<Outcome> for Counts {
    type Output = u64;

    fn index(&self, outcome: Outcome) -> &u64 {
        &self.0[outcome as usize]
    }
}

impl FromIterator<Outcome> for Counts {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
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
            .filter(|&(outcome, _)| outcome == Outcome::Unknown || !outcome.has_result());
        others.try_for_each(|(outcome, count)| write!(f, ", {count} {outcome}"))
    }
}
