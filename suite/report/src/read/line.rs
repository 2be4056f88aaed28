//! Finds the record in one line of a log.

use std::borrow::Cow;

use super::record::{Damage, MARKER, Record};
use crate::bytes::any_byte;

/// The line as text, without colour, control codes or trailing white space.
pub(super) fn clean<'a>(line: &'a [u8], scratch: &'a mut String) -> &'a str {
    let line = line.trim_ascii_end();
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    if let Cow::Borrowed(text) = text {
        // Emulators colour every line, and the general parser is slower than the rest of the reader.
        let text = without_outer_colour(text);
        if !any_byte(text.as_bytes(), |byte| byte.is_ascii_control()) {
            return text.trim_ascii_end();
        }
    }
    scratch.clear();
    // An escape code that was cut short must not swallow a record's start or a separator.
    let starts = text.match_indices("OBS").map(|(at, _)| at);
    let mut from = 0;
    for to in starts.chain([text.len()]) {
        for field in text[from..to].split('|') {
            scratch.extend(anstream::adapter::strip_str(field));
            scratch.push('|');
        }
        scratch.pop();
        from = to;
    }
    scratch.trim_ascii_end()
}

/// The line without the colour codes at its start, and one at its end.
fn without_outer_colour(mut line: &str) -> &str {
    let parameter = |c| matches!(c, '0'..='9' | ';');
    while let Some(code) = line.strip_prefix("\x1b[")
        && let Some(rest) = code.trim_start_matches(parameter).strip_prefix('m')
    {
        line = rest;
    }
    let closed = line
        .strip_suffix('m')
        .and_then(|code| code.trim_end_matches(parameter).strip_suffix("\x1b["));
    closed.unwrap_or(line)
}

/// The record in a clean line, and its text from `OBS|` on. `None` if the line is noise.
pub(super) fn find_record(line: &str) -> Option<(&str, Result<Record<'_>, Damage>)> {
    let is_marker = |&at: &usize| line[at..].starts_with(MARKER);
    let start = Some(0)
        .filter(is_marker)
        .or_else(|| memchr::memchr_iter(b'O', line.as_bytes()).find(is_marker))?;
    let (prefix, text) = line.split_at(start);
    if !prefix.is_empty() && only_quotes(prefix) {
        return None;
    }
    if any_byte(text.as_bytes(), |byte| byte == b'\r') && text.contains("\rOBS|") {
        return Some((text, Err(Damage::CarriageReturns)));
    }
    let record = Record::parse(text);
    // Output that lacks its line feed runs into the next record, but `JOBS|4` is none.
    let glued = prefix.ends_with(char::is_alphanumeric);
    let doubtful = matches!(record, Err(_) | Ok(Record::Other { .. }));
    (!(glued && doubtful)).then_some((text, record))
}

/// Whether the text before `OBS|` makes the rest a quotation, where a log's prefix would not.
fn only_quotes(prefix: &str) -> bool {
    let prefix = prefix.trim_start_matches(['\u{feff}', ' ', '\t']);
    // `#12 0.3` is how container builds prefix their output.
    let comment = prefix
        .strip_prefix('#')
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    let quoting_word = |word: &str| {
        matches!(word, "#" | "##" | "###" | "//")
            || word.starts_with("OBSCORPUS|")
            || word.starts_with("CMD|")
    };
    let may_have_one = memchr::memchr3(b'#', b'/', b'|', prefix.as_bytes()).is_some();
    comment
        || prefix.ends_with(['\'', '"', '`', '^'])
        || may_have_one && prefix.split_ascii_whitespace().any(quoting_word)
}
