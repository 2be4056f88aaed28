//! Which checks will run: ids verified, filters applied, prerequisites brought along.

use core::cell::Cell;
use core::fmt::{self, Write};
use core::ops::Range;

use faultpad::hal::PlatformError;
use faultpad_report::{Provenance, id};

use crate::check::Body;
use crate::index::{Flag, Index};
use crate::{Check, Section, Suite, self_test};

/// The most checks that a suite may hold.
const MAX_CHECKS: usize = 100_000_000;

/// An id. The room past the limit lets a longer one be refused by name.
pub type Id = heapless::String<{ id::MAX_LENGTH + 8 }, u8>;

/// The checks that are there only when asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// The guard's self-test, with this many further faults.
    pub self_test: Option<usize>,
    /// The bad-argument sweeps.
    pub sweep: bool,
}

/// Why nothing was run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // the messages say it
pub enum PlanError {
    #[error("the id {id:?} is malformed: {problem}")]
    Malformed { id: Id, problem: id::Error },
    #[error("two checks have the id {0:?}")]
    Duplicate(Id),
    #[error(
        "the section {section:?} comes after {previous:?}: section ids must be distinct and ascend, so number them"
    )]
    SectionOrder { section: &'static str, previous: &'static str },
    #[error("the check {check:?} needs {needed:?}, which is not the id of an earlier check")]
    UnknownPrerequisite { check: &'static str, needed: &'static str },
    #[error("no check matches {0:?}; --list shows the ids")]
    NoMatch(Id),
    #[error("only sweep cases match {0:?}; add --sweep to run them")]
    OnlySweepsMatch(Id),
    #[error("there are more than {MAX_CHECKS} checks")]
    TooMany,
    #[error("there is no memory to list the checks in: {0}")]
    Memory(PlatformError),
}

/// A declared check or family, with the positions of its rows in the whole suite.
#[derive(Clone)]
pub struct Group {
    pub section: &'static Section,
    pub check: Check,
    pub positions: Range<usize>,
}

impl Group {
    pub fn ids(&self) -> Ids {
        let mut id = Id::new();
        let slash = if matches!(self.check.body, Body::Family(_)) { "/" } else { "" };
        let parts = [self.section.id, "/", self.check.slug, slash];
        if parts.into_iter().any(|part| id.push_str(part).is_err()) {
            overfill(&mut id);
        }
        let suffix = self.check.spelling.map(|spelling| spelling.suffix);
        Ids { stem: id.len(), id, body: self.check.body, suffix, first: self.positions.start }
    }

    /// The positions of the ids that contain `filter`.
    fn matches(self, filter: &str) -> impl Iterator<Item = usize> {
        let mut ids = self.ids();
        self.positions.filter(move |&at| ids.at(at).contains(filter))
    }
}

/// A group's ids, one at a time. The stem that they share is written once.
pub struct Ids {
    id: Id,
    stem: usize,
    body: Body,
    suffix: Option<&'static str>,
    first: usize,
}

impl Ids {
    pub fn at(&mut self, position: usize) -> &str {
        self.id.truncate(self.stem);
        if let Body::Family(table) = self.body {
            let name = fmt::from_fn(|out| table.name(position - self.first, out));
            if write!(self.id, "{name}").is_err() {
                overfill(&mut self.id);
            }
        }
        if self.suffix.is_some_and(|suffix| write!(self.id, "/{suffix}").is_err()) {
            overfill(&mut self.id);
        }
        &self.id
    }
}

