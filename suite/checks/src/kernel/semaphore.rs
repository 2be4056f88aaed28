//! POSIX semaphores.

use super::support::*;
use super::time::times_out;

functions! {
    import "libkernel" {
        fn sem_init(semaphore: &Opaque, is_shared: c_int, value: c_uint) -> c_int;
        fn sem_destroy(semaphore: &Opaque) -> c_int;
        fn sem_wait(semaphore: &Opaque) -> c_int;
        fn sem_trywait(semaphore: &Opaque) -> c_int;
        fn sem_timedwait(semaphore: &Opaque, deadline: &Timespec) -> c_int;
        fn sem_post(semaphore: &Opaque) -> c_int;
        fn sem_getvalue(semaphore: &Opaque, value: &mut c_int) -> c_int;
    }
}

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
            let semaphore = semaphore(probe, c_int::MAX)?;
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
        }),
    ]
};

fn semaphore(probe: &Probe, value: c_int) -> Outcome<&'static Opaque> {
    let semaphore = probe.opaque();
    // SAFETY: the object is lasting.
    unsafe {
        must!(probe, sem_init(semaphore, 0, value.cast_unsigned()));
        probe.defer(|| sem_destroy(semaphore));
    }
    Ok(semaphore)
}

fn holds(probe: &Probe, semaphore: &Opaque, wanted: c_int) -> Outcome {
    let mut value = -1;
    // SAFETY: it writes only `value`.
    unsafe { must!(probe, sem_getvalue(semaphore, &mut value)) };
    probe.equal("the value", value, wanted)
}
