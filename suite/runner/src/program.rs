//! A suite in a program that its supervisor starts with `exec`. It needs no standard library.
//!
//! The supervisor passes one argument, `--faultpad-serve=FD`. The option words come on standard
//! input, a file in which each ends with a NUL, since there can be too many for a command line.
//! With no `=FD`, the program only checks the words and lists the checks if they ask for that.

#![allow(unsafe_code)]

use core::fmt::Display;
use core::{ptr, slice};

use faultpad_core::{Suite, words::Request};
use rustix::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags, mmap};

pub use crate::c_library::CLibrary;
use crate::server::{self, Channel};
use crate::{CANNOT_RUN, c_library, process};

/// The argument with which a supervisor starts the program.
pub const SERVE: &str = "--faultpad-serve";

/// Serves the supervisor if `first_argument` is one's, and gives `None` at once if it is not.
///
/// `linked` names the C library, for a program that was linked in order to test it.
///
/// # Safety
///
/// `first_argument` is this program's own, and the program has one thread.
pub unsafe fn serve(
    suite: &'static Suite,
    first_argument: &[u8],
    linked: Option<CLibrary<'_>>,
) -> Option<u8> {
    let rest = str::from_utf8(first_argument).ok()?.strip_prefix(SERVE)?;
    // SAFETY: the descriptor is borrowed for two calls, which fail harmlessly if it is closed.
    let words = match words(unsafe { BorrowedFd::borrow_raw(libc::STDIN_FILENO) }) {
        Ok(words) => words.split_terminator('\0'),
        Err(error) => return Some(refuse(format_args!("cannot read the options: {error}"))),
    };
    if let Err(error) = c_library::identify(linked) {
        return Some(refuse(error));
    }
    c_library::stop_preloading();
    let Some(descriptor) = rest.strip_prefix('=').and_then(|number| number.parse().ok()) else {
        return Some(match Request::parse(suite, words.clone()) {
            Ok(request) if request.list => faultpad_core::run_words(suite, words),
            other => other.map_or_else(refuse, |_| 0),
        });
    };
    // SAFETY: the supervisor left this descriptor open for us, and nothing else here knows of it.
    let channel = Channel::map(unsafe { OwnedFd::from_raw_fd(descriptor) }.as_fd());
    Some(match (Request::parse(suite, words), channel) {
        // SAFETY: the supervisor started this process, which has one thread.
        (Ok(request), Ok(channel)) => unsafe { server::serve(&request.plan, &channel, || {}) },
        (Err(error), _) => refuse(error),
        (_, Err(error)) => refuse(format_args!("cannot reach the supervisor: {error}")),
    })
}

/// Prints why the program cannot run, and gives the exit status for that.
pub fn refuse(reason: impl Display) -> u8 {
    process::complain(reason);
    CANNOT_RUN
}

/// The text of the file of option words.
pub(crate) fn words(input: BorrowedFd<'_>) -> Result<&'static str, Errno> {
    let length = rustix::fs::fstat(input)?.st_size as usize;
    // SAFETY: the mapping is new and is never unmapped, and the supervisor no longer writes the file.
    let bytes = unsafe {
        let start = mmap(ptr::null_mut(), length, ProtFlags::READ, MapFlags::PRIVATE, input, 0)?;
        slice::from_raw_parts(start.cast(), length)
    };
    str::from_utf8(bytes).map_err(|_| Errno::ILSEQ)
}

/// Defines what Rust needs in a program with no standard library that is built as one object file:
/// a panic handler, and memory functions that are not those of the C library under test.
#[macro_export]
macro_rules! runtime_without_std {
    () => {
        faultpad_core::hal::memory_functions!(local);
        // The prebuilt `core` names it. Nothing unwinds, so nothing calls it.
        ::core::arch::global_asm!("rust_eh_personality: ret");

        #[panic_handler]
        fn on_panic(panic: &::core::panic::PanicInfo<'_>) -> ! {
            faultpad_core::fail_with_panic(panic);
            $crate::program::end_for(panic)
        }
    };
}

#[doc(hidden)]
pub fn end_for(panic: &core::panic::PanicInfo<'_>) -> ! {
    process::leave(refuse(panic))
}
