//! Where a platform keeps each thread's pads, and what it knows of the thread's stacks.

#![allow(unsafe_code)]

use core::ptr::NonNull;

use crate::{AddressSanitizer, Pads, PlatformError, Stack, ThreadSanitizer};

/// Storage for each thread's [`Pads`]. Only the first two methods are required.
///
/// A method that is marked **In a handler** may run while a signal is being handled, so it must not
/// allocate, lock, format or panic.
///
/// A platform with `fork` also calls [`Pads::disarm_all`] in each child.
///
/// # Safety
///
/// The guard jumps to whatever the pads point at. So each live thread gets its own `Pads`, which
/// start as [`Pads::new`] and stay in place until that thread ends.
pub unsafe trait Threads {
    /// Gives the calling thread its pads and an alternate stack, unless it has them already. This
    /// is the one method that may be slow on the way to a guarded call.
    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError>;

    /// The calling thread's pads. For a thread that was never prepared, it may give `None` or
    /// unused pads. Every guarded call starts here, so it makes no system call and no allocation.
    fn pads() -> Option<NonNull<Pads>>;

    /// **In a handler.** The same as [`pads`](Self::pads), on any thread at all.
    #[inline]
    fn interrupted_pads() -> Option<NonNull<Pads>> {
        Self::pads()
    }

    /// The stack that the calling thread started on. With it, the guard recognises more of the
    /// pads that `longjmp` has left behind.
    fn own_stack() -> Option<Stack> {
        None
    }

    /// **In a handler.** The calling thread's alternate stack.
    fn alternate_stack() -> Option<Stack> {
        None
    }

    /// **In a handler.** AddressSanitizer, if the program runs under it.
    #[inline]
    fn address_sanitizer() -> Option<AddressSanitizer> {
        None
    }

    /// **In a handler.** ThreadSanitizer, if the program runs under it.
    #[inline]
    fn thread_sanitizer() -> Option<ThreadSanitizer> {
        None
    }
}
