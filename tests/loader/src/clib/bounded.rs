//! The string functions of ISO C's Annex K, for bytes and for the console's 16-bit `wchar_t`.
//! Overlap is not diagnosed, and the default handler does nothing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::wide::units;
use crate::boundary::{Export, Ptr, call};
use crate::errno::{EINVAL, ERANGE, Errno, Result, require};

static HANDLER: AtomicUsize = AtomicUsize::new(0);

trait Unit: Copy + Default + PartialEq {}
impl Unit for u8 {}
impl Unit for u16 {}

pub fn exports() -> Vec<Export> {
    const ALL: usize = usize::MAX;
    exports! {
        |handler| HANDLER.swap(handler, Relaxed) => plain set_constraint_handler_s;
        copy_memory::<u8> => code memcpy_s, code memmove_s;
        copy_memory::<u16> => code wmemcpy_s, code wmemmove_s;
        |to, size, from| copy_string::<u8>(to, size, from, ALL, false) => code strcpy_s;
        |to, size, from| copy_string::<u16>(to, size, from, ALL, false) => code wcscpy_s;
        |to, size, from, most| copy_string::<u8>(to, size, from, most, false) => code strncpy_s;
        |to, size, from, most| copy_string::<u16>(to, size, from, most, false) => code wcsncpy_s;
        |to, size, from| copy_string::<u8>(to, size, from, ALL, true) => code strcat_s;
        |to, size, from| copy_string::<u16>(to, size, from, ALL, true) => code wcscat_s;
        |to, size, from, most| copy_string::<u8>(to, size, from, most, true) => code strncat_s;
        |to, size, from, most| copy_string::<u16>(to, size, from, most, true) => code wcsncat_s;
        |text, _room: usize, set, rest| next_token::<u8>(text, set, rest) => plain strtok_s;
        |text, _room: usize, set, rest| next_token::<u16>(text, set, rest) => plain wcstok_s;
        next_token::<u16> => plain wcstok;
        |error| describe(error).len() => plain strerrorlen_s;
        copy_description => code strerror_s;
    }
}

fn string<T: Unit>(from: Ptr<T>, most: usize) -> Vec<T> {
    units(from).take(most).take_while(|&unit| unit != T::default()).collect()
}

fn store<T: Unit>(to: Ptr<T>, units: impl IntoIterator<Item = T>) {
    units.into_iter().enumerate().for_each(|(at, unit)| to.nth(at).write(unit));
}

/// Clears so many characters, and calls the handler.
fn violation<T: Unit>(to: Ptr<T>, cleared: usize, error: Errno) -> Result {
    store(to, std::iter::repeat_n(T::default(), if to.0 == 0 { 0 } else { cleared }));
    if let handler @ 1.. = HANDLER.load(Relaxed) {
        call(
            handler,
            [c"a runtime constraint was violated".as_ptr() as usize, 0, error.0 as usize],
        );
    }
    Err(error)
}

fn copy_memory<T: Unit>(to: Ptr<T>, size: usize, from: Ptr<T>, count: usize) -> Result {
    if to.0 == 0 || from.0 == 0 || count > size {
        return violation(to, size, if count > size { ERANGE } else { EINVAL });
    }
    store(to, Vec::from_iter(units(from).take(count)));
    Ok(())
}

fn copy_string<T: Unit>(
    to: Ptr<T>,
    size: usize,
    from: Ptr<T>,
    most: usize,
    appends: bool,
) -> Result {
    if to.0 == 0 || from.0 == 0 {
        return violation(to, size.min(1), EINVAL);
    }
    let start = if appends { string(to, size).len() } else { 0 };
    let text = string(from, most.min(size - start));
    if start + text.len() >= size {
        return violation(to, size.min(1), ERANGE);
    }
    store(to.nth(start), text.into_iter().chain([T::default()]));
    Ok(())
}

fn next_token<T: Unit>(text: Ptr<T>, set: Ptr<T>, rest: Ptr<usize>) -> usize {
    let start = text.non_null().unwrap_or_else(|| Ptr::at(rest.read()));
    let (text, set) = (string(start, usize::MAX), string(set, usize::MAX));
    let first = text.iter().take_while(|unit| set.contains(unit)).count();
    let end = first + text[first..].iter().take_while(|unit| !set.contains(unit)).count();
    start.nth(end).write(T::default());
    rest.write(start.nth(text.len().min(end + 1)).0);
    if first < end { start.nth(first).0 } else { 0 }
}

fn describe(error: i32) -> Vec<u8> {
    super::message(error)
        .map_or(b"Unknown error".to_vec(), |text| string(Ptr::at(text), usize::MAX))
}

fn copy_description(to: Ptr<u8>, size: usize, error: i32) -> Result {
    if to.0 == 0 || size == 0 {
        return violation(to, 0, EINVAL);
    }
    let mut text = describe(error);
    let fits = text.len() < size;
    if !fits {
        text.truncate(size - 1);
        if let Some(last) = text.last_chunk_mut() {
            *last = *b"...";
        }
    }
    store(to, text.into_iter().chain([0]));
    require(fits, ERANGE)
}
