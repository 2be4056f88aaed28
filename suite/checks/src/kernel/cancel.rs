//! Cancellation, and the handlers that clean up after it.

use faultpad_core::{Subject, platform};

use super::condition::{self, pthread_cond_timedwait, pthread_cond_wait};
use super::interrupted::{close, pause, read, write};
use super::mutex::{pthread_mutex_lock, pthread_mutex_unlock};
use super::semaphore::{self, sem_timedwait, sem_wait};
use super::support::steps::{Call, Step, call, spawn_steps, spin_until, step};
use super::support::waits::Waiters;
use super::support::*;
use super::sync::{RUNS, count_a_run, pthread_once};
use super::thread::{
    TOKEN, Thread, join, pthread_exit, pthread_join, pthread_self, spawn, wait_at,
};
use super::time::{in_ages, nanosleep, sleep, usleep};

spellings! {
    fn pthread_cancel(thread: Thread) -> c_int { libScePosix, scePthreadCancel as code }
    fn pthread_testcancel() { libScePosix, scePthreadTestcancel as plain }
    pub fn pthread_setcancelstate(state: c_int, old: &mut c_int) -> c_int { libScePosix, scePthreadSetcancelstate as code }
    fn pthread_setcanceltype(kind: c_int, old: &mut c_int) -> c_int { libScePosix, scePthreadSetcanceltype as code }
    fn pthread_cleanup_push(routine: usize, argument: usize) { libScePosix }
    fn pthread_cleanup_pop(execute: c_int) { libScePosix }
}

// What the macros of those two names expand to: FreeBSD's, and then musl's, which glibc has too.
functions! {
    import "libkernel" {
        fn __pthread_cleanup_push_imp(routine: usize, argument: usize, record: &Opaque);
        fn __pthread_cleanup_pop_imp(execute: c_int);
    }
    lookup "libc" {
        fn _pthread_cleanup_push(record: &Opaque, routine: usize, argument: usize);
        fn _pthread_cleanup_pop(record: &Opaque, execute: c_int);
    }
}

const CANCELS: &[&str] = &["095-cancel/testcancel-acts-on-a-request"];
const OTHER_PUSH: &[&Subject] = &[_pthread_cleanup_push.subject()];
const OTHER_POP: &[&Subject] = &[_pthread_cleanup_pop.subject()];

pub static SECTION: Section = Section::new(
    "095-cancel",
    "Cancellation",
    "A thread ends where it may, and cleans up",
    &joined!(CHECKS, super::thread_state::CHECKS),
)
.on_workers();

