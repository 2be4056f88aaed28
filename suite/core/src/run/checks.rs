//! Running or skipping one check after another.

use core::iter;
use core::time::Duration;

use faultpad_report::id::CheckKind;
use faultpad_report::resume::{Confirmation, Finding, Message, Padding};
use faultpad_report::{Absence, Status, WriteError};

use super::prerequisites::Readiness;
use super::{Flow, Run, RunError, stubs};
use crate::plan::{Flag, Group};
use crate::running::{Executor, Finished};
use crate::text::{Detail, detail};
use crate::{ABI, Check, settings};

impl Run<'_> {
    /// Runs the checks with these numbers.
    pub(super) fn checks(
        &mut self,
        executor: &mut Executor,
        numbers: &mut dyn Iterator<Item = u64>,
    ) -> Result<Flow, RunError> {
        let plan = self.plan;
        let mut positions = numbers.map(|number| plan.position_of(number)).peekable();
        while let Some(&position) = positions.peek() {
            let group = plan.index.group_at(position);
            let rows = iter::from_fn(|| positions.next_if(|at| group.positions.contains(at)));
            if self.group(executor, group, rows)?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        Ok(Flow::Continue(()))
    }

    /// Runs some rows of one group. What they have in common is found out once.
    fn group(
        &mut self,
        executor: &mut Executor,
        group: &Group,
        positions: impl Iterator<Item = usize>,
    ) -> Result<Flow, RunError> {
        let section = group.section;
        if self.section != Some(section.id) {
            self.close_section()?;
            self.section = Some(section.id);
            self.writer.section(section.id, section.title, section.purpose)?;
        }
        let mut ids = group.ids();
        let mut positions = positions.peekable();
        let (Ok(subject) | Err(subject)) = group.check.subject();
        let (library, function) = (subject.library(), subject.name());
        // With no supervisor to hear of a prerequisite, its death must leave a `try` to go on from.
        // Otherwise every later start would die in the same place.
        if !self.is_supervised && !self.is_repeating && self.must_run_prerequisites(&group.check) {
            let first = *positions.peek().expect("a group is entered for one of its rows");
            self.attempt(ids.at(first), library, function)?;
            self.has_early_try = true;
        }
        let reason_to_skip = match self.prepare(executor, &group.check)? {
            Readiness::Ready => None,
            Readiness::Skip(reason) => Some(reason),
            Readiness::NeedsFreshProcess => return self.leave(),
        };
        for position in positions {
            let id = ids.at(position);
            if self.plan.index.has(position, Flag::Needed) {
                self.tell(Message::Needed)?;
            }
            if let Some(reason) = &reason_to_skip {
                if group.check.subject().is_err() {
                    self.writer.missing(id, library, function, Absence::Unresolved)?;
                }
                let skipped = Finding { status: Status::Skip, value: None, detail: reason };
                self.result(id, group, position, skipped)?;
                continue;
            }
            if !self.is_repeating && !self.has_early_try {
                self.attempt(id, library, function)?;
            }
            self.announce_deadline(group)?;
            self.attempts += 1;
            let explained;
            let mut finished = call(executor, group, position)?;
            if stubs::may_be_garbage(subject, finished.status) {
                let failed = finished.clone();
                explained = self.explain_float(executor, id, group, position, failed)?;
                finished = &explained;
            }
            if self.conclude(id, function, group, position, finished)?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        Ok(Flow::Continue(()))
    }

    #[inline]
    fn attempt(&mut self, id: &str, library: &str, function: &str) -> Result<(), WriteError> {
        self.score.attempt();
        self.writer.attempt(id, library, function)?;
        if self.padding == Padding::Calls { self.pad(Padding::Calls) } else { Ok(()) }
    }

    /// Keeps the supervisor from ending a check whose own deadline is near the timeout or past it.
    #[inline]
    fn announce_deadline(&mut self, group: &Group) -> Result<(), WriteError> {
        let is_long = |&deadline: &Duration| deadline > settings::DEFAULT_TIMEOUT / 2;
        let Some(deadline) = group.check.deadline.filter(is_long) else { return Ok(()) };
        self.tell(Message::Deadline { seconds: settings::scaled(deadline).as_secs() + 1 })?;
        self.pad(Padding::Ends)
    }

    /// Reports a check that has run.
    #[inline]
    fn conclude(
        &mut self,
        id: &str,
        function: &str,
        group: &Group,
        position: usize,
        finished: &Finished,
    ) -> Result<Flow, RunError> {
        self.report_incidents()?;
        for measure in &finished.measures {
            self.writer.measure(id, function, measure.quantity, measure.value, measure.unit)?;
        }
        finished.further_failures(|text| self.writer.failure(id, text))?;
        // An eboot's detail leaves these out, since they differ from run to run.
        if let Some(fault) =
            finished.fault.filter(|_| ABI.is_console && CheckKind::of(id) == CheckKind::Ordinary)
        {
            for (quantity, address) in
                [("fault-address", fault.address()), ("fault-pc", fault.pc())]
            {
                address.map_or(Ok(()), |it| {
                    self.writer.measure(id, function, quantity, it as u64, "address")
                })?;
            }
        }
        self.write_evidence(id, position, finished)?;
        let (finding, status) = (finding_of(finished), finished.status);
        let is_known =
            || Flag::known(status).is_some_and(|flag| self.plan.index.has(position, flag));
        let confirmation = Confirmation::of(id, status, self.attempts == 1, self.is_trusted);
        if self.is_supervised && confirmation == Confirmation::AtOnce && !is_known() {
            self.tell(Message::Suspect(finding))?;
            return Ok(Flow::Break(()));
        }
        self.result(id, group, position, finding)?;
        if !finished.is_process_trusted() {
            self.distrust()?;
        }
        // A worker that hangs may hold a lock, and the next check would wait for it in vain.
        let has_hung = finished.has_left_a_worker && status == Status::Fail;
        // A test that passes must not make a later one fail. An emulator starts too slowly for this.
        let has_faulted_on_purpose =
            finished.was_cut_short && status == Status::Pass && !ABI.is_console;
        if self.is_supervised
            && (has_hung || has_faulted_on_purpose || finished.needs_fresh_process)
        {
            return self.leave();
        }
        Ok(Flow::Continue(()))
    }

    #[inline]
    fn result(
        &mut self,
        id: &str,
        group: &Group,
        position: usize,
        finding: Finding<'_>,
    ) -> Result<(), WriteError> {
        let Finding { status, value, detail } = finding;
        if self.plan.index.has(position, Flag::Needed) {
            self.note_prerequisite(position, status);
        }
        self.has_early_try = false;
        if core::mem::take(&mut self.is_repeating) {
            self.note_survival(id)?;
        }
        self.score.result(id, status);
        self.writer.result(id, status, value, detail, group.check.provenance)
    }

    fn leave(&mut self) -> Result<Flow, RunError> {
        self.report_incidents()?;
        self.tell(Message::Leaving)?;
        Ok(Flow::Break(()))
    }

    /// The reason to skip a check whatever its prerequisites come to.
    pub(super) fn obstacle(&self, check: &Check) -> Option<Detail> {
        if let Err(missing) = check.subject() {
            Some(detail(format_args!("{} is not callable", missing.name())))
        } else if !(check.expected_on.is_current)() {
            Some(detail(format_args!("expected only on {}", check.expected_on.name)))
        } else if check.needs_guard && !self.is_guarded {
            Some(detail("needs the fault guard, which is off"))
        } else {
            None
        }
    }
}

/// Runs a check's body and its clean-ups.
#[inline]
pub(super) fn call<'e>(
    executor: &'e mut Executor,
    group: &Group,
    position: usize,
) -> Result<&'e Finished, RunError> {
    crate::spelling::select(group.check.spelling);
    let (row, deadline) =
        (position - group.positions.start, group.check.deadline.or(group.section.deadline));
    executor
        .run(group.section.case(group.check.body, row), deadline, position)
        .map_err(RunError::Stack)
}

pub(super) fn finding_of(finished: &Finished) -> Finding<'_> {
    Finding { status: finished.status, value: finished.value, detail: &finished.detail }
}
