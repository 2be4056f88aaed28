//! A program of C tests has the options and the exit status of `faultpad run`.

use faultpad_tests::{bounded, faultpad, has_tool, printed, records};

use crate::{Program, complaint};

const MIXED: &str = "
TEST(a, passes) {}
TEST(a, skips) { SKIP(\"no\"); }
TEST(b, fails) { ASSERT(0); }
TEST(b, crashes) { abort(); }
TEST(c, exits) { exit(0); }
TEST(c, leaves) { _exit(0); }
";

#[test]
fn the_exit_status_follows_the_results() {
    let program = Program::of(MIXED);
    let statuses = [
        ("a/", 0),
        ("skips", 0),
        ("fails", 1),
        ("crashes", 1),
        ("exits", 1),
        ("leaves", 1),
        ("nothing", 2),
        ("--wrong", 2),
        ("--help", 0),
    ];
    for mode in ["-j1", "--in-process"] {
        for (argument, status) in statuses {
            program.run(&[mode, argument]).assert().code(status);
        }
    }
}

#[test]
fn a_baseline_accepts_known_failures() {
    let program = Program::of(MIXED);
    for mode in ["-j1", "--in-process"] {
        program.run(&[mode, "a/", "b/", "-o", "known.txt"]).assert().code(1);
        faultpad().arg("verify").arg(program.0.path().join("known.txt")).assert().success();
        program.run(&[mode, "a/", "b/", "--baseline", "known.txt"]).assert().success();
    }
}

#[test]
fn an_assert_leaves_the_process_trusted() {
    let program = Program::of("TEST(a, one) { ASSERT(0); } TEST(a, two) { ASSERT(0); }");
    let report = printed(&mut program.run(&[]), 1);
    assert_eq!((records(&report, "res").len(), records(&report, "process").len()), (2, 0));
}

#[test]
fn an_expected_fault_cannot_damage_the_next_test() {
    let program = Program::of(
        "static volatile int is_locked;
         TEST(a, aborts, .signal = SIGABRT) { is_locked = 1; abort(); }
         TEST(a, next) { EXPECT(!is_locked); }
         TEST(a, last, .signal = SIGABRT) { abort(); }",
    );
    program.run(&[]).assert().success();
}

#[test]
fn a_long_timeout_of_its_own_outlasts_that_of_the_run() {
    let program = Program::of("TEST(a, slow, .timeout = 60) { sleep(2); }");
    program.run(&["--timeout=1"]).assert().success();
}

#[test]
fn a_failure_outside_any_test_fails_the_run() {
    let program = Program::of(
        "static void late(void) { EXPECT_EQ(1, 2); } TEST(a, registers) { atexit(late); }",
    );
    let output = program.run(&[]).assert().code(1).get_output().clone();
    let text = [output.stdout, output.stderr].concat();
    assert!(String::from_utf8_lossy(&text).contains("outside any test"));
}

#[test]
fn a_debugger_stops_in_the_test() {
    if has_tool("gdb") {
        let program = Program::of(MIXED);
        let commands = ["break test_b__crashes", "run", "continue", "backtrace"];
        let mut gdb = bounded("gdb");
        gdb.args(["-batch", "-nx", "-iex", "set debuginfod enabled off"]);
        gdb.args(commands.iter().flat_map(|it| ["-ex", it]));
        let shown =
            printed(gdb.arg("--args").arg(program.path()).args(["--no-guard", "crashes"]), 0);
        for part in ["Breakpoint 1, test_b__crashes", "signal SIGABRT", "in test_b__crashes"] {
            assert!(shown.contains(part), "{shown}");
        }
    }
}

#[test]
fn a_wrong_suite_is_refused_with_its_cause() {
    for (tests, cause) in [
        ("", "has no TEST"),
        ("TEST(a, b, .exit_status = -1) {}", "<stdin>:4: .exit_status must be from 0 to 255"),
        ("TEST(a, b, .timeout = -1) {}", ".timeout must be"),
        ("TEST(a, b, .signal = 6, .exit_status = 0) {}", "cannot expect both"),
        (
            r#"static const struct { char *name; } rows[] = {{"x"}, {"x"}}; TEST_EACH(a, b, rows) {}"#,
            r#"two checks have the id "a/b/x""#,
        ),
    ] {
        let complaint = complaint(&mut Program::of(tests).run(&[]), 2);
        assert!(complaint.contains(cause), "{complaint}");
    }
}
