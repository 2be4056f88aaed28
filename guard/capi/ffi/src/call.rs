//! Guarding a function.

use core::ffi::{c_int, c_void};

use crate::fault::{CFault, report};
use crate::stubs::jump_to_null;

/// # Safety
///
/// `body` may be called with `argument` and abandoned, and `fault` is writable or null.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn faultpad_call(
    body: Option<unsafe extern "C-unwind" fn(*mut c_void)>,
    argument: *mut c_void,
    fault: *mut CFault,
) -> c_int {
    let body = body.unwrap_or(jump_to_null);
    // SAFETY: the caller's promise.
    unsafe { report(faultpad::catch(move || body(argument)).err().as_ref(), fault) }
}
