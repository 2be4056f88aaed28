//! Each test in the folder `c` gets the status that its section names, for the right reason.

use faultpad_tests::{assert_ended, has_tool, printed, records};

use crate::Program;

/// Each test's failures in order, without their places.
const PORTABLE: &[(&str, &[&str])] = &[
    (
        "fail/goes_on",
        &[
            "2 + 2: wanted -1, saw 4",
            "7u: wanted anything but 7, saw 7",
            r#"NULL: wanted "a\n", saw NULL"#,
            r#""abd": wanted "abc", saw "abd" (byte 2 differs)"#,
            "wanted [01, 02], saw [01, 03] (byte 1 differs)",
            "wanted 1.0 within 0.5, saw NaN",
            "1 > 2: wanted true, saw false",
        ],
    ),
    ("fail/stops", &["portable.c:24: 2: wanted 1, saw 2"]),
    ("fail/length/two-words", &["strlen(row->text): wanted 9, saw 3"]),
    ("fail/explained", &["wanted 1, saw 2", "in round 7"]),
    ("fail/on_purpose", &["3 is odd"]),
    ("fail/setup", &["fixture"]),
    ("fail/teardown_after_assert", &["0: wanted true", "fixture"]),
    ("fail/no_signal", &["wanted SIGABRT, saw a return"]),
    ("fail/does_not_block", &["nothing: wanted it to block for 30s, saw a return"]),
    ("fail/timeout", &["wanted a return within 50ms"]),
    ("skip/body", &["not today"]),
    ("crash/after_failure", &["SIGSEGV", "wanted 1, saw 2", "fixture"]),
    ("crash/other_signal", &["SIGSEGV", "wanted SIGABRT, saw SIGSEGV"]),
];

const LINUX: &[(&str, &[&str])] = &[
    ("fail/other_status", &["wanted an exit with status 3, saw an exit with status 4"]),
    ("fail/no_exit", &["wanted an exit with status 0, saw a return"]),
    ("fail/failure_before_exit", &["wanted 5, saw 6"]),
    ("fail/assert_before_exit", &["0: wanted true"]),
    ("fail/on_own_thread", &["argument: wanted true"]),
    ("fail/in_own_child", &["child != 0: wanted true"]),
];

const EXCEPTIONS: &[(&str, &[&str])] = &[
    ("fail/objects", &[r#"wanted "abc", saw "abd""#, "wanted equal values"]),
    ("fail/throws", &["an exception escaped: out of cheese"]),
    ("fail/setup_throws", &["it is not a std::exception"]),
    ("fail/assert_runs_destructors", &["false: wanted true", "destroyed"]),
];

/// A test's detail, and its further failures.
fn reasons<'a>(report: &'a str, id: &str) -> Vec<&'a str> {
    let field = |kind, at: usize| {
        records(report, kind).into_iter().filter(|it| it[0] == id).map(move |it| it[at])
    };
    field("res", 3).chain(field("failure", 1)).collect()
}

#[track_caller]
fn assert_verdicts(report: &str, expected: &[&[(&str, &[&str])]]) {
    assert_ended(report);
    let results = records(report, "res");
    assert_eq!(records(report, "meta")[0][2], results.len().to_string(), "{report}");
    for result in results {
        assert_eq!(result[0].split('/').next(), Some(result[1]), "{result:?}");
    }
    for kind in ["retry", "incident", "lost"] {
        assert_eq!(records(report, kind), [[""; 0]; 0]);
    }
    for (id, wanted) in expected.concat() {
        let seen = reasons(report, id);
        let matches = seen.iter().zip(wanted).all(|(seen, wanted)| seen.contains(wanted));
        assert!(matches && seen.len() == wanted.len(), "{id}: {seen:#?}");
    }
    let flood = reasons(report, "fail/flood");
    assert!(flood[999].ends_with("saw 999") && flood[1000].starts_with("500 more"), "{flood:?}");
}

#[test]
fn in_c_with_each_compiler_and_c_library() {
    let compilers = ["gcc -O0", "clang -O2 -Wl,--gc-sections", "musl-gcc -O2", "musl-gcc -static"];
    for compiler in compilers.into_iter().filter(|it| has_tool(it.split(' ').next().unwrap())) {
        let program = Program::compiled(&format!("{compiler} -std=c11 portable.c linux.c"));
        assert_verdicts(&printed(&mut program.run(&[]), 1), &[PORTABLE, LINUX]);
    }
}

#[test]
fn in_cxx_with_each_compiler() {
    for compiler in ["g++", "clang++"].into_iter().filter(|it| has_tool(it)) {
        let program =
            Program::compiled(&format!("{compiler} -std=c++20 -x c++ portable.c exceptions.cpp"));
        assert_verdicts(&printed(&mut program.run(&[]), 1), &[PORTABLE, EXCEPTIONS]);
    }
}

#[test]
fn in_one_process_and_in_several() {
    let program = Program::compiled("gcc portable.c linux.c");
    for option in ["--in-process", "-j3"] {
        assert_verdicts(&printed(&mut program.run(&[option]), 1), &[PORTABLE, LINUX]);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn as_an_eboot_under_each_profile() {
    use faultpad_tests::eboot::DELIVERIES;
    use faultpad_tests::{faultpad, loader};

    let elf = Program::with_package("gcc -g portable.c", "faultpad-test-ps4", "");
    let title = elf.0.path().join("title");
    faultpad().arg("pack").arg(elf.path()).arg("--out").arg(&title).assert().success();
    for profile in DELIVERIES {
        let mut run = faultpad();
        run.args(["run", "--eboot"]).arg(title.join("eboot.bin")).arg("--").arg(loader());
        assert_verdicts(&printed(run.args(["--profile", profile, "{}"]), 1), &[PORTABLE]);
    }
}
