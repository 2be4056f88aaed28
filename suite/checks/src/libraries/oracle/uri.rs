//! The parts of RFC 3986 that say when two spellings of a URI mean the same.

pub type Text = heapless::Vec<u8, 1024>;

/// Section 2.3: the bytes that never need an escape.
pub fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

/// Section 2.1. It gives `None` if a `%` lacks its two digits.
pub fn unescape(text: &[u8]) -> Option<Text> {
    let (mut bytes, mut plain) = (text.iter().copied(), Text::new());
    while let Some(byte) = bytes.next() {
        let mut digit = || char::from(bytes.next()?).to_digit(16);
        plain.push(if byte == b'%' { (digit()? * 16 + digit()?) as u8 } else { byte }).ok()?;
    }
    Some(plain)
}

/// Section 5.2.4, for a path that starts with a slash.
pub fn remove_dot_segments(path: &[u8]) -> Text {
    let mut kept = Text::new();
    let mut segments = path.split(|&byte| byte == b'/').skip(1).peekable();
    while let Some(segment) = segments.next() {
        if segment == b".." {
            kept.truncate(kept.iter().rposition(|&byte| byte == b'/').unwrap_or(0));
        }
        if !matches!(segment, b"." | b"..") {
            kept.extend(b"/".iter().chain(segment).copied());
        } else if segments.peek().is_none() {
            kept.extend(*b"/");
        }
    }
    kept
}
