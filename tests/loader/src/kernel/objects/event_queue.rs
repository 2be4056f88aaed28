//! Event queues, which are FreeBSD's kqueues (`kern/kern_event.c`), with user events and timers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Waitable, check_name};
use crate::boundary::{Export, Ptr};
use crate::errno::{EBADF, EFAULT, EINVAL, ENOENT, ENOMEM, Result, require};
use crate::kernel::registry::Registry;
use crate::kernel::signals;
use crate::kernel::time::Timespec;

const TIMER: i16 = -7;
const USER: i16 = -11;
const PRECISE_TIMER: i16 = -15;
/// The event is deleted once it has been reported.
const EV_ONESHOT: u16 = 0x10;
/// The event is reported once for each trigger.
const EV_CLEAR: u16 = 0x20;

/// An event's id and filter.
type Key = (i32, i16);

/// `struct kevent`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Event {
    id: usize,
    filter: i16,
    flags: u16,
    filter_flags: u32,
    data: usize,
    user_data: usize,
}

struct Timer {
    start: Instant,
    period: Duration,
    /// The periods that have been counted in its event.
    counted: usize,
    /// Dropping this ends the thread that wakes the queue's waiters.
    _alarm: mpsc::Sender<()>,
}

#[derive(Default)]
struct Queue {
    events: BTreeMap<Key, (Event, Option<Timer>)>,
    /// The triggered events, oldest first.
    active: Vec<Key>,
}

impl Queue {
    /// Timers go by the clock, so that a busy machine cannot change the order in which they fire.
    fn count_periods(&mut self) {
        for (key, (event, timer)) in &mut self.events {
            let Some(Timer { start, period, counted, .. }) = timer else { continue };
            let periods = (start.elapsed().as_nanos() / period.as_nanos().max(1)) as usize;
            let periods = if event.flags & EV_ONESHOT != 0 { periods.min(1) } else { periods };
            event.data += periods - std::mem::replace(counted, periods);
            if event.data != 0 && !self.active.contains(key) {
                self.active.push(*key);
            }
        }
    }

    /// Up to `most` triggered events. Those that stay triggered go to the back.
    fn collect(&mut self, most: usize) -> Option<Vec<Event>> {
        self.count_periods();
        let mut events = Vec::new();
        for key in self.active.drain(..most.min(self.active.len())).collect::<Vec<_>>() {
            let (event, _) = self.events.get_mut(&key)?;
            events.push(*event);
            event.data = 0;
            if event.flags & EV_ONESHOT != 0 {
                self.events.remove(&key);
            } else if event.flags & EV_CLEAR == 0 {
                self.active.push(key);
            }
        }
        Some(events).filter(|events| !events.is_empty())
    }
}

static QUEUES: Registry<Waitable<Queue>> = Registry::new(EBADF);

pub fn exports() -> Vec<Export> {
    exports! {
        create => sce sceKernelCreateEqueue;
        |handle| QUEUES.remove(handle).map(|it| _ = it.update(|it| it.dismiss(EBADF)))
            => sce sceKernelDeleteEqueue;
        |handle, id| add(handle, (id, USER), 0, 0, None) => sce sceKernelAddUserEvent;
        |handle, id| add(handle, (id, USER), EV_CLEAR, 0, None) => sce sceKernelAddUserEventEdge;
        |handle, id, period: u32, data| add_timer(handle, (id, TIMER), Duration::from_micros(period.max(100).into()), data)
            => sce sceKernelAddTimerEvent;
        |handle, id, delay: Ptr<Timespec>, data| add_timer(handle, (id, PRECISE_TIMER), delay.read().duration()?, data)
            => sce sceKernelAddHRTimerEvent;
        |handle, id| delete(handle, (id, PRECISE_TIMER)) => sce sceKernelDeleteHRTimerEvent;
        |handle, id| delete(handle, (id, USER)) => sce sceKernelDeleteUserEvent;
        |handle, id| delete(handle, (id, TIMER)) => sce sceKernelDeleteTimerEvent;
        trigger => sce sceKernelTriggerUserEvent;
        wait => sce sceKernelWaitEqueue;
        |event: Ptr<Event>| event.read().id => plain sceKernelGetEventId;
        |event: Ptr<Event>| i32::from(event.read().filter) => plain sceKernelGetEventFilter;
        |event: Ptr<Event>| event.read().filter_flags => plain sceKernelGetEventFflags;
        |event: Ptr<Event>| event.read().data => plain sceKernelGetEventData;
        |event: Ptr<Event>| event.read().user_data => plain sceKernelGetEventUserData;
    }
}

