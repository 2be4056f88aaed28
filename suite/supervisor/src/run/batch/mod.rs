//! A range of checks, run in order by as many processes as it takes.

mod reading;

use std::mem;
use std::ops::Range;
use std::time::Instant;

use faultpad_report::resume::{Evidence, NextStep, Padding, Progress};
use faultpad_report::{CheckOutcome, Loss};

use super::ending::{Death, Ending, Observation};
use super::log::Log;
use super::pool::{Pool, Request};
use super::records::{Entry, Lines, Records};
use super::report::Report;
use super::{Settings, trial};
use crate::{Error, Remains, Route};
pub use reading::Reader;

/// A bad outcome of a check that was not the first in its process, with no fault to explain it.
pub struct Doubt {
    pub id: String,
    pub number: u64,
    /// The number of the first check in that process.
    pub process_start: u64,
    pub observation: Observation,
}

/// An attempt at the open check that does not stand until the check has been repeated.
struct EarlierAttempt {
    observation: Observation,
    /// Its log lines, frames and output.
    evidence: Lines,
    /// The start of its process, if an earlier check there may be a culprit.
    process_start: Option<u64>,
}

/// What is known of the running process.
#[derive(Default)]
struct Process {
    start: u64,
    header_records: usize,
    has_accepted: bool,
    /// The report is yet to say that a fresh process has taken over.
    is_unannounced: bool,
    is_untrusted: bool,
    has_reached_end: bool,
    /// The number and the id of the prerequisite that it is running again.
    prerequisite: Option<(u64, String)>,
    /// A later check needs the one whose outcome comes next.
    is_needed: bool,
    /// The running check's records, which go with its outcome if that stands.
    measures: Lines,
    evidence: Lines,
    /// The words of a snapshot that is not yet whole.
    snapshot: Vec<u64>,
    log: Log,
    /// When the running check's `try` came.
    check_start: Option<Instant>,
}

pub struct Batch {
    /// The checks' numbers. The end is out of reach until `meta` has told how many there are.
    pub range: Range<u64>,
    pub records: Records,
    /// The job that runs its process.
    pub job: Option<usize>,
    /// Whether the suite follows its assignments, once its first section has shown that.
    pub is_directed: Option<bool>,
    /// Results in the report that are still to be repeated.
    pub unconfirmed: Vec<Doubt>,
    /// Checks that went differently in a fresh process.
    pub victims: Vec<Doubt>,
    progress: Progress,
    process: Process,
    launches: u64,
    earlier_attempts: Vec<EarlierAttempt>,
    /// Prerequisites that ended a fresh process when they ran again.
    deadly_prerequisites: Vec<u64>,
    /// The next launch runs only the open check.
    repeats_alone: bool,
    /// The end of the range that the running process was given.
    launch_end: u64,
    /// A death that a lagging log could not place. It is recorded unless it happens again.
    unplaced_death: Option<Death>,
    /// A relaunch has run other checks than it was asked for.
    has_started_over: bool,
}

impl Batch {
    pub fn new(range: Range<u64>, route: Route) -> Self {
        let evidence = if route == Route::Direct { Evidence::Exact } else { Evidence::Inexact };
        Self {
            progress: Progress::new(range.start, evidence),
            launch_end: range.end,
            range,
            records: Records::default(),
            job: None,
            is_directed: None,
            unconfirmed: Vec::new(),
            victims: Vec::new(),
            process: Process::default(),
            launches: 0,
            earlier_attempts: Vec::new(),
            deadly_prerequisites: Vec::new(),
            repeats_alone: false,
            unplaced_death: None,
            has_started_over: false,
        }
    }

    fn is_first_launch_of_run(&self) -> bool {
        self.range.start == 0 && self.launches == 1
    }

    /// Starts a process at the first check that has no outcome.
    pub fn launch(
        &mut self,
        job: usize,
        pool: &mut Pool<'_>,
        report: &Report<'_>,
        settings: &Settings<'_>,
    ) -> Result<(), Error> {
        if self.launches > 0 {
            self.progress.process_started();
        }
        self.launches += 1;
        let (start, is_alone) = (self.progress.next(), mem::take(&mut self.repeats_alone));
        self.process =
            Process { start, is_unannounced: !self.is_first_launch_of_run(), ..Process::default() };
        self.launch_end = if is_alone { start + 1 } else { self.range.end };
        let checks = start..self.launch_end;
        let request = Request {
            checks: settings.is_supervised.then_some(std::slice::from_ref(&checks)),
            unmet: &[&report.unmet[..], &self.deadly_prerequisites].concat(),
            padding: if is_alone { Padding::Calls } else { Padding::None },
            is_last: settings.jobs == 1 && !is_alone,
            ..Request::default()
        };
        pool.launch(job, &request)?;
        self.job = Some(job);
        Ok(())
    }

