//! What a supervisor needs from whatever runs the checks.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use faultpad_report::read::Event;

use crate::Error;

/// Starts processes that run a suite, one at a time, and reads what they write.
///
/// Each writes a whole report of its share of the checks, and two more kinds of record:
///
/// - `needed|<id>`, before the `res` of a check that passed and that a later one needs.
/// - `suspect|<id>|<status>|<value>|<detail>`, in place of a bad `res` in a process that has had a
///   fault and an earlier check. The process then ends.
pub trait Launcher {
    /// What messages call the process.
    const NAME: &'static str = "the process";

    /// Starts a process. The one before it has been stopped.
    fn launch(&mut self, resume: &Resume) -> Result<(), Error>;

    /// Waits for output for at most `patience`, and hands over what came. Gives the process's exit
    /// status once it has ended and all that it wrote has been handed over.
    fn poll(
        &mut self,
        patience: Duration,
        each: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>>;

    /// Ends the process, if it still runs, and all that it started.
    fn stop(&mut self);

    /// The last lines that were not records, oldest first.
    fn log(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// Where a launch takes up the run.
#[derive(Clone, Debug, Default)]
pub struct Resume {
    /// The latest check to have a record, or empty.
    pub(crate) id: String,
    /// That check has a `try` and no outcome yet.
    pub(crate) is_open: bool,
    pub(crate) passed: Vec<String>,
}

impl Resume {
    /// How many prerequisites have passed so far.
    pub fn passed(&self) -> usize {
        self.passed.len()
    }

    /// `--from=ID` or `--after=ID`, unless this is the start, and then `--passed=ID` for each
    /// prerequisite that has passed, leaving out the first `known`.
    pub fn words(&self, known: usize) -> impl Iterator<Item = String> {
        let option = if self.is_open { "from" } else { "after" };
        let start = (!self.id.is_empty()).then(|| format!("--{option}={}", self.id));
        start.into_iter().chain(self.passed.iter().skip(known).map(|id| format!("--passed={id}")))
    }
}
