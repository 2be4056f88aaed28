//! Timers, which repeat, and high-resolution timers, which fire once.
//!
//! No check sets an upper bound on a time. To know that a timer is due, it waits for a later one.

use super::*;

functions! {
    import "libkernel" {
        fn sceKernelAddHRTimerEvent(queue: Handle, id: c_int, delay: &Timespec, data: usize) -> c_int;
        fn sceKernelDeleteHRTimerEvent(queue: Handle, id: c_int) -> c_int;
    }
}

const EVFILT_HRTIMER: i16 = -15;
const PERIOD: Duration = Duration::from_millis(4);
/// Emulators serve a delay this short in another way.
const INSTANT: Duration = Duration::from_micros(200);
const TIMERS: &[&str] = &["025-equeue/timer-repeats"];
const PRECISE: &[&str] = &["088-events/precise-timer-is-one-shot-and-cleared"];

// SAFETY: the bodies own nothing, and use only their own queues.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("timer-does-not-fire-at-once", &sceKernelAddTimerEvent, Hardware, |probe| {
            let queue = Queue::new(probe)?.add_timer(ID, AGES, 0)?;
            queue.is_quiet()?;
            probe.status("deleting it", sceKernelDeleteTimerEvent(queue.handle, ID), 0)
        }),
        Check::new("timer-event-has-the-clear-flag", &sceKernelAddTimerEvent, Hardware, |probe| {
            let queue = Queue::new(probe)?;
            let event = probe
                .takes_a_moment("the timer", || queue.add_timer(ID, PERIOD, 100)?.next())??;
            probe.differs("the periods", event.data, 0)?;
            let wanted = Event {
                id: ID as usize,
                filter: EVFILT_TIMER,
                flags: EV_CLEAR,
                user_data: 100,
                ..Event::default()
            };
            probe.equal("the event, but for its periods", Event { data: 0, ..event }, wanted)
        })
        .needs(TIMERS),
        Check::new(
            "timer-counts-the-periods-since-its-last-report",
            &sceKernelAddTimerEvent,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?.add_timer(ID, MOMENT, 0)?;
                probe.eventually("a late wait has seen several periods", || {
                    pass(probe, 3 * PERIOD)
                        .and_then(|()| queue.next())
                        .map_or(true, |it| it.data > 2)
                })?;
                probe.eventually("a prompt one has seen few", || {
                    queue.next().map_or(true, |it| it.data <= 2)
                })
            },
        )
        .needs(TIMERS),
        Check::new(
            "replaced-timer-stays-triggered-with-the-new-data",
            &sceKernelAddTimerEvent,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?.add_timer(ID, MOMENT, 100)?;
                pass(probe, 3 * PERIOD)?;
                let events = queue.add_timer(ID, AGES, 200)?.wait(ROOM, MOMENT)?;
                probe.equal("the user data", events.first().map(|event| event.user_data), Some(200))
            },
        )
        .needs(TIMERS),
        Check::new("poll-reports-two-timers", &sceKernelWaitEqueue, Hardware, |probe| {
            let queue = Queue::new(probe)?.add_timer(1, PERIOD, 100)?.add_timer(2, MOMENT, 200)?;
            let both = [(1, 100), (2, 200)];
            probe.eventually("one poll has reported both", || {
                let events =
                    pass(probe, 2 * PERIOD).and_then(|()| queue.wait(ROOM, Duration::ZERO));
                events.map_or(true, |all| all.iter().map(|it| (it.id, it.user_data)).eq(both))
            })
        })
        .needs(TIMERS),
        Check::new("deleted-timer-stops", &sceKernelDeleteTimerEvent, Derived, |probe| {
            let queue = Queue::new(probe)?.add_timer(ID, MOMENT, 0)?;
            let delete = || sceKernelDeleteTimerEvent(queue.handle, ID);
            probe.equal("deleting it twice", [delete(), delete()], [0, MISSING])?;
            queue.reports(&[])?.is_quiet()
        }),
        Check::new(
            "timer-and-user-event-can-share-an-id",
            &sceKernelAddTimerEvent,
            Derived,
            |probe| {
                let queue = Queue::new(probe)?.add(ID, EV_CLEAR)?.add_timer(ID, AGES, 0)?;
                probe.status(
                    "deleting the timer",
                    sceKernelDeleteTimerEvent(queue.handle, ID),
                    0,
                )?;
                probe.equal("the filter", queue.trigger(ID, 0)?.next()?.filter, EVFILT_USER)
            },
        ),
        Check::new(
            "precise-timer-is-one-shot-and-cleared",
            &sceKernelAddHRTimerEvent,
            Hardware,
            |probe| {
                let queue = add_precise(Queue::new(probe)?, 1, AGES, 0)?;
                probe.status(
                    "deleting a pending one",
                    sceKernelDeleteHRTimerEvent(queue.handle, 1),
                    0,
                )?;
                let event = probe.takes_a_moment("the timer", || {
                    add_precise(queue, ID, PERIOD, 100)?.next()
                })??;
                probe.equal("the event", event, precise_event(100))
            },
        ),
        Check::new(
            "reported-precise-timer-is-gone",
            &sceKernelDeleteHRTimerEvent,
            Hardware,
            |probe| {
                let queue = add_precise(Queue::new(probe)?, ID, PERIOD, 0)?;
                queue.next()?;
                probe.status("deleting it", sceKernelDeleteHRTimerEvent(queue.handle, ID), MISSING)
            },
        )
        .needs(PRECISE),
        Check::new("precise-timer-fires-only-once", &sceKernelAddHRTimerEvent, Hardware, |probe| {
            let queue = add_precise(Queue::new(probe)?, ID, PERIOD, 100)?;
            pass(probe, 4 * PERIOD)?;
            probe.equal("the event", queue.next()?, precise_event(100))
        })
        .needs(PRECISE),
        Check::new(
            "replaced-precise-timer-keeps-its-first-deadline",
            &sceKernelAddHRTimerEvent,
            Hardware,
            |probe| {
                let queue =
                    add_precise(add_precise(Queue::new(probe)?, ID, PERIOD, 100)?, ID, AGES, 200)?;
                pass(probe, 4 * PERIOD)?;
                queue.reports(&[precise_event(200)]).map(drop)
            },
        )
        .needs(PRECISE),
        Check::with_data(
            "several-precise-timers-all-fire",
            &sceKernelAddHRTimerEvent,
            Derived,
            &PERIOD,
            all_fire,
        )
        .needs(PRECISE),
        Check::with_data(
            "several-short-precise-timers-all-fire",
            &sceKernelAddHRTimerEvent,
            Derived,
            &INSTANT,
            all_fire,
        )
        .needs(PRECISE),
        Check::new(
            "short-precise-timer-has-the-same-event",
            &sceKernelAddHRTimerEvent,
            Derived,
            |probe| {
                let event = add_precise(Queue::new(probe)?, ID, INSTANT, 100)?.next()?;
                probe.equal(
                    "the flags and the user data",
                    (event.flags, event.user_data),
                    (EV_ONESHOT | EV_CLEAR, 100),
                )
            },
        )
        .needs(PRECISE),
        Check::new(
            "precise-timer-counts-whole-seconds",
            &sceKernelAddHRTimerEvent,
            Derived,
            |probe| {
                let queue = add_precise(Queue::new(probe)?, ID, AGES + INSTANT, 0)?;
                queue.is_quiet()?;
                probe.status("deleting it", sceKernelDeleteHRTimerEvent(queue.handle, ID), 0)
            },
        ),
        Check::new(
            "deleted-precise-timer-never-fires",
            &sceKernelDeleteHRTimerEvent,
            Derived,
            |probe| {
                [INSTANT, PERIOD].into_iter().try_for_each(|delay| {
                    let queue = add_precise(Queue::new(probe)?, ID, delay, 0)?;
                    must!(probe, sceKernelDeleteHRTimerEvent(queue.handle, ID));
                    pass(probe, 2 * PERIOD).and_then(|()| queue.is_quiet())
                })
            },
        )
        .needs(PRECISE),
    ]
};

