//! The stand-in libSceLibcInternal: the host's C library wherever the two ABIs agree.

mod addresses;
mod bounded;
mod calendar;
mod forwarded;
mod sorting;
mod wide;

use std::ffi::CStr;

use crate::boundary::{Export, Ptr, copy};
use crate::errno::{EINVAL, ERANGE, Errno, convention, require};

const RAND_MAX: i32 = 0x3FFF_FFFF;

/// Every function of the stand-in.
pub fn exports() -> Vec<Export> {
    let own = exports! {
        || host!(rand()) & RAND_MAX => plain rand;
        rand_r => plain rand_r;
        |value: u64| u64::BITS - value.leading_zeros() => plain flsl;
        strlcpy => plain strlcpy;
        strlcat => plain strlcat;
        strnstr => plain strnstr;
        |error| message(error).unwrap_or(c"Unknown error".as_ptr() as usize) => plain strerror;
        strerror_r => plain strerror_r;
        |_category: i32, name: usize| {
            let known = name == 0 || [c"", c"C", c"POSIX"].map(CStr::as_ptr).iter().any(|&known| host!(strcmp(name as _, known)) == 0);
            if known { c"C".as_ptr() as usize } else { 0 }
        } => plain setlocale;
    };
    [
        own,
        addresses::exports(),
        bounded::exports(),
        sorting::exports(),
        calendar::exports(),
        forwarded::exports(),
        wide::exports(),
    ]
    .concat()
}

fn length(text: usize) -> usize {
    host!(strlen(text as _))
}

/// A linear congruential generator, of which the low bits are poor.
fn rand_r(seed: Ptr<u32>) -> i32 {
    seed.write(seed.read().wrapping_mul(1_103_515_245).wrapping_add(12345));
    (seed.read() >> 2) as i32
}

fn strlcpy(to: Ptr<u8>, from: usize, size: usize) -> usize {
    let length = length(from);
    if let Some(room) = size.checked_sub(1) {
        copy(to.0, from, length.min(room));
        to.nth(length.min(room)).write(0);
    }
    length
}

fn strlcat(to: Ptr<u8>, from: usize, size: usize) -> usize {
    let used = host!(strnlen(to.0 as _, size));
    used + strlcpy(to.nth(used), from, size - used)
}

fn strnstr(text: usize, wanted: usize, most: usize) -> usize {
    let searched = host!(strnlen(text as _, most));
    host!(memmem(text as _, searched, wanted as _, length(wanted))) as usize
}

fn message(error: i32) -> Option<usize> {
    let number = if error == 0 { 0 } else { Errno(error).to_host()? };
    Some(host!(strerror(number)) as usize)
}

fn strerror_r(error: i32, to: Ptr<u8>, size: usize) -> usize {
    convention::code(
        message(error)
            .ok_or(EINVAL)
            .and_then(|text| require(strlcpy(to, text, size) < size, ERANGE)),
    )
}
