//! `param.sfo`, with the keys of OpenOrbis's samples, in the layout that shadPS4 reads
//! (`src/core/file_format/psf.h`).

use crate::bytes::Put;
use crate::options::{Options, TITLE_CAPACITY};

const HEADER_SIZE: usize = 20;
const VERSION: u32 = 0x101;
const FORMAT_TEXT: u16 = 0x0204;
const FORMAT_INTEGER: u16 = 0x0404;
/// A title that asks for no download space gets no `/download0`, which is the only folder that it
/// can write on some systems. The community's hardware tests ask for this amount.
const DOWNLOAD_DATA_SIZE: u32 = 0x100;

enum Value<'a> {
    Integer(u32),
    /// With the room kept for it and its terminator.
    Text(&'a str, usize),
}

/// The options have been validated, so every text fits its room.
pub fn encode(options @ Options { title, title_id, .. }: &Options) -> Vec<u8> {
    let content_id = options.content_id();
    let sorted_entries = [
        ("APP_TYPE", Value::Integer(1)),
        ("APP_VER", Value::Text("01.00", 8)),
        ("ATTRIBUTE", Value::Integer(0)),
        ("CATEGORY", Value::Text("gd", 4)),
        ("CONTENT_ID", Value::Text(&content_id, 48)),
        ("DOWNLOAD_DATA_SIZE", Value::Integer(DOWNLOAD_DATA_SIZE)),
        ("SYSTEM_VER", Value::Integer(0)),
        ("TITLE", Value::Text(title, TITLE_CAPACITY)),
        ("TITLE_ID", Value::Text(title_id, 12)),
        ("VERSION", Value::Text("01.00", 8)),
    ];

    let (mut index, mut keys, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (key, value) in &sorted_entries {
        let offset = values.len();
        let (format, length) = match *value {
            Value::Integer(number) => {
                values.u32(number);
                (FORMAT_INTEGER, 4)
            }
            Value::Text(text, capacity) => {
                values.bytes(text.as_bytes()).zeros(capacity - text.len());
                (FORMAT_TEXT, text.len() + 1)
            }
        };
        index.u16(keys.len() as u16).u16(format).u32(length as u32);
        index.u32((values.len() - offset) as u32).u32(offset as u32);
        keys.bytes(key.as_bytes()).zeros(1);
    }
    let keys_offset = HEADER_SIZE + index.len();
    let values_offset = keys_offset + keys.align(4).len();

    let mut file = b"\0PSF".to_vec();
    file.u32(VERSION).u32(keys_offset as u32);
    file.u32(values_offset as u32);
    file.u32(sorted_entries.len() as u32);
    file.bytes(&index).bytes(&keys).bytes(&values);
    file
}
