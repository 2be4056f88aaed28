//! The built-in suite under each of the loader's profiles.

use std::os::unix::process::ExitStatusExt;

use faultpad_tests::eboot::{App, DELIVERIES, Run};

const SELF_TEST: &str = "000-boot/fault-guard-self-test";
const GUARDED: [&str; 7] = [
    "console",
    "dlsym-only",
    "underscore-only",
    "shadps4-main",
    "shadps4-0.18",
    "futex-faults",
    "stray-thread",
];

fn self_test(profile: &str) -> Run {
    App::suite().run(profile, &["--self-test"])
}

#[track_caller]
fn assert_guard(run: &Run, state: &str, findings: &[&str]) {
    let guard = run.record("guard");
    assert_eq!(guard[0], state);
    for finding in findings {
        assert!(guard[1].split(' ').any(|word| word == *finding), "{finding} in {guard:?}");
    }
}

#[track_caller]
fn assert_died_in_the_self_test(run: &Run) {
    assert!(run.text.lines().last().unwrap().starts_with(&format!("OBS|try|{SELF_TEST}|")));
    assert_eq!(run.status.signal(), Some(libc::SIGSEGV));
}

/// Checks passed in many sections after this one. Some sections are of libraries that the loader lacks.
#[track_caller]
fn assert_ran_on_after(run: &Run, section: &str) {
    let tallies = run.records("sectiontally");
    assert!(tallies.iter().filter(|tally| tally[0] > section && tally[1] != "0").count() >= 10);
}

#[test]
fn a_fault_is_a_crash_and_the_run_goes_on() {
    for profile in GUARDED {
        let run = self_test(profile);
        assert_guard(&run, "on", &[]);
        let results = run.records("res");
        let result = results.iter().find(|result| result[0] == SELF_TEST).unwrap();
        assert_eq!(result[1..3], ["crash", "0xb"]);
        run.assert_complete();
    }
}

#[test]
fn a_thousand_faults_are_caught_in_one_process() {
    for profile in GUARDED {
        let run = App::suite().run(profile, &["--self-test=1000"]);
        let count = |status| run.ids(status).iter().filter(|id| id.starts_with(SELF_TEST)).count();
        // With no `sigaltstack` a stack overflow would be fatal, so that way in eight is skipped.
        let skipped = if profile == "underscore-only" { 125 } else { 0 };
        assert_eq!((count("crash"), count("skip")), (1001 - skipped, skipped));
        run.assert_complete();
    }
}

#[test]
fn a_stack_overflow_is_named_on_the_suites_thread_and_on_a_worker() {
    for profile in DELIVERIES {
        let run = App::suite().run(profile, &["--self-test=40", "stack-overflow"]);
        let results = run.records("res");
        assert!(results.iter().all(|res| res[1] == "crash" && res[3].contains("stack overflow")));
        for ending in ["stack-overflow", "stack-overflow-on-a-worker"] {
            assert!(results.iter().any(|res| res[0].ends_with(ending)));
        }
    }
}

#[test]
fn the_import_is_called_where_dlsym_offers_the_same() {
    let run = self_test("console");
    for name in ["sigaction", "sigprocmask", "pthread_sigmask", "sigaltstack", "scePthreadSelf"] {
        assert_guard(&run, "on", &[&format!("{name}=import")]);
        assert!(run.called(name, "import") && !run.called(name, "dlsym"), "{name}");
    }
    assert_eq!(run.ids("crash"), [SELF_TEST]);
    assert_ran_on_after(&run, "000-boot");
    // Later sections call these two spellings in order to check them.
    let boot = App::suite().run("console", &["--self-test", "000-boot/"]);
    assert!(boot.called("sigaction", "import"));
    assert!(!boot.called("_sigaction", "import") && !boot.called("_sigprocmask", "import"));
}

#[test]
fn dlsym_finds_what_is_not_bound() {
    let run = self_test("dlsym-only");
    assert_guard(&run, "on", &["sigaction=dlsym", "sigaltstack=dlsym", "scePthreadExit=dlsym"]);
    assert!(run.called("sigaction", "dlsym"));
}

#[test]
fn an_underscored_spelling_stands_in_for_a_missing_one() {
    let findings = ["sigaction=missing", "_sigaction=import", "_sigprocmask=import"];
    assert_guard(&self_test("underscore-only"), "on", &findings);
}

#[test]
fn onstack_is_avoided_only_where_it_kills() {
    for profile in DELIVERIES {
        let run = App::suite().run(profile, &["000-boot/"]);
        let avoided = run.record("guard")[1].contains("SA_ONSTACK=avoided");
        assert_eq!(avoided, profile == "shadps4-main");
    }
}

