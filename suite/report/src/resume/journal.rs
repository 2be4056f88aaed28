//! An unfinished report, read back by the program that wrote it.

use super::{Evidence, Progress};
use crate::CheckOutcome;
use crate::gate::Score;

/// Where a run stood when its last process ended.
#[derive(Clone, Debug)]
pub struct Journal<'a> {
    /// How many bytes of the report stay. The rest is a torn line, or records that are written again.
    pub kept_bytes: usize,
    /// The counts of sections and checks in `meta`.
    pub counts: (u64, u64),
    /// The id in `build`.
    pub build: &'a str,
    /// The section that has no `sectiontally` yet.
    pub open_section: Option<&'a str>,
    /// How many processes have written to the report.
    pub processes: u64,
    /// The state to ask [what runs next](Progress::process_died).
    pub progress: Progress,
    /// The tallies and the verdict so far.
    pub score: Score,
}

impl<'a> Journal<'a> {
    /// Reads a report, and calls `on_outcome` with each check's number, id and outcome.
    ///
    /// It gives `None` if there is nothing to continue: the report is finished, has no section yet,
    /// or is damaged before its last line.
    pub fn read(
        report: &'a [u8],
        mut on_outcome: impl FnMut(u64, &str, CheckOutcome),
    ) -> Option<Self> {
        let mut journal = Self {
            kept_bytes: 0,
            counts: (0, 0),
            build: "",
            open_section: None,
            processes: 1,
            progress: Progress::new(0, Evidence::Inexact),
            score: Score::default(),
        };
        // After a system crash, the end of a file can read as zeros.
        let written = report.split(|&byte| byte == 0).next()?;
        let (mut length, mut was_retried) = (0, false);
        for line in written.split_inclusive(|&byte| byte == b'\n') {
            let Some(text) = line.strip_suffix(b"\n") else { break };
            length += line.len();
            let mut fields = str::from_utf8(text).ok()?.strip_prefix("OBS|")?.split('|');
            let mut field = || fields.next().unwrap_or_default();
            let (kind, id) = (field(), field());
            match kind {
                "meta" => journal.counts = (field().parse().ok()?, field().parse().ok()?),
                "build" => journal.build = id,
                "retry" => was_retried = true,
                "end" => return None,
                "res" | "lost" => {
                    let outcome = match kind {
                        "res" => CheckOutcome::of_status(field()),
                        _ => CheckOutcome::Lost,
                    };
                    on_outcome(journal.progress.next(), id, outcome);
                    journal.progress.settle(id).ok()?;
                    journal.score.result(id, outcome);
                    if core::mem::take(&mut was_retried) {
                        journal.score.retry(id);
                    }
                    journal.kept_bytes = length;
                }
                _ if journal.advance(kind, id)? => journal.kept_bytes = length,
                _ => {}
            }
        }
        (journal.kept_bytes > 0).then_some(journal)
    }

    /// Takes in a record, and says whether it stays even if nothing follows it.
    fn advance(&mut self, kind: &str, id: &'a str) -> Option<bool> {
        match kind {
            "section" => self.open_section = Some(id),
            "sectiontally" => {
                self.open_section = None;
                self.score.close_section();
            }
            "try" => {
                self.progress.attempt(id).ok()?;
                self.score.attempt();
            }
            "incident" => self.score.incident(Some(id).filter(|id| !id.is_empty())),
            "process" => {
                self.processes += 1;
                self.progress.process_died();
                self.progress.process_started();
                // A repeat has no second `try`: it starts as soon as this record is out.
                if self.progress.is_open() {
                    let before = self.progress.clone();
                    self.progress.attempt(before.latest()).ok()?;
                }
            }
            _ => return Some(false),
        }
        Some(true)
    }
}
