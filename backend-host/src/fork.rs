//! Keeping the child of a `fork` off its parent's pads.
//!
//! `fork` runs a function of ours in the child, which disarms the pads. `_Fork`, `vfork` and the raw
//! system calls run none. To notice their children with no system call, the owner's process id is
//! kept in a page that the kernel clears in every copy of the process.

use core::ffi::{c_int, c_void};
use core::ptr;
use core::sync::atomic::{AtomicI32, AtomicPtr, Ordering::Relaxed};

use faultpad_hal::{PlatformError, ProbePlatform};

use crate::linkage::optional_function;
use crate::{Host, thread};

/// Points at the id of the process that armed the pads. It is null until [`watch`] has succeeded.
static OWNER: AtomicPtr<AtomicI32> = AtomicPtr::new(ptr::null_mut());

#[inline]
fn owner() -> Option<&'static AtomicI32> {
    // SAFETY: the pointer is null, or points into a page that is never unmapped.
    unsafe { OWNER.load(Relaxed).as_ref() }
}

pub fn process_id() -> libc::pid_t {
    // SAFETY: `getpid` takes nothing and cannot fail.
    unsafe { libc::getpid() }
}

/// Starts to watch for forks. In a child that was made without `fork`, it disarms the inherited pads.
pub fn watch() -> Result<(), PlatformError> {
    if owner().is_none() {
        let page = Host::map(size_of::<AtomicI32>())?;
        // SAFETY: the page is new. Where the kernel lacks this advice, only `fork` is noticed.
        unsafe { libc::madvise(page.as_ptr().cast(), 1, libc::MADV_WIPEONFORK) };
        match call_in_children(become_owner) {
            0 => OWNER.store(page.as_ptr().cast(), Relaxed),
            error => return Err(PlatformError::with_code("pthread_atfork failed", error)),
        }
    }
    if !is_owner(process_id()) {
        become_owner();
    }
    Ok(())
}

fn call_in_children(function: extern "C" fn()) -> c_int {
    type Hook = Option<unsafe extern "C" fn()>;
    // glibc has `pthread_atfork` only in an archive, where a library that is linked to work with any
    // libc cannot reach it. This is the function that it calls.
    let register = optional_function!(
        "__register_atfork": unsafe extern "C" fn(Hook, Hook, Hook, *mut c_void) -> c_int
    );
    // SAFETY: the function is safe to call in a child, and this library is never unloaded.
    unsafe {
        match register {
            Some(register) => register(None, None, Some(function), ptr::null_mut()),
            None => libc::pthread_atfork(None, None, Some(function)),
        }
    }
}

extern "C" fn become_owner() {
    if let Some(pads) = thread::prepared_pads() {
        // SAFETY: these are the calling thread's pads, and a child has all of its parent's stacks.
        unsafe { pads.as_ref().disarm_all() };
    }
    owner().inspect(|owner| owner.store(process_id(), Relaxed));
}

/// Whether the pads were armed in this process. Unlike [`has_inherited_pads`], this also notices the
/// child of a `vfork`, which shares its parent's memory.
pub fn is_owner(process: libc::pid_t) -> bool {
    owner().is_some_and(|owner| owner.load(Relaxed) == process)
}

/// Whether this is a copy of a process, whose pads have not been disarmed yet.
#[inline]
pub fn has_inherited_pads() -> bool {
    owner().is_some_and(|owner| owner.load(Relaxed) == 0)
}
