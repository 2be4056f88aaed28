//! The libkernel functions that the guard calls.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_void};

use faultpad_hal::PlatformError;

use crate::import::Import;
use crate::sys::{SigAction, SigSet, SigStack};

/// Declares libkernel's functions as statics, each with its name and signature.
macro_rules! functions {
    ($($visibility:vis $static:ident = $name:literal: $signature:ty;)*) => {$(
        $visibility static $static: $crate::import::Function<$signature> = {
            let symbol = $crate::import!("libkernel", $name);
            // SAFETY: every use of this macro gives libkernel's signature for the name.
            unsafe { $crate::import::Function::new(symbol) }
        };
    )*};
}
pub(crate) use functions;

macro_rules! bindable_functions {
    ($($static:ident = $name:literal: $signature:ty;)*) => {
        functions! { $(pub $static = $name: $signature;)* }
        pub static ALL: &[&Import] = &[$(&$static.import),*];
    };
}

pub type SigActionFn = unsafe extern "C" fn(c_int, *const SigAction, *mut SigAction) -> c_int;
pub type MaskFn = unsafe extern "C" fn(c_int, *const SigSet, *mut SigSet) -> c_int;
pub type SigAltStackFn = unsafe extern "C" fn(*const SigStack, *mut SigStack) -> c_int;
type Destructor = unsafe extern "C" fn(*const c_void);

bindable_functions! {
    SIGACTION = "sigaction": SigActionFn;
    UNDERSCORE_SIGACTION = "_sigaction": SigActionFn;
    SIGPROCMASK = "sigprocmask": MaskFn;
    UNDERSCORE_SIGPROCMASK = "_sigprocmask": MaskFn;
    PTHREAD_SIGMASK = "pthread_sigmask": MaskFn;
    SIGALTSTACK = "sigaltstack": SigAltStackFn;
    THREAD_SELF = "scePthreadSelf": extern "C" fn() -> usize;
    THREAD_EXIT = "scePthreadExit": unsafe extern "C" fn(*mut c_void);
    THREAD_KILL = "pthread_kill": unsafe extern "C" fn(usize, c_int) -> c_int;
    KEY_CREATE = "scePthreadKeyCreate": unsafe extern "C" fn(*mut c_int, Destructor) -> c_int;
    SET_SPECIFIC = "scePthreadSetspecific": unsafe extern "C" fn(c_int, *const c_void) -> c_int;
    MMAP = "sceKernelMmap":
        unsafe extern "C" fn(*mut u8, usize, c_int, c_int, c_int, i64, *mut *mut u8) -> c_int;
    MPROTECT = "sceKernelMprotect": unsafe extern "C" fn(*mut u8, usize, c_int) -> c_int;
    MUNMAP = "sceKernelMunmap": unsafe extern "C" fn(*mut u8, usize) -> c_int;
    DLSYM = "sceKernelDlsym": unsafe extern "C" fn(c_int, *const c_char, *mut usize) -> c_int;
    GET_MODULE_LIST = "sceKernelGetModuleList":
        unsafe extern "C" fn(*mut c_int, usize, *mut usize) -> c_int;
}

/// Hands over the address that the program's own import of a libkernel function was bound to, and
/// says whether the guard has a use for that name. Null and placeholder addresses count as unbound.
///
/// The guard needs `sigaction` and `scePthreadSelf`. `docs/ps4.md` says what each other name adds.
///
/// # Safety
///
/// A callable `address` is the function of that name or a stub. The guard is not installed, or
/// being installed.
pub unsafe fn bind(name: &CStr, address: *const c_void) -> bool {
    let import = ALL.iter().find(|import| import.symbol.c_name() == name);
    import.inspect(|import| import.give(address.expose_provenance()));
    ALL.iter().for_each(|import| import.forget());
    import.is_some()
}

/// What an `sce` function returns for an error number.
pub const fn status_of(errno: c_int) -> c_int {
    0x8002_0000_u32.cast_signed() + errno
}

/// Turns the status of an `sce` function into a result. `None` stands for a missing function.
pub fn check(status: Option<c_int>, reason: &'static str) -> Result<(), PlatformError> {
    match status {
        Some(0) => Ok(()),
        Some(code) => Err(PlatformError::with_code(reason, code)),
        None => Err(PlatformError::new(reason)),
    }
}
