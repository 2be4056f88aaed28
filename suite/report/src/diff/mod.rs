//! What got worse between two runs. In doubt, it fails closed.
//!
//! ```
//! use faultpad_report::diff::{Diff, Options};
//! use faultpad_report::read::Run;
//!
//! let before = Run::read(&b"OBS|res|libc/strlen|skip||\nOBS|end|host\n"[..], None)?;
//! let after = Run::read(&b"OBS|res|libc/strlen|crash|0xb|\nOBS|end|host\n"[..], None)?;
//! assert!(Diff::new(&before, &after, &Options::default())?.got_worse());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allow;
mod render;

use std::collections::BTreeMap;

pub use allow::AllowList;

use crate::CheckOutcome;
use crate::id::CheckKind;
use crate::read::{Check, Run};
use crate::text::Plain;

/// What a [`Diff`] overlooks.
#[derive(Default)]
pub struct Options<'a> {
    /// Checks whose regressions do not count. A run that does not finish always counts.
    pub allow: AllowList,
    /// The ids that the later run was asked for. Others in the baseline are not missed.
    pub selected: Option<&'a dyn Fn(&str) -> bool>,
}

/// Why two runs say nothing about each other.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotComparable {
    /// Nothing could be worse than the baseline.
    #[error("not comparable: the baseline has no checks")]
    EmptyBaseline,
    /// The later run finished without a check.
    #[error("not comparable: the later run has no checks")]
    EmptyRun,
    /// They were built for different targets.
    #[error("not comparable: the baseline's target is '{}' and the later run's is '{}'; `faultpad compare` sets targets side by side", Plain(.0), Plain(.1))]
    Targets(String, String),
}

/// A way in which a check changed, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// It is now lost or dangling.
    StoppedReturning,
    /// It now crashes, from any status or as a new check.
    StartedCrashing,
    /// It has any other lower status.
    Worse,
    /// It had a result, and the later run passed over it.
    Vanished,
    /// It had a result, and the later run stopped before it.
    NeverRun,
    /// One of the above, but on the allow list.
    Allowed,
    /// It went differently at first, and has a `retry` record.
    Retried,
    /// It has a higher status.
    Better,
    /// The baseline does not have it.
    New,
    /// It is as good as before, with another value or in other words.
    Different,
}

impl Change {
    /// Whether this fails the gate.
    pub fn is_regression(self) -> bool {
        self < Self::Allowed
    }
}

/// A check's positions in the baseline and in the later run.
type Pair = (Option<usize>, Option<usize>);

/// The changes from a baseline to a later run.
pub struct Diff<'a> {
    before: &'a Run,
    after: &'a Run,
    changes: BTreeMap<Change, Vec<Pair>>,
    unchanged: usize,
    /// The library and name of each symbol that was present and is absent.
    lost_symbols: Vec<&'a (String, String)>,
    notes: Vec<String>,
}

impl<'a> Diff<'a> {
    /// Compares `after` with the baseline `before`.
    pub fn new(
        before: &'a Run,
        after: &'a Run,
        options: &Options<'_>,
    ) -> Result<Self, NotComparable> {
        if before.is_empty() {
            return Err(NotComparable::EmptyBaseline);
        }
        if after.is_empty() && after.ended {
            return Err(NotComparable::EmptyRun);
        }
        if before.target != after.target && !before.target.is_empty() && !after.target.is_empty() {
            return Err(NotComparable::Targets(before.target.clone(), after.target.clone()));
        }
        let was_present = |name| before.symbols.get(name).is_some_and(|state| state == "present");
        let lost_symbols =
            after.symbols.iter().filter(|&(name, state)| state == "absent" && was_present(name));
        let mut diff = Self {
            before,
            after,
            changes: BTreeMap::new(),
            unchanged: 0,
            lost_symbols: lost_symbols.map(|(name, _)| name).collect(),
            notes: notes(before, after, &options.allow),
        };
        let matched = diff.add_reported(&options.allow);
        diff.add_missing(&matched, options);
        if let Some(worse) = diff.changes.get_mut(&Change::Worse) {
            // A skip mostly follows from a failure, which a long list of skips would push out of sight.
            let order = |outcome| (outcome == CheckOutcome::Skip, outcome);
            worse.sort_by_cached_key(|&(_, new)| new.map(|new| order(after.check(new).outcome)));
        }
        Ok(diff)
    }

    /// Whether the gate fails.
    pub fn got_worse(&self) -> bool {
        self.regressions() > 0 || self.stopped_early() || self.unseen_crashes() > 0
    }

