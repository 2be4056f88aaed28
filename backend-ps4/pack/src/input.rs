//! Reads the linker's ELF by its program headers, as a loader would.

use std::collections::BTreeMap;

use object::elf::{self, FileHeader64, ProgramHeader64, Rela64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, RelrIterator};
use object::{LittleEndian as Le, Pod, pod};

use crate::error::Error;
use crate::format::{CONTAINER_MAGIC, ET_SCE_DYNAMIC, ET_SCE_DYNEXEC};

const DT_RELRSZ: u32 = 35;
const DT_RELR: u32 = 36;
const DT_ANDROID_REL: u32 = 0x6000_000F;
const DT_ANDROID_RELA: u32 = 0x6000_0011;
const DT_ANDROID_RELR: u32 = 0x6FFF_E000;

/// No x86-64 program lies above this, so sums of addresses below it cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 47;
/// Keeps the search for the end of each name short.
const NAME_LIMIT: usize = 4096;

/// A loadable segment.
pub struct Segment<'a> {
    pub start: u64,
    pub end: u64,
    /// Its first bytes; the rest are zero.
    pub contents: &'a [u8],
    pub writable: bool,
    pub executable: bool,
    pub alignment: u64,
}

/// A linked program.
pub struct Input<'a> {
    /// In order of address, without overlaps.
    pub segments: Vec<Segment<'a>>,
    pub entry: u64,
    /// The strictest that any code or variable asks for, if the file still has its sections.
    pub section_alignment: u64,
    /// The address and size of the index of the unwind tables.
    pub unwind_index: Option<(u64, u64)>,
    tags: BTreeMap<u64, u64>,
}

impl<'a> Input<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let header = file_header(file)?;
        let headers = (header.program_headers(Le, file)).map_err(|_| {
            match usize::from(header.e_phentsize(Le)) == size_of::<ProgramHeader64<Le>>() {
                true => Error::Truncated("program headers"),
                false => Error::Damaged("its program headers have the wrong size"),
            }
        })?;
        let find = |kind| headers.iter().find(|header| header.p_type(Le) == kind);

        let mut tags = BTreeMap::new();
        if let Some(dynamic) = find(elf::PT_DYNAMIC) {
            let entries = dynamic.dynamic(Le, file).ok().flatten();
            let entries = entries.ok_or(Error::Truncated("dynamic table"))?.iter();
            let entries = entries.map(|entry| (entry.d_tag.get(Le), entry.d_val.get(Le)));
            tags.extend(entries.take_while(|&(tag, _)| tag != u64::from(elf::DT_NULL)));
        }
        let segments = segments(headers, file)?;
        let sections =
            (header.section_headers(Le, file)).map_err(|_| Error::Truncated("section headers"))?;
        let input = Self {
            segments,
            entry: header.e_entry(Le),
            section_alignment: (sections.iter())
                .filter(|section| section.sh_flags.get(Le) & u64::from(elf::SHF_ALLOC) != 0)
                .map(|section| section.sh_addralign.get(Le))
                .fold(1, u64::max),
            unwind_index: find(elf::PT_GNU_EH_FRAME)
                .map(|index| (index.p_vaddr(Le), index.p_filesz(Le)))
                .filter(|&(_, size)| size != 0),
            tags,
        };

        if input.tag(elf::DT_VERNEED).is_some() {
            return Err(Error::Hosted);
        }
        if find(elf::PT_TLS).is_some_and(|tls| tls.p_memsz(Le) != 0) {
            return Err(Error::ThreadLocal);
        }
        let formats = [elf::DT_REL, DT_ANDROID_REL, DT_ANDROID_RELA, DT_ANDROID_RELR];
        if formats.into_iter().any(|tag| input.tag(tag).is_some())
            || input.tag(elf::DT_PLTREL) == Some(elf::DT_REL.into())
        {
            return Err(Error::RelocationFormat);
        }
        let entry = input.segment_at(input.entry);
        // Linkers write 0 when they find no entry symbol.
        if input.entry == 0 || !entry.is_some_and(|segment| segment.executable) {
            return Err(Error::NoEntry);
        }
        if let Some((address, size)) = input.unwind_index
            && input.bytes_at(address).is_none_or(|bytes| size > bytes.len() as u64)
        {
            return Err(Error::Damaged("its unwind tables lie outside the program"));
        }
        Ok(input)
    }

    /// The value of a tag in the dynamic table.
    pub fn tag(&self, tag: u32) -> Option<u64> {
        self.tags.get(&tag.into()).copied()
    }

    pub fn segment_at(&self, address: u64) -> Option<&Segment<'a>> {
        let index = (self.segments).partition_point(|segment| segment.end <= address);
        (self.segments.get(index)).filter(|segment| segment.start <= address)
    }

    /// The stored bytes from an address to the end of its segment.
    pub fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        let segment = self.segment_at(address)?;
        (segment.contents).get(usize::try_from(address - segment.start).ok()?..)
    }

    /// Every relocation that has an explicit addend.
    pub fn relocations(&self) -> Result<impl Iterator<Item = &'a Rela64<Le>>, Error> {
        let ordinary = self.table::<Rela64<Le>>(elf::DT_RELA, elf::DT_RELASZ)?;
        let mut plt = self.table::<Rela64<Le>>(elf::DT_JMPREL, elf::DT_PLTRELSZ)?;
        // Some linkers count the PLT's relocations in both tables.
        if ordinary.as_ptr_range().contains(&plt.as_ptr()) {
            plt = &[];
        }
        Ok(ordinary.iter().chain(plt))
    }

    /// The addresses that `-z pack-relative-relocs` lists.
    pub fn packed_relocations(&self) -> Result<impl Iterator<Item = u64>, Error> {
        let words = self.table::<elf::Relr64<Le>>(DT_RELR, DT_RELRSZ)?;
        let is_outside = |word: u64| word.is_multiple_of(2) && word >= ADDRESS_LIMIT;
        if words.iter().any(|word| is_outside(word.0.get(Le))) {
            return Err(Error::Damaged("a relocation lies outside the program"));
        }
        Ok(RelrIterator::<FileHeader64<Le>>::new(Le, words))
    }

    pub fn symbol(&self, index: u32) -> Result<&'a Sym64<Le>, Error> {
        let symbol = || {
            let table = self.bytes_at(self.tag(elf::DT_SYMTAB)?)?;
            let start = (index as usize).checked_mul(size_of::<Sym64<Le>>())?;
            Some(pod::from_bytes(table.get(start..)?).ok()?.0)
        };
        symbol().ok_or(Error::Damaged("a relocation names a missing symbol"))
    }

    pub fn name(&self, symbol: &Sym64<Le>) -> Result<&'a str, Error> {
        let name = || {
            let table = self.bytes_at(self.tag(elf::DT_STRTAB)?)?;
            let rest = table.get(symbol.st_name.get(Le) as usize..)?;
            let name = std::ffi::CStr::from_bytes_until_nul(&rest[..rest.len().min(NAME_LIMIT)]);
            name.ok()?.to_str().ok()
        };
        name().ok_or(Error::Damaged("an import's name is not text of under 4096 bytes"))
    }

    fn table<T: Pod>(&self, address_tag: u32, size_tag: u32) -> Result<&'a [T], Error> {
        let table = || match (self.tag(address_tag), self.tag(size_tag)) {
            (None, None) | (_, Some(0)) => Some(&[][..]),
            (address, size) => {
                let bytes = self.bytes_at(address?)?.get(..size?.try_into().ok()?)?;
                pod::slice_from_all_bytes(bytes).ok()
            }
        };
        table().ok_or(Error::Damaged("a relocation table lies outside the program"))
    }
}

