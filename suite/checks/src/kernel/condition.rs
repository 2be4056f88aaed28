//! Condition variables.

use super::lock_attributes::*;
use super::mutex::{
    holding, mutex, pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_unlock,
};
use super::support::waits::{Gate, Wait, Waiters, releases_each_waiter};
use super::support::*;
use super::thread::{join, spawn};
use super::time::{deadline, in_ages, microseconds_until, times_out};

spellings! {
    pub fn pthread_cond_init(condition: &Opaque, attributes: Option<&Opaque>) -> c_int {
        libScePosix, scePthreadCondInit as (code: condition, attributes, OBJECT_NAME)
    }
    pub fn pthread_cond_destroy(condition: &Opaque) -> c_int { libScePosix, scePthreadCondDestroy as code }
    pub fn pthread_cond_wait(condition: &Opaque, mutex: &Opaque) -> c_int { libScePosix, scePthreadCondWait as code }
    pub fn pthread_cond_timedwait(condition: &Opaque, mutex: &Opaque, deadline: &Timespec) -> c_int {
        libScePosix,
        scePthreadCondTimedwait as (code: condition, mutex, microseconds_until(deadline)),
        [RELATIVE] pthread_cond_reltimedwait_np as (plain: condition, mutex, microseconds_until(deadline)),
    }
    fn pthread_cond_signal(condition: &Opaque) -> c_int { libScePosix, scePthreadCondSignal as code }
    fn pthread_cond_broadcast(condition: &Opaque) -> c_int { libScePosix, scePthreadCondBroadcast as code }
}

/// The gate's word says how many threads may pass.
pub static WAIT: Wait = Wait {
    closed: |probe| closed(probe, condition(probe, None)?),
    pass,
    open: |gate| admit(gate, EVERYONE, &pthread_cond_broadcast),
    close: |gate| (gate.word.store(0, SeqCst), 0).1,
};

const FURTHER_SPELLINGS: &[&faultpad_core::Spelling] = &[&LIB_SCE_POSIX, &SCE];
const EVERYONE: usize = 1 << 30;

/// POSIX lets a wait end for no reason, so one that does is repeated this often.
const SPURIOUS_WAKEUPS: usize = 100;

