//! Expecting a call to end with a signal or an exit.

use core::ffi::c_int;
use core::fmt::{self, Display};

use faultpad::Signal;

use super::{Outcome, Probe, Stop, children, stack};
use crate::platform::{catch, services};

/// How a process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessEnd {
    /// It exits with this status.
    Exit(u8),
    /// The signal with this number on this platform ends it.
    Signal(c_int),
}

impl Display for ProcessEnd {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exit(status) => write!(out, "an exit with status {status}"),
            Self::Signal(number) => write!(out, "signal {number}"),
        }
    }
}

impl Probe {
    /// Fails unless `call` faults with this signal. Any other fault makes the check a `crash`. The
    /// check is skipped where the guard is off.
    ///
    /// The fault may leave a lock held, so a supervised run on Linux goes on in a fresh process.
    ///
    /// # Safety
    ///
    /// `call` keeps the contract of [`Check::new`](crate::Check::new).
    pub unsafe fn raises<T>(&self, signal: Signal, call: impl FnOnce() -> T) -> Outcome {
        let mut is_guarded = false;
        services().installation(&mut |is_on, _| is_guarded = is_on);
        if !is_guarded {
            return self.skip("needs the fault guard, which is off");
        }
        let outer_stop = stack::current().map(|stack| (stack, stack.stop.get()));
        // SAFETY: a check's contract includes that of `catch`.
        let caught = unsafe { catch(call) };
        outer_stop.inspect(|(stack, stop)| stack.stop.set(*stop));
        match caught {
            Ok(_) => self.ended_otherwise(signal, "a return"),
            Err(fault) if fault.signal() == signal => {
                self.mark_cut_short();
                Ok(())
            }
            Err(fault) => {
                self.record_fault(fault, false);
                self.add_failure(format_args!("wanted {signal}, saw {}", fault.signal()));
                Err(Stop(()))
            }
        }
    }

    /// Fails unless `call` ends its process in this way. It runs in a forked copy of the process,
    /// from which only its verdicts come back. The check is skipped where there is no `fork`.
    ///
    /// # Safety
    ///
    /// `call` keeps the contract of [`Check::new`](crate::Check::new), and needs no other thread.
    pub unsafe fn ends_process<T>(&self, wanted: ProcessEnd, call: impl FnOnce() -> T) -> Outcome {
        let mut call = Some(call);
        // SAFETY: the closure only calls `call`.
        match unsafe { children::run(self, &mut || _ = call.take().map(|call| call())) }? {
            Some(seen) if seen == wanted => Ok(()),
            Some(seen) => self.ended_otherwise(wanted, seen),
            None => self.ended_otherwise(wanted, "a return"),
        }
    }

    /// A call that failed, skipped or crashed on its way has already said why it did not get there.
    fn ended_otherwise(&self, wanted: impl Display, seen: impl Display) -> Outcome {
        if self.is_passing() {
            self.add_failure(format_args!("wanted {wanted}, saw {seen}"));
        }
        Err(Stop(()))
    }
}