fn file_header(file: &[u8]) -> Result<&FileHeader64<Le>, Error> {
    if file.starts_with(&CONTAINER_MAGIC) {
        return Err(Error::AlreadyPacked);
    }
    if !file.starts_with(&elf::ELFMAG) {
        return Err(Error::NotElf);
    }
    let (header, _) =
        pod::from_bytes::<FileHeader64<Le>>(file).map_err(|()| Error::Truncated("header"))?;
    if !header.is_class_64() || !header.is_little_endian() || header.e_machine(Le) != elf::EM_X86_64
    {
        return Err(Error::WrongMachine);
    }
    match header.e_type(Le) {
        elf::ET_DYN => Ok(header),
        ET_SCE_DYNEXEC | ET_SCE_DYNAMIC => Err(Error::AlreadyPacked),
        _ => Err(Error::NotPositionIndependent),
    }
}

fn segments<'a>(
    headers: &[ProgramHeader64<Le>],
    file: &'a [u8],
) -> Result<Vec<Segment<'a>>, Error> {
    let mut segments = Vec::new();
    let mut stored = 0;
    for header in headers {
        let (start, size, flags) = (header.p_vaddr(Le), header.p_memsz(Le), header.p_flags(Le));
        if header.p_type(Le) != elf::PT_LOAD || size == 0 {
            continue;
        }
        let contents = match header.p_filesz(Le) {
            0 => &[],
            _ => (header.data(Le, file)).map_err(|()| Error::Truncated("code and data"))?,
        };
        stored += contents.len();
        let end = start.saturating_add(size);
        if end > ADDRESS_LIMIT || contents.len() as u64 > size || stored > file.len() {
            return Err(Error::Damaged("a segment has an impossible address or size"));
        }
        segments.push(Segment {
            start,
            end,
            contents,
            writable: flags & elf::PF_W != 0,
            executable: flags & elf::PF_X != 0,
            alignment: header.p_align(Le),
        });
    }
    segments.sort_by_key(|segment| segment.start);
    if segments.windows(2).any(|pair| pair[0].end > pair[1].start) {
        return Err(Error::Damaged("two segments overlap"));
    }
    Ok(segments)
}
