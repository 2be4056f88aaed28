//! Writes eboots, valid until a test changes a field.

use crate::nid;

pub const DATA: u64 = 0x4000;
pub const SLOTS: u64 = DATA + 0x200;
pub const TABLES: u64 = 0x8000;
pub const SCE: u64 = 0x6100_0000;
pub const LOAD: u64 = 1;
pub const GLOB_DAT: u64 = 6;
pub const JUMP_SLOT: u64 = 7;
pub const RELATIVE: u64 = 8;

/// Each is a library in a module of the same name. Their ids count from 1.
const LIBRARIES: [&str; 3] = ["libkernel", "libSceLibcInternal", "libSceSystemService"];

#[derive(Clone, Copy, Default)]
pub struct Segment {
    pub kind: u64,
    pub flags: u64,
    pub offset: u64,
    pub address: u64,
    pub stored: u64,
    pub size: u64,
    pub alignment: u64,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u64,
    pub symbol: u64,
    pub addend: u64,
}

/// What the tables are made from.
pub struct Program {
    pub text: Vec<u8>,
    pub data: Vec<u8>,
    /// Each import's name and `st_info`.
    pub symbols: Vec<(String, u8)>,
    pub relocations: Vec<Relocation>,
    pub jump_slots: Vec<Relocation>,
    pub libraries: Vec<&'static str>,
}

/// An ELF whose tables are laid out, and whose headers are still to be written.
pub struct Elf {
    pub header: Vec<u8>,
    pub segments: Vec<Segment>,
    pub tags: Vec<(u64, u64)>,
    body: Vec<u8>,
}

fn words(words: impl IntoIterator<Item = u64>) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Appends bytes at the next multiple of 16, and gives their offset and length.
fn append(to: &mut Vec<u8>, bytes: &[u8]) -> [u64; 2] {
    to.resize(to.len().next_multiple_of(16), 0);
    to.extend(bytes);
    [to.len() - bytes.len(), bytes.len()].map(|number| number as u64)
}

impl Program {
    /// A program with this code, the process parameters, and no imports yet.
    pub fn new(text: &[u8]) -> Self {
        let mut data = words([0x50, u64::from_le_bytes(*b"ORBI\x03\0\0\0")]);
        data.resize(0x100, 0);
        data.extend(words([0x90]));
        data.resize(0x1000, 0);
        let libc_block =
            Relocation { offset: DATA + 0x38, kind: RELATIVE, symbol: 0, addend: DATA + 0x100 };
        Self {
            text: text.into(),
            data,
            symbols: vec![],
            relocations: vec![libc_block],
            jump_slots: vec![],
            libraries: LIBRARIES.into(),
        }
    }

    /// Imports a function from the library that exports it, and gives its slot.
    pub fn import(&mut self, name: &str) -> u64 {
        let exports = include_str!("../../../../data/imports.tsv");
        let id = LIBRARIES
            .iter()
            .position(|library| exports.contains(&format!("\n{name}\t{library}\t")));
        let digit = ["B", "C", "D"][id.unwrap_or(0)];
        let offset = SLOTS + 8 * self.symbols.len() as u64;
        self.symbols.push((format!("{}#{digit}#{digit}", nid::of(name)), 0x12));
        self.relocations.push(Relocation {
            offset,
            kind: GLOB_DAT,
            symbol: self.symbols.len() as u64,
            addend: 0,
        });
        offset
    }

