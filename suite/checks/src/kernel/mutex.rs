//! Mutexes of each type.

use super::lock_attributes::*;
use super::support::attributes::{Setter, is_set};
use super::support::waits::{Gate, Wait, pass, releases_each_waiter};
use super::support::*;
use super::time::{microseconds_until, times_out};

spellings! {
    pub fn pthread_mutex_init(mutex: &Opaque, attributes: Option<&Opaque>) -> c_int {
        libScePosix, scePthreadMutexInit as (code: mutex, attributes, OBJECT_NAME)
    }
    pub fn pthread_mutex_destroy(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexDestroy as code }
    pub fn pthread_mutex_lock(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexLock as code }
    pub fn pthread_mutex_trylock(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexTrylock as code }
    pub fn pthread_mutex_timedlock(mutex: &Opaque, deadline: &Timespec) -> c_int {
        libScePosix,
        scePthreadMutexTimedlock as (code: mutex, microseconds_until(deadline)),
        [RELATIVE] pthread_mutex_reltimedlock_np as (plain: mutex, microseconds_until(deadline)),
    }
    pub fn pthread_mutex_unlock(mutex: &Opaque) -> c_int { libScePosix, scePthreadMutexUnlock as code }
}

// SAFETY: a gate's mutex is initialised and lasting.
pub static LOCK: Wait = unsafe {
    Wait {
        closed: |probe| locked(probe, mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?),
        pass: |gate, deadline| {
            pass(
                gate,
                deadline,
                &pthread_mutex_lock,
                &pthread_mutex_timedlock,
                &pthread_mutex_unlock,
            )
        },
        open: |gate| pthread_mutex_unlock(gate.object),
        close: |gate| pthread_mutex_lock(gate.object),
    }
};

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
        )
        .not_spelled(WITH_MICROSECONDS),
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
                MUTEX.object(probe)?,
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
                    pthread_mutexattr_settype(MUTEX.object(probe)?, 99),
                    ABI.EINVAL,
                )
            },
        ),
        Check::with_data(
            "attributes-keep-the-protocol",
            &pthread_mutexattr_getprotocol,
            Spec,
            &PROTOCOL,
            is_set,
        ),
        Check::with_data(
            "each-of-several-waiters-gets-it",
            &pthread_mutex_unlock,
            Spec,
            &LOCK,
            releases_each_waiter,
        ),
        Check::new("each-type-keeps-its-rules", &pthread_mutex_init, Spec, |probe| {
            each_type_keeps_its_rules(probe, &[])
        }),
        Check::new("recursive-counts-far", &pthread_mutex_lock, Spec, |probe| {
            // Past a count of one byte.
            const DEPTH: usize = 300;
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_RECURSIVE)?;
            for _ in 0..DEPTH {
                must!(probe, pthread_mutex_lock(mutex));
            }
            for _ in 1..DEPTH {
                must!(probe, pthread_mutex_unlock(mutex));
            }
            is_held_until_unlocked(probe, mutex)
        }),
        Check::new(
            "keeps-its-type-when-its-attributes-change",
            &pthread_mutex_init,
            Spec,
            |probe| {
                let attributes = MUTEX.with(probe, &[(TYPE.set, ABI.PTHREAD_MUTEX_RECURSIVE)])?;
                let mutex = made_with(probe, Some(attributes))?;
                must!(probe, pthread_mutexattr_settype(attributes, ABI.PTHREAD_MUTEX_ERRORCHECK));
                must!(probe, pthread_mutex_lock(mutex));
                must!(probe, pthread_mutex_trylock(mutex));
                must!(probe, pthread_mutex_unlock(mutex));
                is_held_until_unlocked(probe, mutex)
            },
        ),
        Check::new("destroyed-mutex-is-made-again", &pthread_mutex_destroy, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_RECURSIVE)?;
            is_made_again(probe, mutex, &pthread_mutex_destroy, |it| pthread_mutex_init(it, None))?;
            must!(probe, pthread_mutex_lock(mutex));
            is_held_until_unlocked(probe, mutex)
        }),
    ]
};

