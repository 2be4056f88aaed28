//! `faultpad pack` and `faultpad build`, on what real compilers and linkers make.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod build;
mod linkers;

use std::path::PathBuf;

use faultpad_tests::{Command, workspace};

fn source(name: &str) -> PathBuf {
    workspace().join("tests/tests/pack/programs").join(name)
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let outcome = command.assert().code(2);
    let message = String::from_utf8_lossy(&outcome.get_output().stderr);
    assert!(message.contains(cause), "wanted {cause:?}, saw {message:?}");
}
