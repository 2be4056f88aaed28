//! When a process ends, nothing is lost, nothing is left, and an early end is no pass.

use std::fs;

use crate::run::Sequences;

const MODES: [&str; 3] = ["--timeout=60", "--in-process", "--no-guard"];

#[test]
fn streams_are_flushed_and_exit_handlers_run() {
    let after_a_crash = MODES[..2].iter().map(|&mode| vec![mode, "--self-test"]);
    for options in MODES.map(|mode| vec![mode]).into_iter().chain(after_a_crash) {
        let sequences = Sequences::new();
        let run = sequences
            .run(&[&["--nocapture", "buffers", "010-state/sets"], &options[..]].concat())
            .exits(0)
            .verified();
        assert_eq!(sequences.take_note("stream"), ["buffered"]);
        assert_eq!(sequences.take_note("the check's exit handler"), ["ran"]);
        assert_eq!(sequences.take_note("main's exit handler")[0], "true");
        assert!(options.len() > 1 || run.errors == "no line feed");
    }
}

#[test]
fn only_the_last_process_runs_the_exit_handlers_of_main() {
    let sequences = Sequences::new();
    sequences.run(&["many/crashes", "buffers"]).exits(1);
    // The other line is the supervisor's own exit.
    assert_eq!(sequences.take_note("main's exit handler").len(), 2);
}

#[test]
fn a_death_after_the_last_check_is_recorded_and_fails_the_gate() {
    let sequences = Sequences::new();
    let run = sequences.run(&["handler-dies"]).exits(1).verified();
    assert_eq!(run.story(), ["handler-dies: pass"]);
    assert_eq!(run.records("incident")[0][..4], ["", "death", "exit", "0x17"]);

    let healthy = run.out.lines().filter(|line| !line.contains("|incident|"));
    fs::write(
        sequences.path("known.txt"),
        healthy.map(|line| format!("{line}\n")).collect::<String>(),
    )
    .unwrap();
    sequences.run(&["handler-dies", "--baseline", "known.txt"]).exits(1);
}

#[test]
fn a_daemon_that_a_check_started_is_ended() {
    let sequences = Sequences::new();
    sequences.run(&["starts-a-daemon"]).exits(0);
    assert!(!fs::exists(format!("/proc/{}", sequences.take_note("daemon")[0])).unwrap());
}

#[test]
fn a_check_that_exits_with_0_fails_a_run_with_no_supervisor() {
    let sequences = Sequences::new();
    for way in ["by/exit", "by/underscore-exit", "by/declared-exit", "by/quick-exit"] {
        for mode in &MODES[1..] {
            let run = sequences.run(&[mode, way]).exits(1);
            assert!(run.errors.contains("a check ended the process"));
            assert!(
                sequences.run_as_test(&[mode, way]).exits(101).out.contains("test result: FAILED")
            );
        }
    }
}