// SAFETY: the bodies own nothing, and a thread that is cancelled has only lasting values and no Rust frame.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("testcancel-acts-on-a-request", &pthread_testcancel, Spec, |probe| {
            ends_in(
                probe,
                &[step!(pthread_testcancel()), request(), step!(pthread_testcancel())],
                2,
            )
        }),
        Check::new("request-waits-for-a-cancellation-point", &pthread_cancel, Spec, |probe| {
            let mutex = address_of(super::mutex::mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?);
            let (lock, unlock) =
                (step!(pthread_mutex_lock(mutex)), step!(pthread_mutex_unlock(mutex)));
            ends_in(probe, &[request(), request(), lock, unlock, step!(pthread_testcancel())], 4)
        }),
        Check::new("disabled-request-stays-pending", &pthread_setcancelstate, Spec, |probe| {
            let set = |state| step!(pthread_setcancelstate(state, address_of(probe.counter())));
            let (test, nap) = (step!(pthread_testcancel()), step!(usleep(1)));
            let calls = [
                set(ABI.PTHREAD_CANCEL_DISABLE),
                request(),
                test,
                nap,
                set(ABI.PTHREAD_CANCEL_ENABLE),
                test,
            ];
            // FreeBSD acts as soon as cancellation is enabled.
            probe.within(
                "the calls that returned",
                cancelled(probe, spawn_steps(probe, &calls)?)?,
                4..=5,
            )
        })
        .needs(CANCELS),
        Check::new("state-is-exchanged", &pthread_setcancelstate, Spec, |probe| {
            is_exchanged(
                probe,
                *pthread_setcancelstate,
                ABI.PTHREAD_CANCEL_ENABLE,
                ABI.PTHREAD_CANCEL_DISABLE,
            )
        }),
        Check::new("type-is-exchanged", &pthread_setcanceltype, Spec, |probe| {
            is_exchanged(
                probe,
                *pthread_setcanceltype,
                ABI.PTHREAD_CANCEL_DEFERRED,
                ABI.PTHREAD_CANCEL_ASYNCHRONOUS,
            )
        }),
        Check::new(
            "asynchronous-type-acts-on-a-request",
            &pthread_setcanceltype,
            Implementations,
            |probe| ends_in(probe, &[request(), asynchronous(probe)], 1),
        )
        .needs(CANCELS),
        Check::new("asynchronous-type-needs-no-point", &pthread_cancel, Spec, |probe| {
            let gate = probe.counter();
            probe.defer(|| gate.store(1, SeqCst));
            let spin = call(spin_until as *const () as usize, &[address_of(gate)]);
            is_woken(probe, &[asynchronous(probe), spin])
        })
        .needs(&["095-cancel/asynchronous-type-acts-on-a-request"]),
        Check::new(
            "handlers-run-in-reverse-at-a-cancellation",
            &pthread_cleanup_push,
            Spec,
            |probe| {
                let log = Log::new(probe, false);
                let calls = [
                    log.push(1).0,
                    log.push(2).0,
                    log.push(3).0,
                    request(),
                    step!(pthread_testcancel()),
                ];
                ends_in(probe, &calls, 4)?;
                log.reads(321)
            },
        )
        .or(OTHER_PUSH)
        .needs(CANCELS),
        Check::new("pop-runs-a-handler-only-if-asked", &pthread_cleanup_pop, Spec, |probe| {
            pops_then_exits(probe, false)
        })
        .or(OTHER_POP),
        Check::new("macro-push-runs-at-an-exit", &__pthread_cleanup_push_imp, Derived, |probe| {
            let log = Log::new(probe, true);
            join(
                probe,
                spawn_steps(probe, &[log.push(1).0, log.push(2).0, step!(pthread_exit(0))])?.0,
            )?;
            log.reads(21)
        })
        .listed_on(&CONSOLE),
        Check::new(
            "macro-pop-runs-a-handler-only-if-asked",
            &__pthread_cleanup_pop_imp,
            Derived,
            |probe| pops_then_exits(probe, true),
        )
        .listed_on(&CONSOLE),
        Check::new("nanosleep-is-a-point", &nanosleep, Spec, |probe| {
            is_a_point(
                probe,
                step!(nanosleep(address_of(probe.lasting(Timespec::of(MOMENT))), 0)),
            )?;
            is_woken(probe, &[step!(nanosleep(address_of(probe.lasting(Timespec::of(AGES))), 0))])
        })
        .needs(CANCELS)
        .not_spelled(NO_POINTS),
        Check::new("usleep-is-a-point", &usleep, Derived, |probe| {
            is_a_point(probe, step!(usleep(1)))
        })
        .needs(CANCELS)
        .not_spelled(NO_POINTS),
        Check::new("sleep-is-a-point", &sleep, Spec, |probe| is_a_point(probe, step!(sleep(0))))
            .needs(CANCELS)
            .not_spelled(NO_POINTS),
        Check::new("pause-is-a-point", &pause, Spec, |probe| is_woken(probe, &[step!(pause())]))
            .needs(CANCELS),
        Check::new("read-is-a-point", &read, Spec, |probe| {
            is_a_point(probe, step!(read(NO_DESCRIPTOR, 0, 0)))
        })
        .needs(CANCELS)
        .listed_on(&HOST),
        Check::new("write-is-a-point", &write, Spec, |probe| {
            is_a_point(probe, step!(write(NO_DESCRIPTOR, 0, 0)))
        })
        .needs(CANCELS)
        .listed_on(&HOST),
        Check::new("close-is-a-point", &close, Spec, |probe| {
            is_a_point(probe, step!(close(NO_DESCRIPTOR)))
        })
        .needs(CANCELS)
        .listed_on(&HOST),
        Check::new("semaphore-wait-is-a-point", &sem_wait, Spec, |probe| {
            let gate = (semaphore::WAIT.closed)(probe)?;
            is_a_point(probe, step!(sem_wait(address_of(gate.object))))?;
            is_woken(probe, &[step!(sem_wait(address_of(gate.object)))])?;
            semaphore::WAIT.releases_each_waiter(probe, gate)
        })
        .needs(CANCELS),
        Check::new("open-semaphore-is-still-a-point", &sem_wait, Spec, |probe| {
            is_a_point(probe, step!(sem_wait(open_semaphore(probe)?)))
        })
        .needs(CANCELS)
        .listed_on(&HOST),
        Check::new("open-semaphore-is-still-a-timed-point", &sem_timedwait, Spec, |probe| {
            let end = address_of(probe.lasting(in_ages(probe)?));
            is_a_point(probe, step!(sem_timedwait(open_semaphore(probe)?, end)))
        })
        .needs(CANCELS)
        .listed_on(&HOST),
        Check::new("cancelled-join-leaves-its-thread-joinable", &pthread_join, Spec, |probe| {
            let gate = probe.counter();
            probe.defer(|| gate.store(TOKEN, SeqCst));
            let thread = spawn(probe, None, || wait_at(gate))?;
            is_woken(probe, &[step!(pthread_join(thread, 0))])?;
            gate.store(TOKEN, SeqCst);
            probe.equal("its value", join(probe, thread)?, TOKEN)
        })
        .needs(CANCELS),
        Check::new("cancelled-wait-holds-its-mutex", &pthread_cond_wait, Spec, |probe| {
            leaves_a_condition(probe, |condition, mutex| step!(pthread_cond_wait(condition, mutex)))
        })
        .needs(CANCELS),
        Check::new(
            "cancelled-timed-wait-holds-its-mutex",
            &pthread_cond_timedwait,
            Spec,
            |probe| {
                let end = address_of(probe.lasting(in_ages(probe)?));
                leaves_a_condition(probe, |condition, mutex| {
                    step!(pthread_cond_timedwait(condition, mutex, end))
                })
            },
        )
        .needs(CANCELS),
        Check::new("cancelled-once-runs-again", &pthread_once, Spec, |probe| {
            let (control, before) = (probe.opaque(), RUNS.load(SeqCst));
            is_a_point(probe, step!(pthread_once(address_of(control), *pthread_testcancel)))?;
            must!(probe, pthread_once(control, count_a_run));
            probe.equal("the runs of the next routine", RUNS.load(SeqCst) - before, 1)
        })
        .needs(CANCELS),
    ]
};

