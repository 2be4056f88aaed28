//! Writes small linked programs, so that these tests need no linker.

use object::elf::{self, PF_R, PF_W, PF_X};

/// Where the code starts, after the headers.
pub const ENTRY: u64 = 0x200;
/// The one instruction there.
pub const CODE: [u8; 2] = [0x0F, 0x0B];
/// The first bytes of the data, and what every slot holds in the file.
pub const FILLER: u64 = 0x1122_3344_5566_7788;
pub const ZEROED_SIZE: u64 = 0x10_0000;

/// A program with one 8-byte slot of data for each relocation.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Undefined symbols, from index 1.
    pub symbols: Vec<String>,
    /// The type, symbol index and addend of each.
    pub relocations: Vec<(u32, u32, u64)>,
    /// How far into its page the data starts.
    pub data_offset: u64,
}

impl Program {
    /// Takes the address of each name, and has `pointers` more slots that point to its entry.
    pub fn new(names: impl IntoIterator<Item: Into<String>>, pointers: usize) -> Self {
        let symbols: Vec<String> = names.into_iter().map(Into::into).collect();
        let imports = (1..=symbols.len() as u32).map(|index| (elf::R_X86_64_GLOB_DAT, index, 0));
        let pointers = std::iter::repeat_n((elf::R_X86_64_RELATIVE, 0, ENTRY), pointers);
        Self { symbols, relocations: imports.chain(pointers).collect(), data_offset: 0x800 }
    }

    /// The file, and the address of its first slot.
    pub fn link(&self) -> (Vec<u8>, u64) {
        let mut file = vec![0; ENTRY as usize];
        file.extend(CODE);
        let strings = file.len() as u64;
        file.push(0);
        let mut symbols = vec![0; 3];
        for name in &self.symbols {
            let global = u64::from(elf::STB_GLOBAL) << 36;
            symbols.extend([(file.len() as u64 - strings) | global, 0, 0]);
            file.extend(name.bytes().chain([0]));
        }
        let symbols = append(&mut file, symbols);
        let table_size = 24 * self.relocations.len() as u64;
        let code_end = file.len() as u64 + table_size;
        let data = code_end.next_multiple_of(0x1000) + self.data_offset;
        let entries = (self.relocations.iter().zip((data..).step_by(8))).flat_map(
            |(&(kind, symbol, addend), slot)| {
                [slot, u64::from(symbol) << 32 | u64::from(kind), addend]
            },
        );
        let table = append(&mut file, entries);

        append(&mut file, self.relocations.iter().map(|_| FILLER));
        let tags = [
            (elf::DT_STRTAB, strings),
            (elf::DT_SYMTAB, symbols),
            (elf::DT_RELA, table),
            (elf::DT_RELASZ, table_size),
            (elf::DT_NULL, 0),
        ];
        let dynamic =
            append(&mut file, tags.into_iter().flat_map(|(tag, value)| [tag.into(), value]));
        let data_size = file.len() as u64 - code_end;

        let mut headers = b"\x7fELF\x02\x01\x01".to_vec();
        append(&mut headers, [0, 0x1_003E_0003, ENTRY, 0x40, 0, 0x38_0040 << 32, 3]);
        let dynamic_address = data + dynamic - code_end;
        for (kind, flags, offset, address, size, zeroed) in [
            (elf::PT_LOAD, PF_R | PF_X, 0, 0, code_end, 0),
            (elf::PT_LOAD, PF_R | PF_W, code_end, data, data_size, ZEROED_SIZE),
            (elf::PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic_address, 80, 0),
        ] {
            let kind = u64::from(flags) << 32 | u64::from(kind);
            append(&mut headers, [kind, offset, address, address, size, size + zeroed, 0x1000]);
        }
        file[..headers.len()].copy_from_slice(&headers);
        (file, data)
    }
}

/// Appends aligned words, and gives the offset of the first.
fn append(file: &mut Vec<u8>, words: impl IntoIterator<Item = u64>) -> u64 {
    let start = file.len().next_multiple_of(8);
    file.resize(start, 0);
    file.extend(words.into_iter().flat_map(u64::to_le_bytes));
    start as u64
}