    pub fn link(&self) -> Elf {
        let mut strings = b"\0test\0".to_vec();
        let mut string = |text: &str| append(&mut strings, format!("{text}\0").as_bytes())[0];
        let mut names = vec![(SCE + 0x09, 1), (SCE + 0x0D, 1 | 0x0101 << 32)];
        for (id, library) in (1..).zip(&self.libraries) {
            let name = string(library) | id << 48;
            names.push((1, string(&format!("{library}.prx"))));
            names.extend([
                (SCE + 0x0F, name | 0x0101 << 32),
                (SCE + 0x15, name | 1 << 32),
                (SCE + 0x19, 9 | id << 48),
            ]);
        }
        let symbols = self
            .symbols
            .iter()
            .flat_map(|(name, info)| [string(name) | u64::from(*info) << 32, 0, 0]);
        let symbols = words([0; 3].into_iter().chain(symbols));
        let relocations = |list: &[Relocation]| {
            words(list.iter().flat_map(|it| [it.offset, it.symbol << 32 | it.kind, it.addend]))
        };
        let count = self.symbols.len() + 1;
        let hash = [words([1 | (count as u64) << 32]), vec![0; 4 + 4 * count]].concat();

        let (mut tables, mut tags) = (vec![0; 0x18], vec![]);
        let parts = [
            (0x35, 0x37, strings),
            (0x39, 0x3F, symbols),
            (0x29, 0x2D, relocations(&self.jump_slots)),
            (0x2F, 0x31, relocations(&self.relocations)),
            (0x25, 0x3D, hash),
        ];
        for (offset_tag, size_tag, bytes) in parts {
            tags.extend(
                [SCE + offset_tag, SCE + size_tag].into_iter().zip(append(&mut tables, &bytes)),
            );
        }
        tags.extend(
            [(0x07, 0), (0x27, DATA), (0x2B, 7), (0x33, 0x18), (0x3B, 0x18)]
                .map(|(tag, value)| (SCE + tag, value)),
        );
        tags.extend(names);
        // The table has room to spare, filled with DT_NULL, so that a test can add tags.
        let [dynamic, room] = append(&mut tables, &vec![0; 16 * (tags.len() + 4)]);

        let mut body = self.text.clone();
        body.resize(DATA as usize, 0);
        body.extend(&self.data);
        body.resize(TABLES as usize, 0);
        body.extend(&tables);
        let segment = |kind, flags, at: u64, stored, size| Segment {
            kind,
            flags,
            offset: 0x4000 + at,
            address: at,
            stored,
            size,
            alignment: 0x4000,
        };
        let segments = vec![
            segment(LOAD, 5, 0, DATA, DATA),
            segment(LOAD, 6, DATA, self.data.len() as u64, 0x20000),
            segment(SCE + 1, 4, DATA, 0x50, 0x50),
            segment(2, 6, TABLES + dynamic, room, room),
            segment(SCE, 4, TABLES, tables.len() as u64, 0),
        ];
        let identity = u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\x09");
        let header = words([
            identity,
            0,
            0xFE10 | 62 << 16 | 1 << 32,
            0,
            0x40,
            0,
            0x40 << 32 | 0x38 << 48,
            0,
        ]);
        Elf { header, segments, tags, body }
    }
}

impl Elf {
    /// A module whose code only returns.
    pub fn module() -> Self {
        let mut program = Program::new(&[0xC3]);
        program.data[..16].copy_from_slice(&words([0x18, 0x1_3C13_F4BF]));
        let mut elf = program.link();
        elf.header[0x10] = 0x18;
        elf.segments[2] = Segment { kind: SCE + 2, stored: 0x18, size: 0x18, ..elf.segments[2] };
        elf
    }

    /// The value of a vendor tag.
    pub fn tag(&mut self, tag: u64) -> &mut u64 {
        &mut self.tags.iter_mut().find(|(known, _)| *known == SCE + tag).unwrap().1
    }

    fn headers(&self) -> Vec<u8> {
        let fields = |it: &Segment| {
            [
                it.kind | it.flags << 32,
                it.offset,
                it.address,
                it.address,
                it.stored,
                it.size,
                it.alignment,
            ]
        };
        let mut headers =
            [self.header.clone(), words(self.segments.iter().flat_map(fields))].concat();
        headers[0x38] = self.segments.len() as u8;
        headers
    }

    pub fn bare(&self) -> Vec<u8> {
        let mut file = self.headers();
        file.resize(0x4000, 0);
        file.extend(&self.body);
        let (start, tags) = (
            file.len() - self.segments[3].stored as usize,
            words(self.tags.iter().flat_map(|&(tag, value)| [tag, value])),
        );
        file[start..][..tags.len()].copy_from_slice(&tags);
        file
    }

    /// The fake-signed SELF.
    pub fn wrap(&self) -> Vec<u8> {
        let bare = self.bare();
        let stored: Vec<_> = (0..)
            .zip(&self.segments)
            .filter(|(_, it)| [LOAD, SCE, SCE + 0x10].contains(&it.kind))
            .collect();
        let count = 2 * stored.len() as u64;
        let mut file = vec![0; 0x20 + 0x20 * count as usize];
        file.extend(self.headers());
        let [extended, _] = append(&mut file, &words([0x3800_0000_0000_0011, 1]));
        let (header_size, metadata_size) = (extended + 0x70, count * 0x50 + 0x150);
        file.resize((header_size + metadata_size) as usize, 0);
        let mut entries = vec![];
        for (pair, (index, segment)) in (0..).zip(stored) {
            let digests = vec![0; 32 * segment.stored.div_ceil(0x4000) as usize];
            let bytes = &bare[segment.offset as usize..][..segment.stored as usize];
            for (flags, bytes) in
                [(0x1_0004 | (2 * pair + 1) << 20, &digests[..]), (0x2804 | index << 20, bytes)]
            {
                let [offset, size] = append(&mut file, bytes);
                entries.extend([flags, offset, size, size]);
            }
        }
        let header = [
            0x1201_0100_1D3D_154F,
            0x0101 | header_size << 32 | metadata_size << 48,
            file.len() as u64,
            count | 0x22 << 16,
        ];
        let front = words(header.into_iter().chain(entries));
        file[..front.len()].copy_from_slice(&front);
        file
    }
}
