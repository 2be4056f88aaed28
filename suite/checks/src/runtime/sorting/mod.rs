//! `qsort` and `bsearch`, which call back into the program.

pub(super) mod reference;

use core::array;
use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faultpad_core::Provenance::{Assumed, Spec};
use faultpad_core::{Check, Outcome, Probe, Section};

use super::buffers::offset;
use super::functions::*;
use super::text::callee::{callees, generated};
use reference::Like;

pub static SECTION: Section =
    Section::new("039-sort", "Sorting and searching", "Calls back into the program", CHECKS);

callees!(mergesort);

static COMPARISONS: AtomicUsize = AtomicUsize::new(0);

/// # Safety
///
/// Both point at a `T`.
unsafe extern "C" fn ascending<T: Ord>(left: *const c_void, right: *const c_void) -> c_int {
    COMPARISONS.fetch_add(1, Relaxed);
    // SAFETY: a sort or a search passes only its key and elements of its array, and each is a `T`.
    unsafe { (*left.cast::<T>()).cmp(&*right.cast::<T>()) as c_int }
}

/// Numbers below `limit` in no order, the same in every run.
fn scrambled<const COUNT: usize>(limit: u32) -> [u32; COUNT] {
    array::from_fn(|index| ((index as u32 + 1).wrapping_mul(0x9E37_79B9) >> 8) % limit)
}

/// Fails unless `qsort` leaves the items as Rust's sort does.
///
/// # Safety
///
/// `compare` takes pointers to `T`.
unsafe fn sorts_by<T: Ord + Copy, const COUNT: usize>(
    probe: &Probe,
    mut items: [T; COUNT],
    compare: Comparator,
) -> Outcome {
    let mut wanted = items;
    wanted.sort_unstable();
    // SAFETY: the count and the width are the array's.
    unsafe { qsort(items.as_mut_ptr().cast(), COUNT, size_of::<T>(), compare) };
    probe.equal("the first item out of place", (0..COUNT).find(|&at| items[at] != wanted[at]), None)
}

fn sorts<T: Ord + Copy, const COUNT: usize>(probe: &Probe, items: [T; COUNT]) -> Outcome {
    // SAFETY: the comparator is for `T`.
    unsafe { sorts_by(probe, items, ascending::<T>) }
}

/// The index at which `bsearch` finds `key`.
fn search<T: Ord>(items: &[T], key: &T) -> Option<usize> {
    let (key, base) = (core::ptr::from_ref(key).cast(), items.as_ptr().cast());
    // SAFETY: the key and the items are of the comparator's type.
    let found = unsafe { bsearch(key, base, items.len(), size_of::<T>(), ascending::<T>) };
    offset(found, base).map(|bytes| bytes / size_of::<T>())
}

// SAFETY: the bodies own nothing, and each comparator suits its items.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("qsort-orders-a-scrambled-array", &qsort, Spec, |probe| {
            sorts(probe, scrambled::<500>(u32::MAX))
        }),
        Check::new("qsort-keeps-every-duplicate", &qsort, Spec, |probe| {
            sorts(probe, scrambled::<200>(3))
        }),
        Check::new("qsort-moves-items-of-any-width", &qsort, Spec, |probe| {
            let keys = scrambled::<40>(256).map(|key| key as u8);
            sorts(probe, keys)?;
            sorts(probe, keys.map(|key| [key; 7]))?;
            sorts(probe, keys.map(|key| [key; 300]))
        }),
        Check::new("qsort-keeps-to-its-count", &qsort, Spec, |probe| {
            let mut items = [4_u32, 3, 2, 1];
            for (count, wanted) in [(0, [4, 3, 2, 1]), (1, [4, 3, 2, 1]), (2, [4, 2, 3, 1])] {
                qsort(items[1..].as_mut_ptr().cast(), count, 4, ascending::<u32>);
                probe.equal(
                    format_args!("after sorting {count} from the second"),
                    items,
                    wanted,
                )?;
            }
            Ok(())
        }),
        Check::new("qsort-reads-only-the-sign", &qsort, Spec, |probe| {
            /// Its results have a low half of zero, and one cannot be negated.
            unsafe extern "C" fn extreme(left: *const c_void, right: *const c_void) -> c_int {
                // SAFETY: the items are `u32`.
                let order = unsafe { ascending::<u32>(left, right) };
                if order < 0 { c_int::MIN } else { order << 16 }
            }
            sorts_by(probe, scrambled::<50>(1000), extreme)
        }),
        Check::new("qsort-can-be-called-from-its-comparator", &qsort, Spec, |probe| {
            /// Leads astray a `qsort` that keeps the comparator or the width in a global.
            unsafe extern "C" fn nesting(left: *const c_void, right: *const c_void) -> c_int {
                // SAFETY: the inner items are bytes, and the outer ones `u32`.
                unsafe {
                    qsort([3_u8, 1, 2].as_mut_ptr().cast(), 3, 1, ascending::<u8>);
                    ascending::<u32>(left, right)
                }
            }
            sorts_by(probe, scrambled::<30>(100_000), nesting)
        }),
        Check::new("qsort-is-not-quadratic-on-reversed-input", &qsort, Assumed, |probe| {
            COMPARISONS.store(0, Relaxed);
            sorts::<_, 1000>(probe, array::from_fn(|index| 1000 - index))?;
            // A pivot from either end takes 500,000.
            probe.within("the comparisons", COMPARISONS.load(Relaxed), ..100_000)
        }),
        Check::new("bsearch-finds-every-item", &bsearch, Spec, |probe| {
            let items: [usize; 9] = array::from_fn(|index| index * 10);
            for (count, at) in (1..=9).flat_map(|count| (0..count).map(move |at| (count, at))) {
                let found = search(&items[..count], &items[at]);
                probe.equal(format_args!("item {at} of {count}"), found, Some(at))?;
            }
            Ok(())
        }),
        Check::new("bsearch-gives-null-for-a-missing-key", &bsearch, Spec, |probe| {
            let items = [10, 20, 30, 40];
            let found = [5, 20, 25, 40].map(|key| search(&items[..3], &key));
            probe.equal("5, 20, 25 and 40 in [10, 20, 30]", found, [None, Some(1), None, None])?;
            probe.equal("a key in no items", search(&items[..0], &10), None)
        }),
        Check::new("bsearch-passes-the-key-first", &bsearch, Spec, |probe| {
            /// The key is the second half of an item, so the two cannot change places.
            unsafe extern "C" fn by_name(key: *const c_void, item: *const c_void) -> c_int {
                // SAFETY: the key and the items are all pairs of bytes.
                unsafe { ascending::<u8>(key, item.byte_add(1)) }
            }
            let (items, key) = (*b"1a2b3c4d5e", *b"d\0");
            let found = bsearch(key.as_ptr().cast(), items.as_ptr().cast(), 5, 2, by_name);
            probe.equal("the offset", offset(found, &items), Some(6))
        }),
        generated!(Narrow qsort, Spec, reference::sorts(Like::Qsort)),
        generated!(Narrow mergesort, Derived, reference::sorts(Like::Mergesort)),
        generated!(Narrow bsearch, Spec, reference::searches(false)),
    ]
};
