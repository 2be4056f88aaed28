//! FreeBSD's own calls on a queue, and the events that watch a file.

use super::*;
use crate::kernel::scratch::{Descriptor, opened};

spellings! {
    fn kqueue() -> c_int { libScePosix }
    fn kevent(
        queue: c_int, changes: *const Event, change_count: c_int, events: &mut Events, most: c_int,
        limit: &Timespec,
    ) -> c_int { libScePosix }
}

functions! {
    import "libkernel" {
        fn sceKernelAddReadEvent(queue: Handle, file: c_int, least: usize, data: usize) -> c_int;
        fn sceKernelAddWriteEvent(queue: Handle, file: c_int, least: usize, data: usize) -> c_int;
        fn sceKernelAddFileEvent(queue: Handle, file: c_int, changes: c_int, data: usize) -> c_int;
        fn sceKernelDeleteReadEvent(queue: Handle, file: c_int) -> c_int;
        fn sceKernelDeleteWriteEvent(queue: Handle, file: c_int) -> c_int;
        fn sceKernelDeleteFileEvent(queue: Handle, file: c_int) -> c_int;
    }
}

const EV_ADD: u16 = 1;
const EV_DELETE: u16 = 2;
const NOTE_WRITE: c_int = 2;
const NOTE_TRIGGER: u32 = 0x100_0000;
const TRIGGER: Event = Event { filter_flags: NOTE_TRIGGER, user_data: 100, ..user_event(0) };

/// One kind of event on a file: how to add and delete it, and its filter.
struct Watch {
    add: unsafe fn(Handle, c_int) -> c_int,
    delete: &'static Function<unsafe extern "C" fn(Handle, c_int) -> c_int>,
    filter: i16,
}

// SAFETY: the calls take only numbers.
const WATCHES: [Watch; 3] = unsafe {
    [
        Watch {
            add: |queue, file| sceKernelAddReadEvent(queue, file, 1, 100),
            delete: &sceKernelDeleteReadEvent,
            filter: -1,
        },
        Watch {
            add: |queue, file| sceKernelAddWriteEvent(queue, file, 1, 100),
            delete: &sceKernelDeleteWriteEvent,
            filter: -2,
        },
        Watch {
            add: |queue, file| sceKernelAddFileEvent(queue, file, NOTE_WRITE, 100),
            delete: &sceKernelDeleteFileEvent,
            filter: -4,
        },
    ]
};

// SAFETY: the bodies own nothing, use only their own queues, and have room for what they ask for.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("kqueue-makes-an-empty-queue", &kqueue, Derived, |probe| {
            probe.equal("the events due", poll(new_queue(probe)?).0, 0)
        }),
        Check::new("kevent-reports-a-trigger-once", &kevent, Derived, |probe| {
            let queue =
                changed(probe, new_queue(probe)?, &[user_event(EV_ADD | EV_CLEAR), TRIGGER])?;
            let (count, Event { id, filter, user_data, .. }) = poll(queue);
            probe.equal("the events due", count, 1)?;
            probe.equal(
                "the id, and the filter and data",
                (id, (filter, user_data)),
                (ID as usize, (EVFILT_USER, 100)),
            )?;
            probe.equal("the events due afterwards", poll(queue).0, 0)
        }),
        Check::new("kevent-deletes-a-one-shot-event", &kevent, Derived, |probe| {
            let queue =
                changed(probe, new_queue(probe)?, &[user_event(EV_ADD | EV_ONESHOT), TRIGGER])?;
            probe.equal("the events due", poll(queue).0, 1)?;
            probe.refuses("deleting it", ABI.ENOENT, || change(queue, &[user_event(EV_DELETE)]))
        }),
        Check::new("kevent-times-in-milliseconds", &kevent, Derived, |probe| {
            let timer = Event { filter: EVFILT_TIMER, data: 4, ..user_event(EV_ADD | EV_ONESHOT) };
            let (queue, mut events) = (new_queue(probe)?, Events::default());
            let wait = || kevent(queue, &timer, 1, &mut events, 1, &Timespec::of(AGES));
            probe.equal("the events", probe.takes_a_moment("the timer", wait)?, 1)?;
            probe.equal("the filter", events[0].filter, EVFILT_TIMER)
        }),
        Check::new("kevent-needs-a-queue", &kevent, Derived, |probe| {
            probe.refuses("kevent", ABI.EBADF, || poll(NO_DESCRIPTOR).0)
        }),
        Check::with_data(
            "file-with-bytes-left-is-readable",
            &sceKernelAddReadEvent,
            Assumed,
            &WATCHES[0],
            is_reported,
        ),
        Check::with_data(
            "file-is-writable",
            &sceKernelAddWriteEvent,
            Assumed,
            &WATCHES[1],
            is_reported,
        ),
        Check::with_data(
            "write-to-a-watched-file-is-reported",
            &sceKernelAddFileEvent,
            Assumed,
            &WATCHES[2],
            is_reported,
        ),
        Check::with_data(
            "deleted-read-event-is-gone",
            &sceKernelDeleteReadEvent,
            Assumed,
            &WATCHES[0],
            is_deleted,
        ),
        Check::with_data(
            "deleted-write-event-is-gone",
            &sceKernelDeleteWriteEvent,
            Assumed,
            &WATCHES[1],
            is_deleted,
        ),
        Check::with_data(
            "deleted-file-event-is-gone",
            &sceKernelDeleteFileEvent,
            Assumed,
            &WATCHES[2],
            is_deleted,
        ),
    ]
};

