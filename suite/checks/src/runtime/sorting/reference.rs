//! Generated arrays of every small count, of many widths, and in the orders that trouble a sort.

use core::ffi::c_int;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use faultpad_core::{Outcome, Probe};

use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, input};
use crate::runtime::text::{pick, quoted, seeded};

const MOST_ITEMS: usize = 1300;
const MOST_BYTES: usize = 16 << 10;

/// Functions that behave alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Like {
    Qsort,
    /// It also takes a context, and returns a status.
    QsortS,
    /// It is stable, and returns a status.
    Mergesort,
}

/// What a `_s` function is to pass on to its comparator, and the last that the comparator got.
const CONTEXT: usize = 0x5EED;
static CONTEXT_SEEN: AtomicUsize = AtomicUsize::new(0);

/// An item's key is its first byte. Only the sign of the result may count, so its size varies.
unsafe extern "C" fn by_key(left: *const u8, right: *const u8) -> c_int {
    // SAFETY: a sort passes pointers to items, which have at least a byte.
    unsafe { *left as c_int - *right as c_int }
}

unsafe extern "C" fn by_key_with(left: *const u8, right: *const u8, context: usize) -> c_int {
    CONTEXT_SEEN.store(context, Relaxed);
    // SAFETY: as in `by_key`.
    unsafe { by_key(left, right) }
}

fn comparator(has_context: bool) -> usize {
    CONTEXT_SEEN.store(0, Relaxed);
    (if has_context { by_key_with as *const () } else { by_key as *const () }) as usize
}

fn keys(rng: &mut Rng, count: usize) -> heapless::Vec<u8, MOST_ITEMS> {
    let (order, distinct) = (rng.u8(..10), pick(rng, &[2, 5, 256, 256, 256]));
    let rising = |index: usize| index * distinct / count;
    let key = |index| match order {
        0 => rising(index),
        1 => rising(count - 1 - index),
        2 => rising(index.min(count - 1 - index)),
        3 => rising(index * 3 % count),
        4 if rng.u8(..8) != 0 => rising(index),
        _ => rng.usize(..distinct),
    } as u8;
    (0..count).map(key).collect()
}

/// Writes an item: its key, the index that it started at, and then bytes that depend on both.
fn write_item(item: &mut [u8], key: u8, index: usize, filler: &[u8]) {
    item.copy_from_slice(&filler[index % 251..][..item.len()]);
    let head = item.len().min(3);
    item[..head].copy_from_slice(&[key, index as u8, (index >> 8) as u8][..head]);
}

pub fn sorts(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    // Libraries swap words where they can, and move wide items in pieces or by pointer.
    const WIDTHS: [usize; 16] = [1, 3, 4, 4, 5, 7, 8, 8, 12, 16, 24, 33, 255, 256, 257, 600];
    let (rng, mut area) = (&mut seeded(), Area::new(probe, Characters::Narrow, MOST_BYTES, 1)?);
    let (mut filler, mut expected) = ([0; 1024], [0; 600]);
    rng.fill(&mut filler);
    let counts =
        (0..30 * 8).map(|case| case / 8).chain(30..70).chain([109, 110, 177, 288, 500, MOST_ITEMS]);
    for count in counts {
        let least = if like == Like::Mergesort { 4 } else { 1 };
        let width = pick(rng, &WIDTHS).clamp(least, MOST_BYTES / count.max(1));
        let (keys, base) = (keys(rng, count), area.reserve(count * width));
        for (index, item) in area.bytes_mut().chunks_mut(width).enumerate() {
            write_item(item, keys[index], index, &filler);
        }
        // SAFETY: the array has that count and width.
        let status = unsafe {
            callee.call(&[base, count, width, comparator(like == Like::QsortS), CONTEXT])
        };

        let what = format_args!("{count} items of {width} bytes with the keys {}", quoted(&keys));
        area.kept_to_its_bounds(probe, what)?;
        let (mut sorted, mut is_present) = (keys.clone(), [false; MOST_ITEMS]);
        sorted.sort_unstable();
        let mut previous = None;
        for (place, item) in area.bytes().chunks(width).enumerate() {
            probe.equal(format_args!("{what}: key {place}"), item[0], sorted[place])?;
            let [key, low, high, ..] = *item else { continue };
            let (index, expected) =
                (usize::from(u16::from_le_bytes([low, high])), &mut expected[..width]);
            write_item(expected, key, index, &filler);
            let is_whole = keys.get(index) == Some(&key) && item == expected && !is_present[index];
            probe.equal(
                format_args!("{what}: item {place} is whole and no copy"),
                is_whole,
                true,
            )?;
            is_present[index] = true;
            if like == Like::Mergesort {
                let is_stable = previous.replace((key, index)) < Some((key, index));
                probe.equal(
                    format_args!("{what}: item {place} follows its equals"),
                    is_stable,
                    true,
                )?;
            }
        }
        if like != Like::Qsort {
            probe.equal(format_args!("{what}: the status"), status as c_int, 0)?;
        }
        if like == Like::QsortS && count > 1 {
            probe.equal(
                "the comparator got the context",
                CONTEXT_SEEN.load(Relaxed) == CONTEXT,
                true,
            )?;
        }
    }
    Ok(())
}

/// Looks for each key that is there, and for one in each gap.
pub fn searches(probe: &Probe, callee: &Callee, has_context: bool) -> Outcome {
    let (rng, mut area) = (&mut seeded(), Area::new(probe, Characters::Narrow, MOST_BYTES, 1)?);
    for count in (0..=20).chain([31, 32, 33, 127]) {
        let width = pick(rng, &[1, 2, 4, 8, 13, 100]);
        let base = area.reserve(count * width);
        (0..count).for_each(|index| area.set(index * width, 2 * index as u32 + 1));
        for key in 0..=2 * count as u8 {
            let arguments = [input(&key), base, count, width, comparator(has_context), CONTEXT];
            // SAFETY: the array has that count and width, and the key is a byte.
            let found = unsafe { callee.call(&arguments) };
            let what = format_args!("key {key} among {count} odd keys in items of {width} bytes");
            area.points_at(
                probe,
                what,
                found,
                (key % 2 == 1).then(|| usize::from(key / 2) * width),
            )?;
        }
    }
    let has_passed_it = !has_context || CONTEXT_SEEN.load(Relaxed) == CONTEXT;
    probe.equal("the comparator got the context", has_passed_it, true)
}
