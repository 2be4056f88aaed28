//! [`ProbePlatform`] for the PS4.

#![allow(unsafe_code)]

use core::ffi::{c_char, c_int, c_void};
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::AcqRel};
use core::time::Duration;

use faultpad_hal::{
    Access, Binding, Location, PlatformError, ProbePlatform, Symbol, ThreadEntry, WriteError,
};

use crate::abi::PAGE_SIZE;
use crate::libkernel::{SIGALTSTACK, check, functions};
use crate::{Ps4, image, import, memory, output};

/// Threads and their attributes are opaque pointers.
type Opaque = *mut c_void;
type SetSize = unsafe extern "C" fn(*mut Opaque, usize) -> c_int;

functions! {
    PROCESS_TIME = "sceKernelGetProcessTime": extern "C" fn() -> u64;
    USLEEP = "sceKernelUsleep": extern "C" fn(u32) -> c_int;
    YIELD = "scePthreadYield": extern "C" fn();
    ERRNO = "__error": extern "C" fn() -> *mut c_int;
    CREATE = "scePthreadCreate": unsafe extern "C" fn(
        *mut Opaque, *const Opaque, ThreadEntry, *mut c_void, *const c_char,
    ) -> c_int;
    DETACH = "scePthreadDetach": unsafe extern "C" fn(Opaque) -> c_int;
    ATTR_INIT = "scePthreadAttrInit": unsafe extern "C" fn(*mut Opaque) -> c_int;
    ATTR_DESTROY = "scePthreadAttrDestroy": unsafe extern "C" fn(*mut Opaque) -> c_int;
    SET_STACK_SIZE = "scePthreadAttrSetstacksize": SetSize;
    SET_GUARD_SIZE = "scePthreadAttrSetguardsize": SetSize;
}

/// A console's default is 64 KiB, and shadPS4's has no guard page.
const THREAD_STACK_SIZE: usize = 256 * 1024;

/// Detaches the thread once many more have been started. shadPS4 can hand a detached thread's
/// record to a new thread while the old one, on its way out, still reads it, and then dies.
///
/// # Safety
///
/// Nobody else joins or detaches the thread.
unsafe fn detach_later(thread: Opaque) {
    static WAITING: [AtomicPtr<c_void>; 32] = [const { AtomicPtr::new(ptr::null_mut()) }; 32];
    static STARTED: AtomicUsize = AtomicUsize::new(0);

    let oldest = WAITING[STARTED.fetch_add(1, AcqRel) % WAITING.len()].swap(thread, AcqRel);
    if let Some(detach) = DETACH.get().filter(|_| !oldest.is_null()) {
        // SAFETY: the handle stays valid until it is detached, and it has left the queue.
        unsafe { detach(oldest) };
    }
}

// SAFETY: each method hands on what libkernel gave it, and takes a stub's zero for a failure.
unsafe impl ProbePlatform for Ps4 {
    fn write(bytes: &[u8]) -> Result<usize, WriteError> {
        output::write(bytes)
    }

    fn now() -> Duration {
        Duration::from_micros(PROCESS_TIME.get().map_or(0, |process_time| process_time()))
    }

    fn pause(duration: Duration) {
        if duration.is_zero() {
            YIELD.get().inspect(|yield_now| yield_now());
        } else if let Some(usleep) = USLEEP.get() {
            usleep(duration.as_micros().try_into().unwrap_or(u32::MAX));
        }
    }

    unsafe fn spawn_detached(
        entry: ThreadEntry,
        argument: *mut c_void,
    ) -> Result<(), PlatformError> {
        let (mut attributes, mut thread): (Opaque, Opaque) = (ptr::null_mut(), ptr::null_mut());
        let attributes = &raw mut attributes;
        // SAFETY: the attributes are used between their initialisation and their destruction, the
        // handle only once it is set, and the trait's contract lets `entry` run on any thread.
        unsafe {
            check(ATTR_INIT.get().map(|init| init(attributes)), "scePthreadAttrInit failed")?;
            // A thread with the default sizes is better than none.
            for (set, size) in [(&SET_STACK_SIZE, THREAD_STACK_SIZE), (&SET_GUARD_SIZE, PAGE_SIZE)]
            {
                set.get().inspect(|set| _ = set(attributes, size));
            }
            let name = c"faultpad".as_ptr();
            let status = CREATE
                .get()
                .map(|create| create(&raw mut thread, attributes, entry, argument, name));
            ATTR_DESTROY.get().inspect(|destroy| _ = destroy(attributes));
            check(status, "scePthreadCreate failed")?;
            if thread.is_null() {
                return Err(PlatformError::new("scePthreadCreate is a stub"));
            }
            detach_later(thread);
        }
        Ok(())
    }

    fn map(length: usize) -> Result<NonNull<u8>, PlatformError> {
        memory::map(length)
    }

    unsafe fn protect(
        start: NonNull<u8>,
        length: usize,
        access: Access,
    ) -> Result<(), PlatformError> {
        // SAFETY: `Self::map` is `memory::map`, so the pages came from there.
        unsafe { memory::protect(start, length, access) }
    }

    unsafe fn unmap(start: NonNull<u8>, length: usize) {
        // SAFETY: `Self::map` is `memory::map`, so the mapping came from there.
        unsafe { memory::unmap(start, length) }
    }

    fn lookup(symbol: &Symbol) -> Option<usize> {
        if symbol.binding() == Binding::Linked {
            return symbol.bound();
        }
        // A lookup goes by name alone, so for libScePosix it would find libkernel's export.
        let look_up =
            || (symbol.library() != "libScePosix").then(|| import::look_up(symbol.c_name()));
        image::bound(symbol).or_else(|| look_up()?.filter(|&address| !image::contains(address)))
    }

    fn locate(address: usize) -> Option<Location> {
        image::file_address(address).map(|offset| Location { module: c"eboot.bin", offset })
    }

    fn catches_stack_overflow() -> bool {
        SIGALTSTACK.found().is_some() && memory::can_protect()
    }

    fn errno() -> Option<NonNull<c_int>> {
        NonNull::new(ERRNO.get()?())
    }
}
