//! `sigaction` and the signal mask, between libc's types and the portable ones.

use core::ffi::c_int;
use core::mem::{self, MaybeUninit};
use core::ptr;

use faultpad_hal::{Action, ActionFlags, FaultPlatform, FlagValues, Mask, PlatformError, Signal};

use crate::{Host, last_error};

const FLAGS: FlagValues = FlagValues([
    (ActionFlags::INFO, libc::SA_SIGINFO),
    (ActionFlags::ALTERNATE_STACK, libc::SA_ONSTACK),
    (ActionFlags::NO_DEFER, libc::SA_NODEFER),
    (ActionFlags::ONE_SHOT, libc::SA_RESETHAND),
    (ActionFlags::RESTART, libc::SA_RESTART),
]);

static_assertions::const_assert_eq!(libc::SIG_DFL, Action::DEFAULT_HANDLER);
static_assertions::const_assert_eq!(libc::SIG_IGN, Action::IGNORE_HANDLER);

/// The first word of a `sigset_t`, which holds all 64 of Linux's signals.
fn first_word(set: *mut libc::sigset_t) -> *mut u64 {
    set.cast()
}

/// # Safety
///
/// The replacement's handler suits this signal.
pub unsafe fn exchange_action(
    signal: Signal,
    replacement: Option<&Action>,
) -> Result<Action, PlatformError> {
    // SAFETY: zeroes are a valid `sigaction`, and a set starts with an aligned 64-bit word. libc
    // reads and writes only the two structs.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        let new = replacement.map_or(ptr::null(), |action| {
            (new.sa_sigaction, new.sa_flags) = (action.handler, FLAGS.to_native(action.flags));
            *first_word(&raw mut new.sa_mask) = action.mask.0 as u64;
            &raw const new
        });
        if libc::sigaction(Host::signal_number(signal), new, &raw mut old) != 0 {
            return Err(last_error("sigaction failed"));
        }
        let mask = Mask((*first_word(&raw mut old.sa_mask)).into());
        Ok(Action { handler: old.sa_sigaction, flags: FLAGS.to_portable(old.sa_flags), mask })
    }
}

/// `pthread_sigmask`. Gives the mask as it was.
pub fn change_mask(how: c_int, signals: Option<&Mask>) -> Option<Mask> {
    let (mut new, mut old) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: a set starts with an aligned 64-bit word, and libc touches only the two sets.
    unsafe {
        let new = signals.map_or(ptr::null(), |signals| {
            *first_word(new.as_mut_ptr()) = signals.0 as u64;
            new.as_ptr()
        });
        let error = libc::pthread_sigmask(how, new, old.as_mut_ptr());
        (error == 0).then(|| Mask((*first_word(old.as_mut_ptr())).into()))
    }
}

/// Sends a signal to the calling thread, to arrive when the running handler returns.
pub fn raise_on_return(number: c_int) {
    change_mask(libc::SIG_BLOCK, Some(&Mask::EMPTY.with(number, true)));
    // musl's `raise` would send it to the parent from the child of a `vfork`.
    // SAFETY: these calls touch no memory, and the signal is blocked, so no handler runs now.
    unsafe {
        libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::syscall(libc::SYS_gettid), number)
    };
}

/// Like [`raise_on_return`] for SIGTRAP, with the code that a breakpoint has.
pub fn break_on_return() {
    change_mask(libc::SIG_BLOCK, Some(&Mask::EMPTY.with(libc::SIGTRAP, true)));
    // SAFETY: zeroes are a valid info, which the kernel only reads. The signal is blocked.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        (info.si_signo, info.si_code) = (libc::SIGTRAP, libc::TRAP_BRKPT);
        let (process, thread) = (libc::getpid(), libc::syscall(libc::SYS_gettid));
        libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, libc::SIGTRAP, &raw const info);
    }
}
