//! `faultpad pack` and `faultpad build`, on what real compilers and linkers make.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod build;
mod linkers;

use std::path::{Path, PathBuf};

use faultpad_tests::{Command, bounded, program, workspace};

fn source(name: &str) -> PathBuf {
    workspace().join("tests/tests/pack/programs").join(name)
}

/// The standard output of a command that must succeed.
fn output(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// Runs the eboot in `folder` under the console's rules.
fn run(folder: &Path) -> String {
    let mut loader = bounded(program("faultpad-loader"));
    output(loader.args(["--profile", "console"]).arg(folder.join("eboot.bin")))
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let outcome = command.assert().code(2);
    let message = String::from_utf8_lossy(&outcome.get_output().stderr);
    assert!(message.contains(cause), "wanted {cause:?}, saw {message:?}");
}