/// Makes an id that did not fit read as too long.
fn overfill(id: &mut Id) {
    while id.push('.').is_ok() {}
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
    extras: Extras,
    pub(crate) index: Index,
    /// How many sections and how many checks are selected.
    pub(crate) counts: (u64, u64),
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
        filters: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, PlanError> {
        verify_sections(suite)?;
        let total = groups(suite, extras).last().map_or(0, |group| group.positions.end);
        if total > MAX_CHECKS {
            return Err(PlanError::TooMany);
        }
        let index = Index::new(total).map_err(PlanError::Memory)?;
        let mut plan = Self { suite, extras, index, counts: (0, 0), resolved: Cell::new(false) };
        plan.groups().try_for_each(|group| plan.enter(&group))?;
        plan.select(filters)?;
        plan.bring_prerequisites(total);
        plan.counts = plan.count();
        Ok(plan)
    }

    /// Calls `each` with every selected check, in order.
    pub fn list<E>(&self, mut each: impl FnMut(Listed<'_>) -> Result<(), E>) -> Result<(), E> {
        self.groups().try_for_each(|group| {
            let mut ids = group.ids();
            self.selected(group.positions.clone()).try_for_each(|position| {
                let (Ok(subject) | Err(subject)) = group.check.subject();
                let provenance = group.check.provenance;
                each(Listed { id: ids.at(position), function: subject.name(), provenance })
            })
        })
    }

    /// Counts a check as passed, for a run that resumes behind it.
    pub fn assume_passed(&self, id: &str) {
        if let Some(position) = self.index.position(id) {
            self.index.set(position, Flag::Passed);
        }
    }

    /// Looks up every function now, while no check can have damaged the loader.
    pub fn resolve(&self) {
        if !self.resolved.replace(true) {
            crate::function::resolve_declared();
        }
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = Group> + use<> {
        groups(self.suite, self.extras)
    }

    pub(crate) fn selected(&self, positions: Range<usize>) -> impl Iterator<Item = usize> {
        positions.filter(|&position| self.index.has(position, Flag::Selected))
    }

    fn is_wanted(&self, group: &Group) -> bool {
        self.selected(group.positions.clone()).next().is_some()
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

    fn select<'a>(&self, filters: impl IntoIterator<Item = &'a str>) -> Result<(), PlanError> {
        let mut filtered = false;
        for filter in filters {
            filtered = true;
            if !self.select_matches(filter) {
                return Err(self.no_match(filter));
            }
        }
        let is_self_test = |group: &Group| self_test::owns(&group.check);
        let narrowed = self.groups().filter(is_self_test).any(|group| self.is_wanted(&group));
        for group in self.groups().filter(|group| !filtered || (is_self_test(group) && !narrowed)) {
            group.positions.for_each(|position| self.index.set(position, Flag::Selected));
        }
        Ok(())
    }

    fn select_matches(&self, filter: &str) -> bool {
        let select = |position: &usize| self.index.set(*position, Flag::Selected);
        self.index.position(filter).inspect(select).is_some()
            || self.groups().flat_map(|group| group.matches(filter)).inspect(select).count() > 0
    }

    fn no_match(&self, filter: &str) -> PlanError {
        let matches = |group: Group| group.matches(filter).next().is_some();
        if groups(self.suite, Extras { self_test: None, sweep: true }).any(matches) {
            PlanError::OnlySweepsMatch(shortened(filter))
        } else {
            PlanError::NoMatch(shortened(filter))
        }
    }

    /// Goes from the last check to the first, since a prerequisite is always earlier.
    fn bring_prerequisites(&self, total: usize) {
        let mut end = total;
        for (_, check, rows) in declared(self.suite, self.extras).rev() {
            if !check.needs.is_empty() && self.selected(end - rows..end).next().is_some() {
                for position in check.needs.iter().filter_map(|id| self.index.position(id)) {
                    self.index.set(position, Flag::Selected);
                    self.index.set(position, Flag::Needed);
                }
            }
            end -= rows;
        }
    }

    fn count(&self) -> (u64, u64) {
        let (mut sections, mut checks, mut latest) = (0, 0, None);
        for group in self.groups().filter(|group| self.is_wanted(group)) {
            sections += u64::from(latest.replace(group.section.id) != Some(group.section.id));
            checks += self.selected(group.positions).count() as u64;
        }
        (sections, checks)
    }
}

fn shortened(text: &str) -> Id {
    let mut id = Id::new();
    text.chars().take_while(|&character| id.push(character).is_ok()).for_each(drop);
    id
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

/// Each check or family in order, with its number of rows. The self-test closes the suite's boot
/// section, or has one of its own.
fn declared(
    suite: &'static Suite,
    extras: Extras,
) -> impl DoubleEndedIterator<Item = (&'static Section, Check, usize)> {
    let boot = &self_test::SECTION;
    let (through_boot, later) =
        suite.sections.split_at(suite.sections.partition_point(|section| section.id <= boot.id));
    let home = through_boot.last().copied().filter(|section| section.id == boot.id).unwrap_or(boot);
    let self_tests = extras.self_test.into_iter().flat_map(move |further| {
        boot.checks.iter().copied().zip([1, further]).map(move |(check, rows)| (home, check, rows))
    });
    let rows = move |check: &Check| match check.body {
        Body::One(_) => 1,
        Body::Family(_) if !extras.sweep && check.slug.starts_with("sweep/") => 0,
        Body::Family(table) => table.rows(),
    };
    let checks = move |&section: &&'static Section| {
        section.listed_checks().map(move |check| (section, check, rows(&check)))
    };
    through_boot.iter().flat_map(checks).chain(self_tests).chain(later.iter().flat_map(checks))
}

fn groups(suite: &'static Suite, extras: Extras) -> impl Iterator<Item = Group> {
    declared(suite, extras).scan(0usize, |next, (section, check, rows)| {
        let positions = *next..next.saturating_add(rows);
        *next = positions.end;
        Some(Group { section, check, positions })
    })
}
