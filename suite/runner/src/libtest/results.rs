//! Records in, and the standard test harness's output out.

use std::convert::Infallible;
use std::fmt::{self, Display, Write as _};
use std::format;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Instant;

use clap::builder::styling::{AnsiColor, Style};
use faultpad_report::Outcome;
use faultpad_report::read::{Event, Record, Scanner};
use faultpad_report::text::Plain;

use super::{Arguments, Choice};
use faultpad_core::plan::Plan;

/// The standard harness's exit status when a test has failed.
const FAILED: u8 = 101;

#[derive(Clone, Copy)]
enum Verdict {
    Passed,
    Ignored,
    Failed,
}

pub struct Results<'a> {
    arguments: &'a Arguments,
    is_coloured: bool,
    start: Instant,
    unsent: String,
    passed: usize,
    ignored: usize,
    filtered_out: usize,
    /// Each failed check's id, and what happened.
    failures: Vec<(String, String)>,
    /// The check that has a `try` and no outcome, or empty.
    open: String,
    /// How the open check went at first, if it went differently when repeated.
    retry: Option<String>,
    has_ended: bool,
}

pub fn tests(count: usize) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}

impl<'a> Results<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        Self {
            arguments,
            is_coloured: arguments.is_coloured(),
            start: Instant::now(),
            unsent: String::new(),
            passed: 0,
            ignored: 0,
            filtered_out: 0,
            failures: Vec::new(),
            open: String::new(),
            retry: None,
            has_ended: true,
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
                Choice::Ignored => self.show(check.id, Verdict::Ignored, ", a sweep"),
                Choice::FilteredOut => self.filtered_out += 1,
            }
            Ok::<_, Infallible>(())
        });
        self.unsent.insert_str(0, &format!("\nrunning {}\n", tests(count + self.ignored)));
        self.send().map(|()| wanted)
    }

    pub fn covers_all(&self) -> bool {
        self.ignored + self.filtered_out == 0
    }

    /// Shows each result as it comes, and gives the exit status.
    pub fn follow(mut self, records: impl Read) -> io::Result<u8> {
        let mut records = BufReader::with_capacity(64 << 10, records);
        let mut scanner = Scanner::default();
        self.has_ended = false;
        while let bytes @ [_, ..] = records.fill_buf()? {
            let Ok(()) = scanner.feed(bytes, |event| {
                if let Event::Record { record, .. } = event {
                    self.record(record);
                }
                Ok::<_, Infallible>(())
            });
            let length = bytes.len();
            records.consume(length);
            self.send()?;
        }
        self.finish()
    }

    fn record(&mut self, record: Record<'_>) {
        match record {
            Record::Try { id, .. } => id.clone_into(&mut self.open),
            Record::Retry { first, detail, .. } => self.retry = Some(describe(first, detail)),
            Record::Res { id, status, detail, .. } => {
                self.settle(id, Outcome::of_status(status), detail);
            }
            Record::Lost { id, cause, detail, .. } => {
                self.settle(id, Outcome::Lost, &format!("{cause}: {detail}"));
            }
            Record::End { .. } => self.has_ended = true,
            _ => {}
        }
    }

    fn settle(&mut self, id: &str, outcome: Outcome, detail: &str) {
        self.open.clear();
        let retry = self.retry.take();
        if outcome.is_bad(id, retry.is_some()) {
            let now = describe(outcome.as_str(), detail);
            let account = match retry {
                Some(first) => format!(
                    "after other checks: {first}\nin a fresh process: {now}\n\
                     Either an earlier check damaged the process, or this one is flaky."
                ),
                None => now,
            };
            return self.fail(id, account);
        }
        match outcome {
            // A prerequisite that nobody asked for is shown only if it fails.
            _ if !self.covers_all() && self.arguments.choose(id) != Choice::Run => {}
            Outcome::Pass => self.show(id, Verdict::Passed, ""),
            Outcome::Skip => self.show(id, Verdict::Ignored, format_args!(", {}", Plain(detail))),
            _ => {
                let observed = describe(outcome.as_str(), detail);
                self.show(id, Verdict::Passed, format_args!(" ({observed})"));
            }
        }
    }

    fn fail(&mut self, id: &str, account: String) {
        self.show(id, Verdict::Failed, "");
        self.failures.push((Plain(id).to_str().into(), account));
    }

    fn show(&mut self, id: &str, verdict: Verdict, remark: impl Display) {
        const MARKS_IN_A_LINE: usize = 88;
        self.passed += usize::from(matches!(verdict, Verdict::Passed));
        self.ignored += usize::from(matches!(verdict, Verdict::Ignored));
        let word = verdict.word(self.is_coloured, self.arguments.is_terse());
        // Writing to a string cannot fail.
        let _ = if self.arguments.is_terse() {
            let failed = self.failures.len() + usize::from(matches!(verdict, Verdict::Failed));
            let is_full = (self.passed + self.ignored + failed).is_multiple_of(MARKS_IN_A_LINE);
            write!(self.unsent, "{word}{}", if is_full { "\n" } else { "" })
        } else {
            writeln!(self.unsent, "test {} ... {word}{remark}", Plain(id))
        };
    }

    /// Prints the failures and the totals, and gives the exit status.
    pub fn finish(mut self) -> io::Result<u8> {
        let open = std::mem::take(&mut self.open);
        if !open.is_empty() {
            self.fail(&open, "it did not return, and the run stopped there".into());
        }
        self.send()?;
        let mut out = io::BufWriter::new(io::stdout());
        if !self.failures.is_empty() {
            writeln!(out, "\nfailures:\n")?;
            for (id, account) in &self.failures {
                writeln!(out, "---- {id} ----\n{account}\n")?;
            }
            writeln!(out, "failures:")?;
            self.failures.iter().try_for_each(|(id, _)| writeln!(out, "    {id}"))?;
        }
        let is_good = self.failures.is_empty() && self.has_ended;
        writeln!(
            out,
            "\ntest result: {}. {} passed; {} failed; {} ignored; 0 measured; {} filtered out; \
             finished in {:.2}s\n",
            if is_good { Verdict::Passed } else { Verdict::Failed }.word(self.is_coloured, false),
            self.passed,
            self.failures.len(),
            self.ignored,
            self.filtered_out,
            self.start.elapsed().as_secs_f64(),
        )?;
        out.flush().map(|()| if is_good { 0 } else { FAILED })
    }

    fn send(&mut self) -> io::Result<()> {
        let mut out = io::stdout();
        out.write_all(self.unsent.as_bytes())?;
        self.unsent.clear();
        out.flush()
    }
}

impl Verdict {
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

fn describe(outcome: &str, detail: &str) -> String {
    let separator = if detail.is_empty() { "" } else { ": " };
    format!("{}{separator}{}", Plain(outcome), Plain(detail))
}
