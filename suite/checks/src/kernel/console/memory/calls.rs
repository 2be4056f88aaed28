//! The console's memory functions, and the numbers that they take.

use super::*;

functions! {
    import "libkernel" {
        pub fn sceKernelMmap(
            address: usize, length: usize, protection: c_int, flags: c_int, file: c_int,
            offset: usize, start: &mut usize,
        ) -> c_int;
        pub fn sceKernelMunmap(address: usize, length: usize) -> c_int;
        pub fn sceKernelMprotect(address: usize, length: usize, protection: c_int) -> c_int;
        pub fn sceKernelMtypeprotect(
            address: usize, length: usize, memory_type: c_int, protection: c_int,
        ) -> c_int;
        pub fn sceKernelReserveVirtualRange(
            address: &mut usize, length: usize, flags: c_int, alignment: usize,
        ) -> c_int;
        pub fn sceKernelSetVirtualRangeName(
            address: usize, length: usize, name: *const c_char,
        ) -> c_int;
        pub fn sceKernelVirtualQuery(
            address: usize, flags: c_int, region: &mut Region, size: usize,
        ) -> c_int;
        pub fn sceKernelQueryMemoryProtection(
            address: usize, start: &mut usize, end: &mut usize, protection: &mut c_int,
        ) -> c_int;

        pub fn sceKernelMapFlexibleMemory(
            address: &mut usize, length: usize, protection: c_int, flags: c_int,
        ) -> c_int;
        pub fn sceKernelMapNamedFlexibleMemory(
            address: &mut usize, length: usize, protection: c_int, flags: c_int,
            name: *const c_char,
        ) -> c_int;
        pub fn sceKernelMapNamedSystemFlexibleMemory(
            address: &mut usize, length: usize, protection: c_int, flags: c_int,
            name: *const c_char,
        ) -> c_int;
        pub fn sceKernelReleaseFlexibleMemory(address: usize, length: usize) -> c_int;
        pub fn sceKernelAvailableFlexibleMemorySize(size: &mut usize) -> c_int;

        pub fn sceKernelGetDirectMemorySize() -> usize;
        pub fn sceKernelAllocateDirectMemory(
            from: usize, to: usize, length: usize, alignment: usize, memory_type: c_int,
            physical: &mut usize,
        ) -> c_int;
        pub fn sceKernelAllocateMainDirectMemory(
            length: usize, alignment: usize, memory_type: c_int, physical: &mut usize,
        ) -> c_int;
        pub fn sceKernelAvailableDirectMemorySize(
            from: usize, to: usize, alignment: usize, start: Option<&mut usize>,
            length: Option<&mut usize>,
        ) -> c_int;
        pub fn sceKernelReleaseDirectMemory(physical: usize, length: usize) -> c_int;
        pub fn sceKernelCheckedReleaseDirectMemory(physical: usize, length: usize) -> c_int;
        pub fn sceKernelGetDirectMemoryType(
            physical: usize, memory_type: &mut c_int, start: &mut usize, end: &mut usize,
        ) -> c_int;
        pub fn sceKernelMapDirectMemory(
            address: &mut usize, length: usize, protection: c_int, flags: c_int, physical: usize,
            alignment: usize,
        ) -> c_int;
        pub fn sceKernelMapNamedDirectMemory(
            address: &mut usize, length: usize, protection: c_int, flags: c_int, physical: usize,
            alignment: usize, name: *const c_char,
        ) -> c_int;
        pub fn sceKernelMapDirectMemory2(
            address: &mut usize, length: usize, memory_type: c_int, protection: c_int, flags: c_int,
            physical: usize, alignment: usize,
        ) -> c_int;
        pub fn sceKernelInternalMapDirectMemory(
            pool: c_int, address: &mut usize, length: usize, protection: c_int, flags: c_int,
            physical: usize, alignment: usize,
        ) -> c_int;
        pub fn sceKernelMemoryPoolReserve(
            address: usize, length: usize, alignment: usize, flags: c_int, start: &mut usize,
        ) -> c_int;
    }
}

/// What `sceKernelVirtualQuery` fills in.
#[repr(C)]
#[derive(Default)]
pub struct Region {
    pub start: usize,
    pub end: usize,
    pub physical: usize,
    pub protection: c_int,
    pub memory_type: c_int,
    pub kind: u8,
    pub name: [u8; 32],
}
const _: () = assert!(size_of::<Region>() == 72);

// The bits of a region's kind.
pub const IS_FLEXIBLE: u8 = 1;
pub const IS_DIRECT: u8 = 2;
pub const IS_POOLED: u8 = 8;
pub const IS_COMMITTED: u8 = 0x10;
pub const KIND_BITS: u8 = 0x1F;

// Protections.
pub const READ: c_int = 1;
pub const WRITE: c_int = 2;
pub const READ_WRITE: c_int = READ | WRITE;
pub const EXECUTE: c_int = 4;
pub const GPU_READ: c_int = 0x10;
pub const GPU_WRITE: c_int = 0x20;
pub const CPU_AND_GPU: c_int = READ_WRITE | GPU_READ | GPU_WRITE;

// Flags.
pub const SHARED: c_int = 1;
pub const PRIVATE: c_int = 2;
pub const FIXED: c_int = 0x10;
pub const NO_OVERWRITE: c_int = 0x80;
pub const VOID: c_int = 0x100;
pub const STACK: c_int = 0x400;
/// For direct memory, the bit of [`STACK`] asks for the behaviour from before SDK 2.50.
pub const COMPATIBLE: c_int = 0x400;
pub const ANON: c_int = 0x1000;
pub const SYSTEM: c_int = 0x2000;
pub const SANITIZER: c_int = 0x20_0000;
pub const NO_COALESCE: c_int = 0x40_0000;

// Memory types: cached on the processor's bus, and write-combined or cached on the GPU's.
pub const ONION: c_int = 0;
pub const GARLIC: c_int = 3;
pub const CACHED_GARLIC: c_int = 10;

/// The region that holds an address, or else the error.
pub fn query(address: usize) -> Result<Region, c_int> {
    let mut region = Region::default();
    // SAFETY: it writes only `region`.
    match unsafe { sceKernelVirtualQuery(address, 0, &mut region, size_of::<Region>()) } {
        0 => Ok(region),
        error => Err(error),
    }
}

pub fn available_flexible(probe: &Probe) -> Outcome<usize> {
    let mut size = 0;
    // SAFETY: it writes only `size`.
    unsafe { must!(probe, sceKernelAvailableFlexibleMemorySize(&mut size)) };
    Ok(size)
}
