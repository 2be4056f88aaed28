//! A compressor that aims to use every part of the format, not to save space.

use super::*;

/// The kind of blocks in a stream.
#[derive(Clone, Copy)]
pub enum Blocks {
    Stored,
    Fixed,
    Dynamic,
    /// Each kind in turn, in short blocks whose copies reach back into earlier ones.
    Mixed,
}

/// How far back the compressor looks for a repeat. The last is the format's limit.
pub const DISTANCES: [usize; 8] = [1, 2, 3, 7, 64, 1000, 4097, 32768];

/// Gives the bytes of a zlib stream to `put`.
pub fn deflate(data: &[u8], blocks: Blocks, put: impl FnMut(u8)) {
    let mut out = Bits { put, pending: 0, count: 0 };
    out.bytes(&[0x78, 0x01]);
    let block_size = if matches!(blocks, Blocks::Mixed) { 700 } else { 0xFFFF };
    let count = data.len().div_ceil(block_size).max(1);
    for index in 0..count {
        let (start, end) = (index * block_size, data.len().min((index + 1) * block_size));
        let kind = if matches!(blocks, Blocks::Mixed) { index % 3 } else { blocks as usize };
        out.number(usize::from(index + 1 == count), 1);
        out.number(kind, 2);
        if kind == Blocks::Stored as usize {
            let length = (end - start) as u16;
            out.bytes([length, !length].map(u16::to_le_bytes).as_flattened());
            out.bytes(&data[start..end]);
        } else {
            let codes = if kind == Blocks::Fixed as usize { Code::fixed() } else { out.codes() };
            out.symbols(&data[..end], start, &codes);
        }
    }
    out.bytes(&adler32(data).to_be_bytes());
}

struct Bits<Put> {
    put: Put,
    pending: u8,
    count: u8,
}

impl<Put: FnMut(u8)> Bits<Put> {
    fn number(&mut self, value: usize, bits: usize) {
        for bit in 0..bits {
            self.pending |= ((value >> bit) as u8 & 1) << self.count;
            self.count = (self.count + 1) % 8;
            if self.count == 0 {
                (self.put)(core::mem::take(&mut self.pending));
            }
        }
    }

    /// Pads to a whole byte first.
    fn bytes(&mut self, bytes: &[u8]) {
        self.number(0, usize::from(8 - self.count) % 8);
        bytes.iter().copied().for_each(&mut self.put);
    }

    fn symbol(&mut self, code: &Code, symbol: usize) {
        let word = code.words.iter().find(|word| usize::from(word.2) == symbol);
        let &(length, bits, _) = word.expect("our codes have every symbol");
        (0..length).rev().for_each(|bit| self.number((bits >> bit) as usize, 1));
    }

    /// Writes the header of a dynamic block. Its codes are complete, and reach the longest length.
    fn codes(&mut self) -> [Code; 2] {
        const LITERALS: usize = 286;
        const REPEAT: usize = 16;
        let lengths: [u8; LITERALS + 30] = core::array::from_fn(|symbol| match symbol {
            0..8 => LONGEST_CODE.min(9 + symbol as u8),
            8..54 => 9,
            54..LITERALS => 8,
            LITERALS..288 => 4,
            _ => 5,
        });
        let length_lengths: [u8; 19] = core::array::from_fn(|symbol| 4 + u8::from(symbol < 6));
        self.number(LITERALS - 257, 5);
        self.number(30 - 1, 5);
        self.number(19 - 4, 4);
        LENGTH_CODE_ORDER.iter().for_each(|&symbol| self.number(length_lengths[symbol].into(), 3));
        let length_code = Code::new(&length_lengths);
        for run in lengths.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(7)) {
            if run.len() > 3 {
                self.symbol(&length_code, run[0].into());
                self.symbol(&length_code, REPEAT);
                self.number(run.len() - 4, 2);
            } else {
                run.iter().for_each(|&length| self.symbol(&length_code, length.into()));
            }
        }
        [Code::new(&lengths[..LITERALS]), Code::new(&lengths[LITERALS..])]
    }

    /// Writes `data[at..]` as literals and copies, and ends the block.
    fn symbols(&mut self, data: &[u8], mut at: usize, [literals, distances]: &[Code; 2]) {
        while at < data.len() {
            let repeats =
                DISTANCES.into_iter().filter(|&distance| distance <= at).map(|distance| {
                    let pairs = data[at..].iter().zip(&data[at - distance..]);
                    (pairs.take(258).take_while(|(a, b)| a == b).count(), distance)
                });
            if let Some((length, distance)) = repeats.max().filter(|&(length, _)| length >= 3) {
                self.amount(length, literals, 257..286, length_symbol);
                self.amount(distance, distances, 0..30, distance_symbol);
                at += length;
            } else {
                self.symbol(literals, data[at].into());
                at += 1;
            }
        }
        self.symbol(literals, END_OF_BLOCK);
    }

    fn amount(
        &mut self,
        amount: usize,
        code: &Code,
        symbols: core::ops::Range<usize>,
        meaning: fn(usize) -> (usize, usize),
    ) {
        let index = (0..symbols.len()).rfind(|&index| meaning(index).0 <= amount).unwrap_or(0);
        let (least, extra_bits) = meaning(index);
        self.symbol(code, symbols.start + index);
        self.number(amount - least, extra_bits);
    }
}
