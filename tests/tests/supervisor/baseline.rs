//! `--baseline` and `--allow`.

use std::fs;
use std::path::PathBuf;

use faultpad_tests::{bounded, faultpad, records};
use tempfile::TempDir;

use crate::run::{Run, example, hazards, text};

/// A pass, a loss, a crash, a fail and a partial.
const CHECKS: [&str; 3] = ["100-first", "exits", "honest/"];
const FAILS: &str = "300-damage/honest/fails-anywhere";

struct Baseline {
    folder: TempDir,
    path: PathBuf,
}

impl Baseline {
    /// The report of a run, edited into what an earlier run might have said.
    fn of(arguments: &[&str], edit: impl FnOnce(String) -> String) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("known good.txt");
        fs::write(&path, edit(hazards(arguments).out)).unwrap();
        Self { folder, path }
    }

    fn gate(&self, arguments: &[&str]) -> Run {
        hazards(&[&["--baseline", text(&self.path)], arguments].concat())
    }

    fn beside(&self, name: &str) -> String {
        text(&self.folder.path().join(name)).to_owned()
    }
}

fn passed_once(report: String) -> String {
    report.replace("fails-anywhere|fail|", "fails-anywhere|pass|")
}

#[test]
fn what_was_already_bad_gives_0() {
    let baseline = Baseline::of(&CHECKS, |report| report);
    let run = baseline.gate(&CHECKS).exits(0).verified();
    assert!(run.errors.contains("5 unchanged"));
    baseline.gate(&["--in-process", "honest/"]).exits(0).verified();
}

#[test]
fn a_regression_gives_1_and_is_named_only_if_it_is_selected() {
    let baseline = Baseline::of(&CHECKS, passed_once);
    for mode in ["--timeout=60", "--in-process"] {
        assert!(baseline.gate(&[mode, "honest/"]).exits(1).verified().errors.contains(FAILS));
        baseline.gate(&[mode, "100-first", "honest/culprit"]).exits(0);
    }
}

#[test]
fn a_new_crash_loss_fail_or_retry_gives_1() {
    let baseline = Baseline::of(&["100-first"], |report| report);
    for (filter, status) in [("honest/culprit", 1), ("exits", 1), (FAILS, 1), ("alarm/", 1)] {
        baseline.gate(&[filter]).exits(status);
    }
}

#[test]
fn a_check_that_left_the_suite_is_missed_only_by_a_filter_that_selects_it() {
    let baseline = Baseline::of(&["100-first"], |report| {
        report.replace("OBS|sectiontally", "OBS|res|100-first/passes-too|pass||\nOBS|sectiontally")
    });
    assert!(baseline.gate(&["100-first"]).exits(1).errors.contains("100-first/passes-too"));
    baseline.gate(&["100-first/passes"]).exits(0);
}

#[test]
fn a_self_test_or_a_sweep_that_is_not_asked_for_is_not_missed() {
    let everything = ["--self-test=4", "--sweep", "100-first", "strlen/null"];
    let baseline = Baseline::of(&everything, |report| report);
    baseline.gate(&["--self-test=2", "fault-guard"]).exits(0);
    baseline.gate(&["100-first"]).exits(0);
}

#[test]
fn the_allow_list_excuses_what_it_names() {
    let baseline = Baseline::of(&CHECKS, passed_once);
    let list = &baseline.beside("flaky.txt");
    for (contents, status) in [(FAILS, 0), ("# flaky\r\n300-damage/*\r\n", 0), ("100-first/*", 1)] {
        fs::write(list, contents).unwrap();
        baseline.gate(&["--allow", list, "honest/"]).exits(status);
    }
}

#[test]
fn with_an_output_file_the_difference_goes_to_standard_output() {
    let baseline = Baseline::of(&CHECKS, passed_once);
    let report = baseline.beside("report.txt");
    let run = baseline.gate(&["-o", &report, "honest/"]).exits(1);
    assert!(run.out.contains(FAILS) && !run.out.contains("OBS|"));
    run.with_report(report.as_ref()).verified();
}

#[test]
fn a_difference_that_nobody_reads_keeps_its_status() {
    let baseline = Baseline::of(&CHECKS, passed_once);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(example("hazards"));
    command.args(["honest/", "--baseline", text(&baseline.path), "-o", "/dev/null"]).stdout(writer);
    assert_eq!(crate::session::Session::start(&mut command).end().code(), Some(1));
}

#[test]
fn a_baseline_of_no_use_gives_2_and_keeps_the_old_report() {
    let baseline = Baseline::of(&["100-first"], |report| report);
    let report = &baseline.beside("report.txt");
    fs::write(report, "the last run").unwrap();
    let refuses = |reason| baseline.gate(&["-o", report, "100-first"]).refuses(reason);
    let good = fs::read_to_string(&baseline.path).unwrap();
    for (contents, reason) in [
        ("a log with no records\n", "cannot read the baseline"),
        ("OBS|meta|1|0|0\nOBS|end|host\n", "the baseline has no checks"),
    ] {
        fs::write(&baseline.path, contents).unwrap();
        refuses(reason);
    }
    fs::remove_file(&baseline.path).unwrap();
    refuses("known good.txt: No such file");
    assert_eq!(fs::read_to_string(report).unwrap(), "the last run");

    fs::write(&baseline.path, good.replace("hazards|host", "hazards|module")).unwrap();
    refuses("not comparable");
}

