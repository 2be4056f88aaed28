//! The parts of a signal's context that each architecture lays out in its own way.
//!
//! `is_returning_from_raise` recognises the two system calls at whose return a thread gets a
//! signal from itself: the kill, or the mask change after it in musl and in glibc before 2.34.

use core::ffi::{CStr, c_char};

use crate::linkage::optional_function;

/// Whether this libc's `raise` may block signals around its kill. It is asked at run time, because
/// the C library is built once and linked with any libc.
fn raise_blocks_signals() -> bool {
    let glibc_version =
        optional_function!("gnu_get_libc_version": extern "C" fn() -> *const c_char);
    glibc_version.is_none_or(|version| {
        // SAFETY: glibc gives a constant C string, such as `2.36`.
        let version = unsafe { CStr::from_ptr(version()) };
        // Rust needs 2.17, so the minor number has at least two digits.
        version.to_bytes() < b"2.34".as_slice()
    })
}

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        mod x86_64;
        pub use x86_64::*;
    } else {
        mod aarch64;
        pub use aarch64::*;
    }
}
