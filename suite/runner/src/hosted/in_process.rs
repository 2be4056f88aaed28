//! A run with no supervisor. Between the first check and the exit, nothing here takes a lock or
//! allocates.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};

use faultpad_core::plan::Plan;
use faultpad_core::run::{Launch, RunError};
use faultpad_report::WriteError;
use faultpad_supervisor::{Follower, Outputs, exit_status};

use super::reviewer::Reviewer;
use super::{Result, flush_prints};
use crate::exit;
use crate::process::{self, ForkMark, Unforked, out_of_the_way};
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
    crate::tools::install();
    let reviewer = reviewer.map(Reviewer::socket);
    exit::forbid_early_success(reviewer);
    // SAFETY: both have the signature of the functions that they replace, and no check has started.
    unsafe {
        faultpad_core::redirect_declared("_exit", _exit as *const () as usize);
        faultpad_core::redirect_declared("_Exit", _Exit as *const () as usize);
    }

    let outcome = plan.run(Launch { no_guard, ..Launch::default() }, &mut sink);
    let reviewers_status =
        reviewer.and_then(|reviewer| exit::finish_review(reviewer, outcome.is_err()));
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
    let is_process_trusted = outcome.is_ok_and(|summary| summary.is_process_trusted);
    if is_process_trusted {
        flush_prints();
    }
    exit::after_run(status, is_process_trusted)
}

// SAFETY: it has the signature and the effect of the function that it replaces.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    exit::at_once(status)
}

// SAFETY: it has the signature and the effect of the function that it replaces.
#[unsafe(no_mangle)]
#[allow(non_snake_case)]
extern "C" fn _Exit(status: c_int) -> ! {
    exit::at_once(status)
}
