//! Thread attributes, and the stacks that they ask for.

use super::support::attributes::*;
use super::support::*;
use super::thread::{JOINS, Thread, join, parked, pthread_create, spawn, wait_at};

spellings! {
    fn pthread_attr_init(attributes: &Opaque) -> c_int { libScePosix, scePthreadAttrInit as code }
    fn pthread_attr_destroy(attributes: &Opaque) -> c_int { libScePosix, scePthreadAttrDestroy as code }
    pub fn pthread_attr_setdetachstate(attributes: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadAttrSetdetachstate as code }
    pub fn pthread_attr_getdetachstate(attributes: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadAttrGetdetachstate as code }
    pub fn pthread_attr_setinheritsched(attributes: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadAttrSetinheritsched as code }
    pub fn pthread_attr_getinheritsched(attributes: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadAttrGetinheritsched as code }
    pub fn pthread_attr_setschedpolicy(attributes: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadAttrSetschedpolicy as code }
    pub fn pthread_attr_getschedpolicy(attributes: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadAttrGetschedpolicy as code }
    pub fn pthread_attr_setscope(attributes: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadAttrSetscope as code }
    pub fn pthread_attr_getscope(attributes: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadAttrGetscope as code }
    pub fn pthread_attr_setstacksize(attributes: &Opaque, value: usize) -> c_int { libScePosix, scePthreadAttrSetstacksize as code }
    pub fn pthread_attr_getstacksize(attributes: &Opaque, value: &mut usize) -> c_int { libScePosix, scePthreadAttrGetstacksize as code }
    pub fn pthread_attr_setguardsize(attributes: &Opaque, value: usize) -> c_int { libScePosix, scePthreadAttrSetguardsize as code }
    pub fn pthread_attr_getguardsize(attributes: &Opaque, value: &mut usize) -> c_int { libScePosix, scePthreadAttrGetguardsize as code }
    pub fn pthread_attr_setstackaddr(attributes: &Opaque, value: usize) -> c_int { libScePosix, scePthreadAttrSetstackaddr as code }
    pub fn pthread_attr_getstackaddr(attributes: &Opaque, value: &mut usize) -> c_int { libScePosix, scePthreadAttrGetstackaddr as code }
    fn pthread_attr_setstack(attributes: &Opaque, start: usize, size: usize) -> c_int { libScePosix, scePthreadAttrSetstack as code }
    fn pthread_attr_getstack(attributes: &Opaque, start: &mut usize, size: &mut usize) -> c_int { libScePosix, scePthreadAttrGetstack as code }
    fn pthread_attr_get_np(thread: Thread, attributes: &Opaque) -> c_int { libScePosix, scePthreadAttrGet as code }
}

functions! {
    lookup "libkernel" {
        fn pthread_getattr_np(thread: Thread, attributes: &Opaque) -> c_int;
    }
}

pub static THREAD: Attributes = Attributes {
    init: &pthread_attr_init,
    destroy: &pthread_attr_destroy,
    properties: &[&DETACH_STATE, &INHERITANCE, &POLICY, &SCOPE],
};
static DETACH_STATE: Property = Property {
    of: &THREAD,
    set: &pthread_attr_setdetachstate,
    get: &pthread_attr_getdetachstate,
    default: || Some(ABI.PTHREAD_CREATE_JOINABLE),
    values: || {
        [ABI.PTHREAD_CREATE_JOINABLE, ABI.PTHREAD_CREATE_DETACHED, ABI.PTHREAD_CREATE_DETACHED]
    },
    required: 3,
    unknown: &[-1, 2],
};
static INHERITANCE: Property = Property {
    of: &THREAD,
    set: &pthread_attr_setinheritsched,
    get: &pthread_attr_getinheritsched,
    default: || None,
    values: || [ABI.PTHREAD_INHERIT_SCHED, ABI.PTHREAD_EXPLICIT_SCHED, ABI.PTHREAD_EXPLICIT_SCHED],
    required: 3,
    unknown: &[-1, 2],
};
static POLICY: Property = Property {
    of: &THREAD,
    set: &pthread_attr_setschedpolicy,
    get: &pthread_attr_getschedpolicy,
    default: || None,
    values: || [ABI.SCHED_RR, ABI.SCHED_FIFO, ABI.SCHED_OTHER],
    required: 2,
    unknown: &[],
};
static SCOPE: Property = Property {
    of: &THREAD,
    set: &pthread_attr_setscope,
    get: &pthread_attr_getscope,
    default: || None,
    values: || [ABI.PTHREAD_SCOPE_SYSTEM, ABI.PTHREAD_SCOPE_PROCESS, ABI.PTHREAD_SCOPE_PROCESS],
    required: 1,
    unknown: &[-1, 3],
};

