//! The example `many_checks` beside cmocka and Check: 10,000 checks, of which 1% fault.
//!
//! It needs `libcmocka-dev`, `check` and `pkg-config`. Each time is the best of several runs, from
//! the start of the process to its end, with the output in a file.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

const CHECKS: usize = 10_000;

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let output = &scratch.path().join("output.txt");
    let example = ["--release", "--package", "faultpad-harness", "--example", "many_checks"];
    let example = &faultpad_tests::build(&example).remove(0);
    let cmocka = &compile(scratch.path(), "cmocka", "-UUSE_CHECK");
    let check = &compile(scratch.path(), "check", "-DUSE_CHECK");

    let ours = |count, options: &[&str]| run(Command::new(example).args(options), count, output, 1);
    let as_test = || run(Command::new(example).env("AS_TEST", "1"), CHECKS, output, 101);
    let peer = |program| run(&mut Command::new(program), CHECKS, output, 1);
    let [floor, in_process, supervised, test, cmocka, in_process_10, supervised_10] = best(
        15,
        [
            &|| one_write_a_check(output),
            &|| ours(CHECKS, &["--in-process"]),
            &|| ours(CHECKS, &[]),
            &as_test,
            &|| peer(cmocka),
            &|| ours(10 * CHECKS, &["--in-process"]),
            &|| ours(10 * CHECKS, &[]),
        ],
    );
    let [check] = best(2, [&|| peer(check)]);

    println!("{CHECKS} checks, 1% faulting        time  peak memory  cmocka/this  Check/this");
    for (name, cost) in [
        ("floor: one write a check", floor),
        ("faultpad --in-process", in_process),
        ("faultpad, supervised", supervised),
        ("faultpad under cargo test", test),
        ("cmocka", cmocka),
        ("Check, a fork a test", check),
    ] {
        let memory = cost.kibibytes.map(|peak| format!("{:.1} MiB", peak as f64 / 1024.0));
        println!(
            "{name:26} {:8.1} ms {:>12} {:12.2} {:11.0}",
            cost.time.as_secs_f64() * 1e3,
            memory.unwrap_or_default(),
            cmocka.time.div_duration_f64(cost.time),
            check.time.div_duration_f64(cost.time),
        );
    }
    println!(
        "ten times the checks take {:.1} times as long in process, and {:.1} supervised",
        in_process_10.time.div_duration_f64(in_process.time),
        supervised_10.time.div_duration_f64(supervised.time),
    );
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    time: Duration,
    kibibytes: Option<i64>,
}

/// The contenders take turns, so that a busy moment is shared among them.
fn best<const N: usize>(rounds: usize, contenders: [&dyn Fn() -> Cost; N]) -> [Cost; N] {
    let rounds: Vec<_> = (0..rounds).map(|_| contenders.map(|contender| contender())).collect();
    std::array::from_fn(|index| rounds.iter().map(|round| round[index]).min().unwrap())
}

fn compile(folder: &Path, package: &str, definition: &str) -> PathBuf {
    let flags = Command::new("pkg-config").args(["--cflags", "--libs", package]).output().unwrap();
    assert!(flags.status.success(), "pkg-config does not know {package}: install it");
    let program = folder.join(package);
    let status = Command::new("cc")
        .args(["-O2", definition, "-o"])
        .arg(&program)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/many_checks/peer.c"))
        .args(String::from_utf8_lossy(&flags.stdout).split_whitespace())
        .status();
    assert!(status.unwrap().success(), "the checks do not compile against {package}");
    program
}

/// The peers exit with 1 only if exactly the faulting checks failed.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps it, and gives its peak memory")]
fn run(command: &mut Command, checks: usize, output: &Path, wanted: i32) -> Cost {
    let file = fresh(output);
    command.env("CHECKS", checks.to_string()).stdout(file.try_clone().unwrap()).stderr(file);
    let start = Instant::now();
    let child = command.spawn().unwrap();
    let mut status = 0;
    // SAFETY: all zeroes is a valid usage, and the call writes only to it and the status.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, wanted << 8, "{command:?}");
    Cost { time: start.elapsed(), kibibytes: Some(usage.ru_maxrss) }
}

/// What any harness pays that has its `try` in the file before each call.
fn one_write_a_check(output: &Path) -> Cost {
    let records = "OBS|res|100-many/strlen/5000|pass|||spec\n\
                   OBS|try|100-many/strlen/5001|libc.so.6|strlen\n";
    let mut file = fresh(output);
    let start = Instant::now();
    (0..CHECKS).for_each(|_| file.write_all(records.as_bytes()).unwrap());
    Cost { time: start.elapsed(), kibibytes: None }
}

/// A new file, since ext4 writes one that was truncated to disk as it is closed.
fn fresh(path: &Path) -> File {
    let _ = std::fs::remove_file(path);
    File::create(path).unwrap()
}
