//! The parts of a signal's context that each architecture lays out in its own way.
//!
//! `is_returning_from_raise` recognises the two system calls at whose return a thread gets a
//! signal from itself: the kill, or the mask change after it in musl and in glibc before 2.34.

/// Whether this libc's `raise` blocks signals around its kill.
#[cfg(target_env = "gnu")]
fn raise_blocks_signals() -> bool {
    // SAFETY: glibc gives a constant C string, such as `2.36`.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    // Rust needs 2.17, so the minor number has at least two digits.
    version.to_bytes() < b"2.34".as_slice()
}

#[cfg(not(target_env = "gnu"))]
fn raise_blocks_signals() -> bool {
    true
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
