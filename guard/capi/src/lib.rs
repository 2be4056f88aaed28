#![doc = include_str!("../README.md")]
#![no_std]

use faultpad_ffi as _;

cfg_if::cfg_if! {
    if #[cfg(feature = "host")] {
        extern crate std;
    } else if #[cfg(all(feature = "ps4", panic = "abort"))] {
        mod freestanding;
    } else {
        extern crate std;
        compile_error!(
            "build the PS4 library with `--profile freestanding --no-default-features --features \
             ps4`: any other profile would bring in an unwinder and libc"
        );
    }
}
