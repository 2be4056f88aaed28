//! Thread attributes (`libthr/thread/thr_attr.c`).

use super::find;
use crate::boundary::{Export, Ptr};
use crate::errno::{EINVAL, ENOTSUP, Result, require};
use crate::kernel::memory::PAGE;
use crate::kernel::opaque::{self, report, set};
use crate::profile::Profile;

const INHERIT_SCHED: i32 = 4;
const SCOPE_SYSTEM: i32 = 2;
/// From the most urgent to the least.
const PRIORITIES: std::ops::RangeInclusive<i32> = 256..=767;

type Slot = opaque::Slot<Attributes>;

/// How to make a thread. The scheduling values are kept and reported, and change nothing.
#[derive(Clone, Copy)]
pub struct Attributes {
    /// The low end of the stack, or 0 for a new one.
    pub stack: usize,
    pub stack_size: usize,
    pub guard_size: usize,
    pub detached: i32,
    pub inherit: i32,
    pub scope: i32,
    pub policy: i32,
    pub priority: i32,
    pub affinity: u64,
}

impl Default for Attributes {
    fn default() -> Self {
        let (stack_size, guard_size) =
            if Profile::emulated() { (1 << 20, 0) } else { (64 << 10, PAGE) };
        Self {
            stack: 0,
            stack_size,
            guard_size,
            detached: 0,
            inherit: INHERIT_SCHED,
            scope: SCOPE_SYSTEM,
            policy: 1,
            priority: 700,
            affinity: 0x7F,
        }
    }
}