pub static SECTION: Section =
    Section::new("012-condvar", "Condition variables", "Waits end when they should", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("signal-wakes-a-waiter", &pthread_cond_signal, Spec, |probe| {
            wakes(probe, (WAIT.closed)(probe)?, &[None], &pthread_cond_signal)
        }),
        Check::new("broadcast-wakes-every-waiter", &pthread_cond_broadcast, Spec, |probe| {
            wakes(probe, (WAIT.closed)(probe)?, &[None; 3], &pthread_cond_broadcast)
        }),
        Check::new("static-initialiser-needs-no-init", &pthread_cond_wait, Spec, |probe| {
            let condition = probe.opaque();
            probe.defer(|| pthread_cond_destroy(condition));
            wakes(probe, closed(probe, condition)?, &[None], &pthread_cond_signal)
        }),
        Check::new("wait-takes-the-mutex-back", &pthread_cond_wait, Spec, |probe| {
            let gate = (WAIT.closed)(probe)?;
            let waiters = waiting(probe, gate, &[None])?;
            must!(probe, pthread_mutex_lock(gate.mutex));
            gate.word.store(1, SeqCst);
            must!(probe, pthread_cond_signal(gate.object));
            let waited = waiters.stay_at("while the mutex is held", 0);
            must!(probe, pthread_mutex_unlock(gate.mutex));
            waited.and_then(|()| waiters.all_give("once it is free", 0))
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
            wakes(probe, (WAIT.closed)(probe)?, &[Some(in_ages(probe)?)], &pthread_cond_signal)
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
        })
        .not_spelled(WITH_MICROSECONDS),
        Check::new(
            "timed-wait-follows-the-chosen-clock",
            &pthread_condattr_setclock,
            Spec,
            |probe| {
                let attributes = attributes(probe)?;
                let (set, get) = (&pthread_condattr_setclock, &pthread_condattr_getclock);
                keeps(probe, attributes, set, get, [ABI.CLOCK_MONOTONIC])?;
                runs_out(probe, condition(probe, Some(attributes))?, ABI.CLOCK_MONOTONIC)
            },
        )
        .not_spelled(WITH_MICROSECONDS),
        Check::new("attributes-keep-the-clock", &pthread_condattr_getclock, Spec, |probe| {
            let (set, get) = (&pthread_condattr_setclock, &pthread_condattr_getclock);
            keeps(probe, attributes(probe)?, set, get, [ABI.CLOCK_MONOTONIC, ABI.CLOCK_REALTIME])
        }),
        Check::new("attributes-refuse-a-cpu-clock", &pthread_condattr_setclock, Spec, |probe| {
            let refuses = |what, clock| {
                probe.status(what, pthread_condattr_setclock(attributes(probe)?, clock), ABI.EINVAL)
            };
            refuses("the thread's CPU clock", ABI.CLOCK_THREAD_CPUTIME_ID)?;
            if ABI.is_console {
                return Ok(());
            }
            refuses("the process's CPU clock", ABI.CLOCK_PROCESS_CPUTIME_ID)
        }),
        Check::with_data(
            "broadcast-works-a-second-time",
            &pthread_cond_broadcast,
            Spec,
            &WAIT,
            releases_each_waiter,
        ),
        Check::new("each-signal-wakes-another-waiter", &pthread_cond_signal, Spec, |probe| {
            each_signal_wakes_another(probe, (WAIT.closed)(probe)?)
        }),
        Check::new("signal-skips-a-waiter-that-timed-out", &pthread_cond_signal, Spec, |probe| {
            // The one that leaves is the first, the middle and the last of the queue in turn.
            let gate = (WAIT.closed)(probe)?;
            (0..3).try_for_each(|leaver| {
                let mut deadlines = [None; 3];
                deadlines[leaver] = Some(deadline(probe, ABI.CLOCK_REALTIME)?);
                let waiters = queued(probe, gate, &deadlines)?;
                waiters.one_gives("at its deadline", leaver, ABI.ETIMEDOUT)?;
                for _ in 0..2 {
                    probe.status("a signal", admit(gate, 1, &pthread_cond_signal), 0)?;
                }
                let mut others = (0..3).filter(|&index| index != leaver);
                others.try_for_each(|index| waiters.one_gives("after two signals", index, 0))
            })
        }),
        Check::new("broadcast-wakes-a-crowd", &pthread_cond_broadcast, Spec, |probe| {
            // FreeBSD wakes its waiters in batches of 50.
            const CROWD: usize = 53;
            let (gate, passed) = ((WAIT.closed)(probe)?, probe.counter());
            // A worker goes first, since the crowd's threads could not skip a missing function.
            wakes(probe, gate, &[None; 2], &pthread_cond_broadcast)?;
            let gate = Gate { arrivals: probe.counter(), ..gate };
            let wait = move || passed.fetch_add((pass(gate, None) == 0).into(), SeqCst);
            let threads = WAIT.until_opened(probe, gate, || {
                // One at a time, since a crowd that meets at a spin lock takes seconds on a busy machine.
                let arrive = |count| {
                    let thread = spawn(probe, None, wait)?;
                    let has_arrived = || gate.arrivals.load(SeqCst) == count;
                    probe.eventually("a thread has arrived", has_arrived).map(|()| thread)
                };
                (1..=CROWD).map(arrive).collect::<Outcome<heapless::Vec<_, CROWD>>>()
            });
            // Even after a failure, so that the condition is not destroyed under its waiters.
            let have_all_passed = || passed.load(SeqCst) == gate.arrivals.load(SeqCst);
            let threads =
                probe.eventually("every wait has returned 0", have_all_passed).and(threads)?;
            threads.into_iter().try_for_each(|thread| join(probe, thread).map(drop))
        })
        .on_worker_for(PATIENCE.saturating_mul(4))
        // So many threads are slow to start in an emulator.
        .not_spelled(FURTHER_SPELLINGS),
        Check::new("wait-takes-a-recursive-mutex-back", &pthread_cond_timedwait, Spec, |probe| {
            let (condition, mutex) =
                (condition(probe, None)?, mutex(probe, ABI.PTHREAD_MUTEX_RECURSIVE)?);
            must!(probe, pthread_mutex_lock(mutex));
            let status = pthread_cond_timedwait(condition, mutex, &Timespec::LONG_AGO);
            must!(probe, pthread_mutex_unlock(mutex));
            probe.status("a wait until 1970", status, ABI.ETIMEDOUT)?;
            probe.status("a second unlock", pthread_mutex_unlock(mutex), ABI.EPERM)
        }),
        Check::new("is-destroyed-right-after-a-broadcast", &pthread_cond_destroy, Spec, |probe| {
            let gate = (WAIT.closed)(probe)?;
            let waiters = waiting(probe, gate, &[None; 2])?;
            // This one is made without the mutex.
            gate.word.store(EVERYONE, SeqCst);
            must!(probe, pthread_cond_broadcast(gate.object));
            is_made_again(probe, gate.object, &pthread_cond_destroy, |it| {
                pthread_cond_init(it, None)
            })?;
            waiters.all_give("after the broadcast", 0)
        }),
        Check::new(
            "takes-another-mutex-right-after-a-broadcast",
            &pthread_cond_wait,
            Spec,
            |probe| {
                // The broadcast ends the tie to a mutex, though its waiters cannot have returned yet.
                let mut gate = (WAIT.closed)(probe)?;
                let mut waiters = queued(probe, gate, &[None; 3])?;
                for _ in 0..2 {
                    let next = closed(probe, gate.object)?;
                    must!(probe, pthread_mutex_lock(gate.mutex));
                    gate.word.store(EVERYONE, SeqCst);
                    let status = pthread_cond_broadcast(gate.object);
                    let next_waiters = queued(probe, next, &[None; 3]);
                    must!(probe, pthread_mutex_unlock(gate.mutex));
                    probe.status("the broadcast", status, 0)?;
                    waiters.all_give("with the earlier mutex", 0)?;
                    (gate, waiters) = (next, next_waiters?);
                }
                probe.status("the last broadcast", (WAIT.open)(gate), 0)?;
                waiters.all_give("with the last mutex", 0)
            },
        )
        .needs(&["012-condvar/broadcast-wakes-every-waiter"])
        .listed_on(&HOST),
        Check::new("is-made-again-for-another-mutex", &pthread_cond_init, Spec, |probe| {
            let gate = (WAIT.closed)(probe)?;
            wakes(probe, gate, &[None], &pthread_cond_signal)?;
            must!(probe, pthread_cond_destroy(gate.object));
            must!(probe, pthread_cond_init(gate.object, None));
            wakes(probe, closed(probe, gate.object)?, &[None], &pthread_cond_signal)
        }),
    ]
};

