//! Declaring checks, families, sections and suites.

#![allow(unsafe_code)]

use core::time::Duration;
use core::{fmt, mem, ptr};

use faultpad_report::Provenance;

use crate::{Function, Outcome, PATIENCE, Probe, Spelling, Subject};

const WORKER_DEADLINE: Duration = PATIENCE.saturating_add(Duration::from_secs(1));

/// Sections in the order that they run, which is the ascending order of their ids.
///
/// A suite is usually a `static`. To put one together at run time, leak its parts.
pub struct Suite {
    pub(crate) build: &'static str,
    pub(crate) sections: &'static [&'static Section],
}

impl Suite {
    /// `build` goes in the `build` record, and tells this suite's reports from another's.
    pub const fn new(build: &'static str, sections: &'static [&'static Section]) -> Self {
        Self { build, sections }
    }
}

/// Some of the platforms that a suite runs on.
pub struct Platforms {
    /// What follows "expected only on" in the reason for a skip.
    pub name: &'static str,
    /// Whether this process runs on one of them. Every call gives the same answer.
    pub is_current: fn() -> bool,
}

impl Platforms {
    /// Every platform.
    pub const ALL: Self = Self { name: "any platform", is_current: || true };
}

/// Checks on one subject, in the order that they run.
pub struct Section {
    pub(crate) id: &'static str,
    pub(crate) title: &'static str,
    pub(crate) purpose: &'static str,
    pub(crate) checks: &'static [Check],
    /// The deadline of each check that has none of its own.
    pub(crate) deadline: Option<Duration>,
    listed_on: &'static Platforms,
    setup: fn(&Probe) -> Outcome,
}

impl Section {
    /// A section with an id such as `035-libc`.
    pub const fn new(
        id: &'static str,
        title: &'static str,
        purpose: &'static str,
        checks: &'static [Check],
    ) -> Self {
        let listed_on = &Platforms::ALL;
        Self { id, title, purpose, checks, deadline: None, listed_on, setup: |_| Ok(()) }
    }

    /// Runs `setup` before the body of each of its checks, on the same thread and with the same
    /// [`Probe`]. If it skips, fails or crashes, that is the check's result and the body does not
    /// run. What it [defers](Probe::defer) runs after the body's own clean-ups.
    ///
    /// # Safety
    ///
    /// `setup` keeps the contract of [`Check::new`].
    pub const unsafe fn with_setup(self, setup: fn(&Probe) -> Outcome) -> Self {
        Self { setup, ..self }
    }

    /// One row of a body, as a check of this section.
    pub(crate) fn case(&self, body: Body, row: usize) -> Case {
        Case { setup: self.setup, body, row }
    }

    /// Has each of its checks [listed on](Check::listed_on) these platforms alone.
    pub const fn listed_on(self, platforms: &'static Platforms) -> Self {
        Self { listed_on: platforms, ..self }
    }

    /// The checks that this platform lists, each followed by its further spellings.
    pub(crate) fn listed_checks(&self) -> impl DoubleEndedIterator<Item = Check> + use<> {
        let checks = if (self.listed_on.is_current)() { self.checks } else { &[] };
        checks.iter().filter(|check| (check.listed_on.is_current)()).flat_map(Check::spellings)
    }

    /// Runs each of its checks [on a worker](Check::on_worker).
    pub const fn on_workers(self) -> Self {
        Self { deadline: Some(WORKER_DEADLINE), ..self }
    }
}

/// One check, or a family of them.
#[derive(Clone, Copy)]
pub struct Check {
    pub(crate) slug: &'static str,
    pub(crate) provenance: Provenance,
    pub(crate) body: Body,
    subject: &'static Subject,
    alternatives: &'static [&'static Subject],
    pub(crate) needs: &'static [&'static str],
    pub(crate) needs_guard: bool,
    pub(crate) expected_on: &'static Platforms,
    listed_on: &'static Platforms,
    /// `None` is the first spelling.
    pub(crate) spelling: Option<&'static Spelling>,
    omitted_spellings: &'static [&'static Spelling],
    /// How long the body may take on a worker. `None` runs it on the suite's thread.
    pub(crate) deadline: Option<Duration>,
}

