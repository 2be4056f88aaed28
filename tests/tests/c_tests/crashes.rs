//! Backtraces, captured output, sanitizers and coverage. The C files say which lines are right.

use faultpad_tests::{bounded, checked_in, has_tool, printed, records};

use crate::Program;

/// The comments at the ends of a file's lines, each with its line's number.
fn marks(file: &str) -> Vec<(String, String)> {
    let text = checked_in(&format!("tests/tests/c_tests/c/{file}"));
    let mark = |(line, number): (&str, usize)| {
        let comment = line.split_once(" /* ")?.1.strip_suffix(" */")?;
        Some((comment.to_owned(), number.to_string()))
    };
    text.lines().zip(1..).filter_map(mark).collect()
}

fn records_of<'a>(report: &'a str, kind: &str, id: &str) -> Vec<Vec<&'a str>> {
    records(report, kind).into_iter().filter(|fields| fields[0] == id).collect()
}

/// Checks the backtraces of the tests whose ids start like this.
fn assert_right_lines(report: &str, start: &str) {
    for (ids, line) in marks("crashes.c") {
        for id in ids.split(' ').filter(|id| id.starts_with(start)) {
            let frames = records_of(report, "frame", id);
            let first = frames.iter().find(|frame| frame[2].ends_with("crashes.c"));
            assert_eq!(first.map(|frame| frame[3]), Some(&*line), "{id} in\n{report}");
        }
    }
}

fn assert_portable_backtraces(report: &str) {
    assert_right_lines(report, "any/");
    let inlined = records_of(report, "frame", "any/inlined");
    assert_eq!((inlined[0][1], inlined[0][6]), ("store", "inlined"), "{report}");
    for id in ["any/inlined", "any/worker", "any/null_text", "any/overflow"] {
        let outermost = records_of(report, "frame", id).pop().unwrap();
        assert!(outermost[1].ends_with(&id.replace('/', "__")), "{id} in\n{report}");
    }
    assert_eq!(records_of(report, "frame", "any/null_text")[0][1], "strlen", "{report}");
    let overflow = records_of(report, "frame", "any/overflow");
    let repeats = overflow.iter().map(|frame| frame[7].parse::<u32>().unwrap()).max();
    assert!(overflow.len() <= 4 && repeats > Some(100_000), "{report}");
}

#[test]
fn a_crash_names_its_line_with_or_without_frame_pointers() {
    for compiler in ["gcc -O0", "gcc -O2 -fomit-frame-pointer -fno-ipa-icf -gz", "clang -O2"] {
        if has_tool(compiler.split(' ').next().unwrap()) {
            let program = Program::compiled(&format!("{compiler} -g -pthread crashes.c"));
            let report = printed(&mut program.run(&["any/", "host/"]), 1);
            assert_portable_backtraces(&report);
            assert_right_lines(&report, "host/");
            let thread = records_of(&report, "frame", "host/own_thread");
            assert!(thread.iter().all(|frame| frame[7] == "0"), "{report}");
        }
    }
}

#[test]
fn a_hang_names_its_line_and_counts_for_coverage() {
    let program = Program::compiled("gcc -g --coverage -pthread crashes.c");
    assert_right_lines(&printed(&mut program.run(&["--timeout=2"]), 1), "hang/");
    let counts = program.path().with_file_name("tests-crashes.gcda");
    let mut gcov = bounded("gcov");
    gcov.current_dir(faultpad_tests::workspace().join("tests/tests/c_tests/c"));
    let listing = printed(gcov.arg("--stdout").arg(counts), 0);
    for text in ["all is well", "about to assert", "last words", "past_the_timeout"] {
        let line = listing.lines().find(|line| line.contains(text)).unwrap();
        assert!(line.trim_start().starts_with(|c: char| c.is_ascii_digit()), "{line}");
    }
}

