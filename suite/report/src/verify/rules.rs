//! The rules of form, applied record by record.

use std::fmt::Display;

use hashbrown::HashMap;

use super::hashes::HashedSet;
use super::{Finding, Verification};
use crate::read::{Collector, Counts, Damage, Record};
use crate::text::{Count, Plain, joined};
use crate::{CheckOutcome, Tally};

#[derive(Default)]
pub(super) struct Verifier {
    found: Verification,
    /// The lines of the first and the last record.
    span: Option<(u64, u64)>,
    /// Its line, and the sections and checks that it announces.
    meta: Option<(u64, u64, u64)>,
    has_build: bool,
    tally: Option<(u64, Tally)>,
    end: Option<u64>,
    sections: u64,
    section: String,
    in_section: Counts,
    /// The latest `try`, while it has no answer. Nearly every answer is to this one.
    open: Option<u64>,
    open_id: String,
    /// Earlier `try` records with no answer.
    unanswered: HashMap<String, u64>,
    retries: Vec<(u64, String)>,
    checks: HashedSet,
    symbols: HashedSet,
}

impl Collector for Verifier {
    fn record(&mut self, line: u64, record: &Record<'_>) {
        self.span = Some((self.span.map_or(line, |(first, _)| first), line));
        match *record {
            Record::Try { id, .. } => self.attempt(line, id),
            Record::Res { id, status, .. } => {
                let outcome = CheckOutcome::of_status(status);
                if outcome == CheckOutcome::Unknown {
                    self.note(
                        line,
                        format_args!("{} has the unknown status '{}'", Plain(id), Plain(status)),
                    );
                }
                self.answer(line, id, outcome);
            }
            Record::Lost { id, cause, .. } => {
                if self.answer(line, id, CheckOutcome::Lost) {
                    self.note(line, format_args!("{} was lost ({})", Plain(id), Plain(cause)));
                } else {
                    self.problem(
                        line,
                        format_args!("{} is lost, but has no unanswered try", Plain(id)),
                    );
                }
            }
            Record::Retry { id, first, .. } => {
                self.note(
                    line,
                    format_args!("{} was retried (at first: {})", Plain(id), Plain(first)),
                );
                self.retries.push((line, id.to_owned()));
            }
            Record::Incident { kind, detail, .. } => {
                self.note(line, format_args!("an incident: {}", joined([kind, detail], ", ")));
            }
            Record::Section { id, .. } => self.open_section(line, id),
            Record::SectionTally { id, tally } => self.close_section(line, id, tally),
            Record::Sym { library, symbol, .. } if self.symbols.repeats((library, symbol)) => {
                self.problem(
                    line,
                    format_args!("symbol {} of {} is repeated", Plain(symbol), Plain(library)),
                );
            }
            Record::Meta { sections, checks, .. } => self.meta = Some((line, sections, checks)),
            Record::Build { .. } => self.has_build = true,
            Record::Tally(tally) => {
                if let Some((first, _)) = self.tally.replace((line, tally)) {
                    self.problem(
                        line,
                        format_args!("a second tally; the first is on line {first}"),
                    );
                }
                if let Some(end) = self.end {
                    self.problem(line, format_args!("the tally comes after the end on line {end}"));
                }
            }
            Record::End { .. } => {
                if let Some(first) = self.end.replace(line) {
                    self.problem(line, format_args!("a second end; the first is on line {first}"));
                }
            }
            _ => {}
        }
    }

    fn damage(&mut self, line: u64, damage: Damage) {
        match damage {
            // If it hid a record, the counts will show that.
            Damage::Overlong | Damage::CommentedOut => self.note(line, damage),
            _ => self.problem(line, damage),
        }
    }
}

impl Verifier {
    fn problem(&mut self, line: u64, message: impl Display) {
        self.found.problems.push(Finding { line: Some(line), message: message.to_string() });
    }

    fn note(&mut self, line: u64, message: impl Display) {
        self.found.notes.push(Finding { line: Some(line), message: message.to_string() });
    }