const PAGE: usize = LARGEST_PAGE_SIZE;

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
            probe.equal("it is detached", is_detached(probe, thread)?, true)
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
            let (asked, gate) = (attributes(probe)?, probe.counter());
            must!(probe, pthread_attr_setstacksize(asked, STACK_SIZE));
            let thread = spawn(probe, Some(asked), || stack_address() - 1 + wait_at(gate))?;
            let reported = attributes_of(probe, thread);
            gate.store(1, SeqCst);
            let local = join(probe, thread)?;
            let stack = stack_of(probe, reported?)?;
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
        Check::with_data(
            "start-with-defaults",
            &pthread_attr_init,
            Spec,
            &THREAD,
            starts_with_defaults,
        ),
        Check::with_data("are-destroyed", &pthread_attr_destroy, Spec, &THREAD, is_destroyed),
        Check::with_data(
            "detach-state-is-set",
            &pthread_attr_setdetachstate,
            Spec,
            &DETACH_STATE,
            is_set,
        ),
        Check::with_data(
            "inheritance-is-set",
            &pthread_attr_setinheritsched,
            Implementations,
            &INHERITANCE,
            is_set,
        ),
        Check::with_data(
            "inheritance-is-read",
            &pthread_attr_getinheritsched,
            Spec,
            &INHERITANCE,
            is_read,
        ),
        Check::with_data("policy-is-set", &pthread_attr_setschedpolicy, Spec, &POLICY, is_set),
        Check::with_data("policy-is-read", &pthread_attr_getschedpolicy, Spec, &POLICY, is_read),
        Check::with_data("scope-is-set", &pthread_attr_setscope, Implementations, &SCOPE, is_set),
        Check::with_data("scope-is-read", &pthread_attr_getscope, Spec, &SCOPE, is_read),
        Check::new("stack-size-is-read", &pthread_attr_getstacksize, Spec, |probe| {
            let (attributes, mut size) = (attributes(probe)?, 0);
            must!(probe, pthread_attr_getstacksize(attributes, &mut size));
            probe.within("the default size", size, 2048..=1 << 40)?;
            keeps(
                probe,
                attributes,
                &pthread_attr_setstacksize,
                &pthread_attr_getstacksize,
                [STACK_SIZE + PAGE],
            )
        }),
        Check::new("guard-size-is-read", &pthread_attr_getguardsize, Spec, |probe| {
            keeps(
                probe,
                attributes(probe)?,
                &pthread_attr_setguardsize,
                &pthread_attr_getguardsize,
                [1, 3 * PAGE],
            )
        }),
        Check::new("stack-address-is-kept", &pthread_attr_setstackaddr, Derived, |probe| {
            keeps(
                probe,
                attributes(probe)?,
                &pthread_attr_setstackaddr,
                &pthread_attr_getstackaddr,
                [1 << 40],
            )
        })
        .listed_on(&CONSOLE),
        Check::new("stack-address-is-the-low-end", &pthread_attr_getstackaddr, Derived, |probe| {
            let ((attributes, start), mut seen) = (with_own_stack(probe)?, 0);
            must!(probe, pthread_attr_getstackaddr(attributes, &mut seen));
            probe.equal("it is the start that was given", seen == start, true)
        })
        .listed_on(&CONSOLE),
        Check::new("tiny-own-stack-is-refused", &pthread_attr_setstack, Spec, |probe| {
            let (attributes, start) = with_own_stack(probe)?;
            probe.status("16 bytes", pthread_attr_setstack(attributes, start, 16), ABI.EINVAL)
        }),
        Check::new("thread-stays-inside-its-own-stack", &pthread_attr_setstack, Spec, |probe| {
            let (attributes, start) = with_own_stack(probe)?;
            let inner = start + PAGE..start + STACK_SIZE - PAGE;
            must!(probe, pthread_attr_setstack(attributes, inner.start, inner.len()));
            let local = join(probe, spawn(probe, Some(attributes), aligned_local)?)?;
            probe.equal(
                "a local lies in it, aligned",
                inner.contains(&local) && local % 16 == 0,
                true,
            )?;
            let mut around = (inner.start - 512..inner.start).chain(inner.end..inner.end + 512);
            probe.equal(
                "a byte outside it has changed",
                around.any(|address| peek(address) != 0),
                false,
            )
        })
        .needs(JOINS),
        Check::new(
            "stack-is-usable-down-to-its-guard",
            &pthread_attr_setguardsize,
            Derived,
            |probe| {
                let (asked, gate, local) = (attributes(probe)?, probe.counter(), probe.counter());
                probe.defer(|| gate.store(1, SeqCst));
                must!(probe, pthread_attr_setstacksize(asked, STACK_SIZE));
                // The page below a default guard may be unmapped by chance, so the size is read back.
                let (set, get) = (&pthread_attr_setguardsize, &pthread_attr_getguardsize);
                keeps(probe, asked, set, get, [4 * PAGE])?;
                let thread = spawn(probe, Some(asked), || {
                    (local.store(aligned_local(), SeqCst), wait_at(gate)).1
                })?;
                let (local, stack) =
                    (wait_at(local), stack_of(probe, attributes_of(probe, thread)?)?);
                let unreadable =
                    [0, 1, 4 * PAGE].map(|below| faults(|| peek(stack.start.wrapping_sub(below))));
                gate.store(1, SeqCst);
                join(probe, thread)?;
                probe.equal("a local is aligned", local % 16, 0)?;
                probe.equal(
                    "it has most of the size asked",
                    local.wrapping_sub(stack.start) >= STACK_SIZE * 3 / 4,
                    true,
                )?;
                probe.equal(
                    "a read faults at its low end, and at each end of the guard",
                    unreadable,
                    [false, true, true],
                )
            },
        )
        .needs(JOINS)
        .needs_guard(),
        Check::new("impossible-stack-starts-no-thread", &pthread_create, Spec, |probe| {
            let (attributes, mut thread) = (attributes(probe)?, 0);
            let (entry, argument) = super::thread::as_entry(probe, || 0);
            let status = match pthread_attr_setstacksize(attributes, 1 << 58) {
                0 => pthread_create(&mut thread, Some(attributes), entry, argument),
                refused => refused,
            };
            probe.expect(
                [ABI.EAGAIN, ABI.EINVAL].contains(&status),
                "2^58 bytes",
                "EAGAIN or EINVAL",
                status,
            )?;
            probe.equal("the next thread's value", join(probe, spawn(probe, None, || 7)?)?, 7)
        })
        .listed_on(&HOST),
    ]
};

