//! Event queues, which are FreeBSD's kqueues. `data/hardware.tsv` gives the source of each check
//! that claims `Hardware`.

pub mod basics;
mod kqueue;
mod timers;
mod user;

use faultpad_core::Observed;
use faultpad_core::Provenance::Hardware;

use super::*;

functions! {
    import "libkernel" {
        fn sceKernelCreateEqueue(queue: &mut Handle, name: *const c_char) -> c_int;
        fn sceKernelDeleteEqueue(queue: Handle) -> c_int;
        fn sceKernelWaitEqueue(
            queue: Handle, events: &mut Events, most: c_int, count: &mut c_int,
            microseconds: Option<&mut u32>,
        ) -> c_int;
        fn sceKernelAddUserEvent(queue: Handle, id: c_int) -> c_int;
        fn sceKernelAddUserEventEdge(queue: Handle, id: c_int) -> c_int;
        fn sceKernelDeleteUserEvent(queue: Handle, id: c_int) -> c_int;
        fn sceKernelTriggerUserEvent(queue: Handle, id: c_int, data: usize) -> c_int;
        fn sceKernelAddTimerEvent(queue: Handle, id: c_int, microseconds: u32, data: usize) -> c_int;
        fn sceKernelDeleteTimerEvent(queue: Handle, id: c_int) -> c_int;
    }
}

pub static SECTION: Section = Section::new(
    "088-events",
    "Events on a console",
    "User events, timers and kqueue",
    &joined![user::CHECKS, timers::CHECKS, kqueue::CHECKS],
)
.on_workers()
.listed_on(&CONSOLE);

/// FreeBSD 9's `struct kevent`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Event {
    id: usize,
    filter: i16,
    flags: u16,
    filter_flags: u32,
    data: usize,
    user_data: usize,
}

impl Observed for Event {}

const ROOM: usize = 8;
type Events = [Event; ROOM];

const EVFILT_TIMER: i16 = -7;
const EVFILT_USER: i16 = -11;
const EV_ONESHOT: u16 = 0x10;
const EV_CLEAR: u16 = 0x20;
const ID: c_int = 42;
const MISSING: c_int = sce_error(Abi::PS4.ENOENT);
const TIMED_OUT: c_int = sce_error(Abi::PS4.ETIMEDOUT);

/// A queue that is deleted when the check ends.
#[derive(Clone, Copy)]
struct Queue<'a> {
    probe: &'a Probe,
    handle: Handle,
}

impl<'a> Queue<'a> {
    fn new(probe: &'a Probe) -> Outcome<Self> {
        // SAFETY: the name is a C string.
        let create = |out: &mut _| unsafe { sceKernelCreateEqueue(out, NAME) };
        Ok(Self { probe, handle: object(probe, create, &sceKernelDeleteEqueue)? })
    }

    /// Adds a user event: edge-triggered with [`EV_CLEAR`], and level-triggered with 0.
    fn add(self, id: c_int, flags: u16) -> Outcome<Self> {
        let add = if flags == 0 { &sceKernelAddUserEvent } else { &sceKernelAddUserEventEdge };
        // SAFETY: the queue is the check's own.
        self.probe.completes(add.name(), || unsafe { add(self.handle, id) }).map(|()| self)
    }

    fn trigger(self, id: c_int, data: usize) -> Outcome<Self> {
        // SAFETY: the queue is the check's own.
        let call = || unsafe { sceKernelTriggerUserEvent(self.handle, id, data) };
        self.probe.completes("sceKernelTriggerUserEvent", call).map(|()| self)
    }

    fn delete(self, id: c_int) -> c_int {
        // SAFETY: the queue is the check's own.
        unsafe { sceKernelDeleteUserEvent(self.handle, id) }
    }

    /// The events that one wait reports, by their ids. None if it times out.
    fn wait(self, most: usize, limit: Duration) -> Outcome<heapless::Vec<Event, ROOM>> {
        let (mut events, mut count, most) = (Events::default(), -1, most.min(ROOM) as c_int);
        let mut limit = limit.as_micros() as u32;
        // SAFETY: the queue is the check's own, and there is room for `most` events.
        match unsafe {
            sceKernelWaitEqueue(self.handle, &mut events, most, &mut count, Some(&mut limit))
        } {
            TIMED_OUT => return Ok(heapless::Vec::new()),
            status => self.probe.status("sceKernelWaitEqueue", status, 0)?,
        }
        self.probe.within("the events reported", count, 1..=most)?;
        let reported = &mut events[..count as usize];
        reported.sort_unstable_by_key(|event| event.id);
        Ok(reported.iter().copied().collect())
    }

    /// Waits for the one event that is due.
    fn next(self) -> Outcome<Event> {
        let events = self.wait(ROOM, AGES)?;
        self.probe.equal("the events reported", events.len(), 1).map(|()| events[0])
    }

    /// Just these events are due now.
    fn reports(self, wanted: &[Event]) -> Outcome<Self> {
        let events = self.wait(ROOM, MOMENT)?;
        self.probe.equal("the events reported", events.len(), wanted.len())?;
        events
            .iter()
            .zip(wanted)
            .try_for_each(|(seen, wanted)| self.probe.equal("an event", seen, wanted))?;
        Ok(self)
    }

    fn is_quiet(self) -> Outcome {
        // SAFETY: the queue is the check's own, and there is room for an event.
        runs_out(self.probe, |limit| unsafe {
            sceKernelWaitEqueue(self.handle, &mut Events::default(), 1, &mut 0, Some(limit))
        })
    }

    fn add_timer(self, id: c_int, period: Duration, data: usize) -> Outcome<Self> {
        let (probe, handle) = (self.probe, self.handle);
        // SAFETY: the queue is the check's own, and there is room for an event.
        unsafe {
            must!(probe, sceKernelAddTimerEvent(handle, id, period.as_micros() as u32, data));
            // The wait lets a tick in flight end. shadPS4 dies if its queue is deleted under it.
            probe.defer(move || {
                sceKernelDeleteTimerEvent(handle, id);
                sceKernelWaitEqueue(
                    handle,
                    &mut Events::default(),
                    1,
                    &mut 0,
                    Some(&mut { MOMENT_IN_MICROSECONDS }),
                )
            });
        }
        Ok(self)
    }
}
