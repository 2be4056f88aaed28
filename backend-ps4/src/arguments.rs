//! The words of an options file, however an editor saved it.

#![cfg(any(faultpad_eboot, test))]

use core::char::{REPLACEMENT_CHARACTER, decode_utf16};
use core::str;

/// How many bytes of UTF-8 one byte of a file can become.
pub const EXPANSION: usize = 3;

/// Decodes UTF-16 with a byte-order mark, or else UTF-8, into a buffer [`EXPANSION`] times as long.
/// What is neither becomes U+FFFD: harmless in a comment, and in a word it names no option or check.
pub fn decode<'a>(file: &[u8], buffer: &'a mut [u8]) -> &'a str {
    let mut length = 0;
    let mut push = |character: char| length += character.encode_utf8(&mut buffer[length..]).len();
    let unit: Option<fn([u8; 2]) -> u16> = match file {
        [0xFF, 0xFE, ..] => Some(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => Some(u16::from_be_bytes),
        _ => None,
    };
    if let Some(unit) = unit {
        decode_utf16(file.as_chunks().0.iter().copied().map(unit))
            .for_each(|character| push(character.unwrap_or(REPLACEMENT_CHARACTER)));
    } else {
        for chunk in file.utf8_chunks() {
            let replacement = chunk.invalid().first().map(|_| REPLACEMENT_CHARACTER);
            chunk.valid().chars().chain(replacement).for_each(&mut push);
        }
    }
    str::from_utf8(&buffer[..length]).unwrap_or_default()
}

/// Splits at white space. `#` starts a comment, and quotes around a word are dropped: no option or
/// check id holds a space, and `echo "--self-test"` in `cmd.exe` keeps them.
pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    // Files that were joined have a byte-order mark anywhere, and `copy` adds DOS's end of file.
    let separates =
        |character: char| character.is_whitespace() || matches!(character, '\u{FEFF}' | '\x1A');
    text.split(['\n', '\r'])
        .flat_map(move |line| line.split(separates).take_while(|word| !word.starts_with('#')))
        .map(unquoted)
        .filter(|word| !word.is_empty())
}

fn unquoted(word: &str) -> &str {
    let inside = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(word)
}

/// Whether the first of `count` arguments names the program. A console passes its path, and Kyty
/// passes only `KytyEmu`. shadPS4 0.18 passes the path only if it has no arguments to pass, so the
/// first one can also be an option or a filter.
pub fn names_the_program(first: &str, count: usize) -> bool {
    let is_path =
        first.starts_with('/') || [".bin", ".elf", ".self"].iter().any(|end| first.ends_with(end));
    let is_capitalised_word = first.starts_with(|letter: char| letter.is_ascii_uppercase())
        && first.bytes().all(|letter| letter.is_ascii_alphanumeric());
    is_path || (count == 1 && is_capitalised_word)
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::*;

    const TEXT: &str = "# Grüße\n--self-test=3 --no-guard\n\n  020-memory\t# why\n\"010-a/b\"";
    const WORDS: [&str; 4] = ["--self-test=3", "--no-guard", "020-memory", "010-a/b"];

    #[track_caller]
    fn assert_words(file: &[u8], expected: &[&str]) {
        let mut buffer = std::vec![0; file.len() * EXPANSION];
        assert_eq!(words(decode(file, &mut buffer)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn every_way_of_saving_gives_the_same_words() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = TEXT.replace('\n', ending);
            let marked = std::format!("\u{FEFF}{text}{ending}\x1A");
            assert_words(text.as_bytes(), &WORDS);
            assert_words(marked.as_bytes(), &WORDS);
            assert_words(&text.chars().map(|latin1| latin1 as u8).collect::<Vec<_>>(), &WORDS);
            for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
                assert_words(&marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>(), &WORDS);
            }
        }
    }

    #[test]
    fn an_id_keeps_its_own_quotes_and_hashes() {
        assert_words(b"--from=a/'b' \"a/'c'\" a/%#x", &["--from=a/'b'", "a/'c'", "a/%#x"]);
    }

    #[test]
    fn only_a_matching_pair_of_quotes_is_dropped() {
        assert_words(br#"'a' "b' "c d" " ""e"" ''"#, &["a", "\"b'", "\"c", "d\"", "\"", "\"e\""]);
    }

    #[test]
    fn damage_stays_visible_and_fits_the_buffer() {
        assert_words(b"\xFD\xFD", &["\u{FFFD}\u{FFFD}"]);
        assert_words(b"\xFF\xFE\x00\xD8", &["\u{FFFD}"]);
        assert_words(b"", &[]);
    }

    #[test]
    fn only_a_path_or_a_lone_name_is_taken_for_the_program() {
        for (first, count) in [("/app0/eboot.bin", 3), ("eboot.bin", 2), ("KytyEmu", 1)] {
            assert!(names_the_program(first, count), "{first}");
        }
        let filters = [("020-memory/map", 1), ("strlen", 1), ("Parse/empty", 1), ("Parse", 2)];
        for (first, count) in filters.into_iter().chain([("--self-test", 1)]) {
            assert!(!names_the_program(first, count), "{first}");
        }
    }
}
