//! Saying which results are a missing function's.

use faultpad_report::resume::{Message, Padding, Response};
use faultpad_report::{Absence, Status};

use super::{Flow, Run, RunError};
use crate::plan::Group;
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
            let status = examine(executor, group, subject, position)?.status;
            self.tell(Message::Examined { number, response: stub::response(subject, status) })?;
            self.writer.flush()?;
            self.pad(Padding::Calls)?;
        }
        Ok(Flow::Break(()))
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
