//! Condition variables (`thr_cond.c`).

use std::collections::BTreeSet;

use super::{Family, Variable, mutex};
use crate::boundary::{Export, Ptr};
use crate::errno::{EINVAL, ETIMEDOUT, Result, require};
use crate::kernel::opaque::{self, Slot, report, set};
use crate::kernel::time::{Patience, Timespec};

#[derive(Default)]
struct Condition {
    clock: i32,
    last_ticket: u64,
    /// A waiter is woken by taking its ticket away.
    waiting: BTreeSet<u64>,
}

static CONDITIONS: Family<Condition> = Family::new(1);

pub fn exports() -> Vec<Export> {
    exports! {
        |slot: Slot<i32>, clock| set(slot, matches!(clock, 0 | 1 | 2 | 4), |it| *it = clock)
            => code pthread_condattr_setclock, sce scePthreadCondattrSetclock;
        |slot: Slot<i32>, out| report(slot, out, |clock| clock) => code pthread_condattr_getclock, sce scePthreadCondattrGetclock;
        |condition, slot| CONDITIONS.init(condition, Condition { clock: opaque::get(slot).unwrap_or(0), ..Condition::default() })
            => code pthread_cond_init, sce scePthreadCondInit;
        |condition| CONDITIONS.destroy(condition, |_| false) => code pthread_cond_destroy, sce scePthreadCondDestroy;
        |condition| CONDITIONS.get(condition).map(|it| it.update(|it| _ = it.waiting.pop_first()))
            => code pthread_cond_signal, sce scePthreadCondSignal;
        |condition| CONDITIONS.get(condition).map(|it| it.update(|it| it.waiting.clear()))
            => code pthread_cond_broadcast, sce scePthreadCondBroadcast;
        |condition, mutex| wait(condition, mutex, Patience::Forever) => code pthread_cond_wait, sce scePthreadCondWait;
        wait_until => code pthread_cond_timedwait;
        |condition, mutex, microseconds| wait(condition, mutex, Patience::microseconds(microseconds))
            => sce scePthreadCondTimedwait, code pthread_cond_reltimedwait_np;
    }
}

fn wait_until(condition: Variable, mutex: Variable, time: Ptr<Timespec>) -> Result {
    let patience = Patience::until(CONDITIONS.get(condition)?.with(|it| it.clock), time);
    require(patience != Patience::Invalid && time.read().seconds >= 0, EINVAL)?;
    wait(condition, mutex, patience)
}

fn wait(condition: Variable, mutex: Variable, patience: Patience) -> Result {
    let condition = CONDITIONS.get(condition)?;
    // A bad pointer faults here, before a ticket is out.
    mutex.read();
    let ticket = condition.with(|it| {
        it.last_ticket += 1;
        it.waiting.insert(it.last_ticket);
        it.last_ticket
    });
    let leave = || condition.with(|it| it.waiting.remove(&ticket));
    let depth = mutex::unlock(mutex, usize::MAX).inspect_err(|_| _ = leave())?;
    let woken =
        patience.wait(&condition, ETIMEDOUT, |it| (!it.waiting.contains(&ticket)).then_some(()));
    // A signal that raced the time limit must not be lost.
    let woken = woken.or_else(|error| require(!leave(), error));
    mutex::lock(mutex, Patience::Forever, depth).and(woken)
}
