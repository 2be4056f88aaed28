//! Thread attributes, and the stacks that they ask for.

use super::memory::{PAGE, pages, read_write};
use super::support::*;
use super::thread::{JOINS, Thread, join, parked, pthread_join, spawn, wait_at};

functions! {
    import "libkernel" {
        fn pthread_attr_init(attributes: &Opaque) -> c_int;
        fn pthread_attr_destroy(attributes: &Opaque) -> c_int;
        fn pthread_attr_setdetachstate(attributes: &Opaque, state: c_int) -> c_int;
        fn pthread_attr_getdetachstate(attributes: &Opaque, state: &mut c_int) -> c_int;
        fn pthread_attr_setstacksize(attributes: &Opaque, size: usize) -> c_int;
        fn pthread_attr_getstacksize(attributes: &Opaque, size: &mut usize) -> c_int;
        fn pthread_attr_setguardsize(attributes: &Opaque, size: usize) -> c_int;
        fn pthread_attr_getguardsize(attributes: &Opaque, size: &mut usize) -> c_int;
        fn pthread_attr_setstack(attributes: &Opaque, start: usize, size: usize) -> c_int;
        fn pthread_attr_getstack(attributes: &Opaque, start: &mut usize, size: &mut usize) -> c_int;
        fn pthread_attr_setinheritsched(attributes: &Opaque, choice: c_int) -> c_int;
        fn pthread_attr_getinheritsched(attributes: &Opaque, choice: &mut c_int) -> c_int;
        fn pthread_attr_setschedpolicy(attributes: &Opaque, policy: c_int) -> c_int;
        fn pthread_attr_getschedpolicy(attributes: &Opaque, policy: &mut c_int) -> c_int;
        fn pthread_attr_get_np(thread: Thread, attributes: &Opaque) -> c_int;
    }
    lookup "libkernel" {
        fn pthread_getattr_np(thread: Thread, attributes: &Opaque) -> c_int;
    }
}

/// Above every platform's minimum, and nobody's default.
pub const STACK_SIZE: usize = 0x6_0000;

