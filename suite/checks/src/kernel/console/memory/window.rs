//! The addresses, the direct memory and the files that one check has to itself.

use core::cell::Cell;
use core::ops::Range;

use super::*;
use crate::kernel::scratch::{Descriptor, Path, Scratch};

pub const WINDOW_BYTES: usize = 64 * PAGE;

/// Far above where the platform puts other memory, so that nothing else lands in a hole there.
const HINT: usize = 0x20_0000_0000;

/// Free addresses and free direct memory. Whatever is in them when the check ends is released.
pub struct Window<'a> {
    pub probe: &'a Probe,
    pub start: usize,
    physical: Cell<Option<usize>>,
    file: Cell<Option<Path>>,
}

impl<'a> Window<'a> {
    pub fn new(probe: &'a Probe) -> Outcome<Self> {
        let mut start = HINT;
        // SAFETY: a reservation at no fixed address disturbs nothing, and only its range is unmapped.
        unsafe {
            let status = sceKernelReserveVirtualRange(&mut start, WINDOW_BYTES, 0, 2 << 20);
            if status != 0 || start < HINT || sceKernelMunmap(start, WINDOW_BYTES) != 0 {
                return probe.skip("no range of addresses could be set aside");
            }
            probe.defer(move || sceKernelMunmap(start, WINDOW_BYTES));
        }
        Ok(Self { probe, start, physical: Cell::new(None), file: Cell::new(None) })
    }

    /// The address and the length of some pages.
    pub fn span(&self, pages: &Range<usize>) -> (usize, usize) {
        (self.start + pages.start * PAGE, pages.len() * PAGE)
    }

    /// The start of the direct memory. A free margin on each side keeps it from merging with others'.
    pub fn physical(&self) -> Outcome<usize> {
        if let Some(start) = self.physical.get() {
            return Ok(start);
        }
        let (mut found, length) = (0, 3 * WINDOW_BYTES);
        // SAFETY: the search starts on a page, and only the range that it found is released.
        let start = unsafe {
            let end = sceKernelGetDirectMemorySize();
            let status = sceKernelAllocateDirectMemory(
                WINDOW_BYTES,
                end,
                length,
                WINDOW_BYTES,
                ONION,
                &mut found,
            );
            if status != 0 || found == 0 || sceKernelReleaseDirectMemory(found, length) != 0 {
                return self.probe.skip("no range of direct memory could be set aside");
            }
            self.probe.defer(move || sceKernelReleaseDirectMemory(found, length));
            found + WINDOW_BYTES
        };
        self.physical.set(Some(start));
        Ok(start)
    }

    pub fn descriptor(&self, file: File) -> Outcome<c_int> {
        let open = |path, flags| Descriptor::open(self.probe, path, flags);
        let opened = match file {
            File::Number(number) => return Ok(number),
            File::Writable => open(self.numbered_file()?, ABI.O_RDWR)?,
            File::ReadOnly => open(self.numbered_file()?, ABI.O_RDONLY)?,
            File::Folder => open(Scratch::within(self.probe, DOWNLOAD)?.root(), ABI.O_RDONLY)?,
            File::LargeIn(folder) => {
                let path = Scratch::within(self.probe, folder)?.path("large")?;
                let file = open(path, ABI.O_RDWR | ABI.O_CREAT)?;
                (0..WINDOW_BYTES / PAGE).try_for_each(|_| file.put(&[0; PAGE]))?;
                file
            }
        };
        Ok(opened.number)
    }

    pub fn numbered_file(&self) -> Outcome<Path> {
        if let Some(path) = self.file.get() {
            return Ok(path);
        }
        let path = Scratch::within(self.probe, DOWNLOAD)?.path("file")?;
        let file = Descriptor::open(self.probe, path, ABI.O_WRONLY | ABI.O_CREAT)?;
        for (start, number) in (0..FILE_BYTES).step_by(PAGE).zip(1..) {
            file.put(&[number; PAGE][..PAGE.min(FILE_BYTES - start)])?;
        }
        self.file.set(Some(path));
        file.close().map(|()| path)
    }
}

/// The hardware tests map files from here. A console treats those in `/data` as the system's.
pub const DOWNLOAD: &CStr = c"/download0";
