//! Condition variables.

use faultpad_core::Worker;

use super::mutex::{
    holding, mutex, pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_unlock,
};
use super::support::*;
use super::time::{now, times_out};

functions! {
    import "libkernel" {
        fn pthread_cond_init(condition: &Opaque, attributes: Option<&Opaque>) -> c_int;
        fn pthread_cond_destroy(condition: &Opaque) -> c_int;
        fn pthread_cond_wait(condition: &Opaque, mutex: &Opaque) -> c_int;
        fn pthread_cond_timedwait(condition: &Opaque, mutex: &Opaque, deadline: &Timespec) -> c_int;
        fn pthread_cond_signal(condition: &Opaque) -> c_int;
        fn pthread_cond_broadcast(condition: &Opaque) -> c_int;
        fn pthread_condattr_init(attributes: &Opaque) -> c_int;
        fn pthread_condattr_destroy(attributes: &Opaque) -> c_int;
        fn pthread_condattr_setclock(attributes: &Opaque, clock: c_int) -> c_int;
        fn pthread_condattr_getclock(attributes: &Opaque, clock: &mut c_int) -> c_int;
    }
}

/// POSIX lets a wait end for no reason, so one that does is repeated this often.
const SPURIOUS_WAKEUPS: usize = 100;

pub static SECTION: Section =
    Section::new("012-condvar", "Condition variables", "Waits end when they should", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("signal-wakes-a-waiter", &pthread_cond_signal, Spec, |probe| {
            let room = Room::new(probe, condition(probe, None)?)?;
            let waiter = room.admit(probe, None)?;
            room.open(probe, &pthread_cond_signal)?;
            probe.released("the wait", &waiter, 0)
        }),
        Check::new("broadcast-wakes-every-waiter", &pthread_cond_broadcast, Spec, |probe| {
            let room = Room::new(probe, condition(probe, None)?)?;
            let waiters = [room.admit(probe, None)?, room.admit(probe, None)?];
            room.open(probe, &pthread_cond_broadcast)?;
            waiters.iter().try_for_each(|waiter| probe.released("one of two waits", waiter, 0))
        }),
        Check::new("static-initialiser-needs-no-init", &pthread_cond_wait, Spec, |probe| {
            let room = Room::new(probe, probe.opaque())?;
            probe.defer(move || pthread_cond_destroy(room.condition));
            let waiter = room.admit(probe, None)?;
            room.open(probe, &pthread_cond_signal)?;
            probe.released("the wait", &waiter, 0)
        }),
        Check::new("wait-takes-the-mutex-back", &pthread_cond_wait, Spec, |probe| {
            let room = Room::new(probe, condition(probe, None)?)?;
            let waiter = room.admit(probe, None)?;
            must!(probe, pthread_mutex_lock(room.mutex));
            room.is_open.store(1, SeqCst);
            must!(probe, pthread_cond_signal(room.condition));
            let waited = probe.still_blocks("the wait, while the mutex is held", &waiter);
            must!(probe, pthread_mutex_unlock(room.mutex));
            waited.and_then(|()| probe.released("the wait", &waiter, 0))
        }),
        Check::new("wait-refuses-a-mutex-that-is-not-held", &pthread_cond_wait, Spec, |probe| {
            let status = pthread_cond_wait(
                condition(probe, None)?,
                mutex(probe, ABI.PTHREAD_MUTEX_ERRORCHECK)?,
            );
            probe.status("the wait", status, ABI.EPERM)
        }),
        Check::new("timed-wait-times-out", &pthread_cond_timedwait, Spec, |probe| {
            runs_out(probe, condition(probe, None)?, ABI.CLOCK_REALTIME)
        }),
        Check::new("timed-wait-ends-at-a-signal", &pthread_cond_timedwait, Spec, |probe| {
            let room = Room::new(probe, condition(probe, None)?)?;
            let waiter = room.admit(probe, Some(now(probe, ABI.CLOCK_REALTIME)?.plus(AGES)))?;
            room.open(probe, &pthread_cond_signal)?;
            probe.released("the timed wait", &waiter, 0)
        }),
        Check::new("timeout-leaves-the-mutex-held", &pthread_cond_timedwait, Spec, |probe| {
            let condition = condition(probe, None)?;
            holding(probe, ABI.PTHREAD_MUTEX_ERRORCHECK, |mutex| {
                let status = pthread_cond_timedwait(condition, mutex, &Timespec::LONG_AGO);
                probe.status("a wait until 1970", status, ABI.ETIMEDOUT)?;
                let tried =
                    tried_elsewhere(probe, mutex, &pthread_mutex_trylock, &pthread_mutex_unlock)?;
                probe.status("another thread's trylock", tried, ABI.EBUSY)
            })
        }),
        Check::new("timed-wait-refuses-a-malformed-time", &pthread_cond_timedwait, Spec, |probe| {
            let condition = condition(probe, None)?;
            holding(probe, ABI.PTHREAD_MUTEX_ERRORCHECK, |mutex| {
                let status = pthread_cond_timedwait(condition, mutex, &Timespec::MALFORMED);
                probe.status("the timed wait", status, ABI.EINVAL)
            })
        }),
        Check::new(
            "timed-wait-follows-the-chosen-clock",
            &pthread_condattr_setclock,
            Spec,
            |probe| {
                let attributes = attributes(probe)?;
                must!(probe, pthread_condattr_setclock(attributes, ABI.CLOCK_MONOTONIC));
                runs_out(probe, condition(probe, Some(attributes))?, ABI.CLOCK_MONOTONIC)
            },
        ),
        Check::new("attributes-keep-the-clock", &pthread_condattr_getclock, Spec, |probe| {
            let (set, get) = (&pthread_condattr_setclock, &pthread_condattr_getclock);
            keeps(probe, attributes(probe)?, set, get, [ABI.CLOCK_MONOTONIC, ABI.CLOCK_REALTIME])
        }),
        Check::new("attributes-refuse-a-cpu-clock", &pthread_condattr_setclock, Spec, |probe| {
            let status = pthread_condattr_setclock(attributes(probe)?, ABI.CLOCK_THREAD_CPUTIME_ID);
            probe.status("the thread's CPU clock", status, ABI.EINVAL)
        }),
    ]
};

