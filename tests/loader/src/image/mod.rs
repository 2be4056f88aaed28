//! Reads an `eboot.bin`, refuses what a console would, and maps the rest.

mod container;
mod dynamic;
pub mod nid;
mod segments;

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use object::{LittleEndian as LE, Pod, elf};

use crate::bindings::Bindings;
use crate::boundary::{Ptr, copy};
use crate::kernel::memory;
use crate::profile::Profile;
use dynamic::Dynamic;
pub use dynamic::Import;
use segments::Layout;

/// What an unresolved `JUMP_SLOT` holds on a console, plus its index.
const PLACEHOLDER: usize = 0xEFFF_FFFE_0000_0000;
/// Where shadPS4 loads an executable.
const EMULATOR_BASE: usize = 0x40_0000;
/// What a console's profile leaves in `.bss`, which no source promises to be zero.
const STALE_BYTE: i32 = 0xA5;

/// A console loads these from the application's folder, whatever the eboot imports.
const REQUIRED_MODULES: [&str; 2] = ["sce_module/libSceFios2.prx", "sce_module/libc.prx"];

static SDK_VERSION: OnceLock<u32> = OnceLock::new();

/// The SDK version that the loaded eboot declares.
pub fn sdk_version() -> u32 {
    *SDK_VERSION.get().expect("the guest runs only after its image is loaded")
}

/// Checks the modules that a console loads first. They are not mapped, since nothing calls them.
pub fn check_modules(folder: &Path) -> Result<()> {
    for name in REQUIRED_MODULES {
        let checked = || Image::parse(&std::fs::read(folder.join(name))?, Kind::Module).map(drop);
        checked().with_context(|| {
            format!("a console needs {name} beside the eboot, which `faultpad pack` writes")
        })?;
    }
    Ok(())
}

/// What a file is expected to be.
#[derive(Clone, Copy)]
pub enum Kind {
    Executable,
    Module,
}

/// An executable that passed the console's checks.
pub struct Image<'a> {
    layout: Layout<'a>,
    dynamic: Dynamic<'a>,
}

impl<'a> Image<'a> {
    /// Checks a file's container, segments and dynamic tables.
    pub fn parse(file: &'a [u8], kind: Kind) -> Result<Self> {
        let layout = Layout::check(container::open(file, kind)?, kind)?;
        let dynamic = Dynamic::parse(&layout)?;
        Ok(Self { layout, dynamic })
    }

    /// The functions that it imports.
    pub fn imports(&self) -> impl Iterator<Item = &Import<'a>> {
        self.dynamic.symbols.iter().filter_map(|symbol| symbol.import.as_ref())
    }

    /// Maps, relocates and protects the image, and gives its entry point.
    pub fn load(&self, bindings: &Bindings) -> Result<usize> {
        let hint = if Profile::emulated() { EMULATOR_BASE } else { 0 };
        let base = memory::map_private(hint, self.layout.size())
            .context("the image is larger than the memory cap")?;
        for segment in &self.layout.loadable {
            let (start, stored) = (base + segment.address, segment.bytes.len());
            copy(start, segment.bytes.as_ptr() as usize, stored);
            if Profile::is_console() {
                host!(memset((start + stored) as _, STALE_BYTE, segment.size - stored));
            }
        }
        for (index, relocation) in self.dynamic.relocations().enumerate() {
            self.relocate(base, index, relocation, bindings)?;
        }
        self.check_parameter_blocks(base)?;
        for segment in &self.layout.loadable {
            memory::adopt(base + segment.address, segment.size, segment.protection())?;
        }
        SDK_VERSION.get_or_init(|| self.layout.sdk_version);
        Ok(base + self.layout.entry)
    }

    fn relocate(
        &self,
        base: usize,
        index: usize,
        relocation: &elf::Rela64<LE>,
        bindings: &Bindings,
    ) -> Result<()> {
        let offset = relocation.r_offset.get(LE) as usize;
        let addend = relocation.r_addend.get(LE) as usize;
        let kind = relocation.r_type(LE, false);
        ensure!(
            self.layout.is_data(offset, 8),
            "a relocation at {offset:#x} lies outside RELRO and data"
        );
        let target = || {
            let number = relocation.r_sym(LE, false) as usize;
            let symbol = self.dynamic.symbols.get(number);
            let symbol = symbol
                .with_context(|| format!("a relocation names symbol {number}, past the table"))?;
            anyhow::Ok(match &symbol.import {
                Some(import) => bindings.import(import),
                None => Some(base.wrapping_add(symbol.value)),
            })
        };
        let value = match kind {
            elf::R_X86_64_RELATIVE => Some(base.wrapping_add(addend)),
            elf::R_X86_64_64 => target()?.map(|address| address.wrapping_add(addend)),
            elf::R_X86_64_GLOB_DAT => target()?,
            elf::R_X86_64_JUMP_SLOT => target()?.or(Some(PLACEHOLDER + index)),
            _ => bail!("relocation type {kind} is not supported"),
        };
        let slot = Ptr::<usize>::at(base + offset);
        match value {
            Some(value) => slot.write(value),
            // Kyty relocates what the file holds there, which is 0.
            None if Profile::current() == Profile::Kyty => {
                slot.write(base.wrapping_add(slot.read()))
            }
            None => {}
        }
        Ok(())
    }

    /// libkernel follows these pointers before the entry point, and writes to the first block.
    fn check_parameter_blocks(&self, base: usize) -> Result<()> {
        for (field, name) in [(0x38, "libc"), (0x40, "memory"), (0x48, "file-system")] {
            let block = Ptr::<usize>::at(base + self.layout.parameters + field).read();
            let fits = |size| self.layout.is_data(block.wrapping_sub(base), size);
            ensure!(
                (block == 0 && name != "libc") || (fits(8) && fits(Ptr::at(block).read())),
                "the process parameters do not point to a {name} block"
            );
        }
        Ok(())
    }
}

/// `length` bytes from `offset`, or an error that names `what` was cut off.
fn slice<'a>(bytes: &'a [u8], offset: u64, length: u64, what: &str) -> Result<&'a [u8]> {
    let found = bytes.get(offset as usize..).and_then(|rest| rest.get(..length as usize));
    found.with_context(|| format!("{what} is truncated"))
}

/// As [`slice()`], for a table of records.
fn table<'a, T: Pod>(bytes: &'a [u8], offset: u64, length: u64, what: &str) -> Result<&'a [T]> {
    let records = object::pod::slice_from_all_bytes(slice(bytes, offset, length, what)?);
    records.ok().with_context(|| format!("{what} ends within an entry"))
}