#[derive(Clone, Copy)]
pub enum Body {
    One(Call),
    Family(&'static dyn Table),
}

impl Body {
    pub(crate) const fn with_data<T: Sync>(
        data: &'static T,
        body: fn(&Probe, &'static T) -> Outcome,
    ) -> Self {
        type Erased = unsafe fn(&Probe, *const ()) -> Outcome;
        // SAFETY: a reference to a sized type is passed as a pointer is, and the pointer is `data`.
        let body = unsafe { mem::transmute::<fn(&Probe, &'static T) -> Outcome, Erased>(body) };
        Self::One(Call { function: body, data: ptr::from_ref(data).cast() })
    }
}

/// A function, and the data that it is called with.
#[derive(Clone, Copy)]
pub struct Call {
    function: unsafe fn(&Probe, *const ()) -> Outcome,
    data: *const (),
}

// SAFETY: the data is a function, or a `&'static T` whose `T` is `Sync`.
unsafe impl Sync for Call {}
// SAFETY: as for `Sync`.
unsafe impl Send for Call {}

impl Check {
    /// The check `<section>/<slug>`, which tests `function`, and is skipped where that is missing.
    ///
    /// # Safety
    ///
    /// The body and its clean-ups run under the guard, so they keep the contract of
    /// [`catch`](faultpad::Guard::catch), with every call of a [`Function`] a place that can fault.
    /// In an eboot a panic abandons its frames in the same way.
    pub const unsafe fn new<F>(
        slug: &'static str,
        function: &'static Function<F>,
        provenance: Provenance,
        body: fn(&Probe) -> Outcome,
    ) -> Self {
        // SAFETY: the data is `body`.
        let call = |probe: &Probe, body| unsafe {
            mem::transmute::<*const (), fn(&Probe) -> Outcome>(body)(probe)
        };
        let call = Call { function: call, data: body as *const () };
        Self::of(slug, function.subject(), provenance, Body::One(call))
    }

    /// Like [`new`](Self::new), for a body that is given `data`. One function can so serve many
    /// checks, also in a suite that is put together at run time.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub const unsafe fn with_data<F, T: Sync>(
        slug: &'static str,
        function: &'static Function<F>,
        provenance: Provenance,
        data: &'static T,
        body: fn(&Probe, &'static T) -> Outcome,
    ) -> Self {
        Self::of(slug, function.subject(), provenance, Body::with_data(data, body))
    }

    /// One check for each row of a table, with the ids `<section>/<slug>/<row's name>`. A slug
    /// `sweep/<function>` makes it a [sweep](crate::sweep!), which runs only with `--sweep`.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), for every row.
    pub const unsafe fn family<F>(
        slug: &'static str,
        function: &'static Function<F>,
        provenance: Provenance,
        table: &'static dyn Table,
    ) -> Self {
        Self::of(slug, function.subject(), provenance, Body::Family(table))
    }

    const fn of(
        slug: &'static str,
        subject: &'static Subject,
        provenance: Provenance,
        body: Body,
    ) -> Self {
        Self {
            slug,
            provenance,
            body,
            subject,
            alternatives: &[],
            needs: &[],
            needs_guard: false,
            expected_on: &Platforms::ALL,
            listed_on: &Platforms::ALL,
            spelling: None,
            omitted_spellings: &[],
            deadline: None,
        }
    }

    /// Skips it unless these earlier checks, given by their whole ids, have passed.
    pub const fn needs(self, ids: &'static [&'static str]) -> Self {
        Self { needs: ids, ..self }
    }

    /// Skips it where the guard is off, because it provokes a fault on purpose.
    pub const fn needs_guard(self) -> Self {
        Self { needs_guard: true, ..self }
    }

    /// Skips it on other platforms, because nothing says that they should behave in this way.
    pub const fn expected_on(self, platforms: &'static Platforms) -> Self {
        Self { expected_on: platforms, ..self }
    }

    /// Leaves it out of the suite on other platforms, where it could only ever be skipped.
    pub const fn listed_on(self, platforms: &'static Platforms) -> Self {
        Self { listed_on: platforms, ..self }
    }

    /// Makes no check for these spellings of its function.
    pub const fn not_spelled(self, spellings: &'static [&'static Spelling]) -> Self {
        Self { omitted_spellings: spellings, ..self }
    }

    /// Itself, and a copy for each further spelling that its function has on this platform.
    fn spellings(&self) -> impl DoubleEndedIterator<Item = Self> {
        let is_wanted = |spelling: &Spelling| {
            (spelling.platforms.is_current)()
                && !self.omitted_spellings.iter().any(|&omitted| ptr::eq(omitted, spelling))
        };
        let aliases = self.subject.aliases.iter().filter(move |alias| is_wanted(alias.spelling));
        [*self].into_iter().chain(aliases.map(|alias| Self {
            subject: alias.subject,
            alternatives: &[],
            spelling: Some(alias.spelling),
            provenance: (alias.spelling.provenance)(self.provenance),
            ..*self
        }))
    }

    /// Functions that it tests instead where its own is missing. The first callable one is named.
    pub const fn or(self, alternatives: &'static [&'static Subject]) -> Self {
        Self { alternatives, ..self }
    }

