//! Records that wait for their turn in the report.

use std::ops::Range;

use faultpad_report::{CheckOutcome, Frame, IncidentKind, IoSink, WriteError, Writer};

use super::ending::{Death, Observation};

/// Whole lines of a report.
#[derive(Default)]
pub struct Lines(pub Vec<u8>);

impl Lines {
    /// Adds a launch's record as it is.
    #[inline]
    pub fn copy(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(b'\n');
    }

    /// Adds records of the supervisor's own.
    pub fn write(
        &mut self,
        records: impl FnOnce(&mut Writer<IoSink<&mut Vec<u8>>>) -> Result<(), WriteError>,
    ) {
        let mut writer = Writer::new(IoSink(&mut self.0));
        records(&mut writer).and_then(|()| writer.flush()).expect("a vector takes every byte");
    }

    /// Moves other lines to the end of these.
    #[inline]
    pub fn take(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    pub fn frames(&mut self, id: &str, frames: &[Frame<String>]) {
        self.write(|writer| frames.iter().try_for_each(|it| writer.frame(id, &it.map(|it| &**it))));
    }

    pub fn log<'a>(&mut self, id: &str, lines: impl Iterator<Item = &'a str>) {
        lines.for_each(|line| self.write(|writer| writer.log(id, line)));
    }
}

/// What the report must know about a run of [`Records`]' lines.
pub enum Entry {
    /// A `section` record, which is dropped if that section is already open.
    Section,
    /// The place for a `process` record, which only the report can number.
    Process,
    Attempt,
    Outcome(CheckOutcome),
    Retry,
    /// With an empty id, it is charged to the run.
    Incident,
    /// Lines that count for nothing.
    Other,
    /// A prerequisite went like this when run again. That is news only if it passed in the report.
    Prerequisite {
        number: u64,
        observation: Box<Observation>,
    },
}

/// Lines, divided into entries.
#[derive(Default)]
pub struct Records {
    pub lines: Lines,
    ids: String,
    /// Each entry, with the ends of its id and of its lines.
    entries: Vec<(Entry, usize, usize)>,
}

impl Records {
    /// Makes an entry of the lines that were added since the last one.
    #[inline]
    pub fn close(&mut self, entry: Entry, id: &str) {
        self.ids.push_str(id);
        self.entries.push((entry, self.ids.len(), self.lines.0.len()));
    }

    /// Adds a launch's record as an entry.
    #[inline]
    pub fn copy(&mut self, entry: Entry, id: &str, text: &str) {
        self.lines.copy(text);
        self.close(entry, id);
    }

    /// Adds a death that is charged to the run.
    pub fn death(&mut self, Death { cause, value, detail }: &Death) {
        self.lines
            .write(|writer| writer.incident(None, IncidentKind::Death, *cause, *value, detail));
        self.close(Entry::Incident, "");
    }

    /// Hands over every entry, with its id and its lines.
    pub fn drain(&mut self, mut each: impl FnMut(Entry, &str, &[u8])) {
        let (mut id, mut lines): (Range<usize>, Range<usize>) = Default::default();
        for (entry, id_end, lines_end) in self.entries.drain(..) {
            (id, lines) = (id.end..id_end, lines.end..lines_end);
            each(entry, &self.ids[id.clone()], &self.lines.0[lines.clone()]);
        }
        self.ids.clear();
        self.lines.0.drain(..lines.end);
    }
}
