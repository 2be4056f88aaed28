//! What a program needs to start and end as an eboot. Use it through [`entry!`](crate::entry).

#![allow(unsafe_code)]

mod options;

use core::ffi::{c_char, c_int};
use core::fmt::{self, Write};
use core::mem::transmute;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use faultpad_hal::{ProbePlatform, Symbol, WriteError};

use crate::libkernel::{THREAD_SELF, functions};
use crate::{Ps4, action, image, notify, output, thread};
pub use options::{Arguments, Words};

crate::builtins!();

functions! {
    EXIT = "_exit": extern "C" fn(c_int);
}

static LOAD_EXEC: Symbol = crate::import!("libSceSystemService", "sceSystemServiceLoadExec");

/// The exit status of a program that could not run.
const CANNOT_RUN: u8 = 2;

/// Clears `.bss`, which not every loader does, and calls `start` with the loader's arguments.
///
/// # Safety
///
/// Only `_start` may jump here, with `rdi` as it was at entry and `start` in `rsi`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() -> ! {
    core::arch::naked_asm!(
        "mov r8, rdi",
        "lea rdi, [rip + __bss_start]",
        "lea rcx, [rip + _end]",
        "sub rcx, rdi",
        "xor eax, eax",
        "cld",
        "rep stosb",
        "mov rdi, r8",
        "xor ebp, ebp",
        "and rsp, -16",
        "call rsi",
        "ud2",
    )
}

/// Runs `main` with the program's option words, and ends the process.
///
/// # Safety
///
/// `arguments` is what the loader passed, and this is called once.
pub unsafe fn run(arguments: *const Arguments, main: impl FnOnce(Words) -> u8) -> ! {
    thread::MAIN_THREAD.store(THREAD_SELF.get().map_or(0, |thread_self| thread_self()), Relaxed);
    // SAFETY: `_start` handed on the pointer that the loader gave it.
    match unsafe { Words::read(arguments) } {
        Ok(words) => exit(main(words)),
        Err(error) => fail(format_args!("{error}")),
    }
}

/// Shows and prints one line, and ends the process as one that could not run.
pub fn fail(message: fmt::Arguments<'_>) -> ! {
    struct Output;
    impl Write for Output {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let mut bytes = text.as_bytes();
            while !bytes.is_empty() {
                match output::write(bytes) {
                    Ok(written) => bytes = bytes.get(written..).unwrap_or_default(),
                    Err(WriteError::Interrupted) => {}
                    Err(WriteError::Failed(_)) => return Err(fmt::Error),
                }
            }
            Ok(())
        }
    }
    notify(format_args!("faultpad: {message}"));
    _ = writeln!(Output, "faultpad: {message}");
    exit(CANNOT_RUN)
}

/// The system's way to leave carries no status, and `_exit` is a crash on a console and under
/// shadPS4. So a run that ended leaves quietly, its verdict in the report, and only one that could
/// not run tries `_exit` first.
fn exit(status: u8) -> ! {
    // `_exit` raises a signal, which is no fault of any check.
    action::release_all();
    if let Some(address) = image::bound(&LOAD_EXEC).filter(|_| status < CANNOT_RUN) {
        type LoadExec = unsafe extern "C" fn(*const c_char, *const *const c_char) -> c_int;
        // SAFETY: that is the function's signature, and it takes null for no arguments.
        if unsafe { transmute::<usize, LoadExec>(address)(c"exit".as_ptr(), ptr::null()) } == 0 {
            // A console's shell ends the title some time after the request.
            Ps4::pause(Duration::from_secs(5));
        }
    }
    EXIT.get().inspect(|exit| exit(status.into()));
    // SAFETY: with no way to exit left, a trap ends the process.
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}
