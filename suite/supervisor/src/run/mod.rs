//! Making one report out of as many launches as it takes.
//!
//! The checks are cut into [batches](batch), which run on the jobs of a [pool](pool) and enter the
//! [report](report) in order. Then the bad results are [confirmed](confirm), and the
//! [culprits](culprit) of those that do not repeat are looked for.

mod batch;
mod confirm;
mod culprit;
mod ending;
pub(crate) mod log;
pub(crate) mod pool;
mod records;
mod report;
mod stubs;
mod trial;

use std::collections::VecDeque;
use std::time::Instant;

use faultpad_report::gate::Verdict;
use faultpad_report::{CheckOutcome, Sink};

use crate::{Error, Isolation, Launcher, Route};
use batch::{Batch, Doubt, Reader};
pub use pool::Limits;
use pool::Pool;
use report::Report;

/// How a run is supervised.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// The time limits.
    pub limits: Limits,
    /// How many processes may run at once.
    pub jobs: usize,
    /// If not, there is one launch, and nothing is repeated.
    pub is_supervised: bool,
    /// Whether to bisect the checks before one that is bad only in sequence.
    pub names_culprits: bool,
    /// A check's outcome in the baseline. The same outcome in this run is not repeated.
    pub known: &'a dyn Fn(&str) -> Option<CheckOutcome>,
    /// The ELF file that an eboot was made from, for backtraces.
    pub eboot_elf: Option<&'a std::path::Path>,
}

impl Settings<'_> {
    /// One job, with no baseline.
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            jobs: 1,
            is_supervised: true,
            names_culprits: true,
            known: &|_| None,
            eboot_elf: None,
        }
    }

    /// As the command line asks, with no baseline.
    pub fn for_isolation(isolation: &Isolation, limits: Limits) -> Self {
        Self {
            jobs: isolation.job_count(),
            is_supervised: isolation.is_supervised(),
            ..Self::new(limits)
        }
    }
}

/// Runs a suite to its end, however often its process dies or hangs, and writes the report.
pub fn supervise(
    launcher: &mut dyn Launcher,
    settings: &Settings<'_>,
    sink: &mut dyn Sink,
) -> Result<Verdict, Error> {
    let mut run = Supervision {
        pool: Pool::new(launcher, settings.limits, settings.jobs),
        report: Report::new(sink),
        settings,
        batches: VecDeque::new(),
        unconfirmed: Vec::new(),
        victims: Vec::new(),
    };
    let finds_stubs = settings.is_supervised && run.pool.route() == Route::Emulator;
    run.report.functions = finds_stubs.then(stubs::Functions::default);
    run.report.backtraces = crate::backtrace::Backtraces::new(settings.eboot_elf);
    run.all_batches()?;
    let Supervision { mut pool, mut report, unconfirmed, mut victims, .. } = run;
    report.close_checks()?;
    victims.extend(confirm::confirm(unconfirmed, &mut pool, &mut report)?);
    if settings.names_culprits {
        culprit::name_culprits(victims, &mut pool, &mut report)?;
    }
    if let Some(functions) = report.functions.take() {
        functions.find_stubs(&mut pool, &mut report.unsent)?;
    }
    if pool.has_leftovers() && settings.is_supervised {
        trial::remove_leftovers(&mut pool)?;
    }
    report.finish()
}

struct Supervision<'a> {
    pool: Pool<'a>,
    report: Report<'a>,
    settings: &'a Settings<'a>,
    /// Those that are not yet whole in the report, in order.
    batches: VecDeque<Batch>,
    unconfirmed: Vec<Doubt>,
    victims: Vec<Doubt>,
}

impl Supervision<'_> {
    fn all_batches(&mut self) -> Result<(), Error> {
        // With several jobs, the first launch's task is to tell how many checks there are.
        let mut assigned = if self.settings.jobs == 1 { u64::MAX } else { 1 };
        self.start(0..assigned)?;
        let mut is_directed = false;
        while !self.batches.is_empty() {
            let polled = self.poll();
            is_directed |= self.batches[0].is_directed == Some(true);
            // Before any error ends the run, so that the report has all that is known.
            self.pass_on()?;
            polled?;
            pool::check_interrupt()?;
            let total = self.report.announced.map_or(0, |(_, checks)| checks);
            while is_directed && assigned < total && self.pool.free_job().is_some() {
                let end = total.min(assigned + self.batch_size(total - assigned, total));
                self.start(std::mem::replace(&mut assigned, end)..end)?;
            }
        }
        Ok(())
    }

    /// Batches shrink towards the end, so that the jobs finish together. The sizes depend only on
    /// the counts, so each check has the same neighbours in every run.
    fn batch_size(&self, left: u64, total: u64) -> u64 {
        let jobs = self.settings.jobs as u64;
        match self.pool.route() {
            Route::Direct => (left / (4 * jobs)).max(total / (64 * jobs)).max(1),
            // An emulator takes long to start.
            Route::Emulator => total.div_ceil(2 * jobs),
        }
    }

    fn start(&mut self, checks: std::ops::Range<u64>) -> Result<(), Error> {
        let job = self.pool.free_job().expect("a batch starts only on a free job");
        let mut batch = Batch::new(checks, self.pool.route());
        batch.launch(job, &mut self.pool, &self.report, self.settings)?;
        self.batches.push_back(batch);
        Ok(())
    }

    /// Waits a moment, takes in what has come, and replaces the processes that have ended.
    fn poll(&mut self) -> Result<(), Error> {
        let Self { pool, report, settings, .. } = self;
        let (waited, now) = (pool.wait(), Instant::now());
        for batch in &mut self.batches {
            let Some(job) = batch.job else { continue };
            if let Some(ending) =
                pool.poll(job, waited, &mut Reader { batch, report, settings, now })?
            {
                // A process that an interrupt has ended did not die of its check.
                pool::check_interrupt()?;
                if batch.process_ended(ending, pool, report, settings)? {
                    batch.launch(job, pool, report, settings)?;
                } else {
                    batch.job = None;
                }
            }
        }
        Ok(())
    }

    /// Writes every record that no unfinished batch comes before.
    fn pass_on(&mut self) -> Result<(), Error> {
        while let Some(first) = self.batches.front_mut() {
            self.report.add(&mut first.records);
            if first.job.is_some() {
                break;
            }
            self.unconfirmed.append(&mut first.unconfirmed);
            self.victims.append(&mut first.victims);
            self.batches.pop_front();
        }
        Ok(self.report.send()?)
    }
}
