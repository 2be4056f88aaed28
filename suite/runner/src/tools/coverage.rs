//! Writing coverage counters from a process that runs none of the program's exit handlers.

#![allow(unsafe_code)]

use core::ffi::{c_uint, c_void};

use faultpad_host::optional_function;

/// libgcov's list of the files that were linked with `--coverage`, as it has been since GCC 5.
#[repr(C)]
struct GcovMaster {
    version: c_uint,
    first: Option<&'static GcovRoot>,
}

#[repr(C)]
struct GcovRoot {
    objects: *const c_void,
    flags: c_uint,
    next: Option<&'static GcovRoot>,
}

/// Writes what the program's own file has counted. Each of these adds to what is on the disk.
pub fn write() {
    let gcov = optional_function!("__gcov_dump": extern "C" fn())
        .or(optional_function!("__gcov_exit": extern "C" fn()));
    let llvm = optional_function!("__llvm_profile_write_file": extern "C" fn());
    [gcov, llvm].into_iter().flatten().for_each(|write| write());
}

/// Whether a shared library has counters that [`write`] cannot reach, and only its destructor can.
pub fn needs_exit_handlers() -> bool {
    let master = optional_function!("__gcov_master": &'static GcovMaster);
    let files = core::iter::successors(master.and_then(|it| it.first), |root| root.next).count();
    let reached = usize::from(optional_function!("__gcov_exit": extern "C" fn()).is_some());
    files > reached && optional_function!("__gcov_dump": extern "C" fn()).is_none()
}
