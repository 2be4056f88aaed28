//! Addresses as text, which are glibc's but for the number of the family.
#![allow(unsafe_code)]

use crate::boundary::Export;
use crate::errno::Errno;

unsafe extern "C" {
    fn inet_pton(family: i32, text: usize, address: usize) -> i32;
    fn inet_ntop(family: i32, address: usize, text: usize, size: u32) -> usize;
}

fn on_host(family: i32) -> i32 {
    match family {
        2 => libc::AF_INET,
        28 => libc::AF_INET6,
        _ => -1,
    }
}

fn with_errno<T: PartialEq>(result: T, failure: T) -> T {
    if result == failure {
        Errno::last().set();
    }
    result
}

pub fn exports() -> Vec<Export> {
    exports! {
        // SAFETY: the pointers are the guest's own (see "Trust" in `boundary`).
        |family, text, address| with_errno(unsafe { inet_pton(on_host(family), text, address) }, -1)
            => plain inet_pton;
        // SAFETY: the address and the buffer are the guest's own, and so is the buffer's size.
        |family, address, text, size| with_errno(unsafe { inet_ntop(on_host(family), address, text, size) }, 0)
            => plain inet_ntop;
    }
}
