//! The process or module parameters, which libkernel reads before it starts an executable.
//!
//! Layouts and values are those that OpenOrbis homebrew runs with (`arch/ps4/crt_arch.h` in
//! OpenOrbis/musl): a heap that grows without limit, and no replaced allocator.

use object::elf::R_X86_64_JUMP_SLOT;

use crate::format::Role;
use crate::image::Image;
use crate::relocations::{Relocation, Relocations};

// Offsets of the blocks, each of which starts with its size.
const PROCESS: u64 = 0;
const LIBC: u64 = PROCESS + PROCESS_SIZE;
const MEMORY: u64 = LIBC + 0x90;
const FILE_SYSTEM: u64 = MEMORY + 0x30;
const MALLOC: u64 = FILE_SYSTEM + 0x10;
const NEW: u64 = MALLOC + 0x70;
const TLS_MALLOC: u64 = NEW + 0x70;
// Offsets of plain words.
const HEAP_SIZE: u64 = TLS_MALLOC + 0x38;
const HEAP_GROWS: u64 = HEAP_SIZE + 8;
/// The offset of a PLT's table, for a program without one: three reserved words and one slot.
pub const SPARE_GOT: u64 = HEAP_GROWS + 8;

const PROCESS_SIZE: u64 = 0x50;
const MODULE_SIZE: u64 = 0x18;
/// The magic number and the version of a module's block (`src/crt/crtlib.c` in the OpenOrbis toolchain).
const MODULE_MAGIC: u64 = 0x1_3C13_F4BF;
/// The room that all of this takes.
pub const SIZE: u64 = SPARE_GOT + 0x20;

/// The size of the first block, which a program header points to.
pub fn first_block_size(role: Role) -> u64 {
    match role {
        Role::Eboot => PROCESS_SIZE,
        Role::Module(_) => MODULE_SIZE,
    }
}

/// Fills in the room that the image has kept.
pub fn write(role: Role, sdk_version: u32, image: &mut Image, relocations: &mut Relocations) {
    match role {
        Role::Eboot => write_process_blocks(sdk_version, image, relocations),
        Role::Module(_) => {
            store(image, [(0, MODULE_SIZE), (8, MODULE_MAGIC), (0x10, sdk_version.into())]);
        }
    }
    // No source shows a console taking an empty table of PLT relocations.
    let function = (relocations.imports.iter()).position(|import| !import.is_variable);
    if let (true, Some(function)) = (relocations.plt.is_empty(), function) {
        relocations.plt.push(Relocation {
            address: image.parameters + SPARE_GOT + 0x18,
            kind: R_X86_64_JUMP_SLOT,
            import: Some(function as u32),
            addend: 0,
        });
    }
}

/// Stores each value at its offset in the room.
fn store(image: &mut Image, words: impl IntoIterator<Item = (u64, u64)>) {
    for (offset, value) in words {
        *image.word(image.parameters + offset).expect("the room is stored") = value.to_le_bytes();
    }
}

fn write_process_blocks(sdk_version: u32, image: &mut Image, relocations: &mut Relocations) {
    let base = image.parameters;
    let blocks = [PROCESS, LIBC, MEMORY, FILE_SYSTEM, MALLOC, NEW, TLS_MALLOC, HEAP_SIZE];
    let sizes = blocks.windows(2).map(|pair| (pair[0], pair[1] - pair[0]));
    let values = [
        (PROCESS + 8, u64::from_le_bytes(*b"ORBI\x03\0\0\0")),
        (PROCESS + 0x10, sdk_version.into()),
        // The versions of the blocks.
        (LIBC + 8, 0x1_0000_000C),
        (MALLOC + 8, 1),
        (NEW + 8, 2),
        (TLS_MALLOC + 8, 1),
        (HEAP_SIZE, u64::MAX),
        (HEAP_GROWS, 1),
    ];
    store(image, sizes.chain(values));
    let pointers = [
        (PROCESS + 0x38, LIBC),
        (PROCESS + 0x40, MEMORY),
        (PROCESS + 0x48, FILE_SYSTEM),
        (LIBC + 0x10, HEAP_SIZE),
        (LIBC + 0x20, HEAP_GROWS),
        (LIBC + 0x30, MALLOC),
        (LIBC + 0x38, NEW),
        (LIBC + 0x60, TLS_MALLOC),
    ];
    for (offset, target) in pointers {
        relocations.point(base + offset, base + target);
    }
}
