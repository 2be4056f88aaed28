//! Which checks will run: ids verified, filters applied, prerequisites brought along.

mod error;
mod groups;
mod index;

use core::cell::Cell;
use core::fmt;

use faultpad_report::filter::Substrings;
use faultpad_report::resume::KnownResult;
use faultpad_report::{Provenance, id};

use crate::text::{Detail, detail};
use crate::{Suite, self_test};
pub use error::PlanError;
use error::shortened;
pub(crate) use groups::Group;
use groups::groups;
pub(crate) use index::Flag;
use index::Index;

/// The most checks that a suite may hold.
const MAX_CHECKS: usize = 100_000_000;

/// The checks that are there only when asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// The guard's self-test, with this many further faults.
    pub self_test: Option<usize>,
    /// The bad-argument sweeps.
    pub sweep: bool,
}

/// A selected check, as `--list` shows it.
pub struct Listed<'a> {
    /// Its id.
    pub id: &'a str,
    /// The function that it tests.
    pub function: &'static str,
    /// Where its expectation comes from.
    pub provenance: Provenance,
}

impl fmt::Display for Listed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\t{}\t{}", self.id, self.function, self.provenance)
    }
}

/// A suite whose ids are sound, and the checks of it that are to run.
pub struct Plan {
    pub(crate) suite: &'static Suite,
    pub(crate) index: Index,
    /// How many sections and how many checks are selected.
    pub(crate) counts: (u64, u64),
    /// The filters, as far as the report's header has room for them.
    pub(crate) filters: Detail,
    resolved: Cell<bool>,
}

