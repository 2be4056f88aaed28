//! What running checks needs from a platform, beyond faults.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_int, c_void};
use core::ptr::NonNull;
use core::time::Duration;

use crate::{FaultPlatform, PlatformError, Symbol};

/// A platform that can run checks: output, a clock, threads, memory and functions by name.
///
/// No method runs in a signal handler. All but [`lookup`](Self::lookup) and
/// [`spawn_detached`](Self::spawn_detached) may run after a check has crashed holding the
/// platform's locks, so they take none and do not allocate.
///
/// # Safety
///
/// The harness uses the memory that [`map`](Self::map) gives, writes through
/// [`errno`](Self::errno) and calls what [`lookup`](Self::lookup) finds.
pub unsafe trait ProbePlatform: FaultPlatform {
    /// Writes some of `bytes` to standard output, unbuffered, and says how many.
    fn write(bytes: &[u8]) -> Result<usize, WriteError>;

    /// The time since some fixed moment. It never goes back, but on a stub it may stand still.
    fn now() -> Duration;

    /// Lets other threads run for about this long. Zero only yields.
    fn pause(duration: Duration);

    /// Runs `entry(argument)` on a new thread that nobody joins.
    ///
    /// # Safety
    ///
    /// `entry` may be called with `argument` on another thread, at any later time.
    unsafe fn spawn_detached(
        entry: ThreadEntry,
        argument: *mut c_void,
    ) -> Result<(), PlatformError>;

    /// Maps zeroed, writable, page-aligned memory.
    fn map(length: usize) -> Result<NonNull<u8>, PlatformError>;

    /// Changes what may be done with whole pages.
    ///
    /// # Safety
    ///
    /// They came from [`map`](Self::map), and nothing relies on the access that they lose.
    unsafe fn protect(
        start: NonNull<u8>,
        length: usize,
        access: Access,
    ) -> Result<(), PlatformError>;

    /// Gives a mapping back.
    ///
    /// # Safety
    ///
    /// It came from [`map`](Self::map), and is not used again.
    unsafe fn unmap(start: NonNull<u8>, length: usize);

    /// The address of the platform's own implementation of a function, if it is
    /// [callable](crate::is_callable). It never lies in this program's image.
    fn lookup(symbol: &Symbol) -> Option<usize>;

    /// Names the module that holds an address of code, where the platform can. It need know only
    /// those that were loaded at the latest [`lookup`](Self::lookup).
    fn locate(address: usize) -> Option<Location>;

    /// Whether a handler has a stack to run on when the thread's own has run out.
    fn catches_stack_overflow() -> bool {
        true
    }

    /// The calling thread's `errno`, where the platform has one.
    fn errno() -> Option<NonNull<c_int>>;
}

/// The start routine of a thread.
pub type ThreadEntry = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

/// What may be done with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing.
    None,
    /// Loads.
    Read,
    /// Loads and stores.
    ReadWrite,
}

/// Why nothing was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteError {
    /// A signal came first. Trying again is right.
    Interrupted,
    /// The platform's error number.
    Failed(i32),
}

/// An address as a debugger or `addr2line` wants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The module's file name, without its folder.
    pub module: &'static CStr,
    /// The address as the module's file numbers it.
    pub offset: usize,
}

/// Prints as `libc.so.6+0x3e4a1`.
impl core::fmt::Display for Location {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        for chunk in self.module.to_bytes().utf8_chunks() {
            let replacement = if chunk.invalid().is_empty() { "" } else { "\u{FFFD}" };
            write!(out, "{}{replacement}", chunk.valid())?;
        }
        write!(out, "+{:#x}", self.offset)
    }
}
