//! What the end-to-end tests and benchmarks share: built programs, and bounded ways to run them.

pub mod cost;
pub mod eboot;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use assert_cmd::Command;

/// The pages whose Rust examples stand alone, and so run as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/guard.md")]
    struct Guard;
    #[doc = include_str!("../../docs/install.md")]
    struct Install;
    #[doc = include_str!("../../docs/suites.md")]
    struct Suites;
    #[doc = include_str!("../../docs/sweeps.md")]
    struct Sweeps;
}

/// The Cargo profile that matches the running test or benchmark.
pub const PROFILE: &str = if cfg!(debug_assertions) { "dev" } else { "release" };

/// The time limit of a command that runs Cargo, and so may wait for other tests' builds.
pub const BUILD_LIMIT: Duration = Duration::from_secs(900);

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ lies in the workspace")
}

/// The text of a file in the checkout.
pub fn checked_in(path: &str) -> String {
    std::fs::read_to_string(workspace().join(path)).expect(path)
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

/// The path of the test loader.
pub fn loader() -> PathBuf {
    program("faultpad-loader")
}

/// The standard output of a command, which must exit with this status.
#[track_caller]
pub fn printed(command: &mut Command, status: i32) -> String {
    let ran = command.assert().code(status);
    String::from_utf8(ran.get_output().stdout.clone()).expect("the output is UTF-8")
}

/// Compiles C code into a library for `LD_PRELOAD`, at this path.
pub fn preloadable(source: &str, library: PathBuf) -> PathBuf {
    let options = ["-shared", "-fPIC", "-fno-builtin", "-x", "c", "-", "-o"];
    bounded("gcc").args(options).arg(&library).write_stdin(source).assert().success();
    library
}

/// Whether a program that not every machine has is installed. Its absence is announced, and is a
/// failure under `FAULTPAD_REQUIRE_TOOLS`, which CI sets.
pub fn has_tool(program: &str) -> bool {
    let present = bounded(program).arg("--version").output().is_ok();
    if !present {
        assert!(std::env::var_os("FAULTPAD_REQUIRE_TOOLS").is_none(), "{program} is not installed");
        // Not `eprintln`, which the test runner would capture.
        writeln!(std::io::stderr(), "not testing with {program}: it is not installed").ok();
    }
    present
}

/// The code blocks of one language in a Markdown page of the checkout.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    let text = checked_in(page);
    let fence = format!("```{language}\n");
    let blocks = text.split(&fence).skip(1).filter_map(|rest| rest.split("```").next());
    blocks.map(String::from).collect()
}

/// The fields of each record of one kind, split here so that no test leans on the product's reader.
pub fn records<'a>(report: &'a str, kind: &str) -> Vec<Vec<&'a str>> {
    let prefix = format!("OBS|{kind}|");
    let fields = report.lines().filter_map(|line| line.strip_prefix(&prefix));
    fields.map(|fields| fields.split('|').collect()).collect()
}

/// The report's last line is its `end` record.
#[track_caller]
pub fn assert_ended(report: &str) {
    let last = report.lines().last();
    assert!(last.is_some_and(|line| line.starts_with("OBS|end|")), "the last line is {last:?}");
}

/// Installs `faultpad_test.h`, its libraries and the command under this prefix.
pub fn install_c_tests(prefix: &Path) {
    let mut script = Command::new(workspace().join("guard/capi/install"));
    script.args(["--only", "tests", "--command"]).arg(program("faultpad-cli")).arg(prefix);
    script.timeout(BUILD_LIMIT).assert().success();
}
