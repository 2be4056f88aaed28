//! `faultpad verify`, `diff`, `pretty`, `compare` and `export`, as users run them.
//!
//! The fixtures are stored reports, which every later release must read: add to them, never edit them.

mod formats;
mod streams;
mod verdicts;

use std::path::{Path, PathBuf};

use faultpad_tests::{Command, workspace};

const REPORTS: &str = "host=baseline.log stable=died.log nightly=supervised.log";

/// Each command, reading one report from standard input.
const READERS: [&str; 6] = [
    "verify -",
    "diff baseline.log -",
    "pretty -",
    "compare host=baseline.log other=-",
    "export --format junit -",
    "export --format json -",
];

fn fixtures() -> PathBuf {
    workspace().join("tests/tests/reports/fixtures")
}

fn fixture(name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(fixtures().join(name)).expect("the fixture is there")
}

/// The command, among the fixtures and with no wishes about colour.
fn faultpad(arguments: &str) -> Command {
    let mut command = faultpad_tests::faultpad();
    command.current_dir(fixtures()).args(arguments.split(' '));
    command.env_remove("NO_COLOR").env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
    command
}

#[derive(Debug, PartialEq)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8(bytes).expect("output is UTF-8"));
        Self { status: output.status.code().expect("it exits"), out, err }
    }
}

fn run(arguments: &str, input: impl Into<Vec<u8>>) -> Ran {
    faultpad(arguments).write_stdin(input).output().expect("faultpad runs").into()
}
