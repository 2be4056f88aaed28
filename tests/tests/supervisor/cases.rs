//! What no guard can catch: each case gets its true outcome, and the run goes on.

use faultpad_tests::bounded;

use crate::run::{Run, SHORT, built_in, example, hazards};

/// Runs the checks between a prerequisite and the check that needs it, and gives their story.
#[track_caller]
fn between(filter: &str, status: i32) -> Vec<String> {
    let run = hazards(&[SHORT, filter, "900-last/passes"]).exits(status).verified();
    let story = run.story();
    let [first, middle @ .., last] = &story[..] else { panic!("{story:?}") };
    assert_eq!([first, last], ["passes: pass"; 2]);
    middle.to_vec()
}

#[track_caller]
fn assert_lost(name: &str, how: &str) {
    assert_eq!(between(&format!("200-losses/{name}"), 1), [format!("{name}: lost {how}")]);
}

#[test]
fn a_spin_is_lost_by_timeout() {
    assert_lost("spins", "timeout");
    assert_lost("spins-with-signals-blocked", "timeout");
}

#[test]
fn a_wait_that_never_ends_is_lost_by_timeout() {
    assert_lost("blocks-in-read", "timeout");
    assert_lost("stops-itself", "timeout");
}

#[test]
fn the_timeout_is_for_each_check_and_not_for_the_run() {
    let run = hazards(&[SHORT, "takes-its-time"]).exits(0).verified();
    assert_eq!(run.records("tally"), [["6", "0", "0", "0", "0"]]);
}

#[test]
fn a_death_is_lost_with_its_status_or_the_consoles_signal() {
    assert_lost("exits", "exit 0x0");
    assert_lost("kills-itself", "signal 0x9");
    assert_lost("raises-sigusr1", "signal 0x1e");
    assert_lost("faults-with-signals-blocked", "signal 0xb");
}

#[test]
fn a_lost_check_has_one_try_is_in_no_tally_and_satisfies_no_prerequisite() {
    let run = hazards(&["100-first", "needs-a-lost-check"]).exits(1).verified();
    assert_eq!(run.story(), ["passes: pass", "exits: lost exit 0x0", "needs-a-lost-check: skip"]);
    assert_eq!(run.records("try").len(), 2);
    assert_eq!(run.records("lost")[0][3], "the process exited with status 0");
    assert_eq!(run.records("tally"), [["1", "0", "0", "1", "0"]]);
}

#[test]
fn a_run_whose_last_check_is_lost_still_ends() {
    assert_eq!(hazards(&["exits"]).exits(1).verified().story(), ["exits: lost exit 0x0"]);
}

#[test]
fn a_prerequisite_outlives_many_relaunches() {
    let run = hazards(&["exits", "kills", "sigusr1", "honest", "900-last/passes"]).verified();
    assert!(run.records("process").len() >= 4);
    assert_eq!(run.story().last().unwrap(), "passes: pass");
}

#[test]
fn the_victim_of_a_held_lock_passes_in_a_fresh_process() {
    let story = between("300-damage/lock/", 1);
    assert_eq!(story, ["lock/culprit: crash 0xb", "lock/victim: retry lost", "lock/victim: pass"]);
}

#[test]
fn the_victim_of_a_damaged_heap_passes_in_a_fresh_process() {
    let story = between("300-damage/heap/", 1);
    let [culprit, retry, victim] = &story[..] else { panic!("{story:?}") };
    assert_eq!([culprit, victim], ["heap/culprit: crash 0xb", "heap/victim: pass"]);
    assert!(retry.starts_with("heap/victim: retry crash"), "{retry}");
}

#[test]
fn a_retry_keeps_the_first_outcome_and_only_the_fresh_measures_stand() {
    let run = hazards(&["300-damage/state/"]).exits(1).verified();
    let [retry] = &run.records("retry")[..] else { panic!() };
    assert_eq!(retry[..2], ["300-damage/state/victim", "fail"]);
    assert!(retry[3].contains("half updated"));
    assert_eq!(run.story().last().unwrap(), "state/victim: pass");
    assert_eq!(run.records("measure").iter().map(|it| it[3]).collect::<Vec<_>>(), ["0x0"]);
    let kinds: Vec<_> = run.out.lines().map(|line| line.split('|').nth(1).unwrap()).collect();
    assert!(kinds.windows(5).any(|it| it == ["try", "process", "measure", "retry", "res"]));
}

