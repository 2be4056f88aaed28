//! The fake-signed SELF container, and the ELF header inside it.

use anyhow::{Context, Result, ensure};
use object::{LittleEndian as LE, U16, U64, elf};

use super::{Kind, slice, table};
use crate::profile::Profile;

const MAGIC: [u8; 12] = [0x4F, 0x15, 0x3D, 0x1D, 0, 1, 1, 0x12, 1, 1, 0, 0];
const HEADER_SIZE: u64 = 0x20;
const ENTRY_SIZE: u64 = 0x20;
const DIGEST_FLAGS: u64 = 0x1_0004;
const DATA_FLAGS: u64 = 0x2804;
const FAKE_SIGNED: u64 = 1;
const ET_SCE_DYNEXEC: u16 = 0xFE10;
const ET_SCE_DYNAMIC: u16 = 0xFE18;

/// A program header.
pub type Header = elf::ProgramHeader64<LE>;

/// An ELF file, as far as its container keeps it.
pub struct Program<'a> {
    /// The entry point, relative to the image.
    pub entry: usize,
    /// Each program header, with its bytes if they are stored.
    pub segments: Vec<(&'a Header, Option<&'a [u8]>)>,
}

/// Unwraps a file. Only shadPS4 also takes a bare ELF.
pub fn open(file: &[u8], kind: Kind) -> Result<Program<'_>> {
    if Profile::emulated() && file.starts_with(&elf::ELFMAG) {
        let mut program = elf_headers(file, kind)?;
        for (header, bytes) in &mut program.segments {
            *bytes =
                slice(file, header.p_offset.get(LE), header.p_filesz.get(LE), "a segment").ok();
        }
        return Ok(program);
    }
    ensure!(
        file.starts_with(&MAGIC),
        "not a fake-signed SELF; `faultpad pack` makes one from an ELF"
    );
    let halves = table::<U16<LE>>(file, 0, HEADER_SIZE, "the SELF header")?;
    let [header_size, metadata_size, count] = [6, 7, 12].map(|at| u64::from(halves[at].get(LE)));
    let size = word(file, 0x10)?;
    // create-fself counts the padding after the last segment, and does not write it.
    ensure!(
        size.div_ceil(16) == file.len().div_ceil(16) as u64,
        "the file has {} bytes and its header says {size}",
        file.len()
    );
    ensure!(count % 2 == 0, "the SELF entries do not come in pairs");

    let elf_offset = HEADER_SIZE + count * ENTRY_SIZE;
    let mut program = elf_headers(file.get(elf_offset as usize..).unwrap_or_default(), kind)?;
    let extended = (elf_offset + 0x40 + 0x38 * program.segments.len() as u64).next_multiple_of(16);
    ensure!(header_size == extended + 0x70, "the SELF header size does not match its contents");
    ensure!(
        metadata_size == count * 0x50 + 0x150,
        "the SELF metadata size does not match its entries"
    );
    ensure!(word(file, extended + 8)? == FAKE_SIGNED, "the program type is not fake-signed");

    let mut free = header_size + metadata_size;
    let mut entry = |index: u64| {
        let field = |at: u64| word(file, HEADER_SIZE + index * ENTRY_SIZE + at * 8);
        let (offset, size) = (field(1)?, field(2)?);
        ensure!(size == field(3)?, "SELF entry {index} is compressed");
        ensure!(offset >= free && offset % 16 == 0, "SELF entry {index} is misplaced");
        let bytes = slice(file, offset, size, "a stored segment")?;
        free = offset + size;
        Ok((field(0)?, bytes))
    };
    for index in (0..count).step_by(2) {
        let ((digest_flags, digests), (flags, bytes)) = (entry(index)?, entry(index + 1)?);
        ensure!(
            digest_flags == DIGEST_FLAGS + ((index + 1) << 20) && flags % (1 << 20) == DATA_FLAGS,
            "SELF entry {index} does not begin a pair of digests and data"
        );
        ensure!(
            digests.len() == bytes.len().div_ceil(0x4000) * 32,
            "SELF entry {index} needs one digest a block"
        );
        let segment = program.segments.get_mut((flags >> 20) as usize);
        let (header, stored) = segment.context("a SELF entry names no program header")?;
        ensure!(
            header.p_filesz.get(LE) == bytes.len() as u64,
            "a stored segment differs in size from its header"
        );
        *stored = Some(bytes);
    }
    Ok(program)
}

fn word(file: &[u8], offset: u64) -> Result<u64> {
    Ok(table::<U64<LE>>(file, offset, 8, "the SELF header")?[0].get(LE))
}

fn elf_headers(file: &[u8], kind: Kind) -> Result<Program<'_>> {
    let header = &table::<elf::FileHeader64<LE>>(file, 0, 0x40, "the ELF header")?[0];
    ensure!(
        file.starts_with(b"\x7fELF\x02\x01\x01") && header.e_machine.get(LE) == elf::EM_X86_64,
        "the program is not an x86-64 ELF"
    );
    ensure!(
        (header.e_ident.os_abi, header.e_ident.abi_version) == (elf::ELFOSABI_FREEBSD, 0),
        "the OS ABI is not FreeBSD, version 0"
    );
    let (expected, name) = match kind {
        Kind::Executable => (ET_SCE_DYNEXEC, "a relocatable PS4 executable"),
        Kind::Module => (ET_SCE_DYNAMIC, "a PS4 module"),
    };
    let found = header.e_type.get(LE);
    ensure!(found == expected, "ELF type {found:#x} is not {name}");
    ensure!(
        (header.e_phoff.get(LE), header.e_phentsize.get(LE)) == (0x40, 0x38),
        "the program headers do not follow the ELF header"
    );
    let length = 0x38 * u64::from(header.e_phnum.get(LE));
    let headers = table::<Header>(file, 0x40, length, "the program header table")?;
    Ok(Program {
        entry: header.e_entry.get(LE) as usize,
        segments: headers.iter().map(|header| (header, None)).collect(),
    })
}
