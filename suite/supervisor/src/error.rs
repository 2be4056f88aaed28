//! Why a run could not be made or finished.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use faultpad_report::WriteError;
use faultpad_report::diff::NotComparable;
use faultpad_report::resume::MAX_IDLE_LAUNCHES;
use faultpad_report::text::Plain;

/// Why a run could not be made or finished. Each is safe to print.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file or a program that the user named is of no use.
    #[allow(missing_docs)] // "cannot <action> <name>: <problem>"
    Named { action: &'static str, name: String, problem: String },
    /// The report could not be written.
    Write(WriteError),
    /// The baseline says nothing about this run.
    NotComparable(NotComparable),
    /// No launch got as far as a record. It holds how the launch ended.
    NoRecord(String),
    /// Several launches in a row settled no check. It holds how the last one ended.
    NoProgress(String),
    /// The only launch of a run with no supervision did not reach its end. It holds how it ended.
    Unfinished(String),
    /// A later launch started over, or ran other checks.
    NotResumed,
    /// The run ended without the announced number of checks or sections.
    #[allow(missing_docs)] // `what` is "checks" or "sections"
    Miscounted { what: &'static str, announced: u64, reported: u64 },
    /// Every check was skipped before its call.
    NothingAttempted,
    /// A signal asked this process to end. See [`obey_interrupt`](crate::obey_interrupt).
    Interrupted,
    /// The system refused a process, a pipe or memory.
    System(io::Error),
}

impl Error {
    pub(crate) fn named(action: &'static str, path: &Path, problem: impl Display) -> Self {
        Self::Named { action, name: path.display().to_string(), problem: problem.to_string() }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { action, name, problem } => {
                write!(out, "cannot {action} {}: {problem}", Plain(name))
            }
            Self::Write(error) => error.fmt(out),
            Self::NotComparable(error) => error.fmt(out),
            Self::NoRecord(ending) => write!(out, "no record came: {ending}"),
            Self::NoProgress(ending) => {
                write!(
                    out,
                    "gave up after {MAX_IDLE_LAUNCHES} launches that finished no check: {ending}"
                )
            }
            Self::Unfinished(ending) => write!(out, "the run did not end: {ending}"),
            Self::NotResumed => out.write_str(
                "a relaunch did not resume the run; does the probe read /app0/faultpad.args?",
            ),
            Self::Miscounted { what, announced, reported } => write!(
                out,
                "the run announced {announced} {what}, but {reported} came; its log drops records"
            ),
            Self::NothingAttempted => out.write_str("no check was attempted"),
            Self::Interrupted => out.write_str("interrupted"),
            Self::System(error) => write!(out, "cannot run the checks: {error}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

impl From<NotComparable> for Error {
    fn from(error: NotComparable) -> Self {
        Self::NotComparable(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}
