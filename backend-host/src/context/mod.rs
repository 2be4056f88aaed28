//! The parts of a signal's context that each architecture lays out in its own way.
//!
//! `is_returning_from_raise` recognises the two system calls at whose return a thread gets a
//! signal from itself: the kill, or the mask change after it in musl and in glibc before 2.34.

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        mod x86_64;
        pub use x86_64::*;
    } else {
        mod aarch64;
        pub use aarch64::*;
    }
}