#[rustfmt::skip]
pub fn exports() -> Vec<Export> {
    exports! {
        opaque::init::<Attributes> => sce scePthreadAttrInit, code pthread_attr_init;
        opaque::destroy => sce scePthreadAttrDestroy, code pthread_attr_destroy;
        |thread, slot: Slot| of(thread).and_then(|values| set(slot, true, |it| *it = values))
            => sce scePthreadAttrGet, code pthread_attr_get_np;
        |slot: Slot, size: usize| set(slot, size >= PAGE, |it| it.stack_size = size)
            => sce scePthreadAttrSetstacksize, code pthread_attr_setstacksize;
        |slot: Slot, out| report(slot, out, |it| it.stack_size)
            => sce scePthreadAttrGetstacksize, code pthread_attr_getstacksize;
        |slot: Slot, low: usize| set(slot, low != 0, |it| it.stack = low)
            => sce scePthreadAttrSetstackaddr, code pthread_attr_setstackaddr;
        |slot: Slot, out| report(slot, out, |it| it.stack)
            => sce scePthreadAttrGetstackaddr, code pthread_attr_getstackaddr;
        |slot: Slot, low: usize, size: usize| set(slot, low != 0 && size >= PAGE, |it| (it.stack, it.stack_size) = (low, size))
            => sce scePthreadAttrSetstack, code pthread_attr_setstack;
        |slot: Slot, low, size| report(slot, low, |it| it.stack).and(report(slot, size, |it| it.stack_size))
            => sce scePthreadAttrGetstack, code pthread_attr_getstack;
        |slot: Slot, size| set(slot, true, |it| it.guard_size = size)
            => sce scePthreadAttrSetguardsize, code pthread_attr_setguardsize;
        |slot: Slot, out| report(slot, out, |it| it.guard_size)
            => sce scePthreadAttrGetguardsize, code pthread_attr_getguardsize;
        |slot: Slot, state| set(slot, matches!(state, 0 | 1), |it| it.detached = state)
            => sce scePthreadAttrSetdetachstate, code pthread_attr_setdetachstate;
        |slot: Slot, out| report(slot, out, |it| it.detached)
            => sce scePthreadAttrGetdetachstate, code pthread_attr_getdetachstate;
        |slot: Slot, from| require(matches!(from, 0 | INHERIT_SCHED), ENOTSUP).and_then(|()| set(slot, true, |it| it.inherit = from))
            => sce scePthreadAttrSetinheritsched, code pthread_attr_setinheritsched;
        |slot: Slot, out| report(slot, out, |it| it.inherit)
            => sce scePthreadAttrGetinheritsched, code pthread_attr_getinheritsched;
        |slot: Slot, scope| set(slot, matches!(scope, 0 | SCOPE_SYSTEM), |it| it.scope = scope)
            => sce scePthreadAttrSetscope, code pthread_attr_setscope;
        |slot: Slot, out| report(slot, out, |it| it.scope)
            => sce scePthreadAttrGetscope, code pthread_attr_getscope;
        |slot: Slot, policy| require(matches!(policy, 1..=3), ENOTSUP).and_then(|()| set(slot, true, |it| it.policy = policy))
            => sce scePthreadAttrSetschedpolicy, code pthread_attr_setschedpolicy;
        |slot: Slot, out| report(slot, out, |it| it.policy)
            => sce scePthreadAttrGetschedpolicy, code pthread_attr_getschedpolicy;
        set_priority => sce scePthreadAttrSetschedparam, code pthread_attr_setschedparam;
        |slot: Slot, out| report(slot, out, |it| it.priority)
            => sce scePthreadAttrGetschedparam, code pthread_attr_getschedparam;
        |slot: Slot, cores: u64| set(slot, cores != 0, |it| it.affinity = cores) => sce scePthreadAttrSetaffinity;
        |slot: Slot, out| report(slot, out, |it| it.affinity) => sce scePthreadAttrGetaffinity;
        |thread, out: Ptr<i32>| of(thread).map(|it| out.write(it.priority)) => sce scePthreadGetprio;
        |thread, priority| change(thread, PRIORITIES.contains(&priority), |it| it.priority = priority) => sce scePthreadSetprio, code pthread_setprio;
        |thread| of(thread).map(|it| it.priority) => posix pthread_getprio;
        |thread, policy: Ptr<i32>, priority: Ptr<i32>| of(thread).map(|it| (policy.write(it.policy), priority.write(it.priority)).1)
            => sce scePthreadGetschedparam, code pthread_getschedparam;
        set_schedule => sce scePthreadSetschedparam, code pthread_setschedparam;
        |thread, out: Ptr<u64>| of(thread).map(|it| out.write(it.affinity)) => sce scePthreadGetaffinity;
        |thread, cores: u64| change(thread, cores != 0, |it| it.affinity = cores) => sce scePthreadSetaffinity;
    }
}

fn of(thread: usize) -> Result<Attributes> {
    Ok(find(thread)?.with(|state| state.attributes))
}

/// The calling thread's priority.
pub fn own_priority() -> i32 {
    of(super::current()).unwrap_or_default().priority
}

/// A new thread's attributes, with its creator's schedule unless they say otherwise.
pub fn inherited(asked: Attributes) -> Attributes {
    let creator =
        of(super::current()).ok().filter(|_| asked.inherit == INHERIT_SCHED).unwrap_or(asked);
    Attributes { policy: creator.policy, priority: creator.priority, ..asked }
}

fn set_schedule(thread: usize, policy: i32, priority: Ptr<i32>) -> Result {
    let priority = priority.read();
    change(thread, matches!(policy, 1..=3) && PRIORITIES.contains(&priority), |it| {
        (it.policy, it.priority) = (policy, priority)
    })
}

fn change(thread: usize, valid: bool, change: impl FnOnce(&mut Attributes)) -> Result {
    require(valid, EINVAL)?;
    find(thread).map(|thread| thread.with(|state| change(&mut state.attributes)))
}

fn set_priority(slot: Slot, priority: Ptr<i32>) -> Result {
    let priority = priority
        .non_null()
        .map(Ptr::read)
        .filter(|priority| PRIORITIES.contains(priority))
        .ok_or(ENOTSUP)?;
    set(slot, true, |it| it.priority = priority)
}
