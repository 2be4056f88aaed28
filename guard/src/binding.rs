//! For a binding to another language, which arms pads itself. `faultpad-ffi` is the example.

#![allow(unsafe_code)]

use core::ptr;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use faultpad_hal::{FaultPlatform, Pad, Pads};

use crate::Guard;
use crate::live_pads::live_pads;

/// Does what must be done before `pad` is armed by code that may use `longjmp`, and gives the calling
/// thread's pads. `None` means that the thread runs unguarded.
///
/// # Safety
///
/// `pad` is writable, and the result is not used once the thread has ended.
#[inline]
pub unsafe fn prepare<'a, P: FaultPlatform>(guard: &Guard<P>, pad: *mut Pad) -> Option<&'a Pads> {
    // SAFETY: these are the calling thread's own pads, and `pad` is writable.
    unsafe {
        let ready = P::pads().map(|pads| pads.as_ref()).filter(|pads| pads.is_ready_for_c.get());
        ready.or_else(|| prepare_slowly(guard, pad))
    }
}

/// # Safety
///
/// As for [`prepare`].
#[cold]
#[inline(never)]
unsafe fn prepare_slowly<'a, P: FaultPlatform>(
    guard: &Guard<P>,
    pad: *mut Pad,
) -> Option<&'a Pads> {
    // SAFETY: `pad` is writable.
    let pads = unsafe { guard.pads_for(pad) }?;
    if pads.own_stack.get().size == 0 {
        pads.own_stack.set(P::own_stack().unwrap_or_default());
    }
    pads.is_ready_for_c.set(pads.is_ready.get());
    Some(pads)
}

/// Unlinks the innermost pads that `longjmp` has left, as seen from this stack pointer.
///
/// # Safety
///
/// These are the calling thread's pads.
#[inline]
pub unsafe fn unlink_left_pads<P: FaultPlatform>(pads: &Pads, stack_pointer: usize) {
    // SAFETY: they are this thread's pads.
    let live = unsafe { live_pads::<P>(pads, stack_pointer) }.next();
    pads.innermost.set(live.map_or(ptr::null_mut(), |(pad, _)| pad));
}

/// Makes `pad` the innermost, as a barrier that hides all the others from faults.
///
/// # Safety
///
/// `pad` lies in the caller's frame, and the caller unlinks it before it returns.
pub unsafe fn link_barrier(pads: &Pads, pad: *mut Pad) {
    // SAFETY: the pad lies in the caller's frame.
    unsafe { Pad::write_barrier(pad, pads.innermost.get()) };
    compiler_fence(SeqCst);
    set_innermost(pads, pad);
}

/// Changes the head of the chain, before any code that follows can fault.
#[inline]
#[allow(clippy::not_unsafe_ptr_arg_deref)] // the pointer is stored, not followed
pub fn set_innermost(pads: &Pads, pad: *mut Pad) {
    // The compiler does not know that a later fault reads the head. It would be free to drop or
    // delay a plain store, and that fault would then land in a call that has already returned.
    // SAFETY: the pointer comes from a live cell that only this thread touches.
    unsafe { pads.innermost.as_ptr().write_volatile(pad) };
    compiler_fence(SeqCst);
}
