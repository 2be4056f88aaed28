use faultpad_report::diff::{AllowList, Change, Diff, NotComparable, Options};
use faultpad_report::read::Run;
use faultpad_report::text::Colour;

use crate::{cut_at, read, report};

fn worse_with(before: &str, after: &str, options: &Options<'_>) -> bool {
    Diff::new(&read(before), &read(after), options).unwrap().got_worse()
}

fn worse(before: &[&str], after: &[&str]) -> bool {
    worse_with(&report(before), &report(after), &Options::default())
}

fn allowing(list: &str) -> Options<'static> {
    Options { allow: AllowList::read(list.as_bytes()).unwrap(), selected: None }
}

#[test]
fn exactly_a_lower_status_or_a_failure_in_place_of_a_skip_is_worse() {
    let ascending = ["lost", "crash", "novel", "pending", "skip", "fail", "partial", "pass"];
    for (old_rank, old) in ascending.iter().enumerate() {
        for (new_rank, new) in ascending.iter().enumerate() {
            assert_eq!(
                worse(&[&format!("s/a {old}")], &[&format!("s/a {new}")]),
                new_rank < old_rank || *new == "fail" && ["skip", "pending"].contains(old),
                "{old} to {new}"
            );
        }
    }
}

#[test]
fn a_new_check_is_a_regression_if_it_fails_crashes_or_is_lost() {
    for (status, expected) in
        [("pass", false), ("fail", true), ("skip", false), ("crash", true), ("lost", true)]
    {
        assert_eq!(
            worse(&["s/a pass"], &["s/a pass", &format!("s/b {status}")]),
            expected,
            "{status}"
        );
    }
}

#[test]
fn crashes_on_purpose_are_no_regression_but_their_loss_is() {
    let (caught, skipped) =
        ("000-boot/fault-guard-self-test crash", "000-boot/fault-guard-self-test skip");
    assert!(!worse(&["s/a pass"], &["s/a pass", caught, "s/sweep/f/null crash"]));
    assert!(!worse(&[skipped], &[caught]));
    assert!(worse(&[caught], &[skipped]));
    assert!(worse(&["s/sweep/f/null pass"], &["s/sweep/f/null crash"]));
}

#[test]
fn a_good_log_cut_at_any_byte_before_its_end_never_passes() {
    let log = report(&["s/a pass", "s/b crash", "s/c lost"]);
    let (before, everything) = (read(&log), allowing("*"));
    for length in 0..=log.find("OBS|end|").unwrap() + "OBS|end|".len() {
        let Ok(after) = Run::read(&log.as_bytes()[..length], None) else { continue };
        assert!(Diff::new(&before, &after, &everything).unwrap().got_worse(), "cut at {length}");
    }
}

#[test]
fn a_death_is_named_and_the_rest_summed_up() {
    let log = report(&["s/a pass", "s/b pass", "s/c pass", "s/d pass", "s/e pass"]);
    let (before, after) = (read(&log), read(cut_at(&log.replace("s/a", "s/z"), "OBS|res|s/c")));
    let diff = Diff::new(&before, &after, &Options::default()).unwrap();
    let ids = |change| Vec::from_iter(diff.ids(change));
    assert_eq!(
        [ids(Change::StoppedReturning), ids(Change::Vanished), ids(Change::NeverRun)],
        [vec!["s/c"], vec!["s/a"], vec!["s/d", "s/e"]]
    );
}

#[test]
fn a_crash_that_only_the_tally_shows_is_a_regression() {
    let after = report(&["s/a pass", "s/b crash"]);
    let after: String = after.split_inclusive('\n').filter(|line| !line.contains("s/b")).collect();
    assert!(worse_with(&report(&["s/a pass"]), &after, &Options::default()));
}

#[test]
fn only_a_symbol_that_turns_absent_is_a_regression() {
    let with =
        |symbol: &str| report(&["s/a pass"]).replace("OBS|tally", &format!("{symbol}OBS|tally"));
    let before = with("OBS|sym|l|f|present\n");
    assert!(worse_with(&before, &with("OBS|sym|l|f|absent\n"), &Options::default()));
    assert!(!worse_with(&before, &with(""), &Options::default()));
}

