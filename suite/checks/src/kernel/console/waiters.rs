//! Kernel semaphores and event flags with several waiters: who is woken, and with what.

use faultpad_core::platform;

use super::event_flag::{
    self as flags, ALL, ANY, CLEAR_ALL, CLEAR_WANTED, sceKernelCancelEventFlag,
    sceKernelCreateEventFlag, sceKernelDeleteEventFlag, sceKernelSetEventFlag,
    sceKernelWaitEventFlag,
};
use super::semaphore::*;
use super::*;
use crate::kernel::support::waits::Waiters;
use crate::kernel::thread::pthread_self;

functions! {
    import "libkernel" {
        fn scePthreadSetprio(thread: usize, priority: c_int) -> c_int;
    }
}

const BY_PRIORITY: c_uint = 2;
const ONE_WAITER: c_uint = 0x10;
const MANY_WAITERS: c_uint = 0x20;
const AGES_IN_MICROSECONDS: u32 = AGES.as_micros() as u32;

pub static SECTION: Section = Section::new(
    "099-waiters",
    "Several waiters",
    "Who a semaphore or an event flag wakes",
    CHECKS,
)
.on_workers()
.listed_on(&CONSOLE);

// SAFETY: the bodies own nothing, and use only their own objects.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "signal-wakes-all-that-it-can-serve",
            &sceKernelSignalSema,
            Implementations,
            |probe| {
                let semaphore = semaphore(probe, 0)?;
                (0..2).try_for_each(|_| {
                    let waiters = waiting(probe, semaphore, &[1, 2, 3])?;
                    must!(probe, sceKernelSignalSema(semaphore, 7));
                    waiters.all_give("after a signal of 7", 0)?;
                    holds(probe, semaphore, 1)
                })
            },
        ),
        Check::new(
            "signal-wakes-no-more-than-it-can-serve",
            &sceKernelSignalSema,
            Implementations,
            |probe| {
                let semaphore = semaphore(probe, 0)?;
                let waiters = waiting(probe, semaphore, &[2, 2, 2])?;
                must!(probe, sceKernelSignalSema(semaphore, 5));
                waiters.stay_at("after a signal of 5", 2)?;
                must!(probe, sceKernelSignalSema(semaphore, 1));
                waiters.all_give("after one more", 0)?;
                holds(probe, semaphore, 0)
            },
        ),
        Check::new(
            "semaphore-serves-the-first-to-come",
            &sceKernelWaitSema,
            Implementations,
            |probe| semaphore_serves(probe, FIFO, [0, 1, 2]),
        ),
        Check::new(
            "semaphore-serves-the-most-urgent",
            &sceKernelWaitSema,
            Implementations,
            |probe| semaphore_serves(probe, BY_PRIORITY, [1, 2, 0]),
        ),
        Check::new(
            "semaphore-forgets-a-waiter-that-timed-out",
            &sceKernelWaitSema,
            Implementations,
            |probe| {
                let (semaphore, left, mut waiters) =
                    (semaphore(probe, 0)?, probe.counter(), Waiters::new(probe));
                waiters.start(move || {
                    sceKernelWaitSema(semaphore, 1, Some(&mut { MOMENT_IN_MICROSECONDS }))
                })?;
                waiters.start(move || {
                    let mut limit = AGES_IN_MICROSECONDS;
                    (
                        sceKernelWaitSema(semaphore, 1, Some(&mut limit)),
                        left.store(limit as usize, SeqCst),
                    )
                        .0
                })?;
                let timed_out = waiters.one_gives("at its deadline", 0, sce_error(ABI.ETIMEDOUT));
                must!(probe, sceKernelSignalSema(semaphore, 2));
                waiters.one_gives("after a signal", 1, 0).and(timed_out)?;
                probe.equal(
                    "some of its time is left",
                    (1..=AGES_IN_MICROSECONDS as usize).contains(&left.load(SeqCst)),
                    true,
                )?;
                holds(probe, semaphore, 1)
            },
        ),
        Check::new(
            "cancel-dismisses-every-semaphore-waiter",
            &sceKernelCancelSema,
            Implementations,
            |probe| {
                let semaphore = semaphore(probe, 1)?;
                let waiters = waiting(probe, semaphore, &[2, 3, 4])?;
                // A count below zero stands for the initial one.
                cancels(probe, 3, |count| sceKernelCancelSema(semaphore, -1, count))?;
                waiters.all_give("after the cancellation", sce_error(ABI.ECANCELED))?;
                let waiters = waiting(probe, semaphore, &[2])?;
                must!(probe, sceKernelSignalSema(semaphore, 1));
                waiters.all_give("in its second use", 0)
            },
        ),
        Check::new("semaphores-are-independent", &sceKernelCreateSema, Implementations, |probe| {
            let mut first = 0;
            must!(probe, sceKernelCreateSema(&mut first, NAME, FIFO, 9, MOST, 0));
            let second = semaphore(probe, 2)?;
            must!(probe, sceKernelDeleteSema(first));
            let semaphores = [second, semaphore(probe, 3)?, semaphore(probe, 4)?];
            semaphores
                .into_iter()
                .zip(2..)
                .try_for_each(|(semaphore, count)| holds(probe, semaphore, count))
        }),
        Check::new(
            "set-wakes-only-those-that-it-satisfies",
            &sceKernelSetEventFlag,
            Implementations,
            |probe| {
                let (flag, mut waiters) = (flags::flag(probe, 0)?, Waiters::new(probe));
                for (bits, mode) in [(0b011, ALL), (0b110, ANY), (1 << 63, ALL)] {
                    waiters.start(move || {
                        sceKernelWaitEventFlag(
                            flag,
                            bits,
                            mode,
                            &mut 0,
                            Some(&mut { AGES_IN_MICROSECONDS }),
                        )
                    })?;
                }
                [(0b010, 1), (1 << 63, 2), (0b001, 0)].into_iter().enumerate().try_for_each(
                    |(woken, (bits, index))| {
                        waiters.stay_at("before the next bit", woken)?;
                        must!(probe, sceKernelSetEventFlag(flag, bits));
                        waiters.one_gives("after its bit", index, 0)
                    },
                )
            },
        ),
        Check::new(
            "woken-waiter-gets-the-bits-before-it-clears",
            &sceKernelWaitEventFlag,
            Implementations,
            |probe| {
                [(CLEAR_WANTED, 0b1100), (CLEAR_ALL, 0b1000)].into_iter().try_for_each(
                    |(clear, after)| {
                        let (flag, mut waiters) = (flags::flag(probe, 0b100)?, Waiters::new(probe));
                        waiters.start(move || {
                            let mut seen = 0;
                            (
                                sceKernelWaitEventFlag(flag, 0b011, ANY | clear, &mut seen, None),
                                seen as c_int,
                            )
                                .1
                        })?;
                        waiters.stay_at("before its bit", 0)?;
                        must!(probe, sceKernelSetEventFlag(flag, 0b001));
                        waiters.all_give("the bits seen", 0b101)?;
                        must!(probe, sceKernelSetEventFlag(flag, 0b1000));
                        flags::holds(probe, flag, after)
                    },
                )
            },
        ),
        Check::new(
            "flag-serves-the-first-to-come",
            &sceKernelWaitEventFlag,
            Implementations,
            |probe| flag_serves(probe, FIFO, [0, 1, 2]),
        ),
        // This follows fpPS4's model of the kernel.
        Check::new("flag-serves-the-most-urgent", &sceKernelWaitEventFlag, Assumed, |probe| {
            flag_serves(probe, BY_PRIORITY, [1, 2, 0])
        }),
        Check::new(
            "cancel-dismisses-every-flag-waiter",
            &sceKernelCancelEventFlag,
            Implementations,
            |probe| {
                let (flag, mut waiters) = (flags::flag(probe, 0)?, Waiters::new(probe));
                (0..3).try_for_each(|_| waiters.start(move || flags::wait(flag, 0b01)))?;
                waiters.stay_at("before the cancellation", 0)?;
                cancels(probe, 3, |count| sceKernelCancelEventFlag(flag, 0b10, count))?;
                waiters.all_give("after the cancellation", sce_error(ABI.ECANCELED))?;
                probe.status("a wait in its second use", flags::wait(flag, 0b10), 0)
            },
        ),
        Check::new(
            "deletion-dismisses-a-flags-only-waiter",
            &sceKernelDeleteEventFlag,
            Implementations,
            |probe| {
                let (mut flag, mut waiters) = (0, Waiters::new(probe));
                must!(probe, sceKernelCreateEventFlag(&mut flag, NAME, FIFO | ONE_WAITER, 0, 0));
                waiters.start(move || flags::wait(flag, 1))?;
                // Such a flag refuses a second thread, which shows that the first is waiting.
                let mut status = BUSY;
                faultpad_core::wait_until(PATIENCE, || {
                    (status = flags::poll(flag, 2, ANY), status != BUSY).1
                });
                probe.status("a second thread's poll", status, sce_error(ABI.EPERM))?;
                must!(probe, sceKernelDeleteEventFlag(flag));
                waiters.all_give("after the deletion", sce_error(ABI.EACCES))
            },
        ),
    ]
};

