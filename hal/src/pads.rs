//! Each thread's chain of pads.

#![allow(unsafe_code)]

use core::cell::Cell;
use core::{iter, ptr};

use crate::{Pad, PadState};

/// The addresses of a stack, which grows down from `top`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    /// The address just above its highest byte.
    pub top: usize,
    /// Its size in bytes.
    pub size: usize,
}

impl Stack {
    /// Its lowest address.
    #[inline]
    pub const fn bottom(self) -> usize {
        self.top.wrapping_sub(self.size)
    }

    /// Whether code with this stack pointer is running on the stack. The bottom does not count: the
    /// stack may be a local array, which then starts at the stack pointer of its function.
    #[inline]
    pub const fn holds(self, stack_pointer: usize) -> bool {
        self.top.wrapping_sub(stack_pointer) < self.size
    }
}

/// A copy of a pad's link to the pad around it.
#[derive(Clone, Copy)]
pub struct Link {
    /// The pad, or null.
    pub pad: *mut Pad,
    /// Its [`Pad::outer`].
    pub outer: *mut Pad,
}

/// One thread's guard state. A backend stores one for each thread, and only that thread touches it.
///
/// All-zero bytes are the same as [`Pads::new`].
#[repr(C)]
pub struct Pads {
    /// The head of the chain, or null.
    pub innermost: Cell<*mut Pad>,
    /// Whether a pad can be armed with no more preparation.
    pub is_ready: Cell<bool>,
    /// The same for C code, which also needs `own_stack`.
    pub is_ready_for_c: Cell<bool>,
    /// Whether this thread installed the guard, and so must never be ended on its own.
    pub is_essential: Cell<bool>,
    /// Whether the thread is running the guard's observer.
    pub is_observing: Cell<bool>,
    /// The pad whose body runs on a separate stack, or null. No overrun can reach this pad, so it
    /// gets the faults that a damaged pad would have had.
    pub fallback: Cell<*mut Pad>,
    /// That separate stack. Its size is zero if it is not known.
    pub separate_stack: Cell<Stack>,
    /// The stack that the thread started on. Its size is zero if it is not known.
    pub own_stack: Cell<Stack>,
    /// The links of pads whose bodies may leave by `longjmp`, highest address first. Later calls
    /// overwrite such a pad, and the chain would end there without this copy.
    pub links: [Cell<Link>; 8],
}

impl Pads {
    /// A thread with no pad armed.
    pub const fn new() -> Self {
        // SAFETY: every field is a raw pointer, an integer or a `bool`, for which zero is valid.
        unsafe { core::mem::zeroed() }
    }

    /// Where the chain goes on after a pad. Allowed in a signal handler.
    #[inline]
    pub fn outer_of(&self, pad: &Pad) -> *mut Pad {
        // A pad that `longjmp` left may lie under this very function's calls. So the link is read
        // first, and checked afterwards.
        let outer = pad.outer;
        if pad.state() != PadState::Damaged {
            return outer;
        }
        let copy = self.links.iter().map(Cell::get).find(|link| ptr::eq(link.pad, pad));
        match copy {
            Some(link) => link.outer,
            None if ptr::eq(self.fallback.get(), pad) => ptr::null_mut(),
            None => self.fallback.get(),
        }
    }

    /// The chain, from the innermost pad outwards. Allowed in a signal handler.
    ///
    /// # Safety
    ///
    /// These are the calling thread's pads, and every pad in the chain is still mapped.
    #[inline]
    pub unsafe fn chain(&self) -> impl Iterator<Item = *mut Pad> {
        /// A pad that is armed where `longjmp` left another can close the chain into a circle. No
        /// stack has room for this many pads.
        const LONGEST: usize = 1 << 22;
        let mut current: Option<*mut Pad> = None;
        let next = move || {
            // SAFETY: the pad came from the head, or from a link that a seal or a copy vouched for.
            let pad = current.map_or(self.innermost.get(), |pad| self.outer_of(unsafe { &*pad }));
            current = Some(pad);
            (!pad.is_null()).then_some(pad)
        };
        iter::from_fn(next).take(LONGEST)
    }

    /// Disarms every pad, for the child of a `fork`. The pads stay linked, since the child may still
    /// return through the calls that armed them.
    ///
    /// # Safety
    ///
    /// As for [`chain`](Self::chain).
    pub unsafe fn disarm_all(&self) {
        // SAFETY: the pads of the chain are mapped, and no other thread refers to them.
        unsafe { self.chain().for_each(|pad| (*pad).disarm()) }
    }
}

impl Default for Pads {
    fn default() -> Self {
        Self::new()
    }
}

// The assembly in `jump` relies on this.
static_assertions::const_assert_eq!(core::mem::offset_of!(Pads, innermost), 0);
