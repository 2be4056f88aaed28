//! Clean-ups and lasting memory.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use faultpad_harness::{Check, Outcome, Probe, functions};

use crate::{check, fault, run, suite};

functions! {
    lookup "nowhere" {
        fn faultpad_has_no_such_function();
    }
}

static UNDONE: Mutex<String> = Mutex::new(String::new());

fn defer_letters(probe: &Probe, letters: &str) {
    letters.chars().for_each(|letter| probe.defer(move || UNDONE.lock().unwrap().push(letter)));
}

fn block() -> Outcome {
    std::thread::sleep(Duration::from_secs(60));
    Ok(())
}

/// Notes the letters of the clean-ups that have run.
const UNDONE_SO_FAR: Check = check("undone", |probe| {
    probe.note(None, UNDONE.lock().unwrap());
    Ok(())
});

/// Each way in which a body ends, on the suite's thread and on a worker.
macro_rules! each_ending {
    ($($letters:literal: $ending:expr),*) => {
        suite![$(
            check(concat!($letters, "-here"), |probe| (defer_letters(probe, $letters), $ending(probe)).1),
            check(concat!($letters, "-on-a-worker"), |probe| (defer_letters(probe, $letters), $ending(probe)).1).on_worker(),
        )* UNDONE_SO_FAR]
    };
}

#[test]
fn cleanups_run_latest_first_however_the_body_ends() {
    let report = run(
        each_ending![
            "ab": |_| Ok(()),
            "cd": |probe: &Probe| probe.fail("wrong"),
            "ef": |_| panic!(),
            "gh": |_| fault(),
            // SAFETY: the function is missing, so the call ends the check.
            "ij": |_| unsafe { (faultpad_has_no_such_function(), Ok(())).1 }
        ],
        &[],
    );
    report.assert_ended_with("pass pass fail fail fail fail crash crash skip skip pass");
    assert_eq!(report.result("undone").1, "babadcdcfefehghgjiji");
}

#[test]
fn cleanups_wait_for_the_workers_of_a_failed_check() {
    fn leave_a_worker(probe: &Probe) -> Outcome {
        let has_ended = probe.counter();
        probe.defer(|| UNDONE.lock().unwrap().push_str(&has_ended.load(SeqCst).to_string()));
        let end_soon = || {
            std::thread::sleep(Duration::from_millis(10));
            has_ended.store(1, SeqCst);
        };
        // SAFETY: the closure owns nothing, and the counter is lasting.
        unsafe { probe.worker(end_soon) }.map(|_| ())
    }
    let report = run(
        suite![
            check("fails", |probe| leave_a_worker(probe).and_then(|()| probe.fail("wrong"))),
            check("fails-on-a-worker", |probe| leave_a_worker(probe)
                .and_then(|()| probe.fail("wrong")))
            .on_worker(),
            check("faults", |probe| leave_a_worker(probe).and_then(|()| fault())),
            UNDONE_SO_FAR
        ],
        &[],
    );
    report.assert_ended_with("fail fail crash pass");
    assert_eq!(report.result("undone").1, "111");
}

#[test]
fn a_cleanup_that_faults_or_blocks_is_the_checks_and_the_others_still_run() {
    let report = run(
        suite![
            check("faults", |probe| {
                defer_letters(probe, "a");
                probe.defer(fault);
                Ok(())
            }),
            check("blocks", |probe| {
                defer_letters(probe, "b");
                probe.defer(block);
                Ok(())
            })
            .on_worker_for(Duration::from_millis(300)),
            check("body-blocks", |probe| {
                defer_letters(probe, "c");
                block()
            })
            .on_worker_for(Duration::from_millis(5)),
            UNDONE_SO_FAR,
        ],
        &[],
    );
    report.assert_ended_with("crash fail fail pass");
    assert_eq!(report.result("undone").1, "ab", "a blocked body keeps what it made");
}

#[test]
fn lasting_memory_is_zeroed_and_never_given_twice() {
    fn take_and_spoil(probe: &Probe) -> Outcome {
        for length in [0, 1, 17, 5000, 70_000, 300_000].repeat(10) {
            let bytes = probe.lasting_bytes(length);
            probe.equal("it is zeroed", bytes.iter().all(|&byte| byte == 0), true)?;
            bytes.fill(0xFF);
            probe.equal("a new counter", probe.counter().swap(9, SeqCst), 0)?;
        }
        Ok(())
    }
    let report = run(
        suite![
            check("first", take_and_spoil),
            check("leaves-a-worker", |probe| {
                // SAFETY: the call owns nothing.
                unsafe { probe.worker(block) }.and_then(|_| take_and_spoil(probe))
            }),
            check("last", take_and_spoil),
        ],
        &[],
    );
    report.assert_ended_with("pass pass pass");
}