fn attributes(probe: &Probe) -> Outcome<&'static Opaque> {
    CONDITION.object(probe)
}

pub fn condition(probe: &Probe, attributes: Option<&Opaque>) -> Outcome<&'static Opaque> {
    // SAFETY: both objects are lasting.
    let init = |condition: &Opaque| unsafe { pthread_cond_init(condition, attributes) };
    created(probe, pthread_cond_init.name(), init, &pthread_cond_destroy)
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

/// The gate of [`WAIT`]. Its mutex checks errors, so that it unlocks only if a wait has taken it back.
fn closed(probe: &Probe, condition: &'static Opaque) -> Outcome<Gate> {
    Ok(Gate { mutex: mutex(probe, ABI.PTHREAD_MUTEX_ERRORCHECK)?, ..Gate::of(probe, condition) })
}

fn pass(gate: Gate, deadline: Option<&Timespec>) -> c_int {
    let is_admitted = || gate.word.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
    // SAFETY: both objects are initialised and lasting, and the mutex is held during each wait.
    unsafe {
        pthread_mutex_lock(gate.mutex);
        gate.arrivals.fetch_add(1, SeqCst);
        let wait = |_| match deadline {
            None => pthread_cond_wait(gate.object, gate.mutex),
            Some(deadline) => pthread_cond_timedwait(gate.object, gate.mutex, deadline),
        };
        let waits = (0..SPURIOUS_WAKEUPS).take_while(|_| !is_admitted());
        let status = waits.map(wait).find(|&status| status != 0);
        let unlocked = pthread_mutex_unlock(gate.mutex);
        status.unwrap_or(unlocked)
    }
}

