//! Counting semaphores with a maximum.

use super::check_name;
use super::waiters::{self, Queued};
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

static SEMAPHORES: Registry<Queued<Semaphore>> = Registry::new(ESRCH);

pub fn exports() -> Vec<Export> {
    exports! {
        create => sce sceKernelCreateSema;
        |handle| SEMAPHORES.remove(handle).map(|it| _ = it.update(|it| it.dismiss(EACCES))) => sce sceKernelDeleteSema;
        |handle, wanted, limit| waiters::wait(&*SEMAPHORES.get(handle)?, limit, move |it| Some(it.take(wanted)?.map(|()| 0))) => sce sceKernelWaitSema;
        |handle, wanted| SEMAPHORES.get(handle)?.with(|it| it.value.take(wanted)).ok_or(EBUSY)? => sce sceKernelPollSema;
        |handle, given| signal(handle, given, usize::MAX) => sce sceKernelSignalSema;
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
    out.write(
        SEMAPHORES.add(Queued::new(Semaphore { count: initial, initial, most }, order)).into(),
    );
    Ok(())
}

pub fn signal(handle: u32, given: i32, most_woken: usize) -> Result {
    SEMAPHORES.get(handle)?.update(|it| {
        require((1..=it.value.most - it.value.count).contains(&given), EINVAL)?;
        it.value.count += given;
        it.serve(most_woken);
        Ok(())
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