pub static SECTION: Section =
    Section::new("031-stackattr", "Thread attributes", "They are kept, and obeyed", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and a stack is unmapped only after its thread was joined.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "threads-are-joinable-by-default",
            &pthread_attr_getdetachstate,
            Spec,
            |probe| {
                let (attributes, mut state) = (attributes(probe)?, -1);
                must!(probe, pthread_attr_getdetachstate(attributes, &mut state));
                probe.equal("the detach state", state, ABI.PTHREAD_CREATE_JOINABLE)
            },
        ),
        Check::new("detach-state-is-kept", &pthread_attr_setdetachstate, Spec, |probe| {
            let (set, get) = (&pthread_attr_setdetachstate, &pthread_attr_getdetachstate);
            let states = [ABI.PTHREAD_CREATE_DETACHED, ABI.PTHREAD_CREATE_JOINABLE];
            keeps(probe, attributes(probe)?, set, get, states)
        }),
        Check::new(
            "unknown-detach-state-is-refused",
            &pthread_attr_setdetachstate,
            Spec,
            |probe| {
                let status = pthread_attr_setdetachstate(attributes(probe)?, 99);
                probe.status("state 99", status, ABI.EINVAL)
            },
        ),
        Check::new("thread-can-start-detached", &pthread_attr_setdetachstate, Derived, |probe| {
            let attributes = attributes(probe)?;
            must!(probe, pthread_attr_setdetachstate(attributes, ABI.PTHREAD_CREATE_DETACHED));
            let thread = parked(probe, Some(attributes))?;
            probe.status("joining it", pthread_join(thread, None), ABI.EINVAL)
        })
        .needs(JOINS),
        Check::new("stack-size-is-kept", &pthread_attr_setstacksize, Spec, |probe| {
            let (set, get) = (&pthread_attr_setstacksize, &pthread_attr_getstacksize);
            keeps(probe, attributes(probe)?, set, get, [STACK_SIZE, 3 * STACK_SIZE])
        }),
        Check::new("tiny-stack-is-refused", &pthread_attr_setstacksize, Spec, |probe| {
            probe.status("16 bytes", pthread_attr_setstacksize(attributes(probe)?, 16), ABI.EINVAL)
        }),
        Check::new("guard-size-is-kept-unrounded", &pthread_attr_setguardsize, Spec, |probe| {
            let (set, get) = (&pthread_attr_setguardsize, &pthread_attr_getguardsize);
            keeps(probe, attributes(probe)?, set, get, [2 * PAGE, 0, 100])
        }),
        Check::new("own-stack-is-kept", &pthread_attr_getstack, Spec, |probe| {
            let (attributes, start) = with_own_stack(probe)?;
            let stack = stack_of(probe, attributes)?;
            probe.equal("the start is the one given", stack.start == start, true)?;
            probe.equal("the size", stack.len(), STACK_SIZE)
        }),
        Check::new("thread-runs-on-its-own-stack", &pthread_attr_setstack, Spec, |probe| {
            let (attributes, start) = with_own_stack(probe)?;
            let local = join(probe, spawn(probe, Some(attributes), stack_address)?)?;
            probe.equal("a local lies in it", (start..start + STACK_SIZE).contains(&local), true)
        })
        .needs(JOINS),
        Check::new("running-thread-reports-its-stack", &pthread_attr_get_np, Derived, |probe| {
            let (asked, reported, gate) = (attributes(probe)?, attributes(probe)?, probe.counter());
            must!(probe, pthread_attr_setstacksize(asked, STACK_SIZE));
            let thread = spawn(probe, Some(asked), || stack_address() - 1 + wait_at(gate))?;
            let has_bsd_name = pthread_attr_get_np.is_callable();
            let query = if has_bsd_name { &pthread_attr_get_np } else { &pthread_getattr_np };
            let status = query(thread, reported);
            gate.store(1, SeqCst);
            let local = join(probe, thread)?;
            probe.status("the query", status, 0)?;
            let stack = stack_of(probe, reported)?;
            probe.equal("a local lies in the stack", stack.contains(&local), true)?;
            probe.equal("it is as large as asked", stack.len() >= STACK_SIZE, true)
        })
        .or(OTHER_QUERY)
        .needs(JOINS),
        Check::new(
            "scheduling-inheritance-is-kept",
            &pthread_attr_setinheritsched,
            Spec,
            |probe| {
                let (set, get) = (&pthread_attr_setinheritsched, &pthread_attr_getinheritsched);
                let choices = [ABI.PTHREAD_EXPLICIT_SCHED, ABI.PTHREAD_INHERIT_SCHED];
                keeps(probe, attributes(probe)?, set, get, choices)
            },
        ),
        Check::new("scheduling-policy-is-kept", &pthread_attr_setschedpolicy, Spec, |probe| {
            let (set, get) = (&pthread_attr_setschedpolicy, &pthread_attr_getschedpolicy);
            keeps(probe, attributes(probe)?, set, get, [ABI.SCHED_RR, ABI.SCHED_FIFO])
        }),
    ]
};

const OTHER_QUERY: &[&faultpad_core::Subject] = &[pthread_getattr_np.subject()];

fn attributes(probe: &Probe) -> Outcome<&'static Opaque> {
    initialised(probe, &pthread_attr_init, &pthread_attr_destroy)
}

fn with_own_stack(probe: &Probe) -> Outcome<(&'static Opaque, usize)> {
    let (attributes, start) = (attributes(probe)?, pages(probe, STACK_SIZE / PAGE, read_write())?);
    // SAFETY: the pages are the check's own.
    unsafe { must!(probe, pthread_attr_setstack(attributes, start, STACK_SIZE)) };
    Ok((attributes, start))
}

fn stack_of(probe: &Probe, attributes: &Opaque) -> Outcome<core::ops::Range<usize>> {
    let (mut start, mut size) = (0, 0);
    // SAFETY: it writes only those two.
    unsafe { must!(probe, pthread_attr_getstack(attributes, &mut start, &mut size)) };
    Ok(start..start.saturating_add(size))
}
