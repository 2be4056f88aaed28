//! The guard beside sanitizers, Valgrind, cmocka, Python and the JVM: what `docs/other-tools.md` says.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use faultpad_tests::{Command, bounded, has_tool, printed};

use crate::{Output, both, compiler, installed, source};

/// Compiles a source file, and links it with the installed archive.
fn program(options: &str, file: &str, more: &[&str]) -> Output {
    let mut compile = compiler(options);
    compile.arg(source(file)).arg(installed().join("lib/libfaultpad.a")).arg("-pthread");
    Output::of(compile.args(more))
}

/// ThreadSanitizer in older compilers cannot start where addresses are widely randomised.
fn at_fixed_addresses(program: &Output) -> Command {
    let mut command = bounded("setarch");
    command.arg("--addr-no-randomize").arg(program);
    command
}

#[test]
fn address_sanitizer_reports_nothing_after_a_caught_fault() {
    for options in both("gcc -O1 -fsanitize=address", "clang -O1 -fsanitize=address") {
        let program = program(options, "sanitized.c", &[]);
        for settings in ["detect_stack_use_after_return=0", "detect_stack_use_after_return=1"] {
            let mut run = at_fixed_addresses(&program);
            run.env("ASAN_OPTIONS", settings).arg("100").assert().success().stderr("");
        }
    }
}

#[test]
fn thread_sanitizer_survives_a_hundred_thousand_faults() {
    for options in both("gcc -O1 -fsanitize=thread", "clang -O1 -fsanitize=thread") {
        let program = program(options, "sanitized.c", &[]);
        at_fixed_addresses(&program).arg("100000").assert().success().stderr("");
    }
}

#[test]
fn valgrind_reports_only_the_bodys_own_accesses() {
    if has_tool("valgrind") {
        let program = program("gcc -O1", "sanitized.c", &[]);
        let ran = bounded("valgrind").arg("--quiet").arg(&program).arg("4").assert().success();
        let report = String::from_utf8_lossy(&ran.get_output().stderr);
        let places: Vec<_> = report.lines().filter(|line| line.contains("    at 0x")).collect();
        let in_a_body = |line: &&str| line.contains(" touch") || line.contains("strlen");
        assert!(!places.is_empty() && places.iter().all(in_a_body), "{report}");
    }
}

#[test]
fn cmocka_and_the_guard_each_get_their_own_faults() {
    let has_cmocka = bounded("pkg-config").args(["--exists", "cmocka"]).ok().is_ok();
    // Asking for a program of that name announces the absence.
    if has_cmocka || has_tool("libcmocka-dev") {
        let program = program("gcc -O2", "under_cmocka.c", &["-lcmocka"]);
        let report = printed(&mut bounded(&program), 0);
        assert_eq!(report.matches("OK ] takes_the_signals_back").count(), 2, "{report}");
    }
}

#[test]
fn pythons_faulthandler_still_reports_a_real_crash() {
    if has_tool("python3") {
        let mut python = bounded("sh");
        python
            .args(["-c", r#"ulimit -c 0; exec python3 "$@""#, "sh"])
            .arg(source("under_python.py"));
        let ran = python.arg(installed().join("lib/libfaultpad.so")).output().unwrap();
        let report = String::from_utf8_lossy(&ran.stderr);
        assert_eq!(ran.stdout, b"caught\n", "{report}");
        assert_eq!(report.matches("Fatal Python error: Segmentation fault").count(), 1, "{report}");
        assert_eq!(ran.status.signal(), Some(libc::SIGSEGV));
    }
}

#[test]
fn a_callback_into_the_jvm_keeps_its_own_faults() {
    if has_tool("javac") {
        let javac = printed(bounded("sh").args(["-c", r#"realpath "$(command -v javac)""#]), 0);
        let headers = Path::new(javac.trim()).ancestors().nth(2).unwrap().join("include");
        let [jni, machine] = ["", "linux"].map(|it| format!("-I{}", headers.join(it).display()));
        let library = program("gcc -O2 -shared -fPIC", "callbacks.c", &[&jni, &machine]);
        let folder = library.path.parent().unwrap();
        let mut java = bounded(headers.with_file_name("bin/java"));
        java.current_dir(folder)
            .arg("-XX:-UsePerfData")
            .arg(source("Callbacks.java"))
            .arg(&library);
        assert_eq!(printed(&mut java, 0), "101 101\n".repeat(3));
    }
}
