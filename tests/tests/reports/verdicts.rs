//! What each command says about the stored reports, and its exit status.

use faultpad_tests::examples;

use crate::{READERS, REPORTS, fixture, run};

#[test]
fn stored_reports_give_the_expected_output() {
    for (arguments, status, expected) in [
        ("verify supervised.log", 0, "verify-supervised.txt"),
        ("verify died.log", 1, "verify-died.txt"),
        ("diff baseline.log supervised.log", 1, "diff-supervised.txt"),
        ("diff baseline.log died.log", 1, "diff-died.txt"),
        ("pretty supervised.log", 0, "pretty-supervised.txt"),
        ("pretty died.log", 0, "pretty-died.txt"),
        (&format!("compare {REPORTS}"), 0, "compare.txt"),
        (&format!("compare {}", REPORTS.replacen(' ', " --format text ", 1)), 0, "compare.txt"),
        (&format!("compare --format markdown {REPORTS}"), 0, "compare.md"),
    ] {
        let ran = run(arguments, "");
        assert_eq!(ran.out, fixture(format!("../expected/{expected}")), "{arguments}");
        assert_eq!((ran.status, &*ran.err), (status, ""), "{arguments}");
    }
}

#[test]
fn the_manual_shows_a_sound_report_and_real_output() {
    assert_eq!(run("verify -", examples("docs/OUTPUT.md", "text").remove(0)).status, 0);

    let blocks = examples("docs/reports.md", "console");
    let transcripts =
        blocks.iter().filter_map(|it| it.strip_prefix("$ faultpad ")?.split_once('\n'));
    let transcripts = Vec::from_iter(transcripts);
    assert_eq!(transcripts.len(), 2);
    for (arguments, out) in transcripts {
        assert_eq!(run(arguments, "").out, out);
    }
}

#[test]
fn a_report_passes_against_itself_only_if_it_is_finished() {
    for (name, status) in [("baseline.log", 0), ("supervised.log", 0), ("died.log", 1)] {
        assert_eq!(run(&format!("diff {name} {name}"), "").status, status, "{name}");
    }
}

#[test]
fn a_log_without_a_report_passes_no_command() {
    for (arguments, log) in
        READERS.into_iter().flat_map(|arguments| [(arguments, ""), (arguments, "noise\n")])
    {
        let ran = run(arguments, log);
        assert_eq!(ran.status, if arguments == "verify -" { 1 } else { 2 }, "{arguments}");
        assert!((ran.out + &ran.err).contains("standard input: no report found"), "{arguments}");
    }
}

#[test]
fn what_cannot_be_done_is_status_2_with_the_cause() {
    let baseline = fixture("baseline.log");
    for (arguments, input, cause) in [
        ("verify missing.log", "", "missing.log: No such file"),
        ("pretty .", "", ".: Is a directory"),
        ("verify -", "OBS|meta|2|1|1\n", "line 1: the report has format version 2"),
        ("verify baseline.log --run 2", "", "there is no run 2: the log holds 1"),
        ("diff baseline.log -", &baseline.replace("0.1.0|host", "0.1.0|module"), "not comparable"),
        ("verify baseline.log --run 0", "", "runs are numbered from 1"),
        ("compare a=baseline.log", "", "give two or more reports"),
        ("pack probe.elf --out probe --sdk-version 9.00", "", "hexadecimal digits, such as"),
        ("diff - -", "", "only one report can come from standard input"),
        ("diff baseline.log died.log --allow missing.txt", "", "missing.txt: No such file"),
        ("compare a=baseline.log a=died.log", "", "two reports are named 'a'"),
        ("compare a=baseline.log b=died.log --run c=1", "", "--run names 'c', which is not one"),
    ] {
        let ran = run(arguments, input);
        assert!(ran.status == 2 && ran.err.contains(cause), "{arguments}: {ran:?}");
    }
}

#[test]
fn an_allow_list_lets_known_regressions_through() {
    let after = fixture("baseline.log").replace("strlen|pass", "strlen|crash");
    assert_eq!(run("diff baseline.log -", &*after).status, 1);
    let allowed = run("diff baseline.log - --allow flaky.txt", after);
    assert_eq!(allowed.status, 0);
    assert!(allowed.out.contains("Worse, but allowed (1)\n  035-libc/strlen  pass -> crash"));
    assert!(allowed.out.contains("line 3 of the allow list: neither report has 035-libc/retired"));
}

#[test]
fn the_last_run_is_used_unless_another_is_chosen() {
    let (first, last) = (fixture("baseline.log"), fixture("supervised.log"));
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, first.clone() + &last).unwrap();
    for arguments in &READERS[1..5] {
        let on_file = format!("{}{}", arguments.strip_suffix('-').unwrap(), log.path().display());
        let (default, chosen) = (run(&on_file, ""), run(&format!("{on_file} --run 1"), ""));
        assert_eq!(default.out, run(arguments, &*last).out, "{arguments}");
        assert_eq!(chosen.out, run(arguments, &*first).out, "{arguments}");
        assert!(default.err.contains("the log holds 2 runs; this is run 2"), "{arguments}");
    }
    let path = log.path().display();
    assert_eq!(run(&format!("diff {path} {path} --before-run 1"), "").status, 1);
    assert!(run(&format!("verify {path}"), "").out.contains("the log holds 2 runs"));
    assert!(run(&format!("compare a={path} b={path} --run a=1"), "").out.contains("a=pass b=lost"));
}

#[test]
fn an_outlier_needs_all_others_to_agree_and_skip_is_no_opinion() {
    let folder = tempfile::tempdir().unwrap();
    for (statuses, heading) in [
        ("fail pass pass pass", Some("Outlier: run0")),
        ("pass fail pass pass", Some("Outlier: run1")),
        ("skip pass pass crash", Some("Outlier: run3")),
        ("pass pass fail fail", Some("Split")),
        ("pass pass fail crash", Some("Split")),
        ("fail pass pass crash", Some("Split")),
        ("pass skip skip fail", Some("Split")),
        ("pass skip pass pass", None),
        ("crash skip skip skip", None),
    ] {
        let mut arguments = "compare".to_owned();
        for (column, status) in statuses.split(' ').enumerate() {
            let path = folder.path().join(column.to_string());
            std::fs::write(&path, format!("OBS|res|s/a|{status}||\n")).unwrap();
            arguments += &format!(" run{column}={}", path.display());
        }
        let out = run(&arguments, "").out;
        assert_eq!(out.lines().find_map(|line| line.strip_suffix(" (1)")), heading, "{statuses}");
    }
}

#[test]
fn each_command_has_an_example_in_its_help() {
    for command in ["verify", "diff", "pretty", "compare", "export"] {
        assert!(
            run(&format!("{command} --help"), "").out.contains(&format!("\n  faultpad {command} "))
        );
    }
}
