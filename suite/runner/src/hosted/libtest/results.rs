//! Records in, and the standard test harness's output out.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt::{self, Display, Write as _};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Instant;

use clap::builder::styling::{AnsiColor, Style};
use faultpad_core::plan::Plan;
use faultpad_report::read::{Event, Record, Run, Scanner};
use faultpad_report::text::Plain;
use faultpad_report::{CheckOutcome, gate};

use super::{Arguments, Choice, json};

/// The standard harness's exit status when a test has failed.
const FAILED: u8 = 101;

/// The name of the test that fails for a fault or a death with which no check is charged.
const THE_RUN: &str = "(between checks)";

#[derive(Clone, Copy)]
enum Verdict {
    Passed,
    Ignored,
    Failed,
}

pub struct Results<'a> {
    arguments: &'a Arguments,
    start: Instant,
    unsent: String,
    /// The latest test for which `--format json` has had a `started` event.
    started: String,
    passed: usize,
    ignored: usize,
    filtered_out: usize,
    /// The names of the tests that have failed, in order.
    failures: Vec<String>,
    /// `None` if no check was to run.
    run: Option<Run>,
}

pub fn tests(count: usize) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}

impl<'a> Results<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        Self {
            arguments,
            start: Instant::now(),
            unsent: String::new(),
            started: String::new(),
            passed: 0,
            ignored: 0,
            filtered_out: 0,
            failures: Vec::new(),
            run: None,
        }
    }

    /// Prints how many tests there are and which are ignored. Gives the others' ids, one a line.
    pub fn announce(&mut self, plan: &Plan) -> io::Result<String> {
        let (mut wanted, mut count) = (String::new(), 0);
        let Ok(()) = plan.list(|check| {
            match self.arguments.choose(check.id) {
                Choice::Run => {
                    wanted.extend([check.id, "\n"]);
                    count += 1;
                }
                Choice::Ignored => self.show(check.id, Verdict::Ignored, "a sweep"),
                Choice::FilteredOut => self.filtered_out += 1,
            }
            Ok::<_, Infallible>(())
        });
        let heading = match self.arguments.is_json {
            true => json::suite_started(count + self.ignored),
            false => format!("\nrunning {}\n", tests(count + self.ignored)),
        };
        self.unsent.insert_str(0, &heading);
        self.send().map(|()| wanted)
    }

    pub fn covers_all(&self) -> bool {
        self.ignored + self.filtered_out == 0
    }

    /// Shows each result as it comes, and gives the exit status.
    pub fn follow(mut self, records: impl Read) -> io::Result<u8> {
        let mut records = BufReader::with_capacity(64 << 10, records);
        let mut scanner = Scanner::default();
        let mut run = Run::default();
        while let bytes @ [_, ..] = records.fill_buf()? {
            let Ok(()) = scanner.feed(bytes, |event| {
                if let Event::Record { line, record, .. } = event {
                    run.push(line, &record);
                    self.record(record, &run);
                }
                Ok::<_, Infallible>(())
            });
            let length = bytes.len();
            records.consume(length);
            self.send()?;
        }
        self.add_late_failures(&run);
        self.run = Some(run);
        self.finish()
    }

    fn record(&mut self, record: Record<'_>, run: &Run) {
        let (id, outcome, detail) = match record {
            Record::Res { id, status, detail, .. } => (id, CheckOutcome::of_status(status), detail),
            Record::Lost { id, detail, .. } => (id, CheckOutcome::Lost, detail),
            Record::Try { id, .. } if self.arguments.is_json && self.is_shown(id) => {
                return self.start(id);
            }
            _ => return,
        };
        if gate::outcome_fails(id, outcome)
            || (run.retries.contains_key(id) && gate::retry_fails(id))
        {
            return self.fail(id, run);
        }
        match outcome {
            _ if !self.is_shown(id) => {}
            CheckOutcome::Pass => self.show(id, Verdict::Passed, ""),
            CheckOutcome::Skip => self.show(id, Verdict::Ignored, Plain(detail)),
            _ => self.show(id, Verdict::Passed, format_args!("{outcome}: {}", Plain(detail))),
        }
    }

    /// A prerequisite that nobody asked for is shown only if it fails.
    fn is_shown(&self, id: &str) -> bool {
        self.covers_all() || self.arguments.choose(id) == Choice::Run
    }

    /// Fails the tests for what came to light after their results, or with none.
    fn add_late_failures(&mut self, run: &Run) {
        let incidents = run.incidents.iter().map(|incident| incident.id.as_deref());
        let incidents =
            incidents.filter(|&id| gate::incident_fails(id)).map(|id| id.unwrap_or(THE_RUN));
        let retries = run.retries.keys().map(String::as_str).filter(|id| gate::retry_fails(id));
        let mut failed: HashSet<_> = self.failures.iter().cloned().collect();
        for id in run.died_in().map(|check| check.id).into_iter().chain(retries).chain(incidents) {
            if !failed.insert(id.to_owned()) {
                continue;
            }
            match run.find(id).filter(|_| self.is_shown(id)).map(|check| check.outcome) {
                None | Some(CheckOutcome::Dangling) => {}
                Some(CheckOutcome::Skip) => self.ignored -= 1,
                Some(_) => self.passed -= 1,
            }
            self.fail(id, run);
        }
    }

    fn start(&mut self, id: &str) {
        if self.started != id {
            id.clone_into(&mut self.started);
            self.unsent += &json::test_started(id);
        }
    }

    fn fail(&mut self, id: &str, run: &Run) {
        // The other formats give the reasons at the end.
        let reasons = if self.arguments.is_json { account(run, id) } else { Vec::new() };
        self.show(id, Verdict::Failed, reasons.join("\n"));
        self.failures.push(id.to_owned());
    }

    fn show(&mut self, id: &str, verdict: Verdict, remark: impl Display) {
        const MARKS_IN_A_LINE: usize = 88;
        self.passed += usize::from(matches!(verdict, Verdict::Passed));
        self.ignored += usize::from(matches!(verdict, Verdict::Ignored));
        let remark = remark.to_string();
        if self.arguments.is_json {
            self.start(id);
            return self.unsent += &json::test_ended(id, verdict.event(), &remark);
        }
        let [before, after] = match verdict {
            _ if remark.is_empty() => ["", ""],
            Verdict::Ignored => [", ", ""],
            _ => [" (", ")"],
        };
        let word = verdict.word(self.arguments.is_coloured, self.arguments.is_terse);
        // Writing to a string cannot fail.
        let _ = if self.arguments.is_terse {
            let failed = self.failures.len() + usize::from(matches!(verdict, Verdict::Failed));
            let is_full = (self.passed + self.ignored + failed).is_multiple_of(MARKS_IN_A_LINE);
            write!(self.unsent, "{word}{}", if is_full { "\n" } else { "" })
        } else {
            writeln!(self.unsent, "test {} ... {word}{before}{remark}{after}", Plain(id))
        };
    }

    /// Prints the failures and the totals, and gives the exit status.
    pub fn finish(mut self) -> io::Result<u8> {
        self.send()?;
        let mut out = io::BufWriter::new(io::stdout());
        let lists_failures = !self.failures.is_empty() && !self.arguments.is_json;
        if let Some(run) = self.run.as_ref().filter(|_| lists_failures) {
            writeln!(out, "\nfailures:\n")?;
            for id in &self.failures {
                writeln!(out, "---- {} ----\n{}\n", Plain(id), account(run, id).join("\n"))?;
            }
            writeln!(out, "failures:")?;
            self.failures.iter().try_for_each(|id| writeln!(out, "    {}", Plain(id)))?;
        }
        let has_failed =
            !self.failures.is_empty() || self.run.as_ref().is_some_and(|run| !run.ended);
        // That has an exit status and a message of its own, as under `faultpad run`.
        let tested_nothing = self.run.as_ref().is_some_and(|run| !run.attempted_any());
        let is_good = !has_failed && (!tested_nothing || self.arguments.is_part_of_a_run);
        let verdict = if is_good { Verdict::Passed } else { Verdict::Failed };
        let counts @ [passed, failed, ignored, filtered_out] =
            [self.passed, self.failures.len(), self.ignored, self.filtered_out];
        let seconds = self.start.elapsed().as_secs_f64();
        if self.arguments.is_json {
            out.write_all(json::suite_ended(verdict.event(), counts, seconds).as_bytes())?;
        } else {
            writeln!(
                out,
                "\ntest result: {}. {passed} passed; {failed} failed; {ignored} ignored; 0 measured; \
                 {filtered_out} filtered out; finished in {seconds:.2}s\n",
                verdict.word(self.arguments.is_coloured, false),
            )?;
        }
        out.flush().map(|()| if has_failed { FAILED } else { 0 })
    }

    fn send(&mut self) -> io::Result<()> {
        let mut out = io::stdout();
        out.write_all(self.unsent.as_bytes())?;
        self.unsent.clear();
        out.flush()
    }
}

impl Verdict {
    fn event(self) -> &'static str {
        match self {
            Self::Passed => "ok",
            Self::Ignored => "ignored",
            Self::Failed => "failed",
        }
    }

    fn word(self, is_coloured: bool, is_terse: bool) -> impl Display {
        let (word, mark, colour) = match self {
            Self::Passed => ("ok", ".", AnsiColor::Green),
            Self::Ignored => ("ignored", "i", AnsiColor::Yellow),
            Self::Failed => ("FAILED", "F", AnsiColor::Red),
        };
        let (word, style): (_, Style) = (if is_terse { mark } else { word }, colour.on_default());
        fmt::from_fn(move |out| {
            if is_coloured { write!(out, "{style}{word}{style:#}") } else { out.write_str(word) }
        })
    }
}

/// All that the report says about a failed test.
fn account(run: &Run, id: &str) -> Vec<String> {
    let mut lines = run.find(id).map(|check| run.account(&check)).unwrap_or_default();
    for incident in
        run.incidents.iter().filter(|incident| incident.id.as_deref().unwrap_or(THE_RUN) == id)
    {
        lines.push(incident.to_string());
    }
    lines
}
