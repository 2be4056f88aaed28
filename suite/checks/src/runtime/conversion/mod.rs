//! Text to numbers, and the integer functions of `stdlib.h`.

mod floats;
mod generated;
mod integers;
mod reference;
mod utilities;

use core::ffi::{CStr, c_int};
use core::ptr;

use faultpad_core::{Observed, Outcome, Probe, Section};

use super::buffers::offset;
use super::functions::Text;
use super::joined;

pub static SECTION: Section = Section::new(
    "036-conversion",
    "Conversion",
    "Text to numbers, with the end pointer and errno",
    &joined!(integers::CHECKS, floats::CHECKS, utilities::CHECKS, generated::CHECKS),
);

/// What a `strto` function made of a text.
struct Parsed<'a, T> {
    probe: &'a Probe,
    text: &'a CStr,
    value: T,
    used: Option<usize>,
}

impl<'a, T: Observed> Parsed<'a, T> {
    /// Clears `errno`, and calls `parse` with the text and a place for its end.
    fn by(probe: &'a Probe, text: &'a CStr, parse: impl FnOnce(Text, *mut Text) -> T) -> Self {
        let mut end = ptr::null();
        probe.set_errno(0);
        let value = parse(text.as_ptr(), &raw mut end);
        Self { probe, text, value, used: offset(end, text.as_ptr()) }
    }

    /// Fails unless the first `used` bytes gave this value.
    fn stops(self, value: T, used: usize) -> Outcome {
        self.probe.equal(format_args!("the value of {:?}", self.text), self.value, value)?;
        self.probe.equal(format_args!("the bytes used of {:?}", self.text), self.used, Some(used))
    }

    /// Fails unless the whole text gave this value.
    fn gives(self, value: T) -> Outcome {
        let length = self.text.count_bytes();
        self.stops(value, length)
    }

    /// Like [`gives`](Self::gives), and leaves this in `errno`.
    fn gives_with_errno(self, value: T, errno: c_int) -> Outcome {
        let (probe, text, seen) = (self.probe, self.text, self.probe.errno());
        self.gives(value)?;
        probe.equal(format_args!("errno after {text:?}"), seen, errno)
    }
}
