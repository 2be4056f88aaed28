//! The landing pad: where one guarded call resumes after a fault.

#![allow(unsafe_code)]

use core::mem::MaybeUninit;

use crate::Fault;
use crate::jump::{AfterFault, Landing};

/// Where one guarded call resumes after a fault. It lives in the frame that armed it.
///
/// The *seal* is a checksum of the pad's link, its stack pointer and its program
/// counter. An overrun from below damages the seal first, and one from above damages the program
/// counter before any other register. Either way the seal stops matching, and no fault lands here.
///
/// Every method may run in a signal handler.
#[repr(C)]
pub struct Pad {
    pub(crate) seal: usize,
    /// The pad that was innermost before this one, or null.
    pub outer: *mut Pad,
    /// The caller's registers.
    pub landing: Landing,
    /// Written by the handler just before it lands.
    pub fault: MaybeUninit<Fault>,
    /// Under ThreadSanitizer, how many calls were in progress when the pad was armed.
    pub call_depth: MaybeUninit<usize>,
}

/// What a pad's seal says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i64)]
pub enum PadState {
    /// It waits for a fault.
    Armed = 0,
    /// It has had its fault. The next goes to the pad around it.
    Spent = -1,
    /// It is still linked, but a fault goes to the pad around it.
    Disarmed = 0x1D15_A73E_D1D1_5A73,
    /// It takes no fault, and hides the pads around it.
    Barrier = 0x2BA7_71E7_2BA7_71E7,
    /// It was overwritten. Nothing in it can be trusted.
    Damaged = 1,
}

impl Pad {
    /// Makes a [`PadState::Barrier`]. The caller links it.
    ///
    /// # Safety
    ///
    /// `pad` is writable, and lies in the caller's stack frame.
    pub unsafe fn write_barrier(pad: *mut Self, outer: *mut Self) {
        // SAFETY: these writes stay inside `pad`, and fill every field that a seal covers.
        unsafe {
            Landing::set_position(&raw mut (*pad).landing, pad.addr());
            (*pad).outer = outer;
            (*pad).set_state(PadState::Barrier);
        }
    }

    /// Checks the seal.
    #[inline]
    pub fn state(&self) -> PadState {
        let difference = self.seal ^ self.armed_seal();
        if difference == PadState::Armed as usize {
            return PadState::Armed;
        }
        let whole = [PadState::Spent, PadState::Disarmed, PadState::Barrier];
        whole.into_iter().find(|&state| state as usize == difference).unwrap_or(PadState::Damaged)
    }

    /// Stores the fault, and makes the pad [`PadState::Spent`], ready for [`land`](crate::jump::land).
    #[inline]
    pub fn spend(&mut self, fault: Fault, after_fault: Option<AfterFault>) {
        self.fault.write(fault);
        self.landing.after_fault = after_fault;
        self.set_state(PadState::Spent);
    }

    /// Makes an armed pad [`PadState::Disarmed`], and leaves any other as it is.
    pub fn disarm(&mut self) {
        if self.state() == PadState::Armed {
            self.set_state(PadState::Disarmed);
        }
    }

    /// Points the pad at another outer pad, keeping its state.
    #[inline]
    pub fn relink(&mut self, outer: *mut Pad) {
        self.seal ^= self.outer.addr() ^ outer.addr();
        self.outer = outer;
    }

    #[inline]
    fn set_state(&mut self, state: PadState) {
        self.seal = self.armed_seal() ^ state as usize;
    }

    // The assembly in `jump` writes this same value. Without the constant, a pad that was
    // overwritten with zeroes would pass for an armed one.
    #[inline]
    fn armed_seal(&self) -> usize {
        let position = self.landing.pc().wrapping_add(self.landing.stack_pointer());
        position.wrapping_add(0xA5D) ^ self.outer.addr()
    }
}

// The assembly in `jump` relies on these.
static_assertions::const_assert_eq!(core::mem::offset_of!(Pad, seal), 0);
static_assertions::const_assert_eq!(core::mem::offset_of!(Pad, outer), 8);
static_assertions::const_assert_eq!(core::mem::offset_of!(Pad, landing), 16);
