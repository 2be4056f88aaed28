//! What checks need beyond faults, over libc.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::Once;
use std::time::Duration;

use faultpad_hal::{
    Access, Binding, Location, PlatformError, ProbePlatform, Symbol, ThreadEntry, WriteError,
    is_callable,
};

use crate::{Host, last_error, modules};

// SAFETY: each method hands on what libc gave it.
unsafe impl ProbePlatform for Host {
    fn write(bytes: &[u8]) -> Result<usize, WriteError> {
        // SAFETY: the pointer and the length describe `bytes`.
        let written =
            unsafe { libc::write(libc::STDOUT_FILENO, bytes.as_ptr().cast(), bytes.len()) };
        usize::try_from(written).map_err(|_| match io::Error::last_os_error().raw_os_error() {
            Some(libc::EINTR) => WriteError::Interrupted,
            code => WriteError::Failed(code.unwrap_or(0)),
        })
    }

    fn now() -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: this writes only `time`.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    fn pause(duration: Duration) {
        if duration.is_zero() { std::thread::yield_now() } else { std::thread::sleep(duration) }
    }

    unsafe fn spawn_detached(
        entry: ThreadEntry,
        argument: *mut c_void,
    ) -> Result<(), PlatformError> {
        let mut thread = MaybeUninit::uninit();
        // SAFETY: the two function types differ only in `unsafe`, which the caller has answered
        // for. The handle is read only once the thread exists.
        unsafe {
            let entry = std::mem::transmute::<ThreadEntry, extern "C" fn(*mut c_void) -> *mut c_void>(
                entry,
            );
            match libc::pthread_create(thread.as_mut_ptr(), ptr::null(), entry, argument) {
                0 => libc::pthread_detach(thread.assume_init()),
                error => return Err(PlatformError::with_code("pthread_create failed", error)),
            };
        }
        Ok(())
    }

    fn map(length: usize) -> Result<NonNull<u8>, PlatformError> {
        // MAP_STACK keeps huge pages away, which would make one touched byte cost 2 MiB.
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe {
            libc::mmap(ptr::null_mut(), length, protection(Access::ReadWrite), flags, -1, 0)
        };
        let mapped = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        mapped.ok_or_else(|| last_error("mmap failed"))
    }

    unsafe fn protect(
        start: NonNull<u8>,
        length: usize,
        access: Access,
    ) -> Result<(), PlatformError> {
        // SAFETY: the caller owns the pages.
        match unsafe { libc::mprotect(start.as_ptr().cast(), length, protection(access)) } {
            0 => Ok(()),
            _ => Err(last_error("mprotect failed")),
        }
    }

    unsafe fn unmap(start: NonNull<u8>, length: usize) {
        // SAFETY: the caller owns the pages and is done with them.
        unsafe { libc::munmap(start.as_ptr().cast(), length) };
    }

    fn lookup(symbol: &Symbol) -> Option<usize> {
        // The linker drops libm from a program that calls none of it by name.
        static LOAD_LIBM: Once = Once::new();
        LOAD_LIBM.call_once(|| {
            // SAFETY: loading libm is harmless, and a libc without one has the functions itself.
            unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
        });
        modules::refresh();
        if symbol.binding() == Binding::Linked {
            return symbol.bound();
        }
        // The default scope lets LD_PRELOAD put another implementation under test. It cannot find
        // the copies of `memcpy` or `floor` that Rust links in, since those are hidden.
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.c_name().as_ptr()) };
        Some(address.expose_provenance()).filter(|&address| is_callable(address))
    }

    fn locate(address: usize) -> Option<Location> {
        modules::locate(address)
    }

    fn errno() -> Option<NonNull<c_int>> {
        // SAFETY: this only computes an address.
        NonNull::new(unsafe { libc::__errno_location() })
    }
}

fn protection(access: Access) -> c_int {
    match access {
        Access::None => libc::PROT_NONE,
        Access::Read => libc::PROT_READ,
        Access::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
    }
}