    /// Runs the whole body on a worker, because it may block. The stack of a body that is still
    /// blocked stays valid. It fails a second after [`PATIENCE`], so that a wait of its own can run
    /// out first and say more.
    pub const fn on_worker(self) -> Self {
        self.on_worker_for(WORKER_DEADLINE)
    }

    /// Like [`on_worker`](Self::on_worker), with a deadline of its own.
    pub const fn on_worker_for(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// The function to name, or as `Err` the one whose absence skips the check.
    pub(crate) fn subject(&self) -> Result<&'static Subject, &'static Subject> {
        let mut candidates = [self.subject].into_iter().chain(self.alternatives.iter().copied());
        candidates.find(|subject| subject.is_available()).ok_or(self.subject)
    }
}

/// All that runs for one check: its section's setup, then one row of its body.
#[derive(Clone, Copy)]
pub struct Case {
    setup: fn(&Probe) -> Outcome,
    body: Body,
    row: usize,
}

impl Case {
    pub fn run(self, probe: &Probe) -> Outcome {
        self.setup_and_body(probe).inspect_err(|_| probe.fail_if_stopped_without_verdict())
    }

    fn setup_and_body(self, probe: &Probe) -> Outcome {
        (self.setup)(probe)?;
        match self.body {
            // SAFETY: the two were put together by `Check::new` or `Check::with_data`.
            Body::One(Call { function, data }) => unsafe { function(probe, data) },
            Body::Family(table) => table.run(self.row, probe),
        }
    }
}

/// The rows of a family. [`Rows`] serves a table that is written out; implement this for one that
/// is computed. Every call gives the same answer.
pub trait Table: Sync {
    /// How many checks there are.
    fn rows(&self) -> usize;

    /// The last part of a row's id. Make it from the row's content, not its position, so that ids
    /// stay the same as the table grows.
    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result;

    /// The check's body.
    fn run(&self, row: usize, probe: &Probe) -> Outcome;
}

/// Named rows, and the body that checks one.
pub struct Rows<T: 'static> {
    rows: &'static [(&'static str, T)],
    body: fn(&Probe, &T) -> Outcome,
}

impl<T> Rows<T> {
    /// A table for [`Check::family`].
    pub const fn new(rows: &'static [(&'static str, T)], body: fn(&Probe, &T) -> Outcome) -> Self {
        Self { rows, body }
    }
}

impl<T: Sync> Table for Rows<T> {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.rows[row].0)
    }

    fn run(&self, row: usize, probe: &Probe) -> Outcome {
        (self.body)(probe, &self.rows[row].1)
    }
}
