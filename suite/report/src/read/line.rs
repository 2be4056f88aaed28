//! Finds the record in one line of a log.

use std::borrow::Cow;

use super::record::{Damage, MARKER, Record};

/// The line as text, without colour, control codes or trailing white space.
pub(super) fn clean<'a>(line: &'a [u8], scratch: &'a mut String) -> &'a str {
    let line = line.trim_ascii_end();
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    if let Cow::Borrowed(text) = text
        && !line.iter().fold(false, |any, byte| any | byte.is_ascii_control())
    {
        return text;
    }
    scratch.clear();
    scratch.extend(anstream::adapter::strip_str(&text));
    scratch.trim_ascii_end()
}

/// The record in a clean line, and its text from `OBS|` on. `None` if the line is noise.
pub(super) fn find_record(line: &str) -> Option<(&str, Result<Record<'_>, Damage>)> {
    let start =
        memchr::memchr_iter(b'O', line.as_bytes()).find(|&at| line[at..].starts_with(MARKER))?;
    let (prefix, text) = line.split_at(start);
    if !prefix.is_empty() && only_quotes(prefix) {
        return None;
    }
    if memchr::memchr(b'\r', text.as_bytes()).is_some() && text.contains("\rOBS|") {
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