/// A thread waits for each of these amounts.
fn waiting<'a>(probe: &'a Probe, semaphore: Handle, amounts: &[c_int]) -> Outcome<Waiters<'a>> {
    let mut waiters = Waiters::new(probe);
    for &amount in amounts {
        // SAFETY: the call owns nothing, and the semaphore is the check's own.
        unsafe { waiters.start(move || sceKernelWaitSema(semaphore, amount, None)) }?;
    }
    waiters.stay_at("before any signal", 0).map(|()| waiters)
}

/// Cancels until that has counted this many waiters, whenever their waits began.
fn cancels(probe: &Probe, wanted: c_int, cancel: impl Fn(&mut c_int) -> c_int) -> Outcome {
    let (mut status, mut count, mut total) = (0, -1, 0);
    faultpad_core::wait_until(PATIENCE, || {
        status = cancel(&mut count);
        total += count;
        status != 0 || count < 0 || total >= wanted
    });
    probe.status("the cancellation", status, 0)?;
    probe.within("the waiters that it counted", total.min(wanted), wanted..)
}

fn semaphore_serves(probe: &Probe, order: c_uint, wanted: [usize; 3]) -> Outcome {
    // SAFETY: the calls own nothing, and the semaphore is the check's own.
    unsafe {
        let it = object(
            probe,
            |out| sceKernelCreateSema(out, NAME, order, 0, MOST, 0),
            &sceKernelDeleteSema,
        )?;
        serves(probe, wanted, move || sceKernelWaitSema(it, 1, None), || sceKernelSignalSema(it, 1))
    }
}