#[test]
fn stubs_are_found_out() {
    let run = self_test("stub-signals");
    assert_guard(&run, "off", &["sigaction=stub", "_sigaction=stub", "sigaltstack=stub"]);
    assert_died_in_the_self_test(&run);
}

#[test]
fn missing_primitives_are_named() {
    let run = self_test("no-signals");
    assert_guard(&run, "off", &["sigaction=missing", "_sigaction=missing"]);
    assert_died_in_the_self_test(&run);
}

#[test]
fn trying_to_install_adds_no_way_to_die() {
    for profile in ["stub-signals", "no-signals"] {
        App::suite().run(profile, &[]).assert_complete();
    }
}

#[test]
fn with_no_guard_a_fault_ends_the_process() {
    let run = App::suite().run("console", &["--no-guard", "--self-test"]);
    assert_guard(&run, "off", &[]);
    assert_died_in_the_self_test(&run);
}

#[test]
fn a_fault_inside_the_futex_is_the_crash_of_its_check() {
    let run = App::suite().run("futex-faults", &[]);
    let crashes = run.ids("crash");
    assert!(!crashes.is_empty() && crashes.iter().all(|id| id.starts_with("032-syncaddr/")));
    assert_ran_on_after(&run, "032-syncaddr");
    run.assert_complete();
}

#[test]
fn where_the_futex_is_a_stub_its_first_check_fails_and_the_rest_skip() {
    let run = App::suite().run("shadps4-main", &["032-syncaddr/"]);
    let results = run.records("res");
    let futex = results.iter().filter(|res| res[0].starts_with("032-syncaddr/"));
    let statuses: Vec<_> = futex.map(|res| res[1]).collect();
    assert_eq!(statuses[..2], ["fail", "skip"]);
    assert!(statuses[1..].iter().all(|&status| status == "skip"));
}

#[test]
fn a_stray_thread_ends_alone_and_is_reported() {
    let added = DELIVERIES.map(|profile| vec!["--profile", profile, "--stray-thread"]);
    for options in added.into_iter().chain([vec!["--profile", "stray-thread"]]) {
        let run = App::suite().run_with(&options, &["--self-test=16", "000-boot/"]);
        assert_eq!(run.record("incident")[..4], ["", "stray-fault", "signal", "0xb"]);
        assert_eq!(run.ids("crash").len(), 17);
        run.assert_complete();
    }
}

/// The lists are what the emulator itself did: see `docs/shadps4.md`.
#[test]
fn the_shadps4_profiles_break_the_signal_checks_that_the_emulator_breaks() {
    let main = [
        "019-posixerr/sigprocmask-sets-errno",
        "027-sigmask/sigkill-cannot-be-blocked",
        "027-sigmask/new-thread-inherits-the-mask",
        "027-sigmask/sigsuspend-opens-the-mask-for-a-while",
    ];
    let release = [
        "019-posixerr/sigprocmask-sets-errno",
        "026-signal/raise-returns-after-the-handler",
        "026-signal/query-changes-nothing",
        "026-signal/query-gives-the-flags",
        "026-signal/siginfo-names-the-signal",
        "026-signal/nodefer-leaves-the-signal-open",
        "026-signal/resethand-restores-the-default",
        "026-signal/ignored-signal-is-dropped",
        "026-signal/tiny-alternate-stack-is-refused",
        "026-signal/onstack-moves-the-handler",
        "027-sigmask/block-adds-to-the-mask",
        "027-sigmask/unblock-takes-from-the-mask",
        "027-sigmask/setmask-replaces-the-mask",
        "027-sigmask/change-gives-the-old-mask",
        "027-sigmask/unknown-change-is-refused",
        "027-sigmask/sigprocmask-sets-the-threads-mask",
        "027-sigmask/blocked-signal-waits-for-unblock",
    ];
    for (profile, broken) in [("shadps4-main", &main[..]), ("shadps4-0.18", &release)] {
        let run = App::suite().run(profile, &["019-posixerr/sig", "026-signal/", "027-sigmask/"]);
        let mut seen = [run.ids("fail"), run.ids("crash")].concat();
        // The lists are of the first spelling, and 0.18 has not run the check of high signals.
        seen.retain(|id| id.matches('/').count() == 1 && !id.ends_with("mask-keeps-high-signals"));
        let mut broken = broken.to_vec();
        seen.sort_unstable();
        broken.sort_unstable();
        assert_eq!(seen, broken, "{profile}");
    }
}
