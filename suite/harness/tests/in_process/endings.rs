//! Checks that expect a signal or an exit.

use faultpad_harness::{Outcome, Probe, ProcessEnd, Signal};

use crate::{_exit, check, fault, run, suite};

fn raises(probe: &Probe, signal: Signal, call: fn() -> Outcome) -> Outcome {
    // SAFETY: no call in these tests owns anything.
    unsafe { probe.raises(signal, call) }
}

fn exits_with_3(probe: &Probe, call: fn(&Probe) -> Outcome) -> Outcome {
    // SAFETY: no call in these tests owns anything, or needs a thread.
    unsafe { probe.ends_process(ProcessEnd::Exit(3), || call(probe)) }
}

fn exit(status: i32) -> Outcome {
    // SAFETY: it takes only a number.
    unsafe { _exit(status) }
}

#[test]
fn only_the_wanted_signal_passes() {
    let suite = suite![
        check("wanted", |probe| raises(probe, Signal::Segv, fault)),
        check("other", |probe| raises(probe, Signal::Abrt, fault)),
        check("none", |probe| raises(probe, Signal::Segv, || Ok(()))),
        check("panic", |probe| raises(probe, Signal::Abrt, || panic!("no abort"))),
    ];
    run(suite, &[]).assert_ended_with("pass crash fail fail");
    run(suite, &["--no-guard"]).assert_ended_with("skip skip skip skip");
}

#[test]
fn only_the_wanted_exit_passes() {
    let suite = suite![
        check("wanted", |probe| exits_with_3(probe, |_| exit(3))),
        check("other", |probe| exits_with_3(probe, |_| exit(0))),
        check("none", |probe| exits_with_3(probe, |_| Ok(()))),
        check("fault", |probe| exits_with_3(probe, |_| fault())),
        check("skip", |probe| exits_with_3(probe, |probe| probe.skip("absent"))),
        check("both", |probe| exits_with_3(probe, |probe| probe.fail("early").or(exit(3)))),
    ];
    let report = run(suite, &[]);
    report.assert_ended_with("pass fail fail crash skip fail");
    assert_eq!(report.result("both").1, "early");
}
