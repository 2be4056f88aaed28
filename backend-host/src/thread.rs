//! Each thread's pads, from first use to the thread's end.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use faultpad_hal::{Pads, PlatformError};

use crate::alternate_stack::AlternateStack;

struct Thread {
    pads: Pads,
    prepared: Cell<bool>,
    alternate_stack: Cell<Option<AlternateStack>>,
}

thread_local! {
    // Constant and without a destructor, so that reaching it is one instruction.
    static THREAD: Thread = const {
        Thread { pads: Pads::new(), prepared: Cell::new(false), alternate_stack: Cell::new(None) }
    };
}

/// Leads to the same pads. The handler comes this way, because in a library loaded with `dlopen`
/// a thread's first touch of a thread-local allocates.
static KEY: OnceLock<Result<libc::pthread_key_t, PlatformError>> = OnceLock::new();

fn key() -> Result<libc::pthread_key_t, PlatformError> {
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and `release` ignores its argument.
        match unsafe { libc::pthread_key_create(&mut key, Some(release)) } {
            0 => Ok(key),
            error => Err(PlatformError::with_code("pthread_key_create failed", error)),
        }
    })
}

pub fn create_key() -> Result<(), PlatformError> {
    key().map(drop)
}

#[inline]
pub fn pads() -> Option<NonNull<Pads>> {
    THREAD.with(|thread| thread.prepared.get().then(|| NonNull::from(&thread.pads)))
}

#[inline]
pub fn interrupted_pads() -> Option<NonNull<Pads>> {
    let key = KEY.get()?.ok()?;
    // SAFETY: the key exists. In glibc and musl this only reads the thread's own table.
    NonNull::new(unsafe { libc::pthread_getspecific(key) }.cast())
}

pub fn prepare() -> Result<NonNull<Pads>, PlatformError> {
    THREAD.with(|thread| {
        if !thread.prepared.get() {
            // SAFETY: the key exists, and the pads outlive its destructor.
            match unsafe { libc::pthread_setspecific(key()?, ptr::from_ref(&thread.pads).cast()) } {
                0 => thread.alternate_stack.set(AlternateStack::install_if_needed()?),
                error => return Err(PlatformError::with_code("pthread_setspecific failed", error)),
            }
            thread.prepared.set(true);
        }
        Ok(NonNull::from(&thread.pads))
    })
}

/// Runs as the thread ends. A later destructor that uses the guard prepares the thread again, and
/// libc then runs this again.
unsafe extern "C" fn release(_: *mut c_void) {
    THREAD.with(|thread| {
        thread.prepared.set(false);
        thread.pads.innermost.set(ptr::null_mut());
        if let Some(stack) = thread.alternate_stack.take() {
            // SAFETY: this thread installed it, and key destructors run on the thread's own stack.
            unsafe { stack.release() };
        }
    });
}
