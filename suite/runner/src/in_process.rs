//! A run with no supervisor. After the first check, nothing here takes a lock or allocates.

#![allow(unsafe_code)]

use std::ffi::CStr;

use faultpad_report::WriteError;
use faultpad_supervisor::{Error, Outputs, exit_status};

use super::process::{self, Unforked, complain};
use super::{CANNOT_RUN, Result, Reviewer};
use faultpad_core::plan::Plan;
use faultpad_core::run::Launch;
use faultpad_core::run::RunError;

/// Returns only with an error from before the first check.
pub fn run(
    plan: &Plan,
    no_guard: bool,
    outputs: Outputs,
    reviewer: Option<Reviewer>,
) -> Result<u8> {
    let outputs = Outputs(outputs.0.into_iter().map(process::out_of_the_way).collect());
    let mut sink = Unforked::new(outputs)?;
    let outcome = plan.run(Launch { no_guard, ..Launch::default() }, &mut sink);
    let verdict = reviewer.and_then(Reviewer::finish);
    match outcome {
        Ok(summary) => {
            let status = (summary.attempted > 0).then_some(summary.exit_status());
            match exit_status(status.ok_or(Error::NothingAttempted), verdict) {
                Ok(status) => process::leave(status),
                Err(error) => complain(error),
            }
        }
        // Its `Display` allocates.
        Err(RunError::Write(WriteError::Os(errno))) => {
            let mut text = [0; 128];
            // SAFETY: the pointer and the length describe `text`.
            unsafe { libc::strerror_r(errno, text.as_mut_ptr().cast(), text.len()) };
            let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
            complain(format_args!("cannot write the report: {}", text.to_str().unwrap_or("")));
        }
        Err(error) => complain(error),
    }
    process::leave(CANNOT_RUN)
}
