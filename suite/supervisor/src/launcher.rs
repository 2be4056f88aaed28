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

    /// The records of a launch were out of order. A launcher that has a safer way to read them
    /// uses it from now on.
    fn records_were_damaged(&mut self) {}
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
