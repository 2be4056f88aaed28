//! The tests as a Linux program.

use core::ffi::{c_char, c_int};

use faultpad_core::running::is_a_copy;
use faultpad_core::{Outcome, Probe};
use faultpad_runner::{program, standalone};

use crate::registry;

pub const SIGBUS: &[c_int] = &[libc::SIGBUS];

#[cfg(panic = "abort")]
mod runtime {
    use core::ffi::c_int;

    faultpad_runner::runtime_without_std!();

    #[unsafe(no_mangle)]
    extern "C" fn _exit(status: c_int) -> ! {
        faultpad_runner::exit::at_once(status)
    }

    #[unsafe(no_mangle)]
    extern "C" fn _Exit(status: c_int) -> ! {
        faultpad_runner::exit::at_once(status)
    }
}

/// # Safety
///
/// Only the C library's start-up code calls it.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    let status = registry::suite().map_or_else(program::refuse, |suite| {
        // SAFETY: these are the program's own arguments, and no test has started a thread.
        unsafe {
            let arguments = core::slice::from_raw_parts(arguments, count as usize);
            standalone::main(suite, arguments, install_prefix())
        }
    });
    status.into()
}

/// The compiler found the header under the prefix. A relative path would mean another place now.
fn install_prefix() -> Option<&'static [u8]> {
    let mut headers = registry::tests().map(|test| test.header.bytes());
    headers.find(|path| path.starts_with(b"/"))?.strip_suffix(b"/include/faultpad_test.h")
}

/// An expectation that fails in a process which the test has forked must fail the test.
pub fn prepare(probe: &Probe) -> Outcome {
    probe.listen_to_children()
}

/// A copy of the process must not go on to the teardown and the next test.
pub fn end_if_forked() {
    if is_a_copy() {
        faultpad_runner::exit::at_once(1);
    }
}

pub fn end_thread() -> ! {
    // SAFETY: the frames of this library that it leaves own nothing.
    unsafe { libc::pthread_exit(core::ptr::null_mut()) }
}

/// Ends the process in a way that fails the run.
pub fn give_up(message: core::fmt::Arguments<'_>) -> ! {
    program::refuse(message);
    // SAFETY: it takes nothing.
    unsafe { libc::abort() }
}
