//! The tables of a plan, in one mapping.
//!
//! A check's *position* is its place in the whole suite. Its *number* is its place among the
//! selected checks.

#![allow(unsafe_code)]

use core::cell::Cell;
use core::hash::BuildHasher;
use core::ptr::NonNull;
use core::slice;

use faultpad::hal::PlatformError;
use faultpad_report::Status;
use foldhash::quality::FixedState;

use super::groups::Group;
use crate::Mapping;

#[derive(Clone, Copy)]
pub enum Flag {
    Selected = 1,
    /// Some selected check needs this one. The next two are kept only for such a check.
    Needed = 2,
    /// It has passed in this process, so the state that it sets is there.
    PassedHere = 4,
    /// It did not pass.
    Unmet = 8,
    KnownCrash = 16,
    KnownFail = 32,
    KnownPartial = 64,
}

impl Flag {
    /// The flag of a check that has this bad status in the baseline.
    pub fn known(status: Status) -> Option<Self> {
        match status {
            Status::Crash => Some(Self::KnownCrash),
            Status::Fail => Some(Self::KnownFail),
            Status::Partial => Some(Self::KnownPartial),
            Status::Pass | Status::Skip => None,
        }
    }
}

/// The references are not really `'static`: they last as long as `_memory`, and only shorter
/// borrows of them are given out.
pub struct Index {
    groups: &'static [Group],
    /// A 64-bit hash stands for each id, so no id is stored.
    hashes: &'static [Cell<u64>],
    /// An open-addressed table. Each is a position plus one, or zero.
    buckets: &'static [Cell<u32>],
    positions_by_number: &'static [Cell<u32>],
    stack: &'static [Cell<u32>],
    flags: &'static [Cell<u8>],
    _memory: Mapping,
}

impl Index {
    /// Stores the groups, of which there are `group_count` with `checks` rows in all.
    pub fn new(
        groups: impl Iterator<Item = Group>,
        group_count: usize,
        checks: usize,
    ) -> Result<Self, PlatformError> {
        /// # Safety
        ///
        /// `next` is aligned for `T`, and has `count` valid values behind it.
        unsafe fn carve<T>(next: &mut NonNull<u8>, count: usize) -> &'static [T] {
            // SAFETY: the values lie in one mapping, so their end is in bounds too.
            unsafe {
                let values = slice::from_raw_parts(next.cast().as_ptr(), count);
                *next = next.add(size_of_val(values));
                values
            }
        }

        let memory =
            Mapping::new(group_count * (size_of::<Group>() + 4) + checks * (8 + 3 * 4 + 1) + 4)?;
        let next = &mut memory.start();
        // SAFETY: the tables lie in turn in the mapping, widest first, so each is aligned. The
        // groups are written before they are borrowed, and zero is a valid number.
        unsafe {
            let places = (0..group_count).map(|at| next.cast::<Group>().add(at));
            let stored = places.zip(groups).map(|(place, group)| place.write(group)).count();
            Ok(Self {
                groups: carve(next, stored),
                hashes: carve(next, checks),
                buckets: carve(next, 2 * checks + 1),
                positions_by_number: carve(next, checks),
                stack: carve(next, group_count),
                flags: carve(next, checks),
                _memory: memory,
            })
        }
    }

    pub fn groups(&self) -> &[Group] {
        self.groups
    }

    pub fn group_at(&self, position: usize) -> &Group {
        &self.groups[self.groups.partition_point(|group| group.positions.end <= position)]
    }

    /// The position of each selected check, once the plan has stored them.
    pub fn positions_by_number(&self) -> &[Cell<u32>] {
        self.positions_by_number
    }

    /// Room for the longest chain of prerequisites, which has at most one from each group.
    pub fn stack(&self) -> &[Cell<u32>] {
        self.stack
    }

    /// The id's hash, and the bucket that holds it or else the empty one that would.
    fn bucket(&self, id: &str) -> (u64, &Cell<u32>) {
        let hash = FixedState::default().hash_one(id);
        let first = ((u128::from(hash) * self.buckets.len() as u128) >> 64) as usize;
        let ends_search = |bucket: &&Cell<u32>| {
            bucket.get().checked_sub(1).is_none_or(|at| self.hashes[at as usize].get() == hash)
        };
        let mut buckets = self.buckets[first..].iter().chain(self.buckets);
        (hash, buckets.find(ends_search).expect("half of them are empty"))
    }

    /// Adds an id, unless it is there already.
    pub fn insert(&self, id: &str, position: usize) -> bool {
        let (hash, bucket) = self.bucket(id);
        let is_new = bucket.get() == 0;
        if is_new {
            self.hashes[position].set(hash);
            bucket.set(position as u32 + 1);
        }
        is_new
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        (self.bucket(id).1.get() as usize).checked_sub(1)
    }

    #[inline]
    pub fn has(&self, position: usize, flag: Flag) -> bool {
        self.flags[position].get() & flag as u8 != 0
    }

    #[inline]
    pub fn set(&self, position: usize, flag: Flag) {
        self.flags[position].update(|flags| flags | flag as u8);
    }

    pub fn clear(&self, position: usize, flag: Flag) {
        self.flags[position].update(|flags| flags & !(flag as u8));
    }
}

/// Calls `each` with this many zeroed numbers.
pub fn with_zeros<T>(count: usize, each: impl FnOnce(&mut [u64]) -> T) -> Result<T, PlatformError> {
    let memory = Mapping::new(count * size_of::<u64>())?;
    // SAFETY: the mapping is new, zeroed and aligned to a page, and it outlives the call.
    Ok(each(unsafe { slice::from_raw_parts_mut(memory.start().cast().as_ptr(), count) }))
}
