//! Linking tests, finding the command, and CMake.

use std::fs;

use faultpad_tests::{bounded, examples, has_tool, printed};

use crate::{PREFIX, Program, complaint};

#[test]
fn the_order_does_not_depend_on_the_linker() {
    let [one, other] = ["gcc -O0 portable.c linux.c", "gcc -O2 -flto linux.c portable.c"]
        .map(|command| printed(&mut Program::compiled(command).run(&["--list"]), 0));
    assert_eq!(one, other);
    let ids: Vec<_> = one.lines().filter_map(|line| line.split('\t').next()).collect();
    assert_eq!(ids[..3], ["crash/before_exit", "crash/after_failure", "crash/other_signal"]);
    assert!(ids.contains(&"pass/NULL"), "{ids:?}");
}

#[test]
fn the_command_is_found_on_the_path_if_the_prefix_lacks_it() {
    let source = "#include <faultpad_test.h>\nTEST(a, b) {}";
    let program =
        Program::with_package("gcc -ffile-prefix-map=/=/moved/ -x c -", "faultpad-test", source);
    for arguments in [&[][..], &["--in-process"]] {
        let complaint = complaint(&mut program.run(arguments), 2);
        assert!(complaint.contains("need the faultpad command") && complaint.contains("/moved/"));
        program.run(arguments).env("PATH", PREFIX.join("bin")).assert().success();
    }
}

#[test]
fn the_manuals_examples_pass() {
    let source = examples("docs/c-tests.md", "c").concat();
    let program = Program::with_package("gcc -x c -", "faultpad-test", &source);
    let report = printed(&mut program.run(&[]), 1);
    let bad = report.lines().filter(|it| it.starts_with("OBS|res|") && !it.contains("|pass|"));
    assert_eq!(bad.filter_map(|it| it.split('|').nth(2)).collect::<Vec<_>>(), ["words/two_spaces"]);
}

#[test]
fn ctest_has_a_test_for_each() {
    if !has_tool("cmake") {
        return;
    }
    let folder = tempfile::TempDir::new().unwrap();
    let tests = r#"#include <faultpad_test.h>
        static const struct { const char *name; } rows[] = {{"[;"}, {"x"}};
        TEST_EACH(a, row, rows) {}
        TEST(a, skips) { SKIP("no"); }
        TEST(a, fails) { EXPECT(0); }"#;
    fs::write(folder.path().join("tests.c"), tests).unwrap();
    fs::write(folder.path().join("CMakeLists.txt"), &examples("docs/c-tests.md", "cmake")[0])
        .unwrap();
    let tool = |name, arguments: &[&str], status| {
        let mut command = bounded(name);
        printed(
            command.current_dir(&folder).env("CMAKE_PREFIX_PATH", &*PREFIX).args(arguments),
            status,
        )
    };
    tool("cmake", &["-B", "build"], 0);
    tool("cmake", &["--build", "build"], 0);
    let shown = tool("ctest", &["--test-dir", "build"], 8);
    for (id, result) in [
        ("a/row/[;", "Passed"),
        ("a/row/x", "Passed"),
        ("a/skips", "Skipped"),
        ("a/fails", "Failed"),
    ] {
        assert!(shown.lines().any(|it| it.contains(id) && it.contains(result)), "{shown}");
    }
}
