//! A fixed, lock-free table from thread handles to one value each.
//!
//! It is open addressing with no tombstones: a search does not stop at a free slot, but at the
//! greatest distance that any claim has ever had to go. Only a thread itself claims, reads or
//! releases its slot, so no two operations ever race on one handle.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// How many threads can have a slot at once.
pub const CAPACITY: usize = 4096;

const FREE: usize = 0;

/// Which thread owns each slot. All-zero bytes are an empty table.
pub struct Registry {
    owners: [AtomicUsize; CAPACITY],
    /// How many slots a search must look at.
    reach: AtomicUsize,
}

impl Registry {
    pub const fn new() -> Self {
        Self { owners: [const { AtomicUsize::new(FREE) }; CAPACITY], reach: AtomicUsize::new(0) }
    }

    /// Handles are pointers a fixed stride apart, which Fibonacci hashing spreads evenly.
    #[inline]
    fn candidates(handle: usize, count: usize) -> impl Iterator<Item = usize> {
        let home = handle.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - CAPACITY.ilog2());
        (0..count).map(move |distance| (home + distance) % CAPACITY)
    }

    #[inline]
    pub fn find(&self, handle: usize) -> Option<usize> {
        Self::candidates(handle, self.reach.load(Relaxed))
            .find(|&slot| self.owners[slot].load(Relaxed) == handle)
            .filter(|_| handle != FREE)
    }

    /// Gives a slot to a handle that has none. `None` means that the table is full.
    pub fn claim(&self, handle: usize) -> Option<usize> {
        let (distance, slot) =
            Self::candidates(handle, CAPACITY).enumerate().find(|&(_, slot)| {
                self.owners[slot].compare_exchange(FREE, handle, Acquire, Relaxed).is_ok()
            })?;
        self.reach.fetch_max(distance + 1, Relaxed);
        Some(slot)
    }

    pub fn release(&self, slot: usize) {
        self.owners[slot].store(FREE, Release);
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::collections::HashSet;

    use super::*;

    fn handle(index: usize) -> usize {
        0x8_0000_0000 + index * 0x4a0
    }

    #[test]
    fn holds_its_capacity_and_refuses_one_more() {
        let registry = Registry::new();
        let slots: HashSet<_> = (0..CAPACITY).map(|index| registry.claim(handle(index))).collect();
        assert_eq!(slots.len(), CAPACITY);
        assert!((0..CAPACITY).all(|index| registry.find(handle(index)).is_some()));
        assert_eq!(registry.claim(handle(CAPACITY)), None);
    }

    #[test]
    fn a_search_goes_on_past_a_slot_that_was_released() {
        let home = |handle| Registry::candidates(handle, 1).next();
        let first = handle(0);
        let second = (1..).map(handle).find(|&other| home(other) == home(first)).unwrap();
        let registry = Registry::new();
        let (in_the_way, displaced) = (registry.claim(first).unwrap(), registry.claim(second));
        registry.release(in_the_way);
        assert_eq!((registry.find(first), registry.find(second)), (None, displaced));
    }

    #[test]
    fn a_thread_with_no_handle_has_no_slot() {
        let registry = Registry::new();
        registry.claim(handle(0));
        assert_eq!(registry.find(0), None);
    }

    #[test]
    fn threads_that_come_and_go_leave_it_empty_and_quick() {
        const THREADS: usize = 4;
        let registry = Registry::new();
        let come_and_go = |first| {
            for index in (first..200_000).step_by(THREADS) {
                let slot = registry.claim(handle(index)).unwrap();
                assert_eq!(registry.find(handle(index)), Some(slot));
                registry.release(slot);
                assert_eq!(registry.find(handle(index)), None);
            }
        };
        std::thread::scope(|scope| {
            for first in 0..THREADS {
                scope.spawn(move || come_and_go(first));
            }
        });
        assert!(registry.owners.iter().all(|owner| owner.load(Relaxed) == FREE));
        assert!(registry.reach.load(Relaxed) <= 4 * THREADS);
    }
}
