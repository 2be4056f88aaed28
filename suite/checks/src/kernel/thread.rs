//! Starting, joining and telling threads apart.

use faultpad_core::{platform, wait_until};

use super::attributes::is_detached;
use super::support::*;
use super::time::{in_ages, times_out};

spellings! {
    pub fn pthread_create(thread: &mut Thread, attributes: Option<&Opaque>, entry: Entry, argument: usize) -> c_int {
        libScePosix, scePthreadCreate as (code: thread, attributes, entry, argument, OBJECT_NAME)
    }
    pub fn pthread_join(thread: Thread, value: Option<&mut usize>) -> c_int { libScePosix, scePthreadJoin as code }
    pub fn pthread_timedjoin_np(thread: Thread, value: Option<&mut usize>, deadline: &Timespec) -> c_int {}
    pub fn pthread_detach(thread: Thread) -> c_int { libScePosix, scePthreadDetach as code }
    pub fn pthread_exit(value: usize) -> usize { libScePosix, scePthreadExit as plain }
    pub fn pthread_self() -> Thread { libScePosix, scePthreadSelf as plain }
    fn pthread_equal(one: Thread, other: Thread) -> c_int { libScePosix, scePthreadEqual as plain }
}

pub type Thread = usize;
pub type Entry = unsafe extern "C" fn(usize) -> usize;

/// Wider than 32 bits, to catch a value that is cut short on its way.
pub const TOKEN: usize = 0x1234_5678_9ABC;
pub const JOINS: &[&str] = &["030-thread/join-gives-the-return-value"];

pub static SECTION: Section =
    Section::new("030-thread", "Threads", "They start, end and know themselves", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and their threads share only lasting values.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("thread-gets-its-argument", &pthread_create, Spec, |probe| {
            let seen = probe.counter();
            let thread = spawn(probe, None, move || seen.swap(TOKEN, SeqCst))?;
            probe.defer(move || pthread_detach(thread));
            probe.eventually("the thread has run", || seen.load(SeqCst) == TOKEN)
        }),
        Check::new("join-gives-the-return-value", &pthread_join, Spec, |probe| {
            probe.equal("the value", join(probe, spawn(probe, None, || TOKEN)?)?, TOKEN)
        }),
        Check::new("join-waits-for-the-thread", &pthread_join, Spec, |probe| {
            let gate = probe.counter();
            let thread = spawn(probe, None, move || wait_at(gate))?;
            let joiner = probe.blocks("the join", move || pthread_join(thread, None));
            gate.store(1, SeqCst);
            probe.released("the join", &joiner?, 0)
        }),
        Check::new("joining-oneself-is-a-deadlock", &pthread_join, Derived, |probe| {
            // The worker is detached, so it takes a joinable thread to ask.
            let (join_call, own_id, status) = (*pthread_join, *pthread_self, probe.counter());
            let ask = move || status.swap(join_call(own_id(), None) as usize, SeqCst);
            let thread = spawn(probe, None, ask)?;
            probe.defer(move || pthread_detach(thread));
            probe.eventually("the join has failed", || status.load(SeqCst) != 0)?;
            probe.status("the join", status.load(SeqCst) as c_int, ABI.EDEADLK)
        })
        .expected_on(&CONSOLE_AND_GLIBC)
        .needs(JOINS),
        Check::new("threads-run-at-the-same-time", &pthread_create, Spec, |probe| {
            let arrived = probe.counter();
            let meet = move || {
                arrived.fetch_add(1, SeqCst);
                wait_until(PATIENCE, || arrived.load(SeqCst) == 4).into()
            };
            let threads = [(); 4].map(|()| spawn(probe, None, meet));
            threads.into_iter().try_for_each(|thread| {
                probe.equal("a thread met the other three", join(probe, thread?)? == 1, true)
            })
        })
        .needs(JOINS),
        Check::new("threads-can-be-made-in-turn", &pthread_create, Spec, |probe| {
            (1..=16).try_for_each(|round| {
                probe.equal(
                    "a thread's value",
                    join(probe, spawn(probe, None, move || round)?)?,
                    round,
                )
            })
        })
        .needs(JOINS),
        Check::new("exit-gives-its-value-to-join", &pthread_exit, Spec, |probe| {
            // It is the start routine itself, since glibc unwinds whatever frames called it.
            let thread = start(probe, None, *pthread_exit, TOKEN)?;
            probe.equal("the value", join(probe, thread)?, TOKEN)
        })
        .needs(JOINS),
        Check::new("detached-thread-cannot-be-joined", &pthread_detach, Derived, |probe| {
            let thread = parked(probe, None)?;
            must!(probe, pthread_detach(thread));
            probe.status("the join", pthread_join(thread, None), ABI.EINVAL)
        })
        .expected_on(&CONSOLE_AND_GLIBC)
        .needs(JOINS),
        Check::new("self-is-what-create-gave", &pthread_self, Spec, |probe| {
            let own_id = *pthread_self;
            let thread = spawn(probe, None, move || own_id())?;
            probe.equal("the two ids are the same", join(probe, thread)? == thread, true)
        })
        .needs(JOINS),
        Check::new("equal-tells-threads-apart", &pthread_equal, Spec, |probe| {
            let ours = pthread_self();
            probe.differs(
                "comparing a thread with itself",
                pthread_equal(ours, ours).signum(),
                0,
            )?;
            let compared = probe.elsewhere(move || pthread_equal(pthread_self(), ours))?;
            probe.equal("comparing it with another", compared, 0)
        }),
        Check::new("detach-takes-effect", &pthread_detach, Implementations, |probe| {
            let thread = parked(probe, None)?;
            let before = is_detached(probe, thread);
            must!(probe, pthread_detach(thread));
            probe.equal(
                "it is detached, before and after",
                [before?, is_detached(probe, thread)?],
                [false, true],
            )
        }),
        Check::new("join-picks-its-own-thread", &pthread_join, Spec, |probe| {
            // Some have ended before their join, and the others are still running.
            let gate = probe.counter();
            probe.defer(|| gate.store(1, SeqCst));
            let run = |index: usize| {
                move || TOKEN + index + if index < 2 { 0 } else { wait_at(gate) - 1 }
            };
            let threads = [0, 1, 2, 3].map(|index| spawn(probe, None, run(index)));
            [1, 0, 3, 2].into_iter().try_for_each(|index| {
                gate.fetch_or((index >= 2).into(), SeqCst);
                probe.equal("a thread's value", join(probe, threads[index]?)?, TOKEN + index)
            })
        }),
        Check::new("timed-join-can-be-repeated", &pthread_timedjoin_np, Derived, |probe| {
            let (gate, mut value) = (probe.counter(), 0);
            probe.defer(|| gate.store(TOKEN, SeqCst));
            let thread = spawn(probe, None, || wait_at(gate))?;
            times_out(probe, ABI.CLOCK_REALTIME, |end| {
                Ok(pthread_timedjoin_np(thread, None, &end))
            })?;
            let end = in_ages(probe)?;
            gate.store(TOKEN, SeqCst);
            must!(probe, pthread_timedjoin_np(thread, Some(&mut value), &end));
            probe.equal("the value", value, TOKEN)
        }),
    ]
};

