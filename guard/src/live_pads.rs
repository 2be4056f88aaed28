//! Which pads belong to calls that are still running.
//!
//! `longjmp` leaves a call without unlinking its pad. There are two signs of that: the stack pointer
//! is now above the pad's, or later calls have overwritten the pad and broken its seal.

#![allow(unsafe_code)]

use faultpad_hal::{FaultPlatform, Pad, PadState, Pads};

/// The chain without the pads that `longjmp` has left, for code with this stack pointer.
///
/// # Safety
///
/// These are the calling thread's pads.
#[inline]
pub unsafe fn live_pads<P: FaultPlatform>(
    pads: &Pads,
    stack_pointer: usize,
) -> impl Iterator<Item = (*mut Pad, PadState)> {
    // SAFETY: a pad is linked only while the stack or the C object that holds it is mapped.
    unsafe {
        // The seal is checked last, because these very calls may overwrite a pad that was left.
        let not_left = pads.chain().filter(move |&pad| !was_left::<P>(pads, &*pad, stack_pointer));
        not_left.map(|pad| (pad, (*pad).state())).filter(|&(_, state)| state != PadState::Damaged)
    }
}

/// The pad that gets a fault at this stack pointer.
///
/// # Safety
///
/// These are the calling thread's pads.
#[inline]
pub unsafe fn pad_for_fault<P: FaultPlatform>(
    pads: &Pads,
    stack_pointer: usize,
) -> Option<*mut Pad> {
    let innermost = pads.innermost.get();
    // SAFETY: a linked pad is mapped, and these are this thread's pads.
    unsafe {
        let is_usual = innermost.as_ref().is_some_and(|pad| {
            pad.state() == PadState::Armed && stack_pointer <= pad.landing.stack_pointer()
        });
        if is_usual { Some(innermost) } else { search_for_pad::<P>(pads, stack_pointer) }
    }
}

/// Out of line, because every branch is slow just after the kernel has run.
///
/// # Safety
///
/// These are the calling thread's pads.
#[cold]
#[inline(never)]
unsafe fn search_for_pad<P: FaultPlatform>(pads: &Pads, stack_pointer: usize) -> Option<*mut Pad> {
    // SAFETY: they are this thread's pads.
    for (pad, state) in unsafe { live_pads::<P>(pads, stack_pointer) } {
        match state {
            PadState::Armed => return Some(pad),
            PadState::Barrier => break,
            PadState::Spent | PadState::Disarmed | PadState::Damaged => {}
        }
    }
    None
}

#[inline]
fn was_left<P: FaultPlatform>(pads: &Pads, pad: &Pad, stack_pointer: usize) -> bool {
    /// A C function that arms a pad may later pop the arguments of an earlier call.
    const SLACK: usize = 64;
    let armed_at = pad.landing.stack_pointer();
    stack_pointer.saturating_sub(armed_at) > SLACK
        && !core::ptr::eq(pads.fallback.get(), pad)
        && are_on_one_stack::<P>(pads, armed_at, stack_pointer)
}

/// A higher stack pointer may also be wild, or on the stack of a coroutine or a signal handler. The
/// pad is then still live, so in doubt this gives false.
#[cold]
fn are_on_one_stack<P: FaultPlatform>(pads: &Pads, lower: usize, higher: usize) -> bool {
    /// No system accepts a smaller stack than this.
    const SMALLEST_STACK: usize = 2048;
    let known = [pads.own_stack.get(), pads.separate_stack.get()];
    let seems_so = higher - lower < SMALLEST_STACK
        || known.into_iter().any(|stack| stack.holds(lower) && stack.holds(higher));
    // The alternate stack may be a local array, inside the thread's own stack.
    seems_so && P::alternate_stack().is_none_or(|stack| stack.holds(lower) == stack.holds(higher))
}
