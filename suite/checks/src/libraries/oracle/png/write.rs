//! Pictures of noise in any of the format's layouts, with the pixels that a decoder must give.

use super::super::noise;
use super::super::zlib::{Blocks, deflate};
use super::*;

/// The first column and row of each Adam7 pass, and its steps across and down.
const ADAM7: &[[usize; 4]] = &[
    [0, 0, 8, 8],
    [4, 0, 8, 8],
    [0, 4, 4, 8],
    [2, 0, 4, 4],
    [0, 2, 2, 4],
    [1, 0, 2, 2],
    [0, 1, 1, 2],
];

#[derive(Clone, Copy)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub color: Color,
    pub depth: usize,
    pub interlaced: bool,
    /// Has a `tRNS` chunk: alpha for half of the palette, or else the first pixel's colour as a key.
    pub transparent: bool,
    /// The filter of every row. With none, the rows take each in turn.
    pub filter: Option<u8>,
    pub blocks: Blocks,
    /// The most bytes in one `IDAT` chunk.
    pub chunk_size: usize,
    /// Has ancillary chunks, which a decoder may pass over, before and after the data.
    pub annotated: bool,
    pub damage: Option<Damage>,
}

/// A fault that leaves every chunk's length and CRC right.
#[derive(Clone, Copy, PartialEq)]
pub enum Damage {
    ReservedBlockType,
    MissingRows,
}

impl Picture {
    /// Its odd width leaves rows that end inside a byte, and Adam7 passes of unequal sizes.
    pub const fn new(color: Color, depth: usize) -> Self {
        Self {
            width: 19,
            height: 11,
            color,
            depth,
            interlaced: false,
            transparent: false,
            filter: None,
            blocks: Blocks::Dynamic,
            chunk_size: usize::MAX,
            annotated: false,
            damage: None,
        }
    }

    /// The two bytes of a 16-bit sample differ so little that cutting it to 8 bits and rounding it
    /// give the same result. The format allows both.
    fn sample(&self, x: usize, y: usize, channel: usize) -> u16 {
        let byte = noise((y * self.width + x) * 4 + channel) as u8;
        match self.depth {
            16 => u16::from_be_bytes([byte, byte ^ 0x15]),
            depth => u16::from(byte) >> (8 - depth),
        }
    }

    fn palette_entry(index: usize) -> [u8; 4] {
        noise(0x10_0000 + index).to_le_bytes()
    }

    fn entries_with_alpha(&self) -> usize {
        if self.transparent { 1 << (self.depth - 1) } else { 0 }
    }

    /// Red, green, blue and alpha in 8 bits each. `opaque` is the alpha where the file gives none.
    pub fn pixel(&self, x: usize, y: usize, opaque: u8) -> [u8; 4] {
        let largest = (1 << self.depth) - 1;
        let [a, b, c, d] = [0, 1, 2, 3].map(|channel| {
            ((u32::from(self.sample(x, y, channel)) * 255 + largest / 2) / largest) as u8
        });
        let is_key = (0..self.color.channels())
            .all(|channel| self.sample(x, y, channel) == self.sample(0, 0, channel));
        let alpha = if self.transparent && is_key { 0 } else { opaque };
        match self.color {
            Color::Gray => [a, a, a, alpha],
            Color::GrayAlpha => [a, a, a, b],
            Color::Rgb => [a, b, c, alpha],
            Color::Rgba => [a, b, c, d],
            Color::Palette => {
                let index = usize::from(self.sample(x, y, 0));
                let [red, green, blue, alpha] = Self::palette_entry(index);
                [red, green, blue, if index < self.entries_with_alpha() { alpha } else { opaque }]
            }
        }
    }

    fn row(&self, columns: impl Iterator<Item = usize>, y: usize) -> Buffer {
        let samples = columns.flat_map(|x| {
            (0..self.color.channels()).map(move |channel| self.sample(x, y, channel))
        });
        let bits =
            samples.flat_map(|it| (0..self.depth).rev().map(move |bit| (it >> bit) as u8 & 1));
        let mut row = Buffer::new();
        for (index, bit) in bits.enumerate() {
            row.resize_default(index / 8 + 1).expect("a row fits");
            row[index / 8] |= bit << (7 - index % 8);
        }
        row
    }

    fn filtered_rows(&self) -> Buffer {
        let pixel_size = (self.color.channels() * self.depth).div_ceil(8);
        let passes = if self.interlaced { ADAM7 } else { &[[0, 0, 1, 1]] };
        let mut rows = Buffer::new();
        for &[left, top, across, down] in passes.iter().filter(|pass| pass[0] < self.width) {
            let mut above = Buffer::new();
            for (count, y) in (top..self.height).step_by(down).enumerate() {
                let row = self.row((left..self.width).step_by(across), y);
                let filter = self.filter.unwrap_or((count + left) as u8 % 5);
                let filtered = |at| predict(filter, &row, &above, at, pixel_size);
                rows.extend([filter]);
                rows.extend((0..row.len()).map(|at| row[at].wrapping_sub(filtered(at))));
                above = row;
            }
        }
        rows
    }

    fn stream(&self) -> Buffer {
        let mut rows = self.filtered_rows();
        if self.damage == Some(Damage::MissingRows) {
            rows.truncate(rows.len() / 2);
        }
        let mut stream = Buffer::new();
        deflate(&rows, self.blocks, |byte| stream.extend([byte]));
        if self.damage == Some(Damage::ReservedBlockType) {
            stream[2] |= 0b110;
        }
        stream
    }

    pub fn file(&self) -> Buffer {
        let mut file = Buffer::from_iter(SIGNATURE.iter().copied());
        let size = [self.width, self.height].map(|side| (side as u32).to_be_bytes());
        let layout = [self.depth as u8, self.color as u8, 0, 0, self.interlaced.into()];
        chunk(&mut file, b"IHDR", size.into_iter().flatten().chain(layout));
        if self.color == Color::Palette {
            let entries = (0..1 << self.depth).map(Self::palette_entry);
            chunk(&mut file, b"PLTE", entries.clone().flat_map(|it| it.into_iter().take(3)));
            if self.transparent {
                chunk(&mut file, b"tRNS", entries.take(self.entries_with_alpha()).map(|it| it[3]));
            }
        } else if self.transparent {
            let key = (0..self.color.channels()).map(|channel| self.sample(0, 0, channel));
            chunk(&mut file, b"tRNS", key.flat_map(u16::to_be_bytes));
        }
        if self.annotated {
            chunk(&mut file, b"prIv", *b"IDAT IEND");
        }
        for part in self.stream().chunks(self.chunk_size) {
            chunk(&mut file, b"IDAT", part.iter().copied());
        }
        if self.annotated {
            chunk(&mut file, b"tEXt", *b"Title\0Noise");
        }
        chunk(&mut file, b"IEND", []);
        file
    }
}

fn chunk(file: &mut Buffer, kind: &[u8; 4], data: impl IntoIterator<Item = u8>) {
    let start = file.len();
    file.extend([0; 4].into_iter().chain(*kind).chain(data));
    let length = (file.len() - start - 8) as u32;
    file[start..start + 4].copy_from_slice(&length.to_be_bytes());
    file.extend(crc32(&file[start + 4..]).to_be_bytes());
}
