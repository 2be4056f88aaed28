//! How a run with no supervisor ends its process. Nothing here takes a lock or allocates.
//!
//! A check that calls `exit(0)` must not pass such a run. `exit` and `quick_exit` run a handler of
//! ours. `_exit` and `_Exit` run none, so the program defines both as calls of [`at_once`], and its
//! definitions come before the C library's.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::sync::atomic::{AtomicI32, Ordering::SeqCst};

use faultpad_report::gate::Verdict;
use rustix::fd::{AsRawFd, BorrowedFd};
use rustix::io::{read, retry_on_intr, write};
use rustix::process::getpid;

use crate::CANNOT_RUN;
use crate::process::{complain, flush_streams, leave, unblock_signals};

/// The answer of a reviewer that leaves the exit status to the run.
pub(crate) const NO_STATUS: u8 = u8::MAX;
/// Tells a reviewer that the run was given up for a reason of its own.
pub(crate) const ABANDONED: u8 = 0;

const NONE: c_int = -1;
/// The process that must not exit with 0 now. A check's own children still may.
static WATCHED: AtomicI32 = AtomicI32::new(NONE);
static FINAL_STATUS: AtomicI32 = AtomicI32::new(NONE);
static REVIEWER: AtomicI32 = AtomicI32::new(NONE);

/// Watches this process from now on. `reviewer` is the socket of the process that reads its records.
pub(crate) fn forbid_early_success(reviewer: Option<BorrowedFd<'static>>) {
    unsafe extern "C" {
        fn at_quick_exit(handler: extern "C" fn()) -> c_int;
        #[cfg(all(feature = "std", target_env = "gnu"))]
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
    REVIEWER.store(reviewer.map_or(NONE, |socket| socket.as_raw_fd()), SeqCst);
    WATCHED.store(getpid().as_raw_pid(), SeqCst);
    // SAFETY: the handlers last as long as the program.
    unsafe {
        // Only glibc has it, and a program with no standard library may be linked with another.
        #[cfg(all(feature = "std", target_env = "gnu"))]
        on_exit(with_status, 0);
        #[cfg(not(all(feature = "std", target_env = "gnu")))]
        libc::atexit(without_status);
        at_quick_exit(without_status);
    }
}

/// Does what `_exit` does, unless that would make an unfinished or failed run exit with 0.
pub fn at_once(status: c_int) -> ! {
    if status as u8 == 0 && is_watched() { refuse_success() } else { leave(status as u8) }
}

fn is_watched() -> bool {
    WATCHED.load(SeqCst) == getpid().as_raw_pid() && FINAL_STATUS.load(SeqCst) != 0
}

fn refuse_success() -> ! {
    if let Ok(status) = FINAL_STATUS.load(SeqCst).try_into() {
        leave(status);
    }
    let socket = Some(REVIEWER.load(SeqCst)).filter(|&socket| socket != NONE);
    // SAFETY: the socket was lent for ever.
    let status = socket.and_then(|it| finish_review(unsafe { BorrowedFd::borrow_raw(it) }, false));
    complain("a check ended the process, so the run is unfinished");
    leave(status.unwrap_or(0).max(Verdict::Unfinished.exit_status()))
}

/// Ends the records, and waits for the reviewer's exit status.
pub(crate) fn finish_review(socket: BorrowedFd<'_>, was_abandoned: bool) -> Option<u8> {
    if was_abandoned {
        let _ = retry_on_intr(|| write(socket, &[ABANDONED]));
    }
    let mut status = [CANNOT_RUN];
    // SAFETY: the call takes only numbers.
    unsafe { libc::shutdown(socket.as_raw_fd(), libc::SHUT_WR) };
    let _ = retry_on_intr(|| read(socket, &mut status));
    Some(status[0]).filter(|&status| status != NO_STATUS)
}

/// Runs the exit handlers and flushes the streams. After a fault that may hang or fault again, so
/// it then has a second, and cannot change the status.
pub(crate) fn after_run(status: u8, is_process_trusted: bool) -> ! {
    extern "C" fn give_up(_: c_int) {
        leave(FINAL_STATUS.load(SeqCst) as u8);
    }
    FINAL_STATUS.store(status.into(), SeqCst);
    // SAFETY: the handler makes one system call, and a fault abandons only the frames of `exit`.
    unsafe {
        if is_process_trusted {
            libc::exit(status.into());
        }
        unblock_signals();
        libc::signal(libc::SIGALRM, give_up as *const () as usize);
        libc::alarm(1);
        let _ = faultpad_core::catch::<()>(|| libc::exit(status.into()));
    }
    leave(status)
}
