//! Linux's numbers and layouts, from the `libc` crate.

use faultpad_hal::abi::Abi;

pub const ABI: Abi = Abi {
    // AArch64 kernels use pages of up to 64 KiB.
    page_size: if cfg!(target_arch = "aarch64") { 0x10000 } else { 0x1000 },
};
