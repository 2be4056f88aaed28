//! `faultpad run --sweep` against the host's C library.

use std::fs;
use std::sync::LazyLock;

use faultpad_tests::{Command, checked_in, faultpad, preloadable, printed, records};
use tempfile::TempDir;

use crate::{SWEEP, assert_same_apart, assert_whole_sweep, cases, count, functions};

fn run(arguments: &[&str]) -> Command {
    let mut command = faultpad();
    command.arg("run").args(arguments);
    command
}

static IN_PROCESS: LazyLock<String> = LazyLock::new(|| printed(run(&SWEEP).arg("--in-process"), 0));

/// A command that runs with this C code in front of the C library.
fn preloading(folder: &TempDir, source: &str, arguments: &[&str]) -> Command {
    let mut command = run(arguments);
    command.env("LD_PRELOAD", preloadable(source, folder.path().join("preload.so")));
    command
}

#[test]
fn thousands_of_faults_inside_libc_are_caught_in_one_process() {
    assert_whole_sweep(&IN_PROCESS);
    let in_libc = cases(&IN_PROCESS).values().filter(|case| case[2].contains(" in libc.")).count();
    assert!(in_libc >= 2000, "{in_libc}");
    faultpad().args(["verify", "-"]).write_stdin(&**IN_PROCESS).assert().success();
}

#[test]
fn a_supervisor_repeats_nothing_and_writes_the_same_report() {
    let supervised = printed(&mut run(&SWEEP), 0);
    assert_whole_sweep(&supervised);
    // Only a supervisor adds backtraces and output, and times differ from run to run.
    let is_shared = |line: &&str| {
        !["OBS|frame|", "OBS|output|", "OBS|time|"].iter().any(|kind| line.starts_with(kind))
    };
    let [supervised, in_process] =
        [&supervised, &*IN_PROCESS].map(|report| Vec::from_iter(report.lines().filter(is_shared)));
    assert_eq!(supervised.iter().zip(&in_process).find(|(a, b)| a != b), None);
    assert_eq!(supervised.len(), in_process.len());
}

#[test]
fn a_case_does_not_depend_on_those_before_it() {
    assert_same_apart(&IN_PROCESS, |filter| printed(&mut run(&["--sweep", filter]), 0));
}

#[test]
fn it_is_off_by_default() {
    assert!(!printed(&mut run(&["--list"]), 0).contains("950-sweep"));
    let hint = "faultpad: only sweep cases match \"950-sweep\"; add --sweep to run them\n";
    run(&["950-sweep"]).assert().code(2).stderr(hint);
}

#[test]
fn ids_are_made_of_the_values_and_the_manual_has_the_counts() {
    let list = printed(run(&SWEEP).arg("--list"), 0);
    let cases = cases(&IN_PROCESS);
    assert_eq!(list.lines().count(), cases.len());
    for line in [
        "950-sweep/sweep/memmove/to=edge,from=unmapped,size=size-max\tmemmove\tassumed",
        "950-sweep/sweep/strtol/text=unterminated,end=read-only,base=min\tstrtol\tassumed",
        "950-sweep/sweep/fstat/file=closed,status=null\tfstat\tassumed",
    ] {
        assert!(list.lines().any(|listed| listed == line), "{line}");
    }
    let (thousands, rest) = (cases.len() / 1000, cases.len() % 1000);
    let counts = format!("{thousands},{rest:03} cases of {} functions", functions(&cases).len());
    let manual = checked_in("docs/sweeps.md");
    assert!(manual.contains(&counts), "{counts}");
}

#[test]
fn pretty_gives_a_line_for_each_function_and_calls_a_fault_an_observation() {
    let notice = "A fault on an invalid argument is an observation, not a broken standard";
    assert_eq!(records(&IN_PROCESS, "section")[0][2], notice);

    let shown = printed(faultpad().args(["pretty", "-"]).write_stdin(&**IN_PROCESS), 0);
    let cases = cases(&IN_PROCESS);
    let lines = shown.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    let sums = Vec::from_iter(lines.filter(|line| line.starts_with("sweep ")));
    assert_eq!(sums.len(), functions(&cases).len());
    assert!(sums.iter().any(|line| line == "sweep strlen 10 cases: 6 returned, 4 faulted"));
    let (_, sites) = shown.split_once("Where sweeps faulted (").unwrap();
    let sites: usize = sites.split_once(')').unwrap().0.parse().unwrap();
    assert!(shown.lines().count() < sums.len() + sites + 12, "{shown}");
    let total = format!("{} of {} cases faulted. {notice}", count(&cases, "crash"), cases.len());
    assert!(shown.contains(&total), "{shown}");
}

#[test]
fn a_case_that_hangs_or_exits_is_lost_and_only_a_baseline_minds() {
    let folder = TempDir::new().unwrap();
    let source = "
        #include <unistd.h>
        long atol(const char *text) {
            if (!text) _exit(3);
            while (!*text) pause();
            return 0;
        }";
    let words = ["--sweep", "/atol/", "--timeout", "3"];
    let report = printed(&mut preloading(&folder, source, &words), 0);
    let lost = Vec::from_iter(records(&report, "lost").iter().map(|lost| lost[..2].join(" ")));
    let wanted = ["950-sweep/sweep/atol/text=empty timeout", "950-sweep/sweep/atol/text=null exit"];
    assert_eq!(lost, wanted);
    assert_eq!(cases(&report).len(), 8);

    let baseline = folder.path().join("baseline.log");
    fs::write(&baseline, &*IN_PROCESS).unwrap();
    printed(run(&words).arg("--baseline").arg(&baseline), 0);
    printed(preloading(&folder, source, &words).arg("--baseline").arg(&baseline), 1);
}

#[test]
fn nothing_is_called_where_the_fence_does_not_hold() {
    let folder = TempDir::new().unwrap();
    // Only the sweep's fences are this wide.
    let source = "
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <sys/syscall.h>
        long syscall(long number, long at, long size, long access, long d, long e, long f) {
            static long (*real)(long, ...);
            if (!real) real = dlsym(RTLD_NEXT, \"syscall\");
            if (number == SYS_mprotect && size >= 1 << 20 && !access) return 0;
            return real(number, at, size, access, d, e, f);
        }";
    let report = printed(&mut preloading(&folder, source, &["--sweep", "/bzero/"]), 0);
    let skip = ["skip", "", "there is no fenced memory: a page with no access can be written"];
    assert_eq!(Vec::from_iter(cases(&report).into_values()), [skip; 70]);
}
