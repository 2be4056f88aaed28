//! Catch `SIGSEGV` and other faults as a `Result`.
//!
//! ```
//! # #[cfg(feature = "host")] {
//! unsafe extern "C" {
//!     fn atoi(text: *const std::ffi::c_char) -> std::ffi::c_int;
//! }
//!
//! let text = std::hint::black_box(std::ptr::null());
//! // SAFETY: the body holds no lock and owns nothing.
//! let fault = unsafe { faultpad::catch(|| atoi(text)) }.unwrap_err();
//! println!("{fault}"); // SIGSEGV reading 0x0 at pc 0x7f3a5c49b0d9
//! assert_eq!(fault.signal(), faultpad::Signal::Segv);
//! # }
//! ```
//!
//! [`Guard::catch`] states what a caller promises, and what it cannot count on. The feature `host`
//! (the default) or `ps4` picks the backend behind the free functions. A port or a test double
//! implements [`hal::FaultPlatform`] and uses a [`Guard`] over that.

#![no_std]

pub mod binding;
mod catch;
mod escape;
mod handler;
mod install;
mod layers;
mod live_pads;
mod observer;
mod pass_on;
mod sanitizers;
mod separate_stack;
mod strays;

pub use escape::Escape;
pub use faultpad_hal as hal;
pub use faultpad_hal::{Cause, Fault, Location, Registers, Signal, Signals, Stack};
pub use install::{Guard, Installation};
pub use observer::{Event, Fate, set_observer};
pub use strays::{KEPT_STRAYS, Strays, stray, strays};

cfg_if::cfg_if! {
    if #[cfg(all(feature = "host", target_os = "linux"))] {
        /// The backend behind the free functions.
        pub type Platform = faultpad_host::Host;
        mod selected;
        pub use selected::*;
    } else if #[cfg(feature = "host")] {
        compile_error!(
            "faultpad's guard has no backend for this target. Build for x86-64 or AArch64 Linux \
             (WSL or a container will do), depend on it only under \
             `[target.'cfg(target_os = \"linux\")'.dependencies]`, or port it: see docs/porting.md."
        );
    } else if #[cfg(feature = "ps4")] {
        /// The backend behind the free functions.
        pub type Platform = faultpad_ps4::Ps4;
        mod selected;
        pub use selected::*;
    }
}
