//! What goes with a bad result: the snapshot for its backtrace, and what the check printed.

use faultpad_report::{Status, WriteError};

use super::Run;
use crate::running::Finished;
use crate::{hooks, snapshot};

impl Run<'_> {
    /// Writes the evidence of a check that went badly, and drops that of any other.
    #[inline]
    pub(super) fn write_evidence(
        &mut self,
        id: &str,
        position: usize,
        finished: &Finished,
    ) -> Result<(), WriteError> {
        let mut written = Ok(());
        if matches!(finished.status, Status::Pass | Status::Skip) {
            drop_evidence(finished);
            return written;
        }
        if finished.status == Status::Crash {
            snapshot::send(&mut self.writer, id, finished.fault)?;
        }
        snapshot::discard();
        if finished.status == Status::Fail
            && finished.has_left_a_worker
            && let Some(sample) = hooks::SAMPLE_WORKER.get()
        {
            sample(position);
            snapshot::send(&mut self.writer, id, None)?;
        }
        if let Some(take) = hooks::TAKE_OUTPUT.get() {
            take(finished, Some(&mut |line| written = written.and(self.writer.output(id, line))));
        }
        written
    }
}

/// Keeps what a check left from being shown with the next one.
#[inline]
pub(super) fn drop_evidence(finished: &Finished) {
    snapshot::discard();
    hooks::TAKE_OUTPUT.get().inspect(|take| take(finished, None));
}
