//! A function of the program's that sees each fault from inside the signal handler.

#![allow(unsafe_code)]

use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::{mem, ptr};

use faultpad_hal::{Fault, Pads, Registers, Stack, Trap};

/// A fault, while the frames that it interrupted are still on the stack.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The fault.
    pub fault: Fault,
    /// The registers of the interrupted code. Its stack pointer may be wild.
    pub registers: Registers,
    /// The stack that the thread's innermost [`catch_on`](crate::Guard::catch_on) was given.
    pub separate_stack: Option<Stack>,
    /// What the guard does next.
    pub fate: Fate,
}

/// What the guard does with a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// A pad gets it.
    Caught,
    /// The thread has no pad, and is ended. If that fails, another event follows.
    EndsThread,
    /// The thread has no pad, and the program's own handler gets it. That may fix it or end the
    /// process. If it restores the default action, as Rust's does, another event follows.
    PassedOn,
    /// The thread has no pad, and the process dies by the signal.
    EndsProcess,
}

static OBSERVER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Has `observer` called for every fault that reaches the guard, on the thread that faulted. Signals
/// that were sent are not faults. A process has one observer, and `None` removes it.
///
/// # Safety
///
/// The observer runs in a signal handler, so it must not allocate, lock, format or panic. It may
/// have as little as 1 KiB of stack. If it faults over a caught fault, it is abandoned and the pad
/// gets the first fault, provided that the platform can deliver a second signal there.
pub unsafe fn set_observer(observer: Option<fn(&Event)>) {
    OBSERVER.store(observer.map_or(ptr::null_mut(), |observer| observer as *mut ()), Release);
}

#[inline]
pub fn tell(trap: &impl Trap, pads: Option<&Pads>, fault: Fault, fate: Fate) {
    // SAFETY: `set_observer` stores only null or a function of this type.
    let observer = unsafe { mem::transmute::<*mut (), Option<fn(&Event)>>(OBSERVER.load(Acquire)) };
    if let Some(observer) = observer {
        call(observer, trap, pads, fault, fate);
    }
}

#[cold]
#[inline(never)]
fn call(observer: fn(&Event), trap: &impl Trap, pads: Option<&Pads>, fault: Fault, fate: Fate) {
    if pads.is_some_and(|pads| pads.is_observing.replace(true)) {
        return;
    }
    let separate_stack = pads.map(|pads| pads.separate_stack.get()).filter(|stack| stack.top != 0);
    observer(&Event { fault, registers: trap.registers(), separate_stack, fate });
    pads.inspect(|pads| pads.is_observing.set(false));
}
