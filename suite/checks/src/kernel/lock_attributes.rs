//! The attribute objects of mutexes, condition variables, read-write locks and barriers.

use super::support::attributes::*;
use super::support::*;

spellings! {
    fn pthread_mutexattr_init(object: &Opaque) -> c_int { libScePosix, scePthreadMutexattrInit as code }
    fn pthread_mutexattr_destroy(object: &Opaque) -> c_int { libScePosix, scePthreadMutexattrDestroy as code }
    pub fn pthread_mutexattr_settype(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadMutexattrSettype as code }
    pub fn pthread_mutexattr_gettype(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadMutexattrGettype as code }
    fn pthread_mutexattr_setprotocol(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadMutexattrSetprotocol as code }
    pub fn pthread_mutexattr_getprotocol(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadMutexattrGetprotocol as code }
    fn pthread_mutexattr_setpshared(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadMutexattrSetpshared as code }
    fn pthread_mutexattr_getpshared(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadMutexattrGetpshared as code }

    fn pthread_condattr_init(object: &Opaque) -> c_int { libScePosix, scePthreadCondattrInit as code }
    fn pthread_condattr_destroy(object: &Opaque) -> c_int { libScePosix, scePthreadCondattrDestroy as code }
    pub fn pthread_condattr_setclock(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadCondattrSetclock as code }
    pub fn pthread_condattr_getclock(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadCondattrGetclock as code }
    fn pthread_condattr_setpshared(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadCondattrSetpshared as code }
    fn pthread_condattr_getpshared(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadCondattrGetpshared as code }

    fn pthread_rwlockattr_init(object: &Opaque) -> c_int { libScePosix, scePthreadRwlockattrInit as code }
    fn pthread_rwlockattr_destroy(object: &Opaque) -> c_int { libScePosix, scePthreadRwlockattrDestroy as code }
    fn pthread_rwlockattr_setpshared(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadRwlockattrSetpshared as code }
    fn pthread_rwlockattr_getpshared(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadRwlockattrGetpshared as code }
    fn pthread_rwlockattr_settype_np(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadRwlockattrSettype as code }
    fn pthread_rwlockattr_gettype_np(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadRwlockattrGettype as code }

    fn pthread_barrierattr_init(object: &Opaque) -> c_int { libScePosix, scePthreadBarrierattrInit as code }
    fn pthread_barrierattr_destroy(object: &Opaque) -> c_int { libScePosix, scePthreadBarrierattrDestroy as code }
    fn pthread_barrierattr_setpshared(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadBarrierattrSetpshared as code }
    fn pthread_barrierattr_getpshared(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadBarrierattrGetpshared as code }
}

functions! {
    lookup "libc" {
        fn pthread_mutexattr_setrobust(object: &Opaque, value: c_int) -> c_int;
        fn pthread_mutexattr_getrobust(object: &Opaque, value: &mut c_int) -> c_int;
    }
}

pub static MUTEX: Attributes = Attributes {
    init: &pthread_mutexattr_init,
    destroy: &pthread_mutexattr_destroy,
    properties: &[&TYPE, &PROTOCOL, &MUTEX_SHARING, &ROBUSTNESS],
};
pub static CONDITION: Attributes = Attributes {
    init: &pthread_condattr_init,
    destroy: &pthread_condattr_destroy,
    properties: &[&CLOCK, &CONDITION_SHARING],
};
pub static RWLOCK: Attributes = Attributes {
    init: &pthread_rwlockattr_init,
    destroy: &pthread_rwlockattr_destroy,
    properties: &[&RWLOCK_SHARING, &RWLOCK_TYPE],
};
pub static BARRIER: Attributes = Attributes {
    init: &pthread_barrierattr_init,
    destroy: &pthread_barrierattr_destroy,
    properties: &[&BARRIER_SHARING],
};

pub static TYPE: Property = Property {
    of: &MUTEX,
    set: &pthread_mutexattr_settype,
    get: &pthread_mutexattr_gettype,
    default: || Some(ABI.PTHREAD_MUTEX_DEFAULT),
    values: || {
        [ABI.PTHREAD_MUTEX_NORMAL, ABI.PTHREAD_MUTEX_RECURSIVE, ABI.PTHREAD_MUTEX_ERRORCHECK]
    },
    required: 3,
    unknown: &[-1, 5],
};
pub static PROTOCOL: Property = Property {
    of: &MUTEX,
    set: &pthread_mutexattr_setprotocol,
    get: &pthread_mutexattr_getprotocol,
    default: || Some(ABI.PTHREAD_PRIO_NONE),
    values: || [ABI.PTHREAD_PRIO_NONE, ABI.PTHREAD_PRIO_INHERIT, ABI.PTHREAD_PRIO_PROTECT],
    required: 1,
    unknown: &[-1, 3],
};
pub static ROBUSTNESS: Property = Property {
    of: &MUTEX,
    set: &pthread_mutexattr_setrobust,
    get: &pthread_mutexattr_getrobust,
    default: || Some(ABI.PTHREAD_MUTEX_STALLED),
    values: || [ABI.PTHREAD_MUTEX_STALLED, ABI.PTHREAD_MUTEX_ROBUST, ABI.PTHREAD_MUTEX_ROBUST],
    required: 1,
    unknown: &[-1, 2],
};
static CLOCK: Property = Property {
    of: &CONDITION,
    set: &pthread_condattr_setclock,
    get: &pthread_condattr_getclock,
    default: || Some(ABI.CLOCK_REALTIME),
    values: || [ABI.CLOCK_REALTIME, ABI.CLOCK_MONOTONIC, ABI.CLOCK_MONOTONIC],
    required: 3,
    unknown: &[-1],
};
/// shadPS4 and Kyty both keep these two numbers.
static RWLOCK_TYPE: Property = Property {
    of: &RWLOCK,
    set: &pthread_rwlockattr_settype_np,
    get: &pthread_rwlockattr_gettype_np,
    default: || None,
    values: || [1, 2, 2],
    required: 3,
    unknown: &[],
};
pub static MUTEX_SHARING: Property =
    sharing(&MUTEX, &pthread_mutexattr_setpshared, &pthread_mutexattr_getpshared);
