//! Hearing what AddressSanitizer, UBSan, LeakSanitizer and their kin report.

#![allow(unsafe_code)]

use core::ffi::{c_char, c_int};
use core::fmt::Display;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicU8, AtomicUsize};

use faultpad_host::optional_function;
use rustix::process::getpid;

use super::report_text;

/// The start of what the sanitizers have printed since the last check ended.
static TEXT: [AtomicU8; 8192] = [const { AtomicU8::new(0) }; _];
static LENGTH: AtomicUsize = AtomicUsize::new(0);
/// The process that runs the checks, as opposed to one that a check has forked.
static PROCESS: AtomicI32 = AtomicI32::new(0);

/// Every sanitizer calls this with each piece of text that it prints.
// SAFETY: it has the signature of the sanitizers' own weak definition, which does nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_on_print(text: *const c_char) {
    // SAFETY: the reads stop at the text's NUL. They are volatile so that they do not become a call
    // of `strlen`, which the sanitizer intercepts.
    let bytes = (0..).map(|at| unsafe { text.cast::<u8>().add(at).read_volatile() });
    let mut is_colour = false;
    for byte in bytes.take_while(|&byte| byte != 0) {
        is_colour |= byte == 0x1B;
        if !is_colour && let Some(slot) = TEXT.get(LENGTH.fetch_add(1, SeqCst)) {
            slot.store(byte, Relaxed);
        }
        is_colour &= byte != b'm';
    }
}

/// Says whether the program has a sanitizer.
pub fn listen() -> bool {
    /// After most findings a sanitizer would end the process, with a status that names no cause.
    extern "C" fn end_only_the_check() {
        if PROCESS.load(Relaxed) == getpid().as_raw_pid() {
            faultpad_core::fail_running_check("a sanitizer stopped the check");
        }
    }
    let set = optional_function!("__sanitizer_set_death_callback": extern "C" fn(extern "C" fn()));
    // A linker takes the function from an archive only if something refers to it.
    core::hint::black_box(__sanitizer_on_print as *const ());
    note_process();
    set.map(|set| set(end_only_the_check)).is_some()
}

/// The calling process is the one that runs checks.
pub fn note_process() {
    PROCESS.store(getpid().as_raw_pid(), Relaxed);
}

/// Has LeakSanitizer search and report, if the program has it.
pub fn has_leak() -> Option<bool> {
    let search = optional_function!("__lsan_do_recoverable_leak_check": extern "C" fn() -> c_int)?;
    Some(search() != 0)
}

/// Hands over the first finding since the last call, and says whether there was one.
pub fn take_finding(each: impl FnOnce(&dyn Display)) -> bool {
    let length = LENGTH.swap(0, SeqCst).min(TEXT.len());
    if length == 0 {
        return false;
    }
    let bytes = TEXT[..length].iter().map(|byte| byte.load(Relaxed));
    let bytes = arrayvec::ArrayVec::<_, { TEXT.len() }>::from_iter(bytes);
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    report_text::finding(text).map(|finding| each(&finding)).is_some()
}
