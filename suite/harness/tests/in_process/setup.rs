//! A section's setup, and the functions of a library that it loads.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Mutex;

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{Check, Outcome, Probe, Section, Suite, functions};

use crate::{check, fault, run};

fn suite(setup: fn(&Probe) -> Outcome, checks: Vec<Check>) -> &'static Suite {
    // SAFETY: no setup in these tests owns anything.
    let section = unsafe { Section::new("100-test", "", "", checks.leak()).with_setup(setup) };
    Box::leak(Box::new(Suite::new("test", vec![&*Box::leak(Box::new(section))].leak())))
}

#[test]
fn a_setup_surrounds_each_body() {
    static STEPS: Mutex<String> = Mutex::new(String::new());
    fn step(probe: &Probe, [start, end]: [char; 2]) -> Outcome {
        STEPS.lock().unwrap().push(start);
        probe.defer(move || STEPS.lock().unwrap().push(end));
        probe.note(None, STEPS.lock().unwrap());
        Ok(())
    }
    let body = |probe: &Probe| step(probe, ['(', ')']);
    let checks = vec![check("a", body), check("b", body).on_worker(), check("c", body)];
    let report = run(suite(|probe| step(probe, ['[', ']']), checks), &[]);
    report.assert_ended_with("pass pass pass");
    assert_eq!(report.result("c").1, "[()][()][(");
}

#[test]
fn a_setup_that_does_not_pass_is_the_result() {
    type Setup = fn(&Probe) -> Outcome;
    let setups: [(Setup, _); 3] = [
        (|probe| probe.skip("absent"), "skip skip"),
        (|probe| probe.fail("broken"), "fail fail"),
        (|_| fault(), "crash crash"),
    ];
    for (setup, statuses) in setups {
        let body = |_: &Probe| std::process::abort();
        let checks = vec![check("here", body), check("on-a-worker", body).on_worker()];
        run(suite(setup, checks), &[]).assert_ended_with(statuses);
    }
}

#[test]
#[cfg(target_env = "gnu")]
fn a_late_function_is_found_in_the_library_that_the_setup_loads() {
    unsafe extern "C" {
        fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    }
    functions! {
        late "libresolv" {
            fn ns_get16(bytes: &[u8; 2]) -> c_int;
        }
    }
    const NOW_AND_GLOBAL: c_int = 0x102;
    let load = |probe: &Probe| {
        // SAFETY: the name is terminated.
        let handle = unsafe { dlopen(c"libresolv.so.2".as_ptr(), NOW_AND_GLOBAL) };
        probe.equal("it is loaded", !handle.is_null(), true)
    };
    // SAFETY: the body owns nothing, and the function reads two bytes.
    let reads = unsafe {
        Check::new("reads", &ns_get16, Assumed, |probe| probe.equal("it", ns_get16(&[1, 2]), 258))
    };
    run(suite(load, vec![reads]), &[]).assert_ended_with("pass");
    run(suite(|_| Ok(()), vec![reads]), &[]).assert_ended_with("skip");
}
