#![doc = include_str!("../README.md")]
#![no_std]

use faultpad_ffi as _;

cfg_if::cfg_if! {
    if #[cfg(panic = "abort")] {
        mod without_std;
    } else if #[cfg(feature = "host")] {
        // Nothing here uses it, but Rust can build a library that unwinds only with it.
        extern crate std;
    } else {
        extern crate std;
        compile_error!(
            "build the PS4 library with `--profile freestanding --no-default-features --features \
             ps4`: any other profile would bring in an unwinder and libc"
        );
    }
}
