//! Where the eboot itself lies in memory.

use core::ops::Range;

/// Each address in the image, and the address that the ELF file gives the first.
#[cfg(faultpad_eboot)]
#[allow(unsafe_code)]
fn extent() -> (Range<usize>, usize) {
    /// The `--image-base` that `faultpad build` links with.
    const LINKED_AT: usize = 0x4000;
    unsafe extern "C" {
        static __ehdr_start: u8;
        static _end: u8;
    }
    ((&raw const __ehdr_start).addr()..(&raw const _end).addr(), LINKED_AT)
}

#[cfg(not(faultpad_eboot))]
fn extent() -> (Range<usize>, usize) {
    (0..0, 0)
}

/// The address as the ELF file numbers it, if it lies in the eboot.
pub fn file_address(address: usize) -> Option<usize> {
    let (addresses, linked_at) = extent();
    addresses.contains(&address).then(|| address - addresses.start + linked_at)
}
