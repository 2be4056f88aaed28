//! What shadPS4 and fpPS4 agree on. Events are read here only through the platform's accessors.

use super::*;
use crate::kernel::thread::TOKEN;

functions! {
    import "libkernel" {
        fn sceKernelGetEventId(event: &Event) -> usize;
        fn sceKernelGetEventFilter(event: &Event) -> c_int;
        fn sceKernelGetEventUserData(event: &Event) -> usize;
    }
}

pub static SECTION: Section =
    Section::new("025-equeue", "Event queues", "What is triggered is reported", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, use only their own queues, and have room for what they ask for.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("untriggered-queue-times-out", &sceKernelWaitEqueue, Implementations, |probe| {
            Queue::new(probe)?.add(ID, 0)?.is_quiet()
        }),
        Check::new("event-has-its-id", &sceKernelGetEventId, Implementations, |probe| {
            probe.equal("the id", sceKernelGetEventId(&triggered(probe)?), ID as usize)
        }),
        Check::new(
            "event-has-the-user-filter",
            &sceKernelGetEventFilter,
            Implementations,
            |probe| {
                probe.equal(
                    "the filter",
                    sceKernelGetEventFilter(&triggered(probe)?),
                    EVFILT_USER.into(),
                )
            },
        ),
        Check::new(
            "trigger-passes-its-data",
            &sceKernelTriggerUserEvent,
            Implementations,
            |probe| probe.equal("the data", sceKernelGetEventUserData(&triggered(probe)?), TOKEN),
        ),
        Check::new(
            "trigger-releases-a-waiter",
            &sceKernelTriggerUserEvent,
            Implementations,
            |probe| {
                let queue @ Queue { handle, .. } = Queue::new(probe)?.add(ID, 0)?;
                let wait =
                    move || sceKernelWaitEqueue(handle, &mut Events::default(), 1, &mut 0, None);
                let waiter = probe.blocks("the wait", wait)?;
                queue.trigger(ID, 0)?;
                probe.released("the wait", &waiter, 0)
            },
        )
        .needs(&["025-equeue/trigger-passes-its-data"]),
        Check::new(
            "level-event-is-reported-again",
            &sceKernelAddUserEvent,
            Implementations,
            |probe| {
                let queue = Queue::new(probe)?.add(ID, 0)?.trigger(ID, 0)?;
                queue.next().and_then(|_| queue.next()).map(drop)
            },
        ),
        Check::new(
            "edge-event-is-reported-once",
            &sceKernelAddUserEventEdge,
            Implementations,
            |probe| {
                let queue = with_edges(probe, &[ID, ID])?;
                queue.next().and_then(|_| queue.is_quiet())
            },
        ),
        Check::new(
            "wait-keeps-what-does-not-fit",
            &sceKernelWaitEqueue,
            Implementations,
            |probe| {
                let queue = with_edges(probe, &[1, 2, 3])?;
                let (first, second) = (queue.wait(2, AGES)?, queue.wait(2, AGES)?);
                probe.equal("the events of two waits", [first.len(), second.len()], [2, 1])?;
                let mut ids =
                    [first[0], first[1], second[0]].map(|event| sceKernelGetEventId(&event));
                ids.sort_unstable();
                probe.equal("the ids", ids, [1, 2, 3])
            },
        ),
        Check::new(
            "wait-needs-room-for-an-event",
            &sceKernelWaitEqueue,
            Implementations,
            |probe| {
                let (queue, mut limit) = (Queue::new(probe)?.handle, MOMENT_IN_MICROSECONDS);
                let status =
                    sceKernelWaitEqueue(queue, &mut Events::default(), 0, &mut 0, Some(&mut limit));
                probe.status("a wait for no events", status, INVALID)
            },
        ),
        Check::new(
            "trigger-needs-an-added-event",
            &sceKernelTriggerUserEvent,
            Implementations,
            |probe| {
                let status =
                    sceKernelTriggerUserEvent(Queue::new(probe)?.add(ID, 0)?.handle, ID + 1, 0);
                probe.status("triggering another id", status, MISSING)
            },
        ),
        Check::new("deleted-event-is-gone", &sceKernelDeleteUserEvent, Implementations, |probe| {
            let queue = Queue::new(probe)?.add(ID, 0)?;
            probe.status("deleting it", queue.delete(ID), 0)?;
            probe.status("deleting it again", queue.delete(ID), MISSING)
        }),
        Check::new("timer-repeats", &sceKernelAddTimerEvent, Derived, |probe| {
            let queue = Queue::new(probe)?.add_timer(ID, MOMENT, TOKEN)?;
            probe.status("deleting it", sceKernelDeleteTimerEvent(queue.handle, ID), 0)?;
            queue.add_timer(ID, MOMENT, TOKEN)?;
            (0..2).try_for_each(|_| {
                let event = queue.next()?;
                probe.equal("the filter", sceKernelGetEventFilter(&event), EVFILT_TIMER.into())?;
                probe.equal("the data", sceKernelGetEventUserData(&event), TOKEN)
            })
        }),
        Check::new("deleted-queue-is-unknown", &sceKernelDeleteEqueue, Derived, |probe| {
            let mut queue = 0;
            must!(probe, sceKernelCreateEqueue(&mut queue, NAME));
            must!(probe, sceKernelDeleteEqueue(queue));
            probe.status("adding an event", sceKernelAddUserEvent(queue, ID), sce_error(ABI.EBADF))
        }),
    ]
};

/// A queue on which an edge-triggered event has been added and triggered for each id.
fn with_edges<'a>(probe: &'a Probe, ids: &[c_int]) -> Outcome<Queue<'a>> {
    ids.iter().try_fold(Queue::new(probe)?, |queue, &id| queue.add(id, EV_CLEAR)?.trigger(id, 0))
}

/// The event that reports a trigger of [`ID`] with [`TOKEN`].
fn triggered(probe: &Probe) -> Outcome<Event> {
    let events = Queue::new(probe)?.add(ID, 0)?.trigger(ID, TOKEN)?.wait(ROOM, MOMENT)?;
    probe.equal("the events reported", events.len(), 1).map(|()| events[0])
}
