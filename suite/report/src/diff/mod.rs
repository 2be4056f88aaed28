//! The gate's rule for a run with a baseline: whatever is bad and is not in the baseline fails it.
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
mod faults;
mod outcomes;
mod render;
mod sweeps;

use std::collections::BTreeMap;
use std::fmt;

pub use allow::AllowList;

use crate::id::CheckKind;
use crate::read::{Incident, Run};
use crate::text::Plain;

/// What a [`Diff`] overlooks.
#[derive(Default)]
pub struct Options<'a> {
    /// The regressions that do not count. An incomplete report always counts.
    pub allow: AllowList,
    /// The ids that the later run was asked for. Others in the baseline are not missed.
    pub selected: Option<&'a dyn Fn(&str) -> bool>,
}

impl Options<'_> {
    fn selects(&self, id: &str) -> bool {
        self.selected.is_none_or(|selected| selected(id))
    }
}

/// Why two runs say nothing about each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NotComparable {
    /// Nothing could be worse than the baseline.
    EmptyBaseline,
    /// The later run finished without a check.
    EmptyRun,
    /// Nothing got worse, but only because nothing was tested.
    NothingAttempted,
    /// They were built for different targets.
    Targets(String, String),
}

impl fmt::Display for NotComparable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not comparable: ")?;
        match self {
            Self::EmptyBaseline => f.write_str("the baseline has no checks"),
            Self::EmptyRun => f.write_str("the later run has no checks"),
            Self::NothingAttempted => f.write_str("the later run attempted no check"),
            Self::Targets(old, new) => write!(
                f,
                "the baseline's target is '{}' and the later run's is '{}'; `faultpad compare` sets targets side by side",
                Plain(old),
                Plain(new)
            ),
        }
    }
}

impl std::error::Error for NotComparable {}

/// Refuses a baseline that no run can be compared with. Call it before a run, to save that run's time.
pub fn check_baseline(baseline: &Run) -> Result<(), NotComparable> {
    if baseline.is_empty() { Err(NotComparable::EmptyBaseline) } else { Ok(()) }
}

/// A way in which a run differs from its baseline, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// A check is now lost or dangling.
    StoppedReturning,
    /// A check now crashes, from any status or as a new check.
    StartedCrashing,
    /// A fault or a death that is no check's result, and that the baseline does not have.
    NewIncident,
    /// A check has a `retry` that the baseline does not have or explain.
    NewRetry,
    /// A check has any other lower status, or fails where it was skipped or absent.
    Worse,
    /// A function under a sweep no longer reacts to its arguments.
    BecameStub,
    /// A check had a result, and the later run passed over it.
    Vanished,
    /// A check had a result, and the later run stopped before it.
    NeverRun,
    /// A symbol was present and is absent.
    SymbolAbsent,
    /// One of the above, but on the allow list.
    Allowed,
    /// A check has a `retry` that the baseline has or explains.
    Retried,
    /// A check has a higher status.
    Better,
    /// The baseline does not have the check.
    New,
    /// A check is as good as before, with another value or in other words.
    Different,
}

impl Change {
    /// Whether this fails the gate.
    pub fn is_regression(self) -> bool {
        self < Self::Allowed
    }
}

/// The thing that changed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Item<'a> {
    /// A check of the later run, by its positions in the two runs.
    Check {
        old: Option<usize>,
        new: usize,
    },
    /// A check that only the baseline has, by its position there.
    Absent {
        old: usize,
    },
    Retry {
        id: &'a str,
    },
    Incident(&'a Incident),
    /// The cases of one swept function, by the position of the first in the later run.
    Sweep {
        first: usize,
        cases: usize,
        faulted_before: usize,
    },
    Symbol {
        library: &'a str,
        symbol: &'a str,
    },
}

/// The changes from a baseline to a later run.
pub struct Diff<'a> {
    before: &'a Run,
    after: &'a Run,
    changes: BTreeMap<Change, Vec<Item<'a>>>,
    unchanged: usize,
    /// Why the later run cannot pass whatever its checks say, safe to print.
    shortfall: Option<String>,
    /// Why the baseline cannot vouch for the later run, safe to print.
    baseline_flaw: Option<String>,
    notes: Vec<String>,
}

