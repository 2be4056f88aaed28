//! Keeping a check that calls `exit(0)` from passing a run that has no supervisor.
//!
//! `exit` and `quick_exit` run a handler of ours. `_exit` and `_Exit` run none, so this program
//! defines both, and its definitions come before the C library's.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use faultpad_report::gate::Verdict;

use super::reviewer::Reviewer;
use crate::process::{complain, flush_streams, leave};

/// The process that must not exit with 0 now, or 0. A check's own children still may.
static WATCHED: AtomicU32 = AtomicU32::new(0);
static FINAL_STATUS: OnceLock<u8> = OnceLock::new();
static REVIEWER: OnceLock<&'static Reviewer> = OnceLock::new();

/// Watches this process from now on.
pub fn forbid(reviewer: Option<&'static Reviewer>) {
    unsafe extern "C" {
        fn at_quick_exit(handler: extern "C" fn()) -> c_int;
        #[cfg(target_env = "gnu")]
        fn on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    }
    extern "C" fn with_status(status: c_int, _: usize) {
        if status as u8 == 0 && is_watched() {
            flush_streams();
            refuse_success();
        }
    }
    extern "C" fn without_status() {
        with_status(0, 0);
    }
    reviewer.map(|reviewer| REVIEWER.set(reviewer));
    WATCHED.store(std::process::id(), SeqCst);
    // SAFETY: the handlers last as long as the program, and no check has started.
    unsafe {
        #[cfg(target_env = "gnu")]
        on_exit(with_status, 0);
        #[cfg(not(target_env = "gnu"))]
        libc::atexit(without_status);
        at_quick_exit(without_status);
        faultpad_core::redirect_declared("_exit", _exit as *const () as usize);
        faultpad_core::redirect_declared("_Exit", _Exit as *const () as usize);
    }
}

/// The run has ended with this status, which an exit handler must not turn into 0.
pub fn settle(status: u8) {
    FINAL_STATUS.get_or_init(|| status);
}

fn is_watched() -> bool {
    WATCHED.load(SeqCst) == std::process::id() && FINAL_STATUS.get() != Some(&0)
}

fn refuse_success() -> ! {
    if let Some(&status) = FINAL_STATUS.get() {
        leave(status);
    }
    let status = REVIEWER.get().and_then(|reviewer| reviewer.finish(false));
    complain("a check ended the process, so the run is unfinished");
    leave(status.unwrap_or(0).max(Verdict::Unfinished.exit_status()))
}

// SAFETY: it has the signature and the effect of the function that it replaces.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    if status as u8 == 0 && is_watched() { refuse_success() } else { leave(status as u8) }
}

// SAFETY: as for `_exit`.
#[unsafe(no_mangle)]
#[allow(non_snake_case)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}
