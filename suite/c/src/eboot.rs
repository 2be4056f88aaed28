//! The tests as an eboot.

use core::ffi::{c_int, c_void};

use faultpad_core::{Outcome, Probe, fail_with_panic, functions, run_words};
pub use faultpad_ps4::eboot::fail as give_up;

use crate::registry;

/// The console's number, and that of the Linux headers with which the tests may have been compiled.
pub const SIGBUS: &[c_int] = &[10, 7];

faultpad_ps4::entry!(
    |words| match registry::suite() {
        Ok(suite) => run_words(suite, words),
        Err(error) => give_up(format_args!("{error}")),
    },
    on_panic: fail_with_panic,
);

functions! {
    import "libkernel" {
        fn scePthreadExit(result: *mut c_void) -> !;
    }
}

pub fn prepare(_: &Probe) -> Outcome {
    Ok(())
}

pub fn end_if_forked() {}

pub fn end_thread() -> ! {
    // SAFETY: the frames of this library that it leaves own nothing.
    unsafe { scePthreadExit(core::ptr::null_mut()) }
}