fn add_precise(queue: Queue<'_>, id: c_int, delay: Duration, data: usize) -> Outcome<Queue<'_>> {
    let Queue { probe, handle } = queue;
    // SAFETY: the queue is the check's own.
    unsafe {
        must!(probe, sceKernelAddHRTimerEvent(handle, id, &Timespec::of(delay), data));
        probe.defer(move || sceKernelDeleteHRTimerEvent(handle, id));
    }
    Ok(queue)
}

fn precise_event(user_data: usize) -> Event {
    let flags = EV_ONESHOT | EV_CLEAR;
    Event { id: ID as usize, filter: EVFILT_HRTIMER, flags, filter_flags: 0, data: 1, user_data }
}

/// Lets this much time pass for the platform's timers, which a busy machine can hold up.
fn pass(probe: &Probe, time: Duration) -> Outcome {
    let queue = Queue::new(probe)?.add_timer(ID, time, 0)?;
    queue.next()?;
    // SAFETY: the queue is the check's own.
    unsafe { must!(probe, sceKernelDeleteTimerEvent(queue.handle, ID)) };
    Ok(())
}

fn all_fire(probe: &Probe, delay: &Duration) -> Outcome {
    let queue =
        (0..3).try_fold(Queue::new(probe)?, |queue, id| add_precise(queue, id, *delay, 1 << id))?;
    let mut seen = 0;
    pass(probe, 3 * PERIOD)?;
    for _ in 0..3 {
        seen += queue.wait(ROOM, MOMENT)?.iter().map(|event| event.user_data).sum::<usize>();
    }
    probe.equal("the bits of the timers that fired", seen, 0b111)
}
