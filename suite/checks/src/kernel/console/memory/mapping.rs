//! The arguments of a call that maps memory. A script starts from a valid call and changes some.

use core::fmt::{self, Display};
use core::ops::Range;

use super::window::Window;
use super::*;

/// The function to call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mapper {
    Mmap,
    MapFlexibleMemory,
    MapNamedFlexibleMemory,
    MapNamedSystemFlexibleMemory,
    ReserveVirtualRange,
    MemoryPoolReserve,
    MapDirectMemory,
    MapNamedDirectMemory,
    MapDirectMemory2,
    InternalMapDirectMemory,
}

#[derive(Clone, Copy)]
pub enum Address {
    /// So many bytes into the window.
    Within(usize),
    Absolute(usize),
}

/// What `sceKernelMmap` gets as its descriptor.
#[derive(Clone, Copy, PartialEq)]
pub enum File {
    Number(c_int),
    /// A file of [`FILE_BYTES`] in `/download0`. Each byte is the number of its page, from 1.
    Writable,
    /// The same file, opened for reading alone. Never map it with [`SHARED`].
    ReadOnly,
    /// A file of 1 MiB in this folder.
    LargeIn(&'static CStr),
    Folder,
}

/// It ends within its eighth page.
pub const FILE_BYTES: usize = 8 * PAGE - 0x1000;

#[derive(Clone, Copy)]
pub struct Mapping {
    pub mapper: Mapper,
    pub address: Address,
    pub length: usize,
    protection: c_int,
    pub flags: c_int,
    /// In the file, or in the window of direct memory.
    offset: usize,
    alignment: usize,
    memory_type: c_int,
    file: File,
    name: &'static CStr,
}

pub const ANONYMOUS: Mapping = MMAP.flags(ANON);
pub const VOIDED: Mapping = MMAP.flags(VOID);
pub const FILE: Mapping = MMAP.of(File::Writable);
pub const FLEXIBLE: Mapping = MMAP.by(Mapper::MapFlexibleMemory);
pub const NAMED_FLEXIBLE: Mapping = MMAP.by(Mapper::MapNamedFlexibleMemory);
pub const SYSTEM_FLEXIBLE: Mapping = MMAP.by(Mapper::MapNamedSystemFlexibleMemory);
pub const RESERVED: Mapping = MMAP.by(Mapper::ReserveVirtualRange);
pub const POOL: Mapping = MMAP.by(Mapper::MemoryPoolReserve).length(2 << 20);
pub const DIRECT: Mapping = MMAP.by(Mapper::MapDirectMemory);
pub const NAMED_DIRECT: Mapping = MMAP.by(Mapper::MapNamedDirectMemory);
pub const TYPED_DIRECT: Mapping = MMAP.by(Mapper::MapDirectMemory2);
pub const INTERNAL_DIRECT: Mapping = MMAP.by(Mapper::InternalMapDirectMemory);

/// One writable page, with the start of the window as a hint.
pub const MMAP: Mapping = Mapping {
    mapper: Mapper::Mmap,
    address: Address::Within(0),
    length: PAGE,
    protection: READ_WRITE,
    flags: 0,
    offset: 0,
    alignment: 0,
    memory_type: ONION,
    file: File::Number(-1),
    name: c"faultpad",
};

impl Mapping {
    const fn by(self, mapper: Mapper) -> Self {
        Self { mapper, ..self }
    }

    /// Fixes it at these pages of the window.
    pub const fn at(self, pages: Range<usize>) -> Self {
        self.hint(pages.start * PAGE).length((pages.end - pages.start) * PAGE).flags(FIXED)
    }

    /// As [`at`](Self::at), and from the same pages of the file or of direct memory.
    pub const fn mirroring(self, pages: Range<usize>) -> Self {
        self.offset(pages.start * PAGE).at(pages)
    }

    /// Fixes it at address 0. Without the second flag, shadPS4 hangs instead of failing.
    pub const fn at_null(self) -> Self {
        self.absolute(0).flags(FIXED | NO_OVERWRITE)
    }

    /// Asks for an alignment of 4 GiB. It is fixed, since shadPS4 hangs in a search for that.
    pub const fn overaligned(self) -> Self {
        self.aligned(1 << 32).flags(FIXED)
    }

    pub const fn hint(self, bytes: usize) -> Self {
        Self { address: Address::Within(bytes), ..self }
    }

