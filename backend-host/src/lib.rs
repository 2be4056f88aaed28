//! The faultpad platform traits over libc, for x86-64 and AArch64 Linux.
//!
//! Most programs use the `faultpad` crate, which picks this backend by default. It needs no standard
//! library and no allocator, and one build of it links with glibc and with musl.
//!
//! ```
//! use faultpad_hal::{FaultPlatform, Signal};
//! use faultpad_host::Host;
//!
//! assert!(Host::resolve().is_ok());
//! assert_eq!(Host::signal_number(Signal::Bus), 7);
//! ```

#![no_std]
#![cfg(target_os = "linux")]
#![allow(unsafe_code)] // every module here is a translation of C calls

mod context;
mod delivery;
mod entry;
mod fork;
mod linkage;
mod modules;
mod probe;
mod signals;
mod stacks;
mod thread;
mod trap;

use core::fmt;

use faultpad_hal::jump::Landing;
use faultpad_hal::{Action, FaultPlatform, Mask, PlatformError, Signal};

pub use context::registers;
pub use modules::{Module, locate, module_at, modules, refresh_modules};
pub use trap::Trap;

// Without the standard library, nothing else asks for libc.
#[cfg(target_env = "gnu")]
#[link(name = "c")]
unsafe extern "C" {}

/// The machine that this program runs on.
#[derive(Clone, Copy, Debug)]
pub struct Host;

// SAFETY: `sigaction` reports what libc reports, and `jump` and `thread_exit` either leave the
// handler for good or replace the context that it returns to.
unsafe impl FaultPlatform for Host {
    type Trap = Trap;

    const SIGNAL_NUMBERS: [i32; 6] =
        [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT];

    unsafe fn sigaction(
        signal: Signal,
        replacement: Option<&Action>,
    ) -> Result<Action, PlatformError> {
        // SAFETY: the trait requires a replacement whose handler suits this signal.
        unsafe { signals::exchange_action(signal, replacement) }
    }

    fn mask(replacement: Option<&Mask>) -> Option<Mask> {
        signals::change_mask(libc::SIG_SETMASK, replacement)
    }

    #[inline]
    unsafe fn jump(trap: &mut Trap, landing: *const Landing, value: usize) {
        // SAFETY: the trait requires the landing of a spent pad, in a live frame of this thread.
        unsafe { trap.land(&*landing, value) }
    }

    unsafe fn thread_exit(_: &mut Trap) -> bool {
        // SAFETY: the thread's frames may be abandoned. `pthread_exit` would unwind through them.
        unsafe { libc::syscall(libc::SYS_exit, 0) };
        false
    }

    fn resolve() -> Result<(), PlatformError> {
        context::prepare();
        linkage::stay_loaded();
        thread::create_key()?;
        fork::watch()
    }

    fn describe(out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("sigaction, mask, altstack and thread-exit from libc; own jump")
    }
}

fn errno() -> i32 {
    // SAFETY: libc gives the address of the calling thread's own `errno`.
    unsafe { *libc::__errno_location() }
}

/// The error that the last libc call left in `errno`.
fn last_error(reason: &'static str) -> PlatformError {
    PlatformError::with_code(reason, errno())
}
