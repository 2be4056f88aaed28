//! The stack that handlers run on, so that they still can when the thread's own is gone.

use std::ops::Range;
use std::ptr::{self, NonNull};

use faultpad_hal::{Access, PlatformError, ProbePlatform};

use crate::{Host, last_error};

/// Room beyond the kernel's frame. The program's own handlers run here too, and pages that are
/// never touched cost nothing.
const HANDLER_BYTES: usize = 256 << 10;
/// The room that our own handler needs, with a margin, in a debug build.
pub const OWN_HANDLER_BYTES: usize = 4 << 10;
const GUARD_BYTES: usize = 64 << 10;

/// From the kernel's include/uapi/linux/signal.h.
const SS_AUTODISARM: libc::c_int = 1 << 31;
const DISABLED: libc::stack_t =
    libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

/// An alternate stack of ours, above its guard pages.
#[derive(Clone, Copy)]
pub struct AlternateStack {
    mapping: NonNull<u8>,
    length: usize,
}

impl AlternateStack {
    /// Gives the calling thread one, unless it has one on which a fault can be caught, which stays
    /// untouched. Rust's own has no room beyond the kernel's frame where that frame is large.
    pub fn install_if_needed() -> Result<Option<Self>, PlatformError> {
        let (present, frame) = (current(), frame_bytes());
        let in_use = present.ss_flags & libc::SS_ONSTACK != 0;
        if in_use || present.ss_size >= frame + OWN_HANDLER_BYTES {
            return Ok(None);
        }
        let length = GUARD_BYTES + (frame + HANDLER_BYTES).next_multiple_of(GUARD_BYTES);
        let stack = Self { mapping: Host::map(length)?, length };
        stack.install().map(|()| Some(stack)).inspect_err(|_| {
            // SAFETY: no handler is running on a stack that was never installed.
            unsafe { stack.release() }
        })
    }

    fn install(self) -> Result<(), PlatformError> {
        // SAFETY: the mapping is new, and stays until `release` has taken it from the kernel.
        unsafe {
            Host::protect(self.mapping, GUARD_BYTES, Access::None)?;
            match libc::sigaltstack(&self.description(), ptr::null_mut()) {
                0 => Ok(()),
                _ => Err(last_error("sigaltstack failed")),
            }
        }
    }

    fn description(self) -> libc::stack_t {
        let ss_sp = self.mapping.as_ptr().wrapping_add(GUARD_BYTES).cast();
        libc::stack_t { ss_sp, ss_flags: 0, ss_size: self.length - GUARD_BYTES }
    }

    /// # Safety
    ///
    /// The calling thread installed it, is not running on it, and releases it once.
    pub unsafe fn release(self) {
        // SAFETY: by then the kernel no longer knows the stack, and nothing else ever did.
        unsafe {
            if current().ss_sp == self.description().ss_sp {
                libc::sigaltstack(&DISABLED, ptr::null_mut());
            }
            Host::unmap(self.mapping, self.length);
        }
    }
}

/// The most that the kernel puts on a stack to deliver one signal.
fn frame_bytes() -> usize {
    // SAFETY: this only reads the auxiliary vector.
    match unsafe { libc::getauxval(libc::AT_MINSIGSTKSZ) } {
        0 => libc::SIGSTKSZ / 2, // a kernel with no figure predates the large frames
        figure => figure as usize,
    }
}

fn current() -> libc::stack_t {
    let mut stack = DISABLED;
    // SAFETY: a query that writes only `stack`.
    unsafe { libc::sigaltstack(ptr::null(), &mut stack) };
    stack
}

/// The addresses of the stack that a signal's context names. Empty if it names none.
#[inline]
pub fn span(stack: &libc::stack_t) -> Range<usize> {
    stack.ss_sp.addr()..stack.ss_sp.addr().wrapping_add(stack.ss_size)
}

/// Whether code with this stack pointer is running on the stack, by the kernel's own rule. The
/// stack may be a local array, whose start is then the stack pointer of the function that owns it.
#[inline]
pub fn is_in_use(stack: &libc::stack_t, stack_pointer: usize) -> bool {
    span(stack).contains(&stack_pointer.wrapping_sub(1))
}

/// Whether the kernel takes this stack away until the handler returns.
#[inline]
pub fn disarms(stack: &libc::stack_t) -> bool {
    stack.ss_flags & SS_AUTODISARM != 0
}