    pub const fn absolute(self, address: usize) -> Self {
        Self { address: Address::Absolute(address), ..self }
    }

    pub const fn length(self, length: usize) -> Self {
        Self { length, ..self }
    }

    pub const fn protection(self, protection: c_int) -> Self {
        Self { protection, ..self }
    }

    /// Adds these flags.
    pub const fn flags(self, flags: c_int) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    pub const fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    pub const fn aligned(self, alignment: usize) -> Self {
        Self { alignment, ..self }
    }

    pub const fn typed(self, memory_type: c_int) -> Self {
        Self { memory_type, ..self }
    }

    pub const fn of(self, file: File) -> Self {
        Self { file, ..self }
    }

    pub const fn named(self, name: &'static CStr) -> Self {
        Self { name, ..self }
    }

    pub fn wanted_address(&self, window: &Window) -> usize {
        match self.address {
            Address::Within(bytes) => window.start + bytes,
            Address::Absolute(address) => address,
        }
    }

    /// Makes the call, and gives its status and the address.
    ///
    /// Before SDK 5.50, neighbours merge only if one instruction made both calls. So this function
    /// must not be copied into its callers.
    ///
    /// # Safety
    ///
    /// A fixed mapping replaces nothing but the check's own.
    #[inline(never)]
    pub unsafe fn call(&self, window: &Window) -> Outcome<(c_int, usize)> {
        let Self { length, protection, flags, offset, alignment, memory_type, .. } = *self;
        let (wanted, name) = (self.wanted_address(window), self.name.as_ptr());
        let physical = || Ok(window.physical()? + offset);
        let mut start = wanted;
        let at = &mut start;
        // SAFETY: each call writes only `start`, and replaces no memory that Rust uses.
        let status = unsafe {
            match self.mapper {
                Mapper::Mmap => {
                    let file = window.descriptor(self.file)?;
                    sceKernelMmap(wanted, length, protection, flags, file, offset, at)
                }
                Mapper::MapFlexibleMemory => {
                    sceKernelMapFlexibleMemory(at, length, protection, flags)
                }
                Mapper::MapNamedFlexibleMemory => {
                    sceKernelMapNamedFlexibleMemory(at, length, protection, flags, name)
                }
                Mapper::MapNamedSystemFlexibleMemory => {
                    sceKernelMapNamedSystemFlexibleMemory(at, length, protection, flags, name)
                }
                Mapper::ReserveVirtualRange => {
                    sceKernelReserveVirtualRange(at, length, flags, alignment)
                }
                Mapper::MemoryPoolReserve => {
                    sceKernelMemoryPoolReserve(wanted, length, alignment, flags, at)
                }
                Mapper::MapDirectMemory => {
                    sceKernelMapDirectMemory(at, length, protection, flags, physical()?, alignment)
                }
                Mapper::MapNamedDirectMemory => sceKernelMapNamedDirectMemory(
                    at,
                    length,
                    protection,
                    flags,
                    physical()?,
                    alignment,
                    name,
                ),
                Mapper::MapDirectMemory2 => sceKernelMapDirectMemory2(
                    at,
                    length,
                    memory_type,
                    protection,
                    flags,
                    physical()?,
                    alignment,
                ),
                Mapper::InternalMapDirectMemory => {
                    const TITLES_POOL: c_int = 1;
                    sceKernelInternalMapDirectMemory(
                        TITLES_POOL,
                        at,
                        length,
                        protection,
                        flags,
                        physical()?,
                        alignment,
                    )
                }
            }
        };
        Ok((status, start))
    }
}

impl Display for Mapping {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mapper, length, protection, flags, offset, alignment, memory_type, .. } = self;
        write!(out, "sceKernel{mapper:?} of {length:#x} bytes at ")?;
        match self.address {
            Address::Within(bytes) => write!(out, "window+{bytes:#x}")?,
            Address::Absolute(address) => write!(out, "{address:#x}")?,
        }
        write!(out, ", protection {protection:#x}, flags {flags:#x}")?;
        for (name, value) in [("offset", offset), ("alignment", alignment)] {
            if *value != 0 {
                write!(out, ", {name} {value:#x}")?;
            }
        }
        if *mapper == Mapper::MapDirectMemory2 {
            write!(out, ", type {memory_type}")
        } else {
            Ok(())
        }
    }
}
