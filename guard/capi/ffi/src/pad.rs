//! Pads that C code arms and disarms itself, in any order, in the chain that `catch` uses.
//!
//! Every function here is unsafe for the same reason: a pad is a writable `faultpad_pad`, and each
//! pad in the thread's chain is still mapped. `caller` is the stack pointer of the C function.

use core::ffi::{c_int, c_void};
use core::ptr::{self, NonNull};

use faultpad::hal::{FaultPlatform, Pad, PadState, Pads};
use faultpad::{GUARD, Platform};

use crate::fault::{CFault, report};

/// `faultpad_pad`.
#[repr(C)]
pub struct CPad {
    pad: Pad,
    /// Equal to [`armed_mark`] from arming until disarming.
    mark: usize,
}

static_assertions::const_assert!(size_of::<CPad>() <= size_of::<[*mut c_void; 40]>());
static_assertions::assert_eq_align!(CPad, *mut c_void);

/// It covers the place of arming, so what an earlier pad left at this address does not match.
unsafe fn armed_mark(pad: *const CPad) -> usize {
    // SAFETY: see the module.
    !(pad.addr() ^ unsafe { (*pad).pad.landing.pc() })
}

unsafe fn is_marked(pad: *const CPad) -> bool {
    // SAFETY: see the module. A pad of `catch` has no mark, but it lies in a stack frame, so some
    // word follows it. The load is volatile because that word may be anything.
    unsafe { (&raw const (*pad).mark).read_volatile() == armed_mark(pad) }
}

/// Makes a pad fit for `enter`, and gives the thread's pads unless the thread runs unguarded.
pub unsafe extern "C" fn prepare(pad: *mut CPad, caller: usize) -> Option<NonNull<Pads>> {
    let pads = GUARD.pads();
    // SAFETY: see the module. The pads are this thread's.
    unsafe {
        match pads {
            // Linking a pad twice would close the chain into a circle.
            Some(pads) => unlink(pads.as_ref(), pad, caller),
            None => pad.write_bytes(0, 1),
        }
    }
    pads
}

/// The body that `enter` runs, whose result is the first one of `FAULTPAD_ARM`.
pub unsafe extern "C-unwind" fn mark_armed(pad: *mut c_void) -> usize {
    let pad = pad.cast::<CPad>();
    // SAFETY: see the module.
    unsafe { (*pad).mark = armed_mark(pad) };
    0
}

pub unsafe extern "C" fn disarm(pad: *mut CPad, caller: usize) {
    if let Some(pads) = Platform::pads().filter(|_| !pad.is_null()) {
        // SAFETY: see the module. The pads are this thread's.
        unsafe {
            unlink(pads.as_ref(), pad, caller);
            (*pad).mark = 0;
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_disarm_innermost() {
    let Some(pads) = Platform::pads() else { return };
    // SAFETY: see the module. The pads are this thread's.
    unsafe {
        let pad = pads.as_ref().innermost.get().cast::<CPad>();
        if !pad.is_null() && is_marked(pad) {
            pads.as_ref().innermost.set(outer(pads.as_ref(), &(*pad).pad));
            (*pad).mark = 0;
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_caught(pad: Option<&Pad>, fault: *mut CFault) -> c_int {
    let spent = pad.filter(|pad| pad.state() == PadState::Spent);
    // SAFETY: only the handler spends a pad, having stored its fault. `fault` is writable or null.
    unsafe { report(spent.map(|pad| pad.fault.assume_init_ref()), fault) }
}

/// Where the chain goes on after a pad. Past an overrun that is the refuge, as for the handler.
#[inline]
fn outer(pads: &Pads, pad: &Pad) -> *mut Pad {
    if pad.state() == PadState::Damaged { pads.refuge.get() } else { pad.outer }
}

/// Takes a pad out of the chain, if it is there.
#[inline]
unsafe fn unlink(pads: &Pads, pad: *mut CPad, caller: usize) {
    let innermost = pads.innermost.get();
    // SAFETY: see the module.
    unsafe {
        if innermost == pad.cast() {
            pads.innermost.set(outer(pads, &(*pad).pad));
        } else if !innermost.is_null() {
            unlink_from_within(pads, pad, caller);
        }
    }
}

/// Pads that were armed later stay, except those whose function has returned without disarming.
#[inline(never)]
unsafe fn unlink_from_within(pads: &Pads, pad: *mut CPad, caller: usize) {
    /// Past this depth the mark says whether to look on, which keeps deep recursion linear. It is
    /// not asked first because a new pad is uninitialised, and memory checkers would object.
    const SEARCHED_BLINDLY: usize = 16;

    let mut live_inner: *mut Pad = ptr::null_mut();
    let (mut link, mut depth) = (pads.innermost.get(), 0);
    // SAFETY: see the module. A link is followed only from a pad whose seal covers it.
    unsafe {
        while link != pad.cast() {
            let Some(inner) = link.as_ref() else { return };
            let broken = inner.state() == PadState::Damaged;
            if (broken || depth == SEARCHED_BLINDLY) && !is_marked(pad) {
                return;
            } else if broken {
                break;
            } else if inner.landing.stack_pointer() >= caller {
                live_inner = link;
            }
            (link, depth) = (inner.outer, depth + 1);
        }
        let rest = outer(pads, &(*pad).pad);
        match live_inner.as_mut() {
            Some(inner) => inner.relink(rest),
            None => pads.innermost.set(rest),
        }
    }
}
