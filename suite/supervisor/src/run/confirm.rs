//! Repeating the run's bad results in a fresh process, to see whether earlier checks caused them.

use faultpad_report::CheckOutcome;
use faultpad_report::resume::MAX_IDLE_LAUNCHES;

use super::batch::Doubt;
use super::pool::Pool;
use super::report::Report;
use super::trial::Trial;
use crate::Error;

/// Keeps a launch's list of checks short enough for any launcher.
const MAX_CHECKS_IN_A_LAUNCH: usize = 20_000;

/// Repeats each result, writes a `retry` for those that go differently, and gives those.
///
/// They share a process, from the last to the first. In that order no check runs after one that
/// came before it in the run, so a check that is both bad and a culprit cannot hide its victim.
pub fn confirm(
    mut doubts: Vec<Doubt>,
    pool: &mut Pool<'_>,
    report: &mut Report<'_>,
) -> Result<Vec<Doubt>, Error> {
    let (mut victims, mut idle_launches) = (Vec::new(), 0);
    // If no launch gets to a check, the results stand as they are.
    while !doubts.is_empty() && idle_launches < MAX_IDLE_LAUNCHES {
        let latest = doubts.iter().rev().take(MAX_CHECKS_IN_A_LAUNCH);
        let checks: Vec<_> = latest.map(|doubt| doubt.number..doubt.number + 1).collect();
        let mut trial = Trial::run(pool, &checks, &report.unmet)?;
        if trial.ends_with_suspect {
            trial.outcomes.pop();
        }
        let mut is_death_placed = false;
        idle_launches += 1;
        for (place, (id, shared)) in trial.outcomes.iter().enumerate() {
            let Some(doubt) = doubts.pop_if(|doubt| doubt.id == *id) else { break };
            idle_launches = 0;
            if shared.is_like(&doubt.observation) {
                continue;
            }
            // Another bad result may be the doing of the checks that shared this process.
            let alone = if place == 0 || shared.outcome == CheckOutcome::Pass {
                Some(shared.clone())
            } else {
                Trial::run(pool, &checks[place..=place], &report.unmet)?.last(id).cloned()
            };
            match alone.filter(|alone| !alone.is_like(&doubt.observation)) {
                Some(alone) => {
                    is_death_placed |= alone.outcome == CheckOutcome::Lost;
                    report.later_retry(id, &alone);
                    victims.push(doubt);
                }
                None if shared.outcome == CheckOutcome::Crash => report.later_retry(id, shared),
                None => {}
            }
        }
        // A stray that comes in every process is in the report already.
        if !report.has_incident {
            report.add(&mut trial.incidents);
        }
        if let Some(death) = trial.death.filter(|_| !is_death_placed) {
            let mut records = super::records::Records::default();
            records.death(&death.when("while the bad results were repeated"));
            report.add(&mut records);
        }
        report.send()?;
    }
    Ok(victims)
}
