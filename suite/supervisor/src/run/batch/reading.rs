//! Deciding which records of a batch's process stand.
//!
//! The records are not trusted: a check can write over its process's memory, and an emulator can
//! drop or cut a line of its log.

use std::mem;
use std::time::Instant;

use faultpad_report::read::{Event, Record, parse_value};
use faultpad_report::resume::{Attempt, Confirmation, Message, OutOfOrder};
use faultpad_report::{CheckOutcome, Status};

use super::{Batch, Doubt};
use crate::run::Settings;
use crate::run::ending::Observation;
use crate::run::pool::{Observer, Pace};
use crate::run::records::Entry;
use crate::run::report::Report;

/// Far more than the records that describe one check.
const MAX_HELD_BYTES: usize = 4 << 20;

/// A batch, with what it needs to take in records.
pub struct Reader<'a, 'r> {
    pub batch: &'a mut Batch,
    pub report: &'a mut Report<'r>,
    pub settings: &'a Settings<'a>,
    /// About when the records were written.
    pub now: Instant,
}

type Step = Result<Option<Pace>, OutOfOrder>;

fn require(holds: bool) -> Result<(), OutOfOrder> {
    if holds { Ok(()) } else { Err(OutOfOrder) }
}

impl Observer for Reader<'_, '_> {
    fn event(&mut self, event: Event<'_>) -> Option<Pace> {
        match event {
            Event::Record { text, record, .. } => {
                self.record(text, record).unwrap_or(Some(Pace::Garbled))
            }
            Event::Noise(noise) => {
                self.batch.process.log.add(noise);
                None
            }
            // A damaged line that held a record shows in the next record, or in the final count.
            Event::Damaged { .. } => None,
        }
    }
}

impl Reader<'_, '_> {
    fn record(&mut self, text: &str, record: Record<'_>) -> Step {
        let Batch { process, progress, records, .. } = &mut *self.batch;
        match record {
            Record::Meta { sections, checks, .. } => {
                require(process.header_records == 0)?;
                if *self.report.announced.get_or_insert((sections, checks)) != (sections, checks) {
                    return Ok(self.started_over());
                }
                self.header(text);
            }
            // Whatever comes before `meta` is no part of this run.
            _ if process.header_records == 0 => {}
            Record::Try { id, .. } => return self.attempt(id, text),
            Record::Res { id, status, value, detail, .. } => {
                return self.result(id, status, value, detail, text);
            }
            Record::Build { .. }
            | Record::Context { .. }
            | Record::Guard { .. }
            | Record::Libc { .. }
            | Record::Filter { .. } => {
                self.header(text);
            }
            Record::Section { id, .. } => {
                require(!progress.is_in_check())?;
                if !self.follows_assignment() {
                    return Ok(self.started_over());
                }
                self.batch.records.copy(Entry::Section, id, text);
            }
            Record::Other { kind: Message::KIND, fields } => {
                return Message::parse(fields).map_or(Ok(None), |message| self.message(message));
            }
            Record::End { .. } => {
                require(!progress.is_open())?;
                process.has_reached_end = true;
                self.report.end.get_or_insert_with(|| text.to_owned());
                return Ok(Some(self.last_pace()));
            }
            Record::Incident { id, .. } => {
                records.copy(Entry::Incident, id.unwrap_or_default(), text)
            }
            Record::SectionTally { .. } | Record::Tally(_) => {}
            Record::Lost { .. } | Record::Retry { .. } | Record::Process => return Err(OutOfOrder),
            _ if record.describes().is_some_and(|id| progress.is_running(id)) => {
                let is_measure = matches!(record, Record::Measure { .. });
                let held = if is_measure { &mut process.measures } else { &mut process.evidence };
                require(held.0.len() < MAX_HELD_BYTES)?;
                held.copy(text);
            }
            _ => records.copy(Entry::Other, "", text),
        }
        Ok(None)
    }

