//! The contents of `PT_SCE_DYNLIBDATA`: strings, symbols, relocations and the dynamic table.
//!
//! Tags and order follow OpenOrbis's create-fself (`pkg/oelf`) and shadPS4 (`src/core/module.cpp`).

use std::ops::Range;

use object::elf;

use crate::bytes::Put;
use crate::exports::{Library, encode_id, nid};
use crate::format::Role;
use crate::image::{EMPTY_FUNCTION, EMPTY_FUNCTION_CODE};
use crate::relocations::{Relocation, Relocations};

const DT_SCE_FINGERPRINT: u32 = 0x6100_0007;
const DT_SCE_ORIGINAL_FILENAME: u32 = 0x6100_0009;
const DT_SCE_MODULE_INFO: u32 = 0x6100_000D;
const DT_SCE_NEEDED_MODULE: u32 = 0x6100_000F;
const DT_SCE_MODULE_ATTR: u32 = 0x6100_0011;
const DT_SCE_EXPORT_LIB: u32 = 0x6100_0013;
const DT_SCE_IMPORT_LIB: u32 = 0x6100_0015;
const DT_SCE_EXPORT_LIB_ATTR: u32 = 0x6100_0017;
const DT_SCE_IMPORT_LIB_ATTR: u32 = 0x6100_0019;
const DT_SCE_HASH: u32 = 0x6100_0025;
const DT_SCE_PLTGOT: u32 = 0x6100_0027;
const DT_SCE_JMPREL: u32 = 0x6100_0029;
const DT_SCE_PLTREL: u32 = 0x6100_002B;
const DT_SCE_PLTRELSZ: u32 = 0x6100_002D;
const DT_SCE_RELA: u32 = 0x6100_002F;
const DT_SCE_RELASZ: u32 = 0x6100_0031;
const DT_SCE_RELAENT: u32 = 0x6100_0033;
const DT_SCE_STRTAB: u32 = 0x6100_0035;
const DT_SCE_STRSZ: u32 = 0x6100_0037;
const DT_SCE_SYMTAB: u32 = 0x6100_0039;
const DT_SCE_SYMENT: u32 = 0x6100_003B;
const DT_SCE_HASHSZ: u32 = 0x6100_003D;
const DT_SCE_SYMTABSZ: u32 = 0x6100_003F;

/// Marks a file as this packer's. A console accepts any value.
pub const FINGERPRINT: &[u8; 0x18] = b"FAULTPAD-HOMEBREW\0\0\0\0\0\0\0";
/// The size of a symbol, and of a relocation.
const ENTRY_SIZE: u64 = 0x18;
/// A null symbol and a section symbol come before the imports.
const FIRST_IMPORT: u32 = 2;
const IMPORT_LIB_ATTRIBUTES: u32 = 9;
const EXPORT_LIB_ATTRIBUTES: u32 = 1;
const OWN_VERSION: u16 = 0x0101;
/// What a module exports. No real library has this name, so it can replace nothing.
const EXPORTED_FUNCTION: &str = "faultpad_empty_module";

/// The segment's bytes.
pub struct Dynlib {
    pub bytes: Vec<u8>,
    /// Where the dynamic table lies in them.
    pub table: Range<u64>,
}

impl Dynlib {
    pub fn new(role: Role, relocations: &Relocations, plt_got: u64) -> Self {
        let names = Names::new(role, relocations);
        let mut bytes = FINGERPRINT.to_vec();
        let strings = part(&mut bytes, 1, |bytes| bytes.extend(&names.strings));
        let symbols = part(&mut bytes, 8, |bytes| bytes.extend(&names.symbols));
        let plt = part(&mut bytes, 8, |bytes| put(bytes, &relocations.plt));
        let ordinary = part(&mut bytes, 8, |bytes| put(bytes, &relocations.ordinary));
        let hash = part(&mut bytes, 8, |bytes| {
            // One bucket, whose chain runs through every symbol: at most one is exported.
            let count = (names.symbols.len() as u64 / ENTRY_SIZE) as u32;
            for word in [1, count, 1, 0].into_iter().chain(2..count).chain([0]) {
                bytes.u32(word);
            }
        });

        let size = |part: &Range<u64>| part.end - part.start;
        // shadPS4 reads in one pass, so the string table precedes every tag that names a string.
        let tags = [
            (DT_SCE_HASH, hash.start),
            (DT_SCE_HASHSZ, size(&hash)),
            (DT_SCE_STRTAB, strings.start),
            (DT_SCE_STRSZ, size(&strings)),
            (DT_SCE_SYMTAB, symbols.start),
            (DT_SCE_SYMTABSZ, size(&symbols)),
            (DT_SCE_SYMENT, ENTRY_SIZE),
            (DT_SCE_RELA, ordinary.start),
            (DT_SCE_RELASZ, size(&ordinary)),
            (DT_SCE_RELAENT, ENTRY_SIZE),
            (DT_SCE_PLTGOT, plt_got),
            (DT_SCE_JMPREL, plt.start),
            (DT_SCE_PLTRELSZ, size(&plt)),
            (DT_SCE_PLTREL, elf::DT_RELA.into()),
            (elf::DT_INIT, EMPTY_FUNCTION),
            (elf::DT_DEBUG, 0),
        ];
        let flags: &[(u32, u64)] = match role {
            Role::Eboot => &[(elf::DT_TEXTREL, 0), (elf::DT_FLAGS, elf::DF_TEXTREL as u64)],
            Role::Module(_) => &[(elf::DT_FLAGS, 0)],
        };
        let table = part(&mut bytes, 16, |bytes| {
            for (tag, value) in [&tags, flags, &names.tags, &[(elf::DT_NULL, 0)]].concat() {
                bytes.u64(tag.into()).u64(value);
            }
        });
        Self { bytes, table }
    }
}

