//! The worker that nobody joins.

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
fn a_late_worker_is_charged_to_nobody_and_touches_no_other_stack() {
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
            check("reuses-their-stages", |probe| {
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
    assert_eq!(report.records("measure")[0][2..4], ["late-faults", "0x1"]);
}

#[test]
fn workers_in_turn_use_up_no_memory() {
    fn stages() -> usize {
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
            probe.within("stages", stages(), 1..=3)
        })],
        &[],
    );
    report.assert_ended_with("pass");
}
