//! The synchronisation objects of `libthr`. Most are 8-byte variables that hold a handle.

mod barrier;
mod condition;
mod mutex;
mod rwlock;
mod words;

use std::sync::Arc;

use super::opaque;
use super::registry::Registry;
use crate::boundary::{Export, Ptr};
use crate::errno::{EBUSY, EINVAL, Result, require};
use crate::monitor::Monitor;

/// The guest's variable.
type Variable = Ptr<u64>;

pub fn exports() -> Vec<Export> {
    let attributes = exports! {
        opaque::destroy => code pthread_mutexattr_destroy, sce scePthreadMutexattrDestroy,
            code pthread_condattr_destroy, sce scePthreadCondattrDestroy,
            code pthread_rwlockattr_destroy, sce scePthreadRwlockattrDestroy,
            code pthread_barrierattr_destroy, sce scePthreadBarrierattrDestroy;
        opaque::init::<i32> => code pthread_condattr_init, sce scePthreadCondattrInit,
            code pthread_rwlockattr_init, sce scePthreadRwlockattrInit,
            code pthread_barrierattr_init, sce scePthreadBarrierattrInit;
        // FreeBSD 9 shares none of these between processes.
        |slot: opaque::Slot<i32>, shared: i32| opaque::set(slot, shared == 0, |_| ())
            => code pthread_mutexattr_setpshared, sce scePthreadMutexattrSetpshared,
            code pthread_condattr_setpshared, sce scePthreadCondattrSetpshared,
            code pthread_rwlockattr_setpshared, sce scePthreadRwlockattrSetpshared,
            code pthread_barrierattr_setpshared, sce scePthreadBarrierattrSetpshared;
        |slot: opaque::Slot<i32>, out| opaque::report(slot, out, |_| 0_i32)
            => code pthread_mutexattr_getpshared, sce scePthreadMutexattrGetpshared,
            code pthread_condattr_getpshared, sce scePthreadCondattrGetpshared,
            code pthread_rwlockattr_getpshared, sce scePthreadRwlockattrGetpshared,
            code pthread_barrierattr_getpshared, sce scePthreadBarrierattrGetpshared;
    };
    [
        attributes,
        barrier::exports(),
        condition::exports(),
        mutex::exports(),
        rwlock::exports(),
        words::exports(),
    ]
    .concat()
}

/// The objects of one type.
struct Family<T> {
    registry: Registry<T>,
    /// What a destroyed variable holds. Anything less is a static initialiser.
    destroyed: u32,
}

impl<T: Default> Family<T> {
    const fn new(destroyed: u32) -> Self {
        Self { registry: Registry::new(EINVAL), destroyed }
    }

    fn init(&self, variable: Variable, object: T) -> Result {
        variable.write(self.registry.add(object).into());
        Ok(())
    }

    /// A variable's object, which is made on first use if it was initialised statically.
    fn get(&self, variable: Variable) -> Result<Arc<Monitor<T>>> {
        let handle = Ptr::<u32>::at(variable.0);
        let seen = handle.read();
        if seen < self.destroyed {
            let made = self.registry.add(T::default());
            if !handle.replace_if(seen, made) {
                self.registry.remove(made)?;
            }
        }
        self.registry.get(handle.read())
    }

    fn destroy(&self, variable: Variable, busy: fn(&mut T) -> bool) -> Result {
        let handle = variable.read() as u32;
        if handle >= self.destroyed {
            require(!self.registry.get(handle)?.with(busy), EBUSY)?;
            self.registry.remove(handle)?;
            variable.write(self.destroyed.into());
        }
        Ok(())
    }
}
