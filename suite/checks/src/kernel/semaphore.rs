//! POSIX semaphores.

use super::support::waits::{Gate, Wait, Waiters, pass, releases_each_waiter};
use super::support::*;
use super::time::{microseconds_until, times_out};

spellings! {
    pub fn sem_init(semaphore: &Opaque, is_shared: c_int, value: c_uint) -> c_int {
        libScePosix, scePthreadSemInit as (errno: semaphore, is_shared, value, OBJECT_NAME)
    }
    pub fn sem_destroy(semaphore: &Opaque) -> c_int { libScePosix, scePthreadSemDestroy as errno }
    pub fn sem_wait(semaphore: &Opaque) -> c_int { libScePosix, scePthreadSemWait as errno }
    pub fn sem_trywait(semaphore: &Opaque) -> c_int { libScePosix, scePthreadSemTrywait as errno }
    pub fn sem_post(semaphore: &Opaque) -> c_int { libScePosix, scePthreadSemPost as errno }
    pub fn sem_timedwait(semaphore: &Opaque, deadline: &Timespec) -> c_int {
        libScePosix,
        scePthreadSemTimedwait as (errno: semaphore, microseconds_until(deadline)),
        [RELATIVE] sem_reltimedwait_np as (plain: semaphore, microseconds_until(deadline)),
    }
    fn sem_getvalue(semaphore: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadSemGetvalue as errno }
}

/// Each thread that passes gives its unit to the next.
// SAFETY: a gate's semaphore is initialised and lasting.
pub static WAIT: Wait = unsafe {
    Wait {
        closed: |probe| Ok(Gate::of(probe, semaphore(probe, 0)?)),
        pass: |gate, deadline| pass(gate, deadline, &sem_wait, &sem_timedwait, &sem_post),
        open: |gate| or_errno(sem_post(gate.object)),
        close: |gate| or_errno(sem_trywait(gate.object)),
    }
};

