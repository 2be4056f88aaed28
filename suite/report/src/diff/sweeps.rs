//! Finds the swept functions that have become stubs. Case by case, that looks like an improvement.

use std::collections::BTreeMap;

use super::{AllowList, Change, Diff, Item};
use crate::CheckOutcome::{Crash, Lost, Pass, Skip};
use crate::id::CheckKind;
use crate::read::Check;

/// The swept functions, by their ids without a case.
#[derive(Default)]
pub(super) struct Functions<'a>(BTreeMap<&'a str, Function>);

#[derive(Default)]
struct Function {
    /// The position of the first case that has changed.
    first_changed: Option<usize>,
    cases: usize,
    faulted_before: usize,
    still_faults: bool,
    returns_nonzero: bool,
}

impl<'a> Functions<'a> {
    /// Takes in a check of the later run, if it is a sweep case that the baseline also has.
    pub(super) fn add(&mut self, position: usize, old: Option<Check<'_>>, new: Check<'a>) {
        let (CheckKind::Sweep { group, .. }, Some(old)) = (CheckKind::of(new.id), old) else {
            return;
        };
        if old.outcome == Skip || new.outcome == Skip {
            return;
        }
        let function = self.0.entry(group).or_default();
        function.cases += 1;
        function.faulted_before += usize::from(matches!(old.outcome, Crash | Lost));
        function.still_faults |= new.outcome != Pass;
        function.returns_nonzero |= !matches!(new.value, "" | "0x0");
        if (old.outcome, old.value) != (new.outcome, new.value) {
            function.first_changed.get_or_insert(position);
        }
    }

    /// Where this function first changed, if it lost all its faults or now returns only zero.
    fn stub(&self, group: &str) -> Option<(usize, &Function)> {
        let function = self.0.get(group).filter(|function| !function.still_faults)?;
        let is_stub = function.faulted_before > 0 || !function.returns_nonzero;
        function.first_changed.filter(|_| is_stub).map(|first| (first, function))
    }
}

impl Diff<'_> {
    pub(super) fn add_stubs(&mut self, functions: &Functions<'_>, allow: &AllowList) {
        let after = self.after;
        let stubs = functions.0.keys().filter_map(|group| functions.stub(group));
        for (first, &Function { cases, faulted_before, .. }) in stubs {
            self.add(Change::BecameStub, Item::Sweep { first, cases, faulted_before }, || {
                allow.contains(after.check(first).id)
            });
        }
        let is_case_of_stub = |item: &Item<'_>| {
            matches!(*item, Item::Check { new, .. }
                if matches!(CheckKind::of(after.check(new).id), CheckKind::Sweep { group, .. }
                    if functions.stub(group).is_some()))
        };
        for change in [Change::Better, Change::Different] {
            self.changes.entry(change).or_default().retain(|item| !is_case_of_stub(item));
        }
    }
}
