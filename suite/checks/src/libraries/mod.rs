//! The console's libraries that need no GPU, sound or network.
//!
//! An expectation is `Spec` where a public standard settles the result. The layout of each call,
//! and every error number, comes from emulators. No check here opens a socket, resolves a name or
//! sets a clock.

pub mod fiber;
pub mod http;
mod loading;
pub mod net;
mod oracle;
mod png_codec;
pub mod png_decoder;
pub mod png_encoder;
pub mod random;
pub mod rtc;
pub mod sysmodule;
pub mod zlib;

use core::ffi::{CStr, c_char, c_int};
use core::fmt::Display;
use core::ptr;

use faultpad_core::Provenance::{Assumed, Implementations, Spec};
use faultpad_core::{Bytes, Check, Code, Outcome, Probe, Rows, Section, functions, must};

use loading::{Library, Module, answers, section};

/// What a buffer holds before a call writes to it.
const UNWRITTEN: u8 = 0xA5;

/// A library's error number, which is negative.
const fn error(bits: u32) -> c_int {
    bits.cast_signed()
}

/// Fails unless the call gave an error, where the sources do not settle which.
fn refused(probe: &Probe, what: impl Display, status: c_int) -> Outcome {
    probe.expect(status < 0, what, "an error", Code(status))
}

/// Fails if a call wrote to these bytes.
fn untouched(probe: &Probe, what: impl Display, bytes: &[u8]) -> Outcome {
    let written = bytes.iter().filter(|&&byte| byte != UNWRITTEN).count();
    probe.equal(format_args!("the bytes written {what}"), written, 0)
}

/// A lasting buffer of [`UNWRITTEN`] bytes that starts at a multiple of `alignment`.
fn buffer(probe: &Probe, length: usize, alignment: usize) -> &'static mut [u8] {
    let bytes = probe.lasting_bytes(length + alignment);
    bytes.fill(UNWRITTEN);
    let start = bytes.as_ptr().addr().wrapping_neg() % alignment;
    &mut bytes[start..][..length]
}

/// The string that a call left in a buffer of [`UNWRITTEN`] bytes.
fn string_in<'a>(probe: &Probe, buffer: &'a [u8]) -> Outcome<&'a [u8]> {
    match CStr::from_bytes_until_nul(buffer) {
        Ok(string) => Ok(string.to_bytes()),
        Err(_) if buffer[0] == UNWRITTEN => probe.fail("the text: wanted some, saw none written"),
        Err(_) => probe.fail("the text: wanted a terminator, saw none"),
    }
}
