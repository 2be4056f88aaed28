//! The one report of a run: its header, its tallies and its exit status.

use faultpad_report::{IoSink, Outcome, Sink, Tally, WriteError, Writer};

use crate::Error;

/// Records gather here until they are [sent](Self::send).
pub struct Report<'a> {
    sink: &'a mut dyn Sink,
    unsent: Vec<u8>,
    /// The sections and the checks that `meta` announced.
    announced: Option<(u64, u64)>,
    header_records: usize,
    section: Option<(String, Tally)>,
    tally: Tally,
    sections: u64,
    checks: u64,
    was_attempted: bool,
    was_bad: bool,
    has_ended: bool,
}

impl<'a> Report<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            sink,
            unsent: Vec::new(),
            announced: None,
            header_records: 0,
            section: None,
            tally: Tally::default(),
            sections: 0,
            checks: 0,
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
    pub fn checks(&self) -> u64 {
        self.checks
    }

    pub fn exit_status(&self) -> Result<u8, Error> {
        let (sections, checks) = self.announced.unwrap_or_default();
        for (what, announced, reported) in
            [("checks", checks, self.checks), ("sections", sections, self.sections)]
        {
            if announced != reported {
                return Err(Error::Miscounted { what, announced, reported });
            }
        }
        if self.was_attempted { Ok(self.was_bad.into()) } else { Err(Error::NothingAttempted) }
    }

    /// Takes the counts of a launch's `meta`, and says whether they are those of the first.
    pub fn announce(&mut self, sections: u64, checks: u64) -> bool {
        *self.announced.get_or_insert((sections, checks)) == (sections, checks)
    }

    /// Takes a launch's `number`th header record. Every launch repeats the header, and the first
    /// may have died in the middle of it.
    pub fn header(&mut self, number: usize, text: &str) {
        if number > self.header_records && self.section.is_none() {
            self.header_records += 1;
            self.copy(text);
        }
    }

    pub fn is_in_section(&self, id: &str) -> bool {
        self.section.as_ref().is_some_and(|(open, _)| open == id)
    }

    pub fn open_section(&mut self, id: &str, text: &str) {
        self.close_section();
        self.section = Some((id.to_owned(), Tally::default()));
        self.sections += 1;
        self.copy(text);
    }

    fn close_section(&mut self) {
        if let Some((id, tally)) = self.section.take() {
            self.write(|writer| writer.section_tally(&id, &tally));
            self.tally += tally;
        }
    }

    pub fn attempt(&mut self, text: &str) {
        self.was_attempted = true;
        self.copy(text);
    }

    pub fn count(&mut self, id: &str, outcome: Outcome, was_retried: bool) {
        self.was_bad |= outcome.is_bad(id, was_retried);
        match &mut self.section {
            Some((_, tally)) => tally.record(outcome),
            None => self.tally.record(outcome),
        }
        self.checks += 1;
    }

    pub fn end(&mut self, text: &str) {
        self.close_section();
        let tally = self.tally;
        self.write(|writer| writer.tally(&tally));
        self.copy(text);
        self.has_ended = true;
    }

    /// Adds a launch's record as it is.
    pub fn copy(&mut self, text: &str) {
        self.unsent.extend_from_slice(text.as_bytes());
        self.unsent.push(b'\n');
    }

    /// Adds a record of the supervisor's own.
    pub fn write(
        &mut self,
        record: impl FnOnce(&mut Writer<IoSink<&mut Vec<u8>>>) -> Result<(), WriteError>,
    ) {
        let mut writer = Writer::new(IoSink(&mut self.unsent));
        record(&mut writer).and_then(|()| writer.flush()).expect("a vector takes every byte");
    }

    pub fn send(&mut self) -> Result<(), WriteError> {
        self.sink.write_all(&self.unsent).map(|()| self.unsent.clear())
    }
}