fn flag_serves(probe: &Probe, order: c_uint, wanted: [usize; 3]) -> Outcome {
    // SAFETY: the calls own nothing, and the flag is the check's own.
    unsafe {
        let it = object(
            probe,
            |out| sceKernelCreateEventFlag(out, NAME, order | MANY_WAITERS, 0, 0),
            &sceKernelDeleteEventFlag,
        )?;
        serves(
            probe,
            wanted,
            move || sceKernelWaitEventFlag(it, 1, ALL | CLEAR_ALL, &mut 0, None),
            || sceKernelSetEventFlag(it, 1),
        )
    }
}

/// Three threads come in turn, of which the second is the most urgent and the first the least. Each
/// release must wake one, in the wanted order.
///
/// # Safety
///
/// `wait` keeps the contract of [`Probe::worker`].
unsafe fn serves(
    probe: &Probe,
    wanted: [usize; 3],
    wait: impl Fn() -> c_int + Copy + Send + 'static,
    release: impl Fn() -> c_int,
) -> Outcome {
    let mut order = [0; 3];
    // Nothing shows that a thread has joined the queue, so a wrong order is tried again, more slowly.
    for pause in [1, 8, 50, 200].map(Duration::from_millis) {
        let (mut waiters, latest, ready) = (Waiters::new(probe), probe.counter(), probe.counter());
        for (index, priority) in [730, 710, 720].into_iter().enumerate() {
            // SAFETY: the closure adds to `wait` only a change of its own thread, and lasting counters.
            unsafe {
                waiters.start(move || {
                    scePthreadSetprio(pthread_self(), priority);
                    ready.fetch_add(1, SeqCst);
                    (wait(), latest.store(index, SeqCst)).0
                })?;
            }
            probe.eventually("the thread has its priority", || ready.load(SeqCst) > index)?;
            platform::pause(pause);
        }
        for (woken, index) in order.iter_mut().enumerate() {
            waiters.stay_at("before the next release", woken)?;
            probe.status("the release", release(), 0)?;
            waiters.stay_at("after it", woken + 1)?;
            *index = latest.load(SeqCst);
        }
        if order == wanted {
            break;
        }
    }
    probe.equal("the order in which they woke", order, wanted)
}
