//! The record of what the guest has mapped.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::monitor::Monitor;

/// The guest's mappings.
pub static REGIONS: Monitor<Regions> = Monitor::new(Regions::new());

/// Which budget a region comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    /// What `mmap` gives.
    Other,
    /// Address space alone.
    Reserved,
    Flexible,
    /// An address plus `to_physical`, wrapping, is its physical address.
    Direct {
        memory_type: i32,
        to_physical: usize,
    },
}

impl Backing {
    /// The memory type, which only direct memory has.
    pub fn memory_type(self) -> i32 {
        if let Self::Direct { memory_type, .. } = self { memory_type } else { 0 }
    }
}

/// Pages with one protection and one origin.
#[derive(Clone)]
pub struct Region {
    pub range: Range<usize>,
    pub protection: i32,
    pub backing: Backing,
}

/// Regions that do not overlap, by their ends.
pub struct Regions(BTreeMap<usize, Region>);

impl Regions {
    /// No regions.
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// The regions that end after `address`, in order.
    pub fn from(&self, address: usize) -> impl Iterator<Item = &Region> {
        self.0.range(address.saturating_add(1)..).map(|(_, region)| region)
    }

    /// The region that holds an address, or else if `or_next` the one after it.
    pub fn at(&self, address: usize, or_next: bool) -> Option<Region> {
        self.from(address).next().filter(|region| or_next || region.range.start <= address).cloned()
    }

    /// Adds a region in place of whatever it overlaps.
    pub fn insert(&mut self, region: Region) {
        self.remove(region.range.clone());
        self.0.insert(region.range.end, region);
    }

    /// Cuts a range out, and gives the pieces that were in it.
    pub fn remove(&mut self, range: Range<usize>) -> Vec<Region> {
        let overlapping = self
            .from(range.start)
            .take_while(|region| region.range.start < range.end && !range.is_empty());
        let mut pieces: Vec<Region> = overlapping.cloned().collect();
        for piece in &mut pieces {
            self.0.remove(&piece.range.end);
            for range in [piece.range.start..range.start, range.end..piece.range.end] {
                if !range.is_empty() {
                    self.0.insert(range.end, Region { range, ..*piece });
                }
            }
            piece.range = piece.range.start.max(range.start)..piece.range.end.min(range.end);
        }
        pieces
    }
}
