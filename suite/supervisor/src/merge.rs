//! Making one report out of the records of many launches.
//!
//! The records are not trusted: a check can write over its process's memory, and an emulator can
//! drop or cut a line of its log.

use std::mem;

use faultpad_report::id::Kind;
use faultpad_report::read::{Event, Record, parse_value};
use faultpad_report::{IoSink, Loss, Outcome, Sink, SinkError, Tally, WriteError, Writer};

use crate::watch::{Observer, Pace};
use crate::{Error, Resume};

/// More than any check's `measure` records, which wait for its outcome.
const MAX_HELD: usize = 1 << 20;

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
    /// The open check's `measure` and `needed` records, which go with its outcome if that stands.
    held: Vec<u8>,
    is_needed: bool,
}

pub struct Merger<'a> {
    sink: &'a mut dyn Sink,
    unsent: Vec<u8>,
    pace: Pace,
    failure: Option<Error>,
    process: Process,
    resume: Resume,
    doubted: Option<Doubted>,
    /// The sections and the checks that `meta` announced.
    announced: Option<(u64, u64)>,
    header_records: usize,
    first_id: String,
    section: Option<(String, Tally)>,
    tally: Tally,
    reported: u64,
    was_attempted: bool,
    was_bad: bool,
    has_ended: bool,
}

impl<'a> Merger<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            sink,
            unsent: Vec::new(),
            pace: Pace::Silent,
            failure: None,
            process: Process { is_announced: true, ..Process::default() },
            resume: Resume::default(),
            doubted: None,
            announced: None,
            header_records: 0,
            first_id: String::new(),
            section: None,
            tally: Tally::default(),
            reported: 0,
            was_attempted: false,
            was_bad: false,
            has_ended: false,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.announced.is_some()
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// How many checks have a `res` or a `lost`.
    pub fn reported(&self) -> u64 {
        self.reported
    }

    pub fn exit_status(&self) -> Result<u8, Error> {
        match self.announced.unwrap_or_default().1 {
            announced if announced != self.reported => {
                Err(Error::Miscounted { announced, reported: self.reported })
            }
            _ if !self.was_attempted => Err(Error::NothingAttempted),
            _ => Ok(self.was_bad.into()),
        }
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
            write(&mut self.unsent, |writer| writer.lost(&self.resume.id, loss, value, detail));
        }
        self.send()
    }

    /// `None` means that the record cannot follow those before it.
    fn record(&mut self, text: &str, record: Record<'_>) -> Option<()> {
        match record {
            Record::Meta { sections, checks, .. } => {
                (self.process.header_records == 0).then_some(())?;
                if *self.announced.get_or_insert((sections, checks)) != (sections, checks) {
                    self.failure = Some(Error::NotResumed);
                }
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
                append(&mut self.process.held, text);
            }
            Record::Other { kind: "needed", fields: id } => {
                self.is_running(id).then_some(())?;
                self.process.is_needed = true;
            }
            Record::Other { kind: "suspect", fields } => self.suspect(fields)?,
            Record::End { .. } => self.end(text)?,
            Record::SectionTally { .. } | Record::Tally(_) => {}
            Record::Lost { .. } | Record::Retry { .. } | Record::Process => return None,
            _ => append(&mut self.unsent, text),
        }
        Some(())
    }

    fn is_running(&self, id: &str) -> bool {
        self.process.is_in_check && self.resume.id == id
    }

    /// Every launch repeats the header, and the first may have died in the middle of it.
    fn header(&mut self, text: &str) {
        self.process.header_records += 1;
        if self.process.header_records > self.header_records && self.section.is_none() {
            self.header_records += 1;
            append(&mut self.unsent, text);
        }
    }

    fn enter_section(&mut self, id: &str, text: &str) -> Option<()> {
        if self.section.as_ref().is_some_and(|(open, _)| open == id) {
            return Some(());
        }
        if self.first_id.split_once('/').is_some_and(|(first, _)| first == id) {
            self.failure = Some(Error::NotResumed);
            return None;
        }
        (!self.resume.is_open).then_some(())?;
        self.close_section();
        self.section = Some((id.to_owned(), Tally::default()));
        append(&mut self.unsent, text);
        Some(())
    }

    fn close_section(&mut self) {
        if let Some((id, tally)) = self.section.take() {
            write(&mut self.unsent, |writer| writer.section_tally(&id, &tally));
            self.tally += tally;
        }
    }

    /// Makes `id` the open check. It is either the next one, or the one that is being repeated.
    fn open(&mut self, id: &str) -> Option<()> {
        let is_repeat = self.resume.is_open && self.resume.id == id;
        if self.first_id.is_empty() {
            id.clone_into(&mut self.first_id);
        } else if self.first_id == id && !is_repeat {
            self.failure = Some(Error::NotResumed);
            return None;
        }
        (!self.process.is_in_check && (is_repeat || !self.resume.is_open)).then_some(())?;
        if !mem::replace(&mut self.process.is_announced, true) {
            write(&mut self.unsent, |writer| writer.process(self.process.number + 1));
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
            append(&mut self.unsent, text);
        }
        self.process.tries += 1;
        (self.process.is_in_check, self.was_attempted) = (true, true);
        Some(())
    }

    fn result(&mut self, id: &str, status: &str, value: &str, text: &str) -> Option<()> {
        let outcome = Some(Outcome::of_status(status)).filter(|&it| it != Outcome::Unknown)?;
        if !self.is_running(id) {
            matches!(outcome, Outcome::Skip | Outcome::Pending).then_some(())?;
            self.open(id)?;
        }
        self.unsent.append(&mut self.process.held);
        if mem::take(&mut self.process.is_needed) {
            self.resume.passed.push(id.to_owned());
        }
        self.settle(outcome, None, parse_value(value));
        append(&mut self.unsent, text);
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
            write(&mut self.unsent, |writer| {
                writer.retry(id, first.outcome.as_str(), first.value, &first.detail)
            });
        }
        self.was_bad |= is_bad(id, outcome, first.is_some());
        match &mut self.section {
            Some((_, tally)) => tally.record(outcome),
            None => self.tally.record(outcome),
        }
        self.reported += 1;
        (self.resume.is_open, self.process.is_in_check) = (false, false);
        self.pace = Pace::Advanced;
    }

    fn end(&mut self, text: &str) -> Option<()> {
        (!self.resume.is_open).then_some(())?;
        self.close_section();
        write(&mut self.unsent, |writer| writer.tally(&self.tally));
        append(&mut self.unsent, text);
        (self.has_ended, self.process.is_over) = (true, true);
        self.pace = Pace::Finished;
        Some(())
    }

    fn send(&mut self) -> Result<(), WriteError> {
        let mut unsent = &self.unsent[..];
        while !unsent.is_empty() {
            match self.sink.write(unsent) {
                Ok(0) => return Err(WriteError::Stalled),
                Ok(count) => unsent = &unsent[count..],
                Err(SinkError::Interrupted) => {}
                Err(SinkError::Os(errno)) => return Err(WriteError::Os(errno)),
            }
        }
        self.unsent.clear();
        Ok(())
    }
}

