//! Why a run could not be made or finished.

use std::fmt::Display;
use std::io;
use std::path::Path;

use faultpad_report::WriteError;
use faultpad_report::diff::NotComparable;
use faultpad_report::text::Plain;

use crate::supervisor::MAX_IDLE_LAUNCHES;

/// Why a run could not be made or finished. Each is exit status 2, and is safe to print.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or a program that the user named is of no use.
    #[error("cannot {action} {}: {problem}", Plain(.name))]
    #[allow(missing_docs)] // the message says it
    Named { action: &'static str, name: String, problem: String },
    /// The report could not be written.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The baseline says nothing about this run.
    #[error(transparent)]
    NotComparable(#[from] NotComparable),
    /// No launch got as far as a record. It holds how the launch ended.
    #[error("no record came: {0}")]
    NoRecord(String),
    /// Several launches in a row settled no check. It holds how the last one ended.
    #[error("gave up after {MAX_IDLE_LAUNCHES} launches that finished no check: {0}")]
    NoProgress(String),
    /// A later launch started over, or ran other checks.
    #[error("a relaunch did not resume the run; does the probe read /app0/faultpad.args?")]
    NotResumed,
    /// The run ended without the announced number of checks or sections.
    #[error("the run announced {announced} {what}, but {reported} came; its log drops records")]
    #[allow(missing_docs)]
    Miscounted { what: &'static str, announced: u64, reported: u64 },
    /// Every check was skipped before its call.
    #[error("no check was attempted")]
    NothingAttempted,
    /// A signal asked this process to end. See [`obey_interrupt`](crate::obey_interrupt).
    #[error("interrupted")]
    Interrupted,
    /// The system refused a process, a pipe or memory.
    #[error("cannot run the checks: {0}")]
    System(#[from] io::Error),
}

impl Error {
    pub(crate) fn named(action: &'static str, path: &Path, problem: impl Display) -> Self {
        Self::Named { action, name: path.display().to_string(), problem: problem.to_string() }
    }
}
