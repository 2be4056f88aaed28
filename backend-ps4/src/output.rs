//! Standard output, by whichever of three functions reaches it.

#![allow(unsafe_code)]

use core::ffi::{c_char, c_int};

use faultpad_hal::WriteError;

use crate::abi;
use crate::libkernel::{functions, status_of};

type Write = unsafe extern "C" fn(c_int, *const u8, usize) -> isize;

functions! {
    WRITE = "sceKernelWrite": Write;
    UNDERSCORE_WRITE = "_write": Write;
    DEBUG_OUT_TEXT = "sceKernelDebugOutText": unsafe extern "C" fn(c_int, *const c_char);
}

const STANDARD_OUTPUT: c_int = 1;
const INTERRUPTED: c_int = status_of(abi::EINTR);

/// Kyty refuses `sceKernelWrite` to standard output, and prints what `_write` gets. A console
/// may have no standard output, and only its kernel log.
pub fn write(bytes: &[u8]) -> Result<usize, WriteError> {
    match write_to(STANDARD_OUTPUT, bytes) {
        Err(error @ WriteError::Failed(_)) => call(UNDERSCORE_WRITE.get(), STANDARD_OUTPUT, bytes)
            .or_else(|_| write_to_log(bytes).ok_or(error)),
        other => other,
    }
}

pub fn write_to(descriptor: c_int, bytes: &[u8]) -> Result<usize, WriteError> {
    call(WRITE.get(), descriptor, bytes)
}

fn call(write: Option<Write>, descriptor: c_int, bytes: &[u8]) -> Result<usize, WriteError> {
    // SAFETY: the pointer and the length describe `bytes`.
    let status = write.map(|write| unsafe { write(descriptor, bytes.as_ptr(), bytes.len()) });
    // An error code fills the low half alone or is sign-extended, depending on who returns it.
    match status.unwrap_or(0) as c_int {
        INTERRUPTED => Err(WriteError::Interrupted),
        count @ 1.. => Ok(count as usize),
        0 if bytes.is_empty() => Ok(0),
        code => Err(WriteError::Failed(code)),
    }
}

/// Sends the kernel log one line, or as much of it as fits.
fn write_to_log(bytes: &[u8]) -> Option<usize> {
    const LONGEST: usize = 512;
    let line = bytes.split_inclusive(|&byte| byte == b'\n').next()?;
    let line = &line[..line.len().min(LONGEST)];
    let mut text = [0; LONGEST + 1];
    text[..line.len()].copy_from_slice(line);
    // SAFETY: the text ends in a NUL.
    unsafe { DEBUG_OUT_TEXT.get()?(0, text.as_ptr().cast()) };
    Some(line.len())
}
