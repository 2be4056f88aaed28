//! A run with no supervisor. Between the first check and the exit, nothing here takes a lock or
//! allocates.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use faultpad_core::plan::Plan;
use faultpad_core::run::{Launch, RunError};
use faultpad_report::WriteError;
use faultpad_supervisor::{Follower, Outputs, exit_status};

use super::reviewer::{Reviewer, out_of_the_way};
use super::{Result, early_exit, flush_prints};
use crate::process::{self, ForkMark, Unforked};
use crate::program::refuse;

/// Returns only with an error from before the first check.
pub fn run(
    plan: &Plan,
    no_guard: bool,
    mut outputs: Outputs,
    follower: Option<Follower<'_>>,
) -> Result<u8> {
    // Never dropped, since a check may have closed its descriptor.
    let reviewer = follower.map(Reviewer::start).transpose()?.map(|it| &*Box::leak(Box::new(it)));
    outputs.files.extend(reviewer.map(Reviewer::input).transpose()?);
    outputs.files =
        outputs.files.drain(..).map(|file| out_of_the_way(file.into()).into()).collect();
    let mut sink = Unforked::new(outputs, ForkMark::new()?);
    process::divert_prints();
    process::unblock_signals();
    early_exit::forbid(reviewer);

    let outcome = plan.run(Launch { no_guard, ..Launch::default() }, &mut sink);
    let reviewers_status = reviewer.and_then(|reviewer| reviewer.finish(outcome.is_err()));
    let status = match outcome {
        Ok(summary) => exit_status(Ok(summary.verdict), reviewers_status).unwrap_or_else(refuse),
        // Its `Display` allocates.
        Err(RunError::Write(WriteError::Os(errno))) => {
            let mut text = [0; 128];
            // SAFETY: the pointer and the length describe `text`.
            unsafe { libc::strerror_r(errno, text.as_mut_ptr().cast(), text.len()) };
            let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_str().unwrap_or("");
            refuse(format_args!("cannot write the report: {text}"))
        }
        Err(error) => refuse(error),
    };
    exit(status, outcome.is_ok_and(|summary| summary.is_process_trusted))
}

/// Runs the exit handlers and flushes the streams. After a fault that may hang or fault again, so
/// it then has a second, and cannot change the status.
fn exit(status: u8, is_process_trusted: bool) -> ! {
    static STATUS: AtomicU8 = AtomicU8::new(0);
    extern "C" fn give_up(_: c_int) {
        process::leave(STATUS.load(Relaxed));
    }
    early_exit::settle(status);
    if is_process_trusted {
        flush_prints();
        std::process::exit(status.into());
    }
    STATUS.store(status, Relaxed);
    process::unblock_signals();
    // SAFETY: the handler makes one system call, and a fault abandons only the frames of `exit`.
    unsafe {
        libc::signal(libc::SIGALRM, give_up as *const () as usize);
        libc::alarm(1);
        let _ = faultpad_core::catch::<()>(|| libc::exit(status.into()));
    }
    process::leave(status)
}
