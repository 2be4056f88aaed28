//! The report stream: standard output, and a copy in a file where there is one.

#![allow(unsafe_code)]

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use faultpad_hal::WriteError;

use crate::abi;
use crate::libkernel::{functions, status_of};

functions! {
    WRITE = "sceKernelWrite": unsafe extern "C" fn(c_int, *const u8, usize) -> isize;
    DEBUG_OUT_TEXT = "sceKernelDebugOutText": unsafe extern "C" fn(c_int, *const c_char);
}

const STANDARD_OUTPUT: c_int = 1;
const NO_FILE: c_int = -1;
const INTERRUPTED: c_int = status_of(abi::EINTR);

/// The descriptor that gets a copy of everything.
pub static COPY: AtomicI32 = AtomicI32::new(NO_FILE);

pub fn write(bytes: &[u8]) -> Result<usize, WriteError> {
    let written = match write_to(STANDARD_OUTPUT, bytes) {
        Err(error @ WriteError::Failed(_)) => write_to_log(bytes).ok_or(error),
        other => other,
    }?;
    copy(bytes.get(..written).unwrap_or(bytes));
    Ok(written)
}

fn write_to(descriptor: c_int, bytes: &[u8]) -> Result<usize, WriteError> {
    // SAFETY: the pointer and the length describe `bytes`.
    let status = WRITE.get().map(|write| unsafe { write(descriptor, bytes.as_ptr(), bytes.len()) });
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

/// Gives up at the first failure, so that the file is a prefix of the report and has no holes.
fn copy(mut bytes: &[u8]) {
    while let (file @ 0.., [_, ..]) = (COPY.load(Relaxed), bytes) {
        match write_to(file, bytes) {
            Ok(written) => bytes = bytes.get(written..).unwrap_or_default(),
            Err(WriteError::Interrupted) => {}
            Err(WriteError::Failed(_)) => COPY.store(NO_FILE, Relaxed),
        }
    }
}
