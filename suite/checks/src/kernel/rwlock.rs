//! Read-write locks.

use faultpad_core::wait_until;

use super::lock_attributes::RWLOCK;
use super::support::waits::{Gate, Wait, Waiters, pass, releases_each_waiter};
use super::support::*;
use super::time::{deadline, microseconds_until, times_out};

spellings! {
    pub fn pthread_rwlock_init(lock: &Opaque, attributes: Option<&Opaque>) -> c_int {
        libScePosix, scePthreadRwlockInit as (code: lock, attributes, OBJECT_NAME)
    }
    pub fn pthread_rwlock_destroy(lock: &Opaque) -> c_int { libScePosix, scePthreadRwlockDestroy as code }
    pub fn pthread_rwlock_rdlock(lock: &Opaque) -> c_int { libScePosix, scePthreadRwlockRdlock as code }
    pub fn pthread_rwlock_wrlock(lock: &Opaque) -> c_int { libScePosix, scePthreadRwlockWrlock as code }
    pub fn pthread_rwlock_tryrdlock(lock: &Opaque) -> c_int { libScePosix, scePthreadRwlockTryrdlock as code }
    pub fn pthread_rwlock_trywrlock(lock: &Opaque) -> c_int { libScePosix, scePthreadRwlockTrywrlock as code }
    pub fn pthread_rwlock_unlock(lock: &Opaque) -> c_int { libScePosix, scePthreadRwlockUnlock as code }
    pub fn pthread_rwlock_timedrdlock(lock: &Opaque, deadline: &Timespec) -> c_int {
        libScePosix,
        scePthreadRwlockTimedrdlock as (code: lock, microseconds_until(deadline)),
        [RELATIVE] pthread_rwlock_reltimedrdlock_np as (plain: lock, microseconds_until(deadline)),
    }
    pub fn pthread_rwlock_timedwrlock(lock: &Opaque, deadline: &Timespec) -> c_int {
        libScePosix,
        scePthreadRwlockTimedwrlock as (code: lock, microseconds_until(deadline)),
        [RELATIVE] pthread_rwlock_reltimedwrlock_np as (plain: lock, microseconds_until(deadline)),
    }
}

/// Readers, behind a writer.
// SAFETY: a gate's lock is initialised and lasting.
pub static READ: Wait = unsafe {
    Wait {
        closed: |probe| Ok(Gate::of(probe, taken(probe, &pthread_rwlock_wrlock)?)),
        pass: |gate, deadline| {
            pass(
                gate,
                deadline,
                &pthread_rwlock_rdlock,
                &pthread_rwlock_timedrdlock,
                &pthread_rwlock_unlock,
            )
        },
        open: |gate| pthread_rwlock_unlock(gate.object),
        close: |gate| pthread_rwlock_wrlock(gate.object),
    }
};

