//! Calling a C function under a pad, or with the thread's pads set aside.
//!
//! The function may leave in two ways that skip the code after the call. An exception unlinks the
//! pad on its way, through [`on_unwind`]. `longjmp` leaves it linked, for the guard to recognise.

use core::cell::Cell;
use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr;

use faultpad::hal::{Link, Pad, Pads, Threads, jump};
use faultpad::{GUARD, Platform, binding};

use crate::fault::{CFault, report};
use crate::pad::MarkedPad;
use crate::stubs::call_body;

/// A C function and its argument, for [`call_body`].
#[repr(C)]
struct Body {
    /// It may be null, and the call then faults as it would in C.
    function: *const c_void,
    argument: *mut c_void,
}

/// The mark of a pad that was linked by a function of this module.
fn call_mark(pad: *const MarkedPad) -> usize {
    pad.addr().wrapping_neg()
}

/// The signature under which the assembly is called. In a build with `panic = "abort"`, a call that
/// is declared to unwind gets a handler that aborts. No frame here has anything to drop.
#[cfg(panic = "abort")]
type MayThrow<A, B, C, D> = unsafe extern "C" fn(A, B, C, D) -> usize;
#[cfg(not(panic = "abort"))]
type MayThrow<A, B, C, D> = unsafe extern "C-unwind" fn(A, B, C, D) -> usize;

/// Calls `jump::enter`, or `call_body`, which ignores all but its first argument.
///
/// # Safety
///
/// The arguments meet the contract of that function.
#[inline(always)]
unsafe fn call(assembly: *const (), body: &mut Body, pad: *mut Pad, pads: *const Pads) -> usize {
    // SAFETY: both functions follow the C calling convention, and take at most these arguments.
    unsafe {
        let assembly = core::mem::transmute::<*const (), MayThrow<_, _, _, jump::Body>>(assembly);
        assembly(ptr::from_mut(body), pad, pads, call_body)
    }
}

/// A pad that is about to be linked, with what is needed to unlink it.
struct Linked<'a> {
    pads: &'a Pads,
    outer: *mut Pad,
    copy: Option<&'a Cell<Link>>,
}

impl<'a> Linked<'a> {
    /// # Safety
    ///
    /// These are the calling thread's pads, and `pad` lies in the caller's frame.
    #[inline(always)]
    unsafe fn new(pads: &'a Pads, pad: *mut MarkedPad) -> Self {
        // SAFETY: the pad is a writable local, and the pads are this thread's.
        let copy = unsafe {
            (*pad).mark = call_mark(pad);
            if pads.innermost.get().is_null() { pads.links.first() } else { nest(pads, pad) }
        };
        let outer = pads.innermost.get();
        copy.inspect(|copy| copy.set(Link { pad: pad.cast(), outer }));
        Self { pads, outer, copy }
    }

    #[inline(always)]
    fn unlink(self) {
        binding::set_innermost(self.pads, self.outer);
        self.copy.inspect(|copy| copy.set(Link { pad: ptr::null_mut(), ..copy.get() }));
    }
}

/// Drops the pads that `longjmp` has left, and chooses a place for the copy of the new pad's link.
///
/// # Safety
///
/// These are the calling thread's pads, and `pad` lies in the frame of the caller.
#[inline]
unsafe fn nest(pads: &Pads, pad: *mut MarkedPad) -> Option<&Cell<Link>> {
    // SAFETY: they are this thread's pads.
    unsafe { binding::unlink_left_pads::<Platform>(pads, pad.wrapping_add(1).addr()) };
    // The stack grows down. So a call has ended if its pad is below the innermost live one, or is
    // not above the new one.
    let has_ended = |other: *mut Pad| other < pads.innermost.get() || other <= pad.cast();
    pads.links.iter().find(|link| has_ended(link.get().pad))
}

/// # Safety
///
/// `function` may be called with `argument` and abandoned, and `fault` is writable or null.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn faultpad_call(
    function: *const c_void,
    argument: *mut c_void,
    fault: *mut CFault,
) -> c_int {
    let (mut body, mut pad) = (Body { function, argument }, MaybeUninit::<MarkedPad>::uninit());
    let (marked, pad) = (pad.as_mut_ptr(), pad.as_mut_ptr().cast::<Pad>());
    // SAFETY: the pad is a local, and is unlinked before this returns. The result is not zero only
    // after the handler has stored a fault. `fault` is writable or null.
    unsafe {
        let Some(pads) = binding::prepare(&GUARD, pad) else {
            call(call_body as *const (), &mut body, pad, ptr::null());
            return report(None, fault);
        };
        let linked = Linked::new(pads, marked);
        let signal = call(jump::enter as *const (), &mut body, pad, pads);
        linked.unlink();
        report((signal != 0).then(|| (*pad).fault.assume_init_ref()), fault)
    }
}

/// # Safety
///
/// `function` may be called with `argument`.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn faultpad_call_unguarded(
    function: *const c_void,
    argument: *mut c_void,
) {
    let (mut body, mut pad) = (Body { function, argument }, MaybeUninit::<MarkedPad>::uninit());
    let (marked, pad) = (pad.as_mut_ptr(), pad.as_mut_ptr().cast::<Pad>());
    // SAFETY: the pads are this thread's. The barrier is a local, and is unlinked before this returns.
    unsafe {
        let linked = Platform::pads().map(|pads| Linked::new(pads.as_ref(), marked));
        linked.as_ref().inspect(|linked| binding::link_barrier(linked.pads, pad));
        call(call_body as *const (), &mut body, pad, ptr::null());
        if let Some(linked) = linked {
            linked.unlink();
        }
    }
}

/// The *personality routine* of [`call_body`], which an unwinder calls as it passes that frame. It
/// stands in for a destructor, which would need Rust's standard library.
///
/// # Safety
///
/// Only an unwinder calls this, on the thread that it is unwinding.
pub unsafe extern "C" fn on_unwind(_version: c_int, actions: c_int) -> c_int {
    // From the Itanium C++ ABI's `unwind.h`.
    const CLEANUP_PHASE: c_int = 2;
    const CONTINUE_UNWIND: c_int = 8;

    if let Some(pads) = Platform::pads().filter(|_| actions & CLEANUP_PHASE != 0) {
        // SAFETY: these are this thread's pads, and every pad in their chain is still mapped.
        unsafe {
            let pads = pads.as_ref();
            let is_a_call =
                |&pad: &*mut Pad| MarkedPad::mark_of(pad.cast()) == call_mark(pad.cast());
            if let Some(pad) = pads.chain().find(is_a_call) {
                let copy = pads.links.iter().find(|link| link.get().pad == pad);
                Linked { pads, outer: pads.outer_of(&*pad), copy }.unlink();
            }
        }
    }
    CONTINUE_UNWIND
}
