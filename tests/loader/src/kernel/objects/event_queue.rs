//! Event queues, which are FreeBSD's kqueues (`kern/kern_event.c`), with user events.

use super::{Waitable, check_name};
use crate::boundary::{Export, Ptr};
use crate::errno::{EBADF, EFAULT, EINVAL, ENOENT, Result, require};
use crate::kernel::registry::Registry;

const FILTER_USER: i16 = -11;
/// The event is reported once for each trigger.
const EV_CLEAR: u16 = 0x20;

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

#[derive(Default)]
struct Queue {
    events: Vec<Event>,
    /// The ids of the triggered events, oldest first.
    active: Vec<usize>,
}

impl Queue {
    fn find(&mut self, id: usize) -> Result<&mut Event> {
        self.events.iter_mut().find(|event| event.id == id).ok_or(ENOENT)
    }

    /// Up to `most` triggered events. Those that stay triggered go to the back.
    fn collect(&mut self, most: usize) -> Option<Vec<Event>> {
        let ids: Vec<usize> = self.active.drain(..most.min(self.active.len())).collect();
        let events: Vec<Event> =
            ids.into_iter().filter_map(|id| self.find(id).ok().copied()).collect();
        self.active.extend(
            events.iter().filter(|event| event.flags & EV_CLEAR == 0).map(|event| event.id),
        );
        Some(events).filter(|events| !events.is_empty())
    }
}

static QUEUES: Registry<Waitable<Queue>> = Registry::new(EBADF);

pub fn exports() -> Vec<Export> {
    exports! {
        create => sce sceKernelCreateEqueue;
        |handle| QUEUES.remove(handle).map(|it| _ = it.update(|it| it.dismiss(EBADF))) => sce sceKernelDeleteEqueue;
        |handle, id| add(handle, id, 0) => sce sceKernelAddUserEvent;
        |handle, id| add(handle, id, EV_CLEAR) => sce sceKernelAddUserEventEdge;
        delete => sce sceKernelDeleteUserEvent;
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

fn add(handle: u32, id: i32, flags: u16) -> Result {
    QUEUES.get(handle)?.with(|Waitable { value: queue, .. }| {
        if queue.find(id as usize).is_err() {
            queue.events.push(Event {
                id: id as usize,
                filter: FILTER_USER,
                flags,
                ..Event::default()
            });
        }
    });
    Ok(())
}

fn delete(handle: u32, id: i32) -> Result {
    QUEUES.get(handle)?.with(|Waitable { value: queue, .. }| {
        let id = queue.find(id as usize)?.id;
        queue.events.retain(|event| event.id != id);
        queue.active.retain(|&active| active != id);
        Ok(())
    })
}

fn trigger(handle: u32, id: i32, user_data: usize) -> Result {
    QUEUES.get(handle)?.update(|Waitable { value: queue, .. }| {
        queue.find(id as usize)?.user_data = user_data;
        if !queue.active.contains(&(id as usize)) {
            queue.active.push(id as usize);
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
