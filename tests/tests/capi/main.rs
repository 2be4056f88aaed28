//! The C interface, through real compilers and the libraries that ship.

mod freestanding;
mod hosted;
mod installing;
mod mixed;
mod neighbours;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use faultpad_tests::{Command, bounded, has_tool, printed, workspace};
use tempfile::TempDir;

fn source(name: &str) -> PathBuf {
    workspace().join("tests/tests/capi/c").join(name)
}

/// The folder where `cargo build` left the host libraries.
fn built() -> PathBuf {
    let arguments = ["--profile", faultpad_tests::PROFILE, "--package", "faultpad-capi"];
    faultpad_tests::build(&arguments)[0].parent().unwrap().to_owned()
}

/// A prefix that the install script filled. It has been moved since, to a name with a space.
fn installed() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
        let (first, moved) = (folder.join("first"), folder.join("C library"));
        // Unbounded, since it may wait for other builds.
        Command::new(workspace().join("guard/capi/install"))
            .args(["--only", "guard"])
            .arg(&first)
            .assert()
            .success();
        std::fs::rename(&first, &moved).unwrap();
        moved
    });
    &PREFIX
}

/// A compiler with its first arguments, as `"gcc -O2"`, that finds the headers and allows no warning.
fn compiler(words: &str) -> Command {
    let mut words = words.split(' ');
    let mut command = bounded(words.next().unwrap());
    command.args(words).args(["-Wall", "-Wextra", "-Wshadow", "-Werror", "-I"]);
    command.arg(workspace().join("guard/capi/include"));
    command
}

/// GCC, and clang where it is installed.
fn both(gcc: &'static str, clang: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::once(gcc).chain(has_tool("clang").then_some(clang))
}

/// A compiled file, which lasts as long as this does.
struct Output {
    path: PathBuf,
    _folder: TempDir,
}

impl Output {
    fn of(compiler: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("output");
        compiler.arg("-o").arg(&path).assert().success();
        Self { path, _folder: folder }
    }
}

impl AsRef<OsStr> for Output {
    fn as_ref(&self) -> &OsStr {
        self.path.as_ref()
    }
}

/// The global symbols of an ELF file or archive that are defined, and those that are not.
fn symbols(file: impl AsRef<OsStr>) -> (Vec<String>, Vec<String>) {
    let (mut defined, mut undefined) = (Vec::new(), Vec::new());
    for line in printed(bounded("readelf").args(["--symbols", "--wide"]).arg(file), 0).lines() {
        if let [_, _, _, _, "GLOBAL" | "WEAK", _, section, name, ..] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        {
            let list = if section == "UND" { &mut undefined } else { &mut defined };
            list.push(name.split('@').next().unwrap().to_owned());
        }
    }
    (defined, undefined)
}
