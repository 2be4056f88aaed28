//! The one rule: whatever is bad and is not in the baseline fails the gate, in every interface.

use faultpad_report::diff::{AllowList, Diff, NotComparable, Options};
use faultpad_report::gate::{Score, Verdict};
use faultpad_report::read::Record;
use faultpad_report::text::Colour;
use faultpad_report::{CheckOutcome, signal};

use crate::{cut_at, read, report, with};

const DEATH: &str = "incident||death|signal|0xb|SIGSEGV ended the emulator";
const STRAY: &str = "incident|s/a|stray-fault|signal|0xb|SIGSEGV";
const OLD_STRAY: &str = "measure|000-boot/fault-guard|SIGSEGV|stray-threads-ended|0x1|count";
const OLD_LATE: &str = "measure|000-boot/fault-guard|(a worker)|late-faults|0x1|count";
const DIED_AT_FIRST: &str = "process|2\nOBS|retry|s/b|lost|0x1|exit: status 1";

/// The gate's output, and whether it fails. The JUnit export of the same comparison must agree.
fn gate(before: &str, after: &str, allow: &str) -> (bool, String) {
    let (before, after) = (read(before), read(after));
    let options = Options { allow: AllowList::read(allow.as_bytes()).unwrap(), selected: None };
    let diff = Diff::new(&before, &after, &options).unwrap();
    #[cfg(feature = "views")]
    assert_eq!(
        is_red(|xml| faultpad_report::export::write_junit_of_diff(&diff, xml)),
        diff.got_worse()
    );
    let mut out = Vec::new();
    diff.write(&mut out, Colour::Off, false).unwrap();
    (diff.got_worse(), String::from_utf8(out).unwrap())
}

