//! A decompressor for what a platform wrote, which may be anything.

use super::*;

type Read<T> = Result<T, &'static str>;

/// Decompresses a whole zlib stream and gives the length of its data, or says what is wrong.
pub fn inflate(stream: &[u8], out: &mut [u8]) -> Read<usize> {
    let mut input = Bits { stream, at: 0 };
    let (method, flags) = (input.number(8)?, input.number(8)?);
    if method & 0x8F != 8 || !(method << 8 | flags).is_multiple_of(31) || flags & 0x20 != 0 {
        return Err("a bad zlib header");
    }
    let mut output = Output { bytes: out, length: 0 };
    let mut is_last = false;
    while !is_last {
        is_last = input.number(1)? == 1;
        match input.number(2)? {
            0 => input.stored(&mut output)?,
            1 => input.symbols(&Code::fixed(), &mut output)?,
            2 => input.codes().and_then(|codes| input.symbols(&codes, &mut output))?,
            _ => return Err("a block of the reserved type"),
        }
    }
    if stream[input.at.div_ceil(8)..] != adler32(&output.bytes[..output.length]).to_be_bytes() {
        return Err("a stream that does not end with its Adler-32");
    }
    Ok(output.length)
}

struct Output<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl Output<'_> {
    fn push(&mut self, byte: u8) -> Read<()> {
        *self.bytes.get_mut(self.length).ok_or("too much data")? = byte;
        self.length += 1;
        Ok(())
    }
}

struct Bits<'a> {
    stream: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    fn number(&mut self, bits: usize) -> Read<usize> {
        (0..bits).try_fold(0, |value, bit| {
            let byte = self.stream.get(self.at / 8).ok_or("a stream that is cut short")?;
            let next = usize::from(byte >> (self.at % 8) & 1);
            self.at += 1;
            Ok(value | next << bit)
        })
    }

    fn symbol(&mut self, code: &Code) -> Read<usize> {
        let mut bits = 0;
        for length in 1..=LONGEST_CODE {
            bits = bits << 1 | self.number(1)? as u32;
            let found = code.words.binary_search_by_key(&(length, bits), |word| (word.0, word.1));
            if let Ok(index) = found {
                return Ok(code.words[index].2.into());
            }
        }
        Err("bits that are no Huffman code")
    }

    fn stored(&mut self, output: &mut Output<'_>) -> Read<()> {
        self.at = self.at.next_multiple_of(8);
        let length = self.number(16)?;
        if length ^ self.number(16)? != 0xFFFF {
            return Err("a stored block whose two lengths disagree");
        }
        (0..length).try_for_each(|_| output.push(self.number(8)? as u8))
    }

    /// Reads the header of a dynamic block.
    fn codes(&mut self) -> Read<[Code; 2]> {
        const BAD: &str = "a bad table of code lengths";
        let (literals, distances) = (self.number(5)? + 257, self.number(5)? + 1);
        let mut length_lengths = [0; 19];
        for &symbol in &LENGTH_CODE_ORDER[..self.number(4)? + 4] {
            length_lengths[symbol] = self.number(3)? as u8;
        }
        let length_code = Code::new(&length_lengths);
        let mut lengths = heapless::Vec::<u8, 320>::new();
        while lengths.len() < literals + distances {
            let (length, count) = match self.symbol(&length_code)? {
                16 => (*lengths.last().ok_or(BAD)?, 3 + self.number(2)?),
                17 => (0, 3 + self.number(3)?),
                18 => (0, 11 + self.number(7)?),
                length => (length as u8, 1),
            };
            if lengths.len() + count > literals + distances {
                return Err(BAD);
            }
            lengths.extend(core::iter::repeat_n(length, count));
        }
        Ok([Code::new(&lengths[..literals]), Code::new(&lengths[literals..])])
    }

    fn symbols(&mut self, [literals, distances]: &[Code; 2], output: &mut Output<'_>) -> Read<()> {
        loop {
            match self.symbol(literals)? {
                literal @ ..END_OF_BLOCK => output.push(literal as u8)?,
                END_OF_BLOCK => return Ok(()),
                symbol @ 257..286 => {
                    let length = self.amount(length_symbol(symbol - 257))?;
                    let meaning = distance_symbol(self.symbol(distances)?);
                    let from = output.length.checked_sub(self.amount(meaning)?);
                    let from = from.ok_or("a copy from before the start")?;
                    (from..from + length).try_for_each(|at| output.push(output.bytes[at]))?;
                }
                _ => return Err("a reserved length symbol"),
            }
        }
    }

    fn amount(&mut self, (least, extra_bits): (usize, usize)) -> Read<usize> {
        Ok(least + self.number(extra_bits)?)
    }
}
