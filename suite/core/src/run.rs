//! Running a plan: a `try`, a guarded call and a `res` for each check.

use core::fmt;

use faultpad::hal::PlatformError;
use faultpad::{Fault, Signals};
use faultpad_report::id::{self, Kind};
use faultpad_report::{IncidentKind, Loss, Outcome, Sink, Status, Tally, WriteError, Writer};

use crate::index::Flag;
use crate::plan::Group;
use crate::platform::{port, services};
use crate::running::{Executor, Finished, console_number, located, take_late_fault};
use crate::text::{Detail, detail};
use crate::{Check, Plan, Section, Subject};

/// Where a run starts.
#[derive(Clone, Copy, Debug, Default)]
pub enum Start<'a> {
    /// At the first selected check.
    #[default]
    First,
    /// At the check with this id.
    From(&'a str),
    /// Behind the check with this id.
    After(&'a str),
}

/// How one process runs a plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch<'a> {
    /// Switches the guard off, so that a fault ends the process.
    pub no_guard: bool,
    /// Where to start.
    pub start: Start<'a>,
    /// Writes two more kinds of record, which a supervisor takes out of the report:
    ///
    /// - `needed|<id>`, before the `res` of a check that passed and that a later one needs. A run
    ///   that resumes must be [told](Plan::assume_passed) of these.
    /// - `suspect|<id>|<status>|<value>|<detail>`, in place of a bad `res` in a process that has
    ///   had a fault and an earlier check. The run stops there, so that the check can be repeated
    ///   in a fresh process.
    pub supervised: bool,
}

/// What a run came to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The results.
    pub tally: Tally,
    /// How many checks got a `try`.
    pub attempted: u64,
    /// How many failed or crashed, leaving out the self-test's crashes and the sweeps.
    pub bad: u64,
}

impl Summary {
    /// 0 if nothing was bad, 1 if something was, and 2 if no check was attempted.
    pub fn exit_status(&self) -> u8 {
        if self.attempted == 0 { 2 } else { (self.bad > 0).into() }
    }
}

/// Why a run did not reach its end.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The report could not be written.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The platform gave no memory for the checks' stack.
    #[error("there is no stack to run checks on: {0}")]
    Stack(PlatformError),
    /// [`Launch::start`] names no check.
    #[error("the check to resume at is not in this suite")]
    UnknownStart,
}

impl Plan {
    /// Runs the selected checks on the calling thread, and writes the report.
    pub fn run<'a>(
        &'a self,
        launch: Launch<'_>,
        sink: &'a mut dyn Sink,
    ) -> Result<Summary, RunError> {
        let position = |id| self.index.position(id).ok_or(RunError::UnknownStart);
        let first = match launch.start {
            Start::First => 0,
            Start::From(id) => position(id)?,
            Start::After(id) => position(id)? + 1,
        };
        let mut writer = Writer::new(sink);
        // A stray can come as soon as the guard is in.
        let noticed = Outside::now();
        let guarded = self.write_header(&mut writer, launch)?;
        self.resolve();
        let mut executor = Executor::new().map_err(RunError::Stack)?;
        let mut run = Run {
            plan: self,
            writer,
            guarded,
            supervised: launch.supervised,
            tainted: false,
            noticed,
            section: None,
            summary: Summary::default(),
        };
        run.all(&mut executor, first).map(|()| run.summary)
    }

    /// Does once what each forked child's [`run`](Self::run) would do, and then finds done.
    pub fn prepare_for_children(&self) {
        self.resolve();
        services().install(Signals::all());
        // A child that finds no stack tries for itself, and reports the error.
        let _ = Executor::new();
    }

    /// Installs the guard once the first records are out, and says whether it is on.
    fn write_header(
        &self,
        writer: &mut Writer<&mut dyn Sink>,
        launch: Launch<'_>,
    ) -> Result<bool, WriteError> {
        let labels = port().labels;
        writer.meta(self.counts.0, self.counts.1)?;
        writer.build(self.suite.build, labels.target)?;
        writer.context(labels.context, labels.basis)?;
        writer.flush()?;
        services().install(if launch.no_guard { Signals::empty() } else { Signals::all() });
        let mut written = Ok(false);
        services().installation(&mut |is_on, detail| {
            written = writer.guard(is_on, detail).and_then(|()| writer.flush()).map(|()| is_on);
        });
        written
    }
}

/// Counts of what no check is charged with.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Outside {
    strays: usize,
    unguarded_calls: usize,
}

impl Outside {
    fn now() -> Self {
        Self { strays: faultpad::strays().count, unguarded_calls: services().unguarded_calls() }
    }
}

struct Run<'a> {
    plan: &'a Plan,
    writer: Writer<&'a mut dyn Sink>,
    guarded: bool,
    supervised: bool,
    /// Something has faulted in this process, and may have left a lock held or a heap damaged.
    tainted: bool,
    noticed: Outside,
    section: Option<(&'static Section, Tally)>,
    summary: Summary,
}

