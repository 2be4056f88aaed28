//! Saying which results are a missing function's.

use faultpad_report::id::CheckKind;
use faultpad_report::resume::{Message, Padding, Response};
use faultpad_report::{Absence, Status};

use super::checks::call;
use super::{Flow, Run, RunError};
use crate::plan::{Flag, Group};
use crate::running::{Executor, Finished};
use crate::text::detail;
use crate::{ABI, Subject, stub};

impl Run<'_> {
    /// Tells the supervisor how the function of each of these checks responds to its arguments.
    pub(super) fn find_stubs(
        &mut self,
        executor: &mut Executor,
        numbers: impl Iterator<Item = u64>,
    ) -> Result<Flow, RunError> {
        for number in numbers {
            let position = self.plan.position_of(number);
            let group = self.plan.index.group_at(position);
            let (Ok(subject) | Err(subject)) = group.check.subject();
            let response = if self.passes_an_unselected_check(executor, subject)? {
                Response::Reacts
            } else {
                stub::response(subject, examine(executor, group, subject, position)?.status)
            };
            self.tell(Message::Examined { number, response })?;
            self.writer.flush()?;
            self.pad(Padding::Calls)?;
        }
        Ok(Flow::Break(()))
    }

    /// A real function that hides its errors also returns 0 for any invalid argument. Only its
    /// passes tell it from a stub, and the user's filters may have left those checks out.
    fn passes_an_unselected_check(
        &mut self,
        executor: &mut Executor,
        subject: &Subject,
    ) -> Result<bool, RunError> {
        let index = &self.plan.index;
        let is_same =
            |it: &Subject| it.name() == subject.name() && it.library() == subject.library();
        for group in index.groups() {
            let position = group.positions.start;
            let is_other_check = !group.positions.is_empty()
                && !index.has(position, Flag::Selected)
                && group.check.subject().is_ok_and(is_same)
                && CheckKind::of(group.ids().at(position)) == CheckKind::Ordinary
                && self.obstacle(&group.check).is_none();
            if is_other_check {
                // This tells the supervisor that the process is not hung.
                self.tell(Message::Padding)?;
                self.writer.flush()?;
                if call(executor, group, position)?.status == Status::Pass {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// If the function of a failed check is a stub, says so in place of the garbage that it returned.
    #[cold]
    pub(super) fn explain_float(
        &mut self,
        executor: &mut Executor,
        id: &str,
        group: &Group,
        position: usize,
        mut failed: Finished,
    ) -> Result<Finished, RunError> {
        let (Ok(subject) | Err(subject)) = group.check.subject();
        let examined = examine(executor, group, subject, position)?;
        failed.was_cut_short |= !examined.is_process_trusted();
        if stub::response(subject, examined.status) == Response::Stub {
            self.writer.missing(id, subject.library(), subject.name(), Absence::Stub)?;
            failed.value = None;
            failed.detail = detail(format_args!("{}: wanted a result, saw a stub", subject.name()));
        }
        Ok(failed)
    }
}

/// Whether [`Run::explain_float`] applies. Only emulators bind what they lack to stubs.
#[inline]
pub(super) fn may_be_garbage(subject: &Subject, status: Status) -> bool {
    matches!(status, Status::Fail | Status::Partial)
        && ABI.is_console
        && stub::returns_float(subject)
}

fn examine<'e>(
    executor: &'e mut Executor,
    group: &Group,
    subject: &'static Subject,
    position: usize,
) -> Result<&'e Finished, RunError> {
    let case = group.section.case(stub::examination(subject), 0);
    let deadline = (!stub::returns_float(subject)).then_some(stub::DEADLINE);
    executor.run(case, deadline, position).map_err(RunError::Stack)
}
