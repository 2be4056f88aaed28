//! Event flags: 64 bits to wait on.

use super::check_name;
use super::waiters::{self, Queued};
use crate::boundary::{Export, Ptr};
use crate::errno::{EACCES, EBUSY, ECANCELED, EINVAL, EPERM, ESRCH, Result, require};
use crate::kernel::registry::Registry;

const MANY_WAITERS: u32 = 0x20;
const ALL_BITS: u32 = 1;
const CLEAR_ALL: u32 = 0x10;
const CLEAR_WANTED: u32 = 0x20;

struct Flag {
    bits: u64,
    many_waiters: bool,
}

impl Flag {
    /// The bits as they were, if they satisfy the request.
    fn take(&mut self, wanted: u64, mode: u32) -> Option<u64> {
        let bits = self.bits;
        let satisfied =
            if mode & ALL_BITS == 0 { bits & wanted != 0 } else { bits & wanted == wanted };
        let kept = match mode & 0xF0 {
            CLEAR_ALL => 0,
            CLEAR_WANTED => bits & !wanted,
            _ => bits,
        };
        satisfied.then(|| std::mem::replace(&mut self.bits, kept))
    }
}

static FLAGS: Registry<Queued<Flag>> = Registry::new(ESRCH);

pub fn exports() -> Vec<Export> {
    exports! {
        create => sce sceKernelCreateEventFlag;
        |handle| FLAGS.remove(handle).map(|it| _ = it.update(|it| it.dismiss(EACCES))) => sce sceKernelDeleteEventFlag;
        |handle, bits: u64| FLAGS.get(handle).map(|it| it.update(|it| (it.value.bits |= bits, it.serve(usize::MAX)).1)) => sce sceKernelSetEventFlag;
        |handle, kept: u64| FLAGS.get(handle).map(|it| it.with(|it| it.value.bits &= kept)) => sce sceKernelClearEventFlag;
        |handle, wanted, mode, out, limit| wait(handle, wanted, mode, out, Some(limit)) => sce sceKernelWaitEventFlag;
        |handle, wanted, mode, out| wait(handle, wanted, mode, out, None) => sce sceKernelPollEventFlag;
        cancel => sce sceKernelCancelEventFlag;
    }
}

fn create(out: Ptr<u64>, name: Ptr<u8>, attributes: u32, bits: u64, options: usize) -> Result {
    check_name(name)?;
    require(out.0 != 0 && attributes & 0xF <= 2 && attributes >> 4 <= 2 && options == 0, EINVAL)?;
    out.write(
        FLAGS
            .add(Queued::new(
                Flag { bits, many_waiters: attributes & MANY_WAITERS != 0 },
                attributes & 0xF,
            ))
            .into(),
    );
    Ok(())
}

/// Polls if there is no `limit` argument at all. `out` gets the bits even when they fall short.
fn wait(handle: u32, wanted: u64, mode: u32, out: Ptr<u64>, limit: Option<Ptr<u32>>) -> Result {
    let flag = FLAGS.get(handle)?;
    require(wanted != 0 && matches!(mode & 0xF, 1 | 2) && mode >> 4 <= 2, EINVAL)?;
    require(flag.with(|it| it.value.many_waiters || !it.has_waiters()), EPERM)?;
    let result = match limit {
        Some(limit) => waiters::wait(&flag, limit, move |it| it.take(wanted, mode).map(Ok)),
        None => flag.with(|it| it.value.take(wanted, mode)).ok_or(EBUSY),
    };
    out.write_unless_null(result.unwrap_or_else(|_| flag.with(|it| it.value.bits)));
    result.map(drop)
}

fn cancel(handle: u32, bits: u64, waiters: Ptr<i32>) -> Result {
    waiters.write_unless_null(FLAGS.get(handle)?.update(|it| {
        it.value.bits = bits;
        it.dismiss(ECANCELED)
    }));
    Ok(())
}
