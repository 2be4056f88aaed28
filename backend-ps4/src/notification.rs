//! Messages on the console's screen.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::fmt::{self, Write};

use static_assertions::const_assert_eq;

use crate::libkernel::functions;

functions! {
    SEND = "sceKernelSendNotificationRequest":
        unsafe extern "C" fn(c_int, *const Request, usize, c_int) -> c_int;
}

/// The layout is that of `OrbisNotificationRequest` in OpenOrbis's `orbis/_types/kernel.h`.
#[repr(C)]
struct Request {
    /// All zero, for a plain message.
    kind_and_ids: [c_int; 4],
    target: c_int,
    unused: [u8; 25],
    message: [u8; 1024],
    icon_and_unused: [u8; 2051],
}

const_assert_eq!(core::mem::offset_of!(Request, message), 0x2D);
const_assert_eq!(size_of::<Request>(), 0xC30);

const ALL_USERS: c_int = -1;

/// Shows a system notification, where the platform has them. Text past 1,023 bytes is left out.
pub fn notify(message: impl fmt::Display) {
    let Some(send) = SEND.get() else { return };
    let mut request = Request {
        kind_and_ids: [0; _],
        target: ALL_USERS,
        unused: [0; _],
        message: [0; _],
        icon_and_unused: [0; _],
    };
    let [text @ .., _terminator] = &mut request.message;
    _ = write!(Remaining(text), "{message}");
    // SAFETY: the request has the size that is given, and its message ends in a NUL. The last
    // argument asks the call not to block.
    unsafe { send(0, &raw const request, size_of::<Request>(), 0) };
}

/// The free part of a buffer. It takes whole characters until it is full.
struct Remaining<'a>(&'a mut [u8]);

impl Write for Remaining<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            character.encode_utf8(self.0.split_off_mut(..character.len_utf8()).ok_or(fmt::Error)?);
        }
        Ok(())
    }
}
