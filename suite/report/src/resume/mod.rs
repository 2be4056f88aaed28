//! Continuing a run in a new process, with no `std` and no allocator.
//!
//! ```
//! use faultpad_report::resume::{Evidence, NextStep, Progress};
//!
//! let mut progress = Progress::new(0, Evidence::Exact);
//! progress.attempt("libc/strlen")?;
//! progress.settle("libc/strlen")?;
//! progress.attempt("libc/exit")?;
//! // An earlier check may be to blame, so this one gets a process of its own.
//! assert_eq!(progress.process_died(), NextStep::Repeat);
//!
//! progress.process_started();
//! progress.attempt("libc/exit")?;
//! assert_eq!(progress.process_died(), NextStep::Lose);
//! # Ok::<(), faultpad_report::resume::OutOfOrder>(())
//! ```
//!
//! [`Progress`] holds the rules. A supervisor feeds it the records of a live process, which it
//! directs with an [`Assignment`] and which answers with [`Message`]s. A program with no
//! supervisor feeds it its own unfinished report, through a [`Journal`].
//!
//! A check's *number* is its place among the selected checks, counted from 0.

mod assignment;
mod journal;
mod message;
mod progress;
pub mod snapshot;

pub use assignment::{Assignment, BadWord, KnownResult, Numbers, Padding};
pub use journal::Journal;
pub use message::{Finding, Message, Response};
pub use progress::{Attempt, Evidence, MAX_IDLE_LAUNCHES, NextStep, OutOfOrder, Progress};

use crate::Status;
use crate::id::CheckKind;

/// When a result is repeated in a fresh process, to see whether an earlier check caused it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confirmation {
    /// It needs no repeat.
    Never,
    /// It is written now, and repeated with the other bad results once every check has run.
    AtTheEnd,
    /// It is not written. The process ends, and the next one starts with this check.
    AtOnce,
}

impl Confirmation {
    /// The rule for a result that the baseline does not have.
    ///
    /// `is_first` says that no other check ran before it in its process, and `was_trusted` that
    /// nothing there had faulted or been left running.
    #[inline]
    pub fn of(id: &str, status: Status, is_first: bool, was_trusted: bool) -> Self {
        if is_first || matches!(status, Status::Pass | Status::Skip) {
            return Self::Never;
        }
        match CheckKind::of(id) {
            CheckKind::Ordinary if was_trusted => Self::AtTheEnd,
            CheckKind::Ordinary => Self::AtOnce,
            // The self-test and the sweeps are there to crash.
            _ if status == Status::Crash || was_trusted => Self::Never,
            _ => Self::AtOnce,
        }
    }
}
