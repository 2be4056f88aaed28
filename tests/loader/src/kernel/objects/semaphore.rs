//! Counting semaphores with a maximum.

use super::{Waitable, check_name};
use crate::boundary::{Export, Ptr};
use crate::errno::{EACCES, EBUSY, ECANCELED, EINVAL, ESRCH, Result, require};
use crate::kernel::registry::Registry;

struct Semaphore {
    count: i32,
    initial: i32,
    most: i32,
}

impl Semaphore {
    fn take(&mut self, wanted: i32) -> Option<Result> {
        if !(1..=self.most).contains(&wanted) {
            return Some(Err(EINVAL));
        }
        (self.count >= wanted).then(|| self.count -= wanted).map(Ok)
    }
}

static SEMAPHORES: Registry<Waitable<Semaphore>> = Registry::new(ESRCH);

pub fn exports() -> Vec<Export> {
    exports! {
        create => sce sceKernelCreateSema;
        |handle| SEMAPHORES.remove(handle).map(|it| _ = it.update(|it| it.dismiss(EACCES))) => sce sceKernelDeleteSema;
        |handle, wanted, limit| super::wait(&*SEMAPHORES.get(handle)?, limit, |it| it.take(wanted))? => sce sceKernelWaitSema;
        |handle, wanted| SEMAPHORES.get(handle)?.with(|it| it.value.take(wanted)).ok_or(EBUSY)? => sce sceKernelPollSema;
        signal => sce sceKernelSignalSema;
        cancel => sce sceKernelCancelSema;
    }
}

fn create(
    out: Ptr<u64>,
    name: Ptr<u8>,
    order: u32,
    initial: i32,
    most: i32,
    options: usize,
) -> Result {
    check_name(name)?;
    require(
        out.0 != 0 && order <= 2 && most > 0 && (0..=most).contains(&initial) && options == 0,
        EINVAL,
    )?;
    out.write(SEMAPHORES.add(Waitable::new(Semaphore { count: initial, initial, most })).into());
    Ok(())
}

fn signal(handle: u32, given: i32) -> Result {
    SEMAPHORES.get(handle)?.update(|Waitable { value, .. }| {
        require((1..=value.most - value.count).contains(&given), EINVAL)
            .map(|()| value.count += given)
    })
}

/// A negative count stands for the initial one.
fn cancel(handle: u32, count: i32, waiters: Ptr<i32>) -> Result {
    let dismissed = SEMAPHORES.get(handle)?.update(|it| {
        require(count <= it.value.most, EINVAL)?;
        it.value.count = if count < 0 { it.value.initial } else { count };
        Ok(it.dismiss(ECANCELED))
    });
    dismissed.map(|count| waiters.write_unless_null(count))
}
