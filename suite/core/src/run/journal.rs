//! Continuing a run from its own unfinished report, where there is no supervisor.

use faultpad_report::resume::{Journal, NextStep};
use faultpad_report::{CheckOutcome, IncidentKind, Loss, WriteError};

use super::{Run, install_guard};
use crate::plan::{Flag, Plan};
use crate::platform::services;

impl Plan {
    /// Reads a report that this plan can continue: one that is unfinished, and has the same build
    /// id and the same checks so far.
    ///
    /// Cut the report to [`Journal::kept_bytes`]. Then give the journal to [`run`](Self::run),
    /// with a sink that appends to the report.
    pub fn journal<'a>(&self, report: &'a [u8]) -> Option<Journal<'a>> {
        let is_at = |number, id: &str| {
            number < self.check_count() && self.index.position(id) == Some(self.position_of(number))
        };
        let mut has_same_checks = true;
        let journal = Journal::read(report, |number, id, outcome| {
            has_same_checks &= is_at(number, id);
            if has_same_checks && outcome != CheckOutcome::Pass {
                self.index.set(self.position_of(number), Flag::Unmet);
            }
        });
        let journal = journal.filter(|Journal { progress, counts, build, .. }| {
            has_same_checks
                && (*counts, *build) == (self.counts, self.suite.build)
                && (!progress.is_open() || is_at(progress.next(), progress.latest()))
        });
        if journal.is_none() {
            (0..self.check_count())
                .for_each(|number| self.index.clear(self.position_of(number), Flag::Unmet));
        }
        journal
    }
}

impl<'a> Run<'a> {
    /// Records how the last process ended, and gives the number of the check to start with.
    pub(super) fn take_over(
        &mut self,
        journal: Journal<'a>,
        no_guard: bool,
    ) -> Result<u64, WriteError> {
        let Journal { mut progress, score, open_section, processes, .. } = journal;
        (self.score, self.section) = (score, open_section);
        match progress.process_died() {
            NextStep::Repeat => self.is_repeating = true,
            NextStep::Lose => {
                let id = progress.latest();
                self.writer.lost(
                    id,
                    Loss::Unknown,
                    None,
                    "the program ended twice in this check",
                )?;
                self.score.result(id, CheckOutcome::Lost);
                self.plan.index.set(self.plan.position_of(progress.next()), Flag::Unmet);
                progress.settle_lost();
            }
            NextStep::Continue => {
                let detail = "the program ended between two checks";
                self.writer.incident(None, IncidentKind::Death, Loss::Unknown, None, detail)?;
                self.score.incident(None);
            }
        }
        self.writer.process(processes + 1)?;
        self.writer.flush()?;
        install_guard(no_guard);
        services().installation(&mut |is_on, _| self.is_guarded = is_on);
        Ok(progress.next())
    }

    /// Records that the check in which the last process ended has now returned.
    pub(super) fn note_survival(&mut self, id: &str) -> Result<(), WriteError> {
        self.score.retry(id);
        let detail = format_args!("{}: the program ended in this check", Loss::Unknown);
        self.writer.retry(id, CheckOutcome::Lost.as_str(), None, detail)
    }
}
