//! Running a check's prerequisites again, in a process that has not run them.
//!
//! A check may depend on the state that its prerequisites leave, and so would be judged on the
//! wrong state without them. They get no records unless they go differently.

use faultpad_report::Status;
use faultpad_report::resume::{Message, Padding};

use super::checks::{call, finding_of};
use super::{Flow, Run, RunError};
use crate::Check;
use crate::plan::Flag;
use crate::running::Executor;
use crate::text::{Detail, detail};

#[allow(clippy::large_enum_variant)] // there is no allocator to box the reason
pub enum Readiness {
    Ready,
    Skip(Detail),
    /// A prerequisite went wrong after a fault, which may be the cause.
    NeedsFreshProcess,
}

impl Run<'_> {
    /// Runs what a check needs and this process has not run, deepest first.
    pub(super) fn prepare(
        &mut self,
        executor: &mut Executor,
        check: &Check,
    ) -> Result<Readiness, RunError> {
        if let Some(reason) = self.obstacle(check) {
            return Ok(Readiness::Skip(reason));
        }
        // Not recursion, since a chain of prerequisites can be as long as the suite.
        let index = &self.plan.index;
        let (stack, mut depth) = (index.stack(), 0usize);
        loop {
            let waiting = depth.checked_sub(1).map(|top| stack[top].get() as usize);
            let needy = waiting.map_or(check, |position| &index.group_at(position).check);
            match (self.first_missing(needy), waiting) {
                (Some((_, position)), _) if !index.has(position, Flag::Unmet) => {
                    if self.obstacle(&index.group_at(position).check).is_some() {
                        index.set(position, Flag::Unmet);
                    } else {
                        stack[depth].set(position as u32);
                        depth += 1;
                    }
                }
                (Some((id, _)), None) => {
                    return Ok(Readiness::Skip(detail(format_args!(
                        "needs {id}, which did not pass"
                    ))));
                }
                (None, None) => return Ok(Readiness::Ready),
                (Some(_), Some(position)) => {
                    index.set(position, Flag::Unmet);
                    depth -= 1;
                }
                (None, Some(position)) => {
                    if self.run_again(executor, position)?.is_break() {
                        return Ok(Readiness::NeedsFreshProcess);
                    }
                    depth -= 1;
                }
            }
        }
    }

    /// Whether [`prepare`](Self::prepare) may call anything for this check.
    pub(super) fn must_run_prerequisites(&self, check: &Check) -> bool {
        let may_run = |(_, position)| !self.plan.index.has(position, Flag::Unmet);
        self.first_missing(check).is_some_and(may_run) && self.obstacle(check).is_none()
    }

    /// The id and the position of a check's first prerequisite that has not passed in this process.
    fn first_missing(&self, check: &Check) -> Option<(&'static str, usize)> {
        let index = &self.plan.index;
        let mut needs = check.needs.iter().filter_map(|&id| Some((id, index.position(id)?)));
        needs.find(|&(_, position)| !index.has(position, Flag::PassedHere))
    }

    pub(super) fn note_prerequisite(&self, position: usize, status: Status) {
        self.plan
            .index
            .set(position, if status == Status::Pass { Flag::PassedHere } else { Flag::Unmet });
    }

    fn run_again(&mut self, executor: &mut Executor, position: usize) -> Result<Flow, RunError> {
        let group = self.plan.index.group_at(position);
        let mut ids = group.ids();
        let id = ids.at(position);
        self.tell(Message::Prerequisite { number: self.plan.number_at(position), id })?;
        self.pad(Padding::Calls)?;
        let finished = call(executor, group, position)?;
        super::evidence::drop_evidence(finished);
        self.report_incidents()?;
        let (finding, status) = (finding_of(finished), finished.status);
        let may_be_victim = self.is_supervised && !self.is_trusted && self.attempts > 0;
        // A fault is always recorded, even one that an earlier fault may have caused.
        if status == Status::Crash || (status != Status::Pass && !may_be_victim) {
            if self.is_supervised {
                self.tell(Message::PrerequisiteFailed(finding))?;
            } else {
                self.score.retry(id);
                self.writer.later_retry(id, status.as_str(), finding.value, finding.detail)?;
            }
        }
        if !finished.is_process_trusted() {
            self.distrust()?;
        }
        self.note_prerequisite(position, status);
        Ok(if status != Status::Pass && may_be_victim {
            Flow::Break(())
        } else {
            Flow::Continue(())
        })
    }
}