const OTHER_QUERY: &[&faultpad_core::Subject] = &[pthread_getattr_np.subject()];

fn attributes(probe: &Probe) -> Outcome<&'static Opaque> {
    THREAD.object(probe)
}

/// The attributes of a running thread.
fn attributes_of(probe: &Probe, thread: Thread) -> Outcome<&'static Opaque> {
    let query =
        if pthread_attr_get_np.is_callable() { &pthread_attr_get_np } else { &pthread_getattr_np };
    let reported = attributes(probe)?;
    // SAFETY: the thread is running, and the object is initialised.
    unsafe { must!(probe, query(thread, reported)) };
    Ok(reported)
}

pub fn is_detached(probe: &Probe, thread: Thread) -> Outcome<bool> {
    let (reported, mut state) = (attributes_of(probe, thread)?, -1);
    // SAFETY: it writes only `state`.
    unsafe { must!(probe, pthread_attr_getdetachstate(reported, &mut state)) };
    Ok(state == ABI.PTHREAD_CREATE_DETACHED)
}

/// Where a local that needs 16 bytes of alignment lies.
fn aligned_local() -> usize {
    address_of(core::hint::black_box(&Opaque::new()))
}

fn with_own_stack(probe: &Probe) -> Outcome<(&'static Opaque, usize)> {
    let (attributes, start) =
        (attributes(probe)?, probe.lasting_bytes(STACK_SIZE).as_mut_ptr().expose_provenance());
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