#[cfg(feature = "views")]
fn is_red(export: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> bool {
    let mut xml = Vec::new();
    export(&mut xml).unwrap();
    let xml = String::from_utf8(xml).unwrap();
    xml.contains("<failure") || xml.contains("<error")
}

fn fails(before: &str, after: &str) -> bool {
    gate(before, after, "").0
}

fn healthy() -> String {
    report(&["s/a pass", "s/b pass"])
}

#[test]
fn each_fault_and_death_fails_the_gate_unless_the_baseline_or_the_allow_list_has_it() {
    for (records, excuses) in [
        (DEATH, &["@death"][..]),
        (STRAY, &["@stray-fault", "s/a", "s/*"]),
        (OLD_STRAY, &["@stray-fault"]),
        ("incident|s/a|late-fault|signal|0xb|SIGSEGV", &["@late-fault", "s/a", "s/*"]),
        (OLD_LATE, &["@late-fault"]),
        ("incident||novel|||", &[]),
        (DIED_AT_FIRST, &["@death", "@retry", "s/b", "s/*"]),
        ("process|2\nOBS|retry|s/b|fail||wanted 1", &["@retry", "s/b", "s/*"]),
        ("retry|s/b|fail||wanted 1|later", &["@retry", "s/b", "s/*"]),
    ] {
        let after = with(&healthy(), "res|s/b", records);
        assert!(fails(&healthy(), &after), "{records}");
        assert!(!fails(&after, &after) && !fails(&after, &healthy()), "{records}");
        for entry in ["@death", "@stray-fault", "@late-fault", "@retry", "s/a", "s/b", "s/*"] {
            assert_eq!(
                gate(&healthy(), &after, entry).0,
                !excuses.contains(&entry),
                "{records} {entry}"
            );
        }
        #[cfg(feature = "views")]
        assert!(
            is_red(|xml| faultpad_report::export::write_junit(&read(&after), xml)),
            "{records}"
        );
    }
}

#[test]
fn an_incident_of_the_baseline_excuses_one_of_its_kind_in_either_form() {
    let of = |records: &[&str]| with(&healthy(), "res|s/b", &records.join("\nOBS|"));
    let (other_stray, two_old) = (STRAY.replace("s/a", "s/b"), OLD_STRAY.replace("0x1", "0x2"));
    for (before, after, expected) in [
        (&[OLD_STRAY][..], &[STRAY][..], false),
        (&[STRAY], &[OLD_STRAY], false),
        (&[OLD_STRAY, &two_old], &[STRAY, &other_stray], false),
        (&[OLD_STRAY, "process|2", OLD_STRAY], &[&two_old], false),
        (&[OLD_STRAY], &[OLD_STRAY, &two_old], true),
        (&[OLD_STRAY], &[OLD_STRAY, "process|2", OLD_STRAY], true),
        (&[OLD_STRAY], &[STRAY, &other_stray], true),
        (&[STRAY], &[&other_stray], true),
        (&[STRAY], &[OLD_STRAY, STRAY], true),
        (&[OLD_STRAY], &[OLD_LATE], true),
        (&[DEATH], &[DEATH, DEATH], true),
    ] {
        assert_eq!(fails(&of(before), &of(after)), expected, "{before:?} to {after:?}");
    }
}

#[test]
fn a_retry_is_explained_only_by_a_known_crash_in_its_first_process() {
    let crashed = report(&["s/a crash", "s/x pass", "s/b pass"]);
    let retried = with(&crashed, "res|s/b", DIED_AT_FIRST);
    assert!(!fails(&crashed, &retried));
    assert!(fails(&crashed, &with(&retried, "try|s/x", "process|2")));
    // The crash was confirmed in a fresh process, which then went on.
    assert!(!fails(&crashed, &with(&retried, "res|s/a", "process|2")));
    assert!(!fails(&crashed, &with(&retried, "tally", "culprit|s/b|s/a")));
    let (is_worse, out) = gate(&crashed, &with(&retried, "tally", "culprit|s/b|s/x"), "");
    assert!(is_worse && out.contains("s/b is lost only after s/x"), "{out}");

    let self_test = report(&["000-boot/fault-guard-self-test crash", "s/b pass"]);
    assert!(fails(&self_test, &with(&self_test, "res|s/b", DIED_AT_FIRST)));
}

#[test]
fn a_retry_counts_if_it_is_worse_than_what_the_baseline_has() {
    let died = with(&healthy(), "res|s/b", DIED_AT_FIRST);
    let failed = with(&healthy(), "res|s/b", "retry|s/b|fail||");
    assert!(fails(&failed, &died) && !fails(&died, &failed));
    assert!(!fails(&report(&["s/a pass", "s/b fail"]), &failed));
    assert!(fails(&report(&["s/a pass", "s/b skip"]), &failed));
    assert!(fails(&report(&["s/a pass"]), &failed));
}

#[test]
fn the_culprit_of_a_check_that_passes_alone_is_named() {
    let failing = report(&["s/a pass", "s/b fail"]);
    let after = with(&failing, "tally", "retry|s/b|pass|||later\nOBS|culprit|s/b|s/a");
    let (is_worse, out) = gate(&healthy(), &after, "");
    assert!(is_worse && !out.contains("explains"), "{out}");
    assert!(out.contains("s/b fails only after s/a: there fail, but pass alone"), "{out}");
    assert!(!fails(&failing, &after));
}

#[test]
fn a_swept_function_that_stops_reacting_fails_the_gate() {
    let sweep = |[null, edge]: [&str; 2], value: &str| {
        report(&[&format!("s/sweep/f/null {null}"), &format!("s/sweep/f/edge {edge}")])
            .replace("pass|0x1", &format!("pass|{value}"))
    };
    let faulting = sweep(["crash", "crash"], "0x1");
    let (is_worse, out) = gate(&faulting, &sweep(["pass", "pass"], "0x0"), "");
    assert!(
        is_worse && out.contains("s/sweep/f  2 of 2 cases faulted, and now none does"),
        "{out}"
    );
    assert!(out.contains("1 regression, 0 better"), "{out}");
    assert!(!gate(&faulting, &sweep(["pass", "pass"], "0x0"), "s/sweep/f/*").0);
    assert!(fails(&faulting, &sweep(["skip", "skip"], "")));
    assert!(!fails(&faulting, &sweep(["pass", "crash"], "0x0")));

    let [refusing, stub] =
        ["0xffffffffffffffff", "0x0"].map(|value| sweep(["pass", "pass"], value));
    assert!(fails(&refusing, &stub) && !fails(&stub, &refusing) && !fails(&stub, &stub));
}

#[test]
fn a_baseline_that_lost_or_repeats_lines_passes_nothing() {
    let log = report(&["s/a pass", "s/b pass", "s/c pass"]);
    let lines = || log.split_inclusive('\n');
    let mut flawed = vec![lines().flat_map(|line| [line, line]).collect::<String>()];
    flawed.extend(["OBS|res|s/b", "OBS|try|s/c", "OBS|end"].map(|at| cut_at(&log, at).to_owned()));
    flawed.push(log[log.find("OBS|try|s/b").unwrap()..].to_owned());
    for dropped in ["s/b", "res|s/b"] {
        flawed.push(lines().filter(|line| !line.contains(dropped)).collect());
    }
    for baseline in flawed {
        let (is_worse, out) = gate(&baseline, &log, "*");
        assert!(is_worse && out.contains("The baseline cannot vouch for this run: "), "{baseline}");
        assert!(gate(&log, &baseline, "@death").0 && fails(&baseline, &baseline), "{baseline}");
    }
}

#[test]
fn a_filtered_baseline_vouches_only_for_what_its_filter_selects() {
    let filtered = |checks: &[&str]| with(&report(checks), "section", "filter|s/a");
    let (is_worse, out) = gate(&filtered(&["s/a pass"]), &report(&["s/a pass", "s/b skip"]), "");
    assert!(is_worse && out.contains("made with the filter 's/a', and lacks s/b"), "{out}");
    assert!(!fails(&filtered(&["s/a pass"]), &filtered(&["s/a pass", "s/added pass"])));
    assert!(fails(&report(&["s/a pass"]), &report(&["s/a pass", "s/b fail"])));
}

#[test]
fn the_dependants_of_an_allowed_check_may_skip() {
    let before = report(&["s/a pass", "s/b pass", "s/c pass"]);
    let after = report(&["s/a fail", "s/b skip", "s/c skip"])
        .replace("b|skip|0x1|café", "b|skip||needs s/a, which did not pass");
    assert!(gate(&before, &after, "s/a").0);
    let after = after.replace("c|skip|0x1|café", "c|skip||needs s/b, which did not pass");
    assert!(!gate(&before, &after, "s/a").0);
    assert!(gate(&before, &after, "s/b").0);
}

#[test]
fn a_run_that_attempted_nothing_is_never_green() {
    let skipped = read("OBS|res|s/a|skip||\nOBS|end|host\n");
    let refusal = Diff::new(&skipped, &skipped, &Options::default()).err();
    assert_eq!(refusal, Some(NotComparable::NothingAttempted));
    #[cfg(feature = "views")]
    assert!(is_red(|xml| faultpad_report::export::write_junit(&skipped, xml)));
}

#[test]
fn with_no_baseline_the_score_and_the_junit_export_agree() {
    let (self_test, sweep) = ("000-boot/fault-guard-self-test", "s/sweep/f/null");
    for (id, failing) in
        [("s/a", "fail crash lost novel"), (self_test, "fail lost novel"), (sweep, "")]
    {
        for status in ["pass", "partial", "skip", "pending", "fail", "crash", "lost", "novel"] {
            let log = report(&[&format!("{id} {status}")]);
            let mut score = Score::default();
            for record in log.lines().map(|line| Record::parse(line).unwrap()) {
                assert_ne!(score.verdict(), Verdict::Passed);
                match record {
                    Record::Try { .. } => score.attempt(),
                    Record::Res { id, status, .. } => {
                        score.result(id, CheckOutcome::of_status(status))
                    }
                    Record::Lost { id, .. } => score.result(id, CheckOutcome::Lost),
                    Record::SectionTally { tally, .. } => assert_eq!(score.close_section(), tally),
                    Record::Tally(tally) => assert_eq!(score.tally(), tally),
                    Record::End { .. } => score.end(),
                    _ => {}
                }
            }
            let expected = failing.contains(status);
            assert_eq!(score.verdict().exit_status(), u8::from(expected), "{id} {status}");
            #[cfg(feature = "views")]
            assert_eq!(
                is_red(|xml| faultpad_report::export::write_junit(&read(&log), xml)),
                expected
            );
        }
    }
}

#[test]
fn signals_have_the_consoles_numbers() {
    assert_eq!([signal::number("SIGBUS"), signal::number("SIGPWR")], [Some(10), None]);
    assert_eq!(signal::name(30), Some("SIGUSR1"));
}
