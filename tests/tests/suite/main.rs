//! The built-in suite as a whole: on the host, and as an eboot under the test loader.

#[path = "../eboot/app.rs"]
mod app;
mod baselines;
mod blame;
mod breadth;
mod futex;
mod hollow;
mod plants;
mod repeats;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use faultpad_tests::{Command, bounded, faultpad, records, workspace};

use app::App;

/// The report of one run on the host.
static HOST: LazyLock<String> = LazyLock::new(|| printed(faultpad().arg("run"), 0));

/// The report of one run under the `console` profile.
static CONSOLE: LazyLock<String> = LazyLock::new(|| {
    let run = App::suite().run("console", &[]);
    run.assert_complete();
    run.text
});

/// What a command prints, which must exit with this status.
#[track_caller]
fn printed(command: &mut Command, status: i32) -> String {
    String::from_utf8(command.assert().code(status).get_output().stdout.clone()).unwrap()
}

/// Builds one of this folder's C files as a library for `LD_PRELOAD`.
fn preloadable(name: &str, folder: &Path) -> PathBuf {
    let library = folder.join(format!("lib{name}.so"));
    let source = workspace().join(format!("tests/tests/suite/{name}.c"));
    bounded("gcc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).assert().success();
    library
}

/// A `res` record.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Verdict<'a> {
    id: &'a str,
    status: &'a str,
    value: &'a str,
    detail: &'a str,
    provenance: &'a str,
}

fn verdicts(report: &str) -> Vec<Verdict<'_>> {
    let verdicts = records(report, "res").into_iter().map(|fields| {
        let [id, status, value, detail, provenance] = fields.try_into().unwrap();
        Verdict { id, status, value, detail, provenance }
    });
    verdicts.collect()
}

/// The id and the function of each check that was tried.
fn tried(report: &str) -> impl Iterator<Item = (&str, &str)> {
    records(report, "try").into_iter().map(|fields| (fields[0], fields[2]))
}

fn section_of(id: &str) -> &str {
    id.split_once('/').unwrap().0
}

/// The text of a file in the checkout.
fn checked_in(path: &str) -> String {
    std::fs::read_to_string(workspace().join(path)).expect(path)
}
