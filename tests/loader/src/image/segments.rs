//! The console's rules for program headers.

use anyhow::{Context, Result, bail, ensure};
use object::{LittleEndian as LE, elf};

use super::container::{Header, Program};
use super::{Kind, slice};
use crate::kernel::memory::PAGE;

const PT_SCE_DYNLIBDATA: u32 = 0x6100_0000;
const PT_SCE_PROCPARAM: u32 = 0x6100_0001;
const PT_SCE_MODULE_PARAM: u32 = 0x6100_0002;
const PT_SCE_RELRO: u32 = 0x6100_0010;
const LARGEST_SEGMENT: usize = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Text,
    Relro,
    Data,
}

/// A segment that is mapped.
pub struct Segment<'a> {
    role: Role,
    /// Where it starts in the image.
    pub address: usize,
    /// Its size in memory.
    pub size: usize,
    /// The part that the file holds.
    pub bytes: &'a [u8],
}

impl<'a> Segment<'a> {
    fn check(role: Role, header: &Header, bytes: Option<&'a [u8]>) -> Result<Self> {
        let fields = [header.p_vaddr, header.p_offset, header.p_align, header.p_memsz];
        let [address, offset, alignment, size] = fields.map(|field| field.get(LE) as usize);
        ensure!(
            (address | offset | alignment) % PAGE == 0 && alignment != 0,
            "the segment at {address:#x} is not aligned to {PAGE:#x}"
        );
        let bytes = bytes.with_context(|| format!("the segment at {address:#x} is not stored"))?;
        ensure!(
            (bytes.len().max(1)..LARGEST_SEGMENT).contains(&size),
            "the segment at {address:#x} has an impossible size"
        );
        Ok(Self { role, address, size, bytes })
    }

    /// Its protection once it is relocated.
    pub fn protection(&self) -> i32 {
        match self.role {
            Role::Text => libc::PROT_READ | libc::PROT_EXEC,
            Role::Relro => libc::PROT_READ,
            Role::Data => libc::PROT_READ | libc::PROT_WRITE,
        }
    }

    fn holds(&self, address: usize, length: usize) -> bool {
        address >= self.address && address.saturating_add(length) <= self.end()
    }

    fn end(&self) -> usize {
        self.address + self.size
    }
}

/// Where everything is.
pub struct Layout<'a> {
    /// Text, RELRO if there is any, and data.
    pub loadable: Vec<Segment<'a>>,
    /// The entry point.
    pub entry: usize,
    /// The address of the process or module parameters.
    pub parameters: usize,
    /// The SDK version that they declare.
    pub sdk_version: u32,
    /// The unmapped segment that holds the tables.
    pub tables: &'a [u8],
    /// The dynamic table.
    pub dynamic: &'a [u8],
}

impl<'a> Layout<'a> {
    /// Applies the rules.
    pub fn check(program: Program<'a>, kind: Kind) -> Result<Self> {
        let loadable = loadable(&program)?;
        ensure!(loadable[0].holds(program.entry, 1), "the entry point lies outside the text");
        let only = |kind: u32, name: &str| {
            let mut found =
                program.segments.iter().filter(|(header, _)| header.p_type.get(LE) == kind);
            let first = found.next().filter(|_| found.next().is_none());
            first.with_context(|| format!("there must be exactly one {name}"))
        };

        let (tables_header, tables) = only(PT_SCE_DYNLIBDATA, "PT_SCE_DYNLIBDATA")?;
        ensure!(tables_header.p_memsz.get(LE) == 0, "PT_SCE_DYNLIBDATA must take no memory");
        let tables = tables.context("PT_SCE_DYNLIBDATA is not stored")?;
        let (header, _) = only(elf::PT_DYNAMIC, "PT_DYNAMIC")?;
        let offset = header.p_offset.get(LE).wrapping_sub(tables_header.p_offset.get(LE));
        let dynamic =
            slice(tables, offset, header.p_filesz.get(LE), "PT_DYNAMIC within PT_SCE_DYNLIBDATA")?;

        let (segment, name, sizes, magic) = match kind {
            Kind::Executable => (PT_SCE_PROCPARAM, "PT_SCE_PROCPARAM", 0x50..=0x60, b"ORBI"),
            Kind::Module => {
                (PT_SCE_MODULE_PARAM, "PT_SCE_MODULE_PARAM", 0x18..=0x20, b"\xBF\xF4\x13\x3C")
            }
        };
        let (header, _) = only(segment, name)?;
        let data = &loadable[loadable.len() - 1];
        let (parameters, size) = (header.p_vaddr.get(LE), header.p_filesz.get(LE));
        let offset = parameters.wrapping_sub(data.address as u64);
        let block = slice(data.bytes, offset, size, &format!("{name} within the data"))?;
        ensure!(
            sizes.contains(&size) && block[..8] == size.to_le_bytes() && &block[8..12] == magic,
            "{name} needs its own size, {:#x} to {:#x}, and then {}",
            sizes.start(),
            sizes.end(),
            magic.escape_ascii()
        );
        Ok(Self {
            loadable,
            entry: program.entry,
            parameters: parameters as usize,
            sdk_version: u32::from_le_bytes(block[0x10..0x14].try_into()?),
            tables,
            dynamic,
        })
    }

    /// The memory that the image takes.
    pub fn size(&self) -> usize {
        self.loadable.last().map_or(0, Segment::end)
    }

    /// Whether these bytes lie in the text.
    pub fn is_text(&self, address: usize, length: usize) -> bool {
        self.loadable[0].holds(address, length)
    }

    /// Whether these bytes lie in RELRO or the data.
    pub fn is_data(&self, address: usize, length: usize) -> bool {
        self.loadable[1..].iter().any(|segment| segment.holds(address, length))
    }
}

fn loadable<'a>(program: &Program<'a>) -> Result<Vec<Segment<'a>>> {
    const READ_EXECUTE: u32 = elf::PF_R | elf::PF_X;
    const READ_WRITE: u32 = elf::PF_R | elf::PF_W;
    let mut segments: Vec<Segment> = Vec::new();
    for &(header, bytes) in &program.segments {
        let role = match (header.p_type.get(LE), header.p_flags.get(LE)) {
            (elf::PT_LOAD, READ_EXECUTE) => Role::Text,
            (elf::PT_LOAD, READ_WRITE) => Role::Data,
            (elf::PT_LOAD, flags) => {
                bail!("a PT_LOAD with flags {flags:#x} is neither text nor data")
            }
            (PT_SCE_RELRO, _) => Role::Relro,
            (elf::PT_TLS, _) if header.p_memsz.get(LE) != 0 => {
                bail!("thread-local storage is not supported")
            }
            _ => continue,
        };
        let segment = Segment::check(role, header, bytes)?;
        let expected = segments.last().map_or(0, Segment::end).next_multiple_of(PAGE);
        ensure!(
            segment.address == expected,
            "the segment at {:#x} must be adjacent, at {expected:#x}",
            segment.address
        );
        segments.push(segment);
    }
    let roles: Vec<Role> = segments.iter().map(|segment| segment.role).collect();
    ensure!(
        matches!(roles[..], [Role::Text, Role::Data] | [Role::Text, Role::Relro, Role::Data]),
        "the segments must be one text, at most one RELRO and one data, in that order"
    );
    Ok(segments)
}
