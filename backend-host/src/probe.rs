//! What checks need beyond faults.
//!
//! Output, time and memory come straight from the kernel, since the C library's functions for them
//! may be under test. Threads and lookups have to go through the library.

use core::ffi::{c_char, c_int, c_long, c_void};
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicBool, Ordering::SeqCst};
use core::time::Duration;

use faultpad_hal::{
    Access, Binding, Location, PlatformError, ProbePlatform, Symbol, ThreadEntry, WriteError,
    is_callable,
};

use crate::linkage::optional_function;
use crate::{Host, errno, last_error, modules};

// SAFETY: each method hands on what libc gave it.
unsafe impl ProbePlatform for Host {
    fn write(bytes: &[u8]) -> Result<usize, WriteError> {
        // SAFETY: the pointer and the length describe `bytes`.
        let written = unsafe {
            libc::syscall(libc::SYS_write, libc::STDOUT_FILENO, bytes.as_ptr(), bytes.len())
        };
        usize::try_from(written).map_err(|_| match errno() {
            libc::EINTR => WriteError::Interrupted,
            code => WriteError::Failed(code),
        })
    }

    fn now() -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: this writes only `time`.
        unsafe { libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    fn pause(duration: Duration) {
        let tv_sec = duration.as_secs().try_into().unwrap_or(i64::MAX);
        let mut left = libc::timespec { tv_sec, tv_nsec: duration.subsec_nanos().into() };
        let left = &raw mut left;
        // SAFETY: these calls touch only `left`.
        unsafe {
            if duration.is_zero() {
                libc::syscall(libc::SYS_sched_yield);
            } else {
                while libc::syscall(libc::SYS_nanosleep, left, left) != 0 && errno() == libc::EINTR
                {
                }
            }
        }
    }

    unsafe fn spawn_detached(
        entry: ThreadEntry,
        argument: *mut c_void,
    ) -> Result<(), PlatformError> {
        let mut thread = MaybeUninit::uninit();
        // SAFETY: the two function types differ only in `unsafe`, and the trait requires an entry
        // that may run with this argument. The handle is read only once the thread exists.
        unsafe {
            let entry = core::mem::transmute::<
                ThreadEntry,
                extern "C" fn(*mut c_void) -> *mut c_void,
            >(entry);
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
            libc::syscall(
                libc::SYS_mmap,
                0_usize,
                length,
                protection(Access::ReadWrite),
                c_long::from(flags),
                -1_isize,
                0_usize,
            )
        };
        let mapped =
            NonNull::new(ptr::with_exposed_provenance_mut(start as usize)).filter(|_| start != -1);
        mapped.ok_or_else(|| last_error("mmap failed"))
    }

    unsafe fn protect(
        start: NonNull<u8>,
        length: usize,
        access: Access,
    ) -> Result<(), PlatformError> {
        // SAFETY: the pages came from `map`, and nothing relies on the access that they lose.
        match unsafe {
            libc::syscall(libc::SYS_mprotect, start.as_ptr(), length, protection(access))
        } {
            0 => Ok(()),
            _ => Err(last_error("mprotect failed")),
        }
    }

    unsafe fn unmap(start: NonNull<u8>, length: usize) {
        // SAFETY: the pages came from `map`, and are not used again.
        unsafe { libc::syscall(libc::SYS_munmap, start.as_ptr(), length) };
    }

    fn lookup(symbol: &Symbol) -> Option<usize> {
        // The linker drops libm from a program that calls none of it by name.
        static HAS_LIBM: AtomicBool = AtomicBool::new(false);
        // A static program may have no `dlopen`.
        let dlopen =
            optional_function!("dlopen": unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void);
        if let Some(dlopen) = dlopen.filter(|_| !HAS_LIBM.load(SeqCst)) {
            // SAFETY: loading libm is harmless, and a libc without one has the functions itself.
            unsafe { dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
            HAS_LIBM.store(true, SeqCst);
        }
        modules::refresh_modules();
        if symbol.binding() == Binding::Linked {
            return symbol.bound();
        }
        // The default scope lets LD_PRELOAD put another implementation under test. It cannot find
        // the copies of `memcpy` or `floor` that Rust links in, since those are hidden.
        // Another weak use makes every use in this library weak, so a static program has none.
        let dlsym = optional_function!("dlsym": unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void)?;
        // SAFETY: the name is a C string.
        let address = unsafe { dlsym(libc::RTLD_DEFAULT, symbol.c_name().as_ptr()) };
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

fn protection(access: Access) -> c_long {
    c_long::from(match access {
        Access::None => libc::PROT_NONE,
        Access::Read => libc::PROT_READ,
        Access::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
    })
}
