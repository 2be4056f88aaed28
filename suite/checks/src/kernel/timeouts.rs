//! What every timed wait and every sleep must do with its time.

use faultpad_core::platform;

use super::condition::{self, pthread_cond_timedwait};
use super::interrupted::wake_up;
use super::mutex::{LOCK, pthread_mutex_timedlock};
use super::rwlock::{READ, WRITE, pthread_rwlock_timedrdlock, pthread_rwlock_timedwrlock};
use super::semaphore::{self, sem_timedwait};
use super::support::waits::{Wait, Waiters};
use super::support::*;
use super::thread::{spawn, wait_at};
use super::time::{deadline, in_ages, nanosleep, now, sleep, usleep};

pub static SECTION: Section =
    Section::new("093-timeout", "Timeouts", "Each wait and sleep reads its time in full", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
#[rustfmt::skip]
const CHECKS: &[Check] = unsafe {
    &[
        Check::with_data("mutex-minds-its-deadline", &pthread_mutex_timedlock, Spec, &LOCK, minds_its_deadline),
        Check::with_data("mutex-waiters-outlast-one", &pthread_mutex_timedlock, Spec, &LOCK, outlast_one),
        Check::with_data("condition-minds-its-deadline", &pthread_cond_timedwait, Spec, &condition::WAIT, minds_its_deadline),
        Check::with_data("condition-waiters-outlast-one", &pthread_cond_timedwait, Spec, &condition::WAIT, outlast_one),
        Check::with_data("reader-minds-its-deadline", &pthread_rwlock_timedrdlock, Spec, &READ, minds_its_deadline),
        Check::with_data("readers-outlast-one", &pthread_rwlock_timedrdlock, Spec, &READ, outlast_one),
        Check::with_data("writer-minds-its-deadline", &pthread_rwlock_timedwrlock, Spec, &WRITE, minds_its_deadline),
        Check::with_data("writers-outlast-one", &pthread_rwlock_timedwrlock, Spec, &WRITE, outlast_one),
        Check::with_data("semaphore-minds-its-deadline", &sem_timedwait, Spec, &semaphore::WAIT, minds_its_deadline),
        Check::with_data("semaphore-waiters-outlast-one", &sem_timedwait, Spec, &semaphore::WAIT, outlast_one),
        Check::new("nanosleep-keeps-whole-seconds", &nanosleep, Spec, |probe| {
            let call = *nanosleep;
            sleeps_on(probe, "1 s", move || call(&Timespec::of(Duration::from_secs(1)), None))
        }),
        Check::new("usleep-keeps-whole-seconds", &usleep, Derived, |probe| {
            let call = *usleep;
            sleeps_on(probe, "1 s", move || call(1_000_000))?;
            sleeps_on(probe, "just over 2^32 ns", move || call(4_294_968))
        }),
        Check::new("sleep-counts-seconds", &sleep, Spec, |probe| {
            let call = *sleep;
            probe.equal("a sleep of 0", call(0), 0)?;
            sleeps_on(probe, "1 s", move || call(1) as c_int)
        }),
    ]
};

/// A deadline that has passed ends the wait, and one that is no time is refused.
fn minds_its_deadline(probe: &Probe, wait: &'static Wait) -> Outcome {
    let (gate, time) = ((wait.closed)(probe)?, now(probe, ABI.CLOCK_REALTIME)?);
    let at = |seconds, nanoseconds| Timespec { seconds, nanoseconds };
    let past = [
        ("0", at(0, 0)),
        ("the last second's end", at(time.seconds - 1, 999_999_999)),
        ("this second's start", at(time.seconds, 0)),
        ("now", time),
    ];
    let later = time.seconds + 100;
    let malformed = [("-1 ns", at(later, -1)), ("10^9 ns", at(later, 1_000_000_000))];
    let malformed =
        if WITH_MICROSECONDS.iter().any(|it| it.is_selected()) { &[][..] } else { &malformed };
    let cases = past
        .iter()
        .map(|case| (case, ABI.ETIMEDOUT))
        .chain(malformed.iter().map(|case| (case, ABI.EINVAL)));
    wait.until_opened(probe, gate, || {
        for (&(name, end), wanted) in cases {
            // SAFETY: passing a gate owns nothing, and its objects are lasting.
            let status = unsafe { probe.elsewhere(move || (wait.pass)(gate, Some(&end))) }?;
            probe.status(format_args!("a deadline of {name}"), status, wanted)?;
        }
        Ok(())
    })
}

/// One of four waiters times out. The others go on waiting, and are all released.
fn outlast_one(probe: &Probe, wait: &'static Wait) -> Outcome {
    let (gate, mut waiters, late) = ((wait.closed)(probe)?, Waiters::new(probe), in_ages(probe)?);
    // Taking the time from the first of these borrows a second, and from the other it does not.
    let [first, last] = [0, 999_999_999].map(|nanoseconds| Some(Timespec { nanoseconds, ..late }));
    wait.until_opened(probe, gate, || {
        for end in [first, Some(deadline(probe, ABI.CLOCK_REALTIME)?), None, last] {
            // SAFETY: passing a gate owns nothing, and its objects are lasting.
            unsafe { waiters.start(move || (wait.pass)(gate, end.as_ref())) }?;
        }
        waiters.one_gives("at its deadline", 1, ABI.ETIMEDOUT)?;
        waiters.stay_at("after that", 1)
    })?;
    [0, 2, 3].into_iter().try_for_each(|index| waiters.one_gives("after the release", index, 0))
}

/// A sleep of whole seconds is still going on after a moment. Nobody waits for its end: a sleep that
/// loses those seconds returns at once, and a pause of the run can only make it longer.
fn sleeps_on(probe: &Probe, length: &str, call: impl Fn() -> c_int + Sync + 'static) -> Outcome {
    let (has_begun, has_returned, was_short) = (probe.counter(), probe.counter(), probe.counter());
    let thread = spawn(probe, None, move || {
        let start = platform::now();
        has_begun.store(1, SeqCst);
        call();
        let slept = platform::now().saturating_sub(start);
        was_short.store((slept < Duration::from_millis(500)).into(), SeqCst);
        has_returned.swap(1, SeqCst)
    })?;
    wait_at(has_begun);
    platform::pause(MOMENT);
    probe.equal(
        format_args!("a sleep of {length} ended at once"),
        was_short.load(SeqCst) == 1,
        false,
    )?;
    // Emulators cannot interrupt every sleep, so there the thread is left to end by itself.
    if ABI.is_console { Ok(()) } else { wake_up(probe, thread, has_returned) }
}
