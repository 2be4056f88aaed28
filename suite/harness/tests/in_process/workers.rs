//! The worker that nobody joins.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use faultpad_harness::{Outcome, PATIENCE, Probe, Waited, Worker, wait_until};

use crate::{check, fault, passes, run, suite};

const BRIEFLY: Duration = Duration::from_millis(5);
const LONG: Duration = Duration::from_secs(60);

fn start<T: Copy + Send>(
    probe: &Probe,
    call: impl FnOnce() -> T + Send + 'static,
) -> Outcome<Worker<'_, T>> {
    // SAFETY: no call in these tests holds anything whose destructor matters to soundness.
    unsafe { probe.worker(call) }
}

fn block_until(flag: &AtomicBool) {
    wait_until(LONG, || flag.load(SeqCst));
}

fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn a_check_learns_that_its_worker_is_blocked_and_then_that_it_returned() {
    static GO: AtomicBool = AtomicBool::new(false);
    let report = run(
        suite![check("waits", |probe| {
            let worker = start(probe, || {
                block_until(&GO);
                [7u64; 100]
            })?;
            assert_eq!(worker.wait(BRIEFLY)?, Waited::Blocked);
            GO.store(true, SeqCst);
            assert_eq!(worker.wait(LONG)?, Waited::Returned([7; 100]));
            Ok(())
        })],
        &[],
    );
    report.assert_ended_with("pass");
}

#[test]
fn a_workers_fault_or_panic_is_its_checks_whatever_the_check_says() {
    let report = run(
        suite![
            check("ignores-the-fault", |probe| {
                let waited = start(probe, fault)?.wait(LONG)?;
                assert!(matches!(waited, Waited::Faulted(fault) if fault.address() == Some(0)));
                Ok(())
            }),
            check("fails-first", |probe| {
                let _ = probe.fail::<()>("first");
                start(probe, fault)?.returns_within(LONG)?
            }),
            check("worker-of-a-worker", |probe| start(probe, fault)?.returns_within(LONG)?)
                .on_worker(),
            check("panics", |probe| start(probe, || panic!("on the worker"))?.returns_within(LONG)),
            passes("behind"),
        ],
        &[],
    );
    report.assert_ended_with("crash crash crash fail pass");
    let (value, detail) = report.result("ignores-the-fault");
    assert_eq!(value, "0xb");
    assert!(
        detail.contains(" 0x0 in libc.so.6+0x") && detail.ends_with(", on a worker"),
        "{detail}"
    );
    assert_eq!(report.result("panics").1, "panicked: on the worker");
}

#[test]
fn a_fault_at_any_depth_is_the_checks_crash_although_its_parent_then_blocks() {
    fn descend(probe: &Probe, depth: usize) -> Outcome {
        if depth == 0 {
            return fault();
        }
        // SAFETY: the call owns nothing.
        let _child = unsafe { probe.start_worker(move |probe| descend(probe, depth - 1)) }?;
        block_until(&AtomicBool::new(false));
        Ok(())
    }
    let started = std::time::Instant::now();
    let report = run(
        suite![
            check("one", |probe| descend(probe, 1)).on_worker_for(LONG),
            check("four", |probe| descend(probe, 4)).on_worker_for(LONG),
            passes("behind"),
        ],
        &[],
    );
    report.assert_ended_with("crash crash pass");
    assert!(report.records("incident").is_empty(), "{}", report.text);
    assert!(started.elapsed() < LONG, "a settled verdict does not wait for the deadline");
}

#[test]
fn a_deadline_grows_with_the_timeout_and_never_shrinks() {
    const SLOW: Duration = Duration::from_millis(300);
    fn slow_call(probe: &Probe, timeout: u64, deadline: Duration) -> Outcome {
        faultpad_harness::settings::set_timeout(Duration::from_secs(timeout));
        start(probe, || std::thread::sleep(SLOW))?.returns_within(deadline)
    }
    let report = run(
        suite![
            check("default", |probe| slow_call(probe, 10, BRIEFLY)),
            check("longer", |probe| slow_call(probe, 100_000, BRIEFLY)),
            check("shorter", |probe| slow_call(probe, 0, LONG)),
        ],
        &[],
    );
    report.assert_ended_with("fail pass pass");
}

