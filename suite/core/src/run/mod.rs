//! Running a plan in one process: a `try`, a guarded call and a `res` for each check.

mod checks;
mod evidence;
mod incidents;
mod journal;
mod prerequisites;
mod stubs;

use core::fmt;
use core::time::Duration;

use faultpad::Signals;
use faultpad::hal::PlatformError;
use faultpad_report::gate::{Score, Verdict};
use faultpad_report::resume::{Assignment, Journal, Message, Padding};
use faultpad_report::{Sink, Tally, WriteError, Writer};

use crate::plan::{Flag, Plan};
use crate::platform::{port, services};
use crate::running::Executor;
use crate::settings;
use incidents::Counters;

/// How one process runs a plan.
#[derive(Clone, Debug, Default)]
pub struct Launch<'a> {
    /// Switches the guard off, so that a fault ends the process.
    pub no_guard: bool,
    /// What its supervisor asks of it, if it has one.
    pub assignment: Assignment<'a>,
    /// The unfinished report that it continues, from [`Plan::journal`].
    pub journal: Option<Journal<'a>>,
    /// What a new report's `journal` record holds, if a later process may continue the report.
    pub journal_key: Option<u64>,
}

/// What a process came to.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The verdict on its checks. It is `Unfinished` or `Failed` if it left the rest to another.
    pub verdict: Verdict,
    /// The results in its report.
    pub tally: Tally,
    /// It got to the end of its checks.
    pub has_reached_end: bool,
    /// Nothing has faulted or been left running, so no lock is held for ever.
    pub is_process_trusted: bool,
}

/// Why a run did not reach its end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum RunError {
    /// The report could not be written.
    Write(WriteError),
    /// The platform gave no memory for the checks' stack.
    Stack(PlatformError),
}

impl fmt::Display for RunError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(error) => error.fmt(out),
            Self::Stack(error) => write!(out, "there is no stack to run checks on: {error}"),
        }
    }
}

impl core::error::Error for RunError {}

impl From<WriteError> for RunError {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

/// Whether the process goes on to its next check, or leaves that to a fresh one.
type Flow = core::ops::ControlFlow<()>;

struct Run<'a> {
    plan: &'a Plan,
    writer: Writer<&'a mut dyn Sink>,
    score: Score,
    padding: Padding,
    /// A supervisor reads its messages, and will start a fresh process if this one stops.
    is_supervised: bool,
    is_guarded: bool,
    /// Nothing has faulted in this process or been left running there.
    is_trusted: bool,
    /// How many checks this process has started.
    attempts: u64,
    /// The report already has the next check's `try`, from a process that died there.
    is_repeating: bool,
    /// The next check's `try` was written before its prerequisites ran again.
    has_early_try: bool,
    counters: Counters,
    section: Option<&'a str>,
}

impl Plan {
    /// Runs checks on the calling thread, and writes their report.
    pub fn run<'a>(
        &'a self,
        launch: Launch<'a>,
        sink: &'a mut dyn Sink,
    ) -> Result<Summary, RunError> {
        let Assignment { checks, unmet, padding, finds_stubs, .. } = launch.assignment;
        let mut run = Run {
            plan: self,
            writer: Writer::new(sink),
            score: Score::default(),
            padding,
            is_supervised: checks.is_some(),
            is_guarded: false,
            is_trusted: true,
            attempts: 0,
            is_repeating: false,
            has_early_try: false,
            // A stray can come as soon as the guard is in.
            counters: Counters::now(),
            section: None,
        };
        let first = match launch.journal {
            Some(journal) => run.take_over(journal, launch.no_guard)?,
            None => run.write_header(launch.no_guard, launch.journal_key).map(|()| 0)?,
        };
        if run.is_supervised && crate::ABI.is_console {
            crate::snapshot::start(None);
        }
        self.resolve();
        let total = self.check_count();
        unmet.below(total).for_each(|number| self.index.set(self.position_of(number), Flag::Unmet));
        let executor = &mut Executor::new().map_err(RunError::Stack)?;
        let flow = match checks {
            Some(numbers) if finds_stubs => run.find_stubs(executor, numbers.below(total))?,
            Some(numbers) => run.checks(executor, &mut numbers.below(total))?,
            None => run.checks(executor, &mut (first..total))?,
        };
        if flow.is_continue() {
            run.write_end()?;
        }
        run.pad(Padding::Ends)?;
        let verdict = run.score.verdict();
        Ok(Summary {
            verdict,
            tally: run.score.tally(),
            has_reached_end: flow.is_continue(),
            is_process_trusted: run.is_trusted,
        })
    }

    /// Does once what each forked child's [`run`](Self::run) would do, and then finds done.
    pub fn prepare_for_children(&self) {
        self.resolve();
        install_guard(false);
        // A child that finds no stack tries for itself, and reports the error.
        let _ = Executor::new();
    }
}

fn install_guard(no_guard: bool) {
    services().install(if no_guard { Signals::empty() } else { Signals::all() });
}

impl Run<'_> {
    /// Installs the guard once the first records are out, in case that ends the process.
    fn write_header(&mut self, no_guard: bool, journal_key: Option<u64>) -> Result<(), WriteError> {
        let (labels, (sections, checks)) = (port().labels, self.plan.counts);
        self.writer.meta(sections, checks)?;
        self.tell(Message::Accepted)?;
        self.writer.build(self.plan.suite.build, labels.target)?;
        self.writer.context(labels.context, labels.basis)?;
        if let Some([name, basis]) = &*settings::C_LIBRARY.lock() {
            self.writer.libc(name, basis)?;
        }
        self.writer.flush()?;
        install_guard(no_guard);
        let mut written = Ok(());
        services().installation(&mut |is_on, detail| {
            (self.is_guarded, written) = (is_on, self.writer.guard(is_on, detail));
        });
        written?;
        self.writer.filter(self.plan.filters.split_ascii_whitespace())?;
        if let Some(key) = journal_key {
            self.writer.extra("journal", &[&format_args!("{key:#x}")])?;
        }
        self.pad(Padding::Ends)?;
        if self.padding == Padding::Test {
            self.tell(Message::Flushed)?;
            self.writer.flush()?;
            // The supervisor ends the process long before this is over.
            (0..50).for_each(|_| services().pause(Duration::from_millis(100)));
        }
        Ok(())
    }

    fn write_end(&mut self) -> Result<(), WriteError> {
        self.report_incidents()?;
        self.close_section()?;
        self.writer.tally(&self.score.tally())?;
        self.score.end();
        self.writer.end(port().labels.channel)
    }

    fn close_section(&mut self) -> Result<(), WriteError> {
        self.section
            .take()
            .map_or(Ok(()), |id| self.writer.section_tally(id, &self.score.close_section()))
    }

    /// Adds a message for the supervisor, if there is one.
    fn tell(&mut self, message: Message<'_>) -> Result<(), WriteError> {
        if self.is_supervised { message.write(&mut self.writer) } else { Ok(()) }
    }

    /// Sends what is held, and behind it filler if the supervisor wants some at such a `place`.
    #[inline]
    fn pad(&mut self, place: Padding) -> Result<(), WriteError> {
        self.writer.flush()?;
        let is_wanted =
            self.padding == place || (place == Padding::Ends && self.padding != Padding::None);
        if is_wanted { Message::pad(&mut self.writer) } else { Ok(()) }
    }

    /// Notes that a fault, or code that was cut short or is still running, may have done damage.
    fn distrust(&mut self) -> Result<(), WriteError> {
        if core::mem::take(&mut self.is_trusted) { self.tell(Message::Untrusted) } else { Ok(()) }
    }
}
