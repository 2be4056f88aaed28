//! Barriers (`thr_barrier.c`).

use super::{Family, Variable};
use crate::boundary::Export;
use crate::errno::{EINVAL, Result, require};

const SERIAL_THREAD: i32 = -1;

#[derive(Default)]
struct Barrier {
    parties: u64,
    arrivals: u64,
}

static BARRIERS: Family<Barrier> = Family::new(0);

pub fn exports() -> Vec<Export> {
    exports! {
        init => code pthread_barrier_init, sce scePthreadBarrierInit;
        |barrier| BARRIERS.destroy(barrier, |it| it.arrivals % it.parties != 0)
            => code pthread_barrier_destroy, sce scePthreadBarrierDestroy;
        wait => code pthread_barrier_wait, sce scePthreadBarrierWait;
    }
}

fn init(barrier: Variable, _attributes: usize, parties: u32) -> Result {
    require(barrier.0 != 0 && parties != 0, EINVAL)?;
    BARRIERS.init(barrier, Barrier { parties: parties.into(), arrivals: 0 })
}

fn wait(barrier: Variable) -> Result<i32> {
    let barrier = BARRIERS.get(barrier)?;
    let place = barrier.update(|it| {
        it.arrivals += 1;
        it.arrivals
    });
    barrier.wait(None, |it| {
        let last = place.next_multiple_of(it.parties);
        (it.arrivals >= last).then_some(if place == last { SERIAL_THREAD } else { 0 })
    })
}
