//! [`FaultPlatform`] for the PS4.

#![allow(unsafe_code)]

use core::fmt;
use core::ptr::NonNull;

use faultpad_hal::jump::Landing;
use faultpad_hal::{Action, FaultPlatform, Interruption, Pads, PlatformError, Signal, StrayPolicy};

use crate::libkernel::{self, SIGALTSTACK};
use crate::sys::{self, SigSet};
use crate::{Ps4, Trap, action, mask, stray, thread};

// SAFETY: the registry gives each live thread a slot of its own in a static table, which is reset
// when the thread ends, and libkernel calls a handler on the thread that was interrupted.
unsafe impl FaultPlatform for Ps4 {
    type Trap = Trap;
    type Mask = SigSet;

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

    unsafe fn sigaction(signal: Signal, action: Action<Trap>) -> Result<(), PlatformError> {
        // SAFETY: the trait's caller takes turns, one call at a time.
        unsafe {
            match action {
                Action::Catch(catcher) => action::catch(signal, catcher),
                Action::Restore => action::restore(signal),
            }
        }
    }

    fn mask(replacement: Option<&SigSet>) -> Option<SigSet> {
        mask::exchange(replacement)
    }

    unsafe fn jump(trap: &mut Trap, landing: *const Landing, value: usize) {
        // SAFETY: the caller's promise.
        unsafe { trap.land(landing, value) }
    }

    unsafe fn thread_exit(trap: &mut Trap) {
        // SAFETY: the caller is handling the trap, and has given up on the thread.
        unsafe { stray::end(trap) }
    }

    unsafe fn pass_on(trap: &mut Trap) {
        // SAFETY: the caller's promise.
        unsafe { action::pass_on(trap) }
    }

    fn inspect(trap: &Trap) -> Option<Interruption> {
        trap.inspect()
    }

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

    fn signal_number(signal: Signal) -> i32 {
        sys::number(signal)
    }
}
