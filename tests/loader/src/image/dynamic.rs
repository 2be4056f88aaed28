//! The vendor dynamic tables, and the console's rules for them.

use std::collections::BTreeMap;
use std::ffi::CStr;

use anyhow::{Context, Result, bail, ensure};
use object::{LittleEndian as LE, U32, elf};

use super::segments::Layout;
use super::{nid, slice, table};
use crate::catalogue;

macro_rules! vendor_tags {
    ($list:ident: $($name:ident $number:literal)*) => {
        $(const $name: u32 = 0x6100_0000 + $number;)*
        const $list: &[(u32, &str)] = &[$(($name, stringify!($name))),*];
    };
}
vendor_tags! { REQUIRED:
    FINGERPRINT 0x07 ORIGINAL_FILENAME 0x09 MODULE_INFO 0x0D HASH 0x25 PLTGOT 0x27 JMPREL 0x29
    PLTREL 0x2B PLTRELSZ 0x2D RELA 0x2F RELASZ 0x31 RELAENT 0x33 STRTAB 0x35 STRSZ 0x37 SYMTAB 0x39
    SYMENT 0x3B HASHSZ 0x3D SYMTABSZ 0x3F
}
vendor_tags! { OPTIONAL:
    NEEDED_MODULE 0x0F MODULE_ATTR 0x11 EXPORT_LIB 0x13 IMPORT_LIB 0x15 EXPORT_LIB_ATTR 0x17
    IMPORT_LIB_ATTR 0x19
}

/// The standard tags that a console accepts.
#[rustfmt::skip]
const STANDARD: &[u32] = &[
    elf::DT_NULL, elf::DT_NEEDED, elf::DT_INIT, elf::DT_FINI, elf::DT_SONAME, elf::DT_DEBUG,
    elf::DT_TEXTREL, elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ, elf::DT_FINI_ARRAY,
    elf::DT_FINI_ARRAYSZ, elf::DT_PREINIT_ARRAY, elf::DT_PREINIT_ARRAYSZ, elf::DT_FLAGS,
    elf::DT_FLAGS_1, elf::DT_RELACOUNT,
];

/// An undefined symbol.
pub struct Import<'a> {
    /// The hash of its name.
    pub nid: &'a str,
    /// The library that it is asked of.
    pub library: &'a str,
    /// The module that holds that library.
    pub module: &'a str,
    /// Its ELF symbol type.
    pub kind: u8,
}

/// An entry of the symbol table.
pub struct Symbol<'a> {
    /// Its place in the image, if it is defined there.
    pub value: usize,
    /// Where else it comes from.
    pub import: Option<Import<'a>>,
}

/// The symbols and relocations.
pub struct Dynamic<'a> {
    /// The symbol table.
    pub symbols: Vec<Symbol<'a>>,
    jump_slots: &'a [elf::Rela64<LE>],
    others: &'a [elf::Rela64<LE>],
}

impl<'a> Dynamic<'a> {
    /// Reads and checks the tables.
    pub fn parse(layout: &Layout<'a>) -> Result<Self> {
        let tags = tags(layout)?;
        let single: BTreeMap<u32, u64> = tags.iter().copied().collect();
        for (tag, name) in REQUIRED {
            ensure!(single.contains_key(tag), "DT_SCE_{name} is missing");
        }
        ensure!(
            [SYMENT, RELAENT, PLTREL].map(|tag| single[&tag]) == [0x18, 0x18, elf::DT_RELA.into()],
            "the tables' entries are not 64-bit symbols and RELA relocations"
        );
        let tables = layout.tables;
        slice(tables, single[&FINGERPRINT], 20, "the fingerprint")?;
        let strings = slice(tables, single[&STRTAB], single[&STRSZ], "the string table")?;
        let names = Names::read(&tags, strings)?;
        let symbols: &[elf::Sym64<LE>] =
            table(tables, single[&SYMTAB], single[&SYMTABSZ], "the symbol table")?;
        let hash: &[U32<LE>] = table(tables, single[&HASH], single[&HASHSZ], "the hash table")?;
        ensure!(
            matches!(hash, [buckets, chains, rest @ ..] if chains.get(LE) as usize == symbols.len()
                && buckets.get(LE) != 0 && rest.len() >= buckets.get(LE) as usize + symbols.len()),
            "the hash table does not cover the symbol table"
        );
        let dynamic = Self {
            symbols: symbols.iter().map(|symbol| names.symbol(symbol)).collect::<Result<_>>()?,
            jump_slots: table(
                tables,
                single[&JMPREL],
                single[&PLTRELSZ],
                "the PLT relocation table",
            )?,
            others: table(tables, single[&RELA], single[&RELASZ], "the relocation table")?,
        };
        let is_jump_slot =
            |relocation: &elf::Rela64<LE>| relocation.r_type(LE, false) == elf::R_X86_64_JUMP_SLOT;
        ensure!(
            dynamic.jump_slots.iter().all(is_jump_slot) && !dynamic.others.iter().any(is_jump_slot),
            "the PLT relocation table must hold every JUMP_SLOT and nothing else"
        );
        Ok(dynamic)
    }

    /// Every relocation, those of the PLT first.
    pub fn relocations(&self) -> impl Iterator<Item = &elf::Rela64<LE>> {
        self.jump_slots.iter().chain(self.others)
    }
}

