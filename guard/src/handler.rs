//! Deciding whose signal this is. Everything here runs in a signal handler.

#![allow(unsafe_code)]

use faultpad_hal::jump::AfterFault;
use faultpad_hal::{
    Cause, Fault, FaultPlatform, Origin, Pad, PadState, Pads, Signal, StrayPolicy, Trap,
};

use crate::layers::Layer;
use crate::live_pads::pad_for_fault;
use crate::observer::{self, Fate};
use crate::pass_on::pass_on;
use crate::{install, sanitizers, strays};

/// # Safety
///
/// The calling thread is handling `trap`, which arrived through this layer.
#[inline(never)] // every layer calls it
pub unsafe fn on_trap<P: FaultPlatform>(trap: &mut P::Trap, layer: Layer) {
    let (signal, origin) = (trap.signal(), trap.origin());
    let is_abort = signal == Signal::Abrt && origin == Origin::SentByThisThread;
    let is_ours = (is_abort || !origin.is_sent()) && install::wanted().contains(signal.into());
    // SAFETY: the pads are the interrupted thread's own, and a pad that they give is armed in a live
    // frame. The signal is being handled.
    unsafe {
        let pads = P::interrupted_pads().map(|pads| pads.as_ref());
        if !is_ours {
            return pass_on::<P>(trap, layer, pads, None);
        }
        let fault = trap.fault();
        if let Some(pads) = pads {
            if let Some(pad) = pad_being_observed(pads) {
                return land::<P>(trap, pad);
            }
            let stack_pointer = trap.registers().sp;
            if let Some(pad) = pad_for_fault::<P>(pads, stack_pointer) {
                let fault = name_overflow(fault, stack_pointer, stack_top(pads, &*pad));
                let after_fault = sanitizers::drop_abandoned_calls::<P> as AfterFault;
                // Once it is spent, a fault on the way back goes to the next pad out.
                (*pad).spend(fault, P::thread_sanitizer().map(|_| after_fault));
                pads.innermost.set(pad);
                sanitizers::unpoison_abandoned_frames::<P>(Some(pads), stack_pointer);
                observer::tell(trap, Some(pads), fault, Fate::Caught);
                return land::<P>(trap, pad);
            }
        }
        on_stray::<P>(trap, layer, pads, fault);
    }
}

/// # Safety
///
/// The calling thread is handling `trap`, which arrived through this layer, and has these pads.
#[cold]
#[inline(never)]
unsafe fn on_stray<P: FaultPlatform>(
    trap: &mut P::Trap,
    layer: Layer,
    pads: Option<&Pads>,
    fault: Fault,
) {
    if P::STRAYS == StrayPolicy::EndThread && !pads.is_some_and(|pads| pads.is_essential.get()) {
        observer::tell(trap, pads, fault, Fate::EndsThread);
        strays::record(fault);
        // SAFETY: the signal is being handled, and the platform's policy gives up such a thread.
        if unsafe { P::thread_exit(trap) } {
            return;
        }
    }
    // SAFETY: the signal is being handled, and these are its layer and its thread's pads.
    unsafe { pass_on::<P>(trap, layer, pads, Some(fault)) };
}

/// If the observer of a caught fault has itself faulted, this gives the pad of the first fault.
///
/// # Safety
///
/// These are the calling thread's pads.
#[inline]
unsafe fn pad_being_observed(pads: &Pads) -> Option<*mut Pad> {
    let pad = Some(pads.innermost.get()).filter(|pad| pads.is_observing.get() && !pad.is_null())?;
    // SAFETY: a linked pad is mapped.
    (unsafe { (*pad).state() } == PadState::Spent).then(|| {
        pads.is_observing.set(false);
        pad
    })
}

/// # Safety
///
/// The calling thread is handling `trap`, and has spent `pad`, whose frame is live.
#[inline(always)]
unsafe fn land<P: FaultPlatform>(trap: &mut P::Trap, pad: *mut Pad) {
    // SAFETY: a spent pad holds its fault, and its landing is ready for the jump.
    unsafe {
        let number = P::signal_number((*pad).fault.assume_init_ref().signal());
        P::jump(trap, &raw const (*pad).landing, number as usize);
    }
}

/// Where the stack of a pad's body starts.
#[inline]
fn stack_top(pads: &Pads, pad: &Pad) -> usize {
    if core::ptr::eq(pads.fallback.get(), pad) {
        pads.separate_stack.get().top
    } else {
        pad.landing.stack_pointer()
    }
}

/// The memory from the stack pointer up to the top can be missing only if the stack has run out.
#[inline]
fn name_overflow(fault: Fault, stack_pointer: usize, top: usize) -> Fault {
    /// How far below the stack pointer a push, a red zone or a stack probe reaches.
    const REACH: usize = 0x2000;
    /// A stack pointer further down than this is wild.
    const DEEPEST: usize = 1 << 32;

    let on_the_stack = |address| (stack_pointer.saturating_sub(REACH)..top).contains(&address);
    let overflowed = fault.address().is_some_and(on_the_stack)
        && matches!(fault.cause(), Cause::Read | Cause::Write | Cause::Access)
        && top.wrapping_sub(stack_pointer) < DEEPEST
        && stack_pointer > REACH;
    if overflowed {
        Fault::new(fault.signal(), Cause::StackOverflow, fault.address(), fault.pc())
    } else {
        fault
    }
}
