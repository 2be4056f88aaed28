//! The built-in sweep: functions that take no lock, keep no state and allocate nothing.
//!
//! That leaves out `printf` and `scanf`, which register clean-up handlers, and the character
//! classes, whose argument is an index that no fence covers.

use core::ffi::c_int;

use faultpad_core::sweep::{Observation, Returned};
use faultpad_core::{Check, Section, functions, sweep};

use super::functions::*;

pub static SECTION: Section = Section::new(
    "950-sweep",
    "Bad-argument sweep",
    "A fault on an invalid argument is an observation, not a broken standard",
    CHECKS,
);

functions! {
    import "libkernel" {
        fn read(file: c_int, to: *mut u8, size: usize) -> isize;
        fn write(file: c_int, from: *const u8, size: usize) -> isize;
        fn fstat(file: c_int, status: *mut u8) -> c_int;
    }
}

impl<T: Returned> Returned for Division<T> {
    fn observe(self) -> Observation {
        self.quotient.observe()
    }
}

// SAFETY: each reaches memory only through its pointers and sizes, and holds nothing at a fault.
// `strtok_r` also follows the pointer in `rest`, where the filler is no valid address.
const CHECKS: &[Check] = unsafe {
    &[
        sweep!(memchr(bytes: Readable, byte: Integer, size: Size)),
        sweep!(memrchr(bytes: Readable, byte: Integer, size: Size)),
        sweep!(memcmp(left: Readable, right: Readable, size: Size)),
        sweep!(memcpy(to: Writable, from: Readable, size: Size)),
        sweep!(memmove(to: Writable, from: Readable, size: Size)),
        sweep!(memset(to: Writable, byte: Integer, size: Size)),
        sweep!(bcmp(left: Readable, right: Readable, size: Size)),
        sweep!(bcopy(from: Readable, to: Writable, size: Size)),
        sweep!(bzero(to: Writable, size: Size)),
        sweep!(strlen(text: String)),
        sweep!(strnlen(text: String, limit: Size)),
        sweep!(strcpy(to: Writable, from: String)),
        sweep!(stpcpy(to: Writable, from: String)),
        sweep!(strncpy(to: Writable, from: String, size: Size)),
        sweep!(strcat(to: String, from: String)),
        sweep!(strncat(to: String, from: String, limit: Size)),
        sweep!(strcmp(left: String, right: String)),
        sweep!(strncmp(left: String, right: String, limit: Size)),
        sweep!(strcasecmp(left: String, right: String)),
        sweep!(strncasecmp(left: String, right: String, limit: Size)),
        sweep!(strcoll(left: String, right: String)),
        sweep!(strxfrm(to: Writable, from: String, size: Size)),
        sweep!(strchr(text: String, byte: Integer)),
        sweep!(strrchr(text: String, byte: Integer)),
        sweep!(strstr(text: String, part: String)),
        sweep!(strspn(text: String, accepted: String)),
        sweep!(strcspn(text: String, rejected: String)),
        sweep!(strpbrk(text: String, wanted: String)),
        sweep!(strtok_r(text: String, delimiters: String, rest: Writable)),
        sweep!(atoi(text: String)),
        sweep!(atol(text: String)),
        sweep!(atof(text: String)),
        sweep!(strtol(text: String, end: Writable, base: Integer)),
        sweep!(strtoul(text: String, end: Writable, base = 16)),
        sweep!(strtod(text: String, end: Writable)),
        sweep!(strtof(text: String, end: Writable)),
        sweep!(div(dividend: Integer, divisor: Integer)),
        sweep!(ldiv(dividend: Integer, divisor: Integer)),
        sweep!(read(file: Descriptor, to: Writable, size: Size)),
        sweep!(write(file: Descriptor, from: Readable, size: Size)),
        sweep!(fstat(file: Descriptor, status: Writable)),
    ]
};
