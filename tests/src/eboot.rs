//! Building eboots, and running them under the test loader.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::LazyLock;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{
    BUILD_LIMIT, Command, assert_ended, bounded, faultpad, loader, printed, records, workspace,
};

/// The loader's profiles for the three ways of delivering a signal.
pub const DELIVERIES: [&str; 3] = ["console", "shadps4-main", "shadps4-0.18"];

/// An application folder of one test's own.
pub struct App {
    folder: TempDir,
}

impl App {
    /// The built-in suite.
    pub fn suite() -> Self {
        static EBOOT: LazyLock<Built> = LazyLock::new(|| build(&mut builder(workspace())));
        Self::new(&EBOOT)
    }

    /// `tests/probe`.
    pub fn probe() -> Self {
        static EBOOT: LazyLock<Built> =
            LazyLock::new(|| build(builder(workspace()).args(["-p", "faultpad-test-probe"])));
        Self::new(&EBOOT)
    }

    /// A folder with these files, and an empty `data`.
    pub fn new(built: &Built) -> Self {
        let app = Self { folder: TempDir::new().unwrap() };
        built.write(app.folder.path());
        fs::create_dir(app.path("data")).unwrap();
        app
    }

    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The text of a file in the folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    /// Runs the eboot under a profile, with these arguments.
    pub fn run(&self, profile: &str, words: &[&str]) -> Run {
        self.run_with(&["--profile", profile], words)
    }

    /// Like [`run`](Self::run), with any of the loader's options.
    pub fn run_with(&self, loader_options: &[&str], words: &[&str]) -> Run {
        let output = bounded(loader())
            .current_dir(self.folder.path())
            .args(loader_options)
            .args(["--data", "data", "--calls", "calls", "eboot.bin"])
            .args(words)
            .output()
            .unwrap();
        let without_kytys_colours =
            str::from_utf8(&output.stdout).unwrap().replace("\x1b[95m", "").replace("\x1b[0m", "");
        let text = without_kytys_colours.lines().map(guest_line).collect();
        // The test runner shows this only after a failure.
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        eprintln!("{loader_options:?} {words:?}: {}\n{text}{errors}", output.status);
        Run { text, status: output.status, errors, calls: self.read("calls") }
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
    command.current_dir(folder).arg("build").timeout(BUILD_LIMIT);
    command
}

/// The files that `faultpad build` wrote. They are kept in memory, because a folder that a
/// `static` owned would never be removed.
pub struct Built(Vec<(PathBuf, Vec<u8>)>);

impl Built {
    /// Writes them into a folder.
    pub fn write(&self, folder: &Path) {
        for (name, contents) in &self.0 {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
    }
}

/// Runs a [`builder`].
pub fn build(builder: &mut Command) -> Built {
    let out = TempDir::new().unwrap();
    builder.arg("--out").arg(out.path()).assert().success();
    let paths = WalkDir::new(&out).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(&out).unwrap().into(), fs::read(path).unwrap());
    Built(paths.filter(|path| path.is_file()).map(read).collect())
}

/// What the eboot in a folder prints under a profile. It must exit with status 0.
#[track_caller]
pub fn printed_under(profile: &str, folder: &Path) -> String {
    printed(bounded(loader()).args(["--profile", profile]).arg(folder.join("eboot.bin")), 0)
}

/// What a finished run of an [`App`] left.
pub struct Run {
    /// The eboot's output, without the loader's decoration.
    pub text: String,
    /// How the loader ended.
    pub status: ExitStatus,
    errors: String,
    calls: String,
}

impl Run {
    /// The fields of each record of this kind.
    pub fn records(&self, kind: &str) -> Vec<Vec<&str>> {
        records(&self.text, kind)
    }

    /// What the eboot showed on the screen.
    pub fn notifications(&self) -> Vec<&str> {
        self.errors.lines().filter_map(|line| line.strip_prefix("notification: ")).collect()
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
        assert_ended(&self.text);
        assert!(self.status.success(), "{}", self.status);
    }
}