fn create(out: Ptr<u64>, name: Ptr<u8>) -> Result {
    check_name(name)?;
    out.non_null().ok_or(EINVAL)?.write(QUEUES.add(Waitable::new(Queue::default())).into());
    Ok(())
}

/// Adding an event again changes only its user data. A new `timer` is then dropped, and so stops.
fn add(handle: u32, key: Key, flags: u16, user_data: usize, timer: Option<Timer>) -> Result {
    let event = Event { id: key.0 as usize, filter: key.1, flags, user_data, ..Event::default() };
    QUEUES.get(handle)?.with(|queue| match queue.value.events.entry(key) {
        Entry::Occupied(mut old) => old.get_mut().0.user_data = user_data,
        Entry::Vacant(place) => _ = place.insert((event, timer)),
    });
    Ok(())
}

/// An event's data counts the periods since it was last reported. A precise timer has only one.
fn add_timer(handle: u32, key: Key, period: Duration, user_data: usize) -> Result {
    let (_alarm, receiver) = mpsc::channel();
    let flags = if key.1 == TIMER { EV_CLEAR } else { EV_CLEAR | EV_ONESHOT };
    add(
        handle,
        key,
        flags,
        user_data,
        Some(Timer { start: Instant::now(), period, counted: 0, _alarm }),
    )?;
    let ticker = std::thread::Builder::new().spawn(move || {
        signals::set_host_mask(u64::MAX);
        while receiver.recv_timeout(period) == Err(RecvTimeoutError::Timeout)
            && QUEUES.get(handle).map(|queue| queue.update(|_| ())).is_ok()
            && key.1 == TIMER
        {}
    });
    ticker.map(drop).map_err(|_| ENOMEM)
}

fn delete(handle: u32, key: Key) -> Result {
    QUEUES.get(handle)?.with(|Waitable { value: queue, .. }| {
        queue.active.retain(|&active| active != key);
        queue.events.remove(&key).map(drop).ok_or(ENOENT)
    })
}

fn trigger(handle: u32, id: i32, user_data: usize) -> Result {
    let key = (id, USER);
    QUEUES.get(handle)?.update(|Waitable { value: queue, .. }| {
        queue.events.get_mut(&key).ok_or(ENOENT)?.0.user_data = user_data;
        if !queue.active.contains(&key) {
            queue.active.push(key);
        }
        Ok(())
    })
}

fn wait(handle: u32, out: Ptr<Event>, most: i32, count: Ptr<i32>, limit: Ptr<u32>) -> Result {
    let queue = QUEUES.get(handle)?;
    require(out.0 != 0, EFAULT)?;
    require(most > 0, EINVAL)?;
    // Unlike the other waits, this one leaves the caller's limit alone.
    let mut left = limit.non_null().map(Ptr::read);
    let limit = Ptr::at(left.as_mut().map_or(0, |left| std::ptr::from_mut(left) as usize));
    let events = super::wait(&queue, limit, |queue| queue.collect(most as usize));
    count.write(events.as_ref().map_or(0, Vec::len) as i32);
    events?.into_iter().enumerate().try_for_each(|(at, event)| out.nth(at).copy_out(event))
}
