//! Anonymous memory.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use faultpad_hal::{Access, PlatformError};

use crate::abi::{self, PAGE_SIZE};
use crate::libkernel::{MMAP, MPROTECT, MUNMAP, check, functions};

functions! {
    MAP_FLEXIBLE = "sceKernelMapFlexibleMemory":
        unsafe extern "C" fn(*mut *mut u8, usize, c_int, c_int) -> c_int;
}

const READ_WRITE: c_int = abi::PROT_READ | abi::PROT_WRITE;

/// The platform has no working `sceKernelMmap`, so flexible memory is used in its place.
static LACKS_MMAP: AtomicBool = AtomicBool::new(false);

/// Maps zeroed, writable pages.
pub fn map(length: usize) -> Result<NonNull<u8>, PlatformError> {
    let flags = abi::MAP_PRIVATE | abi::MAP_ANON;
    let mut start = ptr::null_mut();
    // SAFETY: an anonymous mapping with no fixed address replaces nothing.
    let status = MMAP.get().map(|mmap| unsafe {
        mmap(ptr::null_mut(), length, READ_WRITE, flags, -1, 0, &raw mut start)
    });
    // A missing function and a stub both leave the address null.
    check(status.or(Some(0)), "sceKernelMmap failed")?;
    NonNull::new(start).map_or_else(|| map_flexible(length), Ok)
}

fn map_flexible(length: usize) -> Result<NonNull<u8>, PlatformError> {
    const NEITHER: &str = "neither sceKernelMmap nor sceKernelMapFlexibleMemory gives memory";
    LACKS_MMAP.store(true, Relaxed);
    let mut start = ptr::null_mut();
    // SAFETY: with a null address and no flags, the mapping replaces nothing.
    let status =
        MAP_FLEXIBLE.get().map(|map| unsafe { map(&raw mut start, length, READ_WRITE, 0) });
    check(status, NEITHER)?;
    let start = NonNull::new(start).ok_or(PlatformError::new(NEITHER))?;
    // SAFETY: the pages are new and writable. Nothing promises that flexible memory is zeroed.
    unsafe { start.write_bytes(0, length) };
    Ok(start)
}

/// Whether [`protect`] is tried at all. An emulator that has no `sceKernelMmap` yet may have
/// `sceKernelMprotect` only for what its games pass: Kyty's ends the process for any CPU access.
pub fn can_protect() -> bool {
    !LACKS_MMAP.load(Relaxed)
}

/// # Safety
///
/// The pages came from [`map`], and nothing relies on the access that they lose.
pub unsafe fn protect(
    start: NonNull<u8>,
    length: usize,
    access: Access,
) -> Result<(), PlatformError> {
    if !can_protect() {
        return Err(PlatformError::new("pages are not protected where sceKernelMmap is missing"));
    }
    let protection = match access {
        Access::None => abi::PROT_NONE,
        Access::Read => abi::PROT_READ,
        Access::ReadWrite => READ_WRITE,
    };
    // SAFETY: only pages from `map` change, and nothing uses them in a way that becomes a fault.
    let status =
        MPROTECT.get().map(|protect| unsafe { protect(start.as_ptr(), length, protection) });
    check(status, "sceKernelMprotect failed")
}

/// # Safety
///
/// The pages are a whole mapping from [`map`], and are not used again.
pub unsafe fn unmap(start: NonNull<u8>, length: usize) {
    if let Some(munmap) = MUNMAP.get() {
        // SAFETY: no pointer into these pages is used after this call.
        unsafe { munmap(start.as_ptr(), length) };
    }
}

/// Bytes in a mapping of their own, which is given back when this is dropped.
pub struct Buffer {
    start: NonNull<u8>,
    mapped: usize,
    length: usize,
}

impl Buffer {
    pub(crate) fn zeroed(length: usize) -> Result<Self, PlatformError> {
        let mapped = length.max(1).next_multiple_of(PAGE_SIZE);
        Ok(Self { start: map(mapped)?, mapped, length })
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    #[cfg(faultpad_eboot)]
    pub(crate) fn leak(self) -> &'static mut [u8] {
        let buffer = core::mem::ManuallyDrop::new(self);
        // SAFETY: the mapping is never given back, and nothing else points into it.
        unsafe { slice::from_raw_parts_mut(buffer.start.as_ptr(), buffer.length) }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping holds at least `length` initialised bytes, and lives as long as `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and the mapping is reached only through `self`.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and every slice of it borrowed `self`.
        unsafe { unmap(self.start, self.mapped) }
    }
}