#[test]
fn without_debug_information_a_frame_has_its_symbol_or_its_offset() {
    for (option, function) in [("", "test_any__null_text"), ("-s", "")] {
        let program = Program::compiled(&format!("gcc {option} -pthread crashes.c"));
        let report = printed(&mut program.run(&["any/null_text"]), 1);
        let caller = &records(&report, "frame")[1];
        assert_eq!(caller[1..5], [function, "", "", "tests"], "{report}");
        assert!(caller[5].starts_with("0x"), "{report}");
    }
}

#[test]
fn output_is_shown_once_with_its_failure() {
    let program = Program::compiled("gcc -pthread crashes.c");
    let ran = program.run(&["host/"]).assert().code(1).stderr("");
    let report = str::from_utf8(&ran.get_output().stdout).unwrap();
    let output = |id| Vec::from_iter(records_of(report, "output", id).iter().map(|it| it[1]));
    assert!(!report.contains("all is well"), "{report}");
    let assertion = output("host/assertion");
    assert!(matches!(assertion[..], ["about to assert", last] if last.contains("12345")));
    assert_eq!(output("host/own_thread"), ["last words"]);
    let flood = output("host/floods");
    assert_eq!(flood[0], "[earlier output is left out]");
    assert_eq!(flood.last(), Some(&"line 1999, with a \u{FFFD} OBS end host"));
    program.run(&["--nocapture", "host/passes"]).assert().code(0).stderr("all is well\n");
}

/// The tests that do not pass, each with its detail.
fn failures(report: &str) -> Vec<String> {
    for kind in ["lost", "retry", "incident"] {
        assert!(records(report, kind).is_empty(), "{report}");
    }
    let bad = records(report, "res").into_iter().filter(|result| result[1] != "pass");
    let judged_by_tool = bad.filter(|result| !result[0].starts_with("stops/"));
    judged_by_tool.map(|result| format!("{} {} {}", result[1], result[0], result[3])).collect()
}

#[test]
fn a_sanitizers_finding_fails_its_test_and_no_other() {
    let wanted = marks("findings.c").into_iter();
    let wanted =
        Vec::from_iter(wanted.map(|(what, line)| format!("fail {what} findings.c:{line}")));
    for compiler in ["gcc", "clang"].into_iter().filter(|compiler| has_tool(compiler)) {
        let command = format!("{compiler} -g -fsanitize=address,undefined findings.c");
        let program = Program::compiled(&command);
        // Clang's runtime looks for its symbolizer there.
        let run = |words| {
            let mut command = program.run(words);
            command.env("PATH", std::env::var_os("PATH").unwrap());
            command
        };
        assert_eq!(failures(&printed(&mut run(&[]), 1)), wanted, "{compiler}");
        run(&["clean/"]).assert().code(0);
    }
}

#[test]
fn valgrinds_finding_fails_its_test_and_no_other() {
    if !has_tool("valgrind") {
        return;
    }
    let program = Program::compiled("gcc -g findings.c");
    let valgrind = || {
        let mut command = bounded("valgrind");
        command.args(["-q", "--leak-check=full", "--error-exitcode=1"]).arg(program.path());
        command
    };
    let found = failures(&printed(&mut valgrind(), 1));
    let wanted = ["fail bad/write memory error", "fail bad/leak memory leak"];
    assert_eq!(Vec::from_iter(found.iter().filter_map(|it| it.split(':').next())), wanted);
    valgrind().arg("clean/").assert().code(0).stderr("");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_crash_in_an_eboot_names_its_line() {
    use faultpad_tests::{faultpad, loader};

    let elf =
        Program::with_package("gcc -g -O2 -fno-ipa-icf -DEBOOT crashes.c", "faultpad-test-ps4", "");
    let title = elf.0.path().join("title");
    faultpad().arg("pack").arg(elf.path()).arg("--out").arg(&title).assert().success();
    let mut run = faultpad();
    run.args(["run", "--eboot"]).arg(title.join("eboot.bin")).arg("--").arg(loader());
    assert_portable_backtraces(&printed(run.args(["--profile", "console", "{}"]), 1));
}
