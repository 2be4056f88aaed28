//! What the eboot knows about its own image.

#![allow(unsafe_code)]

use faultpad_hal::Symbol;

#[cfg(faultpad_eboot)]
mod linked {
    use core::ops::Range;
    use core::slice;

    const PT_LOAD: u32 = 1;

    /// The start of an ELF file header.
    #[repr(C)]
    struct FileHeader {
        _identity_to_entry: [u64; 4],
        program_headers: usize,
        _sections_to_entry_size: [u16; 8],
        program_header_count: u16,
    }

    #[repr(C)]
    struct ProgramHeader {
        kind: u32,
        _flags_and_offset: [u32; 3],
        address: usize,
        _rest: [u64; 4],
    }

    unsafe extern "C" {
        // The linker defines the first two, and the packer the rest.
        static __ehdr_start: u8;
        static _end: u8;
        static __ps4_image_start: u8;
        static __ps4_build_id: u64;
        static __ps4_process_parameters: [u32; 5];
    }

    pub fn addresses() -> Range<usize> {
        (&raw const __ps4_image_start).addr()..(&raw const _end).addr()
    }

    /// What to take from an address to get the one that the ELF file gives it.
    pub fn load_bias() -> usize {
        let start = &raw const __ehdr_start;
        // SAFETY: a linker defines `__ehdr_start` only if the first segment holds the file header
        // and the program headers, and the packer copies that segment whole.
        let headers: &[ProgramHeader] = unsafe {
            let file = &*start.cast::<FileHeader>();
            let first = start.add(file.program_headers).cast();
            slice::from_raw_parts(first, file.program_header_count.into())
        };
        let first = headers.iter().find(|header| header.kind == PT_LOAD);
        start.addr().wrapping_sub(first.map_or(0, |first| first.address))
    }

    pub fn build_id() -> Option<u64> {
        // SAFETY: the packer stores these eight aligned bytes in front of the code.
        Some(unsafe { __ps4_build_id })
    }

    pub fn sdk_version() -> Option<u32> {
        // SAFETY: the packer stores the block in the image, and nothing writes this word of it.
        Some(unsafe { __ps4_process_parameters[4] })
    }
}

#[cfg(not(faultpad_eboot))]
mod linked {
    pub fn addresses() -> core::ops::Range<usize> {
        0..0
    }

    pub fn load_bias() -> usize {
        0
    }

    pub fn build_id() -> Option<u64> {
        None
    }

    pub fn sdk_version() -> Option<u32> {
        None
    }
}

/// Whether the address lies in the eboot.
pub fn contains(address: usize) -> bool {
    linked::addresses().contains(&address)
}

/// The address as the ELF file numbers it, if it lies in the eboot.
pub fn file_address(address: usize) -> Option<usize> {
    contains(address).then(|| address.wrapping_sub(linked::load_bias()))
}

/// A number that changes whenever the eboot's code or data do. Outside an eboot there is none.
pub fn build_id() -> Option<u64> {
    linked::build_id()
}

/// The address that the loader bound to an import. Kyty leaves the eboot's own load address in the
/// slot of a function that it lacks, and no function of the platform lies in the eboot.
pub fn bound(import: &Symbol) -> Option<usize> {
    import.bound().filter(|&address| !contains(address))
}

/// The SDK version that the eboot declares, by which a console's libraries choose their behaviour.
///
/// `faultpad build --sdk-version` sets it, and `0x0550_0000` stands for 5.50. It is read from the
/// eboot's own process parameters, so it is right on any platform. Outside an eboot there is none.
pub fn sdk_version() -> Option<u32> {
    linked::sdk_version()
}
