//! The C library's own functions for folders and paths, which it builds on the kernel's.

mod listing;
pub mod paths;

use core::ffi::c_int;

use faultpad_core::{ABI, Outcome, Probe, Section};

use super::joined;

pub static SECTION: Section = Section::new(
    "043-folder",
    "Folders and paths in the C library",
    "Folder streams, canonical paths and the working folder",
    &joined!(listing::CHECKS, paths::CHECKS),
);

/// A call that says whether it worked must do so. A console's library may make system calls that
/// are closed to a title, and no source says which, so such a refusal is a skip there.
fn works(probe: &Probe, what: &str, call: impl FnOnce() -> bool) -> Outcome {
    probe.set_errno(0);
    let (has_worked, errno) = (call(), probe.errno());
    if !has_worked && ABI.is_console && [ABI.EPERM, ABI.ENOSYS].contains(&errno) {
        return probe.skip(format_args!("a title may not call {what}"));
    }
    probe.succeeded(what, c_int::from(has_worked) - 1, errno).map(drop)
}

/// A call that says whether it worked must fail with this error.
fn fails(probe: &Probe, what: &str, error: c_int, call: impl FnOnce() -> bool) -> Outcome {
    probe.refuses(what, error, || c_int::from(call()) - 1)
}
