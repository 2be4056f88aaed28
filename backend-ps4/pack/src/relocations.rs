//! Turns the linker's relocations into the four kinds that every PS4 loader applies, and collects
//! the imports that they name.

use std::collections::{BTreeSet, HashMap};

use object::LittleEndian as Le;
use object::elf::{
    self, R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_RELATIVE, Rela64,
};

use crate::error::Error;
use crate::exports::Import;
use crate::image::{BUILD_ID, Image};
use crate::input::Input;

/// A word that the loader fills in.
pub struct Relocation {
    pub address: u64,
    pub kind: u32,
    /// An index into [`Relocations::imports`].
    pub import: Option<u32>,
    pub addend: u64,
}

/// Everything that the loader must fill in.
#[derive(Default)]
pub struct Relocations<'a> {
    /// Each once, however the program spells it.
    pub imports: Vec<Import<'a>>,
    /// Only `JUMP_SLOT`s.
    pub plt: Vec<Relocation>,
    pub ordinary: Vec<Relocation>,
}

/// What a relocation's symbol stands for.
#[derive(Clone, Copy)]
enum Target {
    /// An address in the input.
    Own(u64),
    Constant(u64),
    Import(u32),
}

impl<'a> Relocations<'a> {
    pub fn convert(input: &Input<'a>, image: &mut Image) -> Result<Self, Error> {
        let mut converter = Converter {
            input,
            image,
            output: Self::default(),
            targets: HashMap::new(),
            import_indexes: HashMap::new(),
            unknown: BTreeSet::new(),
        };
        for relocation in input.relocations()? {
            converter.explicit(relocation)?;
        }
        let mut next_address = 0;
        for address in input.packed_relocations()? {
            // Rising addresses keep a small table from asking for endless output.
            if address < next_address {
                return Err(Error::Damaged("its packed relocations are out of order"));
            }
            converter.packed(address)?;
            next_address = address + 8;
        }
        if !converter.unknown.is_empty() {
            let names = converter.unknown.into_iter().map(String::from);
            return Err(Error::UnknownImports(names.collect()));
        }
        if converter.output.imports.is_empty() {
            return Err(Error::NoImports);
        }
        Ok(converter.output)
    }

    /// Makes the word at `address` point to `target`, both in the image.
    pub fn point(&mut self, address: u64, target: u64) {
        self.ordinary.push(Relocation {
            address,
            kind: R_X86_64_RELATIVE,
            import: None,
            addend: target,
        });
    }
}

struct Converter<'a, 'b> {
    input: &'b Input<'a>,
    image: &'b mut Image,
    output: Relocations<'a>,
    /// By the index of the input's symbol.
    targets: HashMap<u32, Target>,
    import_indexes: HashMap<Import<'a>, u32>,
    unknown: BTreeSet<&'a str>,
}

impl Converter<'_, '_> {
    fn explicit(&mut self, relocation: &Rela64<Le>) -> Result<(), Error> {
        let linked = relocation.r_offset.get(Le);
        let kind = relocation.r_type(Le, false);
        let addend = relocation.r_addend.get(Le).cast_unsigned();
        let symbol = relocation.r_sym(Le, false);
        let (target, addend) = match kind {
            elf::R_X86_64_NONE => return Ok(()),
            R_X86_64_RELATIVE => (Target::Own(0), addend),
            R_X86_64_64 => (self.target(symbol)?, addend),
            R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT => (self.target(symbol)?, 0),
            _ => return Err(unsupported(kind, linked)),
        };
        let address = self.slot(kind, linked)?;
        match target {
            Target::Own(value) => {
                let target = self.image.address(value.wrapping_add(addend));
                self.output.point(address, target);
            }
            Target::Constant(value) => {
                *self.stored_word(address)? = value.wrapping_add(addend).to_le_bytes();
            }
            Target::Import(index) => {
                // A loader leaves an unbound slot as it is, and it must then read as null.
                if let Some(word) = self.image.word(address) {
                    word.fill(0);
                }
                let table = match kind {
                    R_X86_64_JUMP_SLOT => &mut self.output.plt,
                    _ => &mut self.output.ordinary,
                };
                table.push(Relocation { address, kind, import: Some(index), addend });
            }
        }
        Ok(())
    }

    fn packed(&mut self, linked: u64) -> Result<(), Error> {
        let address = self.slot(R_X86_64_RELATIVE, linked)?;
        let target = u64::from_le_bytes(*self.stored_word(address)?);
        self.output.point(address, self.image.address(target));
        Ok(())
    }

    /// The image's address of a word that the loader will be able to write.
    fn slot(&self, kind: u32, linked: u64) -> Result<u64, Error> {
        match (self.input.segment_at(linked)).filter(|segment| segment.end - linked >= 8) {
            Some(segment) if segment.writable => Ok(self.image.address(linked)),
            Some(_) => Err(Error::Relocation {
                kind,
                address: linked,
                reason: "it would change code or constants; compile with -fPIC",
            }),
            None => Err(Error::Damaged("a relocation lies outside the program")),
        }
    }

    fn stored_word(&mut self, address: u64) -> Result<&mut [u8; 8], Error> {
        (self.image.word(address)).ok_or(Error::Damaged("a relocation lies in zeroed data"))
    }

    fn target(&mut self, index: u32) -> Result<Target, Error> {
        if index == 0 {
            return Ok(Target::Constant(0));
        }
        if let Some(&target) = self.targets.get(&index) {
            return Ok(target);
        }
        let symbol = self.input.symbol(index)?;
        let value = symbol.st_value.get(Le);
        let target = match (symbol.st_shndx.get(Le), symbol.st_type()) {
            (_, elf::STT_TLS) => return Err(Error::ThreadLocal),
            (_, elf::STT_GNU_IFUNC) => return Err(unsupported(elf::R_X86_64_IRELATIVE, value)),
            (elf::SHN_ABS, _) => Target::Constant(value),
            (elf::SHN_UNDEF, kind) => {
                let name = self.input.name(symbol)?;
                if let Some(address) = defined_by_packer(name, self.image) {
                    Target::Own(address.wrapping_sub_signed(self.image.shift))
                } else if let Some(import) = Import::of_symbol(name, kind == elf::STT_OBJECT)? {
                    let imports = &mut self.output.imports;
                    Target::Import(*self.import_indexes.entry(import).or_insert_with(|| {
                        imports.push(import);
                        imports.len() as u32 - 1
                    }))
                } else {
                    // Going on lets one message name them all.
                    self.unknown.insert(name);
                    Target::Own(0)
                }
            }
            _ => Target::Own(value),
        };
        self.targets.insert(index, target);
        Ok(target)
    }
}

/// The address of a symbol that the program leaves undefined, for the packer to define.
fn defined_by_packer(name: &str, image: &Image) -> Option<u64> {
    match name {
        "__ps4_image_start" => Some(0),
        "__ps4_build_id" => Some(BUILD_ID),
        "__ps4_process_parameters" => Some(image.parameters),
        _ => None,
    }
}

fn unsupported(kind: u32, address: u64) -> Error {
    let reason = match kind {
        elf::R_X86_64_DTPMOD64..=elf::R_X86_64_TPOFF32 | elf::R_X86_64_TLSDESC => {
            return Error::ThreadLocal;
        }
        elf::R_X86_64_COPY => "a console does not copy a library's variables; compile with -fPIC",
        elf::R_X86_64_IRELATIVE => "a console runs no resolvers; remove ifunc and target_clones",
        _ => "PS4 loaders do not know this type; compile with -fPIC",
    };
    Error::Relocation { kind, address, reason }
}
