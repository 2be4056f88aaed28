//! The example `many_checks` beside cmocka and Check: 10,000 checks, of which 1% fault.
//!
//! It needs `libcmocka-dev`, `check` and `pkg-config`. Each time is the best of several runs, from
//! the start of the process to its end, with the output in a file.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use faultpad_tests::cost::{Cost, fresh};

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
    let [floor, in_process, supervised, test, cmocka, in_process_10, supervised_10] = Cost::best(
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
    let baseline = &scratch.path().join("baseline.txt");
    ours(CHECKS, &[]);
    std::fs::copy(output, baseline).unwrap();
    let gate = || run(Command::new(example).arg("--baseline").arg(baseline), CHECKS, output, 0);
    let [gated] = Cost::best(15, [&gate]);
    let busy = |jobs| run(Command::new(example).env("BUSY", "1").arg(jobs), 400, output, 0);
    let [one_job, two_jobs] = Cost::best(3, [&|| busy("-j1"), &|| busy("-j2")]);
    let [check] = Cost::best(2, [&|| peer(check)]);

    println!("{CHECKS} checks, 1% faulting        time  peak memory  cmocka/this  Check/this");
    for (name, cost) in [
        ("floor: one write a check", floor),
        ("faultpad --in-process", in_process),
        ("faultpad, supervised", supervised),
        ("the same, with a baseline", gated),
        ("faultpad under cargo test", test),
        ("cmocka", cmocka),
        ("Check, a fork a test", check),
    ] {
        let memory = (cost.kibibytes > 0).then(|| format!("{:.1} MiB", cost.mebibytes()));
        println!(
            "{name:26} {:8.1} ms {:>12} {:12.2} {:11.0}",
            cost.milliseconds(),
            memory.unwrap_or_default(),
            cmocka.over(cost),
            check.over(cost),
        );
    }
    println!(
        "ten times the checks take {:.1} times as long in process, and {:.1} supervised",
        in_process_10.over(in_process),
        supervised_10.over(supervised),
    );
    println!(
        "400 checks that compute take {:.0} ms, and are {:.2} times faster with two jobs",
        one_job.milliseconds(),
        one_job.over(two_jobs),
    );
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
fn run(command: &mut Command, checks: usize, output: &Path, wanted: i32) -> Cost {
    let file = fresh(output);
    command.env("CHECKS", checks.to_string()).stdout(file.try_clone().unwrap()).stderr(file);
    Cost::of(command, wanted)
}

/// What any harness pays that has its `try` in the file before each call.
fn one_write_a_check(output: &Path) -> Cost {
    let records = "OBS|res|100-many/strlen/5000|pass|||spec\n\
                   OBS|try|100-many/strlen/5001|libc.so.6|strlen\n";
    let mut file = fresh(output);
    let start = Instant::now();
    (0..CHECKS).for_each(|_| file.write_all(records.as_bytes()).unwrap());
    Cost { time: start.elapsed(), kibibytes: 0 }
}
