//! What the C runtime provides.

pub mod allocation;
pub mod bounded;
pub mod calendar;
pub mod child;
pub mod conversion;
pub mod environment;
pub mod folders;
pub mod formatting;
pub mod jumps;
pub mod math;
pub mod multibyte;
pub mod names;
pub mod random;
pub mod sorting;
pub mod streams;
pub mod strings;
pub mod sweep;
pub mod wide;

mod buffers;
mod float_unit;
mod functions;
mod text;

use faultpad_core::Check;

/// The checks of several lists as one array, so that a long section can span files.
macro_rules! joined {
    ($($list:expr),+) => { $crate::runtime::join::<{ 0 $(+ $list.len())+ }>(&[$($list),+]) };
}
pub(crate) use joined;

pub const fn join<const COUNT: usize>(mut lists: &[&[Check]]) -> [Check; COUNT] {
    let mut checks = [lists[0][0]; COUNT];
    let mut free = checks.as_mut_slice();
    while let [list, later @ ..] = lists {
        let (place, rest) = free.split_at_mut(list.len());
        place.copy_from_slice(list);
        (lists, free) = (later, rest);
    }
    checks
}
