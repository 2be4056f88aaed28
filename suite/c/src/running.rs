//! Running one test: its setup, its body, its expected end and its teardown.

use core::ffi::c_int;
use core::fmt::Display;
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use core::time::Duration;

use faultpad_core::running::{stop_running_body, with_running_probe};
use faultpad_core::{Outcome, PATIENCE, Probe, ProcessEnd, Signal, Waited, wait_until};

use crate::expectations::Site;
use crate::platform;
use crate::registry::{Function, Literal, NO_EXIT, Test};

/// The running test's check, for the threads that the test starts by itself. Null between tests.
static PROBE: AtomicPtr<Probe> = AtomicPtr::new(ptr::null_mut());
/// How many of those threads are using it.
static USERS: AtomicUsize = AtomicUsize::new(0);
static TEST: AtomicPtr<Test> = AtomicPtr::new(ptr::null_mut());
static ROW: AtomicUsize = AtomicUsize::new(0);

pub fn run(probe: &Probe, test: &'static Test, row: usize) -> Outcome {
    platform::prepare(probe)?;
    ROW.store(row, SeqCst);
    TEST.store(ptr::from_ref(test).cast_mut(), SeqCst);
    PROBE.store(ptr::from_ref(probe).cast_mut(), SeqCst);
    let address = ptr::from_ref(probe).addr();
    probe.defer(move || {
        // A body that outlasts its timeout gets here during a later test.
        let _ = PROBE.fetch_update(SeqCst, SeqCst, |it| (it.addr() == address).then(ptr::null_mut));
        wait_until(PATIENCE, || USERS.load(SeqCst) == 0)
    });
    test.setup.map_or(Ok(()), |setup| call(test, setup))?;
    test.teardown.inspect(|&teardown| probe.defer(move || call(test, teardown)));

    let body = || call(test, test.body);
    // SAFETY: the body's frames own nothing, and it is the test that asks to end in this way.
    unsafe {
        match (fault_signal(test.signal), test.signal, test.exit_status) {
            (Some(signal), ..) => probe.raises(signal, body),
            (None, 0, NO_EXIT) => body(),
            (None, 0, status) => probe.ends_process(ProcessEnd::Exit(status as u8), body),
            (None, signal, _) => probe.ends_process(ProcessEnd::Signal(signal), body),
        }
    }
}

/// The signals that the guard catches. All but `SIGBUS` have one number on every platform.
fn fault_signal(number: c_int) -> Option<Signal> {
    match number {
        4 => Some(Signal::Ill),
        5 => Some(Signal::Trap),
        6 => Some(Signal::Abrt),
        8 => Some(Signal::Fpe),
        11 => Some(Signal::Segv),
        _ => platform::SIGBUS.contains(&number).then_some(Signal::Bus),
    }
}

/// Calls one of a test's functions, which an `ASSERT` or a `SKIP` may leave.
fn call(test: &Test, function: Function) -> Outcome {
    // SAFETY: the header gave both functions these types, and the frames of C own nothing.
    let call = |probe: &Probe| unsafe {
        probe.stoppable(|| match test.call {
            Some(catch_exceptions) => catch_exceptions(function),
            None => function(),
        })
    };
    with_running_probe(call).expect("a check's body, worker or clean-up calls this")
}

/// Calls `action` with the running test's check, on any thread. With no test running, there is
/// nothing to charge with `what`, and it must not be lost.
pub fn with_probe(what: &dyn Display, action: impl Fn(&Probe)) {
    if with_running_probe(&action).is_some() {
        return;
    }
    USERS.fetch_add(1, SeqCst);
    // SAFETY: a check's last clean-up clears the pointer, and then waits until it has no user.
    let is_charged = unsafe { PROBE.load(SeqCst).as_ref() }.map(action).is_some();
    USERS.fetch_sub(1, SeqCst);
    if !is_charged {
        platform::give_up(format_args!("outside any test: {what}"));
    }
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_test_row() -> usize {
    ROW.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_test_stop() -> ! {
    platform::end_if_forked();
    stop_running_body();
    platform::end_thread()
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_test_returns(
    site: Literal,
    seconds: f64,
    function: Function,
    should_return: c_int,
) -> c_int {
    let site = Site(site);
    let expect = |probe: &Probe| {
        let Ok(time) = Duration::try_from_secs_f64(seconds) else {
            return probe.fail(format_args!("{site}: {seconds:?} is not a number of seconds"));
        };
        // SAFETY: a test is running, so `TEST` is set. The frames of C own nothing.
        let worker = unsafe {
            let test = &*TEST.load(SeqCst);
            probe.worker(move || _ = call(test, function))
        }?;
        let (wanted, seen) = match should_return != 0 {
            true if worker.wait(time)? == Waited::Blocked => {
                ("a return within", "it still blocked")
            }
            false if worker.watch(time)? == Waited::Returned(()) => ("it to block for", "a return"),
            _ => return Ok(true),
        };
        probe.add_failure(format_args!("{site}: wanted {wanted} {time:?}, saw {seen}"));
        Ok(false)
    };
    let Some(holds) = with_running_probe(expect) else {
        return site.fail("only a test's own thread can start a worker");
    };
    holds.unwrap_or(false).into()
}