pub static CONDITION_SHARING: Property =
    sharing(&CONDITION, &pthread_condattr_setpshared, &pthread_condattr_getpshared);
pub static RWLOCK_SHARING: Property =
    sharing(&RWLOCK, &pthread_rwlockattr_setpshared, &pthread_rwlockattr_getpshared);
pub static BARRIER_SHARING: Property =
    sharing(&BARRIER, &pthread_barrierattr_setpshared, &pthread_barrierattr_getpshared);

const fn sharing(of: &'static Attributes, set: &'static Setter, get: &'static Getter) -> Property {
    Property {
        of,
        set,
        get,
        default: || Some(ABI.PTHREAD_PROCESS_PRIVATE),
        values: || {
            [ABI.PTHREAD_PROCESS_PRIVATE, ABI.PTHREAD_PROCESS_SHARED, ABI.PTHREAD_PROCESS_SHARED]
        },
        required: 1,
        unknown: &[-1, 2],
    }
}

pub static SECTION: Section = Section::new(
    "090-lockattr",
    "Attributes of locks",
    "Each has its default, and keeps each value",
    CHECKS,
);

// SAFETY: the bodies own nothing, and every object is lasting.
#[rustfmt::skip]
const CHECKS: &[Check] = unsafe {
    &[
        Check::with_data("mutex-starts-with-defaults", &pthread_mutexattr_init, Spec, &MUTEX, starts_with_defaults),
        Check::with_data("mutex-is-destroyed", &pthread_mutexattr_destroy, Spec, &MUTEX, is_destroyed),
        Check::with_data("mutex-type-is-set", &pthread_mutexattr_settype, Spec, &TYPE, is_set),
        Check::with_data("mutex-type-is-read", &pthread_mutexattr_gettype, Spec, &TYPE, is_read),
        Check::with_data("mutex-protocol-is-set", &pthread_mutexattr_setprotocol, Spec, &PROTOCOL, is_set),
        Check::with_data("mutex-protocol-is-read", &pthread_mutexattr_getprotocol, Spec, &PROTOCOL, is_read),
        Check::with_data("mutex-sharing-is-set", &pthread_mutexattr_setpshared, Spec, &MUTEX_SHARING, is_set),
        Check::with_data("mutex-sharing-is-read", &pthread_mutexattr_getpshared, Spec, &MUTEX_SHARING, is_read),
        Check::with_data("mutex-robustness-is-set", &pthread_mutexattr_setrobust, Spec, &ROBUSTNESS, is_set).listed_on(&HOST),
        Check::with_data("mutex-robustness-is-read", &pthread_mutexattr_getrobust, Spec, &ROBUSTNESS, is_read).listed_on(&HOST),

        Check::with_data("condition-starts-with-defaults", &pthread_condattr_init, Spec, &CONDITION, starts_with_defaults),
        Check::with_data("condition-is-destroyed", &pthread_condattr_destroy, Spec, &CONDITION, is_destroyed),
        Check::with_data("condition-clock-is-set", &pthread_condattr_setclock, Spec, &CLOCK, is_set),
        Check::with_data("condition-clock-is-read", &pthread_condattr_getclock, Spec, &CLOCK, is_read),
        Check::with_data("condition-sharing-is-set", &pthread_condattr_setpshared, Spec, &CONDITION_SHARING, is_set),
        Check::with_data("condition-sharing-is-read", &pthread_condattr_getpshared, Spec, &CONDITION_SHARING, is_read),

        Check::with_data("rwlock-starts-with-defaults", &pthread_rwlockattr_init, Spec, &RWLOCK, starts_with_defaults),
        Check::with_data("rwlock-is-destroyed", &pthread_rwlockattr_destroy, Spec, &RWLOCK, is_destroyed),
        Check::with_data("rwlock-sharing-is-set", &pthread_rwlockattr_setpshared, Spec, &RWLOCK_SHARING, is_set),
        Check::with_data("rwlock-sharing-is-read", &pthread_rwlockattr_getpshared, Spec, &RWLOCK_SHARING, is_read),
        Check::with_data("rwlock-type-is-set", &pthread_rwlockattr_settype_np, Implementations, &RWLOCK_TYPE, is_set).listed_on(&CONSOLE),
        Check::with_data("rwlock-type-is-read", &pthread_rwlockattr_gettype_np, Implementations, &RWLOCK_TYPE, is_read).listed_on(&CONSOLE),

        Check::with_data("barrier-starts-with-defaults", &pthread_barrierattr_init, Spec, &BARRIER, starts_with_defaults),
        Check::with_data("barrier-is-destroyed", &pthread_barrierattr_destroy, Spec, &BARRIER, is_destroyed),
        Check::with_data("barrier-sharing-is-set", &pthread_barrierattr_setpshared, Spec, &BARRIER_SHARING, is_set),
        Check::with_data("barrier-sharing-is-read", &pthread_barrierattr_getpshared, Spec, &BARRIER_SHARING, is_read),
    ]
};