impl<'a> Diff<'a> {
    /// Compares `after` with the baseline `before`.
    pub fn new(
        before: &'a Run,
        after: &'a Run,
        options: &Options<'_>,
    ) -> Result<Self, NotComparable> {
        check_baseline(before)?;
        if after.is_empty() && after.ended {
            return Err(NotComparable::EmptyRun);
        }
        if before.target != after.target && !before.target.is_empty() && !after.target.is_empty() {
            return Err(NotComparable::Targets(before.target.clone(), after.target.clone()));
        }
        let mut diff = Self {
            before,
            after,
            changes: BTreeMap::new(),
            unchanged: 0,
            shortfall: after.shortfall(),
            baseline_flaw: baseline_flaw(before, after),
            notes: notes(before, after, &options.allow),
        };
        diff.compare_outcomes(options);
        diff.compare_retries(&options.allow);
        diff.compare_incidents(options);
        diff.compare_symbols();
        if !diff.got_worse() && !after.attempted_any() {
            return Err(NotComparable::NothingAttempted);
        }
        Ok(diff)
    }

    /// Whether the gate fails.
    pub fn got_worse(&self) -> bool {
        self.regressions().next().is_some() || self.obstacles().next().is_some()
    }

    /// The ids of the checks that changed in this way.
    pub fn ids(&self, change: Change) -> impl Iterator<Item = &'a str> {
        self.changes.get(&change).into_iter().flatten().filter_map(|&item| self.id(item))
    }

    /// The later run.
    pub fn run(&self) -> &'a Run {
        self.after
    }

    pub(crate) fn regressions(&self) -> impl Iterator<Item = (Change, Item<'a>)> {
        let groups = self.changes.range(..Change::Allowed);
        groups.flat_map(|(&change, items)| items.iter().map(move |&item| (change, item)))
    }

    /// What fails the gate because a report is incomplete, as sentences that are safe to print.
    pub(crate) fn obstacles(&self) -> impl Iterator<Item = String> {
        let run = self.shortfall.iter().map(|cause| format!("The run is incomplete: {cause}."));
        run.chain(self.baseline_flaw.iter().map(|cause| {
            format!("The baseline cannot vouch for this run: {cause}. Record a new baseline.")
        }))
    }

    pub(crate) fn id(&self, item: Item<'a>) -> Option<&'a str> {
        match item {
            Item::Check { new: at, .. } | Item::Sweep { first: at, .. } => {
                Some(self.after.check(at).id)
            }
            Item::Absent { old } => Some(self.before.check(old).id),
            Item::Retry { id } => Some(id),
            Item::Incident(incident) => incident.id.as_deref(),
            Item::Symbol { .. } => None,
        }
    }

    fn add(&mut self, change: Change, item: Item<'a>, is_allowed: impl FnOnce() -> bool) {
        let change = if change.is_regression() && is_allowed() { Change::Allowed } else { change };
        self.changes.entry(change).or_default().push(item);
    }

    fn compare_symbols(&mut self) {
        for (name @ (library, symbol), state) in &self.after.symbols {
            if state == "absent" && self.before.symbols.get(name).is_some_and(|it| it == "present")
            {
                self.add(Change::SymbolAbsent, Item::Symbol { library, symbol }, || false);
            }
        }
    }
}

/// A check that a baseline lost would look new, and a new check may skip or be partial.
fn baseline_flaw(before: &Run, after: &Run) -> Option<String> {
    let is_uncovered = |id| CheckKind::of(id) == CheckKind::Ordinary && before.find(id).is_none();
    let filtered = || {
        let has_other_filter = !before.filter.is_empty() && before.filter != after.filter;
        let uncovered =
            has_other_filter.then(|| after.checks().find(|it| is_uncovered(it.id)))??;
        let (filter, id) = (Plain(&before.filter), Plain(uncovered.id));
        Some(format!("it was made with the filter '{filter}', and lacks {id}"))
    };
    before.repetition().or_else(|| before.shortfall()).or_else(filtered)
}

fn notes(before: &Run, after: &Run, allow: &AllowList) -> Vec<String> {
    let mut notes = Vec::new();
    let header = [
        ("build", &*before.build, &*after.build),
        ("context", &before.context, &after.context),
        ("C library", &before.libc, &after.libc),
        ("guard", before.guard_word(), after.guard_word()),
    ];
    for (name, old, new) in header {
        if old != new && !old.is_empty() && !new.is_empty() {
            notes.push(format!("the {name} was '{}' and is '{}'", Plain(old), Plain(new)));
        }
    }
    if before.target != after.target {
        notes.push("only one report names its target, so they are taken to have the same".into());
    }
    for (line, entry) in allow.unused([before, after]) {
        notes.push(format!("line {line} of the allow list: neither report has {}", Plain(&entry)));
    }
    notes
}
