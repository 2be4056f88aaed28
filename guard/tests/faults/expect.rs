//! What every case expects of the guard.

use std::fmt::Debug;

use faultpad::{Cause, Fault, Signal};

use crate::arch;

pub fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    // SAFETY: no case's body holds anything that must be dropped, or is trusted after a fault.
    unsafe { faultpad::catch(body) }
}

/// The body's fault, once this thread has shown that it can carry on.
#[track_caller]
pub fn fault_of<T: Debug>(body: impl FnOnce() -> T) -> Fault {
    let fault = catch(body).expect_err("the body faults");
    still_guarded();
    fault
}

/// A clean call and another fault both work on this thread.
#[track_caller]
pub fn still_guarded() {
    assert_eq!(catch(|| 42), Ok(42));
    let fault = catch(|| arch::read(0x18)).unwrap_err();
    assert_eq!((fault.signal(), fault.address()), (Signal::Segv, Some(0x18)));
}

/// Asserts a segmentation fault of this kind. An emulator may not say which kind it was.
#[track_caller]
pub fn assert_access(fault: Fault, cause: Cause, address: usize) {
    assert_eq!((fault.signal(), fault.address()), (Signal::Segv, Some(address)), "{fault}");
    let vague = fault.cause() == Cause::Access && !crate::runner().is_empty();
    assert!(fault.cause() == cause || vague, "{fault}");
}

/// Endless recursion is caught and named, twice, in small frames and in large ones.
#[track_caller]
pub fn overflows_are_caught() {
    for frame in [16, 16, 2048, 2048] {
        let fault = fault_of(|| arch::recurse(frame));
        assert_eq!((fault.signal(), fault.cause()), (Signal::Segv, Cause::StackOverflow));
    }
}

/// One way to raise each signal.
pub fn provoke(signal: Signal) {
    match signal {
        Signal::Segv => _ = arch::read(0),
        Signal::Bus => _ = arch::read(crate::os::truncated_mapping()),
        Signal::Ill => arch::illegal_instruction(),
        Signal::Fpe => arch::divide(1, 0),
        Signal::Trap => arch::breakpoint(),
        Signal::Abrt => std::process::abort(),
    }
}

/// The signals that this processor can be made to raise.
pub fn provokable() -> impl Iterator<Item = Signal> + Clone {
    Signal::ALL.into_iter().filter(|&signal| signal != Signal::Fpe || arch::DIVISION_TRAPS)
}