#[test]
fn time_in_which_the_process_was_stopped_does_not_count() {
    let report = run(
        suite![check("paused", |probe| {
            let script = "kill -STOP $PPID; sleep 1.5; kill -CONT $PPID; sleep 0.1";
            let pause = move || Command::new("sh").args(["-c", script]).status().unwrap().success();
            probe.equal("the pause", start(probe, pause)?.returns_within(LONG / 60)?, true)
        })],
        &[],
    );
    report.assert_ended_with("pass");
}

#[test]
fn a_worker_that_fails_after_its_check_has_passed_fails_the_run() {
    static GO: AtomicBool = AtomicBool::new(false);
    let report = run(
        suite![
            check("leaves-a-worker", |probe| {
                let late = |probe: &Probe| (block_until(&GO), probe.fail::<()>("too late")).1;
                // SAFETY: the call owns nothing.
                unsafe { probe.start_worker(late) }.map(drop)
            }),
            check("releases-it", |probe| {
                let before = threads();
                GO.store(true, SeqCst);
                probe.eventually("it has ended", || threads() < before)
            }),
        ],
        &[],
    );
    report.assert_ended_with("pass pass");
    let incident = ["100-test/leaves-a-worker", "late-fault", "unknown", "", "too late"];
    assert_eq!(report.records("incident"), [incident]);
    assert_eq!(report.status.code(), Some(1));
}

#[test]
fn a_late_fault_is_a_record_of_its_own_and_touches_no_other_stack() {
    static GO: AtomicBool = AtomicBool::new(false);
    let report = run(
        suite![
            check("leaves-a-faulter", |probe| {
                start(probe, || {
                    block_until(&GO);
                    fault()
                })?
                .returns_within(BRIEFLY)?
            }),
            check("leaves-a-returner-and-crashes", |probe| {
                let _worker = start(probe, || {
                    block_until(&GO);
                    [0xFFu8; 1024]
                })?;
                fault()
            }),
            check("is-left-itself", |probe| {
                block_until(&GO);
                probe.fail("too late")
            })
            .on_worker_for(BRIEFLY),
            check("releases-them", |probe| {
                let canary = std::hint::black_box([0x5Au8; 0x8000]);
                let before = threads();
                GO.store(true, SeqCst);
                assert!(wait_until(LONG, || threads() == before - 3));
                probe.equal(
                    "the canary is whole",
                    std::hint::black_box(&canary) == &[0x5A; 0x8000],
                    true,
                )
            }),
            check("reuses-their-stacks", |probe| {
                probe.equal("the result", start(probe, || 5)?.returns_within(LONG)?, 5)
            }),
        ],
        &[],
    );
    report.assert_ended_with("fail crash fail pass pass");
    assert_eq!(
        report.result("is-left-itself").1,
        "wanted a return within 5ms, saw it still blocked"
    );
    let incidents = report.records("incident");
    assert_eq!(incidents.len(), 1);
    assert_eq!(incidents[0][..4], ["100-test/leaves-a-faulter", "late-fault", "signal", "0xb"]);
}

#[test]
fn workers_in_turn_use_up_no_memory() {
    fn stacks() -> usize {
        let fence_sized = |line: &&str| {
            let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
            let [start, end] = [start, end].map(|hex| u64::from_str_radix(hex, 16).unwrap());
            line.contains("---p") && end - start == 128 << 10
        };
        std::fs::read_to_string("/proc/self/maps").unwrap().lines().filter(fence_sized).count() / 2
    }
    let report = run(
        suite![check("many", |probe| {
            for round in 0..500 {
                probe.equal(
                    "the result",
                    start(probe, move || round)?.returns_within(PATIENCE)?,
                    round,
                )?;
            }
            probe.within("stacks", stacks(), 1..=3)
        })],
        &[],
    );
    report.assert_ended_with("pass");
}
