//! The landing pad, and each thread's chain of them.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr;

use crate::Fault;
use crate::jump::Landing;

/// Where one guarded call resumes after a fault. It lives in the frame that armed it.
///
/// An overrun from below damages the seal first, and one from above damages the saved program
/// counter before any other register. Either way the seal stops matching, and nobody lands here.
#[repr(C)]
pub struct Pad {
    pub(crate) seal: usize,
    /// The pad that was innermost before this one, or null.
    pub outer: *mut Pad,
    /// The caller's registers.
    pub landing: Landing,
    /// Written by the handler just before it lands.
    pub fault: MaybeUninit<Fault>,
}

/// What a pad's seal says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadState {
    /// Waiting for a fault.
    Armed,
    /// It has had its fault. Only its `outer` link still counts.
    Spent,
    /// Overwritten. Nothing in it can be trusted.
    Damaged,
}

impl Pad {
    /// Checks the seal. Safe in a signal handler.
    #[inline]
    pub fn state(&self) -> PadState {
        match self.seal ^ self.armed_seal() {
            0 => PadState::Armed,
            usize::MAX => PadState::Spent,
            _ => PadState::Damaged,
        }
    }

    /// Marks the pad [`PadState::Spent`]. Safe in a signal handler.
    #[inline]
    pub fn spend(&mut self) {
        self.seal = !self.armed_seal();
    }

    /// Points the pad at another outer pad, keeping its state.
    #[inline]
    pub fn relink(&mut self, outer: *mut Pad) {
        self.seal ^= self.outer.addr() ^ outer.addr();
        self.outer = outer;
    }

    // The assembly in `jump` writes this same value.
    #[inline]
    fn armed_seal(&self) -> usize {
        ptr::from_ref(self).addr() ^ self.outer.addr() ^ self.landing.pc()
    }
}

/// One thread's guard state. A backend stores one for each thread; only that thread touches it.
///
/// All-zero bytes are the same as [`Pads::new`].
#[repr(C)]
pub struct Pads {
    /// The head of the chain, or null.
    pub innermost: Cell<*mut Pad>,
    /// The pad whose body runs on a stack of its own, out of reach of overruns, or null.
    pub refuge: Cell<*mut Pad>,
    /// The high end of that body's stack.
    pub refuge_stack_top: Cell<usize>,
    /// Whether this thread installed the guard, and so must never be ended on its own.
    pub essential: Cell<bool>,
}

impl Pads {
    /// A thread with no pad armed.
    pub const fn new() -> Self {
        Self {
            innermost: Cell::new(ptr::null_mut()),
            refuge: Cell::new(ptr::null_mut()),
            refuge_stack_top: Cell::new(0),
            essential: Cell::new(false),
        }
    }
}

impl Default for Pads {
    fn default() -> Self {
        Self::new()
    }
}

// The assembly in `jump` relies on these.
static_assertions::const_assert_eq!(core::mem::offset_of!(Pad, seal), 0);
static_assertions::const_assert_eq!(core::mem::offset_of!(Pad, outer), 8);
static_assertions::const_assert_eq!(core::mem::offset_of!(Pad, landing), 16);
static_assertions::const_assert_eq!(core::mem::offset_of!(Pads, innermost), 0);
