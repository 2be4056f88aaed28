//! Reads an eboot or a module back, and holds it to the console's rules.

use std::collections::BTreeMap;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use sha2::{Digest, Sha256};

const PAGE: u64 = 0x4000;
/// The ELF type of a module.
pub const MODULE: u16 = 0xFE18;

/// The little-endian number of `size` bytes at `offset`.
pub fn number(bytes: &[u8], offset: u64, size: usize) -> u64 {
    let field = bytes[offset as usize..][..size].iter().rev();
    field.fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn text(bytes: &[u8], offset: u64) -> &str {
    let text = std::ffi::CStr::from_bytes_until_nul(&bytes[offset as usize..]);
    text.unwrap().to_str().unwrap()
}

/// What the loader writes to a slot.
#[derive(Clone, Debug, PartialEq)]
pub enum Slot {
    Own(u64),
    /// The relocation's type, the symbol's name and `st_info`, and the addend.
    Import(u32, String, u8, u64),
}

pub struct Eboot {
    /// The ELF that the container stands for.
    file: Vec<u8>,
    headers: Vec<ProgramHeader64<Le>>,
    pub entry: u64,
    pub elf_type: u16,
}

impl Eboot {
    /// Panics if a console would refuse it.
    pub fn read(container: &[u8]) -> Self {
        let field = |offset, size| number(container, offset, size);
        assert_eq!(field(0x10, 8), container.len() as u64);
        let entries_end = 0x20 + 0x20 * field(0x18, 2);
        let header_size = field(0x0C, 2) as usize;
        let mut file = container[entries_end as usize..header_size - 0x70].to_vec();
        let header = *FileHeader64::<Le>::parse(&*file).unwrap();
        let headers = header.program_headers(Le, &*file).unwrap().to_vec();
        for entry in (0x40..entries_end).step_by(0x40) {
            let (offset, size) = headers[field(entry, 8) as usize >> 20].file_range(Le);
            assert_eq!(field(entry + 16, 8), size);
            assert!(file.len() as u64 <= offset);
            file.resize(offset as usize, 0);
            file.extend(&container[field(entry + 8, 8) as usize..][..size as usize]);
        }
        assert_eq!(container[header_size - 0x50..][..32], Sha256::digest(&file)[..]);

        let eboot = Self { file, headers, entry: header.e_entry(Le), elf_type: header.e_type(Le) };
        let [code, data] = [eboot.headers[0], eboot.headers[1]];
        for (segment, flags) in [(code, 5), (data, 6)] {
            assert_eq!((segment.p_type(Le), segment.p_flags(Le)), (elf::PT_LOAD, flags));
            assert_eq!((segment.p_vaddr(Le) | segment.p_offset(Le)) % PAGE, 0);
            assert!(segment.p_filesz(Le) <= segment.p_memsz(Le) && segment.p_memsz(Le) < 1 << 31);
        }
        assert_eq!(code.p_memsz(Le).next_multiple_of(PAGE), data.p_vaddr(Le));
        assert!(eboot.entry < code.p_filesz(Le));
        assert_eq!(text(eboot.memory(), 0), "/libexec/ld-elf.so.1");
        let magic = if eboot.elf_type == MODULE { *b"\xBF\xF4\x13\x3C" } else { *b"ORBI" };
        assert_eq!(eboot.memory()[eboot.parameters() as usize + 8..][..4], magic);
        let is_writable = |slot: &u64| *slot >= data.p_vaddr(Le) && slot + 8 <= eboot.end();
        assert!(eboot.slots().keys().all(is_writable));
        eboot
    }

    /// What the file holds, by address.
    pub fn memory(&self) -> &[u8] {
        &self.file[self.headers[0].p_offset(Le) as usize..]
    }

    /// The end of the program's memory.
    pub fn end(&self) -> u64 {
        self.headers[1].p_vaddr(Le) + self.headers[1].p_memsz(Le)
    }

    /// The address of the process or module parameters.
    pub fn parameters(&self) -> u64 {
        self.header(if self.elf_type == MODULE { 0x6100_0002 } else { 0x6100_0001 }).p_vaddr(Le)
    }

    /// The name and the address of each symbol that is defined.
    pub fn exports(&self) -> Vec<(&str, u64)> {
        let symbols = self.table(0x6100_0039)[..self.tag(0x6100_003F) as usize].chunks(24);
        let defined = symbols.filter(|symbol| number(symbol, 6, 2) != 0);
        defined.map(|symbol| (self.string(number(symbol, 0, 4)), number(symbol, 8, 8))).collect()
    }

    /// The name, and the upper 32 bits, of each tag of a kind that names a string.
    pub fn named(&self, tag: u64) -> Vec<(&str, u64)> {
        let named = |value: u64| (self.string(value & 0xFFFF_FFFF), value >> 32);
        self.tags(tag).map(named).collect()
    }

    pub fn slots(&self) -> BTreeMap<u64, Slot> {
        let tables = [(0x6100_0029, 0x6100_002D), (0x6100_002F, 0x6100_0031)];
        let entries = (tables.into_iter())
            .flat_map(|(table, size)| self.table(table)[..self.tag(size) as usize].chunks(24));
        let slots = entries.map(|entry| {
            let (kind, addend) = (number(entry, 8, 4) as u32, number(entry, 16, 8));
            let symbol = &self.table(0x6100_0039)[24 * number(entry, 12, 4) as usize..];
            let name = self.string(number(symbol, 0, 4));
            let slot = match kind {
                elf::R_X86_64_RELATIVE => Slot::Own(addend),
                _ => Slot::Import(kind, name.into(), symbol[4], addend),
            };
            (number(entry, 0, 8), slot)
        });
        slots.collect()
    }

    pub fn tag(&self, tag: u64) -> u64 {
        self.tags(tag).next().unwrap()
    }

    fn tags(&self, tag: u64) -> impl Iterator<Item = u64> {
        let table = self.header(elf::PT_DYNAMIC).data(Le, &*self.file).unwrap();
        let entries = (table.chunks(16)).filter(move |entry| number(entry, 0, 8) == tag);
        entries.map(|entry| number(entry, 8, 8))
    }

    fn string(&self, offset: u64) -> &str {
        text(self.table(0x6100_0035), offset)
    }

    fn table(&self, tag: u64) -> &[u8] {
        &self.header(0x6100_0000).data(Le, &*self.file).unwrap()[self.tag(tag) as usize..]
    }

    fn header(&self, kind: u32) -> &ProgramHeader64<Le> {
        (self.headers.iter().find(|header| header.p_type(Le) == kind)).unwrap()
    }
}
