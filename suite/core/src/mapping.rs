//! Memory from the platform, in place of an allocator that a crashed check may have locked.

#![allow(unsafe_code)]

use core::ops::Range;
use core::ptr::NonNull;

use faultpad::hal::{Access, PlatformError};

use crate::ABI;
use crate::platform::services;

/// Whole pages of zeroed memory, given back when dropped.
#[derive(Debug)]
pub struct Mapping {
    start: NonNull<u8>,
    length: usize,
}

impl Mapping {
    /// Maps at least `length` writable bytes.
    pub fn new(length: usize) -> Result<Self, PlatformError> {
        let length = length.max(1).next_multiple_of(ABI.page_size);
        Ok(Self { start: services().map(length)?, length })
    }

    /// The first byte.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// Changes what may be done with a range of offsets.
    ///
    /// # Panics
    ///
    /// If the range is not whole pages of this mapping.
    pub fn protect(&mut self, offsets: Range<usize>, access: Access) -> Result<(), PlatformError> {
        let whole_pages = (offsets.start | offsets.end).is_multiple_of(ABI.page_size);
        assert!(whole_pages && offsets.start < offsets.end && offsets.end <= self.length);
        // SAFETY: the pages are ours, and are reached only through raw pointers.
        unsafe { services().protect(self.start.add(offsets.start), offsets.len(), access) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and this is its last use.
        unsafe { services().unmap(self.start, self.length) }
    }
}
