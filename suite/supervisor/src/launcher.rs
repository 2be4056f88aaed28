//! What a supervisor needs from whatever runs the checks.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use faultpad_report::read::Event;
use faultpad_report::resume::Assignment;

use crate::Error;

/// Starts processes that run a suite, and reads what they write.
///
/// A *job* is a place for one process at a time. Jobs are numbered from 0, and
/// [`Settings::jobs`](crate::Settings::jobs) says how many are used.
pub trait Launcher {
    /// How the processes are reached.
    fn route(&self) -> Route;

    /// Starts a process. The job's previous one has been stopped.
    fn launch(&mut self, job: usize, assignment: &Assignment<'_>) -> Result<(), Error>;

    /// Waits until some job may have news, for at most `patience`.
    fn wait(&mut self, patience: Duration);

    /// Hands over what a job has written, without waiting. Gives the process's exit status once it
    /// has ended and all that it wrote has been handed over.
    fn read(
        &mut self,
        job: usize,
        each: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>>;

    /// Ends a job's process, if it still runs, and all that it started. `each` gets a last line of
    /// its log that has no line feed.
    fn stop(&mut self, job: usize, each: &mut dyn FnMut(Event<'_>));

    /// Has a process that hangs take a snapshot of itself. It is stopped next.
    fn sample(&mut self, _job: usize) {}

    /// What a job's process left behind, once it has been stopped.
    fn remains(&mut self, _job: usize) -> Remains {
        Remains::default()
    }

    /// The records of a launch were out of order. A launcher that has a safer way to read them
    /// uses it from now on.
    fn records_were_damaged(&mut self) {}
}

/// What a process had no chance to put into records.
#[derive(Clone, Debug, Default)]
pub struct Remains {
    /// A [snapshot](faultpad_report::resume::snapshot) of the thread that ended it or hung.
    pub snapshot: Vec<u64>,
    /// What it printed since its last result.
    pub output: String,
}

/// What lies between the supervisor and the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Nothing: every record arrives, the exit status is the suite's, and a launch is cheap.
    Direct,
    /// An emulator, whose log may hold lines back and whose exit status means nothing.
    Emulator,
}

impl Route {
    /// What messages call the process.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Direct => "the process",
            Self::Emulator => "the emulator",
        }
    }
}