fn attributes(probe: &Probe) -> Outcome<&'static Opaque> {
    initialised(probe, &pthread_condattr_init, &pthread_condattr_destroy)
}

fn condition(probe: &Probe, attributes: Option<&Opaque>) -> Outcome<&'static Opaque> {
    let condition = probe.opaque();
    // SAFETY: the object is lasting.
    unsafe {
        must!(probe, pthread_cond_init(condition, attributes));
        probe.defer(|| pthread_cond_destroy(condition));
    }
    Ok(condition)
}

fn runs_out(probe: &Probe, condition: &Opaque, clock: c_int) -> Outcome {
    holding(probe, ABI.PTHREAD_MUTEX_ERRORCHECK, |mutex| {
        times_out(probe, clock, |end| {
            // SAFETY: both objects are initialised, and this thread holds the mutex.
            let wait = |_| unsafe { pthread_cond_timedwait(condition, mutex, &end) };
            Ok((0..SPURIOUS_WAKEUPS).map(wait).find(|&status| status != 0).unwrap_or(0))
        })
    })
}

/// Where threads wait on a condition until it is opened.
#[derive(Clone, Copy)]
struct Room {
    condition: &'static Opaque,
    mutex: &'static Opaque,
    is_open: &'static AtomicUsize,
}

impl Room {
    fn new(probe: &Probe, condition: &'static Opaque) -> Outcome<Self> {
        Ok(Self {
            condition,
            mutex: mutex(probe, ABI.PTHREAD_MUTEX_ERRORCHECK)?,
            is_open: probe.counter(),
        })
    }

    /// Starts a waiter, and returns once it is inside its wait.
    fn admit<'a>(self, probe: &'a Probe, end: Option<Timespec>) -> Outcome<Worker<'a, c_int>> {
        let (Self { condition, mutex, is_open }, arrived) = (self, probe.counter());
        // SAFETY: the calls own nothing, and both objects are lasting.
        unsafe {
            // So that no waiter stays behind, and the condition can be destroyed.
            probe.defer(|| (is_open.store(1, SeqCst), pthread_cond_signal(condition)));
            let wait = move || match &end {
                None => pthread_cond_wait(condition, mutex),
                Some(end) => pthread_cond_timedwait(condition, mutex, end),
            };
            let waiter = probe.worker(move || {
                pthread_mutex_lock(mutex);
                arrived.store(1, SeqCst);
                let ended = |&status: &c_int| status != 0 || is_open.load(SeqCst) != 0;
                let status = (0..SPURIOUS_WAKEUPS).map(|_| wait()).find(ended).unwrap_or(0);
                // An error-checking mutex unlocks only if the wait has taken it back.
                let unlocked = pthread_mutex_unlock(mutex);
                if status == 0 { unlocked } else { status }
            })?;
            probe.eventually("the waiter has the mutex", || arrived.load(SeqCst) == 1)?;
            must!(probe, pthread_mutex_lock(mutex));
            must!(probe, pthread_mutex_unlock(mutex));
            probe.still_blocks("the wait", &waiter)?;
            Ok(waiter)
        }
    }

    fn open(self, probe: &Probe, wake: &Method) -> Outcome {
        self.is_open.store(1, SeqCst);
        // SAFETY: the condition is initialised.
        probe.completes(wake.name(), || unsafe { wake(self.condition) })
    }
}
