//! Pads that C code arms and disarms itself, in any order, in the chain that `catch` uses.
//!
//! `faultpad.h` requires that an armed pad stays in place. So every pad in the thread's chain is
//! mapped, which is what lets these functions follow it.

use core::ffi::{c_int, c_void};
use core::ptr;

use faultpad::hal::{Pad, PadState, Pads, Threads};
use faultpad::{GUARD, Platform, binding};

use crate::fault::{CFault, report};

/// `faultpad_pad`, and the pad of `faultpad_call`.
#[repr(C)]
pub struct MarkedPad {
    pad: Pad,
    /// Says who linked the pad. `FAULTPAD_ARM` keeps [`armed_mark`] here until the pad is disarmed.
    pub mark: usize,
}

static_assertions::const_assert!(size_of::<MarkedPad>() <= size_of::<[*mut c_void; 40]>());
static_assertions::assert_eq_align!(MarkedPad, *mut c_void);

impl MarkedPad {
    /// # Safety
    ///
    /// `pad` is a mapped pad of any kind.
    pub unsafe fn mark_of(pad: *const Self) -> usize {
        // SAFETY: a pad of `catch` has no mark, but it lies in a stack frame, so some word follows
        // it. The load is volatile because that word may be anything.
        unsafe { (&raw const (*pad).mark).read_volatile() }
    }
}

/// It covers the place of arming, so the mark that an earlier pad left at this address differs.
fn armed_mark(pad: &Pad) -> usize {
    !(ptr::from_ref(pad).addr() ^ pad.landing.pc())
}

/// # Safety
///
/// `pad` is a mapped pad of any kind.
unsafe fn is_armed_by_c(pad: *const MarkedPad) -> bool {
    // SAFETY: the pad is mapped, and these read only integers.
    unsafe { MarkedPad::mark_of(pad) == armed_mark(&(*pad).pad) }
}

/// Makes a pad fit for `enter`, and gives the thread's pads unless the thread runs unguarded.
///
/// # Safety
///
/// `pad` is writable, and `caller` is the stack pointer of the C function.
pub unsafe extern "C" fn prepare(pad: *mut MarkedPad, caller: usize) -> Option<&'static Pads> {
    // SAFETY: the pad is writable, and the pads are this thread's.
    unsafe {
        let pads = binding::prepare(&GUARD, pad.cast());
        match pads {
            // Linking a pad twice would close the chain into a circle.
            Some(pads) => unlink(pads, pad, caller),
            None => pad.write_bytes(0, 1),
        }
        pads
    }
}

/// The body that `enter` runs, whose result is the first one of `FAULTPAD_ARM`.
///
/// # Safety
///
/// `pad` is the `faultpad_pad` that `enter` has just filled.
pub unsafe extern "C-unwind" fn mark_armed(pad: *mut c_void) -> usize {
    let pad = pad.cast::<MarkedPad>();
    // SAFETY: the pad is writable, and its landing has been filled.
    unsafe { (*pad).mark = armed_mark(&(*pad).pad) };
    0
}

/// # Safety
///
/// `pad` is writable or null, and `caller` is the stack pointer of the C function.
pub unsafe extern "C" fn disarm(pad: *mut MarkedPad, caller: usize) {
    if let Some(pads) = Platform::pads().filter(|_| !pad.is_null()) {
        // SAFETY: the pad is writable, and the pads are this thread's.
        unsafe {
            unlink(pads.as_ref(), pad, caller);
            (*pad).mark = 0;
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_disarm_innermost() {
    let Some(pads) = Platform::pads() else { return };
    // SAFETY: the pads are this thread's, and the head of their chain is mapped.
    unsafe {
        let pads = pads.as_ref();
        let pad = pads.innermost.get().cast::<MarkedPad>();
        if !pad.is_null() && is_armed_by_c(pad) {
            pads.innermost.set(pads.outer_of(&(*pad).pad));
            (*pad).mark = 0;
        }
    }
}

/// # Safety
///
/// `fault` is writable or null.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_caught(pad: Option<&Pad>, fault: *mut CFault) -> c_int {
    let spent = pad.filter(|pad| pad.state() == PadState::Spent);
    // SAFETY: a spent pad holds its fault, and `fault` is writable or null.
    unsafe { report(spent.map(|pad| pad.fault.assume_init_ref()), fault) }
}

/// Takes a pad out of the chain, if it is there.
///
/// # Safety
///
/// These are the calling thread's pads, and `pad` is writable.
#[inline]
unsafe fn unlink(pads: &Pads, pad: *mut MarkedPad, caller: usize) {
    let innermost = pads.innermost.get();
    // SAFETY: the pad is mapped, and the pads are this thread's.
    unsafe {
        if innermost == pad.cast() {
            pads.innermost.set(pads.outer_of(&(*pad).pad));
        } else if !innermost.is_null() {
            unlink_from_within(pads, pad, caller);
        }
    }
}

/// Pads that were armed later stay, except those whose function has returned without disarming.
///
/// # Safety
///
/// As for [`unlink`].
#[inline(never)]
unsafe fn unlink_from_within(pads: &Pads, pad: *mut MarkedPad, caller: usize) {
    /// Past this depth the mark says whether to look further, which keeps deep recursion linear. It
    /// is not read sooner because a new pad is uninitialised, and memory checkers would object.
    const ALWAYS_SEARCHED: usize = 16;

    let mut live_inner: *mut Pad = ptr::null_mut();
    let (mut link, mut depth) = (pads.innermost.get(), 0);
    // SAFETY: the pads of the chain are mapped. A link is followed only where a seal covers it.
    unsafe {
        while link != pad.cast() {
            let Some(inner) = link.as_ref() else { return };
            let (outer, armed_at) = (inner.outer, inner.landing.stack_pointer());
            // A pad that links to itself was armed where `longjmp` had left another.
            let broken = inner.state() == PadState::Damaged || outer == link;
            if (broken || depth == ALWAYS_SEARCHED) && !is_armed_by_c(pad) {
                return;
            } else if broken {
                break;
            } else if armed_at >= caller {
                live_inner = link;
            }
            (link, depth) = (outer, depth + 1);
        }
        let rest = pads.outer_of(&(*pad).pad);
        match live_inner.as_mut() {
            Some(inner) => inner.relink(rest),
            None => pads.innermost.set(rest),
        }
        // A call that is still running has its own copy of the link, and will put this pad back.
        (*pad).pad.disarm();
    }
}
