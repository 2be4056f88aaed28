//! `--preload`, and the refusals of `--cc`. `.ci/libcs` runs the suite with other compilers.

use std::collections::BTreeSet;
use std::fs;

use faultpad_tests::{assert_ended, faultpad, preloadable, printed, records};
use tempfile::TempDir;

use crate::{tried, verdicts};

/// Functions that compiled Rust or a supervisor would call by itself, each with a wrong body.
const WRONG_FUNCTIONS: &[(&str, &str)] = &[
    (
        "memmove",
        "void *memmove(volatile char *to, const char *from, long size) {
            for (long at = 0; at < size; at++) to[at] = from[at];
            return (void *)to;
        }",
    ),
    ("memcpy", "void *memcpy(void *to) { return to; }"),
    ("memset", "void *memset(void *to) { return to; }"),
    ("memcmp", "int memcmp(void) { return 0; }"),
    ("strlen", "long strlen(void) { return 1; }"),
    ("write", "long write(void) { return -1; }"),
    ("mmap", "long mmap(void) { return -1; }"),
    ("mprotect", "int mprotect(void) { return 0; }"),
    ("nanosleep", "int nanosleep(void) { return 0; }"),
    ("clock_gettime", "int clock_gettime(void) { return -1; }"),
    ("sigaddset", "int sigaddset(void) { return 0; }"),
];

#[test]
fn a_wrong_function_fails_its_own_checks_and_does_not_break_the_run() {
    let folder = TempDir::new().unwrap();
    let list = printed(faultpad().args(["run", "--list"]), 0);
    for (name, source) in WRONG_FUNCTIONS {
        let library = preloadable(source, folder.path().join(format!("lib wrong:{name}.so")));
        let own = list.lines().filter(|line| line.split('\t').nth(1) == Some(name));
        let ids = own.filter_map(|line| line.split('\t').next()).take(4);
        let report = printed(faultpad().arg("run").arg("--preload").arg(library).args(ids), 1);
        assert_ended(&report);
        let header = &records(&report, "libc")[0][0];
        assert!(header.starts_with(&format!("lib_wrong_{name}.so over glibc ")), "{header}");
        let bad = verdicts(&report).into_iter().filter(|it| ["fail", "crash"].contains(&it.status));
        let bad = BTreeSet::from_iter(bad.map(|it| it.id));
        let is_blamed = tried(&report).any(|(id, function)| function == *name && bad.contains(id));
        assert!(is_blamed, "{name}\n{report}");
    }
}

#[test]
fn a_run_in_which_no_thread_can_start_does_not_pass() {
    let folder = TempDir::new().unwrap();
    let source = "int pthread_create(void) { return 11; }";
    let library = preloadable(source, folder.path().join("libalone.so"));
    let report = printed(faultpad().args(["run", "000-boot", "--preload"]).arg(library), 1);
    assert!(report.contains("|000-boot/worker-returns-its-result|fail|"), "{report}");
}

#[test]
fn a_library_or_a_compiler_that_does_not_work_is_refused_with_the_cause() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("text.so"), "no library").unwrap();
    fs::write(folder.path().join("kept.txt"), "kept").unwrap();
    for (options, preloaded, cause) in [
        (&["--preload", "absent.so"][..], "", "cannot preload absent.so: No such file"),
        (&["--preload", "text.so"], "", "text.so: it is not a shared library"),
        (&[], "libmistyped.so", "cannot preload libmistyped.so"),
        (&["--cc", "no-such-compiler"], "", "no-such-compiler: not found"),
        (&["--cc", "cc --no-such-option"], "", "--no-such-option"),
        (&["--cc", "cc", "--in-process"], "", "cannot be used with"),
    ] {
        let mut run = faultpad();
        run.current_dir(&folder).env("LD_PRELOAD", preloaded).args(["run", "-o", "kept.txt"]);
        let output = run.args(options).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && errors.contains(cause), "{options:?}: {errors}");
        assert_eq!(fs::read_to_string(folder.path().join("kept.txt")).unwrap(), "kept");
    }
}