impl Observer for Merger<'_> {
    fn event(&mut self, event: Event<'_>) {
        // A damaged line that held a record shows in the next record, or in the final count.
        if let Event::Record { text, record, .. } = event
            && !self.process.is_over
            && self.failure.is_none()
            && self.record(text, record).is_none()
        {
            (self.process.is_over, self.pace) = (true, Pace::Garbled);
        }
    }

    fn catch_up(&mut self) -> Result<Pace, Error> {
        self.send()?;
        self.failure.take().map_or(Ok(mem::take(&mut self.pace)), Err)
    }
}

/// Whether a check with this outcome makes a run's exit status 1. The self-test is meant to crash,
/// and a sweep only observes.
pub fn is_bad(id: &str, outcome: Outcome, was_retried: bool) -> bool {
    (was_retried || matches!(outcome, Outcome::Fail | Outcome::Crash | Outcome::Lost))
        && match Kind::of(id) {
            Kind::Ordinary => true,
            Kind::SelfTest { .. } => was_retried || outcome != Outcome::Crash,
            Kind::Sweep { .. } => false,
        }
}

fn append(records: &mut Vec<u8>, text: &str) {
    records.extend_from_slice(text.as_bytes());
    records.push(b'\n');
}

/// Appends a record of the supervisor's own.
fn write(
    records: &mut Vec<u8>,
    record: impl FnOnce(&mut Writer<IoSink<&mut Vec<u8>>>) -> Result<(), WriteError>,
) {
    let mut writer = Writer::new(IoSink(records));
    record(&mut writer).and_then(|()| writer.flush()).expect("a vector takes every byte");
}
