//! Anonymous memory.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::ptr::{self, NonNull};

use faultpad_hal::{Access, PlatformError};

use crate::abi;
use crate::libkernel::{MMAP, MPROTECT, MUNMAP, check};

const fn protection(access: Access) -> c_int {
    match access {
        Access::None => abi::PROT_NONE,
        Access::Read => abi::PROT_READ,
        Access::ReadWrite => abi::PROT_READ | abi::PROT_WRITE,
    }
}

pub fn map(length: usize) -> Result<NonNull<u8>, PlatformError> {
    let (protection, flags) = (protection(Access::ReadWrite), abi::MAP_PRIVATE | abi::MAP_ANON);
    let mut start = ptr::null_mut();
    // SAFETY: an anonymous mapping with no fixed address replaces nothing.
    let status = MMAP.get().map(|mmap| unsafe {
        mmap(ptr::null_mut(), length, protection, flags, -1, 0, &raw mut start)
    });
    check(status, "sceKernelMmap failed")?;
    NonNull::new(start).ok_or(PlatformError::new("sceKernelMmap is a stub"))
}

/// # Safety
///
/// The pages came from [`map`], and nothing relies on the access that they lose.
pub unsafe fn protect(
    start: NonNull<u8>,
    length: usize,
    access: Access,
) -> Result<(), PlatformError> {
    let status = MPROTECT.get().map(|mprotect| {
        // SAFETY: the caller's promise.
        unsafe { mprotect(start.as_ptr(), length, protection(access)) }
    });
    check(status, "sceKernelMprotect failed")
}

/// # Safety
///
/// The pages came from [`map`], and are not used again.
pub unsafe fn unmap(start: NonNull<u8>, length: usize) {
    if let Some(munmap) = MUNMAP.get() {
        // SAFETY: the caller's promise.
        unsafe { munmap(start.as_ptr(), length) };
    }
}
