//! The programs under test, and what a finished run of one left.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use faultpad_tests::{Command, PROFILE, bounded, build, faultpad, records};
use tempfile::TempDir;

/// A `--timeout` that a check which returns at once meets on a loaded machine.
pub const SHORT: &str = "--timeout=2";

/// An example of `faultpad-harness`.
pub fn example(name: &str) -> PathBuf {
    build(&["--profile", PROFILE, "--package", "faultpad-harness", "--example", name]).remove(0)
}

pub fn hazards(arguments: &[&str]) -> Run {
    Run::of(bounded(example("hazards")).args(arguments))
}

/// The example `sequences`, with a folder for its notes.
pub struct Sequences(TempDir);

impl Sequences {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = bounded(example("sequences"));
        command
            .env("NOTES", self.0.path())
            .env_remove("NEXTEST")
            .current_dir(&self.0)
            .args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn run_as_test(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(arguments).env("AS_TEST", "1"))
    }

    /// The lines of a note, which is then removed.
    pub fn take_note(&self, name: &str) -> Vec<String> {
        let note = fs::read_to_string(self.path(name)).unwrap_or_default();
        let _ = fs::remove_file(self.path(name));
        note.lines().map(String::from).collect()
    }
}

/// `faultpad run` on the built-in suite.
pub fn built_in(arguments: &[&str]) -> Run {
    Run::of(faultpad().arg("run").args(arguments))
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

pub struct Run {
    pub out: String,
    pub errors: String,
    pub status: ExitStatus,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        // The test runner shows this only after a failure.
        eprintln!("{command:?}: {}\n{out:.20000}{errors}", output.status);
        Self { out, errors, status: output.status }
    }

    /// The same run, with the report that it wrote to a file in place of its output.
    pub fn with_report(self, path: &Path) -> Self {
        Self { out: fs::read_to_string(path).unwrap(), ..self }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}", self.status);
        self
    }

    /// It gave exit status 2, and this reason.
    #[track_caller]
    pub fn refuses(self, reason: &str) -> Self {
        assert!(self.errors.contains(reason), "no {reason:?} in {:?}", self.errors);
        self.exits(2)
    }

    /// Its output is one valid report, and nothing else.
    #[track_caller]
    pub fn verified(self) -> Self {
        faultpad().args(["verify", "-"]).write_stdin(&*self.out).assert().success();
        for kind in ["meta", "build", "context", "guard", "tally", "end"] {
            assert_eq!(self.records(kind).len(), 1, "{kind} records");
        }
        assert!(self.records("control").is_empty());
        assert!(self.out.lines().all(|line| line.starts_with("OBS|")));
        self
    }

    pub fn records(&self, kind: &str) -> Vec<Vec<&str>> {
        records(&self.out, kind)
    }

    /// Each `res`, `lost` and `retry` in order, such as `exits: lost exit 0x0`, without its section.
    pub fn story(&self) -> Vec<String> {
        let tell = |line: &str| match line.split('|').collect::<Vec<_>>()[..] {
            ["OBS", kind @ ("res" | "lost" | "retry"), id, word, value, ..] => {
                let kind = if kind == "res" { String::new() } else { format!("{kind} ") };
                Some(format!("{}: {kind}{word} {value}", id.split_once('/')?.1).trim().to_owned())
            }
            _ => None,
        };
        self.out.lines().filter_map(tell).collect()
    }
}