/// Writers, behind a reader.
// SAFETY: a gate's lock is initialised and lasting.
pub static WRITE: Wait = unsafe {
    Wait {
        closed: |probe| Ok(Gate::of(probe, taken(probe, &pthread_rwlock_rdlock)?)),
        pass: |gate, deadline| {
            pass(
                gate,
                deadline,
                &pthread_rwlock_wrlock,
                &pthread_rwlock_timedwrlock,
                &pthread_rwlock_unlock,
            )
        },
        open: |gate| pthread_rwlock_unlock(gate.object),
        close: |gate| pthread_rwlock_rdlock(gate.object),
    }
};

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
        Check::with_data(
            "each-of-several-writers-gets-it",
            &pthread_rwlock_wrlock,
            Spec,
            &WRITE,
            releases_each_waiter,
        ),
        Check::new("unlock-admits-every-reader-at-once", &pthread_rwlock_unlock, Spec, |probe| {
            let (gate, mut waiters) = ((READ.closed)(probe)?, Waiters::new(probe));
            let meet = move || {
                let status = pthread_rwlock_rdlock(gate.object);
                gate.word.fetch_add(1, SeqCst);
                wait_until(2 * PATIENCE, || gate.word.load(SeqCst) >= 3);
                undone(status, || pthread_rwlock_unlock(gate.object))
            };
            READ.until_opened(probe, gate, || {
                (0..3).try_for_each(|_| waiters.start(meet))?;
                waiters.stay_at("behind the writer", 0)
            })?;
            probe.eventually("three readers hold the lock", || gate.word.load(SeqCst) == 3)?;
            waiters.all_give("after the unlock", 0)
        }),
        Check::new("readers-and-writers-all-get-it", &pthread_rwlock_unlock, Spec, |probe| {
            let (gate, mut waiters) = ((READ.closed)(probe)?, Waiters::new(probe));
            READ.until_opened(probe, gate, || {
                for wait in [&READ, &WRITE, &READ, &WRITE] {
                    waiters.start(move || (wait.pass)(gate, None))?;
                }
                waiters.stay_at("behind the writer", 0)
            })?;
            waiters.all_give("after the unlock", 0)
        }),
        Check::new("writer-waits-for-the-last-reader", &pthread_rwlock_tryrdlock, Spec, |probe| {
            let (gate, mut waiters) = ((WRITE.closed)(probe)?, Waiters::new(probe));
            WRITE.until_opened(probe, gate, || {
                must!(probe, pthread_rwlock_tryrdlock(gate.object));
                waiters.start(move || (WRITE.pass)(gate, None))?;
                waiters.stay_at("behind two read locks", 0)?;
                must!(probe, pthread_rwlock_unlock(gate.object));
                waiters.stay_at("behind one", 0)
            })?;
            waiters.all_give("after the last unlock", 0)
        }),
        Check::new(
            "writer-that-gave-up-keeps-nobody-out",
            &pthread_rwlock_timedwrlock,
            Spec,
            |probe| {
                let (gate, mut waiters) = ((WRITE.closed)(probe)?, Waiters::new(probe));
                let end = deadline(probe, ABI.CLOCK_REALTIME)?;
                WRITE.until_opened(probe, gate, || {
                    waiters.start(move || (WRITE.pass)(gate, Some(&end)))?;
                    waiters.start(move || (READ.pass)(gate, None))?;
                    waiters.one_gives("at its deadline", 0, ABI.ETIMEDOUT)?;
                    waiters.one_gives("once the writer has left", 1, 0)
                })
            },
        ),
        Check::new("timed-read-joins-a-reader-late", &pthread_rwlock_timedrdlock, Spec, |probe| {
            let lock = taken(probe, &pthread_rwlock_rdlock)?;
            must!(probe, pthread_rwlock_timedrdlock(lock, &Timespec::LONG_AGO));
            must!(probe, pthread_rwlock_unlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
        Check::new("destroyed-lock-is-made-again", &pthread_rwlock_destroy, Spec, |probe| {
            let lock = rwlock(probe)?;
            is_made_again(probe, lock, &pthread_rwlock_destroy, |it| {
                pthread_rwlock_init(it, None)
            })?;
            must!(probe, pthread_rwlock_wrlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_tryrdlock)
        }),
        Check::new("init-takes-default-attributes", &pthread_rwlock_init, Spec, |probe| {
            let (lock, attributes) = (taken(probe, &pthread_rwlock_rdlock)?, RWLOCK.object(probe)?);
            must!(probe, pthread_rwlock_unlock(lock));
            must!(probe, pthread_rwlock_destroy(lock));
            must!(probe, pthread_rwlock_init(lock, Some(attributes)));
            must!(probe, pthread_rwlock_rdlock(lock));
            keeps_out(probe, lock, &pthread_rwlock_trywrlock)
        }),
    ]
};

fn rwlock(probe: &Probe) -> Outcome<&'static Opaque> {
    // SAFETY: the object is lasting.
    let init = |object: &Opaque| unsafe { pthread_rwlock_init(object, None) };
    created(probe, pthread_rwlock_init.name(), init, &pthread_rwlock_destroy)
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