fn made_with(probe: &Probe, attributes: Option<&Opaque>) -> Outcome<&'static Opaque> {
    // SAFETY: both objects are lasting.
    let init = |mutex: &Opaque| unsafe { pthread_mutex_init(mutex, attributes) };
    created(probe, pthread_mutex_init.name(), init, &pthread_mutex_destroy)
}

/// A mutex with these attributes, destroyed when the check ends.
pub fn mutex_with(probe: &Probe, values: &[(&Setter, c_int)]) -> Outcome<&'static Opaque> {
    made_with(probe, Some(MUTEX.with(probe, values)?))
}

/// A mutex of one type, destroyed when the check ends.
pub fn mutex(probe: &Probe, kind: c_int) -> Outcome<&'static Opaque> {
    mutex_with(probe, &[(TYPE.set, kind)])
}

/// Locks a mutex, as the gate of [`LOCK`].
pub fn locked(probe: &Probe, mutex: &'static Opaque) -> Outcome<Gate> {
    // SAFETY: the mutex is initialised and lasting.
    unsafe { must!(probe, pthread_mutex_lock(mutex)) };
    Ok(Gate::of(probe, mutex))
}

/// With these further attributes, a mutex of each type answers its owner and strangers as it must.
pub fn each_type_keeps_its_rules(probe: &Probe, values: &[(&Setter, c_int)]) -> Outcome {
    let (recursive, checking) = (ABI.PTHREAD_MUTEX_RECURSIVE, ABI.PTHREAD_MUTEX_ERRORCHECK);
    let types = [
        ("normal", ABI.PTHREAD_MUTEX_NORMAL),
        ("recursive", recursive),
        ("error-checking", checking),
    ];
    for (name, kind) in types {
        let all: heapless::Vec<_, 4> = values.iter().copied().chain([(TYPE.set, kind)]).collect();
        let mutex = mutex_with(probe, &all)?;
        let gives = |what, status, wanted| {
            probe.status(format_args!("{what} of the {name} mutex"), status, wanted)
        };
        // SAFETY: the mutex is initialised and lasting, and no call is one that its type leaves undefined.
        unsafe {
            let strangers_try =
                || tried_elsewhere(probe, mutex, &pthread_mutex_trylock, &pthread_mutex_unlock);
            gives("the first lock", pthread_mutex_lock(mutex), 0)?;
            if kind == recursive {
                gives("the owner's try", pthread_mutex_trylock(mutex), 0)?;
                gives("the owner's second lock", pthread_mutex_lock(mutex), 0)?;
                gives("the first of three unlocks", pthread_mutex_unlock(mutex), 0)?;
                gives("the second of three unlocks", pthread_mutex_unlock(mutex), 0)?;
            } else {
                // glibc has EDEADLK here for a robust or an inheriting mutex, which also refuses.
                let status = pthread_mutex_trylock(mutex);
                if kind != checking || status != ABI.EDEADLK {
                    gives("the owner's try", status, ABI.EBUSY)?;
                }
            }
            if kind == checking {
                gives("the owner's second lock", pthread_mutex_lock(mutex), ABI.EDEADLK)?;
            }
            let knows_its_owner = kind == recursive || kind == checking;
            if knows_its_owner {
                gives(
                    "a stranger's unlock",
                    probe.elsewhere(|| pthread_mutex_unlock(mutex))?,
                    ABI.EPERM,
                )?;
            }
            gives("a stranger's try", strangers_try()?, ABI.EBUSY)?;
            gives("the last unlock", pthread_mutex_unlock(mutex), 0)?;
            if knows_its_owner {
                gives("a spare unlock", pthread_mutex_unlock(mutex), ABI.EPERM)?;
            }
            gives("a stranger's try after the unlock", strangers_try()?, 0)?;
        }
    }
    Ok(())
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
