//! Under an emulator, a run tells the functions that are missing from those that are wrong.

use std::collections::BTreeSet;

use faultpad_tests::eboot::App;
use faultpad_tests::{faultpad, loader, records};

use crate::plants::catches;
use crate::{tried, verdicts};

/// The report of a supervised run of these checks, with the loader as the emulator.
fn supervised(filters: &[&str], loader_options: &[&str]) -> String {
    let app = App::suite();
    let mut command = faultpad();
    command.arg("run").arg("--eboot").arg(app.path("eboot.bin")).args(filters);
    command.arg("--").arg(loader()).args(loader_options).arg("{}");
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

/// The ids that a report puts down to a missing function, on this basis.
fn missing<'a>(report: &'a str, basis: &str) -> BTreeSet<&'a str> {
    let records = records(report, "missing").into_iter();
    records.filter(|fields| fields[3] == basis).map(|fields| fields[0]).collect()
}

#[test]
fn a_silent_stub_of_any_shape_is_missing_and_leaves_no_garbage() {
    let checks = [
        "035-libc/isalpha-is-the-52-letters",
        "036-conversion/ldiv-returns-both-halves",
        "036-conversion/strtod-rounds-correctly",
        "034-allocation/malloc-blocks-do-not-overlap",
        "037-math/acosh-matches-its-table",
        "037-math/floorf-goes-down",
        "039-sort/qsort-orders-a-scrambled-array",
        "042-descriptor/pipe-keeps-bytes-in-order",
    ];
    let report = supervised(&checks, &["--profile", "hollow"]);
    assert_eq!(missing(&report, "stub"), checks.into(), "{report}");
    let floor = verdicts(&report).into_iter().find(|it| it.id == checks[5]).unwrap();
    assert_eq!(
        (floor.status, floor.value, floor.detail),
        ("fail", "", "floorf: wanted a result, saw a stub")
    );
    faultpad().args(["verify", "-"]).write_stdin(report).assert().success();
}

/// Each check runs alone, so the run itself has no pass that could vouch for the function.
#[test]
fn a_planted_bug_is_missing_only_if_it_makes_a_stub() {
    // The whole body of the first three is `return 0`. The last turns every error into 0, and so
    // fails each of its checks exactly as a stub does.
    const STUBS: &[&str] = &[
        "mprotect-does-nothing",
        "nanosleep-returns-early",
        "stacksize-ignored",
        "dlsym-unknown-succeeds",
    ];
    let is_misjudged = |&&[plant, id, _]: &&[&str; 3]| {
        let report = supervised(&[id], &["--profile", "console", "--plant", plant]);
        assert!(verdicts(&report).iter().any(|it| it.id == id && it.status != "pass"), "{report}");
        missing(&report, "stub").is_empty() == STUBS.contains(&plant)
    };
    let catches = Vec::from_iter(catches());
    // Side by side, since some of these runs wait for a deadline.
    let misjudged = std::thread::scope(|scope| {
        let shares = catches.chunks(catches.len().div_ceil(8));
        let threads =
            shares.map(|share| scope.spawn(|| Vec::from_iter(share.iter().filter(is_misjudged))));
        Vec::from_iter(
            Vec::from_iter(threads).into_iter().flat_map(|thread| thread.join().unwrap()),
        )
    });
    assert!(misjudged.is_empty(), "{misjudged:?}");
}

#[test]
fn a_real_function_is_not_missing_because_its_check_uses_a_stub() {
    let id = "036-conversion/srand-repeats-a-sequence";
    let report = supervised(&[id], &["--profile", "console", "--hollow", "rand"]);
    assert_eq!(Vec::from_iter(tried(&report)), [(id, "srand")]);
    assert_eq!((verdicts(&report)[0].status, missing(&report, "stub")), ("fail", [].into()));
}

#[test]
fn a_function_that_need_not_react_is_missing_only_if_the_log_agrees() {
    let (app, id) = (App::suite(), "036-conversion/srand-repeats-a-sequence");
    for (line, is_missing) in
        [("Stub: srand called", true), ("Stub: rand called", false), ("srand called", false)]
    {
        let script = format!(r#"echo '{line}'; exec "$0" --profile console --hollow srand "$1""#);
        let mut command = faultpad();
        command.args(["run", id, "--eboot"]).arg(app.path("eboot.bin"));
        command.args(["--", "sh", "-c", &script]).arg(loader()).arg("{}");
        let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert_eq!(missing(&report, "stub").contains(id), is_missing, "{report}");
    }
}

#[test]
fn a_function_that_does_not_resolve_is_missing() {
    let report = supervised(&["011-mutex"], &["--profile", "console", "--without", "libScePosix"]);
    let unresolved = missing(&report, "unresolved");
    assert!(
        !unresolved.is_empty() && unresolved.iter().all(|id| id.ends_with("/libScePosix")),
        "{report}"
    );
}

#[test]
fn an_accepted_baseline_keeps_the_missing_functions_and_nothing_that_varies() {
    let (app, id) = (App::suite(), "035-libc/isalpha-is-the-52-letters");
    let baseline = app.path("baseline.txt");
    let options = [id, "050-time", "--accept", "--baseline", baseline.to_str().unwrap()];
    let report = supervised(&options, &["--profile", "console", "--hollow", "isalpha"]);
    let stored = std::fs::read_to_string(baseline).unwrap();
    assert_eq!((verdicts(&stored), missing(&stored, "stub")), (verdicts(&report), [id].into()));
    assert!(report.contains("OBS|measure|") && !stored.contains("OBS|measure|"), "{report}");
}