fn tags(layout: &Layout) -> Result<Vec<(u32, u64)>> {
    let entries: &[elf::Dyn64<LE>] =
        table(layout.dynamic, 0, layout.dynamic.len() as u64, "the dynamic table")?;
    ensure!(
        entries.last().is_some_and(|last| last.d_tag.get(LE) == 0),
        "the dynamic table does not end in DT_NULL"
    );
    let check = |entry: &elf::Dyn64<LE>| {
        let (number, value) = (entry.d_tag.get(LE), entry.d_val.get(LE));
        let vendor = REQUIRED.iter().chain(OPTIONAL).map(|(tag, _)| tag);
        let Some(&tag) = vendor.chain(STANDARD).find(|&&tag| u64::from(tag) == number) else {
            bail!("a console refuses dynamic tag {number:#x}");
        };
        let refused_flags = match tag {
            elf::DT_FLAGS => elf::DF_BIND_NOW | elf::DF_SYMBOLIC,
            elf::DT_FLAGS_1 => {
                elf::DF_1_NOW | elf::DF_1_NODELETE | elf::DF_1_LOADFLTR | elf::DF_1_NOOPEN
            }
            _ => 0,
        };
        ensure!(
            value & u64::from(refused_flags) == 0,
            "a console refuses the binding flags {value:#x}"
        );
        ensure!(
            !matches!(tag, elf::DT_INIT | elf::DT_FINI) || layout.is_text(value as usize, 1),
            "DT_INIT or DT_FINI lies outside the text"
        );
        Ok((tag, value))
    };
    entries.iter().map(check).collect()
}

/// The libraries and modules that the image names, by id.
struct Names<'a> {
    strings: &'a [u8],
    libraries: BTreeMap<u64, &'a str>,
    modules: BTreeMap<u64, &'a str>,
}

impl<'a> Names<'a> {
    fn read(tags: &[(u32, u64)], strings: &'a [u8]) -> Result<Self> {
        let mut names = Self { strings, libraries: BTreeMap::new(), modules: BTreeMap::new() };
        let (mut files, mut strings_known) = (Vec::new(), false);
        let system = catalogue::libraries();
        for &(tag, value) in tags {
            let (id, version) = (value >> 48, (value >> 32) as u16);
            let name = || {
                ensure!(
                    strings_known,
                    "DT_SCE_STRTAB must come before any tag that names a string"
                );
                string(strings, value as u32)
            };
            match tag {
                STRTAB => strings_known = true,
                elf::DT_NEEDED => files.push(name()?),
                ORIGINAL_FILENAME => drop(name()?),
                MODULE_INFO => drop(names.modules.insert(id, name()?)),
                NEEDED_MODULE => {
                    let name = name()?;
                    ensure!(
                        system.iter().any(|it| (it.module, it.module_version) == (name, version)),
                        "a console has no module {name:?} of version {version:#x}"
                    );
                    ensure!(names.modules.insert(id, name).is_none(), "two modules have id {id}");
                }
                IMPORT_LIB | EXPORT_LIB => {
                    let name = name()?;
                    ensure!(
                        tag == EXPORT_LIB
                            || system.iter().any(|it| (it.name, it.version) == (name, version)),
                        "a console has no library {name:?} of version {version}"
                    );
                    ensure!(
                        names.libraries.insert(id, name).is_none(),
                        "two libraries have id {id}"
                    );
                }
                MODULE_ATTR => {
                    ensure!(names.modules.contains_key(&id), "an attribute precedes module {id}")
                }
                IMPORT_LIB_ATTR | EXPORT_LIB_ATTR => {
                    ensure!(
                        names.libraries.contains_key(&id),
                        "an attribute precedes library {id}"
                    );
                }
                _ => {}
            }
        }
        for file in &files {
            ensure!(system.iter().any(|it| it.file == *file), "a console has no file {file:?}");
        }
        for (_, module) in names.modules.range(1..) {
            ensure!(
                system.iter().any(|it| it.module == *module && files.contains(&it.file)),
                "module {module:?} has no DT_NEEDED"
            );
        }
        Ok(names)
    }

    fn symbol(&self, symbol: &elf::Sym64<LE>) -> Result<Symbol<'a>> {
        let value = symbol.st_value.get(LE) as usize;
        if symbol.st_shndx.get(LE) != elf::SHN_UNDEF || symbol.st_bind() == elf::STB_LOCAL {
            return Ok(Symbol { value, import: None });
        }
        let name = string(self.strings, symbol.st_name.get(LE))?;
        if symbol.st_bind() == elf::STB_WEAK && matches!(name, "module_start" | "module_stop") {
            return Ok(Symbol { value, import: None });
        }
        let import = || {
            let [hash, library, module] = name.split('#').collect::<Vec<_>>().try_into().ok()?;
            Some(Import {
                nid: Some(hash).filter(|hash| hash.len() == 11)?,
                library: self.libraries.get(&nid::id(library)?)?,
                module: self.modules.get(&nid::id(module)?)?,
                kind: symbol.st_type(),
            })
        };
        let import = import().with_context(|| {
            format!("import {name:?} is not NID#library#module with declared ids")
        })?;
        Ok(Symbol { value, import: Some(import) })
    }
}

fn string(strings: &[u8], offset: u32) -> Result<&str> {
    let text = CStr::from_bytes_until_nul(strings.get(offset as usize..).unwrap_or_default());
    let text = text.ok().and_then(|text| text.to_str().ok());
    text.with_context(|| format!("the string table has no name at {offset:#x}"))
}
