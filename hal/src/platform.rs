//! What the guard needs from a platform.

#![allow(unsafe_code)]

use core::fmt;
use core::ptr::NonNull;

use crate::jump::Landing;
use crate::{Fault, Pads, Signal};

/// A platform that can deliver faults: sigaction, mask, jump and thread-exit, with a place to keep
/// each thread's pads.
///
/// Methods take no `self`, because a process has one set of signal handlers. Those marked
/// **In a handler** run while a signal is being handled, on the thread that it interrupted, and
/// must not allocate, lock, format or panic. The others are never called there.
///
/// # Safety
///
/// The guard jumps to whatever the [`Pads`] that it is given point at. An implementation gives each
/// live thread its own, starting as [`Pads::new`] and staying in place until that thread ends, and
/// calls a handler only on the thread that the signal interrupted.
pub unsafe trait FaultPlatform {
    /// One delivered signal with its context, in the platform's own form.
    type Trap;

    /// A thread's set of blocked signals, in the platform's own form.
    type Mask: Copy;

    /// What becomes of a fault on a thread that has no pad.
    const STRAYS: StrayPolicy;

    /// Finds the primitives, and fails unless sigaction works and threads can be told apart.
    ///
    /// It raises no fault, leaves nothing installed, and may be called again. Not in a handler.
    fn resolve() -> Result<(), PlatformError>;

    /// Says where each primitive came from, or that it is missing, after [`resolve`](Self::resolve)
    /// has run, whatever its result. Not in a handler.
    fn describe(out: &mut fmt::Formatter<'_>) -> fmt::Result;

    /// **sigaction.** Starts or stops catching one signal, for every thread. Not in a handler.
    ///
    /// # Safety
    ///
    /// `resolve` has succeeded, no other call of this method is running, and for each signal
    /// [`Action::Catch`] and [`Action::Restore`] succeed in turn.
    unsafe fn sigaction(signal: Signal, action: Action<Self::Trap>) -> Result<(), PlatformError>;

    /// **mask.** Gives the calling thread's blocked signals, and replaces them if asked to. `None`
    /// means that the platform has no working mask. Allowed in a handler.
    fn mask(replacement: Option<&Self::Mask>) -> Option<Self::Mask>;

    /// **jump. In a handler.** Leaves the handler through [`resume`](crate::jump::resume), so that
    /// the guarded call returns `value` with the signal mask and the alternate stack as they were
    /// at the fault, and the thread can fault again.
    ///
    /// It may edit the context and return instead of jumping; the handler then returns at once.
    ///
    /// # Safety
    ///
    /// `trap` is being handled now, and `landing` is fit for `resume`.
    unsafe fn jump(trap: &mut Self::Trap, landing: *const Landing, value: usize);

    /// **thread-exit. In a handler.** Ends the interrupted thread alone. If it cannot, it
    /// [passes the signal on](Self::pass_on). The handler returns at once if this does.
    ///
    /// # Safety
    ///
    /// `trap` is being handled now.
    unsafe fn thread_exit(trap: &mut Self::Trap);

    /// **In a handler.** Lets the signal do what it would have done with no guard. If the process
    /// survives that, the guard is still installed.
    ///
    /// # Safety
    ///
    /// `trap` is being handled now.
    unsafe fn pass_on(trap: &mut Self::Trap);

    /// **In a handler.** Translates the signal. `None` means that the interrupted code did not
    /// cause it, as with `kill`.
    fn inspect(trap: &Self::Trap) -> Option<Interruption>;

    /// Gives the calling thread its pads and an alternate stack, unless it has them already. The
    /// one method that may be slow on the way to a guarded call. Not in a handler.
    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError>;

    /// The calling thread's pads, if it was prepared. Every guarded call starts here, even before
    /// `resolve`, so it makes no system call and no allocation. Not in a handler.
    fn pads() -> Option<NonNull<Pads>>;

    /// **In a handler.** The same as [`pads`](Self::pads), on any thread at all.
    fn interrupted_pads() -> Option<NonNull<Pads>>;

    /// The platform's number for a signal, for callers in C. Allowed in a handler.
    fn signal_number(signal: Signal) -> i32;
}

/// What [`FaultPlatform::sigaction`] is to do.
pub enum Action<Trap> {
    /// Remember the present handler, and call this one from now on, on the thread's alternate stack
    /// where it has one.
    Catch(unsafe fn(&mut Trap)),
    /// Put the remembered handler back.
    Restore,
}

/// What becomes of a fault on a thread that has no pad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrayPolicy {
    /// It goes to the previous handler.
    PassOn,
    /// The guard counts it and ends that thread, unless the thread installed the guard.
    EndThread,
}

/// A fault, with the state of the code that it stopped.
#[derive(Clone, Copy, Debug)]
pub struct Interruption {
    /// The fault. The guard recognises stack overflows itself.
    pub fault: Fault,
    /// The stack pointer at the fault.
    pub stack_pointer: usize,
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