/// Lets this many more threads pass, and wakes the condition with its mutex held.
fn admit(gate: Gate, count: usize, wake: &Method) -> c_int {
    // SAFETY: both objects are initialised.
    unsafe {
        pthread_mutex_lock(gate.mutex);
        gate.word.fetch_add(count, SeqCst);
        (wake(gate.object), pthread_mutex_unlock(gate.mutex)).0
    }
}

/// Starts a waiter for each deadline, in order, and returns once all have begun to wait.
fn queued<'a>(
    probe: &'a Probe,
    gate: Gate,
    deadlines: &[Option<Timespec>],
) -> Outcome<Waiters<'a>> {
    let mut waiters = Waiters::new(probe);
    // SAFETY: the calls own nothing, and the gate is lasting.
    unsafe {
        for &deadline in deadlines {
            // So that no waiter stays behind, and the condition can be destroyed.
            probe.defer(move || {
                gate.word.store(EVERYONE, SeqCst);
                (pthread_cond_signal(gate.object), pthread_cond_broadcast(gate.object))
            });
            let before = gate.arrivals.load(SeqCst);
            waiters.start(move || pass(gate, deadline.as_ref()))?;
            probe.eventually("the waiter has the mutex", || gate.arrivals.load(SeqCst) > before)?;
        }
        // A waiter gives the mutex up only inside its wait.
        must!(probe, pthread_mutex_lock(gate.mutex));
        must!(probe, pthread_mutex_unlock(gate.mutex));
    }
    Ok(waiters)
}

/// Like [`queued`], and sees that they block.
fn waiting<'a>(
    probe: &'a Probe,
    gate: Gate,
    deadlines: &[Option<Timespec>],
) -> Outcome<Waiters<'a>> {
    let waiters = queued(probe, gate, deadlines)?;
    waiters.stay_at("before any signal", 0).map(|()| waiters)
}

/// One call of `wake` ends all of these waits.
fn wakes(probe: &Probe, gate: Gate, deadlines: &[Option<Timespec>], wake: &Method) -> Outcome {
    let waiters = waiting(probe, gate, deadlines)?;
    probe.status(wake.name(), admit(gate, deadlines.len(), wake), 0)?;
    waiters.all_give("once it is woken", 0)
}

/// Four threads wait, and four signals wake them.
pub fn each_signal_wakes_another(probe: &Probe, gate: Gate) -> Outcome {
    (WAIT.close)(gate);
    let waiters = waiting(probe, gate, &[None; 4])?;
    probe.status("the first signal", admit(gate, 1, &pthread_cond_signal), 0)?;
    waiters.stay_at("after one signal", 1)?;
    // SAFETY: the gate's objects are initialised.
    unsafe {
        // With the mutex held, so that no waiter can run between the signals.
        must!(probe, pthread_mutex_lock(gate.mutex));
        gate.word.store(3, SeqCst);
        let signalled = [(); 3].map(|()| pthread_cond_signal(gate.object));
        must!(probe, pthread_mutex_unlock(gate.mutex));
        probe.equal("three more signals", signalled, [0; 3])?;
    }
    waiters.all_give("after four signals", 0)
}
