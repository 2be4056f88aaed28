//! Mutexes of each type.

use super::support::*;
use super::time::times_out;
use crate::spellings::code;

spellings! {
    fn pthread_mutex_init(mutex: &Opaque, attributes: Option<&Opaque>) -> c_int {
        libScePosix,
        scePthreadMutexInit(&Opaque, Option<&Opaque>, *const c_char) -> c_int as {
            code(scePthreadMutexInit.name(), scePthreadMutexInit(mutex, attributes, c"faultpad".as_ptr()))
        }
    }
    fn pthread_mutex_destroy(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexDestroy as code }
    pub fn pthread_mutex_lock(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexLock as code }
    pub fn pthread_mutex_trylock(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexTrylock as code }
    pub fn pthread_mutex_unlock(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexUnlock as code }
}

functions! {
    import "libkernel" {
        fn pthread_mutex_timedlock(mutex: &Opaque, deadline: &Timespec) -> c_int;
        fn pthread_mutexattr_init(attributes: &Opaque) -> c_int;
        fn pthread_mutexattr_destroy(attributes: &Opaque) -> c_int;
        fn pthread_mutexattr_settype(attributes: &Opaque, kind: c_int) -> c_int;
        fn pthread_mutexattr_gettype(attributes: &Opaque, kind: &mut c_int) -> c_int;
        fn pthread_mutexattr_setprotocol(attributes: &Opaque, protocol: c_int) -> c_int;
        fn pthread_mutexattr_getprotocol(attributes: &Opaque, protocol: &mut c_int) -> c_int;
    }
}