#[test]
fn a_fault_after_another_check_replaced_the_handler_is_a_crash() {
    assert_eq!(
        between("300-damage/handler/", 1),
        ["handler/culprit: pass", "handler/victim: retry lost 0xb", "handler/victim: crash 0xb"]
    );
}

#[test]
fn a_crash_that_leaves_libc_locked_is_still_recorded() {
    assert!(between("libc-locks", 1)[0].starts_with("libc-locks/culprit: crash"));
    let run = hazards(&["--in-process", "libc-locks", "900-last/passes"]).exits(1).verified();
    assert_eq!(run.records("tally"), [["2", "0", "0", "0", "1"]]);
}

#[test]
fn a_result_that_repeats_gets_no_retry() {
    for (check, tally) in [("fails", ["0", "0", "1"]), ("is-partial", ["0", "1", "0"])] {
        let run = hazards(&["honest/culprit", &format!("honest/{check}")]).exits(1).verified();
        assert_eq!(run.records("process"), [["2"]], "it was repeated");
        assert!(run.records("retry").is_empty());
        assert_eq!(run.records("tally")[0][..3], tally);
    }
}

#[test]
fn a_bad_result_with_no_crash_before_it_is_not_repeated() {
    assert!(hazards(&["100-first", "anywhere"]).exits(1).records("process").is_empty());
}

#[test]
fn expected_crashes_are_not_repeated() {
    let run = built_in(&["--self-test=40", "fault-guard-self"]).exits(0).verified();
    assert_eq!(run.records("tally"), [["0", "0", "0", "0", "41"]]);
    assert!(run.records("process").is_empty());

    let run = hazards(&["--sweep", "strlen/null"]).exits(0).verified();
    assert_eq!(run.records("tally"), [["0", "0", "0", "0", "2"]]);
    assert!(run.records("process").is_empty());
}

#[test]
fn a_sweep_case_that_fails_because_of_a_crash_is_not_blamed() {
    let run = hazards(&["--sweep", "state/culprit", "strlen/victim"]).verified();
    assert_eq!(run.story().last().unwrap(), "sweep/strlen/victim: pass");
}

#[test]
fn checks_that_print_fork_and_close_descriptors_leave_the_report_alone() {
    let run = hazards(&["--nocapture", "400-mischief", "900-last/passes"]).exits(0).verified();
    assert_eq!(run.records("tally"), [["7", "0", "0", "0", "0"]]);
    assert!(!run.out.contains("forged"));
    for printed in ["forged from Rust", "forged from C", "printed once"] {
        assert_eq!(run.errors.matches(printed).count(), 1, "{printed}");
    }
}

#[test]
fn printing_and_forking_are_harmless_with_no_supervisor_too() {
    let run = hazards(&["--in-process", "mischief/prints", "forks"]).exits(0).verified();
    assert_eq!(run.records("tally"), [["3", "0", "0", "0", "0"]]);
    assert_eq!(run.errors.matches("printed once").count(), 1);
}

#[test]
fn an_overrun_from_either_side_stops_short_of_the_records() {
    let story = between("500-overruns", 1);
    assert_eq!(story, ["upwards: crash 0xb", "downwards: crash 0xb"]);
}

#[test]
fn many_checks_give_the_same_results_with_and_without_a_supervisor() {
    let run = |options: &[&str]| {
        let run = Run::of(bounded(example("many_checks")).env("CHECKS", "5000").args(options));
        run.exits(1).verified()
    };
    let supervised = run(&[]);
    assert_eq!(supervised.records("tally"), [["4950", "0", "0", "0", "50"]]);
    assert_eq!(supervised.records("process").len(), 49);
    assert!(supervised.story() == run(&["--in-process"]).story());
}
