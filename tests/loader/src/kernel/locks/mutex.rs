//! Mutexes (`thr_mutex.c`), which serve as spin locks too.

use super::{Family, Variable};
use crate::boundary::Export;
use crate::errno::{EBUSY, EDEADLK, EINVAL, EPERM, Result, require};
use crate::kernel::opaque::{self, Slot, report, set};
use crate::kernel::threads;
use crate::kernel::time::Patience;

const ERROR_CHECK: i32 = 1;
const RECURSIVE: i32 = 2;
const NORMAL: i32 = 3;
const ADAPTIVE: i32 = 4;

#[derive(Clone, Copy)]
struct Attributes {
    kind: i32,
    protocol: i32,
}

impl Default for Attributes {
    fn default() -> Self {
        Self { kind: ERROR_CHECK, protocol: 0 }
    }
}

#[derive(Default)]
struct Mutex {
    attributes: Attributes,
    owner: usize,
    depth: usize,
}

static MUTEXES: Family<Mutex> = Family::new(2);

pub fn exports() -> Vec<Export> {
    exports! {
        opaque::init::<Attributes> => code pthread_mutexattr_init, sce scePthreadMutexattrInit;
        |slot: Slot<Attributes>, kind| set(slot, matches!(kind, ERROR_CHECK..=ADAPTIVE), |it| it.kind = kind)
            => code pthread_mutexattr_settype, sce scePthreadMutexattrSettype,
            code pthread_mutexattr_setkind_np, sce scePthreadMutexattrSetkind;
        |slot: Slot<Attributes>, out| report(slot, out, |it| it.kind)
            => code pthread_mutexattr_gettype, sce scePthreadMutexattrGettype;
        |slot: Slot<Attributes>, protocol| set(slot, matches!(protocol, 0..=2), |it| it.protocol = protocol)
            => code pthread_mutexattr_setprotocol, sce scePthreadMutexattrSetprotocol;
        |slot: Slot<Attributes>, out| report(slot, out, |it| it.protocol)
            => code pthread_mutexattr_getprotocol, sce scePthreadMutexattrGetprotocol;
        |mutex, slot| init(mutex, opaque::get(slot).unwrap_or_default()) => code pthread_mutex_init, sce scePthreadMutexInit;
        |lock, shared: i32| require(shared == 0, EINVAL).and_then(|()| init(lock, Attributes { kind: NORMAL, protocol: 0 }))
            => code pthread_spin_init;
        |mutex| MUTEXES.destroy(mutex, |it| it.depth != 0)
            => code pthread_mutex_destroy, sce scePthreadMutexDestroy, code pthread_spin_destroy;
        |mutex| lock(mutex, Patience::Forever, 1) => code pthread_mutex_lock, sce scePthreadMutexLock, code pthread_spin_lock;
        |mutex| lock(mutex, Patience::None, 1) => code pthread_mutex_trylock, sce scePthreadMutexTrylock, code pthread_spin_trylock;
        |mutex, time| lock(mutex, Patience::until(0, time), 1) => code pthread_mutex_timedlock;
        |mutex, microseconds| lock(mutex, Patience::microseconds(microseconds), 1) => sce scePthreadMutexTimedlock, code pthread_mutex_reltimedlock_np;
        |mutex| unlock(mutex, 1).map(drop) => code pthread_mutex_unlock, sce scePthreadMutexUnlock, code pthread_spin_unlock;
    }
}

fn init(mutex: Variable, attributes: Attributes) -> Result {
    MUTEXES.init(mutex, Mutex { attributes, ..Mutex::default() })
}

/// Takes a mutex `depth` times over.
pub fn lock(mutex: Variable, patience: Patience, depth: usize) -> Result {
    let (mutex, caller) = (MUTEXES.get(mutex)?, threads::current());
    patience.wait(&mutex, EBUSY, |it| {
        let own = it.depth != 0 && it.owner == caller;
        if it.depth == 0 || (own && it.attributes.kind == RECURSIVE) {
            (it.owner, it.depth) = (caller, it.depth + depth);
            return Some(Ok(()));
        }
        // With a time limit, even an error-checking mutex waits for itself.
        (own && it.attributes.kind != NORMAL && patience == Patience::Forever)
            .then_some(Err(EDEADLK))
    })?
}

/// Gives a mutex up at most `most` times, and says how many that was.
pub fn unlock(mutex: Variable, most: usize) -> Result<usize> {
    MUTEXES.get(mutex)?.update(|it| {
        require(it.depth != 0 && it.owner == threads::current(), EPERM)?;
        let released = most.min(it.depth);
        it.depth -= released;
        Ok(released)
    })
}
