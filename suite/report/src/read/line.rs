//! Finds the record in one line of a log.

use std::borrow::Cow;
use std::fmt;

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
            push_without_escapes(scratch, field);
            scratch.push('|');
        }
        scratch.pop();
        from = to;
    }
    scratch.trim_ascii_end()
}

/// Appends text without its escape codes, and without control characters other than white space.
pub(crate) fn push_without_escapes(out: &mut String, text: &str) {
    struct Printed<'a>(&'a mut String);

    impl anstyle_parse::Perform for Printed<'_> {
        fn print(&mut self, c: char) {
            self.0.extend((c != '\x7f').then_some(c));
        }

        fn execute(&mut self, byte: u8) {
            self.0.extend(byte.is_ascii_whitespace().then_some(char::from(byte)));
        }
    }

    if !any_byte(text.as_bytes(), |byte| byte.is_ascii_control()) {
        return out.push_str(text);
    }
    let mut parser = anstyle_parse::Parser::<anstyle_parse::Utf8Parser>::new();
    text.bytes().for_each(|byte| parser.advance(&mut Printed(out), byte));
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

/// Why the text behind `OBS|` on a line is not taken for a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quoting {
    /// It stands behind `#` or `//`.
    Comment,
    /// It is in a JSON string, whose escapes and closing text would spoil its fields.
    Json,
    /// It stands behind a quotation mark, or inside a line of another format.
    Other,
}

impl fmt::Display for Quoting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Comment => "the records are in comments; remove the '#' or '//' before them",
            Self::Json => "the records are inside JSON; extract the text first, as `jq -r` does",
            Self::Other => "the records are quoted, and a quotation is not read as a result",
        })
    }
}

/// The part of a line from `OBS|` on.
pub(super) struct Candidate<'a> {
    pub prefix: &'a str,
    pub text: &'a str,
    pub record: Result<Record<'a>, Damage>,
    pub quoting: Option<Quoting>,
}

/// What may be a record in a clean line. `None` if the line is noise.
pub(super) fn find_record(line: &str) -> Option<Candidate<'_>> {
    let is_marker = |&at: &usize| line[at..].starts_with(MARKER);
    let start = Some(0)
        .filter(is_marker)
        .or_else(|| memchr::memchr_iter(b'O', line.as_bytes()).find(is_marker))?;
    let (prefix, text) = line.split_at(start);
    let quoting = if prefix.is_empty() { None } else { quoting(prefix, text) };
    let record = if any_byte(text.as_bytes(), |byte| byte == b'\r') && text.contains("\rOBS|") {
        Err(Damage::CarriageReturns)
    } else {
        Record::parse(text)
    };
    // Output that lacks its line feed runs into the next record, but `JOBS|4` is none.
    let is_inside_word = prefix.ends_with(char::is_alphanumeric);
    let is_doubtful = matches!(record, Err(_) | Ok(Record::Other { .. }))
        && record != Err(Damage::CarriageReturns);
    (!(is_inside_word && is_doubtful)).then_some(Candidate { prefix, text, record, quoting })
}

/// Whether the text before `OBS|` makes the rest a quotation, where a log's prefix would not.
fn quoting(prefix: &str, text: &str) -> Option<Quoting> {
    let prefix = prefix.trim_start_matches(['\u{feff}', ' ', '\t']);
    let closes_json = text.trim_end_matches(',').ends_with(['"', '}', ']']);
    let opens_json = || {
        prefix.starts_with('"') || ["\":\"", "\": \"", "[\""].iter().any(|it| prefix.contains(it))
    };
    if closes_json && opens_json() {
        return Some(Quoting::Json);
    }
    if prefix.ends_with(['\'', '"', '`', '^']) {
        return Some(Quoting::Other);
    }
    memchr::memchr3(b'#', b'/', b'|', prefix.as_bytes())?;
    // `#12 0.3` is how container builds prefix their output, and `##[debug]` how CI services do.
    let is_log_prefix =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("#[debug]");
    if prefix.strip_prefix('#').is_some_and(|rest| !is_log_prefix(rest)) {
        return Some(Quoting::Comment);
    }
    let mut open_brackets = 0;
    for word in prefix.split_ascii_whitespace() {
        // In brackets, as in `[Thread # 3]`, these signs are part of a log's prefix.
        if open_brackets == 0 && matches!(word, "#" | "##" | "###" | "//") {
            return Some(Quoting::Comment);
        }
        if word.starts_with("OBSCORPUS|") || word.starts_with("CMD|") {
            return Some(Quoting::Other);
        }
        open_brackets += word.matches(['[', '(']).count();
        open_brackets = open_brackets.saturating_sub(word.matches([']', ')']).count());
    }
    None
}
