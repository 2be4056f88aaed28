//! Events that the program triggers itself.

use fastrand::Rng;

use super::*;

functions! {
    import "libkernel" {
        fn sceKernelGetEventData(event: &Event) -> usize;
        fn sceKernelGetEventFflags(event: &Event) -> c_uint;
        fn sceKernelGetEventUserData(event: &Event) -> usize;
    }
}

const LEVEL: u16 = 0;
const EDGE: u16 = EV_CLEAR;
const SAMPLE: Event =
    Event { id: 1, filter: -2, flags: 3, filter_flags: 4, data: 5 << 32, user_data: 6 << 32 };

// SAFETY: the bodies own nothing, use only their own queues, and have room for what they ask for.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("level-event-has-no-flags", &sceKernelAddUserEvent, Hardware, |probe| {
            Queue::new(probe)?
                .add(ID, LEVEL)?
                .trigger(ID, 100)?
                .reports(&[event(ID, LEVEL, 100)])
                .map(drop)
        }),
        Check::new("level-event-keeps-its-data", &sceKernelWaitEqueue, Hardware, |probe| {
            let (queue, wanted) = (Queue::new(probe)?.add(ID, LEVEL)?, [event(ID, LEVEL, 100)]);
            queue.trigger(ID, 100)?.reports(&wanted)?.reports(&wanted).map(drop)
        }),
        Check::new(
            "second-trigger-replaces-a-level-events-data",
            &sceKernelTriggerUserEvent,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?
                    .add(ID, LEVEL)?
                    .trigger(ID, 100)?
                    .reports(&[event(ID, LEVEL, 100)])?;
                queue.trigger(ID, 200)?.reports(&[event(ID, LEVEL, 200)]).map(drop)
            },
        ),
        Check::new(
            "edge-event-has-the-clear-flag",
            &sceKernelAddUserEventEdge,
            Hardware,
            |probe| {
                Queue::new(probe)?
                    .add(ID, EDGE)?
                    .trigger(ID, 100)?
                    .reports(&[event(ID, EDGE, 100)])
                    .map(drop)
            },
        ),
        Check::new("edge-event-is-triggered-anew", &sceKernelTriggerUserEvent, Hardware, |probe| {
            let queue = Queue::new(probe)?.add(ID, EDGE)?.trigger(ID, 100)?;
            queue.reports(&[event(ID, EDGE, 100)])?.reports(&[])?;
            queue.trigger(ID, 200)?.reports(&[event(ID, EDGE, 200)])?.is_quiet()
        }),
        Check::new(
            "two-triggers-make-one-report-with-the-later-data",
            &sceKernelTriggerUserEvent,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?.add(ID, EDGE)?.trigger(ID, 100)?.trigger(ID, 200)?;
                queue.reports(&[event(ID, EDGE, 200)])?.is_quiet()
            },
        ),
        Check::new("one-wait-reports-two-events", &sceKernelWaitEqueue, Hardware, |probe| {
            let queue = pair(probe)?.trigger(1, 100)?.trigger(2, 200)?;
            queue.reports(&[event(1, EDGE, 100), event(2, EDGE, 200)]).map(drop)
        }),
        Check::new(
            "wait-reports-only-what-was-triggered",
            &sceKernelWaitEqueue,
            Hardware,
            |probe| pair(probe)?.trigger(2, 100)?.reports(&[event(2, EDGE, 100)]).map(drop),
        ),
        Check::new(
            "deleting-leaves-the-other-event",
            &sceKernelDeleteUserEvent,
            Hardware,
            |probe| {
                let queue = pair(probe)?;
                probe.equal(
                    "deleting one twice",
                    [queue.delete(1), queue.delete(1)],
                    [0, MISSING],
                )?;
                queue.trigger(2, 100)?.reports(&[event(2, EDGE, 100)]).map(drop)
            },
        ),
        Check::new(
            "deleted-level-event-can-return-as-an-edge",
            &sceKernelDeleteUserEvent,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?.add(ID, LEVEL)?.trigger(ID, 100)?;
                probe.status("deleting it", queue.delete(ID), 0)?;
                queue.add(ID, EDGE)?.trigger(ID, 200)?.reports(&[event(ID, EDGE, 200)])?.is_quiet()
            },
        ),
        Check::new(
            "adding-again-keeps-an-event-edge-triggered",
            &sceKernelAddUserEventEdge,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?.add(ID, EDGE)?.add(ID, LEVEL)?;
                queue.trigger(ID, 100)?.reports(&[event(ID, EDGE, 100)]).map(drop)
            },
        ),
        Check::new(
            "adding-again-makes-no-second-event",
            &sceKernelDeleteUserEvent,
            Hardware,
            |probe| {
                let queue = Queue::new(probe)?.add(ID, EDGE)?.add(ID, LEVEL)?;
                probe.equal("deleting it twice", [queue.delete(ID), queue.delete(ID)], [0, MISSING])
            },
        ),
        Check::new(
            "queue-needs-a-name-that-fits",
            &sceKernelCreateEqueue,
            Implementations,
            |probe| {
                let long = c"a name that is longer than any that fits";
                probe.status(
                    "no name",
                    sceKernelCreateEqueue(&mut 0, core::ptr::null()),
                    INVALID,
                )?;
                probe.status(
                    "a long name",
                    sceKernelCreateEqueue(&mut 0, long.as_ptr()),
                    sce_error(ABI.ENAMETOOLONG),
                )
            },
        ),
        Check::new("every-call-needs-a-queue", &sceKernelWaitEqueue, Derived, |probe| {
            let (mut gone, mut limit) = (0, MOMENT_IN_MICROSECONDS);
            must!(probe, sceKernelCreateEqueue(&mut gone, NAME));
            must!(probe, sceKernelDeleteEqueue(gone));
            let seen = [
                sceKernelWaitEqueue(gone, &mut Events::default(), 1, &mut 0, Some(&mut limit)),
                sceKernelTriggerUserEvent(gone, ID, 0),
                sceKernelDeleteUserEvent(gone, ID),
                sceKernelAddTimerEvent(gone, ID, limit, 0),
            ];
            seen.into_iter()
                .try_for_each(|status| probe.status("a call", status, sce_error(ABI.EBADF)))
        }),
        Check::new(
            "poll-of-a-quiet-queue-times-out",
            &sceKernelWaitEqueue,
            Implementations,
            |probe| {
                let status = sceKernelWaitEqueue(
                    pair(probe)?.handle,
                    &mut Events::default(),
                    1,
                    &mut 0,
                    Some(&mut 0),
                );
                probe.status("a wait of no time", status, TIMED_OUT)
            },
        ),
        Check::new("queues-are-independent", &sceKernelCreateEqueue, Implementations, |probe| {
            let (first, second) = (pair(probe)?, pair(probe)?);
            first.trigger(1, 100)?;
            second.reports(&[])?;
            first.reports(&[event(1, EDGE, 100)]).map(drop)
        }),
        Check::new(
            "each-trigger-releases-one-of-several-waiters",
            &sceKernelTriggerUserEvent,
            Derived,
            |probe| {
                let (queue @ Queue { handle, .. }, released) =
                    (Queue::new(probe)?, probe.counter());
                for _ in 0..3 {
                    probe.blocks("a wait", move || {
                        let mut events = Events::default();
                        sceKernelWaitEqueue(handle, &mut events, 1, &mut 0, None);
                        released.fetch_add(events[0].user_data, SeqCst)
                    })?;
                }
                (0..3).try_for_each(|id| {
                    queue.add(id, EDGE)?.trigger(id, 1 << id)?;
                    probe.eventually("one more waiter has its event", || {
                        released.load(SeqCst) == (2 << id) - 1
                    })
                })
            },
        )
        .needs(&["025-equeue/trigger-releases-a-waiter"]),
        Check::new("user-events-match-a-model", &sceKernelWaitEqueue, Derived, follows_a_model),
        Check::new("accessor-gives-the-data", &sceKernelGetEventData, Implementations, |probe| {
            probe.equal("the data", sceKernelGetEventData(&SAMPLE), SAMPLE.data)
        }),
        Check::new(
            "accessor-gives-the-filters-flags",
            &sceKernelGetEventFflags,
            Implementations,
            |probe| probe.equal("the flags", sceKernelGetEventFflags(&SAMPLE), SAMPLE.filter_flags),
        ),
        Check::new(
            "accessor-gives-the-user-data",
            &sceKernelGetEventUserData,
            Implementations,
            |probe| {
                probe.equal("the user data", sceKernelGetEventUserData(&SAMPLE), SAMPLE.user_data)
            },
        ),
    ]
};

