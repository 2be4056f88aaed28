//! The zlib format of RFC 1950, around the DEFLATE blocks of RFC 1951.

mod read;
mod write;

pub use read::inflate;
pub use write::{Blocks, DISTANCES, deflate};

const END_OF_BLOCK: usize = 256;
const LONGEST_CODE: u8 = 15;
/// The order in which a dynamic block gives the lengths of its code for code lengths.
const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

fn adler32(bytes: &[u8]) -> u32 {
    let (low, high) = bytes.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65521;
        (low, (high + low) % 65521)
    });
    high << 16 | low
}

/// The least length that the symbol `257 + index` stands for, and its number of extra bits.
fn length_symbol(index: usize) -> (usize, usize) {
    match index {
        0..8 => (3 + index, 0),
        28 => (258, 0),
        _ => (3 + ((4 + index % 4) << (index / 4 - 1)), index / 4 - 1),
    }
}

/// The least distance that a symbol stands for, and its number of extra bits.
fn distance_symbol(index: usize) -> (usize, usize) {
    match index {
        0..4 => (1 + index, 0),
        _ => (1 + ((2 + index % 2) << (index / 2 - 1)), index / 2 - 1),
    }
}

/// A canonical Huffman code.
struct Code {
    /// Each symbol in use, with its length and its bits, in ascending order of those two.
    words: heapless::Vec<(u8, u32, u16), 288>,
}

impl Code {
    /// Takes each symbol's length, which is 0 for one that is not used.
    fn new(lengths: &[u8]) -> Self {
        let (mut words, mut bits) = (heapless::Vec::new(), 0);
        for length in 1..=LONGEST_CODE {
            for (symbol, _) in (0..).zip(lengths).filter(|&(_, &own)| own == length) {
                words.extend([(length, bits, symbol)]);
                bits += 1;
            }
            bits <<= 1;
        }
        Self { words }
    }

    /// The codes of a fixed block: for literals and lengths, and for distances.
    fn fixed() -> [Self; 2] {
        let literals: [u8; 288] = core::array::from_fn(|symbol| match symbol {
            144..256 => 9,
            256..280 => 7,
            _ => 8,
        });
        [Self::new(&literals), Self::new(&[5; 30])]
    }
}