#[test]
fn the_allow_list_covers_its_ids_only() {
    let before = report(&["s/a pass", "s/ab pass", "s/net/x pass"]);
    let options = allowing("\u{feff}# flaky\r\n\r\n s/a # timing\r\x1b[31ms/net/*\x1b[m");
    assert!(!worse_with(&before, &report(&["s/a crash", "s/ab pass"]), &options));
    assert!(worse_with(&before, &report(&["s/a pass", "s/ab fail", "s/net/x pass"]), &options));
    let error = AllowList::read(&b"s/a\ns/b s/c\n"[..]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 2: 's/c' follows the id; write one id a line, and # before a comment"
    );
}

#[test]
fn an_unknown_kind_on_the_allow_list_is_refused() {
    let error = AllowList::read(&b"@deaths\n"[..]).unwrap_err().to_string();
    assert_eq!(error, "line 1: '@deaths' is not one of @death, @stray-fault, @late-fault, @retry");
}

#[test]
fn many_prefixes_cover_exactly_the_ids_that_start_with_one() {
    let mut list = String::from_iter((0..30_000).map(|n| format!("s/{}/*\n", 2 * n)));
    list += "t/a*\nt/ab*\nt/abc*\n";
    let allow = allowing(&list).allow;
    assert!(
        (0..100_000).all(|n| allow.contains(&format!("s/{n}/x")) == (n % 2 == 0 && n < 60_000))
    );
    assert_eq!(
        ["t/", "t/a", "t/ac", "t/b"].map(|id| allow.contains(id)),
        [false, true, true, false]
    );
}

#[test]
fn unselected_checks_are_not_missed() {
    let before = report(&["s/a pass", "s/b pass", "s/c pass"]);
    let options = Options { selected: Some(&|id| id != "s/c"), ..Options::default() };
    assert!(!worse_with(&before, &report(&["s/a pass", "s/b pass"]), &options));
    assert!(worse_with(&before, &report(&["s/a pass"]), &options));
}

#[test]
fn empty_runs_and_other_targets_are_not_comparable() {
    let (full, empty) = (report(&["s/a pass"]), report(&[]));
    let refusal = |before: &str, after: &str| {
        Diff::new(&read(before), &read(after), &Options::default()).err()
    };
    assert_eq!(refusal(&empty, &full), Some(NotComparable::EmptyBaseline));
    assert_eq!(refusal(&full, &empty), Some(NotComparable::EmptyRun));
    assert_eq!(
        refusal(&full, &full.replace("dev|host", "dev|module")),
        Some(NotComparable::Targets("host".into(), "module".into()))
    );
}

#[test]
fn long_lists_are_cut_unless_all_are_wanted() {
    let run = |status| {
        let checks = Vec::from_iter((0..100).map(|n| format!("s/{n} {status}")));
        read(report(&Vec::from_iter(checks.iter().map(String::as_str))))
    };
    let (before, after) = (run("pass"), run("fail"));
    for (all, listed) in [(false, 20), (true, 100)] {
        let mut out = Vec::new();
        Diff::new(&before, &after, &Options::default())
            .unwrap()
            .write(&mut out, Colour::Off, all)
            .unwrap();
        let out = String::from_utf8(out).unwrap();
        assert_eq!(
            (out.matches("pass -> fail").count(), out.contains("and 80 more")),
            (listed, !all)
        );
    }
}

#[test]
fn an_allowed_id_or_prefix_that_covers_nothing_is_noted() {
    let run = read(report(&["s/a pass"]));
    let diff = Diff::new(&run, &run, &allowing("s/a\nt/*\ns/*\ns/b\n")).unwrap();
    let mut shown = Vec::new();
    diff.write(&mut shown, Colour::Off, false).unwrap();
    let shown = String::from_utf8(shown).unwrap();
    assert_eq!(
        Vec::from_iter(shown.lines().filter(|line| line.starts_with("note"))),
        [
            "note: line 2 of the allow list: neither report has t/*",
            "note: line 4 of the allow list: neither report has s/b",
        ]
    );
}

#[test]
fn a_failure_is_listed_before_the_skips_that_it_may_have_caused() {
    let before = read(report(&["s/a pass", "s/b pass", "s/c pass"]));
    let after = read(report(&["s/a partial", "s/b fail", "s/c skip"]));
    let diff = Diff::new(&before, &after, &Options::default()).unwrap();
    assert_eq!(Vec::from_iter(diff.ids(Change::Worse)), ["s/b", "s/a", "s/c"]);
}