fn event(id: c_int, flags: u16, user_data: usize) -> Event {
    Event { id: id as usize, filter: EVFILT_USER, flags, user_data, ..Event::default() }
}

/// A queue with the edge-triggered events 1 and 2.
fn pair(probe: &Probe) -> Outcome<Queue<'_>> {
    Queue::new(probe)?.add(1, EDGE)?.add(2, EDGE)
}

fn follows_a_model(probe: &Probe) -> Outcome {
    const IDS: usize = 5;
    let (queue, mut random) = (Queue::new(probe)?, Rng::with_seed(0xE0E));
    // The flags of each event that exists, and its data while it is triggered.
    let mut model: [Option<(u16, Option<usize>)>; IDS] = [None; _];
    for step in 1..=200 {
        let id = random.i32(0..IDS as c_int);
        let entry = &mut model[id as usize];
        let wanted = if entry.is_some() { 0 } else { MISSING };
        match random.usize(..8) {
            0..=2 if entry.is_none() => {
                _ = queue.add(id, entry.insert(([LEVEL, EDGE][random.usize(..2)], None)).0)?
            }
            0..=3 => {
                // SAFETY: the queue is the check's own.
                let status = unsafe { sceKernelTriggerUserEvent(queue.handle, id, step) };
                probe.status(format_args!("step {step}, triggering {id}"), status, wanted)?;
                *entry = entry.map(|(flags, _)| (flags, Some(step)));
            }
            4 => {
                probe.status(
                    format_args!("step {step}, deleting {id}"),
                    queue.delete(id),
                    wanted,
                )?;
                *entry = None;
            }
            _ => {
                // Which events a full wait leaves out is open.
                let most = random.usize(1..=IDS);
                let due = model.iter().flatten().filter(|(_, data)| data.is_some()).count();
                let events = queue.wait(most, Duration::ZERO)?;
                probe.equal(
                    format_args!("step {step}, the events of a poll"),
                    events.len(),
                    due.min(most),
                )?;
                for seen in events {
                    let entry = model.get_mut(seen.id).and_then(Option::as_mut);
                    let wanted = entry.and_then(|(flags, data)| {
                        let data = if *flags == EDGE { data.take() } else { *data };
                        Some(event(seen.id as c_int, *flags, data?))
                    });
                    probe.equal(format_args!("step {step}, an event"), Some(seen), wanted)?;
                }
            }
        }
    }
    Ok(())
}
