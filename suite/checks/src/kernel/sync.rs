//! Barriers, one-time initialisation and spin locks.

use faultpad_core::Worker;

use super::lock_attributes::BARRIER;
use super::support::waits::Waiters;
use super::support::*;
use super::thread::wait_at;

spellings! {
    pub fn pthread_barrier_init(barrier: &Opaque, attributes: Option<&Opaque>, count: c_uint) -> c_int {
        libScePosix, scePthreadBarrierInit as (code: barrier, attributes, count, OBJECT_NAME)
    }
    pub fn pthread_barrier_destroy(barrier: &Opaque) -> c_int { libScePosix, scePthreadBarrierDestroy as code }
    pub fn pthread_barrier_wait(barrier: &Opaque) -> c_int {
        libScePosix,
        // No source gives the negative number that a console's serial thread gets.
        scePthreadBarrierWait(&Opaque) -> c_int as {
            code(scePthreadBarrierWait.name(), scePthreadBarrierWait(barrier)).max(-1)
        }
    }
    pub fn pthread_once(control: &Opaque, routine: unsafe extern "C" fn()) -> c_int { libScePosix, scePthreadOnce as code }
}

functions! {
    import "libkernel" {
        fn pthread_spin_init(lock: &Opaque, sharing: c_int) -> c_int;
        fn pthread_spin_destroy(lock: &Opaque) -> c_int;
        fn pthread_spin_lock(lock: &Opaque) -> c_int;
        fn pthread_spin_trylock(lock: &Opaque) -> c_int;
        fn pthread_spin_unlock(lock: &Opaque) -> c_int;
    }
}

/// A once routine takes no argument.
pub static RUNS: AtomicUsize = AtomicUsize::new(0);
static GATE: AtomicUsize = AtomicUsize::new(0);

pub extern "C" fn count_a_run() {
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
            probe.status("a count of 0", pthread_barrier_init(probe.opaque(), None, 0), ABI.EINVAL)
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
            let mut latecomers = Waiters::new(probe);
            (0..3).try_for_each(|_| latecomers.start(|| pthread_once(control, count_a_run)))?;
            latecomers.stay_at("while the routine runs", 0)?;
            GATE.store(1, SeqCst);
            probe.released("the first call", &first, 0)?;
            latecomers.all_give("after the routine", 0)?;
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
        Check::new("barrier-keeps-rounds-apart", &pthread_barrier_wait, Spec, |probe| {
            keeps_rounds_apart(probe, Some(BARRIER.object(probe)?))
        }),
        Check::new("destroyed-barrier-is-made-again", &pthread_barrier_destroy, Spec, |probe| {
            let barrier = barrier(probe, 2)?;
            is_made_again(probe, barrier, &pthread_barrier_destroy, |it| {
                pthread_barrier_init(it, None, 1)
            })?;
            probe.equal(
                "a wait with a count of 1",
                pthread_barrier_wait(barrier),
                ABI.PTHREAD_BARRIER_SERIAL_THREAD,
            )
        }),
        Check::new("spin-lock-starts-free", &pthread_spin_init, Spec, |probe| {
            let lock = spin_lock(probe)?;
            must!(probe, pthread_spin_destroy(lock));
            // Zeros may already be a free lock.
            lock.set(faultpad_core::abi::Field { offset: 0, size: 8 }, usize::MAX);
            must!(probe, pthread_spin_init(lock, ABI.PTHREAD_PROCESS_PRIVATE));
            must!(probe, pthread_spin_trylock(lock));
            held_until(probe, lock, (&pthread_spin_trylock, ABI.EBUSY), &pthread_spin_unlock)
        }),
        Check::new("refused-spin-try-leaves-it-held", &pthread_spin_trylock, Spec, |probe| {
            let lock = spin_lock(probe)?;
            must!(probe, pthread_spin_trylock(lock));
            probe.status("the owner's try", pthread_spin_trylock(lock), ABI.EBUSY)?;
            held_until(probe, lock, (&pthread_spin_trylock, ABI.EBUSY), &pthread_spin_unlock)
        }),
        Check::new("contended-spin-lock-loses-no-update", &pthread_spin_lock, Spec, |probe| {
            let lock = spin_lock(probe)?;
            excludes(probe, || pthread_spin_lock(lock), || pthread_spin_unlock(lock))
        })
        .needs(&["015-sync/spin-unlock-releases-a-spinner"]),
        Check::new("destroyed-spin-lock-is-made-again", &pthread_spin_destroy, Spec, |probe| {
            let init = |lock: &Opaque| pthread_spin_init(lock, ABI.PTHREAD_PROCESS_PRIVATE);
            is_made_again(probe, spin_lock(probe)?, &pthread_spin_destroy, init)
        }),
    ]
};

fn barrier_with(
    probe: &Probe,
    attributes: Option<&Opaque>,
    count: c_uint,
) -> Outcome<&'static Opaque> {
    // SAFETY: the object is lasting.
    let init = |object: &Opaque| unsafe { pthread_barrier_init(object, attributes, count) };
    created(probe, pthread_barrier_init.name(), init, &pthread_barrier_destroy)
}

fn barrier(probe: &Probe, count: c_uint) -> Outcome<&'static Opaque> {
    barrier_with(probe, None, count)
}

/// Four threads go round and round. None may leave a round before all have entered it.
pub fn keeps_rounds_apart(probe: &Probe, attributes: Option<&Opaque>) -> Outcome {
    const THREADS: usize = 4;
    const ROUNDS: usize = 8;
    let barrier = barrier_with(probe, attributes, THREADS as c_uint)?;
    let [entered, early, serial] = [(); 3].map(|()| probe.counter());
    let go_round = move || {
        for round in 1..=ROUNDS {
            entered.fetch_add(1, SeqCst);
            // SAFETY: the barrier is initialised and lasting.
            match unsafe { pthread_barrier_wait(barrier) } {
                0 => {}
                status if status == ABI.PTHREAD_BARRIER_SERIAL_THREAD => {
                    _ = serial.fetch_add(1, SeqCst)
                }
                error => return error,
            }
            early.fetch_add((entered.load(SeqCst) < round * THREADS).into(), SeqCst);
        }
        0
    };
    let mut threads = Waiters::new(probe);
    // SAFETY: the calls own nothing, and share only lasting values.
    (0..THREADS).try_for_each(|_| unsafe { threads.start(go_round) })?;
    threads.all_give("after eight rounds", 0)?;
    probe.equal("the serial threads of eight rounds", serial.load(SeqCst), ROUNDS)?;
    probe.equal("a thread left a round early", early.load(SeqCst) > 0, false)
}

fn arrive<'a>(probe: &'a Probe, barrier: &'static Opaque) -> Outcome<Worker<'a, c_int>> {
    // SAFETY: the call owns nothing.
    unsafe { probe.blocks("a wait before the last", || pthread_barrier_wait(barrier)) }
}

fn spin_lock(probe: &Probe) -> Outcome<&'static Opaque> {
    // SAFETY: the object is lasting.
    let init = |object: &Opaque| unsafe { pthread_spin_init(object, ABI.PTHREAD_PROCESS_PRIVATE) };
    created(probe, pthread_spin_init.name(), init, &pthread_spin_destroy)
}
