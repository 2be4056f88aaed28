//! A user's suite as a test target: `suite/example` under `cargo test` and `cargo nextest`.

use faultpad_tests::{BUILD_LIMIT, bounded, has_tool, program, workspace};

use crate::run::{Run, example};

fn cargo(subcommand: &[&str], arguments: &[&str]) -> Run {
    let mut command = bounded(env!("CARGO"));
    command.current_dir(workspace()).args(subcommand).env("CARGO_TERM_COLOR", "never");
    command.args(["--package", "faultpad-example", "--test", "calc"]).args(arguments);
    Run::of(command.env_remove("NEXTEST_PROFILE").timeout(BUILD_LIMIT))
}

fn hazards_as_test(arguments: &[&str]) -> Run {
    Run::of(bounded(example("hazards")).env("AS_TEST", "1").args(arguments))
}

#[track_caller]
fn assert_shows(output: &str, parts: &[&str]) {
    for part in parts {
        assert!(output.contains(part), "no {part:?}");
    }
}

#[test]
fn the_example_finds_each_bug_of_its_library_and_blames_nothing_else() {
    let run = Run::of(bounded(program("faultpad-example")).arg("200-bad")).exits(1).verified();
    let mut story = run.story();
    // AArch64 does not trap on it.
    let division = if cfg!(target_arch = "x86_64") { "crash 0x8" } else { "fail" };
    assert!(story.remove(4).starts_with(&format!("zero-divisor: {division}")));
    assert!(story.remove(2).starts_with("known-name: retry fail"));
    assert_eq!(
        story,
        [
            "stray-operator: pass",
            "unknown-name: crash 0xb",
            "known-name: pass",
            "deep-brackets: crash 0xb",
            "open-bracket: lost exit 0x1",
            "empty: pass",
        ]
    );
}

#[test]
fn cargo_test_shows_a_crash_as_a_failure_with_its_detail() {
    assert_shows(
        &cargo(&["test"], &[]).exits(101).out,
        &[
            "running 10 tests",
            "test 100-good/computes/brackets ... ok",
            "test 200-bad/unknown-name ... FAILED",
            "---- 200-bad/unknown-name ----\ncrash: SIGSEGV",
            "---- 200-bad/known-name ----\nretry: 200-bad/known-name  at first fail",
            "stack overflow",
            "lost: exit: the process exited with status 1",
            "test result: FAILED. 5 passed; 5 failed; 0 ignored; 0 measured; 0 filtered out",
        ],
    );
}

#[test]
fn an_editor_gets_each_event_as_json() {
    let out = cargo(&["test"], &["--", "-Zunstable-options", "--format=json", "--show-output"])
        .exits(101)
        .out;
    let events: Vec<serde_json::Value> =
        out.lines().map(|it| serde_json::from_str(it).expect(it)).collect();
    let [first, tests @ .., last] = &events[..] else { panic!("{out}") };
    assert_eq!((first["test_count"].as_u64(), tests.len()), (Some(10), 20));
    assert!(last["event"] == "failed" && last["passed"] == 5 && last["failed"] == 5, "{last}");
    for pair in tests.chunks(2) {
        assert!(pair[0]["event"] == "started" && pair[0]["name"] == pair[1]["name"], "{pair:?}");
    }
    let crash = tests.iter().rfind(|it| it["name"] == "200-bad/unknown-name").unwrap();
    assert_shows(crash["stdout"].as_str().unwrap(), &["crash: SIGSEGV"]);
}

#[test]
fn cargo_test_lists_and_filters() {
    let test = |arguments| cargo(&["test"], arguments).exits(0).out;
    assert_shows(&test(&["--", "--list"]), &["200-bad/empty: test\n", "10 tests, 0 benchmarks"]);
    for (arguments, passed) in [
        (&["computes"][..], 3),
        (&["--", "--skip", "200-bad", "--test-threads=1", "--nocapture"], 3),
        (&["--", "--exact", "200-bad/known-name"], 1),
        (&["--", "--exact", "known-name"], 0),
        (&["-q", "empty"], 1),
    ] {
        let totals =
            format!("ok. {passed} passed; 0 failed; 0 ignored; 0 measured; {} f", 10 - passed);
        assert_shows(&test(arguments), &[&totals]);
    }
}

#[test]
fn cargo_nextest_lists_filters_and_shows_a_crash() {
    if !has_tool("cargo-nextest") {
        return;
    }
    assert_eq!(cargo(&["nextest", "list"], &[]).exits(0).out.matches("0-").count(), 10);
    assert_shows(&cargo(&["nextest", "run"], &["computes"]).exits(0).errors, &["3 passed"]);
    // Each check has a process of its own there, so `known-name` is nobody's victim.
    let run = cargo(&["nextest", "run"], &["--no-fail-fast"]).exits(100);
    assert_shows(&run.errors, &["6 passed", "4 failed", "crash: SIGSEGV", "lost: exit"]);
}

#[test]
fn skips_and_sweeps_are_ignored_and_a_prerequisite_runs_unseen() {
    let run = hazards_as_test(&["900-last/passes", "skips", "strlen/null"]).exits(0);
    assert_shows(
        &run.out,
        &[
            "passes ... ok",
            "ignored, nothing to learn",
            "ignored, a sweep",
            "1 passed; 0 failed; 3 ign",
        ],
    );
    assert!(!run.out.contains("100-first"));
    let run = hazards_as_test(&["--ignored", "strlen/null"]).exits(0);
    assert_shows(&run.out, &["null ... ok (crash: SIGSEGV", "2 passed"]);
}

#[test]
fn a_test_whose_prerequisite_is_lost_fails_the_run() {
    let run = hazards_as_test(&["needs-a-lost-check"]).exits(101);
    assert_shows(&run.out, &["test 200-losses/exits ... FAILED"]);
}

#[test]
fn a_run_that_attempts_nothing_gives_2_unless_it_is_one_of_nextests() {
    let run = |nextest: bool| {
        let mut command = bounded(example("hazards"));
        command.env("AS_TEST", "1").env_remove("NEXTEST").envs(nextest.then_some(("NEXTEST", "1")));
        Run::of(command.arg("is-not-callable"))
    };
    assert_shows(&run(false).refuses("no check was attempted").out, &["test result: FAILED"]);
    assert_shows(&run(true).exits(0).out, &["test result: ok"]);
}

#[test]
fn what_comes_to_light_after_a_result_fails_a_test_too() {
    for (filters, shown) in [
        (&["late/"][..], ["---- 040-threads/late/starts-a-worker ----", "1 passed; 1 failed"]),
        (&["handler-dies"], ["exited with status 23 in its exit handlers", "1 passed; 1 failed"]),
        (
            &["interrupts", "needs-the-failing"],
            ["---- 020-once/then-fails ----", "0 passed; 2 failed"],
        ),
        (
            &["damage/culprit", "victim/fails"],
            ["fails only after 030-damage/culprit", "1 passed; 1 failed"],
        ),
    ] {
        assert_shows(&crate::run::Sequences::new().run_as_test(filters).exits(101).out, &shown);
    }
}
