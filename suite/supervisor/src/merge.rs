//! Deciding which records of many launches stand, and where the next launch starts.
//!
//! The records are not trusted: a check can write over its process's memory, and an emulator can
//! drop or cut a line of its log.

use std::mem;

use faultpad_report::read::{Event, Record, parse_value};
use faultpad_report::{Loss, Outcome, Sink, WriteError};

use crate::report::Report;
use crate::watch::{Observer, Pace};
use crate::{Error, Resume};

/// More than any check's `measure` records, which wait for its outcome.
const MAX_HELD: usize = 1000;

/// An outcome that does not stand until the check has been repeated.
struct Doubted {
    outcome: Outcome,
    /// Why it was lost, if it was.
    loss: Option<Loss>,
    value: Option<u64>,
    detail: String,
}

/// What is known of the running process.
#[derive(Default)]
struct Process {
    /// Counted from 0.
    number: u64,
    header_records: usize,
    tries: u64,
    /// It has tried the open check.
    is_in_check: bool,
    /// The report says that a fresh process has taken over.
    is_announced: bool,
    /// Nothing more of its output counts.
    is_over: bool,
    /// The open check's `measure` records, which go with its outcome if that stands.
    held: Vec<String>,
    /// A later check needs the open one.
    is_needed: bool,
}

pub struct Merger<'a> {
    report: Report<'a>,
    pace: Pace,
    /// A relaunch has run other checks than it was asked for.
    has_started_over: bool,
    process: Process,
    resume: Resume,
    doubted: Option<Doubted>,
    first_id: String,
}

