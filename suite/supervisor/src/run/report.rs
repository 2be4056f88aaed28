//! The one report of a run: its header, its tallies and its verdict.

use std::collections::HashSet;

use faultpad_report::gate::{Score, Verdict};
use faultpad_report::{Sink, WriteError};

use super::ending::Observation;
use super::records::{Entry, Lines, Records};
use super::stubs::Functions;
use crate::Error;

/// Records gather here until they are [sent](Self::send).
pub struct Report<'a> {
    pub backtraces: crate::backtrace::Backtraces,
    sink: &'a mut dyn Sink,
    pub unsent: Lines,
    /// The sections and the checks that `meta` announced.
    pub announced: Option<(u64, u64)>,
    /// The `end` record, once a launch has got that far.
    pub end: Option<String>,
    /// The numbers of the prerequisites that did not pass, in the order that this became known.
    pub unmet: Vec<u64>,
    /// Those, and the ones that passed but already have a `retry` for not passing again.
    explained: HashSet<u64>,
    header_records: usize,
    section: Option<String>,
    sections: u64,
    processes: u64,
    pub has_incident: bool,
    /// What has been tested, if the failing functions are to be examined for stubs.
    pub functions: Option<Functions>,
    score: Score,
}

impl<'a> Report<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            backtraces: Default::default(),
            sink,
            unsent: Lines::default(),
            announced: None,
            end: None,
            unmet: Vec::new(),
            explained: HashSet::new(),
            header_records: 0,
            section: None,
            sections: 0,
            processes: 1,
            has_incident: false,
            functions: None,
            score: Score::default(),
        }
    }

    /// Takes a launch's `number`th header record. Every launch repeats the header, and the first
    /// may have died in the middle of it.
    pub fn header(&mut self, number: usize, text: &str) {
        if number > self.header_records && self.sections == 0 && !self.has_incident {
            self.header_records += 1;
            self.unsent.copy(text);
        }
    }

    pub fn prerequisite_did_not_pass(&mut self, number: u64) {
        self.unmet.push(number);
        self.explained.insert(number);
    }

    /// Adds records. All that belong before them have been added.
    pub fn add(&mut self, records: &mut Records) {
        records.drain(|entry, id, lines| {
            match entry {
                Entry::Section if self.section.as_deref() == Some(id) => return,
                Entry::Section => {
                    self.close_section();
                    self.section = Some(id.to_owned());
                    self.sections += 1;
                }
                Entry::Process => {
                    self.processes += 1;
                    self.unsent.write(|writer| writer.process(self.processes));
                }
                Entry::Attempt => {
                    self.functions.iter_mut().for_each(|functions| functions.attempt(lines));
                    self.score.attempt();
                }
                Entry::Outcome(outcome) => {
                    if let Some(functions) = &mut self.functions {
                        functions.outcome(self.score.checks(), id, outcome, lines);
                    }
                    self.score.result(id, outcome);
                }
                Entry::Retry => self.score.retry(id),
                Entry::Incident => {
                    self.has_incident = true;
                    self.score.incident(Some(id).filter(|id| !id.is_empty()));
                }
                Entry::Prerequisite { number, observation } if self.explained.insert(number) => {
                    self.later_retry(id, &observation);
                }
                Entry::Prerequisite { .. } | Entry::Other => {}
            }
            self.unsent.0.extend_from_slice(lines);
        });
    }

    /// Records that a check, whose result is already in the report, went differently when repeated.
    pub fn later_retry(&mut self, id: &str, later: &Observation) {
        let Observation { outcome, value, detail, .. } = later;
        self.unsent.write(|writer| writer.later_retry(id, outcome.as_str(), *value, detail));
        self.score.retry(id);
    }

    fn close_section(&mut self) {
        if let Some(id) = self.section.take() {
            let tally = self.score.close_section();
            self.unsent.write(|writer| writer.section_tally(&id, &tally));
        }
    }

    /// Closes the last section. It fails unless every check that was announced has come.
    pub fn close_checks(&mut self) -> Result<(), Error> {
        self.close_section();
        self.send()?;
        let (sections, checks) = self.announced.unwrap_or_default();
        for (what, announced, reported) in
            [("checks", checks, self.score.checks()), ("sections", sections, self.sections)]
        {
            if announced != reported {
                return Err(Error::Miscounted { what, announced, reported });
            }
        }
        Ok(())
    }

    /// Writes the last records.
    pub fn finish(mut self) -> Result<Verdict, Error> {
        self.unsent.write(|writer| writer.tally(&self.score.tally()));
        self.unsent.copy(self.end.as_deref().unwrap_or("OBS|end|"));
        self.send()?;
        self.score.end();
        Ok(self.score.verdict())
    }

    pub fn send(&mut self) -> Result<(), WriteError> {
        self.sink.write_all(&self.unsent.0).map(|()| self.unsent.0.clear())
    }
}
