//! Running one check. Its [`Probe`] owns all that the check has, and an [`Executor`] finishes it.

#![allow(unsafe_code)]

#[cfg_attr(not(feature = "host"), path = "no_children.rs")]
mod children;
mod deadline;
mod ending;
mod failures;
mod lasting;
mod list;
mod probe;
pub(crate) mod stack;
mod verdict;
mod worker;

use core::ptr::NonNull;
use core::time::Duration;

use faultpad::hal::PlatformError;
use faultpad_report::Status;

use crate::check::Case;
use crate::platform::services;
#[cfg(feature = "host")]
pub use children::is_a_copy;
pub use deadline::{MOMENT, PATIENCE, wait_until};
pub use ending::ProcessEnd;
use lasting::Arena;
pub use lasting::Opaque;
pub use probe::{LateFault, Outcome, Probe, Stop, take_late_fault};
use stack::{BodyEnd, CheckStack};
pub use stack::{
    abandon, fail_running_check, fail_with_panic, stop_running_body, with_running_probe,
};
pub use verdict::{Finished, Measure};
pub(crate) use verdict::{console_number, located, module_of, repeatable};
pub use worker::{Waited, Worker};

/// As much as a main thread gets on Linux.
const STACK_BYTES: usize = 8 << 20;

/// Runs checks one at a time, on the thread that made it.
pub struct Executor {
    stack: &'static CheckStack,
    /// It is shared with workers only while a check runs.
    probe: NonNull<Probe>,
    mask: Option<faultpad::hal::Mask>,
    finished: Finished,
}

impl Executor {
    /// Takes a stack for the checks. The signal mask that is in force now is put back after a check
    /// that faults or is cut short.
    pub fn new() -> Result<Self, PlatformError> {
        let probe = Probe::allocate(Arena::new())?;
        let stack = CheckStack::take(STACK_BYTES)?;
        Ok(Self { stack, probe, mask: services().save_mask(), finished: Finished::default() })
    }

    /// Runs a check and its clean-ups, on a worker if there is a `deadline`. A
    /// [`LateFault`] of this check will carry its `position`.
    pub(crate) fn run(
        &mut self,
        case: Case,
        deadline: Option<Duration>,
        position: usize,
    ) -> Result<&Finished, PlatformError> {
        let probe = self.fresh_probe(position, deadline)?;
        match probe.deadline() {
            None => self.run_here(probe, case),
            Some(deadline) => run_on_worker(probe, case, deadline),
        }
        run_remaining_cleanups(probe);
        probe.finish(&mut self.finished);
        if let Some(judge) = crate::hooks::JUDGE.get() {
            self.finished.needs_fresh_process = judge(&mut self.finished);
        }
        Ok(&self.finished)
    }

    /// The last check's probe made new, or another if a worker of that check may still use it.
    fn fresh_probe(
        &mut self,
        position: usize,
        deadline: Option<Duration>,
    ) -> Result<&'static Probe, PlatformError> {
        // SAFETY: a probe is never unmapped. It is borrowed exclusively only when it is new, or when
        // its check finished with no worker running, so that no other reference is in use.
        unsafe {
            if self.finished.has_left_a_worker {
                self.probe = Probe::allocate(self.probe.as_ref().take_unused_memory())?;
            }
            self.probe.as_mut().reset(position, deadline);
            Ok(self.probe.as_ref())
        }
    }

    fn run_here(&self, probe: &'static Probe, case: Case) {
        // SAFETY: this thread took the stack and is not on it, and the check's declaration vouched
        // for its body and its clean-ups.
        let guarded = |part: &mut dyn FnMut()| unsafe { self.stack.run(probe, false, part) };
        let end = guarded(&mut || _ = case.run(probe));
        probe.mark_body_ended();
        if !probe.has_crashed() {
            probe.await_released_workers(false);
        }
        let mut was_cut_short = end != BodyEnd::Returned || probe.was_cut_short();
        // After a fault this thread may hold a lock that a clean-up needs, so a worker runs them.
        while probe.has_cleanups() && !probe.has_crashed() {
            was_cut_short |= guarded(&mut || probe.run_cleanups()) != BodyEnd::Returned;
        }
        // Code that was cut short had no chance to put the mask back.
        if (was_cut_short || probe.has_crashed())
            && let Some(mask) = &self.mask
        {
            services().restore_mask(mask);
        }
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.stack.release();
    }
}

fn run_on_worker(probe: &Probe, case: Case, deadline: Duration) {
    let whole_check = move |probe: &Probe| {
        let _ = case.run(probe);
        probe.mark_body_ended();
        probe.await_released_workers(true);
        probe.run_cleanups();
    };
    // A deadline must not make a body overflow its stack. A console has no memory to spare for that.
    let stack_bytes = if crate::ABI.is_console { worker::STACK_BYTES } else { STACK_BYTES };
    // SAFETY: the check's declaration vouched for its body and its clean-ups.
    let Ok(worker) = (unsafe { probe.start_worker_on(stack_bytes, whole_check) }) else { return };
    // Longer than the body's own waits last after a crash, so that the body can end first.
    if probe.wait_unless_crashed(deadline, 4 * worker::AFTER_A_CRASH, || worker.has_ended()) {
        probe.mark_body_ended();
    } else {
        probe.judge(Status::Fail, None, worker::still_blocked(deadline));
    }
}

/// Runs the clean-ups that a fault, a panic or a blocked clean-up has left. If the body is still
/// blocked it may yet use what it made, and so nothing is undone.
fn run_remaining_cleanups(probe: &Probe) {
    if probe.has_body_ended() {
        probe.await_released_workers(false);
    }
    while probe.has_cleanups() && probe.has_body_ended() {
        // SAFETY: the check's declaration vouched for its clean-ups.
        let Ok(worker) = (unsafe { probe.start_worker(Probe::run_cleanups) }) else { return };
        if !wait_until(PATIENCE, || worker.has_ended()) {
            probe.judge(Status::Fail, None, "a clean-up is still blocked");
        }
    }
}
