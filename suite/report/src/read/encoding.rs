//! Turns a stored file into a stream of UTF-8.

use std::io::{self, BufReader, Cursor, Read};

const COMPRESSED: [(&[u8], &str); 4] = [
    (b"\x1f\x8b", "gzip"),
    (b"PK\x03\x04", "zip"),
    (b"\xfd7zX", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
];

/// UTF-8 as it is, and UTF-16 by its byte-order mark. A compressed file is refused.
///
/// Every user's suite compiles this, which is why it uses `std` and no library of encodings.
pub(crate) fn decoded<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    if let Some((_, format)) = COMPRESSED.iter().find(|(magic, _)| start.starts_with(magic)) {
        let message = format!("this is {format} data, not text; decompress it first");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    let after_mark = |length: usize| Cursor::new(start[length..].to_vec()).chain(input);
    Ok(match *start {
        [0xff, 0xfe, ..] => Box::new(Utf16::new(after_mark(2), u16::from_le_bytes)),
        [0xfe, 0xff, ..] => Box::new(Utf16::new(after_mark(2), u16::from_be_bytes)),
        [0xef, 0xbb, 0xbf, ..] => Box::new(after_mark(3)),
        _ => Box::new(after_mark(0)),
    })
}

/// Decodes a line at a time, so that a live log is shown as it arrives.
struct Utf16<R> {
    input: BufReader<R>,
    unit: fn([u8; 2]) -> u16,
    line: Cursor<String>,
}

impl<R: Read> Utf16<R> {
    fn new(input: R, unit: fn([u8; 2]) -> u16) -> Self {
        Self { input: BufReader::new(input), unit, line: Cursor::default() }
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64 {
            let (mut units, mut pair) = (Vec::new(), [0; 2]);
            while units.len() < super::MAX_LINE && units.last() != Some(&b'\n'.into()) {
                match self.input.read_exact(&mut pair) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                    read => units.push(read.map(|()| (self.unit)(pair))?),
                }
            }
            self.line = Cursor::new(String::from_utf16_lossy(&units));
        }
        self.line.read(buffer)
    }
}
