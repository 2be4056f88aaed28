//! How a failure's detail shows bytes and error numbers.

use core::ffi::c_int;
use core::fmt;

use faultpad_core::{ABI, Observed};

/// Bytes that are shown as a string.
#[derive(PartialEq)]
pub struct Bytes<'a>(pub &'a [u8]);

impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", self.0.escape_ascii())
    }
}

impl Observed for Bytes<'_> {}

const SCE_ERROR_BASE: c_int = 0x8002_0000_u32.cast_signed();

/// An error number as the `sce` calls return it.
pub const fn sce_error(number: c_int) -> c_int {
    SCE_ERROR_BASE + number
}

/// A returned status or an `errno`, shown with its name.
#[derive(Debug, PartialEq)]
pub struct Code(pub c_int);

impl Observed for Code {
    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (ABI.error_name(self.0), ABI.error_name(self.0.wrapping_sub(SCE_ERROR_BASE))) {
            (Some(name), _) => write!(out, "{name} ({})", self.0),
            (_, Some(name)) => write!(out, "SCE_KERNEL_ERROR_{name} ({:#x})", self.0),
            _ => self.0.show(out),
        }
    }

    fn value(&self) -> Option<u64> {
        self.0.value()
    }
}
