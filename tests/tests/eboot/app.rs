//! An application folder of one test's own, and runs of it.

#![allow(dead_code, reason = "the benchmark shares this file, and uses a part of it")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::LazyLock;

use faultpad_tests::{Command, bounded, faultpad, program, records, workspace};
use tempfile::TempDir;

pub struct App {
    pub folder: TempDir,
}

impl App {
    /// The built-in suite.
    pub fn suite() -> Self {
        static EBOOT: LazyLock<Vec<u8>> = LazyLock::new(|| build(&mut builder(workspace())));
        Self::new(&EBOOT)
    }

    /// `tests/probe`.
    pub fn probe() -> Self {
        static EBOOT: LazyLock<Vec<u8>> =
            LazyLock::new(|| build(builder(workspace()).args(["-p", "faultpad-test-probe"])));
        Self::new(&EBOOT)
    }

    pub fn new(eboot: &[u8]) -> Self {
        let app = Self { folder: TempDir::new().unwrap() };
        fs::write(app.path("eboot.bin"), eboot).unwrap();
        fs::create_dir(app.path("data")).unwrap();
        app
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn run(&self, profile: &str, words: &[&str]) -> Run {
        self.run_with(&["--profile", profile], words)
    }

    pub fn run_with(&self, loader_options: &[&str], words: &[&str]) -> Run {
        let output = bounded(program("faultpad-loader"))
            .current_dir(self.folder.path())
            .args(loader_options)
            .args(["--data", "data", "--calls", "calls", "eboot.bin"])
            .args(words)
            .output()
            .unwrap();
        let text = str::from_utf8(&output.stdout).unwrap().lines().map(guest_line).collect();
        // The test runner shows this only after a failure.
        let errors = String::from_utf8_lossy(&output.stderr);
        eprintln!("{loader_options:?} {words:?}: {}\n{text}{errors}", output.status);
        Run { text, status: output.status, calls: fs::read_to_string(self.path("calls")).unwrap() }
    }
}

/// A line without the prefix and the colours of shadPS4's log.
fn guest_line(line: &str) -> String {
    let line = line.split_once("[stdout] ").map_or(line, |(_, text)| text);
    format!("{}\n", line.trim_end_matches("\x1b[m"))
}

/// `faultpad build`, in a folder.
pub fn builder(folder: &Path) -> Command {
    let mut command = faultpad();
    // It may wait for another test's build, on a busy machine.
    command.current_dir(folder).arg("build").timeout(std::time::Duration::from_secs(900));
    command
}

/// Runs a [`builder`], and gives the eboot.
pub fn build(builder: &mut Command) -> Vec<u8> {
    let out = TempDir::new().unwrap();
    builder.arg("--out").arg(out.path()).assert().success();
    fs::read(out.path().join("eboot.bin")).unwrap()
}

pub struct Run {
    pub text: String,
    pub status: ExitStatus,
    calls: String,
}

impl Run {
    pub fn records(&self, kind: &str) -> Vec<Vec<&str>> {
        records(&self.text, kind)
    }

    /// The fields of the only record of this kind.
    #[track_caller]
    pub fn record(&self, kind: &str) -> Vec<&str> {
        let [record] = self.records(kind).try_into().expect(kind);
        record
    }

    /// The ids of the checks that have this status.
    pub fn ids(&self, status: &str) -> Vec<&str> {
        self.records("res").iter().filter(|res| res[1] == status).map(|res| res[0]).collect()
    }

    /// The value of one of `tests/probe`'s `name=value` lines.
    #[track_caller]
    pub fn value(&self, name: &str) -> &str {
        let mut lines = self.text.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).expect(name)
    }

    /// Whether the function was called through its `import`, or through what `dlsym` gave.
    pub fn called(&self, function: &str, way: &str) -> bool {
        self.calls.lines().any(|line| line == format!("{function}\t{way}\t1"))
    }

    /// Every check that `meta` announced has a result, and the process left quietly after `end`.
    #[track_caller]
    pub fn assert_complete(&self) {
        assert_eq!(self.record("meta")[2], self.records("res").len().to_string());
        assert!(self.text.lines().last().unwrap().starts_with("OBS|end|"));
        assert!(self.status.success(), "{}", self.status);
    }
}
