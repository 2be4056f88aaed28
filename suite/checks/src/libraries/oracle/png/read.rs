//! A decoder for what a platform's encoder writes: 8-bit RGB or RGBA, not interlaced.

use super::super::zlib::inflate;
use super::*;

pub struct Decoded {
    pub width: usize,
    pub height: usize,
    pub color: Color,
    /// Has the bit `1 << filter` for each filter that a row uses.
    pub filters: u8,
    /// The rows, unfiltered and with nothing between them.
    pub samples: Buffer,
}

/// Reads a whole file, or says what is wrong with it.
pub fn decode(file: &[u8]) -> Result<Decoded, &'static str> {
    let mut rest = file.strip_prefix(SIGNATURE).ok_or("no PNG signature")?;
    let (b"IHDR", &[w0, w1, w2, w3, h0, h1, h2, h3, ref layout @ ..]) = chunk(&mut rest)? else {
        return Err("no header chunk");
    };
    let [width, height] =
        [[w0, w1, w2, w3], [h0, h1, h2, h3]].map(|side| u32::from_be_bytes(side) as usize);
    let color = match layout {
        [8, 2, 0, 0, 0] => Color::Rgb,
        [8, 6, 0, 0, 0] => Color::Rgba,
        _ => return Err("a layout other than plain 8-bit RGB or RGBA"),
    };

    let mut stream = Buffer::new();
    loop {
        match chunk(&mut rest)? {
            (b"IDAT", data) => stream.extend_from_slice(data).or(Err("too much data"))?,
            (b"IEND", []) if rest.is_empty() => break,
            (kind, _) if kind[0].is_ascii_lowercase() || kind == b"PLTE" => {}
            _ => return Err("a critical chunk that is unknown or out of place"),
        }
    }
    let mut rows = [0; 8192];
    let (length, row_size) = (inflate(&stream, &mut rows)?, width * color.channels());
    if (row_size + 1).checked_mul(height) != Some(length) {
        return Err("an amount of data that does not fit the header");
    }

    let (mut samples, mut filters) = (Buffer::new(), 0);
    for row in rows[..length].chunks(row_size + 1) {
        let (filter, start) = (row[0], samples.len());
        if filter > 4 {
            return Err("an unknown filter");
        }
        filters |= 1 << filter;
        for (at, byte) in row[1..].iter().enumerate() {
            let above = &samples[start.saturating_sub(row_size)..start];
            let predicted = predict(filter, &samples[start..], above, at, color.channels());
            samples.extend([byte.wrapping_add(predicted)]);
        }
    }
    Ok(Decoded { width, height, color, filters, samples })
}

/// Takes the next chunk's type and data off the front.
fn chunk<'a>(rest: &mut &'a [u8]) -> Result<(&'a [u8; 4], &'a [u8]), &'static str> {
    const SHORT: &str = "a file that is cut short";
    let (length, tail) = rest.split_first_chunk().ok_or(SHORT)?;
    let length = u32::from_be_bytes(*length) as usize;
    let (body, tail) = tail.split_at_checked(4 + length).ok_or(SHORT)?;
    let (crc, tail) = tail.split_first_chunk().ok_or(SHORT)?;
    if crc32(body) != u32::from_be_bytes(*crc) {
        return Err("a chunk with the wrong CRC");
    }
    *rest = tail;
    body.split_first_chunk().ok_or(SHORT)
}
