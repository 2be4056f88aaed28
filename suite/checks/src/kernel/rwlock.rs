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
    Section::new("013-rwlock", "Read-write locks", "Many readers, or one writer", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("reader-keeps-a-writer-out", &pthread_rwlock_trywrlock, Spec, |probe| {
            keeps_out(probe, taken(probe, &pthread_rwlock_rdlock)?, &pthread_rwlock_trywrlock)
        }),
        Check::new("writer-keeps-a-reader-out", &pthread_rwlock_tryrdlock, Spec, |probe| {
            keeps_out(probe, taken(probe, &pthread_rwlock_wrlock)?, &pthread_rwlock_tryrdlock)
        }),
        Check::new("writer-keeps-a-writer-out", &pthread_rwlock_trywrlock, Spec, |probe| {
            keeps_out(probe, taken(probe, &pthread_rwlock_trywrlock)?, &pthread_rwlock_trywrlock)
        }),
        Check::new("readers-share-the-lock", &pthread_rwlock_rdlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            let read = tried_elsewhere(probe, lock, &pthread_rwlock_rdlock, &pthread_rwlock_unlock);
            probe.status("a second reader", read?, 0)?;
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        Check::new("read-locks-are-counted", &pthread_rwlock_unlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            must!(probe, pthread_rwlock_rdlock(lock));
            must!(probe, pthread_rwlock_unlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        Check::new("static-initialiser-needs-no-init", &pthread_rwlock_wrlock, Spec, |probe| {
            let lock = probe.opaque();
            probe.defer(|| pthread_rwlock_destroy(lock));
            must!(probe, pthread_rwlock_wrlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
        }),
        Check::new("writer-waits-for-a-reader", &pthread_rwlock_wrlock, Spec, |probe| {
            makes_wait(probe, taken(probe, &pthread_rwlock_rdlock)?, &pthread_rwlock_wrlock)
        }),
        Check::new("reader-waits-for-a-writer", &pthread_rwlock_rdlock, Spec, |probe| {
            makes_wait(probe, taken(probe, &pthread_rwlock_wrlock)?, &pthread_rwlock_rdlock)
        }),
        Check::new("contended-writers-lose-no-update", &pthread_rwlock_wrlock, Spec, |probe| {
            let lock = rwlock(probe)?;
            excludes(probe, || pthread_rwlock_wrlock(lock), || pthread_rwlock_unlock(lock))
        }),
        Check::new("timed-read-times-out", &pthread_rwlock_timedrdlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_wrlock)?;
            times_out(probe, ABI.CLOCK_REALTIME, |end| {
                probe.elsewhere(move || pthread_rwlock_timedrdlock(lock, &end))
            })?;
            keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
        }),
        Check::new("timed-write-times-out", &pthread_rwlock_timedwrlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            times_out(probe, ABI.CLOCK_REALTIME, |end| {
                probe.elsewhere(move || pthread_rwlock_timedwrlock(lock, &end))
            })?;
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        Check::new(
            "timed-write-takes-a-free-lock-late",
            &pthread_rwlock_timedwrlock,
            Spec,
            |probe| {
                let lock = rwlock(probe)?;
                must!(probe, pthread_rwlock_timedwrlock(lock, &Timespec::LONG_AGO));
                keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
            },
        ),
    ]
};

fn rwlock(probe: &Probe) -> Outcome<&'static Opaque> {
    let lock = probe.opaque();
    // SAFETY: the object is lasting.
    unsafe {
        must!(probe, pthread_rwlock_init(lock, None));
        probe.defer(|| pthread_rwlock_destroy(lock));
    }
    Ok(lock)
}

fn taken(probe: &Probe, take: &Method) -> Outcome<&'static Opaque> {
    let lock = rwlock(probe)?;
    // SAFETY: the lock is initialised.
    probe.completes(take.name(), || unsafe { take(lock) })?;
    Ok(lock)
}

/// Another thread's attempt must fail until this one unlocks.
fn keeps_out(probe: &Probe, lock: &'static Opaque, attempt: &'static Method) -> Outcome {
    held_until(probe, lock, (attempt, ABI.EBUSY), &pthread_rwlock_unlock)
}

fn makes_wait(probe: &Probe, lock: &'static Opaque, take: &'static Method) -> Outcome {
    waits_for_unlock(probe, lock, take, &pthread_rwlock_unlock)
}
