//! Read-write locks (`thr_rwlock.c`), which prefer writers.

use std::cell::Cell;

use super::{Family, Variable};
use crate::boundary::Export;
use crate::errno::{EBUSY, EPERM, Result, require};
use crate::kernel::threads;
use crate::kernel::time::Patience;

#[derive(Default)]
struct Lock {
    readers: usize,
    writer: Option<usize>,
    waiting_writers: usize,
}

static LOCKS: Family<Lock> = Family::new(1);

thread_local! {
    /// A thread that holds any read lock overtakes waiting writers, or it could deadlock.
    static READ_LOCKS: Cell<usize> = const { Cell::new(0) };
}

pub fn exports() -> Vec<Export> {
    exports! {
        |lock| LOCKS.init(lock, Lock::default()) => code pthread_rwlock_init, sce scePthreadRwlockInit;
        |lock| LOCKS.destroy(lock, |_| false) => code pthread_rwlock_destroy, sce scePthreadRwlockDestroy;
        |lock| read(lock, Patience::Forever) => code pthread_rwlock_rdlock, sce scePthreadRwlockRdlock;
        |lock| read(lock, Patience::None) => code pthread_rwlock_tryrdlock, sce scePthreadRwlockTryrdlock;
        |lock, time| read(lock, Patience::until(0, time)) => code pthread_rwlock_timedrdlock;
        |lock, microseconds| read(lock, Patience::microseconds(microseconds)) => sce scePthreadRwlockTimedrdlock, code pthread_rwlock_reltimedrdlock_np;
        |lock| write(lock, Patience::Forever) => code pthread_rwlock_wrlock, sce scePthreadRwlockWrlock;
        |lock| write(lock, Patience::None) => code pthread_rwlock_trywrlock, sce scePthreadRwlockTrywrlock;
        |lock, time| write(lock, Patience::until(0, time)) => code pthread_rwlock_timedwrlock;
        |lock, microseconds| write(lock, Patience::microseconds(microseconds)) => sce scePthreadRwlockTimedwrlock, code pthread_rwlock_reltimedwrlock_np;
        unlock => code pthread_rwlock_unlock, sce scePthreadRwlockUnlock;
    }
}

fn read(lock: Variable, patience: Patience) -> Result {
    let (lock, held) = (LOCKS.get(lock)?, READ_LOCKS.get());
    let free = |it: &Lock| it.writer.is_none() && (it.waiting_writers == 0 || held != 0);
    patience.wait(&lock, EBUSY, |it| free(it).then(|| it.readers += 1))?;
    READ_LOCKS.set(held + 1);
    Ok(())
}

fn write(lock: Variable, patience: Patience) -> Result {
    let (lock, waits) = (LOCKS.get(lock)?, usize::from(patience != Patience::None));
    lock.with(|it| it.waiting_writers += waits);
    let take = |it: &mut Lock| {
        (it.readers == 0 && it.writer.is_none()).then(|| it.writer = Some(threads::current()))
    };
    let result = patience.wait(&lock, EBUSY, take);
    lock.update(|it| it.waiting_writers -= waits);
    result
}

fn unlock(lock: Variable) -> Result {
    LOCKS.get(lock)?.update(|it| {
        if it.readers == 0 {
            return require(
                it.writer.take_if(|writer| *writer == threads::current()).is_some(),
                EPERM,
            );
        }
        it.readers -= 1;
        READ_LOCKS.set(READ_LOCKS.get().saturating_sub(1));
        Ok(())
    })
}
