//! Runs that reach their end, whatever the checks and the emulator do.

use std::fs;

use super::{Bench, LOAD, STORY, log_of, outline};
use crate::run::SHORT;

#[test]
fn a_death_is_lost_with_the_last_log_lines_and_a_victim_is_repeated() {
    for (profile, signal) in [("console", "0xc"), ("shadps4-main", "0x5")] {
        let run = Bench::new(profile).run(&[]).exits(1).verified();
        assert_eq!(outline(&run), STORY);
        let [lost] = &run.records("lost")[..] else { panic!() };
        assert_eq!(lost[1..3], ["signal", signal]);
        assert!(log_of(&run, lost[0]).contains("assertion failed: a   b"));
    }
}

#[test]
fn a_stall_is_lost_with_the_last_log_lines() {
    let bench = Bench::new("shadps4-0.18").stalling();
    let run = bench.run(&[SHORT, "stalls", "900-last"]).exits(1).verified();
    assert_eq!(run.story(), ["passes: pass", "stalls-on-request: lost timeout", "passes: pass"]);
    assert!(log_of(&run, "200-losses/stalls-on-request").ends_with("waiting for the GPU"));
}

#[test]
fn chatter_does_not_hide_a_stall() {
    let script = format!("yes 'frame done' >&2 & {LOAD}");
    let run = Bench::new("console").stalling().run_script(&[SHORT, "stalls"], &script);
    assert_eq!(run.exits(1).verified().story(), ["stalls-on-request: lost timeout"]);
}

#[test]
fn a_run_completes_where_the_guard_is_absent() {
    for profile in ["no-signals", "stub-signals"] {
        let run = Bench::new(profile).run(&["--self-test=2"]).exits(1).verified();
        assert_eq!(run.records("guard")[0][0], "off");
        let story = run.story();
        assert_eq!(story[0], "fault-guard-self-test: lost signal 0xb");
        assert!(story.contains(&"culprit: lost signal 0xb".into()));
        assert_eq!(run.records("lost").len(), 5);
        assert_eq!(run.records("tally"), [["5", "0", "1", "0", "0"]]);
    }
}

#[test]
fn a_run_completes_where_every_process_has_a_stray_fault() {
    let run = Bench::new("stray-thread").run(&[]).exits(1).verified();
    assert_eq!(outline(&run), STORY);
}

#[test]
fn the_emulators_exit_status_is_ignored() {
    let bench = Bench::new("console");
    for ending in ["exit 3", "kill -SEGV $$"] {
        bench.run_script(&["900-last"], &format!("{LOAD}; {ending}")).exits(0).verified();
    }
    let run = bench.run_script(&["ends-the"], &format!("{LOAD}; exit 0")).exits(1).verified();
    assert_eq!(run.story(), ["ends-the-emulator: lost exit 0x0"]);
}

#[test]
fn records_are_read_from_either_stream_and_once_from_both() {
    let bench = Bench::new("shadps4-main");
    for routing in [">&2", "| tee /dev/stderr"] {
        let run = bench.run_script(&[], &format!("{LOAD} {routing}")).exits(1).verified();
        assert_eq!(outline(&run), STORY);
    }
}

#[test]
fn start_up_may_take_longer_than_a_check() {
    let script = format!("sleep 3; {LOAD}");
    Bench::new("console").run_script(&[SHORT, "900-last"], &script).exits(0).verified();
}

#[test]
fn a_record_that_the_log_drops_once_costs_no_check() {
    for record in ["try|300-damage.culprit", "res|100-first.passes", "end|"] {
        let script = format!(
            "if [ -s hit ]; then {LOAD}; else {LOAD} | sed -u -e '/OBS|{record}/{{w hit' -e 'd}}'; fi"
        );
        let bench = Bench::new("console");
        assert_eq!(outline(&bench.run_script(&[], &script).exits(1).verified()), STORY);
        assert!(fs::metadata(bench.path("hit")).unwrap().len() > 0);
    }
}

#[test]
fn with_no_supervisor_there_is_one_launch() {
    for (option, guard) in [("--in-process", "on"), ("--no-guard", "off")] {
        let bench = Bench::new("console");
        let run = bench.run_script(&[option], &format!("echo >> launches; exec {LOAD}")).exits(1);
        assert_eq!(fs::read_to_string(bench.path("launches")).unwrap(), "\n");
        assert_eq!(run.records("guard")[0][0], guard);
        assert!(run.out.lines().last().unwrap().starts_with("OBS|try|200-losses/ends-the"));
        assert!(run.errors.contains("the run did not end: SIGSYS ended the emulator"));
    }
    let run = Bench::new("console").run(&["--in-process", "culprit", "victim"]).exits(1).verified();
    assert_eq!(outline(&run), ["culprit: crash", "victim: fail"]);
}

#[test]
fn a_baseline_excuses_its_losses_and_catches_a_worse_emulator() {
    let mut bench = Bench::new("shadps4-main");
    bench.run(&["-o", "known.txt"]).exits(1).with_report(&bench.path("known.txt")).verified();
    bench.run(&["--baseline", "known.txt"]).exits(0).verified();
    bench.profile = "no-signals";
    let run = bench.run(&["--baseline", "known.txt"]).exits(1).verified();
    assert!(run.errors.contains("300-damage/culprit  crash -> lost"));
    bench.run(&["--baseline", "known.txt", "900-last"]).exits(0);
}

#[test]
fn the_list_comes_out_of_the_emulators_log() {
    let bench = Bench::new("shadps4-main");
    for routing in ["", "| tee /dev/stderr"] {
        let run = bench.run_script(&["--list", "900-last"], &format!("{LOAD} {routing}")).exits(0);
        assert_eq!(
            run.out,
            "100-first/passes\tstrlen\tassumed\n900-last/passes\tstrlen\tassumed\n"
        );
    }
}

#[test]
fn a_stray_fault_fails_the_gate_unless_the_baseline_has_it() {
    let mut bench = Bench::new("console");
    bench.run(&["fails-anywhere", "-o", "known.txt"]).exits(1);
    bench.profile = "stray-thread";
    let gate = ["fails-anywhere", "--baseline", "known.txt"];
    assert!(bench.run(&gate).exits(1).errors.contains("a stray thread faulted"));
    bench.run(&[&gate[..], &["--accept"]].concat()).exits(0);
    bench.run(&gate).exits(0);
}