impl Run<'_> {
    fn all(&mut self, executor: &mut Executor, first: usize) -> Result<(), RunError> {
        for group in self.plan.groups() {
            if !self.group(executor, &group, first)? {
                return Ok(self.writer.flush()?);
            }
        }
        self.report_outside()?;
        self.enter_section(None)?;
        self.writer.tally(&self.summary.tally)?;
        Ok(self.writer.end(port().labels.channel)?)
    }

    fn enter_section(&mut self, next: Option<&'static Section>) -> Result<(), WriteError> {
        if self.section.zip(next).is_some_and(|((open, _), next)| core::ptr::eq(open, next)) {
            return Ok(());
        }
        if let Some((section, tally)) = self.section {
            self.writer.section_tally(section.id, &tally)?;
            self.summary.tally += tally;
        }
        self.section = next.map(|section| (section, Tally::default()));
        next.map_or(Ok(()), |next| self.writer.section(next.id, next.title, next.purpose))
    }

    /// Runs or skips a group's selected checks from `first` on, and says whether the run goes on.
    fn group(
        &mut self,
        executor: &mut Executor,
        group: &Group,
        first: usize,
    ) -> Result<bool, RunError> {
        let positions = group.positions.start.max(first)..group.positions.end;
        let mut positions = self.plan.selected(positions).peekable();
        if positions.peek().is_none() {
            return Ok(true);
        }
        self.enter_section(Some(group.section))?;
        let mut ids = group.ids();
        crate::spelling::select(group.check.spelling);
        match self.subject(&group.check) {
            Ok(subject) => {
                let (library, function) = (subject.library(), subject.name());
                for position in positions {
                    let id = ids.at(position);
                    self.writer.attempt(id, library, function)?;
                    let (check, row) = (group.check, position - group.positions.start);
                    let deadline = check.deadline.or(group.section.deadline);
                    let finished = executor
                        .run(group.section.case(check.body, row), deadline, position)
                        .map_err(RunError::Stack)?;
                    if !self.check(group, position, id, function, finished)? {
                        return Ok(false);
                    }
                }
            }
            Err(reason) => positions.try_for_each(|position| {
                self.result(ids.at(position), &group.check, Status::Skip, None, &reason)
            })?,
        }
        Ok(true)
    }

    /// Reports a check that has run, and says whether the run goes on.
    fn check(
        &mut self,
        group: &Group,
        position: usize,
        id: &str,
        function: &str,
        finished: &Finished,
    ) -> Result<bool, WriteError> {
        let check = &group.check;
        self.summary.attempted += 1;
        self.report_outside()?;
        for measure in &finished.measures {
            self.writer.measure(id, function, measure.quantity, measure.value, measure.unit)?;
        }

        let (status, value, detail) = (finished.status, finished.value, &finished.detail);
        if status == Status::Pass {
            self.plan.index.set(position, Flag::Passed);
            if self.supervised && self.plan.index.has(position, Flag::Needed) {
                self.writer.extra("needed", &[&id])?;
            }
        } else if status != Status::Skip && !is_expected_crash(id, status) {
            // A stray can taint every process from its start, and none is fresher than this one.
            if self.supervised && self.tainted && self.summary.attempted > 1 {
                let value =
                    fmt::from_fn(|out| value.map_or(Ok(()), |value| write!(out, "{value:#x}")));
                return self
                    .writer
                    .extra("suspect", &[&id, &status, &value, detail])
                    .map(|()| false);
            }
            self.summary.bad += u64::from(Outcome::from(status).is_bad(id, false));
        }
        self.tainted |= !finished.is_process_trusted();
        self.result(id, check, status, value, detail.as_str()).map(|()| true)
    }

    /// The function that the check will call, or the reason to skip it.
    fn subject(&self, check: &Check) -> Result<&'static Subject, Detail> {
        let index = &self.plan.index;
        let unmet = |id: &&&str| !index.position(id).is_some_and(|at| index.has(at, Flag::Passed));
        Err(match (check.subject(), check.needs.iter().find(unmet)) {
            (Err(missing), _) => detail(format_args!("{} is not callable", missing.name())),
            (_, Some(needed)) => detail(format_args!("needs {needed}, which did not pass")),
            _ if !(check.expected_on.is_current)() => {
                detail(format_args!("expected only on {}", check.expected_on.name))
            }
            _ if check.needs_guard && !self.guarded => {
                detail("needs the fault guard, which is off")
            }
            (Ok(subject), None) => return Ok(subject),
        })
    }

    fn result(
        &mut self,
        id: &str,
        check: &Check,
        status: Status,
        value: Option<u64>,
        detail: &str,
    ) -> Result<(), WriteError> {
        if let Some((_, tally)) = &mut self.section {
            tally.record(status);
        }
        self.writer.result(id, status, value, detail, check.provenance)
    }

    fn report_outside(&mut self) -> Result<(), WriteError> {
        while let Some(late) = take_late_fault() {
            let group = self.plan.groups().find(|group| group.positions.contains(&late.position));
            let mut ids = group.map(|group| group.ids());
            let id = ids.as_mut().map(|ids| ids.at(late.position));
            self.incident(id, IncidentKind::LateFault, late.fault)?;
        }
        let now = Outside::now();
        let before = core::mem::replace(&mut self.noticed, now);
        for fault in (before.strays..now.strays).filter_map(|_| faultpad::strays().latest) {
            self.incident(None, IncidentKind::StrayFault, fault)?;
        }
        if now.unguarded_calls != before.unguarded_calls {
            let count = now.unguarded_calls as u64;
            self.writer.measure(
                id::GUARD,
                "(too many threads)",
                "unguarded-calls",
                count,
                "count",
            )?;
        }
        Ok(())
    }

    fn incident(
        &mut self,
        id: Option<&str>,
        kind: IncidentKind,
        fault: Fault,
    ) -> Result<(), WriteError> {
        self.tainted = true;
        self.summary.bad += 1;
        let signal = Some(console_number(fault.signal()));
        self.writer.incident(id, kind, Loss::Signal, signal, located(fault))
    }
}

/// Whether this is a crash that the check is there for.
fn is_expected_crash(id: &str, status: Status) -> bool {
    status == Status::Crash && !matches!(Kind::of(id), Kind::Ordinary)
}
