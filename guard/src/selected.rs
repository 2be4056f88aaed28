//! The free functions: the guard over the backend that the features chose.

#![allow(unsafe_code)]

use core::fmt;

use crate::{Fault, Guard, Installation, Location, Platform, Signals};

/// The guard behind the free functions.
pub static GUARD: Guard<Platform> = Guard::new();

/// Calls `body`, and gives `Err` if it faults. The first call installs the guard.
///
/// # Safety
///
/// The frames of a body that faults are abandoned: see [`Guard::catch`].
#[inline]
pub unsafe fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    // SAFETY: `body` may be abandoned, which is all that `Guard::catch` requires.
    unsafe { GUARD.catch(body) }
}

/// Calls `body` with this thread's pads set aside: see [`Guard::unguarded`].
pub fn unguarded<T>(body: impl FnOnce() -> T) -> T {
    GUARD.unguarded(body)
}

/// Installs the guard now, for every [signal](Signals), and says whether it is on. It takes back any
/// signal whose handler has been replaced.
pub fn install() -> Installation<Platform> {
    GUARD.install(Signals::all())
}

/// Installs the guard for these signals alone. The others get their earlier handlers back.
pub fn install_for(signals: Signals) -> Installation<Platform> {
    GUARD.install(signals)
}

/// Puts the earlier handlers back. Until the next [`install`], [`catch`] just calls its body.
pub fn uninstall() {
    GUARD.uninstall();
}

/// The program or library that holds an address, and the offset that `addr2line` wants for it.
///
/// On Linux this takes the dynamic loader's lock, so it must not run in a signal handler.
pub fn locate(address: usize) -> Option<Location> {
    #[cfg(feature = "host")]
    faultpad_host::refresh_modules();
    <Platform as faultpad_hal::ProbePlatform>::locate(address)
}

/// The fault in words that are the same in every run, such as `SIGSEGV reading 0x0 at
/// libc.so.6+0x3e4a1`. A program counter that lies in no module is given as it is. See [`locate`].
pub fn located(fault: Fault) -> impl fmt::Display {
    let place = fault.pc().and_then(locate);
    fmt::from_fn(move |out| match place {
        Some(place) => write!(out, "{} at {place}", fault.summary()),
        None => write!(out, "{fault}"),
    })
}
