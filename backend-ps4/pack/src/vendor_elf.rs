//! The PS4's own kind of ELF. As a file it would be a page of headers, the image, and then the
//! dynamic data; only the container is ever written.

use object::elf::{self, PF_R, PF_W, PF_X};
use sha2::{Digest, Sha256};

use crate::bytes::Put;
use crate::dynlib::Dynlib;
use crate::format::{ET_SCE_DYNAMIC, ET_SCE_DYNEXEC, PAGE, Role};
use crate::image::{INTERPRETER, Image};
use crate::parameters;
use crate::relocations::Relocations;

const PT_SCE_DYNLIBDATA: u32 = 0x6100_0000;
const PT_SCE_PROCPARAM: u32 = 0x6100_0001;
const PT_SCE_MODULE_PARAM: u32 = 0x6100_0002;
const FILE_HEADER_SIZE: u16 = 0x40;
const PROGRAM_HEADER_SIZE: u16 = 0x38;

struct ProgramHeader {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    file_size: u64,
    memory_size: u64,
    alignment: u64,
}

impl ProgramHeader {
    /// Describes stored bytes of the image.
    fn in_image(kind: u32, flags: u32, address: u64, size: u64, alignment: u64) -> Self {
        Self {
            kind,
            flags,
            offset: PAGE + address,
            address,
            file_size: size,
            memory_size: size,
            alignment,
        }
    }
}

pub struct VendorElf<'a> {
    /// The file header and the program headers.
    pub headers: Vec<u8>,
    header_count: usize,
    image: &'a Image,
    dynlib: Dynlib,
}

impl<'a> VendorElf<'a> {
    pub fn new(role: Role, image: &'a Image, relocations: &Relocations) -> Self {
        let plt_got = image.plt_got.unwrap_or(image.parameters + parameters::SPARE_GOT);
        let dynlib = Dynlib::new(role, relocations, plt_got);
        let program_headers = program_headers(role, image, &dynlib);

        let mut headers = elf::ELFMAG.to_vec();
        headers.bytes(&[elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT]);
        headers.bytes(&[elf::ELFOSABI_FREEBSD]).align(16);
        headers.u16(if role == Role::Eboot { ET_SCE_DYNEXEC } else { ET_SCE_DYNAMIC });
        headers.u16(elf::EM_X86_64);
        headers.u32(elf::EV_CURRENT.into());
        headers.u64(image.entry);
        // The program headers follow, and there are no sections or flags.
        headers.u64(FILE_HEADER_SIZE.into()).u64(0).u32(0);
        headers.u16(FILE_HEADER_SIZE).u16(PROGRAM_HEADER_SIZE);
        headers.u16(program_headers.len() as u16).zeros(6);
        for header in &program_headers {
            headers.u32(header.kind).u32(header.flags);
            headers.u64(header.offset);
            headers.u64(header.address).u64(header.address);
            headers.u64(header.file_size).u64(header.memory_size);
            headers.u64(header.alignment);
        }
        Self { headers, header_count: program_headers.len(), image, dynlib }
    }

    /// The segments that a container stores, each with the index of its program header.
    pub fn segments(&self) -> [(usize, &[u8]); 3] {
        let (code, data) = self.image.stored.split_at(self.image.data_start as usize);
        [(0, code), (1, data), (self.header_count - 1, &self.dynlib.bytes)]
    }

    /// The SHA-256 of the whole file.
    pub fn digest(&self) -> [u8; 32] {
        let zeros = [0; PAGE as usize];
        let stored = &self.image.stored;
        Sha256::new_with_prefix(&self.headers)
            .chain_update(&zeros[self.headers.len()..])
            .chain_update(stored)
            .chain_update(&zeros[..stored.len().next_multiple_of(16) - stored.len()])
            .chain_update(&self.dynlib.bytes)
            .finalize()
            .into()
    }
}

fn program_headers(role: Role, image: &Image, dynlib: &Dynlib) -> Vec<ProgramHeader> {
    let parameters_kind = if role == Role::Eboot { PT_SCE_PROCPARAM } else { PT_SCE_MODULE_PARAM };
    let in_image = ProgramHeader::in_image;
    let stored = image.stored.len() as u64;
    let data = image.data_start;
    let dynlib_offset = PAGE + stored.next_multiple_of(16);
    let table_offset = dynlib_offset + dynlib.table.start;
    let table_size = dynlib.table.end - dynlib.table.start;
    let mut headers = vec![
        in_image(elf::PT_LOAD, PF_R | PF_X, 0, data, PAGE),
        ProgramHeader {
            memory_size: image.end - data,
            ..in_image(elf::PT_LOAD, PF_R | PF_W, data, stored - data, PAGE)
        },
        in_image(parameters_kind, PF_R, image.parameters, parameters::first_block_size(role), 8),
        // It is never mapped, and create-fself repeats its offset as its address.
        ProgramHeader {
            offset: table_offset,
            ..in_image(elf::PT_DYNAMIC, PF_R | PF_W, table_offset, table_size, 8)
        },
    ];
    if role == Role::Eboot {
        headers.push(in_image(elf::PT_INTERP, PF_R, 0, INTERPRETER.len() as u64, 1));
    }
    if let Some((address, size)) = image.unwind_index {
        headers.push(in_image(elf::PT_GNU_EH_FRAME, PF_R, address, size, 4));
    }
    headers.push(ProgramHeader {
        offset: dynlib_offset,
        memory_size: 0,
        ..in_image(PT_SCE_DYNLIBDATA, PF_R, 0, dynlib.bytes.len() as u64, 16)
    });
    headers
}