/// FreeBSD's underscore names are the bare system calls, and no source speaks of the `sce` sleeps.
const NO_POINTS: &[&faultpad_core::Spelling] = &[&SCE, &UNDERSCORE];

/// The call by which a thread asks for its own cancellation.
fn request() -> Call {
    unsafe extern "C" fn cancel_self(
        cancel: unsafe extern "C" fn(Thread) -> c_int,
        own_id: unsafe extern "C" fn() -> Thread,
    ) {
        // SAFETY: the thread's type is deferred, so the call returns and nothing unwinds this frame.
        unsafe { cancel(own_id()) };
    }
    call(cancel_self as *const () as usize, &[*pthread_cancel as usize, *pthread_self as usize])
}

/// The address of a semaphore at which a wait does not block.
fn open_semaphore(probe: &Probe) -> Outcome<usize> {
    let gate = (semaphore::WAIT.closed)(probe)?;
    probe.completes("sem_post", || (semaphore::WAIT.open)(gate))?;
    Ok(address_of(gate.object))
}

fn asynchronous(probe: &Probe) -> Call {
    step!(pthread_setcanceltype(ABI.PTHREAD_CANCEL_ASYNCHRONOUS, address_of(probe.counter())))
}

/// Joins a thread that must have been cancelled, and says how many of its calls returned.
fn cancelled(probe: &Probe, (thread, steps): (Thread, &[Step])) -> Outcome<usize> {
    let pthread_canceled = if ABI.is_console { 1 } else { usize::MAX };
    probe.equal(
        "the thread's value is PTHREAD_CANCELED",
        join(probe, thread)? == pthread_canceled,
        true,
    )?;
    Ok(steps.iter().filter(|step| step.has_returned.load(SeqCst) == 1).count())
}

/// A thread makes these calls, and is cancelled in the one with this index.
///
/// # Safety
///
/// As for [`spawn_steps`], here and in the two functions below.
unsafe fn ends_in(probe: &Probe, calls: &[Call], index: usize) -> Outcome {
    // SAFETY: each call is valid at any later time.
    probe.equal(
        "the calls that returned",
        cancelled(probe, unsafe { spawn_steps(probe, calls) }?)?,
        index,
    )
}

/// The call acts on a request that is already pending.
unsafe fn is_a_point(probe: &Probe, point: Call) -> Outcome {
    // SAFETY: the request takes nothing, and `point` is valid at any later time.
    unsafe { ends_in(probe, &[request(), point], 1) }
}

/// A thread that blocks in the last of these calls is cancelled there.
unsafe fn is_woken(probe: &Probe, calls: &[Call]) -> Outcome {
    // SAFETY: each call is valid at any later time, and the thread is not joined before its cancellation.
    unsafe {
        let all: heapless::Vec<_, 8> =
            [step!(pthread_self())].into_iter().chain(calls.iter().copied()).collect();
        let (thread, steps) = spawn_steps(probe, &all)?;
        probe.eventually("it has come to its last call", || {
            steps[calls.len() - 1].has_returned.load(SeqCst) == 1
        })?;
        platform::pause(MOMENT / 4);
        let status = pthread_cancel(thread);
        let returned = cancelled(probe, (thread, steps))?;
        probe.status(pthread_cancel.name(), status, 0)?;
        probe.equal("the calls that returned", returned, calls.len())
    }
}

