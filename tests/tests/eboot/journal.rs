//! With no supervisor, starting the eboot again goes on with its unfinished report.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::sync::LazyLock;

use faultpad_tests::eboot::{App, Built, build, builder};
use faultpad_tests::{assert_ended, faultpad, printed, records, workspace};

use crate::{PREVIOUS, REPORT};

/// Its checks end the process, crash, fail, and need a check from before the deaths.
fn hazards() -> App {
    static BUILT: LazyLock<Built> =
        LazyLock::new(|| build(builder(workspace()).args(["-p", "faultpad-test-hazards"])));
    App::new(&BUILT)
}

/// The records alone, without the lines that the checks print.
fn without_log(output: &str) -> String {
    output.split_inclusive('\n').filter(|line| line.starts_with("OBS|")).collect()
}

/// Starts the eboot until its report is finished, and gives the report and the number of starts.
#[track_caller]
fn finish(app: &App, loader_options: &[&str], words: &[&str]) -> (String, usize) {
    for starts in 1..=12 {
        let run = app.run_with(loader_options, words);
        let report = app.read(REPORT);
        assert_eq!(without_log(&run.text), report, "each start prints the whole report so far");
        if run.status.success() {
            assert_ended(&report);
            printed(faultpad().arg("verify").arg(app.path(REPORT)), 0);
            return (report, starts);
        }
    }
    panic!("the run does not finish");
}

/// The id and the status of each check, with `lost` as a status.
fn outcomes(report: &str) -> Vec<(&str, &str)> {
    let outcome = |line| match str::split(line, '|').collect::<Vec<_>>()[..] {
        [_, "res", id, status, ..] => Some((id, status)),
        [_, "lost", id, ..] => Some((id, "lost")),
        _ => None,
    };
    report.lines().filter_map(outcome).collect()
}

#[test]
fn with_no_signals_each_fault_is_lost_after_two_deaths_and_the_rest_runs() {
    let words = ["--self-test=2", "000-boot/", "050-time/unknown"];
    let (report, starts) = finish(&App::suite(), &["--profile", "no-signals"], &words);
    let lost = records(&report, "lost");
    assert_eq!(lost.len(), 3);
    assert!(lost.iter().all(|it| it[0].contains("self-test") && it[1] == "unknown"), "{lost:?}");
    assert_eq!(starts, 7);
    assert_eq!(outcomes(&report).last().unwrap().1, "pass");
    assert!(records(&report, "retry").is_empty());
}

#[test]
fn a_prerequisite_from_before_a_death_still_counts() {
    let app = hazards();
    let (report, starts) = finish(&app, &["--profile", "console", "--lose-unsynced"], &[]);
    assert_eq!(starts, 3);
    assert!(outcomes(&report).contains(&("200-losses/ends-the-emulator", "lost")));
    assert_eq!(outcomes(&report).last(), Some(&("900-last/passes", "pass")));
    assert!(!app.path(PREVIOUS).exists());
}

#[test]
fn a_kill_at_any_kind_of_point_changes_no_outcome() {
    const CONSOLE: [&str; 2] = ["--profile", "console"];
    let words = ["100-first", "culprit", "900-last"];
    let whole = hazards().run("console", &words).text;
    let expected = outcomes(&whole);
    assert_eq!(expected.len(), 3);

    // In the middle of each record, just before its line feed, and just after it.
    let mut start = 0;
    let points = whole.split_inclusive('\n').flat_map(|line| {
        start += line.len();
        [start - line.len() / 2, start - 1, start]
    });
    let app = hazards();
    for point in points.filter(|&point| point < whole.len()) {
        _ = fs::remove_file(app.path(REPORT));
        let kill = ["--profile", "console", "--kill-after", &point.to_string()];
        assert_eq!(app.run_with(&kill, &words).status.signal(), Some(libc::SIGKILL));
        let (report, starts) = finish(&app, &CONSOLE, &words);
        assert_eq!((outcomes(&report), starts), (expected.clone(), 1), "killed at byte {point}");
        // Once a check has started, the death is in the report.
        let had_started = whole[..point].rsplit_once('\n').is_some_and(|it| it.0.contains("|try|"));
        let deaths = records(&report, "retry").len() + records(&report, "incident").len();
        assert!(deaths == 1 || !had_started, "{deaths} deaths after a kill at byte {point}");
    }
}

#[test]
fn a_kill_while_a_run_is_being_continued_changes_no_outcome() {
    let words = ["100-first", "ends-the-emulator", "900-last"];
    let expected = [
        ("100-first/passes", "pass"),
        ("200-losses/ends-the-emulator", "lost"),
        ("900-last/passes", "pass"),
    ];
    let app = hazards();
    for deaths in [1, 2] {
        for bytes in [1, 10, 14, 40, 100, 160, 220, 280] {
            _ = fs::remove_file(app.path(REPORT));
            (0..deaths).for_each(|_| _ = app.run("console", &words));
            app.run_with(&["--profile", "console", "--kill-after", &bytes.to_string()], &words);
            let (report, _) = finish(&app, &["--profile", "console"], &words);
            assert_eq!(
                outcomes(&report),
                expected,
                "killed after {deaths} deaths and {bytes} bytes"
            );
        }
    }
}

#[test]
fn a_torn_end_is_dropped_even_where_a_file_cannot_be_truncated() {
    for hollow in [&[][..], &["--hollow", "sceKernelFtruncate"]] {
        let options = [&["--profile", "console"], hollow].concat();
        for end in ["OBS|res|000-boot/fault-gu", "\0\0\0\0\0\0\0\0OBS|end|stale\n"] {
            let app = App::suite();
            fs::write(app.path("faultpad.args"), "--self-test --no-guard self-test").unwrap();
            let first = without_log(&app.run_with(&options, &[]).text);
            fs::write(app.path(REPORT), format!("{first}{end}")).unwrap();
            app.run_with(&options, &[]);
            let second = app.read(REPORT);
            assert_eq!(second.strip_prefix(&first), Some("OBS|process|2\n"), "{hollow:?}");
        }
    }
}

#[test]
fn only_a_sound_report_of_the_same_build_and_options_is_continued() {
    const DIES: &str = "ends-the-emulator";
    let unfinished = without_log(&hazards().run("console", &[DIES]).text);
    let fresh = without_log(&hazards().run("console", &[DIES, "--fresh"]).text);
    let another_build = || {
        let options = ["-p", "faultpad-test-hazards", "--sdk-version", "0x05500000"];
        App::new(&build(builder(workspace()).args(options)))
    };
    let cases = [
        (hazards(), &unfinished, &[DIES, "--no-guard"][..]),
        (another_build(), &unfinished, &[DIES]),
        (hazards(), &unfinished.replace("OBS|try", "damage\nOBS|try"), &[DIES]),
        (hazards(), &fresh, &[DIES, "--fresh"]),
    ];
    let app = hazards();
    fs::write(app.path(REPORT), &unfinished).unwrap();
    assert_eq!(app.run("console", &[DIES]).record("process"), ["2"]);
    for (app, earlier, words) in cases {
        fs::write(app.path(REPORT), earlier).unwrap();
        assert!(app.run("console", words).records("process").is_empty(), "{words:?}");
        assert_eq!(app.read(PREVIOUS), *earlier);
    }
}
