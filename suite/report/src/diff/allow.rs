//! The list of checks that are known to be flaky.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use crate::read::{Run, decoded};
use crate::text::Plain;

/// Ids whose regressions do not count.
///
/// The file has one id a line. A word that starts with `#` opens a comment, and an id that ends
/// in `*` stands for all that start that way.
#[derive(Clone, Debug, Default)]
pub struct AllowList {
    /// Each entry, with its line.
    ids: BTreeMap<String, usize>,
    prefixes: BTreeMap<String, usize>,
}

impl AllowList {
    /// Reads a list from a file.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::read(std::fs::File::open(path)?)
    }

    /// Reads a list in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn read(input: impl Read) -> io::Result<Self> {
        const MAX_BYTES: u64 = 64 << 20;
        let invalid = |message| Err(io::Error::new(io::ErrorKind::InvalidData, message));
        let mut bytes = Vec::new();
        if decoded(input).take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return invalid(format!("an allow list may have at most {} MiB", MAX_BYTES >> 20));
        }
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        let mut list = Self::default();
        for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let mut words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
            let Some(id) = words.next() else { continue };
            if let Some(extra) = words.next() {
                return invalid(format!(
                    "line {line}: '{}' follows the id; write one id a line, and # before a comment",
                    Plain(extra)
                ));
            }
            match id.strip_suffix('*') {
                Some(prefix) => drop(list.prefixes.insert(prefix.to_owned(), line)),
                None => drop(list.ids.insert(id.to_owned(), line)),
            }
        }
        Ok(list)
    }

    /// Whether the list covers this id.
    pub fn contains(&self, id: &str) -> bool {
        self.ids.contains_key(id) || self.prefixes.keys().any(|prefix| id.starts_with(prefix))
    }

    /// Each entry that covers no check of these runs, after its line.
    pub(super) fn unused(&self, runs: [&Run; 2]) -> BTreeMap<usize, String> {
        let has = |id: &str| runs.iter().any(|run| run.find(id).is_some());
        let starts = |prefix: &str| {
            runs.iter().flat_map(|run| run.checks()).any(|check| check.id.starts_with(prefix))
        };
        let ids = self.ids.iter().filter(|(id, _)| !has(id));
        let prefixes = self.prefixes.iter().filter(|(prefix, _)| !starts(prefix));
        ids.map(|(id, &line)| (line, id.clone()))
            .chain(prefixes.map(|(prefix, &line)| (line, format!("{prefix}*"))))
            .collect()
    }
}