pub static SECTION: Section =
    Section::new("011-mutex", "Mutexes", "Each type excludes, counts or complains", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("lock-holds-until-unlock", &pthread_mutex_lock, Spec, |probe| {
            let mutex = probe.opaque();
            must!(probe, pthread_mutex_init(mutex, None));
            probe.defer(|| pthread_mutex_destroy(mutex));
            must!(probe, pthread_mutex_lock(mutex));
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new("static-initialiser-needs-no-init", &pthread_mutex_lock, Spec, |probe| {
            let mutex = probe.opaque();
            probe.defer(|| pthread_mutex_destroy(mutex));
            must!(probe, pthread_mutex_lock(mutex));
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new("trylock-takes-a-free-mutex", &pthread_mutex_trylock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?;
            must!(probe, pthread_mutex_trylock(mutex));
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new("normal-refuses-its-owners-trylock", &pthread_mutex_trylock, Spec, |probe| {
            holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
                probe.status("the second try", pthread_mutex_trylock(mutex), ABI.EBUSY)
            })
        }),
        Check::new("unlock-releases-a-waiter", &pthread_mutex_unlock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?;
            must!(probe, pthread_mutex_lock(mutex));
            waits_for_unlock(probe, mutex, &pthread_mutex_lock, &pthread_mutex_unlock)
        }),
        Check::new("contended-lock-loses-no-update", &pthread_mutex_lock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?;
            excludes(probe, || pthread_mutex_lock(mutex), || pthread_mutex_unlock(mutex))
        }),
        Check::new("recursive-counts-its-locks", &pthread_mutex_unlock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_RECURSIVE)?;
            must!(probe, pthread_mutex_lock(mutex));
            must!(probe, pthread_mutex_lock(mutex));
            must!(probe, pthread_mutex_unlock(mutex));
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new("recursive-counts-a-trylock", &pthread_mutex_trylock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_RECURSIVE)?;
            must!(probe, pthread_mutex_lock(mutex));
            must!(probe, pthread_mutex_trylock(mutex));
            must!(probe, pthread_mutex_unlock(mutex));
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new("recursive-refuses-a-strangers-unlock", &pthread_mutex_unlock, Spec, |probe| {
            holding(probe, ABI.PTHREAD_MUTEX_RECURSIVE, |mutex| {
                let status = probe.elsewhere(|| pthread_mutex_unlock(mutex))?;
                probe.status("another thread's unlock", status, ABI.EPERM)
            })
        }),
        Check::new("error-checking-refuses-a-relock", &pthread_mutex_lock, Spec, |probe| {
            holding(probe, ABI.PTHREAD_MUTEX_ERRORCHECK, |mutex| {
                probe.status("the second lock", pthread_mutex_lock(mutex), ABI.EDEADLK)
            })
        }),
        Check::new("error-checking-refuses-a-spare-unlock", &pthread_mutex_unlock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_ERRORCHECK)?;
            probe.status("unlocking a free mutex", pthread_mutex_unlock(mutex), ABI.EPERM)
        }),
        Check::new(
            "error-checking-refuses-a-strangers-unlock",
            &pthread_mutex_unlock,
            Spec,
            |probe| {
                holding(probe, ABI.PTHREAD_MUTEX_ERRORCHECK, |mutex| {
                    let status = probe.elsewhere(|| pthread_mutex_unlock(mutex))?;
                    probe.status("another thread's unlock", status, ABI.EPERM)
                })
            },
        ),
        Check::new("timed-lock-times-out", &pthread_mutex_timedlock, Spec, |probe| {
            holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
                times_out(probe, ABI.CLOCK_REALTIME, |end| {
                    probe.elsewhere(move || pthread_mutex_timedlock(mutex, &end))
                })
            })
        }),
        Check::new("timed-lock-takes-a-free-mutex-late", &pthread_mutex_timedlock, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?;
            must!(probe, pthread_mutex_timedlock(mutex, &Timespec::LONG_AGO));
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new(
            "timed-lock-refuses-a-malformed-time",
            &pthread_mutex_timedlock,
            Spec,
            |probe| {
                holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
                    let lock = || pthread_mutex_timedlock(mutex, &Timespec::MALFORMED);
                    probe.status("the timed lock", probe.elsewhere(lock)?, ABI.EINVAL)
                })
            },
        ),
        Check::new("held-mutex-cannot-be-destroyed", &pthread_mutex_destroy, Derived, |probe| {
            holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
                probe.status("destroying it", pthread_mutex_destroy(mutex), ABI.EBUSY)
            })
        })
        .expected_on(&CONSOLE_AND_GLIBC),
        Check::new("attributes-keep-the-type", &pthread_mutexattr_gettype, Spec, |probe| {
            let (set, get) = (&pthread_mutexattr_settype, &pthread_mutexattr_gettype);
            keeps(
                probe,
                attributes(probe)?,
                set,
                get,
                [
                    ABI.PTHREAD_MUTEX_RECURSIVE,
                    ABI.PTHREAD_MUTEX_ERRORCHECK,
                    ABI.PTHREAD_MUTEX_NORMAL,
                ],
            )
        }),
        Check::new(
            "attributes-refuse-an-unknown-type",
            &pthread_mutexattr_settype,
            Spec,
            |probe| {
                probe.status(
                    "type 99",
                    pthread_mutexattr_settype(attributes(probe)?, 99),
                    ABI.EINVAL,
                )
            },
        ),
        Check::new("attributes-keep-the-protocol", &pthread_mutexattr_getprotocol, Spec, |probe| {
            let (set, get) = (&pthread_mutexattr_setprotocol, &pthread_mutexattr_getprotocol);
            let protocols = [ABI.PTHREAD_PRIO_INHERIT, ABI.PTHREAD_PRIO_NONE];
            keeps(probe, attributes(probe)?, set, get, protocols)
        }),
    ]
};

fn attributes(probe: &Probe) -> Outcome<&'static Opaque> {
    initialised(probe, &pthread_mutexattr_init, &pthread_mutexattr_destroy)
}

/// A mutex of one type, destroyed when the check ends.
pub fn mutex(probe: &Probe, kind: c_int) -> Outcome<&'static Opaque> {
    let (attributes, mutex) = (attributes(probe)?, probe.opaque());
    // SAFETY: both objects are lasting.
    unsafe {
        must!(probe, pthread_mutexattr_settype(attributes, kind));
        must!(probe, pthread_mutex_init(mutex, Some(attributes)));
        probe.defer(|| pthread_mutex_destroy(mutex));
    }
    Ok(mutex)
}

/// Runs `body` with a new mutex locked.
pub fn holding(
    probe: &Probe,
    kind: c_int,
    body: impl FnOnce(&'static Opaque) -> Outcome,
) -> Outcome {
    while_held(probe, mutex(probe, kind)?, &pthread_mutex_lock, &pthread_mutex_unlock, body)
}

fn is_held_until_unlocked(probe: &Probe, mutex: &'static Opaque) -> Outcome {
    held_until(probe, mutex, (&pthread_mutex_trylock, ABI.EBUSY), &pthread_mutex_unlock)
}
