//! The functions of `faultpad_ps4.h`.

use core::ffi::{CStr, c_char, c_int, c_void};

use faultpad_ps4::Lookup;

use crate::fault::{CFault, report};
use crate::install::{faultpad_available, faultpad_init};

/// `faultpad_import`.
#[repr(C)]
struct Import {
    name: *const c_char,
    address: *const c_void,
}

/// # Safety
///
/// `imports` points at `count` entries, each a name and that function's address. No other thread is
/// using the guard.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_init_ps4(
    imports: *const Import,
    count: usize,
    lookup: Option<Lookup>,
) -> c_int {
    if faultpad_available() == 1 || !faultpad::GUARD.installation().replaced().is_empty() {
        return faultpad_init();
    }
    // SAFETY: each entry is a name and that function's address, and the guard is not installed.
    unsafe {
        faultpad_ps4::bind_lookup(lookup);
        for import in (0..count).map(|index| &*imports.add(index)) {
            if !import.name.is_null() {
                faultpad_ps4::bind(CStr::from_ptr(import.name), import.address);
            }
        }
    }
    faultpad_init()
}

/// # Safety
///
/// `latest` is writable or null.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_strays(latest: *mut CFault) -> usize {
    let strays = faultpad::strays();
    // SAFETY: `latest` is writable or null.
    unsafe { report(strays.latest.as_ref(), latest) };
    strays.count
}

/// # Safety
///
/// `fault` is writable or null.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_stray(number: usize, fault: *mut CFault) -> c_int {
    // SAFETY: `fault` is writable or null.
    unsafe { report(faultpad::stray(number).as_ref(), fault) }
}
