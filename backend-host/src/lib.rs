//! The faultpad platform traits over libc, for x86-64 and AArch64 Linux.
//!
//! Most programs use the `faultpad` crate, which picks this backend by default.
//!
//! ```
//! use faultpad_hal::{FaultPlatform, Signal};
//! use faultpad_host::Host;
//!
//! assert!(Host::resolve().is_ok());
//! assert_eq!(Host::signal_number(Signal::Bus), 7);
//! ```

#![cfg(target_os = "linux")]
#![allow(unsafe_code)] // every module here is a translation of C calls

mod alternate_stack;
mod context;
mod entry;
mod handler;
mod modules;
mod previous;
mod probe;
mod thread;
mod trap;

use std::fmt;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use faultpad_hal::jump::Landing;
use faultpad_hal::{Action, FaultPlatform, Interruption, Pads, PlatformError, Signal, StrayPolicy};

pub use trap::Trap;

/// The machine that this program runs on.
#[derive(Clone, Copy, Debug)]
pub struct Host;

// SAFETY: pads are thread-local, and Linux runs a handler on the thread that it interrupts.
unsafe impl FaultPlatform for Host {
    type Trap = Trap;
    type Mask = libc::sigset_t;

    const STRAYS: StrayPolicy = StrayPolicy::PassOn;

    fn resolve() -> Result<(), PlatformError> {
        context::prepare();
        handler::stay_loaded();
        thread::create_key()
    }

    fn describe(out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("sigaction, mask, altstack and thread-exit from libc; own jump")
    }

    unsafe fn sigaction(signal: Signal, action: Action<Trap>) -> Result<(), PlatformError> {
        match action {
            Action::Catch(handler) => handler::install(signal, handler),
            Action::Restore => handler::uninstall(signal),
        }
    }

    fn mask(replacement: Option<&libc::sigset_t>) -> Option<libc::sigset_t> {
        // Zeroed, because the kernel fills only the first word.
        let mut before = MaybeUninit::zeroed();
        let replacement = replacement.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: both pointers are valid or null, and any bytes make a signal set.
        unsafe {
            let error = libc::pthread_sigmask(libc::SIG_SETMASK, replacement, before.as_mut_ptr());
            (error == 0).then(|| before.assume_init())
        }
    }

    #[inline]
    unsafe fn jump(trap: &mut Trap, landing: *const Landing, value: usize) {
        // SAFETY: the contract is the same.
        unsafe { handler::land(trap, &*landing, value) }
    }

    unsafe fn thread_exit(_: &mut Trap) {
        // SAFETY: this ends the calling thread. `pthread_exit` would unwind through the handler.
        unsafe { libc::syscall(libc::SYS_exit, 0) };
    }

    unsafe fn pass_on(trap: &mut Trap) {
        // SAFETY: the caller is handling this signal.
        unsafe { handler::pass_on(trap) }
    }

    #[inline]
    fn inspect(trap: &Trap) -> Option<Interruption> {
        trap.interruption()
    }

    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError> {
        thread::prepare()
    }

    #[inline]
    fn pads() -> Option<NonNull<Pads>> {
        thread::pads()
    }

    #[inline]
    fn interrupted_pads() -> Option<NonNull<Pads>> {
        thread::interrupted_pads()
    }

    #[inline]
    fn signal_number(signal: Signal) -> i32 {
        match signal {
            Signal::Segv => libc::SIGSEGV,
            Signal::Bus => libc::SIGBUS,
            Signal::Ill => libc::SIGILL,
            Signal::Fpe => libc::SIGFPE,
            Signal::Trap => libc::SIGTRAP,
            Signal::Abrt => libc::SIGABRT,
        }
    }
}

/// The error that the last libc call left in `errno`.
fn last_error(reason: &'static str) -> PlatformError {
    PlatformError { reason, code: std::io::Error::last_os_error().raw_os_error() }
}
