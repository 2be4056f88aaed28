//! Faults in assembly. In Rust an access that traps is undefined behaviour, even a volatile one.
//!
//! Each function is unsafe for one reason: it faults, or else it touches the address it is given.

#![allow(unsafe_code)]

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        mod x86_64;
        pub use x86_64::*;
    } else {
        mod aarch64;
        pub use aarch64::*;
    }
}
