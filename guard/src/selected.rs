//! The free functions: one guard, over the backend that the features chose.

#![allow(unsafe_code)]

use crate::{Fault, Guard, Installation, Platform, Signals};

/// The guard behind the free functions.
pub static GUARD: Guard<Platform> = Guard::new();

/// Calls `body`, and gives `Err` if it faults. The first call installs the guard.
///
/// # Safety
///
/// The frames of a body that faults are abandoned: see [`Guard::catch`].
#[inline]
pub unsafe fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    // SAFETY: the contract is the same.
    unsafe { GUARD.catch(body) }
}

/// Installs the guard now, for every [signal](Signals), and says whether it is on.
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