/// The string table, and the symbols and tags that refer to it.
struct Names {
    strings: Vec<u8>,
    symbols: Vec<u8>,
    tags: Vec<(u32, u64)>,
}

impl Names {
    fn new(role: Role, relocations: &Relocations) -> Self {
        let mut strings = vec![0];
        let mut string = |text: &str| {
            let offset = strings.len() as u32;
            strings.bytes(text.as_bytes()).zeros(1);
            offset
        };

        let mut libraries = vec![Library::kernel()];
        let mut modules = vec![Library::kernel().module];
        let mut symbols = vec![0; ENTRY_SIZE as usize];
        put_symbol(&mut symbols, 0, elf::STT_SECTION);
        for import in &relocations.imports {
            let mut name = nid(import.name);
            let library = id(&mut libraries, import.library);
            for id in [library, id(&mut modules, import.library.module)] {
                name.push('#');
                name.extend(encode_id(id));
            }
            // A weak or untyped import stays unbound under some loaders.
            let kind = match import.is_variable {
                true => elf::STT_OBJECT,
                false => elf::STT_FUNC,
            };
            put_symbol(&mut symbols, string(&name), elf::STB_GLOBAL << 4 | kind);
        }
        if let Role::Module(_) = role {
            // The module's own library and module both have the id 0, which is spelled A.
            let name = string(&format!("{}#A#A", nid(EXPORTED_FUNCTION)));
            symbols.u32(name).bytes(&[elf::STB_GLOBAL << 4 | elf::STT_FUNC, 0]);
            // Any section index other than 0 says that the symbol is defined.
            symbols.u16(1).u64(EMPTY_FUNCTION).u64(EMPTY_FUNCTION_CODE.len() as u64);
            // create-fself gives every module these two hooks, as weak and undefined symbols.
            for hook in ["module_stop", "module_start"] {
                put_symbol(&mut symbols, string(hook), elf::STB_WEAK << 4);
            }
        }

        let mut tags = Vec::new();
        let mut tag = |tag, low: u32, version: u16, id: u16| {
            let value = u64::from(low) | u64::from(version) << 32 | u64::from(id) << 48;
            tags.push((tag, value));
        };
        for module in &modules {
            tag(elf::DT_NEEDED, string(module.file), 0, 0);
        }
        for (module, id) in modules.iter().zip(1..) {
            tag(DT_SCE_NEEDED_MODULE, string(module.name), module.version, id);
        }
        let own_name = match role {
            Role::Eboot => "eboot",
            Role::Module(name) => {
                tag(DT_SCE_EXPORT_LIB, string(name), 1, 0);
                tag(DT_SCE_EXPORT_LIB_ATTR, EXPORT_LIB_ATTRIBUTES, 0, 0);
                name
            }
        };
        for (library, id) in libraries.iter().zip(1..) {
            tag(DT_SCE_IMPORT_LIB, string(library.name), library.version, id);
            tag(DT_SCE_IMPORT_LIB_ATTR, IMPORT_LIB_ATTRIBUTES, 0, id);
        }
        tag(DT_SCE_FINGERPRINT, 0, 0, 0);
        tag(DT_SCE_ORIGINAL_FILENAME, string(&format!("{own_name}.elf")), 0, 0);
        tag(DT_SCE_MODULE_INFO, string(own_name), OWN_VERSION, 0);
        tag(DT_SCE_MODULE_ATTR, 0, 0, 0);
        Self { strings, symbols, tags }
    }
}

/// The item's place in the list, from 1. It joins the list if it is new.
fn id<T: PartialEq>(list: &mut Vec<T>, item: T) -> u16 {
    let index = list.iter().position(|listed| *listed == item);
    let index = index.unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    });
    index as u16 + 1
}

/// Appends one table, and says where it lies.
fn part(bytes: &mut Vec<u8>, alignment: usize, write: impl FnOnce(&mut Vec<u8>)) -> Range<u64> {
    let start = bytes.align(alignment).len();
    write(bytes);
    start as u64..bytes.len() as u64
}

fn put_symbol(bytes: &mut Vec<u8>, name: u32, info: u8) {
    bytes.u32(name).bytes(&[info]).zeros(19);
}

fn put(bytes: &mut Vec<u8>, relocations: &[Relocation]) {
    for relocation in relocations {
        let symbol = relocation.import.map_or(0, |index| FIRST_IMPORT + index);
        bytes.u64(relocation.address).u32(relocation.kind);
        bytes.u32(symbol).u64(relocation.addend);
    }
}
