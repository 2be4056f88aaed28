//! The built-in suite as a whole: on the host, and as an eboot under the test loader.

mod baselines;
mod blame;
mod breadth;
mod coverage;
mod futex;
mod hardware;
mod hollow;
mod libraries;
mod other_libraries;
mod plants;
mod repeats;
mod spellings;
mod stubs;

use std::sync::LazyLock;

use faultpad_tests::eboot::App;
use faultpad_tests::{faultpad, printed, records};

/// The report of one run on the host.
static HOST: LazyLock<String> = LazyLock::new(|| printed(faultpad().arg("run"), 0));

/// The report of one run under the `console` profile.
static CONSOLE: LazyLock<String> = LazyLock::new(|| {
    let run = App::suite().run("console", &[]);
    run.assert_complete();
    run.text
});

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
