//! A map from ranges of addresses to values.

use std::collections::BTreeMap;
use std::ops::Range;

/// Ranges that do not overlap, by their ends. Both halves of a split range keep its value.
pub struct Ranges<T>(BTreeMap<usize, (usize, T)>);

impl<T: Copy + PartialEq> Ranges<T> {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// The ranges that end after `address`, in order.
    pub fn from(&self, address: usize) -> impl Iterator<Item = (Range<usize>, T)> {
        self.0.range(address.saturating_add(1)..).map(|(&end, &(start, value))| (start..end, value))
    }

    /// The range that holds an address, or else if `or_next` the one after it.
    pub fn at(&self, address: usize, or_next: bool) -> Option<(Range<usize>, T)> {
        self.from(address).next().filter(|(range, _)| or_next || range.start <= address)
    }

    /// The parts of the ranges that lie within `outer`.
    pub fn within(&self, outer: &Range<usize>) -> Vec<(Range<usize>, T)> {
        let clip = |(range, value): (Range<usize>, T)| {
            (range.start.max(outer.start)..range.end.min(outer.end), value)
        };
        self.from(outer.start).map(clip).take_while(|(range, _)| !range.is_empty()).collect()
    }

    /// The free parts of `outer`, each from an aligned start.
    pub fn gaps(&self, outer: Range<usize>, alignment: usize) -> Vec<Range<usize>> {
        let taken = self.within(&outer).into_iter().map(|(range, _)| range);
        let mut start = outer.start;
        let gap_before = |taken: Range<usize>| {
            std::mem::replace(&mut start, taken.end).next_multiple_of(alignment)..taken.start
        };
        let gaps = taken.chain(std::iter::once(outer.end..outer.end)).map(gap_before);
        gaps.filter(|gap| !gap.is_empty()).collect()
    }

    /// Adds a range in place of whatever it overlaps.
    pub fn insert(&mut self, range: Range<usize>, value: T) {
        self.remove(&range);
        self.0.insert(range.end, (range.start, value));
    }

    /// Cuts a range out, and gives the pieces that were in it.
    pub fn remove(&mut self, range: &Range<usize>) -> Vec<(Range<usize>, T)> {
        for address in [range.start, range.end] {
            if let Some((whole, value)) = self.at(address, false).filter(|it| it.0.start < address)
            {
                self.0.extend([(address, (whole.start, value)), (whole.end, (address, value))]);
            }
        }
        let pieces = self.within(range);
        pieces.iter().for_each(|(piece, _)| _ = self.0.remove(&piece.end));
        pieces
    }

    /// Joins the two ranges that meet at an address if their values are equal, and says whether it did.
    pub fn merge_at(&mut self, address: usize) -> bool {
        let joined = self.0.get(&address).zip(self.at(address, false));
        let Some((&(start, value), (above, _))) =
            joined.filter(|(below, above)| below.1 == above.1)
        else {
            return false;
        };
        self.insert(start..above.end, value);
        true
    }
}