    fn message(&mut self, message: Message<'_>) -> Step {
        let Batch { process, progress, records, .. } = &mut *self.batch;
        match message {
            // Twice means a log that has everything twice, where the second `meta` was torn.
            Message::Accepted => require(!mem::replace(&mut process.has_accepted, true))?,
            Message::Needed => process.is_needed = true,
            Message::Untrusted => process.is_untrusted = true,
            Message::Prerequisite { number, id } => {
                require(!progress.is_in_check())?;
                process.prerequisite = Some((number, id.to_owned()));
                return Ok(Some(Pace::Advanced));
            }
            Message::PrerequisiteFailed(finding) => {
                let (number, id) = process.prerequisite.take().ok_or(OutOfOrder)?;
                records.close(
                    Entry::Prerequisite { number, observation: Box::new(finding.into()) },
                    &id,
                );
            }
            Message::Suspect(finding) => {
                require(progress.is_in_check())?;
                self.batch.doubt(finding.into());
                return Ok(Some(Pace::Finished));
            }
            Message::Leaving => return Ok(Some(self.last_pace())),
            Message::Snapshot(words) => {
                require(process.snapshot.len() < MAX_HELD_BYTES)?;
                let words = words.split_ascii_whitespace();
                process.snapshot.extend(words.filter_map(|it| u64::from_str_radix(it, 16).ok()));
            }
            Message::SnapshotEnd { length, id } => {
                // It is shorter if a log has dropped a line.
                if process.snapshot.len() == length {
                    let frames = self.report.backtraces.frames(&process.snapshot);
                    if progress.is_running(id) {
                        process.evidence.frames(id, &frames);
                    } else {
                        records.lines.frames(id, &frames);
                        records.close(Entry::Other, "");
                    }
                }
                process.snapshot.clear();
            }
            Message::Examined { .. }
            | Message::Deadline { .. }
            | Message::ScratchMade
            | Message::ScratchRemoved
            | Message::Padding
            | Message::Flushed => {}
        }
        Ok(None)
    }

    /// A fault explains trouble in the exit handlers that follow it.
    fn last_pace(&self) -> Pace {
        if self.batch.process.is_untrusted { Pace::Finished } else { Pace::Exiting }
    }

    fn header(&mut self, text: &str) {
        self.batch.process.header_records += 1;
        self.report.header(self.batch.process.header_records, text);
    }

    /// A probe that reads no options can still make a whole run, in the first launch.
    fn follows_assignment(&mut self) -> bool {
        let has_accepted = self.batch.process.has_accepted;
        if self.batch.is_directed.replace(has_accepted).is_none() && !has_accepted {
            (self.batch.range.end, self.batch.launch_end) = (u64::MAX, u64::MAX);
        }
        has_accepted || self.batch.is_first_launch_of_run()
    }

    fn started_over(&mut self) -> Option<Pace> {
        self.batch.has_started_over = true;
        Some(Pace::Unwanted)
    }

    /// Notes that the process has come to a check.
    #[inline]
    fn enter_check(&mut self) {
        let Batch { process, records, .. } = &mut *self.batch;
        if mem::take(&mut process.is_unannounced) {
            records.close(Entry::Process, "");
        }
        process.prerequisite = None;
    }

    fn attempt(&mut self, id: &str, text: &str) -> Step {
        let attempt = self.batch.progress.attempt(id)?;
        self.enter_check();
        if attempt == Attempt::First {
            self.batch.records.copy(Entry::Attempt, "", text);
        }
        self.batch.process.log.mark();
        self.batch.process.check_start = Some(self.now);
        Ok(Some(Pace::Advanced))
    }

    fn result(&mut self, id: &str, status: &str, value: &str, detail: &str, text: &str) -> Step {
        let outcome = CheckOutcome::of_status(status);
        let was_tried = self.batch.progress.is_running(id);
        let needs_no_try = matches!(outcome, CheckOutcome::Skip | CheckOutcome::Pending);
        require(outcome != CheckOutcome::Unknown && (was_tried || needs_no_try))?;
        let number = self.batch.progress.next();
        self.batch.progress.settle(id)?;
        self.enter_check();

        let batch = &mut *self.batch;
        let observe = || Observation::result(outcome, parse_value(value), detail);
        batch.records.lines.take(&mut batch.process.measures);
        if !batch.earlier_attempts.is_empty() {
            batch.write_retries(id, number, &observe());
        }
        batch.records.lines.take(&mut batch.process.evidence);
        batch.write_time(id, self.now);
        if matches!(outcome, CheckOutcome::Fail | CheckOutcome::Crash) {
            batch.records.lines.log(id, batch.process.log.recent());
        }
        batch.records.copy(Entry::Outcome(outcome), id, text);
        batch.process.log.mark();

        if mem::take(&mut batch.process.is_needed) && outcome != CheckOutcome::Pass {
            self.report.prerequisite_did_not_pass(number);
        }
        if outcome != CheckOutcome::Pass && self.needs_confirming(id, status) {
            let process_start = self.batch.process.start;
            let doubt = Doubt { id: id.to_owned(), number, process_start, observation: observe() };
            self.batch.unconfirmed.push(doubt);
        }
        Ok(Some(Pace::Advanced))
    }

    fn needs_confirming(&self, id: &str, status: &str) -> bool {
        let Batch { process, progress, .. } = &*self.batch;
        let is_first = progress.tries_in_process() <= 1;
        let rule = |status| Confirmation::of(id, status, is_first, !process.is_untrusted);
        process.has_accepted
            && Status::from_word(status).map(rule) == Some(Confirmation::AtTheEnd)
            && (self.settings.known)(id) != Some(CheckOutcome::of_status(status))
    }
}