#[test]
fn an_output_that_is_the_baseline_or_the_allow_list_is_refused_under_any_name() {
    let baseline = Baseline::of(&["100-first"], |report| report);
    let before = fs::read(&baseline.path).unwrap();
    let [symbolic, hard, list] = ["symbolic", "hard", "list"].map(|name| baseline.beside(name));
    std::os::unix::fs::symlink(&baseline.path, &symbolic).unwrap();
    fs::hard_link(&baseline.path, &hard).unwrap();
    for output in [text(&baseline.path), &baseline.beside("./known good.txt"), &symbolic, &hard] {
        baseline.gate(&["-o", output, "100-first"]).refuses("it is the baseline");
    }
    for input in ["-", "/dev/stdin"] {
        let mut shell = bounded("sh");
        shell.args(["-c", r#""$0" 100-first --baseline "$2" -o "$1" < "$1""#]);
        shell.arg(example("hazards")).arg(&baseline.path).arg(input);
        Run::of(&mut shell).refuses("it is the baseline");
    }
    assert_eq!(fs::read(&baseline.path).unwrap(), before);

    fs::write(&list, FAILS).unwrap();
    baseline.gate(&["--allow", &list, "-o", &list, "100-first"]).refuses("it is the allow list");
    assert_eq!(fs::read_to_string(list).unwrap(), FAILS);
}

#[test]
fn the_command_gates_the_built_in_suite_on_a_baseline_from_standard_input() {
    let arguments = ["run", "--self-test", "000-boot"];
    let first = Run::of(faultpad().args(arguments)).exits(0).verified();
    let mut again = faultpad();
    Run::of(again.args(arguments).args(["--baseline", "-"]).write_stdin(first.out)).exits(0);
}

#[test]
fn a_reader_that_leaves_is_the_only_complaint() {
    let folder = TempDir::new().unwrap();
    let baseline = folder.path().join("known.txt");
    let many_checks = || std::process::Command::new(example("many_checks"));
    many_checks().args(["-o", text(&baseline)]).status().unwrap();
    for mode in ["--timeout=60", "--in-process"] {
        let mut shell = bounded("sh");
        shell.args(["-c", r#"{ "$@"; echo "status $?" >&2; } | head -1"#, "sh"]);
        let run =
            Run::of(shell.arg(example("many_checks")).args([mode, "--baseline", text(&baseline)]));
        let [complaint, status] = run.errors.lines().collect::<Vec<_>>()[..] else { panic!() };
        assert!(complaint.starts_with("faultpad: cannot write the report: Broken pipe"));
        assert_eq!(status, "status 2");
    }
}

#[test]
fn a_filtered_cut_or_doubled_baseline_never_passes_a_run() {
    let whole = ["100-first", "skips-itself"];
    Baseline::of(&["100-first"], |report| report).gate(&whole).exits(1);
    Baseline::of(&whole, |report| report[..report.find("OBS|section|900").unwrap()].into())
        .gate(&whole)
        .exits(1);
    Baseline::of(&whole, |report| report.lines().map(|it| format!("{it}\n{it}\n")).collect())
        .gate(&whole)
        .exits(1);
    Baseline::of(&whole, |report| report).gate(&whole).exits(0);
}

#[test]
fn a_run_that_attempts_nothing_gives_2_even_if_its_baseline_is_the_same() {
    Baseline::of(&["is-not-callable"], |report| report).gate(&["is-not-callable"]).exits(2);
}

#[test]
fn the_whole_difference_is_shown_on_request() {
    let folder = TempDir::new().unwrap();
    let baseline = folder.path().join("known.txt");
    let many_checks = |words: &[&str]| {
        Run::of(bounded(example("many_checks")).args(["--in-process"]).args(words))
    };
    fs::write(&baseline, many_checks(&[]).out.replace("|crash|0xb|", "|pass||")).unwrap();
    let named = |words| many_checks(words).exits(1).errors.matches("100-many/strlen/").count();
    let gate = ["--baseline", text(&baseline), "--all"];
    assert!(named(&gate[..2]) < 100);
    assert_eq!(named(&gate), 100);
}

#[test]
fn accepting_a_run_makes_it_the_baseline() {
    for mode in ["--timeout=60", "--in-process"] {
        let baseline = Baseline::of(&["honest/"], passed_once);
        let link = baseline.beside("link");
        std::os::unix::fs::symlink(&baseline.path, &link).unwrap();
        baseline.gate(&[mode, "honest/"]).exits(1);
        let run = hazards(&[mode, "honest/", "--baseline", &link, "--accept"]).exits(0).verified();
        assert!(run.errors.contains(FAILS), "the difference is shown");
        assert_eq!(
            records(&fs::read_to_string(&baseline.path).unwrap(), "res"),
            run.records("res")
        );
        baseline.gate(&[mode, "honest/"]).exits(0);

        let first = baseline.beside("first.txt");
        let run = hazards(&[mode, "honest/", "--baseline", &first, "--accept"]).exits(0);
        assert_eq!(records(&fs::read_to_string(first).unwrap(), "res"), run.records("res"));
        assert_eq!(fs::read_dir(&baseline.folder).unwrap().count(), 3);
    }
}

#[test]
fn a_run_that_lacks_checks_is_not_accepted() {
    let baseline = Baseline::of(&["--self-test", "100-first", "exits"], |report| report);
    let before = fs::read(&baseline.path).unwrap();
    baseline.gate(&["--accept", "--self-test", "100-first"]).refuses("such as 200-losses/exits");
    baseline
        .gate(&["--accept", "100-first", "exits"])
        .refuses("such as 000-boot/fault-guard-self-test");
    baseline
        .gate(&["--accept", "--in-process", "--self-test", "100-first", "exits"])
        .refuses("did not finish");
    assert_eq!(fs::read(&baseline.path).unwrap(), before);
    hazards(&["--accept", "--baseline", "-"]).refuses("it is not a file");
}
