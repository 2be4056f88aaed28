//! `faultpad_test.h`, through real compilers and the installed libraries.

mod building;
mod crashes;
mod readme;
mod running;
mod verdicts;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use faultpad_tests::{Command, bounded, install_c_tests, workspace};
use tempfile::TempDir;

/// The name has a space, which every way of finding the libraries and the command must survive.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("C tests");
    install_c_tests(&prefix);
    prefix
});

/// A compiled file, in a folder of its own.
struct Program(TempDir);

impl Program {
    /// `command` is a compiler with its options and files, which are in the folder `c`.
    fn with_package(command: &str, package: &str, input: &str) -> Self {
        let program = Self(TempDir::new().unwrap());
        let warnings = "-Wall -Wextra -Wshadow -Wpedantic -Wconversion -Werror";
        let script = format!(
            r#"eval "{command} {warnings} -o \"\$0\" $(pkg-config --cflags --libs {package})""#
        );
        let mut shell = bounded("sh");
        shell.current_dir(workspace().join("tests/tests/c_tests/c")).write_stdin(input);
        shell.env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig"));
        shell.args(["-c", &script]).arg(program.path()).assert().success();
        program
    }

    fn compiled(command: &str) -> Self {
        Self::with_package(command, "faultpad-test", "")
    }

    /// Compiles tests, with the usual headers in front.
    fn of(tests: &str) -> Self {
        let headers =
            ["faultpad_test.h", "stdlib.h", "unistd.h"].map(|it| format!("#include <{it}>\n"));
        Self::with_package("gcc -g -x c -", "faultpad-test", &(headers.concat() + tests))
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("tests")
    }

    /// Runs it with no `faultpad` on the path.
    fn run(&self, arguments: &[&str]) -> Command {
        let mut command = bounded(self.path());
        command.current_dir(&self.0).env("PATH", "/nonexistent").args(arguments);
        command
    }
}

/// What a command prints to standard error. It must exit with this status.
#[track_caller]
fn complaint(command: &mut Command, status: i32) -> String {
    String::from_utf8_lossy(&command.assert().code(status).get_output().stderr).into_owned()
}
