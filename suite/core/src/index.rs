//! Every check's position by its id, and a few flags for each, in one mapping.

#![allow(unsafe_code)]

use core::cell::Cell;
use core::hash::BuildHasher;
use core::slice;

use faultpad::hal::PlatformError;
use foldhash::quality::FixedState;

use crate::Mapping;

#[derive(Clone, Copy)]
pub enum Flag {
    Selected = 1,
    Passed = 2,
    /// Some selected check needs this one.
    Needed = 4,
}

/// An open-addressed table. A 64-bit hash stands for each id, so no id is stored.
pub struct Index {
    memory: Mapping,
    checks: usize,
}

struct Parts<'a> {
    hashes: &'a [Cell<u64>],
    /// Each is a position plus one, or zero.
    buckets: &'a [Cell<u32>],
    flags: &'a [Cell<u8>],
}

impl Index {
    pub fn new(checks: usize) -> Result<Self, PlatformError> {
        Ok(Self { memory: Mapping::new(checks * (8 + 2 * 4 + 1) + 4)?, checks })
    }

    fn parts(&self) -> Parts<'_> {
        // SAFETY: the three lie in turn in the zeroed mapping, widest first, so each is aligned.
        unsafe {
            let hashes = self.memory.start().cast::<Cell<u64>>();
            let buckets = hashes.add(self.checks).cast::<Cell<u32>>();
            let flags = buckets.add(2 * self.checks + 1).cast::<Cell<u8>>();
            Parts {
                hashes: slice::from_raw_parts(hashes.as_ptr(), self.checks),
                buckets: slice::from_raw_parts(buckets.as_ptr(), 2 * self.checks + 1),
                flags: slice::from_raw_parts(flags.as_ptr(), self.checks),
            }
        }
    }

    /// The id's hash, and the bucket that holds it or else the empty one that would.
    fn bucket(&self, id: &str) -> (u64, &Cell<u32>) {
        let Parts { hashes, buckets, .. } = self.parts();
        let hash = FixedState::default().hash_one(id);
        let first = ((u128::from(hash) * buckets.len() as u128) >> 64) as usize;
        let ends_search = |bucket: &&Cell<u32>| {
            bucket.get().checked_sub(1).is_none_or(|at| hashes[at as usize].get() == hash)
        };
        (
            hash,
            buckets[first..]
                .iter()
                .chain(buckets)
                .find(ends_search)
                .expect("half of them are empty"),
        )
    }

    /// Adds an id, unless it is there already.
    pub fn insert(&self, id: &str, position: usize) -> bool {
        let (hash, bucket) = self.bucket(id);
        let is_new = bucket.get() == 0;
        if is_new {
            self.parts().hashes[position].set(hash);
            bucket.set(position as u32 + 1);
        }
        is_new
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        (self.bucket(id).1.get() as usize).checked_sub(1)
    }

    pub fn has(&self, position: usize, flag: Flag) -> bool {
        self.parts().flags[position].get() & flag as u8 != 0
    }

    pub fn set(&self, position: usize, flag: Flag) {
        self.parts().flags[position].update(|flags| flags | flag as u8);
    }
}
