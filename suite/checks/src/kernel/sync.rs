//! Barriers, one-time initialisation and spin locks.

use faultpad_core::Worker;

use super::support::*;
use super::thread::wait_at;

functions! {
    import "libkernel" {
        fn pthread_barrier_init(barrier: &Opaque, attributes: usize, count: c_uint) -> c_int;
        fn pthread_barrier_destroy(barrier: &Opaque) -> c_int;
        fn pthread_barrier_wait(barrier: &Opaque) -> c_int;
        fn pthread_once(control: &Opaque, routine: extern "C" fn()) -> c_int;
        fn pthread_spin_init(lock: &Opaque, sharing: c_int) -> c_int;
        fn pthread_spin_destroy(lock: &Opaque) -> c_int;
        fn pthread_spin_lock(lock: &Opaque) -> c_int;
        fn pthread_spin_trylock(lock: &Opaque) -> c_int;
        fn pthread_spin_unlock(lock: &Opaque) -> c_int;
    }
}

/// A once routine takes no argument.
static RUNS: AtomicUsize = AtomicUsize::new(0);
static GATE: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count_a_run() {
    RUNS.fetch_add(1, SeqCst);
}

extern "C" fn count_a_run_and_wait() {
    count_a_run();
    wait_at(&GATE);
}

pub static SECTION: Section =
    Section::new("015-sync", "Synchronisation", "Barriers, once and spin locks", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("barrier-of-one-lets-it-through", &pthread_barrier_wait, Spec, |probe| {
            probe.equal(
                "the wait's result",
                pthread_barrier_wait(barrier(probe, 1)?),
                ABI.PTHREAD_BARRIER_SERIAL_THREAD,
            )
        }),
        Check::new("barrier-of-none-is-refused", &pthread_barrier_init, Spec, |probe| {
            probe.status("a count of 0", pthread_barrier_init(probe.opaque(), 0, 0), ABI.EINVAL)
        }),
        Check::new("barrier-holds-until-the-last", &pthread_barrier_wait, Spec, |probe| {
            let barrier = barrier(probe, 3)?;
            let (first, second) = (arrive(probe, barrier)?, arrive(probe, barrier)?);
            probe.still_blocks("the first of three waits", &first)?;
            pthread_barrier_wait(barrier);
            first.returns_within(PATIENCE).and(second.returns_within(PATIENCE)).map(drop)
        }),
        Check::new(
            "barrier-picks-one-serial-thread-each-round",
            &pthread_barrier_wait,
            Spec,
            |probe| {
                let barrier = barrier(probe, 2)?;
                (0..3).try_for_each(|_| {
                    let other = probe.worker(|| pthread_barrier_wait(barrier))?;
                    let mut results =
                        [pthread_barrier_wait(barrier), other.returns_within(PATIENCE)?];
                    results.sort_unstable();
                    probe.equal(
                        "the two results",
                        results,
                        [
                            ABI.PTHREAD_BARRIER_SERIAL_THREAD.min(0),
                            ABI.PTHREAD_BARRIER_SERIAL_THREAD.max(0),
                        ],
                    )
                })
            },
        ),
        Check::new("once-runs-once", &pthread_once, Spec, |probe| {
            let (control, before) = (probe.opaque(), RUNS.load(SeqCst));
            must!(probe, pthread_once(control, count_a_run));
            must!(probe, pthread_once(control, count_a_run));
            probe.elsewhere(|| pthread_once(control, count_a_run))?;
            probe.equal("the runs after three calls", RUNS.load(SeqCst) - before, 1)
        }),
        Check::new("once-is-per-control", &pthread_once, Spec, |probe| {
            let before = RUNS.load(SeqCst);
            must!(probe, pthread_once(probe.opaque(), count_a_run));
            must!(probe, pthread_once(probe.opaque(), count_a_run));
            probe.equal("the runs with two controls", RUNS.load(SeqCst) - before, 2)
        }),
        Check::new("once-makes-latecomers-wait", &pthread_once, Spec, |probe| {
            let (control, before) = (probe.opaque(), RUNS.load(SeqCst));
            GATE.store(0, SeqCst);
            probe.defer(|| GATE.store(1, SeqCst));
            let first = probe.blocks("a call", || pthread_once(control, count_a_run_and_wait))?;
            probe.eventually("the routine has begun", || RUNS.load(SeqCst) > before)?;
            let second = probe.blocks("a second call", || pthread_once(control, count_a_run))?;
            GATE.store(1, SeqCst);
            probe.released("the first call", &first, 0)?;
            probe.released("the second call", &second, 0)?;
            probe.equal("the runs", RUNS.load(SeqCst) - before, 1)
        }),
        Check::new("spin-lock-holds-until-unlock", &pthread_spin_lock, Spec, |probe| {
            let lock = spin_lock(probe)?;
            must!(probe, pthread_spin_lock(lock));
            held_until(probe, lock, (&pthread_spin_trylock, ABI.EBUSY), &pthread_spin_unlock)
        }),
        Check::new("spin-unlock-releases-a-spinner", &pthread_spin_unlock, Spec, |probe| {
            let lock = spin_lock(probe)?;
            must!(probe, pthread_spin_trylock(lock));
            waits_for_unlock(probe, lock, &pthread_spin_lock, &pthread_spin_unlock)
        })
        // A spinner that is never released would burn a core for the rest of the run.
        .needs(&["015-sync/spin-lock-holds-until-unlock"]),
    ]
};

fn barrier(probe: &Probe, count: c_uint) -> Outcome<&'static Opaque> {
    let barrier = probe.opaque();
    // SAFETY: the object is lasting.
    unsafe {
        must!(probe, pthread_barrier_init(barrier, 0, count));
        probe.defer(|| pthread_barrier_destroy(barrier));
    }
    Ok(barrier)
}

fn arrive<'a>(probe: &'a Probe, barrier: &'static Opaque) -> Outcome<Worker<'a, c_int>> {
    // SAFETY: the call owns nothing.
    unsafe { probe.blocks("a wait before the last", || pthread_barrier_wait(barrier)) }
}

fn spin_lock(probe: &Probe) -> Outcome<&'static Opaque> {
    let lock = probe.opaque();
    // SAFETY: the object is lasting.
    unsafe {
        must!(probe, pthread_spin_init(lock, ABI.PTHREAD_PROCESS_PRIVATE));
        probe.defer(|| pthread_spin_destroy(lock));
    }
    Ok(lock)
}
