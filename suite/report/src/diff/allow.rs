//! The list of checks and kinds of fault that are known to be flaky.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::Bound;
use std::path::Path;

use crate::IncidentKind;
use crate::read::{Run, decoded, push_without_escapes};
use crate::text::Plain;

/// The kind that stands for every `retry` record.
pub(super) const RETRY: &str = "retry";

/// Checks and kinds of fault whose regressions do not count.
///
/// The file has one entry a line, and a word that starts with `#` opens a comment. An entry is an
/// id; or the start of an id and `*`; or `@retry`; or `@` and a word of [`IncidentKind`].
#[derive(Clone, Debug, Default)]
pub struct AllowList {
    /// Each entry, with its line.
    ids: BTreeMap<String, usize>,
    prefixes: BTreeMap<String, usize>,
    /// The prefixes that no other one covers. Only the nearest below an id can match it.
    shortest_prefixes: BTreeSet<String>,
    kinds: BTreeSet<String>,
}

impl AllowList {
    /// Reads a list from a file.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::read(std::fs::File::open(path)?)
    }

    /// Reads a list in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn read(input: impl Read) -> io::Result<Self> {
        const MAX_BYTES: u64 = 64 << 20;
        let invalid = |message| io::Error::new(io::ErrorKind::InvalidData, message);
        let mut bytes = Vec::new();
        if decoded(input)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(invalid(format!("an allow list may have at most {} MiB", MAX_BYTES >> 20)));
        }
        let mut text = String::new();
        push_without_escapes(&mut text, &String::from_utf8_lossy(&bytes));
        let mut list = Self::default();
        for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            list.add(line, text).map_err(|cause| invalid(format!("line {line}: {cause}")))?;
        }
        for prefix in list.prefixes.keys() {
            if !list.has_prefix_of(prefix) {
                list.shortest_prefixes.insert(prefix.clone());
            }
        }
        Ok(list)
    }

    fn add(&mut self, line: usize, text: &str) -> Result<(), String> {
        let mut words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
        let Some(entry) = words.next() else { return Ok(()) };
        if let Some(extra) = words.next() {
            let extra = Plain(extra);
            return Err(format!(
                "'{extra}' follows the id; write one id a line, and # before a comment"
            ));
        }
        if let Some(prefix) = entry.strip_suffix('*') {
            self.prefixes.insert(prefix.to_owned(), line);
        } else if let Some(kind) = entry.strip_prefix('@').filter(|kind| !kind.contains('/')) {
            if kind != RETRY && IncidentKind::from_word(kind).is_none() {
                let known =
                    String::from_iter(IncidentKind::ALL.iter().map(|it| format!("@{it}, ")));
                return Err(format!("'{}' is not one of {known}@{RETRY}", Plain(entry)));
            }
            self.kinds.insert(kind.to_owned());
        } else {
            self.ids.insert(entry.to_owned(), line);
        }
        Ok(())
    }

    /// Whether the list covers this id.
    pub fn contains(&self, id: &str) -> bool {
        self.ids.contains_key(id) || self.has_prefix_of(id)
    }

    pub(super) fn contains_kind(&self, kind: &str) -> bool {
        self.kinds.contains(kind)
    }

    fn has_prefix_of(&self, id: &str) -> bool {
        let mut below =
            self.shortest_prefixes.range::<str, _>((Bound::Unbounded, Bound::Included(id)));
        below.next_back().is_some_and(|prefix| id.starts_with(prefix))
    }

    /// Each id or prefix that covers no check of these runs, after its line.
    pub(super) fn unused(&self, runs: [&Run; 2]) -> BTreeMap<usize, String> {
        let mut sorted_ids = Vec::new();
        if !self.prefixes.is_empty() {
            sorted_ids.extend(runs.iter().flat_map(|run| run.checks()).map(|check| check.id));
            sorted_ids.sort();
        }
        let is_id = |id: &str| runs.iter().any(|run| run.find(id).is_some());
        let starts_an_id = |prefix: &str| {
            let first_above = sorted_ids.get(sorted_ids.partition_point(|&id| id < prefix));
            first_above.is_some_and(|id| id.starts_with(prefix))
        };
        let ids = self.ids.iter().filter(|(id, _)| !is_id(id));
        let prefixes = self.prefixes.iter().filter(|(prefix, _)| !starts_an_id(prefix));
        ids.map(|(id, &line)| (line, id.clone()))
            .chain(prefixes.map(|(prefix, &line)| (line, format!("{prefix}*"))))
            .collect()
    }
}
