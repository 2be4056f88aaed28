//! One delivered signal.

#![allow(unsafe_code)]

use crate::{Action, Fault, Registers, Signal};

/// A signal that is being handled. A value of this type exists only inside its handler.
///
/// Every method but [`action`](Self::action) runs in that handler, so it must not allocate, lock,
/// format or panic.
///
/// # Safety
///
/// The handler of `action` passes each signal to its receiver on the thread that the signal
/// interrupted, and `registers` gives that thread's true stack pointer.
pub unsafe trait Trap: Sized {
    /// The action that hands signals to `R`. Its handler first calls
    /// [`clear_flags`](crate::jump::clear_flags). It runs on the thread's alternate stack, if the
    /// platform has those.
    fn action<R: Receiver<Self>>() -> Action;

    /// Which signal this is.
    fn signal(&self) -> Signal;

    /// What raised it.
    fn origin(&self) -> Origin;

    /// Describes it as a fault. The guard recognises stack overflows itself.
    fn fault(&self) -> Fault;

    /// The registers of the interrupted code.
    fn registers(&self) -> Registers;

    /// Calls another handler with the arguments, and on the stack, that the platform would have
    /// given it. The guard has already blocked the signals that the action names.
    ///
    /// # Safety
    ///
    /// The action's handler is a function that the program installed for this signal.
    unsafe fn call_handler(&mut self, action: &Action);

    /// Sends this signal to the calling thread. The guard has restored the default action.
    ///
    /// It gives true if the signal is pending, and will end the process when the handler returns.
    /// It gives false if the signal was delivered at once and the process survived.
    fn raise_again(&mut self) -> bool;
}

/// The guard, as a backend's signal handler sees it.
pub trait Receiver<T> {
    /// Deals with a signal. If this returns, so does the handler.
    ///
    /// # Safety
    ///
    /// The calling thread is handling `trap` now.
    unsafe fn receive(trap: &mut T);
}

/// What raised a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The interrupted instruction, which faults again if the handler returns.
    Fault,
    /// An instruction that has finished, such as a breakpoint.
    Trap,
    /// The interrupted thread sent it to itself, as `abort` does. A backend need only recognise this
    /// for SIGABRT.
    SentByThisThread,
    /// Another thread or process sent it, or the platform does not say who did.
    Sent,
}

impl Origin {
    /// Whether software sent the signal.
    pub const fn is_sent(self) -> bool {
        matches!(self, Self::SentByThisThread | Self::Sent)
    }
}
