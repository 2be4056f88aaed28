//! The PNG format of ISO/IEC 15948, for small pictures.

mod read;
mod write;

pub use read::{Decoded, decode};
pub use write::{Damage, Picture};

/// Room for a file, or for the rows of a picture.
pub type Buffer = heapless::Vec<u8, 8192>;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

/// The colour type, with its number in the header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Color {
    Gray = 0,
    Rgb = 2,
    Palette = 3,
    GrayAlpha = 4,
    Rgba = 6,
}

impl Color {
    pub fn channels(self) -> usize {
        match self {
            Self::Gray | Self::Palette => 1,
            Self::GrayAlpha => 2,
            Self::Rgb => 3,
            Self::Rgba => 4,
        }
    }
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| crc >> 1 ^ ((crc & 1) * 0xEDB8_8320);
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}

/// What a filter expects at `row[at]`, from unfiltered bytes. `above` is empty for a first row.
fn predict(filter: u8, row: &[u8], above: &[u8], at: usize, pixel_size: usize) -> u8 {
    let byte = |bytes: &[u8], back| {
        at.checked_sub(back).and_then(|at| bytes.get(at)).map_or(0, |&byte| i32::from(byte))
    };
    let (left, up, corner) = (byte(row, pixel_size), byte(above, 0), byte(above, pixel_size));
    let nearest = [left, up, corner].into_iter().min_by_key(|it| it.abs_diff(left + up - corner));
    match filter {
        1 => left as u8,
        2 => up as u8,
        3 => left.midpoint(up) as u8,
        4 => nearest.unwrap_or(0) as u8,
        _ => 0,
    }
}
