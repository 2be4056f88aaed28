//! Switching the guard on and off, and asking about it.

use core::ffi::{c_char, c_int, c_uint};
use core::fmt::Write;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use faultpad::{GUARD, Signals};

#[unsafe(no_mangle)]
pub extern "C" fn faultpad_init() -> c_int {
    faultpad::install().is_on().into()
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_init_for(signals: c_uint) -> c_int {
    faultpad::install_for(Signals::from_bits_truncate(signals as u8)).is_on().into()
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_uninstall() {
    faultpad::uninstall();
}

#[unsafe(no_mangle)]
pub extern "C" fn faultpad_available() -> c_int {
    GUARD.installation().is_on().into()
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_unguarded_calls() -> usize {
    GUARD.unguarded_calls()
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_detail() -> *const c_char {
    const LONGEST: usize = 1023;
    // The last byte stays NUL, so a reader never runs off the end, even during a change.
    static DETAIL: [AtomicU8; LONGEST + 1] = [const { AtomicU8::new(0) }; _];

    let mut detail = heapless::String::<LONGEST>::new();
    // A text that is too long is cut, which beats none.
    _ = write!(detail, "{}", GUARD.installation());
    for (stored, byte) in DETAIL.iter().zip(detail.bytes().chain([0])) {
        // Other threads may be reading the text, so what has not changed is not written.
        if stored.load(Relaxed) != byte {
            stored.store(byte, Relaxed);
        }
    }
    DETAIL.as_ptr().cast()
}

/// `FAULTPAD_VERSION_NUMBER`, as it was when the library was built.
#[unsafe(no_mangle)]
extern "C" fn faultpad_version() -> c_int {
    const fn number(digits: &str) -> c_int {
        let Ok(number) = c_int::from_str_radix(digits, 10) else { panic!("Cargo gives a number") };
        number
    }
    const {
        number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
            + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
            + number(env!("CARGO_PKG_VERSION_PATCH"))
    }
}
