//! Compares each check's outcome with the baseline's.

use hashbrown::HashSet;

use super::{Change, Diff, Item, Options, sweeps};
use crate::CheckOutcome::{self, Crash, Dangling, Fail, Lost, Pass, Pending, Skip};
use crate::gate;
use crate::id::CheckKind;
use crate::read::Check;

impl Diff<'_> {
    pub(super) fn compare_outcomes(&mut self, options: &Options<'_>) {
        let (before, after) = (self.before, self.after);
        let mut matched = vec![false; before.len()];
        let mut next = 0;
        let mut swept = sweeps::Functions::default();
        // The checks that were skipped only because an allowed one did not pass.
        let mut dependants = HashSet::new();
        for position in after.distinct(0..after.len()) {
            let new = after.check(position);
            let old_position = before.locate(new.id, next);
            if let Some(old) = old_position {
                matched[old] = true;
                next = old + 1;
            }
            let old = old_position.map(|at| before.check(at));
            swept.add(position, old, new);
            let is_dependant = unmet_prerequisite(&new).is_some_and(|needed| {
                options.allow.contains(needed) || dependants.contains(needed)
            });
            if is_dependant {
                dependants.insert(new.id);
            }
            match judge(old, new) {
                Some(change) => {
                    let item = Item::Check { old: old_position, new: position };
                    self.add(change, item, || is_dependant || options.allow.contains(new.id));
                }
                None => self.unchanged += 1,
            }
        }
        self.add_stubs(&swept, &options.allow);
        self.add_absent(&matched, options);
        if let Some(worse) = self.changes.get_mut(&Change::Worse) {
            // Skips mostly follow from a failure, and a long list of them would hide it.
            worse.sort_by_cached_key(|item| match *item {
                Item::Check { new, .. } => {
                    Some(after.check(new).outcome).map(|it| (it == Skip, it))
                }
                _ => None,
            });
        }
    }

    fn add_absent(&mut self, matched: &[bool], options: &Options<'_>) {
        let before = self.before;
        let reached = matched.iter().rposition(|&met| met).map_or(0, |last| last + 1);
        for position in before.distinct(0..before.len()).filter(|&at| !matched[at]) {
            let old = before.check(position);
            if !options.selects(old.id) {
                continue;
            }
            let change = match old.outcome.has_result() {
                _ if !self.after.ended && position >= reached => Change::NeverRun,
                true => Change::Vanished,
                false => Change::Different,
            };
            // That a check is flaky does not excuse a run for stopping before it.
            self.add(change, Item::Absent { old: position }, || {
                change == Change::Vanished && options.allow.contains(old.id)
            });
        }
    }
}

/// The check that this one was skipped for.
fn unmet_prerequisite<'a>(check: &Check<'a>) -> Option<&'a str> {
    let needed = check.detail.strip_prefix("needs ")?.strip_suffix(", which did not pass")?;
    (check.outcome == Skip).then_some(needed)
}

/// How good an outcome is. The self-test is meant to crash, and a loss only explains a dangling `try`.
fn rank(id: &str, outcome: CheckOutcome) -> CheckOutcome {
    match outcome {
        Crash if matches!(CheckKind::of(id), CheckKind::SelfTest { .. }) => Pass,
        Dangling => Lost,
        outcome => outcome,
    }
}

/// Whether going from `old` to `new` is a regression. `None` is a check that the baseline lacks.
pub(super) fn is_worse(id: &str, old: Option<CheckOutcome>, new: CheckOutcome) -> bool {
    match (old.map(|old| rank(id, old)), rank(id, new)) {
        (None, _) => gate::outcome_fails(id, new),
        // A skip ranks lower, but it is no record of this failure.
        (Some(Skip | Pending), Fail) => true,
        // A sweep case's fault is an observation, which a skip loses.
        (Some(Crash | Lost), Skip) => matches!(CheckKind::of(id), CheckKind::Sweep { .. }),
        (Some(old), new) => new < old,
    }
}

fn judge(old: Option<Check<'_>>, new: Check<'_>) -> Option<Change> {
    let new_rank = rank(new.id, new.outcome);
    if is_worse(new.id, old.map(|old| old.outcome), new.outcome) {
        return Some(match new_rank {
            Lost => Change::StoppedReturning,
            Crash => Change::StartedCrashing,
            _ => Change::Worse,
        });
    }
    match old {
        None => Some(Change::New),
        Some(old) if rank(old.id, old.outcome) < new_rank => Some(Change::Better),
        Some(old) if (old.status, old.value) != (new.status, new.value) => Some(Change::Different),
        Some(_) => None,
    }
}