    /// The ids of the checks that changed in this way.
    pub fn ids(&self, change: Change) -> impl Iterator<Item = &'a str> {
        let pairs = self.changes.get(&change).into_iter().flatten();
        pairs.filter_map(|&pair| {
            let (old, new) = self.checks(pair);
            new.or(old).map(|check| check.id)
        })
    }

    fn checks(&self, (old, new): Pair) -> (Option<Check<'a>>, Option<Check<'a>>) {
        (old.map(|at| self.before.check(at)), new.map(|at| self.after.check(at)))
    }

    fn regressions(&self) -> usize {
        let regressions = self.changes.iter().filter(|(change, _)| change.is_regression());
        regressions.map(|(_, pairs)| pairs.len()).sum::<usize>() + self.lost_symbols.len()
    }

    fn stopped_early(&self) -> bool {
        !self.after.ended && (self.before.ended || self.after.is_empty())
    }

    /// Crashes that the later tally counts and whose records the log dropped.
    fn unseen_crashes(&self) -> u64 {
        let unseen = |run: &Run| {
            run.tally
                .map_or(0, |tally| tally.crash.saturating_sub(run.counts()[CheckOutcome::Crash]))
        };
        unseen(self.after).saturating_sub(unseen(self.before))
    }

    fn add(&mut self, change: Change, pair: Pair, allowed: impl FnOnce() -> bool) {
        let change = if change.is_regression() && allowed() { Change::Allowed } else { change };
        self.changes.entry(change).or_default().push(pair);
    }

    /// Judges each check of the later run, and says which of the baseline's it met.
    fn add_reported(&mut self, allow: &AllowList) -> Vec<bool> {
        let (before, after) = (self.before, self.after);
        let mut matched = vec![false; before.len()];
        let mut next = 0;
        for position in after.distinct(0..after.len()) {
            let new = after.check(position);
            let old = before.locate(new.id, next);
            if let Some(old) = old {
                matched[old] = true;
                next = old + 1;
            }
            let pair = (old, Some(position));
            match judge(old.map(|old| before.check(old)), new) {
                Some(change) => self.add(change, pair, || allow.contains(new.id)),
                None => self.unchanged += 1,
            }
            if after.retries.contains_key(new.id) {
                self.add(Change::Retried, pair, || false);
            }
        }
        matched
    }

    fn add_missing(&mut self, matched: &[bool], options: &Options<'_>) {
        let before = self.before;
        let reached = matched.iter().rposition(|&met| met).map_or(0, |last| last + 1);
        for position in before.distinct(0..before.len()).filter(|&at| !matched[at]) {
            let old = before.check(position);
            if options.selected.is_some_and(|selected| !selected(old.id)) {
                continue;
            }
            let change = match old.outcome.has_result() {
                _ if !self.after.ended && position >= reached => Change::NeverRun,
                true => Change::Vanished,
                false => Change::Different,
            };
            // That a check is flaky does not excuse a run for stopping before it.
            self.add(change, (Some(position), None), || {
                change == Change::Vanished && options.allow.contains(old.id)
            });
        }
    }
}

/// How good an outcome is. The self-test is meant to crash, and a loss only explains a dangling `try`.
fn rank(check: &Check<'_>) -> CheckOutcome {
    match check.outcome {
        CheckOutcome::Crash if matches!(CheckKind::of(check.id), CheckKind::SelfTest { .. }) => {
            CheckOutcome::Pass
        }
        CheckOutcome::Dangling => CheckOutcome::Lost,
        outcome => outcome,
    }
}

fn judge(old: Option<Check<'_>>, new: Check<'_>) -> Option<Change> {
    let regression = match rank(&new) {
        CheckOutcome::Lost => Change::StoppedReturning,
        CheckOutcome::Crash => Change::StartedCrashing,
        _ => Change::Worse,
    };
    let Some(old) = old else {
        let harmless = regression == Change::Worse || new.is_expected();
        return Some(if harmless { Change::New } else { regression });
    };
    match rank(&new).cmp(&rank(&old)) {
        std::cmp::Ordering::Less => Some(regression),
        std::cmp::Ordering::Greater => Some(Change::Better),
        std::cmp::Ordering::Equal => {
            ((old.status, old.value) != (new.status, new.value)).then_some(Change::Different)
        }
    }
}

fn notes(before: &Run, after: &Run, allow: &AllowList) -> Vec<String> {
    let mut notes = Vec::new();
    let guard = |run: &Run| run.guard.as_ref().map_or("", |&(on, _)| if on { "on" } else { "off" });
    let header = [
        ("build", &*before.build, &*after.build),
        ("context", &before.context, &after.context),
        ("guard", guard(before), guard(after)),
    ];
    for (name, old, new) in header {
        if old != new && !old.is_empty() && !new.is_empty() {
            notes.push(format!("the {name} was '{}' and is '{}'", Plain(old), Plain(new)));
        }
    }
    if before.target != after.target {
        notes.push("only one report names its target, so they are taken to have the same".into());
    }
    notes.extend(after.incident_lines().map(|incident| format!("outside any check, {incident}")));
    if !before.ended {
        notes.push(
            "the baseline did not finish, so it cannot vouch for the checks behind its last".into(),
        );
    }
    for (line, entry) in allow.unused([before, after]) {
        notes.push(format!("line {line} of the allow list: neither report has {}", Plain(&entry)));
    }
    notes
}
