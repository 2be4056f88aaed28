//! The four primitives that the guard is built on.

#![allow(unsafe_code)]

use core::fmt;

use crate::jump::Landing;
use crate::{Action, Mask, Signal, Threads, Trap};

/// A platform that can deliver faults: sigaction, mask, jump and thread-exit.
///
/// Methods take no `self`, because a process has one set of signal handlers. The four primitives
/// run inside signal handlers, so they must not allocate, lock, format or panic.
///
/// # Safety
///
/// The guard calls the handlers that `sigaction` reports, and trusts `jump` and `thread_exit` never
/// to resume the interrupted code.
pub unsafe trait FaultPlatform: Threads + 'static {
    /// One delivered signal with its context, in the platform's own form.
    type Trap: Trap;

    /// The platform's number for each of [`Signal::ALL`].
    const SIGNAL_NUMBERS: [i32; Signal::ALL.len()];

    /// What becomes of a fault on a thread that has no pad.
    const STRAYS: StrayPolicy = StrayPolicy::PassOn;

    /// **sigaction.** Gives a signal's action, and replaces it for every thread if asked to.
    ///
    /// # Safety
    ///
    /// [`resolve`](Self::resolve) has succeeded, and the replacement's handler suits this signal.
    unsafe fn sigaction(
        signal: Signal,
        replacement: Option<&Action>,
    ) -> Result<Action, PlatformError>;

    /// **mask.** Gives the calling thread's blocked signals, and replaces them if asked to. `None`
    /// means that the platform has no working mask.
    fn mask(replacement: Option<&Mask>) -> Option<Mask>;

    /// **jump.** Leaves the handler through [`land`](crate::jump::land), so that the guarded call
    /// returns `value`. The signal mask and the alternate stack must then be as they were at the
    /// fault, so that the thread can fault again.
    ///
    /// It may edit the context and return instead of jumping. The handler then returns at once.
    ///
    /// # Safety
    ///
    /// `trap` is being handled now, and `landing` meets the contract of `land`.
    unsafe fn jump(trap: &mut Self::Trap, landing: *const Landing, value: usize);

    /// **thread-exit.** Ends the interrupted thread alone. It gives true if the thread will end when
    /// the handler returns, and false if the thread cannot be ended.
    ///
    /// # Safety
    ///
    /// `trap` is being handled now, and the thread's frames may be abandoned.
    unsafe fn thread_exit(trap: &mut Self::Trap) -> bool;

    /// Finds the primitives, and fails unless sigaction works and threads can be told apart.
    ///
    /// It raises no fault, leaves nothing installed, and may be called again. Not in a handler.
    fn resolve() -> Result<(), PlatformError> {
        Ok(())
    }

    /// Says where each primitive came from, or that it is missing. It is called after
    /// [`resolve`](Self::resolve), whatever the result of that. Not in a handler.
    fn describe(out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("primitives linked in")
    }

    /// The platform's number for a signal.
    #[inline]
    fn signal_number(signal: Signal) -> i32 {
        Self::SIGNAL_NUMBERS[signal as usize]
    }

    /// The signal that has this number on the platform.
    #[inline]
    fn signal_of(number: i32) -> Option<Signal> {
        Signal::ALL.into_iter().find(|&signal| Self::signal_number(signal) == number)
    }
}

/// What becomes of a *stray* fault, which is a fault on a thread that has no pad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrayPolicy {
    /// It goes to the handler that the signal had before the guard.
    PassOn,
    /// The guard records it and ends that thread, unless the thread installed the guard.
    EndThread,
}

/// Why a platform could not do something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlatformError {
    /// What went wrong, such as `sigaction failed`.
    pub reason: &'static str,
    /// The platform's error number, for people to look up.
    pub code: Option<i32>,
}

impl PlatformError {
    /// An error that has no number.
    pub const fn new(reason: &'static str) -> Self {
        Self { reason, code: None }
    }

    /// An error with the platform's number for it.
    pub const fn with_code(reason: &'static str, code: i32) -> Self {
        Self { reason, code: Some(code) }
    }
}

impl fmt::Display for PlatformError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.reason)?;
        match self.code {
            None => Ok(()),
            Some(code @ 0..) => write!(out, " (error {code})"),
            Some(code) => write!(out, " (error {code:#x})"),
        }
    }
}

impl core::error::Error for PlatformError {}
