//! `--jobs`: the same report, sooner.

use std::collections::HashSet;
use std::fs;

use faultpad_tests::bounded;

use crate::run::{Run, Sequences, built_in, example, hazards};

/// The records that must not depend on the number of jobs. Details may hold addresses.
fn essence(run: &Run) -> Vec<String> {
    let fields = |line: &str| line.split('|').take(5).collect::<Vec<_>>().join("|");
    let is_essential =
        |line: &&str| !["process", "time", "measure"].contains(&line.split('|').nth(1).unwrap());
    run.out.lines().filter(is_essential).map(fields).collect()
}

#[test]
fn checks_run_side_by_side() {
    let run = Sequences::new().run(&["-j2", "--timeout=100", "jobs/meets"]).exits(0).verified();
    assert_eq!(run.story(), ["meets/0: pass", "meets/1: pass"]);
}

#[test]
fn the_report_is_that_of_a_serial_run() {
    let many = |jobs| {
        Run::of(bounded(example("many_checks")).env("CHECKS", "3000").arg(jobs)).exits(1).verified()
    };
    assert!(essence(&many("-j1")) == essence(&many("-j3")));

    // Losses, skips, and prerequisites in other sections that pass or are lost.
    let checks = [
        "--self-test=5",
        "100-first",
        "exits",
        "kills",
        "honest",
        "last/passes",
        "last/needs",
        "last/skips",
    ];
    let run = |jobs| hazards(&[&[jobs], &checks[..]].concat()).exits(1).verified();
    let serial = essence(&run("-j1"));
    for jobs in ["-j2", "-j7", "-j0"] {
        assert_eq!(essence(&run(jobs)), serial);
    }
}

#[test]
fn a_check_has_the_state_of_its_prerequisites_in_any_job() {
    let run = |jobs| Sequences::new().run(&[jobs, "010-state"]).exits(1).verified().story();
    assert_eq!(run("-j4"), run("-j1"));
}

#[test]
fn the_built_in_suite_has_the_same_results_with_any_number_of_jobs() {
    let serial = built_in(&["-j1"]).verified();
    for jobs in ["-j2", "-j5"] {
        let parallel = built_in(&[jobs]).verified();
        assert_eq!(parallel.status, serial.status);
        assert!(parallel.records("res") == serial.records("res"));
    }
}

#[test]
fn each_launch_has_a_scratch_folder_of_its_own_which_is_removed() {
    let sequences = Sequences::new();
    let launches = sequences.run(&["-j2", "scratch-folder"]).exits(0).records("process").len() + 1;
    let folders: HashSet<_> = sequences.take_note("folders").into_iter().collect();
    assert!(launches > 1 && folders.len() == launches);
    assert!(folders.iter().all(|folder| !fs::exists(folder).unwrap()));
}

#[test]
fn a_suite_of_your_own_is_serial_unless_it_asks() {
    assert!(Sequences::new().run(&["before/"]).exits(0).records("process").is_empty());
}

#[test]
fn a_bad_number_of_jobs_is_refused() {
    for count in ["many", "-1", "100000"] {
        hazards(&[&format!("--jobs={count}")]).refuses("a number of processes from 0 to 1024");
    }
    hazards(&["-j2", "--in-process"]).refuses("--in-process");
}
