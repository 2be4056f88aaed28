//! The `scePthread` names: POSIX's objects, with names, relative timeouts and `0x8002…` errors.

use super::*;
use crate::kernel::thread::{Entry, TOKEN, Thread, as_entry};

functions! {
    import "libkernel" {
        fn scePthreadCreate(
            thread: &mut Thread, attributes: Option<&Opaque>, entry: Entry, argument: usize,
            name: *const c_char,
        ) -> c_int;
        fn scePthreadJoin(thread: Thread, value: &mut usize) -> c_int;
        fn scePthreadMutexattrInit(attributes: &Opaque) -> c_int;
        fn scePthreadMutexattrDestroy(attributes: &Opaque) -> c_int;
        fn scePthreadMutexattrSettype(attributes: &Opaque, kind: c_int) -> c_int;
        fn scePthreadMutexInit(mutex: &Opaque, attributes: usize, name: *const c_char) -> c_int;
        fn scePthreadMutexDestroy(mutex: &Opaque) -> c_int;
        fn scePthreadMutexLock(mutex: &Opaque) -> c_int;
        fn scePthreadMutexTrylock(mutex: &Opaque) -> c_int;
        fn scePthreadMutexTimedlock(mutex: &Opaque, microseconds: u64) -> c_int;
        fn scePthreadMutexUnlock(mutex: &Opaque) -> c_int;
        fn scePthreadCondInit(condition: &Opaque, attributes: usize, name: *const c_char) -> c_int;
        fn scePthreadCondDestroy(condition: &Opaque) -> c_int;
        fn scePthreadCondTimedwait(condition: &Opaque, mutex: &Opaque, microseconds: u64) -> c_int;
        fn scePthreadRwlockInit(lock: &Opaque, attributes: usize, name: *const c_char) -> c_int;
        fn scePthreadRwlockDestroy(lock: &Opaque) -> c_int;
        fn scePthreadRwlockTryrdlock(lock: &Opaque) -> c_int;
        fn scePthreadRwlockTrywrlock(lock: &Opaque) -> c_int;
        fn scePthreadRwlockUnlock(lock: &Opaque) -> c_int;
    }
}

pub static SECTION: Section = Section::new(
    "028-scepthread",
    "Threads under their sce names",
    "The same objects, with other timeouts and errors",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("join-gives-the-return-value", &scePthreadJoin, Implementations, |probe| {
            let ((entry, argument), mut thread, mut value) = (as_entry(probe, || TOKEN), 0, 0);
            must!(probe, scePthreadCreate(&mut thread, None, entry, argument, NAME));
            must!(probe, scePthreadJoin(thread, &mut value));
            probe.equal("the value", value, TOKEN)
        }),
        Check::new("trylock-returns-the-code", &scePthreadMutexTrylock, Implementations, |probe| {
            let mutex = mutex(probe)?;
            must!(probe, scePthreadMutexLock(mutex));
            held_until(probe, mutex, (&scePthreadMutexTrylock, BUSY), &scePthreadMutexUnlock)
        }),
        Check::new("default-mutex-refuses-a-relock", &scePthreadMutexLock, Derived, |probe| {
            holding(probe, |mutex| {
                probe.status("the second lock", scePthreadMutexLock(mutex), sce_error(ABI.EDEADLK))
            })
        }),
        Check::new("spare-unlock-returns-the-code", &scePthreadMutexUnlock, Derived, |probe| {
            probe.status("the unlock", scePthreadMutexUnlock(mutex(probe)?), sce_error(ABI.EPERM))
        }),
        Check::new(
            "unknown-type-returns-the-code",
            &scePthreadMutexattrSettype,
            Derived,
            |probe| {
                let attributes =
                    initialised(probe, &scePthreadMutexattrInit, &scePthreadMutexattrDestroy)?;
                probe.status("type 99", scePthreadMutexattrSettype(attributes, 99), INVALID)
            },
        ),
        Check::new("timed-lock-takes-microseconds", &scePthreadMutexTimedlock, Assumed, |probe| {
            holding(probe, |mutex| {
                runs_out(probe, |&mut limit| {
                    probe
                        .elsewhere(move || scePthreadMutexTimedlock(mutex, limit.into()))
                        .unwrap_or(0)
                })
            })
        }),
        Check::new(
            "timed-wait-takes-microseconds",
            &scePthreadCondTimedwait,
            Implementations,
            |probe| {
                let condition = named(probe, &scePthreadCondInit, &scePthreadCondDestroy)?;
                holding(probe, |mutex| {
                    runs_out(probe, |&mut limit| {
                        scePthreadCondTimedwait(condition, mutex, limit.into())
                    })
                })
            },
        ),
        Check::new(
            "write-try-returns-the-code",
            &scePthreadRwlockTrywrlock,
            Implementations,
            |probe| {
                let lock = named(probe, &scePthreadRwlockInit, &scePthreadRwlockDestroy)?;
                must!(probe, scePthreadRwlockTryrdlock(lock));
                held_until(probe, lock, (&scePthreadRwlockTrywrlock, BUSY), &scePthreadRwlockUnlock)
            },
        ),
    ]
};

/// An object with the default attributes, which is destroyed when the check ends.
fn named(
    probe: &Probe,
    init: &Function<unsafe extern "C" fn(&Opaque, usize, *const c_char) -> c_int>,
    destroy: &'static Method,
) -> Outcome<&'static Opaque> {
    let object = probe.opaque();
    // SAFETY: the object is lasting, and the name is a C string.
    unsafe {
        probe.completes(init.name(), || init(object, 0, NAME))?;
        probe.defer(|| destroy(object));
    }
    Ok(object)
}

fn mutex(probe: &Probe) -> Outcome<&'static Opaque> {
    named(probe, &scePthreadMutexInit, &scePthreadMutexDestroy)
}

fn holding(probe: &Probe, body: impl FnOnce(&'static Opaque) -> Outcome) -> Outcome {
    while_held(probe, mutex(probe)?, &scePthreadMutexLock, &scePthreadMutexUnlock, body)
}
