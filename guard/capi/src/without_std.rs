//! What compiled Rust expects from a program, so that the library needs no standard library.

#![allow(unsafe_code)]

#[panic_handler]
fn trap(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: the instruction only raises a signal.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::asm!("ud2", options(noreturn));
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!("udf 0", options(noreturn));
    }
}

// Local to the library's one object. A global `memcpy` would replace the platform's in a program
// that means to test it.
#[cfg(all(feature = "ps4", not(feature = "host")))]
faultpad_ps4::builtins!(local);

/// Rust's precompiled `core` names this as the routine that cleans up its frames when an exception
/// passes. None does, because `core` calls no C code here.
#[cfg(feature = "host")]
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() -> core::ffi::c_int {
    const FATAL_ERROR: core::ffi::c_int = 3; // from the Itanium C++ ABI's `unwind.h`
    FATAL_ERROR
}
