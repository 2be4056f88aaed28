//! Event flags: 64 bits to wait on.

use super::*;

functions! {
    import "libkernel" {
        pub fn sceKernelCreateEventFlag(
            flag: &mut Handle, name: *const c_char, attributes: c_uint, bits: u64, options: usize,
        ) -> c_int;
        pub fn sceKernelDeleteEventFlag(flag: Handle) -> c_int;
        pub fn sceKernelSetEventFlag(flag: Handle, bits: u64) -> c_int;
        pub fn sceKernelClearEventFlag(flag: Handle, kept: u64) -> c_int;
        pub fn sceKernelPollEventFlag(flag: Handle, bits: u64, mode: c_uint, seen: &mut u64) -> c_int;
        pub fn sceKernelWaitEventFlag(
            flag: Handle, bits: u64, mode: c_uint, seen: &mut u64, microseconds: Option<&mut u32>,
        ) -> c_int;
        pub fn sceKernelCancelEventFlag(flag: Handle, bits: u64, waiters: &mut c_int) -> c_int;
    }
}

pub const FIFO_WITH_MANY_WAITERS: c_uint = 0x21;
pub const ALL: c_uint = 1;
pub const ANY: c_uint = 2;
pub const CLEAR_ALL: c_uint = 0x10;
pub const CLEAR_WANTED: c_uint = 0x20;

pub static SECTION: Section =
    Section::new("024-eventflag", "Event flags", "Bits are set, cleared and waited for", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and use only their own flags.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "create-sets-all-64-bits",
            &sceKernelCreateEventFlag,
            Implementations,
            |probe| holds(probe, flag(probe, 0x8000_0001_0000_0002)?, 0x8000_0001_0000_0002),
        ),
        Check::new("set-adds-to-the-bits", &sceKernelSetEventFlag, Implementations, |probe| {
            let flag = flag(probe, 0b0011)?;
            must!(probe, sceKernelSetEventFlag(flag, 0b0110));
            holds(probe, flag, 0b0111)
        }),
        Check::new(
            "clear-keeps-the-bits-given",
            &sceKernelClearEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0b0111)?;
                must!(probe, sceKernelClearEventFlag(flag, 0b1100));
                holds(probe, flag, 0b0100)
            },
        ),
        Check::new(
            "poll-for-all-needs-every-bit",
            &sceKernelPollEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0b0101)?;
                probe.status("a poll for a set and a clear bit", poll(flag, 0b0011, ALL), BUSY)?;
                probe.status("a poll for two set bits", poll(flag, 0b0101, ALL), 0)
            },
        ),
        Check::new(
            "poll-for-any-needs-one-bit",
            &sceKernelPollEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0b0101)?;
                probe.status("a poll for two clear bits", poll(flag, 0b1010, ANY), BUSY)?;
                probe.status("a poll for a set and a clear bit", poll(flag, 0b0011, ANY), 0)
            },
        ),
        Check::new(
            "poll-can-clear-its-own-bits",
            &sceKernelPollEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0b0111)?;
                probe.status("the poll", poll(flag, 0b0011, ALL | CLEAR_WANTED), 0)?;
                holds(probe, flag, 0b0100)
            },
        ),
        Check::new("poll-can-clear-every-bit", &sceKernelPollEventFlag, Implementations, |probe| {
            let flag = flag(probe, 0b0111)?;
            probe.status("the poll", poll(flag, 0b0001, ALL | CLEAR_ALL), 0)?;
            probe.status("a poll for any bit afterwards", poll(flag, u64::MAX, ANY), BUSY)
        }),
        Check::new(
            "refused-poll-clears-nothing",
            &sceKernelPollEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0b0101)?;
                probe.status("the poll", poll(flag, 0b0011, ALL | CLEAR_ALL), BUSY)?;
                holds(probe, flag, 0b0101)
            },
        ),
        Check::new(
            "wait-blocks-until-every-bit",
            &sceKernelWaitEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0)?;
                let waiter = probe.blocks("the wait", move || wait(flag, 0b11))?;
                must!(probe, sceKernelSetEventFlag(flag, 0b01));
                probe.still_blocks("the wait, with one bit of two", &waiter)?;
                must!(probe, sceKernelSetEventFlag(flag, 0b10));
                probe.released("the wait", &waiter, 0)
            },
        ),
        Check::new("set-releases-every-waiter", &sceKernelSetEventFlag, Implementations, |probe| {
            let flag = flag(probe, 0)?;
            let first = probe.blocks("the first wait", move || wait(flag, 1))?;
            let second = probe.blocks("the second wait", move || wait(flag, 1))?;
            must!(probe, sceKernelSetEventFlag(flag, 1));
            probe.released("the first wait", &first, 0)?;
            probe.released("the second wait", &second, 0)
        }),
        Check::new("timed-wait-times-out", &sceKernelWaitEventFlag, Implementations, |probe| {
            let flag = flag(probe, 0b01)?;
            runs_out(probe, |limit| sceKernelWaitEventFlag(flag, 0b10, ANY, &mut 0, Some(limit)))
        }),
        Check::new(
            "cancel-dismisses-a-waiter",
            &sceKernelCancelEventFlag,
            Implementations,
            |probe| {
                let flag = flag(probe, 0)?;
                let waiter = probe.blocks("the wait", move || wait(flag, 0b01))?;
                cancels_its_waiter(probe, |waiters| sceKernelCancelEventFlag(flag, 0b10, waiters))?;
                probe.released("the wait", &waiter, sce_error(ABI.ECANCELED))?;
                holds(probe, flag, 0b10)
            },
        ),
    ]
};

pub fn flag(probe: &Probe, bits: u64) -> Outcome<Handle> {
    let create = |out: &mut _| {
        // SAFETY: the name is a C string.
        unsafe { sceKernelCreateEventFlag(out, NAME, FIFO_WITH_MANY_WAITERS, bits, 0) }
    };
    object(probe, create, &sceKernelDeleteEventFlag)
}

/// # Safety
///
/// The flag is the check's own: on some platforms a handle is a pointer.
pub unsafe fn poll(flag: Handle, bits: u64, mode: c_uint) -> c_int {
    // SAFETY: the flag is alive, and the call writes only its own locals.
    unsafe { sceKernelPollEventFlag(flag, bits, mode, &mut 0) }
}

/// # Safety
///
/// As for [`poll`].
pub unsafe fn wait(flag: Handle, bits: u64) -> c_int {
    // SAFETY: the flag is alive, and the call writes only its own locals.
    unsafe { sceKernelWaitEventFlag(flag, bits, ALL, &mut 0, None) }
}

/// # Safety
///
/// As for [`poll`].
pub unsafe fn holds(probe: &Probe, flag: Handle, wanted: u64) -> Outcome {
    let mut bits = 0;
    // SAFETY: the flag is alive, and the call writes only its own locals.
    unsafe { must!(probe, sceKernelPollEventFlag(flag, u64::MAX, ANY, &mut bits)) };
    probe.equal("the bits", bits, wanted)
}