const fn user_event(flags: u16) -> Event {
    Event { id: ID as usize, filter: EVFILT_USER, flags, filter_flags: 0, data: 0, user_data: 0 }
}

fn new_queue(probe: &Probe) -> Outcome<c_int> {
    // SAFETY: it takes nothing.
    Ok(Descriptor::from_call(probe, "kqueue", || unsafe { kqueue() })?.number)
}

fn change(queue: c_int, changes: &[Event]) -> c_int {
    // SAFETY: the pointer and the count describe the changes, and it asks for no events.
    unsafe {
        kevent(
            queue,
            changes.as_ptr(),
            changes.len() as c_int,
            &mut Events::default(),
            0,
            &Timespec::default(),
        )
    }
}

fn changed(probe: &Probe, queue: c_int, changes: &[Event]) -> Outcome<c_int> {
    probe.completes("kevent", || change(queue, changes)).map(|()| queue)
}

/// The result of a call that does not wait, and its first event.
fn poll(queue: c_int) -> (c_int, Event) {
    let mut events = Events::default();
    // SAFETY: there are no changes, and there is room for the events.
    let count = unsafe {
        kevent(queue, core::ptr::null(), 0, &mut events, ROOM as c_int, &Timespec::default())
    };
    (count, events[0])
}

/// A queue that watches a file, which has just been written to and still has bytes to read.
fn watching<'a>(probe: &'a Probe, watch: &Watch) -> Outcome<(Queue<'a>, c_int)> {
    let ((file, _), queue) = (opened(probe, b"abc", ABI.O_RDWR)?, Queue::new(probe)?);
    // SAFETY: the queue and the file are the check's own.
    probe.completes("adding the event", || unsafe { (watch.add)(queue.handle, file.number) })?;
    file.put(b"x").map(|()| (queue, file.number))
}

fn is_reported(probe: &Probe, watch: &Watch) -> Outcome {
    let (queue, file) = watching(probe, watch)?;
    let events = queue.wait(ROOM, MOMENT)?;
    let seen = events.first().map(|it| (it.id == file as usize, (it.filter, it.user_data)));
    probe.equal(
        "it names the file, and its filter and data",
        seen,
        Some((true, (watch.filter, 100))),
    )
}

fn is_deleted(probe: &Probe, watch: &Watch) -> Outcome {
    let (queue, file) = watching(probe, watch)?;
    // SAFETY: the queue and the file are the check's own.
    let delete = || unsafe { (watch.delete)(queue.handle, file) };
    probe.equal("deleting it twice", [delete(), delete()], [0, MISSING])?;
    queue.is_quiet()
}