/// Runs `body` on a new thread, which has no pad: it must not call a function that may be missing.
pub fn spawn<F>(probe: &Probe, attributes: Option<&Opaque>, body: F) -> Outcome<Thread>
where
    F: Fn() -> usize + Sync + 'static,
{
    let (entry, argument) = as_entry(probe, body);
    // SAFETY: the two belong together.
    unsafe { start(probe, attributes, entry, argument) }
}

/// A start routine and the argument that makes it run `body`.
pub fn as_entry<F: Fn() -> usize + Sync + 'static>(probe: &Probe, body: F) -> (Entry, usize) {
    unsafe extern "C" fn entry<F: Fn() -> usize>(body: usize) -> usize {
        // SAFETY: this is the lasting value below.
        unsafe { (*core::ptr::with_exposed_provenance::<F>(body))() }
    }
    (entry::<F>, address_of(probe.lasting(body)))
}

/// # Safety
///
/// `entry` may be called with `argument`.
pub unsafe fn start(
    probe: &Probe,
    attributes: Option<&Opaque>,
    entry: Entry,
    argument: usize,
) -> Outcome<Thread> {
    let mut thread = 0;
    // SAFETY: the call writes only `thread`, and `entry` may be called with `argument`.
    unsafe { must!(probe, pthread_create(&mut thread, attributes, entry, argument)) };
    probe.differs("the new thread's id", thread, 0)?;
    Ok(thread)
}

/// A thread that does nothing until the check ends.
pub fn parked(probe: &Probe, attributes: Option<&Opaque>) -> Outcome<Thread> {
    let gate = probe.counter();
    probe.defer(|| gate.store(1, SeqCst));
    spawn(probe, attributes, || wait_at(gate))
}

/// Waits until the gate is not 0, and gives its value. It ends even if nobody opens the gate.
pub fn wait_at(gate: &AtomicUsize) -> usize {
    wait_until(4 * PATIENCE, || gate.load(SeqCst) != 0);
    gate.load(SeqCst)
}

pub fn join(probe: &Probe, thread: Thread) -> Outcome<usize> {
    let mut value = 0;
    // SAFETY: it writes only `value`.
    unsafe { must!(probe, pthread_join(thread, Some(&mut value))) };
    // shadPS4 wakes the joiner before the thread has ended, and dies if a new one takes its record.
    if ABI.is_console {
        platform::pause(MOMENT);
    }
    Ok(value)
}
