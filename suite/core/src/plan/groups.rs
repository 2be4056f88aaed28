//! A suite's checks in order, and their ids.

use core::fmt::{self, Write};
use core::ops::Range;

use faultpad_report::id;

use super::Extras;
use crate::check::Body;
use crate::{Check, Section, Suite, self_test};

/// An id. The room past the limit lets a longer one be refused by name.
pub type Id = arrayvec::ArrayString<{ id::MAX_LENGTH + 8 }>;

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
        if parts.into_iter().any(|part| id.try_push_str(part).is_err()) {
            overfill(&mut id);
        }
        let suffix = self.check.spelling.map(|spelling| spelling.suffix);
        Ids { stem: id.len(), id, body: self.check.body, suffix, first: self.positions.start }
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
    while id.try_push('.').is_ok() {}
}

/// Each check or family in order, with its number of rows. The self-test closes the suite's boot
/// section, or has one of its own.
fn declared(
    suite: &'static Suite,
    extras: Extras,
) -> impl Iterator<Item = (&'static Section, Check, usize)> {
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

/// The groups that have any row.
pub fn groups(suite: &'static Suite, extras: Extras) -> impl Iterator<Item = Group> {
    declared(suite, extras).filter(|&(.., rows)| rows > 0).scan(
        0usize,
        |next, (section, check, rows)| {
            let positions = *next..next.saturating_add(rows);
            *next = positions.end;
            Some(Group { section, check, positions })
        },
    )
}
