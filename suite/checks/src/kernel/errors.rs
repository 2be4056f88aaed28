//! The three ways of reporting an error: -1 and `errno`, a returned number, and `0x8002…`.

use super::console::files::{
    sceKernelClose, sceKernelLseek, sceKernelMkdir, sceKernelOpen, sceKernelRead, sceKernelStat,
};
use super::mask::sigprocmask;
use super::mutex::{mutex, pthread_mutex_unlock};
use super::scratch::{Scratch, close, lseek, read, write};
use super::support::*;
use super::thread::wait_at;

functions! {
    import "libkernel" {
        fn __error() -> *mut c_int;
    }
}

const SETS_ERRNO: &[&str] = &["019-posixerr/close-sets-errno"];

pub static SECTION: Section =
    Section::new("019-posixerr", "Error conventions", "Each family reports in its own way", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and pass a descriptor that cannot be open or a scratch path.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("close-sets-errno", &close, Spec, |probe| {
            probe.refuses("close", ABI.EBADF, || close(NO_DESCRIPTOR))
        })
        .not_spelled(const { &[&SCE] }),
        Check::new("read-fails-with-a-64-bit-minus-one", &read, Spec, |probe| {
            probe.refuses("read", ABI.EBADF, || read(NO_DESCRIPTOR, &mut 0, 1))
        })
        .not_spelled(const { &[&SCE] }),
        Check::new("write-refuses-a-negative-descriptor", &write, Spec, |probe| {
            probe.refuses("write", ABI.EBADF, || write(-1, &0, 1))
        }),
        Check::new("lseek-fails-with-a-64-bit-minus-one", &lseek, Spec, |probe| {
            probe.refuses("lseek", ABI.EBADF, || lseek(NO_DESCRIPTOR, 0, ABI.SEEK_SET))
        })
        .not_spelled(const { &[&SCE] }),
        Check::new("sigprocmask-sets-errno", &sigprocmask, Spec, |probe| {
            probe.refuses("a how of 99", ABI.EINVAL, || sigprocmask(99, Some(probe.opaque()), None))
        }),
        Check::new("errno-is-per-thread", &close, Spec, |probe| {
            let (gate, theirs) = (probe.counter(), probe.counter());
            probe.worker(|| {
                wait_at(gate);
                // The wait below ends at any number but 0.
                theirs.store(or_errno(close(NO_DESCRIPTOR)).max(1) as usize, SeqCst);
            })?;
            probe.set_errno(ABI.EDOM);
            gate.store(1, SeqCst);
            probe.status("the other thread's errno", wait_at(theirs) as c_int, ABI.EBADF)?;
            probe.differs("this thread's", probe.errno(), ABI.EBADF)
        })
        .not_spelled(const { &[&SCE] })
        .needs(SETS_ERRNO),
        Check::new("thread-calls-return-the-number", &pthread_mutex_unlock, Derived, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_ERRORCHECK)?;
            probe.set_errno(0);
            probe.status("unlocking a free mutex", pthread_mutex_unlock(mutex), ABI.EPERM)?;
            probe.differs("errno", probe.errno(), ABI.EPERM)
        }),
        Check::new("errno-stays-in-one-place-per-thread", &__error, Derived, |probe| {
            let ours = __error().addr();
            probe.equal("two calls agree", ours != 0 && __error().addr() == ours, true)?;
            probe.equal(
                "another thread's differs",
                probe.elsewhere(|| __error().addr())? != ours,
                true,
            )
        }),
        Check::new("sce-close-returns-the-code", &sceKernelClose, Implementations, |probe| {
            probe.status("the result", sceKernelClose(NO_DESCRIPTOR), sce_error(ABI.EBADF))
        }),
        Check::new("sce-read-extends-the-codes-sign", &sceKernelRead, Implementations, |probe| {
            let wanted = sce_error(ABI.EBADF) as isize;
            probe.equal("the result", sceKernelRead(NO_DESCRIPTOR, &mut 0, 1), wanted)
        }),
        Check::new("sce-lseek-extends-the-codes-sign", &sceKernelLseek, Implementations, |probe| {
            let result = sceKernelLseek(NO_DESCRIPTOR, 0, ABI.SEEK_SET);
            probe.equal("the result", result, sce_error(ABI.EBADF).into())
        }),
        Check::new("sce-open-returns-the-code", &sceKernelOpen, Implementations, |probe| {
            let result = sceKernelOpen(Scratch::new(probe)?.path("missing")?, ABI.O_RDONLY, 0);
            probe.status("opening a missing file", result, sce_error(ABI.ENOENT))
        }),
        Check::new("sce-stat-returns-the-code", &sceKernelStat, Implementations, |probe| {
            let result = sceKernelStat(Scratch::new(probe)?.path("missing")?, probe.opaque());
            probe.status("asking about a missing file", result, sce_error(ABI.ENOENT))
        }),
        Check::new("sce-mkdir-returns-the-code", &sceKernelMkdir, Implementations, |probe| {
            let result = sceKernelMkdir(Scratch::new(probe)?.root(), 0o700);
            probe.status("making a folder again", result, sce_error(ABI.EEXIST))
        }),
    ]
};
