//! Event queues, which are FreeBSD's kqueues.

use super::*;
use crate::kernel::thread::TOKEN;

functions! {
    import "libkernel" {
        fn sceKernelCreateEqueue(queue: &mut Handle, name: *const c_char) -> c_int;
        fn sceKernelDeleteEqueue(queue: Handle) -> c_int;
        fn sceKernelWaitEqueue(
            queue: Handle, events: &mut [Event; 4], most: c_int, count: &mut c_int,
            microseconds: Option<&mut u32>,
        ) -> c_int;
        fn sceKernelAddUserEvent(queue: Handle, id: c_int) -> c_int;
        fn sceKernelAddUserEventEdge(queue: Handle, id: c_int) -> c_int;
        fn sceKernelDeleteUserEvent(queue: Handle, id: c_int) -> c_int;
        fn sceKernelTriggerUserEvent(queue: Handle, id: c_int, data: usize) -> c_int;
        fn sceKernelAddTimerEvent(queue: Handle, id: c_int, microseconds: u32, data: usize) -> c_int;
        fn sceKernelDeleteTimerEvent(queue: Handle, id: c_int) -> c_int;
        fn sceKernelGetEventId(event: &Event) -> usize;
        fn sceKernelGetEventFilter(event: &Event) -> c_int;
        fn sceKernelGetEventUserData(event: &Event) -> usize;
    }
}

/// FreeBSD 9's `struct kevent`, which is read only through the platform's accessors.
type Event = [u64; 4];

const EVFILT_TIMER: c_int = -7;
const EVFILT_USER: c_int = -11;
const ID: c_int = 42;
const MISSING: c_int = sce_error(Abi::PS4.ENOENT);

pub static SECTION: Section =
    Section::new("025-equeue", "Event queues", "What is triggered is reported", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, use only their own queues, and ask for at most four events.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("untriggered-queue-times-out", &sceKernelWaitEqueue, Implementations, |probe| {
            is_quiet(probe, queue_with_event(probe)?)
        }),
        Check::new("event-has-its-id", &sceKernelGetEventId, Implementations, |probe| {
            probe.equal("the id", sceKernelGetEventId(&triggered(probe)?), ID as usize)
        }),
        Check::new(
            "event-has-the-user-filter",
            &sceKernelGetEventFilter,
            Implementations,
            |probe| {
                probe.equal("the filter", sceKernelGetEventFilter(&triggered(probe)?), EVFILT_USER)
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
                let queue = queue_with_event(probe)?;
                let wait = move || sceKernelWaitEqueue(queue, &mut [[0; 4]; 4], 1, &mut 0, None);
                let waiter = probe.blocks("the wait", wait)?;
                must!(probe, sceKernelTriggerUserEvent(queue, ID, 0));
                probe.released("the wait", &waiter, 0)
            },
        ),
        Check::new(
            "level-event-is-reported-again",
            &sceKernelAddUserEvent,
            Implementations,
            |probe| {
                let queue = queue_with_event(probe)?;
                must!(probe, sceKernelTriggerUserEvent(queue, ID, 0));
                collect(probe, queue, 1, 1)?;
                collect(probe, queue, 1, 1).map(drop)
            },
        ),
        Check::new(
            "edge-event-is-reported-once",
            &sceKernelAddUserEventEdge,
            Implementations,
            |probe| {
                let queue = queue_with_edges(probe, &[ID, ID])?;
                collect(probe, queue, 4, 1)?;
                is_quiet(probe, queue)
            },
        ),
        Check::new(
            "wait-keeps-what-does-not-fit",
            &sceKernelWaitEqueue,
            Implementations,
            |probe| {
                let queue = queue_with_edges(probe, &[1, 2, 3])?;
                let ([first, second, ..], [third, ..]) =
                    (collect(probe, queue, 2, 2)?, collect(probe, queue, 2, 1)?);
                let mut ids = [first, second, third].map(|event| sceKernelGetEventId(&event));
                ids.sort_unstable();
                probe.equal("the ids", ids, [1, 2, 3])
            },
        ),
        Check::new(
            "wait-needs-room-for-an-event",
            &sceKernelWaitEqueue,
            Implementations,
            |probe| {
                let (queue, mut limit) = (queue(probe)?, MOMENT_IN_MICROSECONDS);
                let status =
                    sceKernelWaitEqueue(queue, &mut [[0; 4]; 4], 0, &mut 0, Some(&mut limit));
                probe.status("a wait for no events", status, INVALID)
            },
        ),
        Check::new(
            "trigger-needs-an-added-event",
            &sceKernelTriggerUserEvent,
            Implementations,
            |probe| {
                let status = sceKernelTriggerUserEvent(queue_with_event(probe)?, ID + 1, 0);
                probe.status("triggering another id", status, MISSING)
            },
        ),
        Check::new("deleted-event-is-gone", &sceKernelDeleteUserEvent, Implementations, |probe| {
            let queue = queue_with_event(probe)?;
            must!(probe, sceKernelDeleteUserEvent(queue, ID));
            probe.status("deleting it again", sceKernelDeleteUserEvent(queue, ID), MISSING)
        }),
        Check::new("timer-repeats", &sceKernelAddTimerEvent, Derived, |probe| {
            let queue = queue(probe)?;
            must!(probe, sceKernelAddTimerEvent(queue, ID, MOMENT_IN_MICROSECONDS, TOKEN));
            probe.defer(move || sceKernelDeleteTimerEvent(queue, ID));
            (0..2).try_for_each(|_| {
                let [event, ..] = collect(probe, queue, 1, 1)?;
                probe.equal("the filter", sceKernelGetEventFilter(&event), EVFILT_TIMER)?;
                probe.equal("the data", sceKernelGetEventUserData(&event), TOKEN)
            })?;
            // This also lets a tick in flight end. shadPS4 dies if its queue is deleted under it.
            must!(probe, sceKernelDeleteTimerEvent(queue, ID));
            is_quiet(probe, queue)
        }),
        Check::new("deleted-queue-is-unknown", &sceKernelDeleteEqueue, Derived, |probe| {
            let mut queue = 0;
            must!(probe, sceKernelCreateEqueue(&mut queue, NAME));
            must!(probe, sceKernelDeleteEqueue(queue));
            probe.status("adding an event", sceKernelAddUserEvent(queue, ID), sce_error(ABI.EBADF))
        }),
    ]
};

