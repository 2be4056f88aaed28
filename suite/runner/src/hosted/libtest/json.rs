//! The standard test harness's `--format json`, which editors read. Each event is one line.

use std::fmt::{self, Display, Write};

/// A JSON string. A library for this would add several packages to every user's first build.
fn quoted(text: &str) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        text.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '\n' => out.write_str("\\n"),
            _ if character.is_control() => write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.write_char(character),
        })?;
        out.write_char('"')
    })
}

pub fn suite_started(count: usize) -> String {
    format!("{{ \"type\": \"suite\", \"event\": \"started\", \"test_count\": {count} }}\n")
}

pub fn test_started(id: &str) -> String {
    format!("{{ \"type\": \"test\", \"event\": \"started\", \"name\": {} }}\n", quoted(id))
}

/// `event` is `ok`, `ignored` or `failed`. `text` says why, and may be empty.
pub fn test_ended(id: &str, event: &str, text: &str) -> String {
    let key = if event == "ignored" { "message" } else { "stdout" };
    let text =
        if text.is_empty() { String::new() } else { format!(", \"{key}\": {}", quoted(text)) };
    format!("{{ \"type\": \"test\", \"name\": {}, \"event\": \"{event}\"{text} }}\n", quoted(id))
}

pub fn suite_ended(
    event: &str,
    [passed, failed, ignored, filtered_out]: [usize; 4],
    seconds: f64,
) -> String {
    format!(
        "{{ \"type\": \"suite\", \"event\": \"{event}\", \"passed\": {passed}, \"failed\": {failed}, \
         \"ignored\": {ignored}, \"measured\": 0, \"filtered_out\": {filtered_out}, \
         \"exec_time\": {seconds} }}\n"
    )
}