    /// Takes in the end of its process, and says whether another is needed.
    pub fn process_ended(
        &mut self,
        ending: Ending,
        pool: &mut Pool<'_>,
        report: &mut Report<'_>,
        settings: &Settings<'_>,
    ) -> Result<bool, Error> {
        let route = pool.route();
        let Some((_, total)) = report.announced else {
            pool.print_remains();
            return Err(self.process.log.no_record(ending.into_death(route)));
        };
        if self.has_started_over {
            return Err(Error::NotResumed);
        }
        if !settings.is_supervised && !self.process.has_reached_end {
            return Err(Error::Unfinished(self.process.log.explain(ending.into_death(route))));
        }
        let unplaced = self.unplaced_death.take().filter(|_| !matches!(ending, Ending::Died(_)));
        unplaced.inspect(|death| self.records.death(death));
        let running = self.progress.next();
        self.add_remains(mem::take(&mut pool.remains), report);
        match ending.clone() {
            Ending::Finished => {}
            Ending::FailedToExit(death) => self.record_death(death.when("in its exit handlers")),
            // Records that a log damaged say nothing about the check, unless it happens every time.
            Ending::Garbled if self.progress.is_stuck() && self.progress.is_in_check() => {
                self.lose(&Ending::Garbled.into_death(route));
            }
            Ending::Garbled => {}
            Ending::Died(death) => self.died(death, pool, settings)?,
        }
        if self.process.is_needed && self.progress.next() > running {
            report.prerequisite_did_not_pass(running);
        }
        if self.progress.is_stuck() {
            return Err(Error::NoProgress(self.process.log.explain(ending.into_death(route))));
        }
        let end = self.range.end.min(total);
        // If a log has dropped a whole check, the final count shows it.
        let has_run_all = self.process.has_reached_end && self.launch_end >= end;
        // Only a launch knows what the `end` record says.
        let is_done = self.progress.next() >= end && (report.end.is_some() || end < total);
        Ok(!has_run_all && !is_done)
    }

    fn died(
        &mut self,
        death: Death,
        pool: &mut Pool<'_>,
        settings: &Settings<'_>,
    ) -> Result<(), Error> {
        let is_known = self.progress.is_in_check()
            && (settings.known)(self.progress.latest()) == Some(CheckOutcome::Lost);
        if pool.log_lags.is_none() && self.process.has_accepted && !is_known {
            pool.log_lags = Some(trial::log_lags(pool)?);
            if pool.log_lags == Some(true) {
                // The last record to arrive says nothing of where it died. From now on each `try`
                // is pushed through, and a silence may have been only the log's.
                self.unplaced_death = Some(death).filter(|death| death.cause != Loss::Timeout);
                return Ok(());
            }
        }
        let is_fresh = self.progress.tries_in_process() == 0;
        if let Some((number, id)) = self.process.prerequisite.take() {
            if is_fresh && !self.deadly_prerequisites.contains(&number) {
                self.deadly_prerequisites.push(number);
                self.progress.prerequisite_died();
            }
            let observation = Box::new(Observation::from(&death));
            self.records.close(Entry::Prerequisite { number, observation }, &id);
            return Ok(());
        }
        match self.progress.process_died() {
            NextStep::Continue => {
                let place = match self.progress.latest() {
                    "" => "before its first check".to_owned(),
                    latest => format!("after {latest}"),
                };
                self.record_death(death.when(place));
            }
            NextStep::Repeat if !is_known && !self.progress.is_stuck() => {
                self.doubt(Observation::from(&death));
                self.repeats_alone = pool.route() == Route::Emulator;
            }
            NextStep::Repeat | NextStep::Lose => self.lose(&death),
        }
        Ok(())
    }

    /// Adds to the evidence of the running check, or else to that of a death between checks.
    fn add_remains(&mut self, remains: Remains, report: &mut Report<'_>) {
        let id = if self.progress.is_in_check() { self.progress.latest() } else { "" };
        let evidence = &mut self.process.evidence;
        evidence.frames(id, &report.backtraces.frames(&remains.snapshot));
        evidence
            .write(|writer| remains.output.lines().try_for_each(|line| writer.output(id, line)));
    }

    fn record_death(&mut self, death: Death) {
        self.records.lines.take(&mut self.process.evidence);
        self.records.lines.log("", self.process.log.recent());
        self.records.death(&death);
    }

    /// Sets the running check's attempt aside, to be compared with the next.
    fn doubt(&mut self, observation: Observation) {
        let mut evidence = mem::take(&mut self.process.evidence);
        evidence.log(self.progress.latest(), self.process.log.recent());
        let has_suspects = !self.process.is_untrusted && self.progress.tries_in_process() > 1;
        let process_start = has_suspects.then_some(self.process.start);
        self.earlier_attempts.push(EarlierAttempt { observation, evidence, process_start });
        self.progress.interrupt();
    }

    fn lose(&mut self, death: &Death) {
        let id = self.progress.latest().to_owned();
        self.write_retries(&id, self.progress.next(), &death.into());
        self.records.lines.take(&mut self.process.evidence);
        self.write_time(&id, Instant::now());
        self.records.lines.log(&id, self.process.log.recent());
        self.records
            .lines
            .write(|writer| writer.lost(&id, death.cause, death.value, &death.detail));
        self.records.close(Entry::Outcome(CheckOutcome::Lost), &id);
        self.progress.settle_lost();
    }

    #[inline]
    fn write_time(&mut self, id: &str, now: Instant) {
        if let Some(start) = self.process.check_start.take().filter(|&start| start != now) {
            self.records.lines.write(|writer| writer.time(id, now - start));
        }
    }

    /// Writes a `retry` for each earlier attempt at the open check that went differently.
    fn write_retries(&mut self, id: &str, number: u64, last: &Observation) {
        let mut attempts = mem::take(&mut self.earlier_attempts);
        attempts.dedup_by(|a, b| a.observation.is_like(&b.observation));
        for mut attempt in attempts.into_iter().filter(|it| !it.observation.is_like(last)) {
            let Observation { outcome, value, detail, .. } = &attempt.observation;
            self.records.lines.take(&mut attempt.evidence);
            self.records.lines.write(|writer| writer.retry(id, outcome.as_str(), *value, detail));
            self.records.close(Entry::Retry, id);
            if let Some(process_start) = attempt.process_start {
                let observation = attempt.observation;
                self.victims.push(Doubt { id: id.to_owned(), number, process_start, observation });
            }
        }
    }
}