fn queue(probe: &Probe) -> Outcome<Handle> {
    // SAFETY: the name is a C string.
    object(probe, |out| unsafe { sceKernelCreateEqueue(out, NAME) }, &sceKernelDeleteEqueue)
}

/// A queue with the level-triggered user event [`ID`].
fn queue_with_event(probe: &Probe) -> Outcome<Handle> {
    let queue = queue(probe)?;
    // SAFETY: the queue is the check's own.
    unsafe { must!(probe, sceKernelAddUserEvent(queue, ID)) };
    Ok(queue)
}

/// A queue on which an edge-triggered event has been added and triggered for each id.
fn queue_with_edges(probe: &Probe, ids: &[c_int]) -> Outcome<Handle> {
    let queue = queue(probe)?;
    for &id in ids {
        // SAFETY: the queue is the check's own.
        unsafe {
            must!(probe, sceKernelAddUserEventEdge(queue, id));
            must!(probe, sceKernelTriggerUserEvent(queue, id, 0));
        }
    }
    Ok(queue)
}

/// The event that reports a trigger of [`ID`] with [`TOKEN`].
fn triggered(probe: &Probe) -> Outcome<Event> {
    let queue = queue_with_event(probe)?;
    // SAFETY: the queue is the check's own.
    unsafe {
        must!(probe, sceKernelTriggerUserEvent(queue, ID, TOKEN));
        Ok(collect(probe, queue, 1, 1)?[0])
    }
}

/// One wait with room for `most` events must report `wanted` of them.
///
/// # Safety
///
/// The queue is the check's own, and `most` is at most 4.
unsafe fn collect(probe: &Probe, queue: Handle, most: c_int, wanted: c_int) -> Outcome<[Event; 4]> {
    let (mut events, mut count, mut limit) = ([[0; 4]; 4], -1, AGES.as_micros() as u32);
    // SAFETY: the caller's promise.
    unsafe {
        must!(probe, sceKernelWaitEqueue(queue, &mut events, most, &mut count, Some(&mut limit)));
    }
    probe.equal("the events reported", count, wanted).map(|()| events)
}

/// # Safety
///
/// The queue is the check's own.
unsafe fn is_quiet(probe: &Probe, queue: Handle) -> Outcome {
    // SAFETY: the caller's promise.
    runs_out(probe, |limit| unsafe {
        sceKernelWaitEqueue(queue, &mut [[0; 4]; 4], 1, &mut 0, Some(limit))
    })
}
