//! Why a run could not be made or finished.

use std::fmt::Display;
use std::io;
use std::path::Path;

use faultpad_report::WriteError;
use faultpad_report::diff::NotComparable;
use faultpad_report::text::Plain;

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
    /// The system refused a process, a pipe or memory.
    #[error("cannot run the checks: {0}")]
    System(#[from] io::Error),
}

impl Error {
    pub(crate) fn named(action: &'static str, path: &Path, problem: impl Display) -> Self {
        Self::Named { action, name: path.display().to_string(), problem: problem.to_string() }
    }
}
