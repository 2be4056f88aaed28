//! The exit status with no baseline, and runs with no supervisor.

use std::os::unix::process::ExitStatusExt;

use crate::run::{built_in, hazards};

const MODES: [&str; 2] = ["--timeout=60", "--in-process"];

#[test]
fn a_run_that_ends_gives_1_for_a_fail_or_a_crash_and_else_0() {
    for mode in MODES {
        for (arguments, status) in [
            (&["100-first"][..], 0),
            (&["is-partial"], 0),
            (&["skips-itself"], 0),
            (&["--self-test=3", "100-first"], 0),
            (&["--sweep", "strlen/null"], 0),
            (&["fails-anywhere"], 1),
            (&["honest/culprit"], 1),
        ] {
            hazards(&[&[mode], arguments].concat()).exits(status).verified();
        }
    }
}

#[test]
fn a_retry_alone_gives_1() {
    let run = hazards(&["alarm/"]).exits(1).verified();
    assert_eq!(
        run.story(),
        ["alarm/culprit: pass", "alarm/victim: retry lost 0xe", "alarm/victim: pass"]
    );
}

#[test]
fn a_lost_sweep_case_does_not_count() {
    let run = hazards(&["--sweep", "strlen/exit"]).exits(0).verified();
    assert_eq!(run.story(), ["sweep/strlen/exit: lost exit 0x3"]);
}

#[test]
fn a_run_that_attempts_nothing_gives_2() {
    for mode in MODES {
        hazards(&[mode, "is-not-callable"]).refuses("no check was attempted").verified();
    }
}

#[test]
fn a_filter_that_selects_nothing_is_refused_by_name() {
    for option in ["--timeout=60", "--in-process", "--list"] {
        let run = built_in(&[option, "000-boot", "no-such-check"]);
        assert_eq!(run.refuses("no check matches \"no-such-check\"").out, "");
    }
}

#[test]
fn bad_options_are_refused() {
    for seconds in ["0", "-1", "soon", "inf", "NaN", "1e300", "1,5"] {
        built_in(&[&format!("--timeout={seconds}")]).refuses("a number of seconds above 0");
    }
    built_in(&["--self-test=many"]).refuses("'many'");
    built_in(&["--allow", "flaky.txt"]).refuses("--baseline");
    built_in(&["--eboot", "eboot.bin"]).refuses("COMMAND");
    built_in(&["--", "emulator"]).refuses("--eboot");
    built_in(&["--startup-timeout=5"]).refuses("--eboot");
}

#[test]
fn in_process_repeats_nothing_and_dies_with_its_check() {
    let run = hazards(&["--in-process", "300-damage/state/"]).exits(1).verified();
    assert!(run.story()[1].starts_with("state/victim: fail"));

    let run = hazards(&["--in-process", "kills-itself", "900-last/passes"]);
    assert_eq!(run.status.signal(), Some(libc::SIGKILL));
    assert!(run.out.lines().last().unwrap().starts_with("OBS|try|200-losses/kills-itself|"));
}

#[test]
fn with_no_guard_the_self_test_kills_the_process_after_its_try() {
    let run = built_in(&["--no-guard", "--self-test"]);
    assert_eq!(run.status.signal(), Some(libc::SIGSEGV));
    assert_eq!(run.records("guard")[0][0], "off");
    let last = run.out.lines().last().unwrap();
    assert!(last.starts_with("OBS|try|000-boot/fault-guard-self-test|"), "{last}");
}

#[test]
fn a_count_after_self_test_is_refused_and_a_filter_is_not() {
    built_in(&["--self-test", "3"]).refuses("write --self-test=3");
    hazards(&["--self-test", "100"]).refuses("write --self-test=100");
    hazards(&["100", "--self-test", "--list"]).exits(0);
    hazards(&["--self-test=2", "100", "--list"]).exits(0);
    hazards(&["--self-test", "100-first"]).exits(0);
}

#[test]
fn signals_that_the_run_inherits_as_blocked_change_nothing() {
    for mode in MODES {
        let mut command = faultpad_tests::bounded("env");
        command.arg("--block-signal").arg(crate::run::example("hazards"));
        let run = crate::run::Run::of(command.args([mode, "--self-test=8", "100-first"]))
            .exits(0)
            .verified();
        assert_eq!(run.records("tally"), [["1", "0", "0", "0", "9"]]);
    }
}
