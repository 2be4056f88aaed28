//! A futex that misbehaves. The guard was made for a fault inside its wait, on a worker.

use faultpad_tests::{assert_ended, faultpad, preloadable, printed, records};
use tempfile::TempDir;

use crate::{HOST, section_of, verdicts};

#[test]
fn a_fault_in_the_hosts_futex_is_a_crash_and_every_later_section_runs() {
    let folder = TempDir::new().unwrap();
    let library =
        preloadable(include_str!("faulty_futex.c"), folder.path().join("libfaulty_futex.so"));

    for mode in [&["run"][..], &["run", "--in-process"]] {
        let report = printed(faultpad().args(mode).env("LD_PRELOAD", &library), 1);
        let split = |report| -> (Vec<_>, Vec<_>) {
            verdicts(report).into_iter().partition(|it| section_of(it.id) == "032-syncaddr")
        };
        let (futex, others) = split(&report);
        let (first, rest) = futex.split_first().unwrap();
        assert_eq!((first.status, first.value), ("crash", "0xb"), "{first:?}");
        assert!(first.detail.contains("SIGSEGV reading 0x18 in libfaulty_futex.so+"), "{first:?}");
        assert!(rest.iter().all(|it| it.status == "skip"), "{rest:#?}");
        assert_eq!(others, split(&HOST).1);
        assert_eq!(records(&report, "tally")[0][4], "1");
        assert_ended(&report);
    }
}

#[test]
fn a_failure_that_sets_no_errno_is_not_taken_for_success() {
    let folder = TempDir::new().unwrap();
    let library = preloadable(include_str!("silent_futex.c"), folder.path().join("libsilent.so"));
    let id = "032-syncaddr/wake-with-nobody-waiting";
    let report = printed(faultpad().args(["run", id]).env("LD_PRELOAD", library), 1);
    let verdict = verdicts(&report).pop().unwrap();
    assert_eq!((verdict.id, verdict.status), (id, "fail"));
    assert_eq!(verdict.detail, "the wake: wanted 0, saw -1");
}