impl<'a> Merger<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            report: Report::new(sink),
            pace: Pace::Silent,
            has_started_over: false,
            process: Process { is_announced: true, ..Process::default() },
            resume: Resume::default(),
            doubted: None,
            first_id: String::new(),
        }
    }

    pub fn report(&self) -> &Report<'a> {
        &self.report
    }

    /// Expects another process, and says where it is to start.
    pub fn next_launch(&mut self) -> &Resume {
        self.process = Process { number: self.process.number + 1, ..Process::default() };
        &self.resume
    }

    /// The process is gone. If it was in a check, that check is lost, or is to be repeated.
    pub fn lose(&mut self, loss: Loss, value: Option<u64>, detail: &str) -> Result<(), WriteError> {
        if self.process.is_in_check && self.process.tries > 1 {
            let (outcome, detail) = (Outcome::Lost, format!("{loss}: {detail}"));
            self.doubted = Some(Doubted { outcome, loss: Some(loss), value, detail });
        } else if self.process.is_in_check {
            self.settle(Outcome::Lost, Some(loss), value);
            self.report.write(|writer| writer.lost(&self.resume.id, loss, value, detail));
        }
        self.report.send()
    }

    /// `None` means that the record cannot follow those before it.
    fn record(&mut self, text: &str, record: Record<'_>) -> Option<()> {
        match record {
            Record::Meta { sections, checks, .. } => {
                (self.process.header_records == 0).then_some(())?;
                self.has_started_over = !self.report.announce(sections, checks);
                self.header(text);
            }
            // Whatever comes before `meta` is no part of this run.
            _ if self.process.header_records == 0 => {}
            Record::Build { .. } | Record::Context { .. } | Record::Guard { .. } => {
                self.header(text);
            }
            Record::Section { id, .. } => self.enter_section(id, text)?,
            Record::Try { id, .. } => self.attempt(id, text)?,
            Record::Res { id, status, value, .. } => self.result(id, status, value, text)?,
            Record::Measure { id, .. } if self.is_running(id) => {
                (self.process.held.len() < MAX_HELD).then_some(())?;
                self.process.held.push(text.to_owned());
            }
            Record::Other { kind: "needed", fields: id } => {
                self.is_running(id).then_some(())?;
                self.process.is_needed = true;
            }
            Record::Other { kind: "suspect", fields } => self.suspect(fields)?,
            Record::End { .. } => self.end(text)?,
            Record::SectionTally { .. } | Record::Tally(_) => {}
            Record::Lost { .. } | Record::Retry { .. } | Record::Process => return None,
            _ => self.report.copy(text),
        }
        Some(())
    }

    fn is_running(&self, id: &str) -> bool {
        self.process.is_in_check && self.resume.id == id
    }

    fn header(&mut self, text: &str) {
        self.process.header_records += 1;
        self.report.header(self.process.header_records, text);
    }

    fn enter_section(&mut self, id: &str, text: &str) -> Option<()> {
        if self.report.is_in_section(id) {
            return Some(());
        }
        self.has_started_over = self.first_id.split_once('/').is_some_and(|(first, _)| first == id);
        (!self.has_started_over && !self.resume.is_open).then_some(())?;
        self.report.open_section(id, text);
        Some(())
    }

    /// Makes `id` the open check. It is either the next one, or the one that is being repeated.
    fn open(&mut self, id: &str) -> Option<()> {
        let is_repeat = self.resume.is_open && self.resume.id == id;
        if self.first_id.is_empty() {
            id.clone_into(&mut self.first_id);
        } else if self.first_id == id && !is_repeat {
            self.has_started_over = true;
            return None;
        }
        (!self.process.is_in_check && (is_repeat || !self.resume.is_open)).then_some(())?;
        if !mem::replace(&mut self.process.is_announced, true) {
            self.report.write(|writer| writer.process(self.process.number + 1));
        }
        id.clone_into(&mut self.resume.id);
        self.resume.is_open = true;
        self.pace = Pace::Advanced;
        Some(())
    }

    fn attempt(&mut self, id: &str, text: &str) -> Option<()> {
        let is_repeat = self.resume.is_open;
        self.open(id)?;
        if !is_repeat {
            self.report.attempt(text);
        }
        self.process.tries += 1;
        self.process.is_in_check = true;
        Some(())
    }

    fn result(&mut self, id: &str, status: &str, value: &str, text: &str) -> Option<()> {
        let outcome = Some(Outcome::of_status(status)).filter(|&it| it != Outcome::Unknown)?;
        if !self.is_running(id) {
            matches!(outcome, Outcome::Skip | Outcome::Pending).then_some(())?;
            self.open(id)?;
        }
        self.process.held.drain(..).for_each(|measure| self.report.copy(&measure));
        if mem::take(&mut self.process.is_needed) {
            self.resume.passed.push(id.to_owned());
        }
        self.settle(outcome, None, parse_value(value));
        self.report.copy(text);
        Some(())
    }

    fn suspect(&mut self, fields: &str) -> Option<()> {
        let mut fields = fields.split('|');
        let mut next = || fields.next().unwrap_or_default();
        self.is_running(next()).then_some(())?;
        let (outcome, value, detail) = (Outcome::of_status(next()), parse_value(next()), next());
        self.doubted = Some(Doubted { outcome, loss: None, value, detail: detail.to_owned() });
        (self.process.is_in_check, self.process.is_over) = (false, true);
        self.pace = Pace::Finished;
        Some(())
    }

    /// Counts the open check's outcome, and writes a `retry` if it went differently before.
    fn settle(&mut self, outcome: Outcome, loss: Option<Loss>, value: Option<u64>) {
        let id = &self.resume.id;
        // Details are left out of the comparison, since they may hold addresses.
        let differs = |it: &Doubted| (it.outcome, it.loss, it.value) != (outcome, loss, value);
        let first = self.doubted.take().filter(differs);
        if let Some(first) = &first {
            self.report.write(|writer| {
                writer.retry(id, first.outcome.as_str(), first.value, &first.detail)
            });
        }
        self.report.count(id, outcome, first.is_some());
        (self.resume.is_open, self.process.is_in_check) = (false, false);
        self.pace = Pace::Advanced;
    }

    fn end(&mut self, text: &str) -> Option<()> {
        (!self.resume.is_open).then_some(())?;
        self.report.end(text);
        (self.process.is_over, self.pace) = (true, Pace::Finished);
        Some(())
    }
}

impl Observer for Merger<'_> {
    fn event(&mut self, event: Event<'_>) {
        // A damaged line that held a record shows in the next record, or in the final count.
        if let Event::Record { text, record, .. } = event
            && !self.process.is_over
            && !self.has_started_over
            && self.record(text, record).is_none()
        {
            (self.process.is_over, self.pace) = (true, Pace::Garbled);
        }
    }

    fn catch_up(&mut self) -> Result<Pace, Error> {
        self.report.send()?;
        if self.has_started_over { Err(Error::NotResumed) } else { Ok(mem::take(&mut self.pace)) }
    }
}