impl Plan {
    /// Verifies every id and selects checks: with no filter, all of them.
    ///
    /// A filter selects the check with exactly that id if there is one, and otherwise every id
    /// that contains it. Prerequisites come along, and so does a self-test that no filter narrows.
    pub fn new<'a>(
        suite: &'static Suite,
        extras: Extras,
        filters: impl IntoIterator<Item = &'a str, IntoIter: Clone>,
    ) -> Result<Self, PlanError> {
        verify_sections(suite)?;
        let sizes =
            groups(suite, extras).zip(1..).map(|(group, count)| (count, group.positions.end));
        let (group_count, total) = sizes.last().unwrap_or_default();
        if total > MAX_CHECKS {
            return Err(PlanError::TooMany);
        }
        let index =
            Index::new(groups(suite, extras), group_count, total).map_err(PlanError::Memory)?;
        let filters = filters.into_iter();
        let words =
            fmt::from_fn(|out| filters.clone().try_for_each(|filter| write!(out, "{filter} ")));
        let mut plan = Self {
            suite,
            index,
            counts: (0, 0),
            filters: detail(words),
            resolved: Cell::new(false),
        };
        plan.index.groups().iter().try_for_each(|group| plan.enter(group))?;
        plan.select(filters)?;
        plan.bring_prerequisites();
        plan.counts = plan.number_checks();
        Ok(plan)
    }

    /// How many checks are selected.
    pub fn check_count(&self) -> u64 {
        self.counts.1
    }

    /// Calls `each` with every selected check, in order.
    pub fn list<E>(&self, mut each: impl FnMut(Listed<'_>) -> Result<(), E>) -> Result<(), E> {
        self.index.groups().iter().try_for_each(|group| {
            let mut ids = group.ids();
            self.selected(group).try_for_each(|position| {
                let (Ok(subject) | Err(subject)) = group.check.subject();
                let provenance = group.check.provenance;
                each(Listed { id: ids.at(position), function: subject.name(), provenance })
            })
        })
    }

    /// Notes a bad result that the baseline has, so that the same one is not repeated.
    pub fn expect(&self, KnownResult { id, status }: KnownResult<'_>) {
        if let Some((position, flag)) = self.index.position(id).zip(Flag::known(status)) {
            self.index.set(position, flag);
        }
    }

    /// Looks up every function now, while no check can have damaged the loader.
    pub fn resolve(&self) {
        if !self.resolved.replace(true) {
            crate::function::resolve_declared();
        }
    }

    /// The position of the selected check with this number.
    #[inline]
    pub(crate) fn position_of(&self, number: u64) -> usize {
        self.index.positions_by_number()[number as usize].get() as usize
    }

    /// The number of the selected check at this position.
    pub(crate) fn number_at(&self, position: usize) -> u64 {
        let positions = &self.index.positions_by_number()[..self.counts.1 as usize];
        positions.partition_point(|at| (at.get() as usize) < position) as u64
    }

    fn selected(&self, group: &Group) -> impl Iterator<Item = usize> {
        group.positions.clone().filter(|&position| self.index.has(position, Flag::Selected))
    }

    fn is_wanted(&self, group: &Group) -> bool {
        self.selected(group).next().is_some()
    }

    fn enter(&self, group: &Group) -> Result<(), PlanError> {
        if let Some(needed) = group.check.needs.iter().find(|id| self.index.position(id).is_none())
        {
            return Err(PlanError::UnknownPrerequisite { check: group.check.slug, needed });
        }
        let mut ids = group.ids();
        for position in group.positions.clone() {
            let id = ids.at(position);
            if let Err(problem) = id::validate_check(id) {
                return Err(PlanError::Malformed { id: shortened(id), problem });
            }
            if !self.index.insert(id, position) {
                return Err(PlanError::Duplicate(shortened(id)));
            }
        }
        Ok(())
    }

    fn select<'a>(&self, filters: impl Iterator<Item = &'a str> + Clone) -> Result<(), PlanError> {
        let select = |position| self.index.set(position, Flag::Selected);
        filters.clone().filter_map(|filter| self.index.position(filter)).for_each(select);
        self.select_by_parts(
            filters.clone().filter(|filter| self.index.position(filter).is_none()),
        )?;

        let has_filter = filters.clone().next().is_some();
        let is_self_test = |group: &&Group| self_test::owns(&group.check);
        let groups = || self.index.groups().iter();
        let is_narrowed = groups().filter(is_self_test).any(|group| self.is_wanted(group));
        for group in groups().filter(|group| !has_filter || (is_self_test(group) && !is_narrowed)) {
            group.positions.clone().for_each(select);
        }
        Ok(())
    }

    /// Reads each id once, however many filters there are.
    fn select_by_parts<'a>(
        &self,
        mut parts: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), PlanError> {
        if parts.clone().next().is_none() {
            return Ok(());
        }
        let unmatched = index::with_zeros(Substrings::slots_for(parts.clone()), |memory| {
            let mut set = Substrings::new(memory, parts.clone());
            for group in self.index.groups() {
                let mut ids = group.ids();
                let matches =
                    group.positions.clone().filter(|&position| set.any_in(ids.at(position)));
                matches.for_each(|position| self.index.set(position, Flag::Selected));
            }
            parts.find(|part| !set.was_found(part))
        });
        unmatched.map_err(PlanError::Memory)?.map_or(Ok(()), |part| Err(self.no_match(part)))
    }

    fn no_match(&self, filter: &str) -> PlanError {
        let matches = |group: Group| {
            let mut ids = group.ids();
            group.positions.into_iter().any(|position| ids.at(position).contains(filter))
        };
        if groups(self.suite, Extras { self_test: None, sweep: true }).any(matches) {
            PlanError::OnlySweepsMatch(shortened(filter))
        } else {
            PlanError::NoMatch(shortened(filter))
        }
    }

    /// Goes from the last check to the first, since a prerequisite is always earlier.
    fn bring_prerequisites(&self) {
        for group in self.index.groups().iter().rev() {
            if !group.check.needs.is_empty() && self.is_wanted(group) {
                for position in group.check.needs.iter().filter_map(|id| self.index.position(id)) {
                    self.index.set(position, Flag::Selected);
                    self.index.set(position, Flag::Needed);
                }
            }
        }
    }

    /// Gives the counts of selected sections and checks.
    fn number_checks(&self) -> (u64, u64) {
        let (mut sections, mut checks, mut latest) = (0, 0, None);
        for group in self.index.groups().iter().filter(|group| self.is_wanted(group)) {
            sections += u64::from(latest.replace(group.section.id) != Some(group.section.id));
            for position in self.selected(group) {
                self.index.positions_by_number()[checks].set(position as u32);
                checks += 1;
            }
        }
        (sections, checks as u64)
    }
}

fn verify_sections(suite: &Suite) -> Result<(), PlanError> {
    let mut previous = "";
    for section in suite.sections.iter().map(|section| section.id) {
        id::validate_section(section)
            .map_err(|problem| PlanError::Malformed { id: shortened(section), problem })?;
        if section <= previous {
            return Err(PlanError::SectionOrder { section, previous });
        }
        previous = section;
    }
    Ok(())
}
