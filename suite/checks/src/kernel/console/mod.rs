//! What only the console has.
//!
//! An expectation is `Implementations` where shadPS4 and fpPS4 agree on it, and `Assumed` where
//! only one source gives it.

pub mod asynchronous;
pub mod bounds;
pub mod direct;
pub mod event_flag;
pub mod events;
pub mod files;
pub mod flexible;
pub mod memory;
pub mod modules;
pub mod semaphore;
pub mod threads;
pub mod waiters;

use faultpad_core::Function;

use super::support::*;

/// Some platforms write only the low half, so it starts as zero.
type Handle = u64;

const NAME: *const c_char = c"faultpad".as_ptr();
const BUSY: c_int = sce_error(Abi::PS4.EBUSY);
const INVALID: c_int = sce_error(Abi::PS4.EINVAL);

/// A kernel object that is deleted when the check ends.
fn object(
    probe: &Probe,
    create: impl FnOnce(&mut Handle) -> c_int,
    delete: &'static Function<unsafe extern "C" fn(Handle) -> c_int>,
) -> Outcome<Handle> {
    let mut handle = 0;
    probe.status("creating it", create(&mut handle), 0)?;
    // SAFETY: the object is the check's own.
    probe.defer(move || unsafe { delete(handle) });
    Ok(handle)
}

/// The call, given a timeout of a [`MOMENT`], must last that long and say that it ran out.
fn runs_out(probe: &Probe, wait: impl FnOnce(&mut u32) -> c_int) -> Outcome {
    let status = probe.takes_a_moment("the wait", || wait(&mut { MOMENT_IN_MICROSECONDS }))?;
    probe.status("the wait", status, sce_error(ABI.ETIMEDOUT))
}

/// Cancels until that has found the one waiter, whenever its wait began.
fn cancels_its_waiter(probe: &Probe, cancel: impl Fn(&mut c_int) -> c_int) -> Outcome {
    let (mut status, mut waiters) = (0, -1);
    probe.eventually("a cancellation has found the waiter", || {
        status = cancel(&mut waiters);
        status != 0 || waiters != 0
    })?;
    probe.status("the cancellation", status, 0)?;
    probe.equal("the waiters that it counted", waiters, 1)
}
