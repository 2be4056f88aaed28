//! A set that keeps only hashes, so that a huge log takes little memory.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

/// A set of keyed 64-bit hashes: among a million ids, a false repeat comes once in 30 million runs.
#[derive(Default)]
pub(super) struct HashedSet {
    hasher: RandomState,
    /// In parts, so that growing never holds two copies of the whole.
    parts: [HashTable<u64>; 16],
}

impl HashedSet {
    fn locate(&mut self, key: impl std::hash::Hash) -> (u64, &mut HashTable<u64>) {
        let hash = self.hasher.hash_one(key);
        (hash, &mut self.parts[(hash >> 32) as usize % 16])
    }

    pub(super) fn contains(&mut self, key: &str) -> bool {
        let (hash, part) = self.locate(key);
        part.find(hash, |&other| other == hash).is_some()
    }

    /// Adds the key, and says whether it was there already.
    pub(super) fn repeats(&mut self, key: impl std::hash::Hash) -> bool {
        let (hash, part) = self.locate(key);
        let before = part.len();
        part.entry(hash, |&other| other == hash, |&other| other).or_insert(hash);
        part.len() == before
    }
}