/// The setter gives each value back at the next call, and refuses what is none.
fn is_exchanged(
    probe: &Probe,
    set: unsafe extern "C" fn(c_int, &mut c_int) -> c_int,
    default: c_int,
    other: c_int,
) -> Outcome {
    let calls =
        [(other, 0), (other, 0), (-1, ABI.EINVAL), (3, ABI.EINVAL), (default, 0), (default, 0)];
    let mut current = default;
    calls.into_iter().try_for_each(|(value, wanted)| {
        let mut old = -1;
        // SAFETY: it writes only `old`, and nobody cancels this thread.
        probe.status(format_args!("setting {value}"), unsafe { set(value, &mut old) }, wanted)?;
        if wanted != 0 {
            return Ok(());
        }
        probe.equal("the old value", old, core::mem::replace(&mut current, value))
    })
}

/// The digits of the clean-up handlers that have run, in order.
struct Log<'check> {
    probe: &'check Probe,
    digits: &'static AtomicUsize,
    as_freebsds_macro: bool,
}

impl<'check> Log<'check> {
    fn new(probe: &'check Probe, as_freebsds_macro: bool) -> Self {
        Self { probe, digits: probe.counter(), as_freebsds_macro }
    }

    /// The call that pushes a handler, and its record.
    fn push(&self, digit: usize) -> (Call, usize) {
        extern "C" fn append(&(digits, digit): &(&AtomicUsize, usize)) {
            digits.store(digits.load(SeqCst) * 10 + digit, SeqCst);
        }
        self.push_routine(
            append as *const () as usize,
            address_of(self.probe.lasting((self.digits, digit))),
        )
    }

    fn push_routine(&self, routine: usize, argument: usize) -> (Call, usize) {
        let record = address_of(self.probe.opaque());
        let push = match (self.as_freebsds_macro, pthread_cleanup_push.is_callable()) {
            (true, _) => step!(__pthread_cleanup_push_imp(routine, argument, record)),
            (_, true) => step!(pthread_cleanup_push(routine, argument)),
            _ => step!(_pthread_cleanup_push(record, routine, argument)),
        };
        (push, record)
    }

    fn pop(&self, record: usize, execute: c_int) -> Call {
        match (self.as_freebsds_macro, pthread_cleanup_pop.is_callable()) {
            (true, _) => step!(__pthread_cleanup_pop_imp(execute)),
            (_, true) => step!(pthread_cleanup_pop(execute)),
            _ => step!(_pthread_cleanup_pop(record, execute)),
        }
    }

    fn reads(&self, wanted: usize) -> Outcome {
        self.probe.equal("the digits of the handlers that ran", self.digits.load(SeqCst), wanted)
    }
}

fn pops_then_exits(probe: &Probe, as_freebsds_macro: bool) -> Outcome {
    let log = Log::new(probe, as_freebsds_macro);
    let [first, second, third, fourth] = [1, 2, 3, 4].map(|digit| log.push(digit));
    let calls = [
        first.0,
        second.0,
        third.0,
        log.pop(third.1, 0),
        log.pop(second.1, 7),
        fourth.0,
        step!(pthread_exit(TOKEN)),
    ];
    // SAFETY: the handlers and their records are lasting.
    let (thread, _) = unsafe { spawn_steps(probe, &calls) }?;
    probe.equal("the thread's value", join(probe, thread)?, TOKEN)?;
    log.reads(241)
}

/// A cancelled waiter's handler can unlock the mutex, and the other waiter still gets its signal.
fn leaves_a_condition(probe: &Probe, wait: impl Fn(usize, usize) -> Call) -> Outcome {
    unsafe extern "C" fn unlock((mutex, status): &(&Opaque, &AtomicUsize)) {
        // SAFETY: the mutex is lasting, and checks who unlocks it.
        status.store(unsafe { pthread_mutex_unlock(mutex) } as usize, SeqCst);
    }
    let (gate, status, mut other) = (
        (condition::WAIT.closed)(probe)?,
        probe.lasting(AtomicUsize::new(usize::MAX)),
        Waiters::new(probe),
    );
    let push = Log::new(probe, ABI.is_console).push_routine(
        unlock as *const () as usize,
        address_of(probe.lasting((gate.mutex, status))),
    );
    let (condition, mutex) = (address_of(gate.object), address_of(gate.mutex));
    // SAFETY: the gate and the handler's argument are lasting.
    condition::WAIT.until_opened(probe, gate, || unsafe {
        other.start(move || (condition::WAIT.pass)(gate, None))?;
        is_woken(probe, &[step!(pthread_mutex_lock(mutex)), push.0, wait(condition, mutex)])
    })?;
    probe.status("the handler's unlock", status.load(SeqCst) as c_int, 0)?;
    other.all_give("after a broadcast", 0)
}
