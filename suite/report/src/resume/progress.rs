//! The state machine: given what has been recorded, what runs next.

use core::fmt;

use crate::id;

/// How many launches in a row may finish no check.
pub const MAX_IDLE_LAUNCHES: u32 = 4;

/// How well a dangling `try` shows that its check ended the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Every record arrived, and nothing else ends the process.
    Exact,
    /// The last records may be missing from a log, or a person may have closed the program.
    Inexact,
}

/// Whether a `try` is new to the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// It belongs in the report.
    First,
    /// The report already has a `try` for this check.
    Repeat,
}

/// What to do after a process has died or hung.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextStep {
    /// Run the open check again, as the first of a fresh process.
    Repeat,
    /// Write `lost` for the open check, [settle](Progress::settle_lost) it, and go on.
    Lose,
    /// No check was running. Record the death, and go on.
    Continue,
}

/// A record cannot follow those before it, so some were dropped or damaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfOrder;

impl fmt::Display for OutOfOrder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the records are out of order")
    }
}

impl core::error::Error for OutOfOrder {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    BetweenChecks,
    Running,
    /// The check has a `try` and no outcome, and the present process has not started it.
    AwaitingRepeat,
}

/// How far a run has come. Call the method for each event, in the order of the events.
#[derive(Clone, Debug)]
pub struct Progress {
    evidence: Evidence,
    next: u64,
    phase: Phase,
    id_bytes: [u8; id::MAX_LENGTH],
    id_length: usize,
    tries_in_process: u64,
    /// A process has already died in the open check.
    has_died_once: bool,
    launches_since_outcome: u32,
}

impl Progress {
    /// A run whose first process has just started, at the check with this number.
    pub const fn new(first: u64, evidence: Evidence) -> Self {
        Self {
            evidence,
            next: first,
            phase: Phase::BetweenChecks,
            id_bytes: [0; id::MAX_LENGTH],
            id_length: 0,
            tries_in_process: 0,
            has_died_once: false,
            launches_since_outcome: 1,
        }
    }

    /// The number of the first check that has no outcome, which is where a new process starts.
    pub const fn next(&self) -> u64 {
        self.next
    }

    /// The id of the latest check to have a record, or nothing.
    pub fn latest(&self) -> &str {
        str::from_utf8(&self.id_bytes[..self.id_length]).unwrap_or_default()
    }

    /// Whether the latest check has a `try` and no outcome.
    pub fn is_open(&self) -> bool {
        self.phase != Phase::BetweenChecks
    }

    /// Whether the present process is in a check.
    pub fn is_in_check(&self) -> bool {
        self.phase == Phase::Running
    }

    /// Whether the present process is in this check.
    #[inline]
    pub fn is_running(&self, id: &str) -> bool {
        self.is_in_check() && self.is_latest(id)
    }

    /// How many checks the present process has started.
    pub const fn tries_in_process(&self) -> u64 {
        self.tries_in_process
    }

    /// Whether [`MAX_IDLE_LAUNCHES`] in a row, the present one included, have finished no check.
    pub const fn is_stuck(&self) -> bool {
        self.launches_since_outcome >= MAX_IDLE_LAUNCHES
    }

    /// Another process has started. A check that the one before left open is to be repeated.
    pub fn process_started(&mut self) {
        self.interrupt();
        self.tries_in_process = 0;
        self.launches_since_outcome += 1;
    }

    /// A `try` has come.
    #[inline]
    pub fn attempt(&mut self, id: &str) -> Result<Attempt, OutOfOrder> {
        let attempt = self.open(id)?;
        self.phase = Phase::Running;
        self.tries_in_process += 1;
        Ok(attempt)
    }

    /// An outcome has come. Only a check that was skipped may have one without a `try`.
    #[inline]
    pub fn settle(&mut self, id: &str) -> Result<(), OutOfOrder> {
        if !self.is_running(id) {
            self.open(id)?;
        }
        self.settle_lost();
        Ok(())
    }

    /// The open check has got its outcome from outside its process.
    #[inline]
    pub fn settle_lost(&mut self) {
        self.next += 1;
        self.phase = Phase::BetweenChecks;
        self.has_died_once = false;
        self.launches_since_outcome = 0;
    }

    /// The running check is to be repeated, though it did not end its process.
    pub fn interrupt(&mut self) {
        if self.phase == Phase::Running {
            self.phase = Phase::AwaitingRepeat;
        }
    }

    /// The process has died in a prerequisite, which the next one will leave out. That is progress
    /// too, so the launch does not count as idle.
    pub fn prerequisite_died(&mut self) {
        self.launches_since_outcome = self.launches_since_outcome.saturating_sub(1);
    }

    /// The process has died or hung.
    ///
    /// A check is lost only if it was the first of its process, since an earlier one may otherwise
    /// be to blame. With inexact evidence it must also have died there twice.
    pub fn process_died(&mut self) -> NextStep {
        if self.phase != Phase::Running {
            return NextStep::Continue;
        }
        self.phase = Phase::AwaitingRepeat;
        let is_certain = self.evidence == Evidence::Exact || self.has_died_once;
        self.has_died_once = true;
        if self.tries_in_process == 1 && is_certain { NextStep::Lose } else { NextStep::Repeat }
    }

    #[inline]
    fn is_latest(&self, id: &str) -> bool {
        self.id_bytes[..self.id_length] == *id.as_bytes()
    }

    #[inline]
    fn open(&mut self, id: &str) -> Result<Attempt, OutOfOrder> {
        match (self.phase, self.is_latest(id)) {
            (Phase::AwaitingRepeat, true) => Ok(Attempt::Repeat),
            (Phase::BetweenChecks, false) => {
                let room = self.id_bytes.get_mut(..id.len()).ok_or(OutOfOrder)?;
                room.copy_from_slice(id.as_bytes());
                self.id_length = id.len();
                Ok(Attempt::First)
            }
            _ => Err(OutOfOrder),
        }
    }
}
