//! The sorts and searches that glibc lacks.

use crate::boundary::{Export, call, copy};
use crate::errno::{EINVAL, require};

pub fn exports() -> Vec<Export> {
    exports! {
        |base, count, width: usize, compare| {
            require(width >= size_of::<usize>() / 2, EINVAL).map(|()| sort(base, count, width, compare, 0))
        } => posix mergesort;
        sort => plain qsort_s;
        search => plain bsearch_s;
    }
}

/// It is stable, and gives the comparator only pointers into the array.
fn sort(base: usize, count: usize, width: usize, compare: usize, context: usize) {
    let mut items = Vec::from_iter((0..count).map(|index| base + index * width));
    items.sort_by(|&left, &right| (call(compare, [left, right, context]) as i32).cmp(&0));
    let mut sorted = vec![0_u8; count * width];
    let start = sorted.as_mut_ptr() as usize;
    items.iter().enumerate().for_each(|(index, &item)| copy(start + index * width, item, width));
    copy(base, start, sorted.len());
}

fn search(
    key: usize,
    base: usize,
    count: usize,
    width: usize,
    compare: usize,
    context: usize,
) -> usize {
    let items = Vec::from_iter((0..count).map(|index| base + index * width));
    let found =
        items.binary_search_by(|&item| 0.cmp(&(call(compare, [key, item, context]) as i32)));
    found.map_or(0, |index| items[index])
}
