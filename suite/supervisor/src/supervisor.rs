//! Launching again until the run has ended.

use std::fmt::Write;

use faultpad_report::Sink;
use faultpad_report::text::Plain;

use crate::merge::Merger;
use crate::watch::{Ending, watch};
use crate::{Error, Launcher, Limits, Resume};

/// How many launches in a row may finish no check.
pub(crate) const MAX_IDLE_LAUNCHES: u32 = 4;

/// Makes one report of a run, however often its process dies or hangs.
pub struct Supervisor<L> {
    launcher: L,
    limits: Limits,
}

impl<L: Launcher> Supervisor<L> {
    /// Makes the first launch, so that a command that cannot start is known before a file is opened.
    pub fn start(mut launcher: L, limits: Limits) -> Result<Self, Error> {
        launcher.launch(&Resume::default())?;
        Ok(Self { launcher, limits })
    }

    /// Writes the whole report. Gives 1 if something failed, crashed, was lost or was retried, or 0.
    pub fn run(mut self, sink: &mut dyn Sink) -> Result<u8, Error> {
        let mut merger = Merger::new(sink);
        let mut idle_launches = 0;
        loop {
            let reported = merger.report().checks();
            let ending = self.watch(&mut merger)?;
            if merger.report().has_ended() {
                return merger.report().exit_status();
            }
            idle_launches += 1;
            let is_last_chance = idle_launches == MAX_IDLE_LAUNCHES;
            // Records that a log damaged say nothing about the check, unless it happens every time.
            if is_last_chance || !matches!(ending, Ending::Garbled) {
                let (loss, value, detail) = ending.as_loss(L::NAME);
                merger.lose(loss, value, &with_log_in_line(detail, &self.launcher.log()))?;
            }
            if merger.report().checks() > reported {
                idle_launches = 0;
            } else if is_last_chance {
                return Err(Error::NoProgress(explain(ending, &self.launcher)));
            }
            self.launcher.launch(merger.next_launch())?;
        }
    }

    /// Like [`run`](Self::run), with no second launch. If the process does not reach its end, the
    /// report stops where it did, and the inner `Err` says what happened.
    pub(crate) fn run_once(mut self, sink: &mut dyn Sink) -> Result<Result<u8, String>, Error> {
        let mut merger = Merger::new(sink);
        let ending = self.watch(&mut merger)?;
        if merger.report().has_ended() {
            merger.report().exit_status().map(Ok)
        } else {
            Ok(Err(explain(ending, &self.launcher)))
        }
    }

    fn watch(&mut self, merger: &mut Merger<'_>) -> Result<Ending, Error> {
        let ending = watch(&mut self.launcher, self.limits, merger)?;
        if merger.report().has_begun() {
            Ok(ending)
        } else {
            Err(no_record(ending, &self.launcher))
        }
    }
}

/// Why a launch gave no record. A probe that refuses its options says so itself, and how the
/// emulator took its exit is then beside the point.
pub(crate) fn no_record<L: Launcher>(ending: Ending, launcher: &L) -> Error {
    let said = launcher.log().into_iter().find_map(|line| {
        let (prefix, words) = line.split_once("faultpad: ")?;
        (prefix.is_empty() || prefix.ends_with(' ')).then_some(words)
    });
    Error::NoRecord(match said {
        Some(words) => format!("the probe says: {}", Plain(words)),
        None => explain(ending, launcher),
    })
}

/// How a launch ended, with its log below, safe to print.
fn explain<L: Launcher>(ending: Ending, launcher: &L) -> String {
    let (.., mut text) = ending.as_loss(L::NAME);
    let log = launcher.log();
    if !log.is_empty() {
        text += "; its last output:";
    }
    for line in log {
        let _ = write!(text, "\n  {}", Plain(line));
    }
    text
}

/// Adds as many of the last lines as a record with the longest id has room for.
fn with_log_in_line(detail: String, log: &[&str]) -> String {
    const ROOM: usize = 600;
    const LINES: usize = 5;
    let mut used = 0;
    let fits = |line: &&str| {
        used += line.len();
        used <= ROOM
    };
    let lines = log.iter().rev().map(|line| &line[..line.floor_char_boundary(ROOM / 2)]);
    let mut kept: Vec<_> = lines.take(LINES).take_while(fits).collect();
    kept.reverse();
    if kept.is_empty() { detail } else { format!("{detail}; last output: {}", kept.join(" / ")) }
}
