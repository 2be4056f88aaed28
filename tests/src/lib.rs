//! What the end-to-end tests and benchmarks share: built programs, and bounded ways to run them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use assert_cmd::Command;

/// The Cargo profile that matches the running test or benchmark.
pub const PROFILE: &str = if cfg!(debug_assertions) { "dev" } else { "release" };

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ lies in the workspace")
}

/// Runs `cargo build` with these arguments, once per process, and gives the last artifact's files.
pub fn build(arguments: &[&str]) -> Vec<PathBuf> {
    static BUILT: Mutex<BTreeMap<String, Vec<PathBuf>>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(arguments.join(" ")).or_insert_with(|| cargo_build(arguments)).clone()
}

fn cargo_build(arguments: &[&str]) -> Vec<PathBuf> {
    let output = std::process::Command::new(env!("CARGO"))
        .current_dir(workspace())
        .args(["build", "--quiet", "--message-format=json-render-diagnostics"])
        .args(arguments)
        .stderr(Stdio::inherit())
        .output()
        .expect("cargo starts");
    assert!(output.status.success(), "cargo build {arguments:?} failed");
    let artifact = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .map(|message| message.expect("cargo prints JSON"))
        .filter(|message| message["reason"] == "compiler-artifact")
        .last()
        .expect("cargo built something");
    serde_json::from_value(artifact["filenames"].clone()).expect("an artifact lists its files")
}

/// The path of a package's only program, built in [`PROFILE`].
pub fn program(package: &str) -> PathBuf {
    build(&["--profile", PROFILE, "--package", package, "--bins"]).remove(0)
}

/// A command that is killed if it runs for two minutes.
pub fn bounded(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.timeout(Duration::from_secs(120));
    command
}

/// The `faultpad` command, [`bounded`].
pub fn faultpad() -> Command {
    bounded(program("faultpad-cli"))
}

/// The fields of each record of one kind, split here so that no test leans on the product's reader.
pub fn records<'a>(report: &'a str, kind: &str) -> Vec<Vec<&'a str>> {
    let prefix = format!("OBS|{kind}|");
    let fields = report.lines().filter_map(|line| line.strip_prefix(&prefix));
    fields.map(|fields| fields.split('|').collect()).collect()
}
