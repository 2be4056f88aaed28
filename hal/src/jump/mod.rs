//! The jump that every backend uses: save a caller's registers, and later return to it.
//!
//! Rust has no model of a function that returns twice, so there is no `setjmp` here. [`enter`]
//! saves its caller's state and tail-calls the body. Either the body returns to that caller, or
//! [`resume`] does. The compiler sees one call that returns once, and since `enter` leaves no
//! frame, panics and debuggers walk straight from the body to the caller.

#![allow(unsafe_code)]

use core::ffi::c_void;

#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_pointer_width = "64",
    not(windows)
)))]
compile_error!(
    "faultpad's guard has no backend for this target. Build for x86-64 or AArch64 Linux \
     (WSL or a container will do), depend on it only under \
     `[target.'cfg(target_os = \"linux\")'.dependencies]`, or port it: see docs/porting.md."
);

// Declared on every target, so that the message above is the only error.
cfg_if::cfg_if! {
    if #[cfg(target_arch = "aarch64")] {
        mod aarch64;
        use aarch64 as arch;
    } else {
        mod x86_64;
        use x86_64 as arch;
        pub use x86_64::enter_directly;
    }
}

pub(crate) use arch::ADDRESS_BITS;
pub use arch::{Landing, call_on_stack, clear_flags, enter, land, resume};

/// A function that [`enter`] or [`call_on_stack`] runs. Its result becomes theirs.
pub type Body = unsafe extern "C-unwind" fn(data: *mut c_void) -> usize;

/// A function that [`land`] calls on the caller's stack, once the signal handler has been left.
pub type AfterFault = unsafe extern "C" fn(landing: *const Landing);

/// A [`Body`] as a type, for [`enter_directly`].
pub trait KnownBody {
    /// The body.
    ///
    /// # Safety
    ///
    /// `data` is what the implementation expects.
    unsafe extern "C-unwind" fn run(data: *mut c_void) -> usize;
}

/// [`enter`] for a body that is known when compiling.
///
/// # Safety
///
/// As for `enter`.
#[cfg(target_arch = "aarch64")]
#[inline]
pub unsafe fn enter_directly<B: KnownBody>(
    data: *mut c_void,
    pad: *mut crate::Pad,
    pads: *const crate::Pads,
) -> usize {
    // SAFETY: the pad and the pads meet `enter`'s contract, which is this function's own, and
    // `B::run` is the body that `data` was made for.
    unsafe { enter(data, pad, pads, B::run) }
}

impl Landing {
    /// Fills in only the position, for a pad that nothing will land on.
    ///
    /// # Safety
    ///
    /// `landing` is writable.
    pub(crate) unsafe fn set_position(landing: *mut Self, stack_pointer: usize) {
        // SAFETY: these two writes stay inside `landing`, and read nothing.
        unsafe { ((*landing).stack_pointer, (*landing).pc) = (stack_pointer, 0) };
    }

    /// The address that the guarded call returns to.
    #[inline]
    pub fn pc(&self) -> usize {
        self.pc
    }

    /// The caller's stack pointer once the guarded call has returned.
    #[inline]
    pub fn stack_pointer(&self) -> usize {
        self.stack_pointer
    }
}
