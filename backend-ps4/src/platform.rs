//! [`FaultPlatform`] for the PS4.

#![allow(unsafe_code)]

use core::fmt;
use core::ptr::NonNull;

use faultpad_hal::jump::Landing;
use faultpad_hal::{
    Action, FaultPlatform, Mask, Pads, PlatformError, Signal, StrayPolicy, Threads,
};

use crate::libkernel::{self, SIGALTSTACK};
use crate::{Ps4, Trap, action, mask, stray, sys, thread};

// SAFETY: `sigaction` reports what libkernel reports, and `jump` and `thread_exit` either leave the
// handler for good or replace the context that it returns to.
unsafe impl FaultPlatform for Ps4 {
    type Trap = Trap;

    const SIGNAL_NUMBERS: [i32; 6] = sys::SIGNAL_NUMBERS;

    // A title shares its process with the system's own threads, and restoring the default action
    // for one of them would disarm every thread.
    const STRAYS: StrayPolicy = StrayPolicy::EndThread;

    fn resolve() -> Result<(), PlatformError> {
        let catches = action::resolve();
        mask::resolve();
        match (catches, thread::resolve()) {
            (false, _) => Err(PlatformError::new("no working sigaction")),
            (_, false) => Err(PlatformError::new("no working scePthreadSelf")),
            (true, true) => Ok(()),
        }
    }

    fn describe(out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for outcome in libkernel::ALL.iter().filter_map(|import| import.outcome()) {
            write!(out, "{separator}{outcome}")?;
            separator = " ";
        }
        if SIGALTSTACK.found().is_some() && !thread::uses_alternate_stacks() {
            out.write_str(" SA_ONSTACK=avoided")?;
        }
        Ok(())
    }

    unsafe fn sigaction(
        signal: Signal,
        replacement: Option<&Action>,
    ) -> Result<Action, PlatformError> {
        // SAFETY: the trait requires a replacement whose handler suits this signal.
        unsafe { action::exchange(signal, replacement) }
    }

    fn mask(replacement: Option<&Mask>) -> Option<Mask> {
        mask::exchange(replacement)
    }

    unsafe fn jump(trap: &mut Trap, landing: *const Landing, value: usize) {
        // SAFETY: the trait requires the landing of a spent pad, in a live frame of this thread.
        unsafe { trap.land(landing, value) }
    }

    unsafe fn thread_exit(trap: &mut Trap) -> bool {
        // SAFETY: the trait requires a thread whose frames may be abandoned.
        unsafe { stray::end(trap) }
    }
}

// SAFETY: the registry gives each live thread a slot of its own in a static table, and the slot is
// reset when the thread ends.
unsafe impl Threads for Ps4 {
    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError> {
        thread::prepare()
    }

    #[inline]
    fn pads() -> Option<NonNull<Pads>> {
        thread::prepared_pads()
    }

    fn interrupted_pads() -> Option<NonNull<Pads>> {
        thread::pads()
    }
}
