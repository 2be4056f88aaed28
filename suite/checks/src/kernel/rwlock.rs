//! Read-write locks.

use super::support::*;
use super::time::times_out;

functions! {
    import "libkernel" {
        fn pthread_rwlock_init(lock: &Opaque, attributes: Option<&Opaque>) -> c_int;
        fn pthread_rwlock_destroy(lock: &Opaque) -> c_int;
        fn pthread_rwlock_rdlock(lock: &Opaque) -> c_int;
        fn pthread_rwlock_wrlock(lock: &Opaque) -> c_int;
        fn pthread_rwlock_tryrdlock(lock: &Opaque) -> c_int;
        fn pthread_rwlock_trywrlock(lock: &Opaque) -> c_int;
        fn pthread_rwlock_timedrdlock(lock: &Opaque, deadline: &Timespec) -> c_int;
        fn pthread_rwlock_timedwrlock(lock: &Opaque, deadline: &Timespec) -> c_int;
        fn pthread_rwlock_unlock(lock: &Opaque) -> c_int;
    }
}

pub static SECTION: Section =
    Section::new("013-rwlock", "Read-write locks", "Many readers, or one writer", CHECKS);

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        check("reader-keeps-a-writer-out", &pthread_rwlock_trywrlock, Spec, |probe| {
            keeps_out(probe, taken(probe, &pthread_rwlock_rdlock)?, &pthread_rwlock_trywrlock)
        }),
        check("writer-keeps-a-reader-out", &pthread_rwlock_tryrdlock, Spec, |probe| {
            keeps_out(probe, taken(probe, &pthread_rwlock_wrlock)?, &pthread_rwlock_tryrdlock)
        }),
        check("writer-keeps-a-writer-out", &pthread_rwlock_trywrlock, Spec, |probe| {
            keeps_out(probe, taken(probe, &pthread_rwlock_trywrlock)?, &pthread_rwlock_trywrlock)
        }),
        check("readers-share-the-lock", &pthread_rwlock_rdlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            let read = tried_elsewhere(probe, lock, &pthread_rwlock_rdlock, &pthread_rwlock_unlock);
            probe.status("a second reader", read?, 0)?;
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        check("read-locks-are-counted", &pthread_rwlock_unlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            must!(probe, pthread_rwlock_rdlock(lock));
            must!(probe, pthread_rwlock_unlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        check("static-initialiser-needs-no-init", &pthread_rwlock_wrlock, Spec, |probe| {
            let lock = opaque();
            probe.defer(|| pthread_rwlock_destroy(lock));
            must!(probe, pthread_rwlock_wrlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
        }),
        check("writer-waits-for-a-reader", &pthread_rwlock_wrlock, Spec, |probe| {
            makes_wait(probe, taken(probe, &pthread_rwlock_rdlock)?, &pthread_rwlock_wrlock)
        }),
        check("reader-waits-for-a-writer", &pthread_rwlock_rdlock, Spec, |probe| {
            makes_wait(probe, taken(probe, &pthread_rwlock_wrlock)?, &pthread_rwlock_rdlock)
        }),
        check("contended-writers-lose-no-update", &pthread_rwlock_wrlock, Spec, |probe| {
            let lock = rwlock(probe)?;
            excludes(probe, || pthread_rwlock_wrlock(lock), || pthread_rwlock_unlock(lock))
        }),
        check("timed-read-times-out", &pthread_rwlock_timedrdlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_wrlock)?;
            times_out(probe, ABI.CLOCK_REALTIME, |end| {
                probe.elsewhere(move || pthread_rwlock_timedrdlock(lock, &end))
            })?;
            keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
        }),
        check("timed-write-times-out", &pthread_rwlock_timedwrlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            times_out(probe, ABI.CLOCK_REALTIME, |end| {
                probe.elsewhere(move || pthread_rwlock_timedwrlock(lock, &end))
            })?;
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        check("timed-write-takes-a-free-lock-late", &pthread_rwlock_timedwrlock, Spec, |probe| {
            let lock = rwlock(probe)?;
            must!(probe, pthread_rwlock_timedwrlock(lock, &Timespec::LONG_AGO));
            keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
        }),
    ]
};

fn rwlock(probe: &Scene<'_>) -> Outcome<&'static Opaque> {
    let lock = opaque();
    // SAFETY: the object is lasting.
    unsafe {
        must!(probe, pthread_rwlock_init(lock, None));
        probe.defer(|| pthread_rwlock_destroy(lock));
    }
    Ok(lock)
}

fn taken(probe: &Scene<'_>, take: &Method) -> Outcome<&'static Opaque> {
    let lock = rwlock(probe)?;
    // SAFETY: the lock is initialised.
    probe.completes(take.subject().name(), || unsafe { take(lock) })?;
    Ok(lock)
}

/// Another thread's attempt must fail until this one unlocks.
fn keeps_out(probe: &Scene<'_>, lock: &'static Opaque, attempt: &'static Method) -> Outcome {
    held_until(probe, lock, (attempt, ABI.EBUSY), &pthread_rwlock_unlock)
}

fn makes_wait(probe: &Scene<'_>, lock: &'static Opaque, take: &'static Method) -> Outcome {
    waits_for_unlock(probe, lock, take, &pthread_rwlock_unlock)
}
