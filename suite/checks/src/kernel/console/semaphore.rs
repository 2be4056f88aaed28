//! The kernel's semaphores, which have a maximum and move by any amount.

use super::*;

functions! {
    import "libkernel" {
        pub fn sceKernelCreateSema(
            semaphore: &mut Handle, name: *const c_char, order: c_uint, count: c_int, most: c_int,
            options: usize,
        ) -> c_int;
        pub fn sceKernelDeleteSema(semaphore: Handle) -> c_int;
        pub fn sceKernelWaitSema(
            semaphore: Handle, count: c_int, microseconds: Option<&mut u32>,
        ) -> c_int;
        pub fn sceKernelPollSema(semaphore: Handle, count: c_int) -> c_int;
        pub fn sceKernelSignalSema(semaphore: Handle, count: c_int) -> c_int;
        pub fn sceKernelCancelSema(semaphore: Handle, count: c_int, waiters: &mut c_int) -> c_int;
    }
}

pub const FIFO: c_uint = 1;
pub const MOST: c_int = 10;

pub static SECTION: Section =
    Section::new("023-sema", "Kernel semaphores", "They count in any amount", CHECKS).on_workers();

// SAFETY: the bodies own nothing, and use only their own semaphores.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("create-sets-the-count", &sceKernelCreateSema, Implementations, |probe| {
            holds(probe, semaphore(probe, 3)?, 3)
        }),
        Check::new("poll-takes-as-many-as-asked", &sceKernelPollSema, Implementations, |probe| {
            let semaphore = semaphore(probe, 5)?;
            must!(probe, sceKernelPollSema(semaphore, 3));
            holds(probe, semaphore, 2)
        }),
        Check::new("refused-poll-takes-nothing", &sceKernelPollSema, Implementations, |probe| {
            let semaphore = semaphore(probe, 2)?;
            probe.status("a poll for 3 of 2", sceKernelPollSema(semaphore, 3), BUSY)?;
            holds(probe, semaphore, 2)
        }),
        Check::new("signal-adds-its-count", &sceKernelSignalSema, Implementations, |probe| {
            let semaphore = semaphore(probe, 1)?;
            must!(probe, sceKernelSignalSema(semaphore, 4));
            holds(probe, semaphore, 5)
        }),
        Check::new("wait-takes-as-many-as-asked", &sceKernelWaitSema, Implementations, |probe| {
            let semaphore = semaphore(probe, 5)?;
            must!(probe, sceKernelWaitSema(semaphore, 2, None));
            holds(probe, semaphore, 3)
        }),
        Check::new(
            "wait-blocks-until-there-are-enough",
            &sceKernelWaitSema,
            Implementations,
            |probe| {
                let semaphore = semaphore(probe, 0)?;
                let waiter =
                    probe.blocks("the wait", move || sceKernelWaitSema(semaphore, 2, None))?;
                must!(probe, sceKernelSignalSema(semaphore, 1));
                probe.still_blocks("a wait for 2 of 1", &waiter)?;
                must!(probe, sceKernelSignalSema(semaphore, 2));
                probe.released("the wait", &waiter, 0)?;
                holds(probe, semaphore, 1)
            },
        ),
        Check::new("timed-wait-times-out", &sceKernelWaitSema, Implementations, |probe| {
            let semaphore = semaphore(probe, 1)?;
            runs_out(probe, |limit| sceKernelWaitSema(semaphore, 2, Some(limit)))?;
            holds(probe, semaphore, 1)
        }),
        Check::new("timeout-leaves-no-time", &sceKernelWaitSema, Implementations, |probe| {
            let (semaphore, mut left) = (semaphore(probe, 0)?, MOMENT_IN_MICROSECONDS);
            sceKernelWaitSema(semaphore, 1, Some(&mut left));
            probe.equal("the microseconds left", left, 0)
        }),
        Check::new("cancel-dismisses-a-waiter", &sceKernelCancelSema, Implementations, |probe| {
            let semaphore = semaphore(probe, 0)?;
            let waiter = probe.blocks("the wait", move || sceKernelWaitSema(semaphore, 5, None))?;
            cancels_its_waiter(probe, |waiters| sceKernelCancelSema(semaphore, 2, waiters))?;
            probe.released("the wait", &waiter, sce_error(ABI.ECANCELED))?;
            holds(probe, semaphore, 2)
        }),
        Check::new(
            "deleted-semaphore-is-unknown",
            &sceKernelDeleteSema,
            Implementations,
            |probe| {
                let mut semaphore = 0;
                must!(probe, sceKernelCreateSema(&mut semaphore, NAME, FIFO, 1, MOST, 0));
                must!(probe, sceKernelDeleteSema(semaphore));
                probe.status("a poll", sceKernelPollSema(semaphore, 1), sce_error(ABI.ESRCH))
            },
        ),
    ]
};

/// A semaphore whose maximum is [`MOST`].
pub fn semaphore(probe: &Probe, count: c_int) -> Outcome<Handle> {
    // SAFETY: the name is a C string.
    let create = |out: &mut _| unsafe { sceKernelCreateSema(out, NAME, FIFO, count, MOST, 0) };
    object(probe, create, &sceKernelDeleteSema)
}

/// Counts by taking one at a time, since no call reads the count.
pub fn holds(probe: &Probe, semaphore: Handle, wanted: c_int) -> Outcome {
    // SAFETY: it takes only numbers.
    let taken = (0..=MOST).take_while(|_| unsafe { sceKernelPollSema(semaphore, 1) } == 0);
    probe.equal("the count", taken.count() as c_int, wanted)
}
