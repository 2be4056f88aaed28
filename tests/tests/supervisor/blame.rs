//! A result that depends on what ran before it is charged to the right check.

use std::collections::HashSet;
use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::run::{Run, Sequences, example, text};
use crate::session::{Session, wait_for_text};

/// The story, without the checks that only fill the process.
fn outline(run: &Run) -> Vec<String> {
    let is_filler = |line: &String| line.starts_with("before/") || line.starts_with("between/");
    run.story().into_iter().filter(|line| !is_filler(line)).collect()
}

#[test]
fn a_fresh_process_runs_the_prerequisites_again() {
    let sequences = Sequences::new();
    let run = sequences.run(&["010-state/crashes", "crashes-in-it"]).exits(1).verified();
    assert_eq!(
        run.story(),
        ["crashes: crash 0xb", "sets: pass", "links: pass", "crashes-in-it: crash 0xb"]
    );
    assert_eq!(run.records("process").len(), 1);

    let run = sequences.run(&["010-state/exits", "passes-in-it"]).exits(1).verified();
    assert_eq!(
        run.story(),
        ["sets: pass", "links: pass", "exits: lost exit 0x0", "passes-in-it: pass"]
    );
}

#[test]
fn a_prerequisite_that_does_not_pass_again_gets_the_blame() {
    let run = Sequences::new().run(&["020-once"]).exits(1).verified();
    assert_eq!(
        run.story(),
        [
            "then-fails: pass",
            "then-exits: pass",
            "interrupts: lost exit 0x0",
            "then-fails: retry fail 0x2",
            "needs-the-failing: skip",
            "then-exits: retry lost 0x3",
            "needs-the-exiting: skip",
            "last: pass",
        ]
    );
}

#[test]
fn the_culprit_of_a_failure_a_crash_or_a_death_is_named() {
    for (victim, story) in [
        ("victim/fails", ["victim/fails: fail 0x1", "victim/fails: retry pass"]),
        ("victim/crashes", ["victim/crashes: crash 0xb", "victim/crashes: retry pass"]),
        ("victim/exits", ["victim/exits: retry lost 0x0", "victim/exits: pass"]),
    ] {
        let run = Sequences::new()
            .run(&["before/", "damage/culprit", "between/", victim])
            .exits(1)
            .verified();
        assert_eq!(outline(&run)[1..], story);
        assert_eq!(
            run.records("culprit"),
            [[&format!("030-damage/{victim}"), "030-damage/culprit"]]
        );
    }
}

#[test]
fn a_culprit_that_fails_itself_does_not_hide_its_victim() {
    let run =
        Sequences::new().run(&["before/", "failing-culprit", "victim/fails"]).exits(1).verified();
    assert_eq!(run.records("culprit"), [["030-damage/victim/fails", "030-damage/failing-culprit"]]);
}

#[test]
fn the_gate_names_the_culprit() {
    let sequences = Sequences::new();
    let checks = ["before/", "damage/culprit", "victim/fails"];
    let healthy = sequences.run(&[&["--in-process"], &checks[..]].concat()).out;
    let healthy = healthy.replace("|fail|0x1|", "|pass||").replace("|38|0|1|", "|39|0|0|");
    fs::write(sequences.path("known.txt"), healthy).unwrap();
    let run = sequences.run(&[&["--baseline", "known.txt"], &checks[..]].concat()).exits(1);
    assert!(run.errors.contains("030-damage/victim/fails fails only after 030-damage/culprit"));
}

#[test]
fn a_flaky_check_gets_no_culprit() {
    for neighbours in ["before/", "between/", "030-damage/before/1"] {
        let run = Sequences::new().run(&[neighbours, "flaky"]).exits(1).verified();
        assert_eq!(outline(&run), ["flaky: fail 0x1", "flaky: retry pass"]);
        assert!(run.records("culprit").is_empty());
    }
}

#[test]
fn a_library_that_exits_on_its_second_call_fails_the_gate() {
    let sequences = Sequences::new();
    let report = sequences.run(&["second-call"]).exits(1).verified().out;
    let healthy =
        report.lines().filter(|line| !line.contains("|retry|") && !line.contains("|culprit|"));
    fs::write(
        sequences.path("known.txt"),
        healthy.map(|line| format!("{line}\n")).collect::<String>(),
    )
    .unwrap();
    let run = sequences.run(&["second-call", "--baseline", "known.txt"]).exits(1);
    assert!(
        run.errors.contains("050-many/second-call/1 is lost only after 050-many/second-call/0")
    );
}

#[test]
fn bad_results_share_a_process_and_those_of_the_baseline_are_not_repeated() {
    let sequences = Sequences::new();
    let checks = ["many/fails", "many/crashes", "many/exits"];
    sequences.run(&[&["-o", "known.txt"], &checks[..]].concat()).exits(1);
    let processes: HashSet<_> = sequences.take_note("fails").into_iter().collect();
    assert!(processes.len() <= 3);
    assert_eq!((sequences.take_note("crashes").len(), sequences.take_note("exits").len()), (10, 2));

    sequences.run(&[&["--baseline", "known.txt"], &checks[..]].concat()).exits(0).verified();
    assert_eq!(
        ["fails", "crashes", "exits"].map(|note| sequences.take_note(note).len()),
        [200, 5, 1]
    );
}

#[test]
fn the_check_after_a_worker_that_hangs_gets_a_fresh_process() {
    let run = Sequences::new().run(&["threads/lock/"]).exits(1).verified();
    assert_eq!(run.story(), ["lock/hangs-holding-it: fail", "lock/needs-it: pass"]);
}

#[test]
fn a_late_fault_is_charged_to_the_check_that_started_the_worker() {
    for mode in ["--timeout=60", "--in-process"] {
        let run = Sequences::new().run(&[mode, "late/"]).exits(1).verified();
        assert_eq!(run.records("tally"), [["2", "0", "0", "0", "0"]]);
        assert_eq!(
            run.records("incident")[0][..2],
            ["040-threads/late/starts-a-worker", "late-fault"]
        );
    }
}

#[test]
fn a_longer_timeout_lengthens_the_deadlines_inside_checks() {
    Sequences::new().run(&["threads/slow"]).exits(1);
    Sequences::new().run(&["threads/slow", "--timeout=600"]).exits(0);
    Sequences::new().run(&["threads/slow", "--timeout=600", "--in-process"]).exits(0);
}

#[test]
fn a_pause_of_the_whole_run_is_not_counted() {
    let sequences = Sequences::new();
    let report = sequences.path("report.txt");
    let mut command = Command::new(example("hazards"));
    let session =
        Session::start(command.args([crate::run::SHORT, "takes-its-time", "-o", text(&report)]));
    wait_for_text(&report, "OBS|try|");
    session.signal_all(libc::SIGSTOP);
    std::thread::sleep(Duration::from_millis(2500));
    session.signal_all(libc::SIGCONT);
    assert!(session.end().success(), "{}", fs::read_to_string(report).unwrap());
}
