//! Which checks run, and what is refused before any does.

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{Check, OWN_CODE, Rows, Section, Suite};

use crate::{check, fault, passes, run, suite};

const fn family(slug: &'static str, rows: &'static Rows<()>) -> Check {
    // SAFETY: as for `check`.
    unsafe { Check::family(slug, &OWN_CODE, Assumed, rows) }
}

#[track_caller]
fn assert_refused(suite: &'static Suite, words: &[&str], message: &str) {
    let report = run(suite, words);
    assert!(
        report.text.starts_with("faultpad: ") && report.text.contains(message),
        "{}",
        report.text
    );
    assert_eq!((report.text.lines().count(), report.status.code()), (1, Some(2)));
}

#[test]
fn unsound_ids_are_refused_even_where_a_filter_would_miss_them() {
    static ROWS: Rows<()> = Rows::new(&[("a", ()), ("b", ())], |_, ()| Ok(()));
    const LONG: &str = match std::str::from_utf8(&[b'x'; 300]) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    };
    let only = &["100-test/ok"];
    assert_refused(
        suite![passes("ok"), passes("x"), passes("x")],
        only,
        "two checks have the id \"100-test/x\"",
    );
    assert_refused(
        suite![passes("ok"), passes("f/b"), family("f", &ROWS)],
        only,
        "have the id \"100-test/f/b\"",
    );
    assert_refused(suite![passes("ok"), passes("a|b")], only, "is malformed: it contains '|'");
    assert_refused(suite![passes("ok"), passes("a\nb")], only, "is malformed: it contains '\\n'");
    assert_refused(suite![passes("ok"), passes("")], only, "empty part");
    assert_refused(suite![passes("ok"), passes(LONG)], only, "longer than 200 bytes");
    assert_refused(
        suite![passes("ok").needs(&["100-test/later"]), passes("later")],
        only,
        "not the id of an earlier check",
    );
}

#[test]
fn sections_must_ascend() {
    static EARLY: Section = Section::new("010-early", "", "", &[passes("a")]);
    static LATE: Section = Section::new("020-late", "", "", &[passes("a")]);
    static SWAPPED: Suite = Suite::new("test", &[&LATE, &EARLY]);
    static REPEATED: Suite = Suite::new("test", &[&EARLY, &EARLY]);
    assert_refused(&SWAPPED, &[], "\"010-early\" comes after \"020-late\"");
    assert_refused(&REPEATED, &[], "must be distinct");
}

static CASES: Rows<()> = Rows::new(&[("null", ())], |_, ()| fault());

const CHAIN: &Suite = suite![
    passes("open"),
    passes("open-twice"),
    passes("read").needs(&["100-test/open"]),
    passes("seek").needs(&["100-test/read"]),
    family("sweep/f", &CASES),
];

fn selected(words: &[&str]) -> String {
    let report = run(CHAIN, words);
    assert_eq!(report.column("meta", 2), report.records("res").len().to_string());
    assert_eq!(report.column("meta", 1), report.records("section").len().to_string());
    assert_eq!(report.status.code(), Some(0));
    report.column("res", 0).replace("100-test/", "").replace("000-boot/fault-guard-", "")
}

#[test]
fn filters_select_by_whole_id_or_else_by_part() {
    assert_eq!(selected(&[]), "open open-twice read seek");
    assert_eq!(selected(&["open"]), "open open-twice");
    assert_eq!(selected(&["100-test/open"]), "open");
    assert_eq!(selected(&["seek"]), "open read seek");
    assert_eq!(selected(&["read", "twice"]), "open open-twice read");
    assert_refused(CHAIN, &["open", "typo"], "no check matches \"typo\"");
}

#[test]
fn the_self_test_and_sweeps_run_only_when_asked_for() {
    assert_eq!(selected(&["--sweep", "sweep"]), "sweep/f/null");
    assert_eq!(selected(&["--self-test=1", "twice"]), "self-test self-test/1-null-read open-twice");
    assert_eq!(selected(&["--self-test=3", "3-null-call"]), "self-test/3-null-call");
}

#[test]
fn bad_options_are_refused() {
    assert_refused(CHAIN, &["--selftest"], "unknown option \"--selftest\"");
    assert_refused(CHAIN, &["--self-test=many"], "a number of faults, not \"many\"");
    assert_refused(CHAIN, &["--self-test=18446744073709551615"], "more than 100000000 checks");
    assert_refused(CHAIN, &["--self-test", "3"], "write --self-test=3");
    assert_refused(CHAIN, &["--timeout=soon"], "a number of seconds, not \"soon\"");
    assert_refused(CHAIN, &["--launch=../up"], "unknown option");
}

#[test]
fn a_list_runs_nothing() {
    let report = run(CHAIN, &["--list", "--sweep", "sweep"]);
    assert_eq!(report.text, "100-test/sweep/f/null\t(own code)\tassumed\n");
}

#[test]
fn a_launch_runs_the_prerequisites_again_unless_it_is_told_that_they_failed() {
    let report = run(CHAIN, &["--checks=3"]);
    report.assert_ended_with("pass");
    let messages = report.records("control");
    let repeated = messages.iter().filter(|fields| fields[0] == "prerequisite");
    assert!(repeated.map(|fields| fields[2]).eq(["100-test/open", "100-test/read"]));
    run(CHAIN, &["--checks=3,1", "--unmet=0"]).assert_ended_with("skip pass");
}

#[test]
fn a_supervised_run_stops_at_a_bad_result_behind_a_crash() {
    let suite = suite![
        check("early-failure", |probe| probe.fail("trusted")),
        check("crash", |_| fault()),
        passes("fine"),
        family("sweep/f", &CASES),
        check("late-failure", |probe| probe.equal("it", 1, 2)),
        passes("never"),
    ];
    let report = run(suite, &["--checks=0..6", "--sweep"]);
    assert_eq!(report.column("res", 1), "fail crash pass crash");
    assert!(report.text.ends_with("OBS|control|suspect|fail|1|it: wanted 2, saw 1\n"));
}
