//! What compiled Rust expects from a program, so that the library needs nothing from one.

#![allow(unsafe_code)]

#[panic_handler]
fn trap(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: the instruction only raises a signal.
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}

// Local to the library's one object. A global `memcpy` would stand in for the platform's in a probe
// that means to test it.
faultpad_ps4::builtins!(local);