pub static SECTION: Section =
    Section::new("014-semaphore", "POSIX semaphores", "They count, and block at zero", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("init-sets-the-value", &sem_init, Spec, |probe| {
            holds(probe, semaphore(probe, 5)?, 5)
        }),
        Check::new("init-refuses-too-large-a-value", &sem_init, Spec, |probe| {
            probe.refuses("a value of 2^31", ABI.EINVAL, || sem_init(probe.opaque(), 0, 1 << 31))
        }),
        Check::new("post-adds-one", &sem_post, Spec, |probe| {
            let semaphore = semaphore(probe, 2)?;
            must!(probe, sem_post(semaphore));
            holds(probe, semaphore, 3)
        }),
        Check::new("post-refuses-to-overflow", &sem_post, Implementations, |probe| {
            let semaphore = semaphore(probe, c_int::MAX - 1)?;
            must!(probe, sem_post(semaphore));
            holds(probe, semaphore, c_int::MAX)?;
            // FreeBSD 9 has no test for an overflow, and the POSIX of its time asks for none.
            if ABI.is_console {
                return Ok(());
            }
            probe.refuses("the post", ABI.EOVERFLOW, || sem_post(semaphore))?;
            holds(probe, semaphore, c_int::MAX)
        }),
        Check::new("wait-takes-one", &sem_wait, Spec, |probe| {
            let semaphore = semaphore(probe, 3)?;
            must!(probe, sem_wait(semaphore));
            holds(probe, semaphore, 2)
        }),
        Check::new("trywait-stops-at-zero", &sem_trywait, Spec, |probe| {
            let semaphore = semaphore(probe, 1)?;
            must!(probe, sem_trywait(semaphore));
            probe.refuses("the second try", ABI.EAGAIN, || sem_trywait(semaphore))
        }),
        Check::new("post-releases-a-waiter", &sem_post, Spec, |probe| {
            let semaphore = semaphore(probe, 0)?;
            let waiter = probe.blocks("the wait", || sem_wait(semaphore))?;
            must!(probe, sem_post(semaphore));
            probe.released("the wait", &waiter, 0)?;
            holds(probe, semaphore, 0)
        }),
        Check::new("value-of-one-excludes", &sem_wait, Spec, |probe| {
            let semaphore = semaphore(probe, 1)?;
            excludes(probe, || sem_wait(semaphore), || sem_post(semaphore))
        }),
        Check::new("timed-wait-times-out", &sem_timedwait, Spec, |probe| {
            let semaphore = semaphore(probe, 0)?;
            times_out(probe, ABI.CLOCK_REALTIME, |end| Ok(or_errno(sem_timedwait(semaphore, &end))))
        }),
        Check::new("timed-wait-takes-a-unit-late", &sem_timedwait, Spec, |probe| {
            let semaphore = semaphore(probe, 2)?;
            must!(probe, sem_timedwait(semaphore, &Timespec::LONG_AGO));
            holds(probe, semaphore, 1)
        }),
        Check::new("timed-wait-refuses-a-malformed-time", &sem_timedwait, Spec, |probe| {
            let semaphore = semaphore(probe, 0)?;
            probe.refuses("the wait", ABI.EINVAL, || sem_timedwait(semaphore, &Timespec::MALFORMED))
        })
        .not_spelled(WITH_MICROSECONDS),
        Check::with_data(
            "each-of-several-waiters-gets-a-unit",
            &sem_wait,
            Spec,
            &WAIT,
            releases_each_waiter,
        ),
        Check::new("each-post-releases-one-waiter", &sem_post, Spec, |probe| {
            let (semaphore, mut waiters) = (semaphore(probe, 0)?, Waiters::new(probe));
            (0..4).try_for_each(|_| waiters.start(|| or_errno(sem_wait(semaphore))))?;
            waiters.stay_at("at zero", 0)?;
            must!(probe, sem_post(semaphore));
            waiters.stay_at("after one post", 1)?;
            // In a row, so that the later posts find a value that is not zero.
            for _ in 0..4 {
                must!(probe, sem_post(semaphore));
            }
            waiters.all_give("after five posts", 0)?;
            holds(probe, semaphore, 1)
        }),
        Check::new("value-is-not-positive-with-waiters", &sem_getvalue, Spec, |probe| {
            let (gate, mut waiters, mut value) = ((WAIT.closed)(probe)?, Waiters::new(probe), 1);
            WAIT.until_opened(probe, gate, || {
                (0..2).try_for_each(|_| waiters.start(move || (WAIT.pass)(gate, None)))?;
                waiters.stay_at("at zero", 0)?;
                must!(probe, sem_getvalue(gate.object, &mut value));
                probe.within("the value", value, -2..=0)?;
                probe.refuses("a try", ABI.EAGAIN, || sem_trywait(gate.object))
            })?;
            waiters.all_give("after a post", 0)?;
            holds(probe, gate.object, 1)
        }),
        Check::new("value-follows-posts-and-tries", &sem_trywait, Implementations, |probe| {
            // Each start is just below a number at which a narrow field would wrap.
            [0, 0xFE, 0xFFFE, c_int::MAX - 3].into_iter().try_for_each(|start| {
                let (semaphore, mut value) = (semaphore(probe, start)?, start);
                for step in [1, 1, 1, -1, -1, 1, -1, -1] {
                    let call = if step > 0 { &sem_post } else { &sem_trywait };
                    must!(probe, call(semaphore));
                    value += step;
                    holds(probe, semaphore, value)?;
                }
                Ok(())
            })
        }),
        Check::new("destroyed-semaphore-is-made-again", &sem_destroy, Spec, |probe| {
            let semaphore = semaphore(probe, c_int::MAX)?;
            is_made_again(probe, semaphore, &sem_destroy, |it| sem_init(it, 0, 1))?;
            holds(probe, semaphore, 1)
        }),
    ]
};

fn semaphore(probe: &Probe, value: c_int) -> Outcome<&'static Opaque> {
    // SAFETY: the object is lasting.
    let init = |object: &Opaque| unsafe { sem_init(object, 0, value.cast_unsigned()) };
    created(probe, sem_init.name(), init, &sem_destroy)
}

pub fn holds(probe: &Probe, semaphore: &Opaque, wanted: c_int) -> Outcome {
    let mut value = -1;
    // SAFETY: it writes only `value`.
    unsafe { must!(probe, sem_getvalue(semaphore, &mut value)) };
    probe.equal("the value", value, wanted)
}
