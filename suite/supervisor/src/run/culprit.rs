//! Finding the earlier check that makes a later one go wrong, by bisection.

use std::ops::Range;

use faultpad_report::Loss;

use super::batch::Doubt;
use super::pool::Pool;
use super::report::Report;
use super::trial::Trial;
use crate::Error;

/// What a run's whole search may cost, in launches.
const BUDGET: u32 = 400;

/// A launch that waits out the timeout counts as this many.
const COST_OF_A_HANG: u32 = 25;

/// How often a victim must go wrong after its culprit, and right without it. A check that fails
/// at random would otherwise get an innocent culprit in one search out of two.
const PROOFS: usize = 5;

/// Writes a `culprit` for each victim that one earlier check explains, until the budget is spent.
pub fn name_culprits(
    mut victims: Vec<Doubt>,
    pool: &mut Pool<'_>,
    report: &mut Report<'_>,
) -> Result<(), Error> {
    victims.sort_by_key(|victim| victim.number);
    let unmet = report.unmet.clone();
    let (mut search, mut latest) = (Search { pool, unmet: &unmet, spent: 0 }, None);
    for victim in &victims {
        let suspects = victim.process_start..victim.number;
        let proofs = if victim.observation.cause == Some(Loss::Timeout) { 2 } else { PROOFS };
        // One culprit often has many victims.
        let mut found = match latest.filter(|number| suspects.contains(number)) {
            Some(number) => search.prove(number, victim, proofs.min(3))?.map(|id| (number, id)),
            None => None,
        };
        if found.is_none() {
            let number = search.narrow(suspects, victim)?;
            found = search.prove(number, victim, proofs)?.map(|id| (number, id));
        }
        if let Some((number, culprit)) = found {
            latest = Some(number);
            report.unsent.write(|writer| writer.culprit(&victim.id, &culprit));
            report.send()?;
        }
    }
    Ok(())
}

struct Search<'a, 'p> {
    pool: &'a mut Pool<'p>,
    unmet: &'a [u64],
    spent: u32,
}

impl Search<'_, '_> {
    /// Runs these checks and then the victim. `None` means that the budget is spent.
    fn run(&mut self, before: Range<u64>, victim: &Doubt) -> Result<Option<Trial>, Error> {
        if self.spent >= BUDGET {
            return Ok(None);
        }
        let trial = Trial::run(self.pool, &[before, victim.number..victim.number + 1], self.unmet)?;
        let has_hung = trial.death.as_ref().is_some_and(|death| death.cause == Loss::Timeout);
        self.spent += if has_hung { COST_OF_A_HANG } else { 1 };
        Ok(Some(trial))
    }

    /// The one suspect that is left if each half that does no harm is set aside.
    fn narrow(&mut self, mut suspects: Range<u64>, victim: &Doubt) -> Result<u64, Error> {
        while suspects.end - suspects.start > 1 {
            let middle = suspects.start.midpoint(suspects.end);
            match self.run(middle..suspects.end, victim)? {
                Some(trial) if goes_wrong(&trial, victim) => suspects.start = middle,
                _ => suspects.end = middle,
            }
        }
        Ok(suspects.start)
    }

    /// The suspect's id, if the victim goes wrong after it and right without it, this many times.
    fn prove(
        &mut self,
        suspect: u64,
        victim: &Doubt,
        times: usize,
    ) -> Result<Option<String>, Error> {
        let mut culprit = None;
        // The order changes with each round, or a check that fails every second time would pass.
        for has_suspect in [true, false, false, true].into_iter().cycle().take(2 * times) {
            let trial = self.run(suspect..suspect + u64::from(has_suspect), victim)?;
            match trial.filter(|trial| goes_wrong(trial, victim) == has_suspect) {
                Some(mut trial) if has_suspect => culprit = Some(trial.outcomes.swap_remove(0).0),
                Some(_) => {}
                None => return Ok(None),
            }
        }
        Ok(culprit)
    }
}

fn goes_wrong(trial: &Trial, victim: &Doubt) -> bool {
    trial.last(&victim.id).is_some_and(|seen| seen.is_like(&victim.observation))
}