    fn introduce(&mut self, line: u64, id: &str) {
        if self.checks.repeats(id) {
            self.problem(line, format_args!("check id {} is repeated", Plain(id)));
        }
    }

    fn attempt(&mut self, line: u64, id: &str) {
        self.introduce(line, id);
        self.set_aside_open_try();
        self.open = Some(line);
        id.clone_into(&mut self.open_id);
    }

    fn set_aside_open_try(&mut self) {
        if let Some(line) = self.open.take() {
            self.unanswered.insert(self.open_id.clone(), line);
        }
    }

    /// Counts an outcome, and says whether a `try` was waiting for it.
    fn answer(&mut self, line: u64, id: &str, outcome: CheckOutcome) -> bool {
        self.found.counts.record(outcome);
        self.in_section.record(outcome);
        let tried = self
            .open
            .take_if(|_| self.open_id == id)
            .or_else(|| self.unanswered.remove(id))
            .is_some();
        if !tried {
            self.introduce(line, id);
        }
        tried
    }

    fn open_section(&mut self, line: u64, id: &str) {
        let previous = std::mem::replace(&mut self.section, id.to_owned());
        if id == previous {
            self.problem(line, format_args!("section {} is repeated", Plain(id)));
        } else if *id < *previous {
            self.problem(
                line,
                format_args!(
                    "section {} follows {}, out of ascending order",
                    Plain(id),
                    Plain(&previous)
                ),
            );
        }
        self.sections += 1;
        self.in_section = Counts::default();
    }

    fn close_section(&mut self, line: u64, id: &str, tally: Tally) {
        if id == self.section {
            self.compare(
                line,
                format_args!("the tally of section {}", Plain(id)),
                tally,
                self.in_section,
            );
        } else {
            self.problem(
                line,
                format_args!("a tally for section {}, which is not the open section", Plain(id)),
            );
        }
    }

    /// A result of unknown status may have been counted anywhere, or in a count that we do not read.
    fn compare(&mut self, line: u64, what: impl Display, stated: Tally, counts: Counts) {
        let counted = counts.tally();
        let covers = std::iter::zip(stated.counts(), counted.counts())
            .all(|(stated, counted)| stated >= counted);
        if !covers || stated.total() - counted.total() > counts[CheckOutcome::Unknown] {
            self.problem(line, format_args!("{what} says {stated}, but the results are {counted}"));
        }
    }

    pub(super) fn finish(mut self) -> Verification {
        let (first, last) = self.span.unwrap_or_default();
        self.set_aside_open_try();
        for (id, line) in std::mem::take(&mut self.unanswered) {
            self.found.counts.record(CheckOutcome::Dangling);
            self.problem(
                line,
                format_args!(
                    "dangling try: {} did not return, and no fault was caught",
                    Plain(&id)
                ),
            );
        }
        self.found.retries = self.retries.len();
        for (line, id) in std::mem::take(&mut self.retries) {
            if !self.checks.contains(&id) {
                self.problem(
                    line,
                    format_args!("a retry of {}, which is not in the report", Plain(&id)),
                );
            }
        }
        self.check_header(first);
        match self.tally {
            Some((line, tally)) => self.compare(line, "the tally", tally, self.found.counts),
            None => self.problem(last, "no tally record"),
        }
        if self.end.is_none() {
            self.problem(last, "no end record: the run died, or the log was cut");
        }
        self.found.problems.sort_by_key(|problem| problem.line);
        self.found
    }

    fn check_header(&mut self, first: u64) {
        if let Some((line, sections, checks)) = self.meta {
            let answered = self.found.counts.total() - self.found.counts[CheckOutcome::Dangling];
            for (noun, announced, found) in
                [("section", sections, self.sections), ("check", checks, answered)]
            {
                if announced != found {
                    self.problem(
                        line,
                        format_args!(
                            "meta announces {}, but the report has {found}",
                            Count(announced, noun)
                        ),
                    );
                }
            }
        } else {
            self.problem(first, "no meta record: the capture may have started late");
        }
        if !self.has_build {
            self.problem(first, "no build record");
        }
    }
}
