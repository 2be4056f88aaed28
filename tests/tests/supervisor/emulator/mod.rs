//! `faultpad run --eboot`, with the test loader as the emulator.

mod commands;
mod leftovers;
mod logs;
mod runs;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use faultpad_tests::eboot::{Built, build, builder};
use faultpad_tests::{Command, loader, program, workspace};
use tempfile::TempDir;

use crate::run::Run;

/// Runs the eboot, in a shell script.
const LOAD: &str = r#""$LOADER" --data data --profile "$PROFILE" "$1""#;

/// What the whole of `tests/hazards` comes to under a guard.
const STORY: [&str; 9] = [
    "passes: pass",
    "leaves-files: pass",
    "stalls-on-request: pass",
    "ends-the-emulator: lost",
    "culprit: crash",
    "victim: retry",
    "victim: pass",
    "fails-anywhere: fail",
    "passes: pass",
];

/// A working folder with an application in it, and a folder for temporary files. Each path has a space.
struct Bench {
    folder: TempDir,
    profile: &'static str,
}

impl Bench {
    fn new(profile: &'static str) -> Self {
        static BUILT: LazyLock<Built> =
            LazyLock::new(|| build(builder(workspace()).args(["-p", "faultpad-test-hazards"])));
        let bench = Self { folder: TempDir::with_prefix("my games ").unwrap(), profile };
        for folder in ["my app/assets", "data", "scratch space"] {
            fs::create_dir_all(bench.path(folder)).unwrap();
        }
        BUILT.write(&bench.path("my app"));
        bench
    }

    fn stalling(self) -> Self {
        fs::write(self.path("my app/assets/stall"), "").unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `faultpad run` with these options and the eboot, waiting for the emulator's command.
    fn command(&self, options: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(program("faultpad-cli"));
        command.current_dir(&self.folder).env("TMPDIR", self.path("scratch space"));
        command.env("LOADER", loader()).env("PROFILE", self.profile);
        command.args(["run", "--eboot", "my app/eboot.bin"]).args(options).arg("--");
        command
    }

    /// The emulator is this script, which gets the eboot as `$1`.
    fn scripted(&self, options: &[&str], script: &str) -> std::process::Command {
        let mut command = self.command(options);
        command.args(["sh", "-c", script, "emulator", "{}"]);
        command
    }

    fn finish(&self, command: std::process::Command) -> Run {
        let run = Run::of(Command::from_std(command).timeout(Duration::from_secs(120)));
        self.assert_no_scratch();
        run
    }

    fn run_script(&self, options: &[&str], script: &str) -> Run {
        self.finish(self.scripted(options, script))
    }

    fn run(&self, options: &[&str]) -> Run {
        self.run_script(options, &format!("exec {LOAD}"))
    }

    #[track_caller]
    fn assert_no_scratch(&self) {
        assert_eq!(fs::read_dir(self.path("scratch space")).unwrap().count(), 0);
    }
}

/// A run's story, without causes and values.
fn outline(run: &Run) -> Vec<String> {
    run.story().iter().map(|it| it.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

/// The emulator's lines that the report has for a check.
fn log_of(run: &Run, id: &str) -> String {
    let lines = run.records("log").into_iter().filter(|fields| fields[0] == id);
    lines.map(|fields| fields[1]).collect::<Vec<_>>().join("\n")
}
